"""The licence in the wheel's metadata, which depends on what it carries."""

import os

# FFTW is under the GPL, and so is a daemon that links it. The wheel has each library's terms.
WITH_DAEMON = "MIT AND GPL-2.0-or-later AND LGPL-2.1-or-later AND LicenseRef-Bundled-Libraries"


def dynamic_metadata(field: str, settings: object = None, project: object = None) -> str:
    return "MIT" if os.environ.get("CXD_CLIENT_ONLY") == "1" else WITH_DAEMON
