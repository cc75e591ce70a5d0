"""Runs a program on a terminal of its own, types at it, and reads what it shows."""

import contextlib
import fcntl
import os
import re
import select
import signal
import subprocess
import termios

from harness import BIN_DIR, START_TIMEOUT


class Terminal:
    def __init__(self, descriptor):
        self.descriptor = descriptor

    def type(self, keys):
        os.write(self.descriptor, keys.encode())

    def wait_for(self, pattern):
        shown = ""
        while not (found := re.search(pattern, shown)):
            assert select.select([self.descriptor], [], [], START_TIMEOUT)[0], shown
            shown += os.read(self.descriptor, 1).decode(errors="replace")
        return found


@contextlib.contextmanager
def in_terminal(daemon, folder, *words, **options):
    outer, inner = os.openpty()
    variables = {"PATH": f"{BIN_DIR}:{os.environ['PATH']}", "CXD_SOCKET": str(daemon.socket)}
    with (
        open(outer, "rb"),
        open(inner, "rb"),
        subprocess.Popen(
            words,
            cwd=folder,
            env=os.environ | variables | {"TERM": "xterm", "HOME": str(folder)},
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(2, termios.TIOCSCTTY, 0),
            **{"stdin": inner, "stdout": inner, "stderr": inner} | options,
        ) as process,
    ):
        try:
            yield Terminal(outer), process
        finally:
            process.send_signal(signal.SIGKILL)
