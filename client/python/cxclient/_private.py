"""Runs a daemon for one `with` block."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator

from cxclient._client import Client
from cxclient._errors import DisconnectedError

# cxd serves for as long as this runs, which is until a line comes or our process has ended.
_COMMAND = ["/bin/sh", "-c", 'printf "%s\\n" "$CXD_SOCKET"; read -r line; exit 0']
_PROGRAMS = os.path.join(os.path.dirname(__file__), "bin")  # in a wheel that carries the daemon


@contextlib.contextmanager
def private(
    *, program: str | os.PathLike[str] = "cxd", **settings: str | int | os.PathLike[str]
) -> Iterator[Client]:
    """Gives a client of a daemon of its own, with settings such as `device="cpu", memory="8G"`."""
    path = shutil.which(program, path=_PROGRAMS) or shutil.which(program)
    if path is None:
        raise FileNotFoundError(
            f"there is no program {os.fspath(program)!r}: this cxclient was built without the "
            "daemon, so install cxd and put it on PATH, or give its path as `program`"
        )
    if "state_dir" not in settings:  # nothing outlasts it, so no write is worth a long wait
        settings.setdefault("stop_seconds", 1)
    flags = [
        f"--set={key}={str(value).lower() if isinstance(value, bool) else value}"
        for key, value in settings.items()
    ]
    with tempfile.TemporaryFile() as log:
        # In a session of its own, Ctrl-C does not reach it, and the arrays outlast that.
        daemon = subprocess.Popen(
            [path, *flags, "--", *_COMMAND],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            start_new_session=True,
        )
        owner = os.getpid()
        try:
            assert daemon.stdout
            socket = os.fsdecode(daemon.stdout.readline().removesuffix(b"\n"))
            if socket:
                with Client(socket) as client:
                    yield client
        finally:
            if os.getpid() == owner:  # a forked child leaves the daemon to its parent
                _stop(daemon)
        if daemon.returncode or not socket:
            log.seek(0)
            said = log.read().decode(errors="replace").strip()
            what = "failed" if socket else "did not start"
            raise DisconnectedError(f"cxd {what} (exit status {daemon.returncode}): {said}")


def _stop(daemon: subprocess.Popen[bytes]) -> None:
    assert daemon.stdin
    assert daemon.stdout
    with daemon.stdin, daemon.stdout, contextlib.suppress(BrokenPipeError):
        daemon.stdin.write(b"\n")
    daemon.wait()
