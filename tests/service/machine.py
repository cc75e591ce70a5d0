"""A booted Debian system in a container. It has no network, and its changes are thrown away."""

import io
import json
import os
import subprocess
import time
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("CXD_BUILD", HERE.parents[1] / "build")).resolve()
# The folders of packages, by their paths in the container.
PACKAGES = {"/packages": BUILD / "packages"}
if old := os.environ.get("CXD_TEST_OLD_PACKAGES"):
    PACKAGES["/old-packages"] = Path(old).resolve()
TIMEOUT = 60  # seconds; it only ends a hang


def wait_until(condition, what):
    deadline = time.monotonic() + TIMEOUT
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result


def descendants(pid):
    found = subprocess.run(["pgrep", "--parent", str(pid)], stdout=subprocess.PIPE, check=False)
    for child in map(int, found.stdout.split()):
        yield child
        yield from descendants(child)


class BootFailed(Exception):
    """The container ended before its systemd answered."""


class Machine:
    def __init__(self, console):
        self.console = console
        with open(console, "wb") as log:
            self.process = subprocess.Popen(
                [
                    *(HERE / "isolate.sh", "systemd-nspawn", "--boot", "--volatile=overlay"),
                    *("--directory", BUILD / "service/system"),
                    *(f"--bind-ro={outer}:{inner}" for inner, outer in PACKAGES.items()),
                    *("--private-network", "--keep-unit", "--register=no", "--link-journal=no"),
                    "--console=pipe",
                ],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def await_boot(self):
        self.init = wait_until(self._find_init, "systemd to start")
        self("systemctl", "is-system-running", "--wait", check=False)

    def close(self):
        self.process.terminate()
        self.process.wait(TIMEOUT)

    def __call__(self, *words, **options):
        """The output of a command inside, as text."""
        return self.run(*words, **options).stdout.decode().strip()

    def run(self, *words, user="root", variables=(), check=True, data=b""):
        done = subprocess.run(
            [
                *("nsenter", "--all", "--target", str(self.init)),
                *("setpriv", "--reuid", user, "--regid", user, "--init-groups", "--reset-env"),
                *("env", *variables, *map(str, words)),
            ],
            input=data,
            capture_output=True,
            timeout=TIMEOUT,
            check=False,
        )
        assert not check or done.returncode == 0, f"{words}: {done.stdout!r:.999} {done.stderr!r}"
        return done

    def write(self, path, text, user="root"):
        self("mkdir", "-p", Path(path).parent, user=user)
        self("tee", path, data=text.encode(), user=user)

    def install(self, folder="/packages"):
        """Over the same version, this takes every step of an upgrade."""
        names = ("cxd", "cxctl", "libcxclient1", "libcxclient-dev")
        files = (self.package(name, folder) for name in names)
        keep_settings = "--option=Dpkg::Options::=--force-confold"  # else it asks about edited ones
        self("apt-get", "install", "--yes", "--reinstall", keep_settings, *files)

    def package(self, name, folder="/packages"):
        paths = PACKAGES[folder].glob(f"{name}_*.deb")
        return next((f"{folder}/{path.name}" for path in paths), None)

    def _find_init(self):
        if self.process.poll() is not None:
            raise BootFailed(self.console.read_text())
        for pid in descendants(self.process.pid):
            try:
                is_init = Path(f"/proc/{pid}/comm").read_text() == "systemd\n"
                if is_init and Path(f"/proc/{pid}/root/run/systemd/private").exists():
                    return pid
            except (FileNotFoundError, ProcessLookupError):
                continue
        return None


class Person:
    """A user of the machine, at the installed cxctl."""

    def __init__(self, machine, name, variables=()):
        self.machine = machine
        self.name = name
        self.variables = variables

    def run(self, *words, **options):
        return self.machine.run(*words, user=self.name, variables=self.variables, **options)

    def put(self, name, array, *options):
        file = io.BytesIO()
        np.save(file, array)
        self.run("cxctl", "put", name, "-", *options, data=file.getvalue())

    def fetch(self, expression, *arguments):
        done = self.run("cxctl", "fetch", expression, "-", "--format=npy", *arguments)
        return np.load(io.BytesIO(done.stdout))

    def names(self):
        return {entry["name"] for entry in json.loads(self.run("cxctl", "list", "--json").stdout)}

    def refusal(self, *words):
        done = self.run("cxctl", *words, check=False)
        assert done.returncode == 1, done
        return done.stderr.decode()


class Service:
    """cxd.service as `person` manages it: the system's for root, and else the user's own."""

    def __init__(self, person):
        self.person = person
        self.scope = "--system" if person.name == "root" else "--user"

    def systemctl(self, *words):
        return self.person.run("systemctl", self.scope, *words).stdout.decode().strip()

    def __getitem__(self, name):
        return self.systemctl("show", "--value", "--property", name, "cxd.service")

    @property
    def pid(self):
        return int(self["MainPID"])

    def kill(self, signal):
        """Returns once systemd has put another process in the place of the one that it signals."""
        old = self.pid
        assert old
        self.person.run("kill", "-s", signal, old)
        wait_until(lambda: self.pid not in (0, old) and self["SubState"] == "running", "a restart")

    def reload(self):
        """systemctl only sends the signal."""
        self.systemctl("reload", "cxd")
        search = ("journalctl", "--quiet", "CXD_EVENT=reloaded")
        wait_until(lambda: self.person.machine(*search), "the reload")

    def log(self):
        """The journal's entries about the unit, from the daemon and from systemd."""
        self.person.run("journalctl", "--sync")
        done = self.person.run("journalctl", "--unit=cxd.service", "--output=json")
        return [json.loads(line) for line in done.stdout.splitlines()]
