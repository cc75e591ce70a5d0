"""The packaged service under a real systemd: what each event in its life does to the arrays."""

import re

import numpy as np
import pytest

from machine import PACKAGES, Person, Service, wait_until

CONFIG = "/etc/cxd/cxd.conf"


def noise(seed, count):
    return np.random.default_rng(seed).standard_normal(2 * count).view(np.complex128)


class Arrays:
    """Alice's plain and durable arrays, and one of Bob's that he shares with her."""

    def __init__(self, alice, bob):
        self.alice, self.bob = alice, bob
        self.plain = noise(1, 2_200_000)  # large enough for a descriptor of its own
        self.durable, self.shared = noise(2, 100_000), noise(3, 50)
        alice.put("plain", self.plain)
        alice.put("durable", self.durable, "--durable")
        bob.put("shared", self.shared)
        bob.run("cxctl", "share", "shared", "--user", "alice")
        self.change()

    def change(self):
        """So that an old copy cannot pass for the array."""
        self.alice.run("cxctl", "eval", "plain += 1; durable += 1j")
        self.plain += 1
        self.durable += 1j

    def check_all(self):
        assert np.array_equal(self.alice.fetch("plain"), self.plain)
        assert np.array_equal(self.alice.fetch("durable"), self.durable)
        assert np.array_equal(self.alice.fetch("s", "s=shared@bob"), self.shared)
        assert "denied" in self.alice.refusal("eval", "s[0] = 0", "s=shared@bob")
        assert self.bob.names() == {"shared"}
        self.change()

    def check_durable_alone(self):
        assert np.array_equal(self.alice.fetch("durable"), self.durable)
        assert self.alice.names() == {"durable"}
        assert self.bob.names() == set()


@pytest.fixture
def arrays(alice, bob):
    return Arrays(alice, bob)


def test_the_first_client_starts_it(machine, service, alice):
    assert service.systemctl("is-enabled", "cxd.socket") == "enabled"
    assert service["ActiveState"] == "inactive"
    assert alice.fetch("arange(3)").tolist() == [0, 1, 2]
    assert service["ActiveState"] == "active"
    assert service["StatusText"]
    user, groups = machine("ps", "-o", "user:20=,supgrp:50=", service.pid).split()
    assert (user, set(groups.split(","))) == ("cxd", {"cxd", "render", "video"})
    own = [entry for entry in service.log() if entry.get("_PID") == str(service.pid)]
    assert {entry["_TRANSPORT"] for entry in own} == {"journal"}


def test_the_units_are_sound_and_hardened(machine, service):
    units = ("cxd.service", "cxd.socket", "cxd-nvidia.service")
    done = machine.run("systemd-analyze", "verify", "--man=no", *units)
    assert b"cxd" not in done.stderr
    report = machine("systemd-analyze", "security", "cxd.service")
    assert float(re.search(r"exposure level for cxd.service: ([\d.]+)", report)[1]) <= 1.5


def test_nvidias_nodes_are_made_first_by_root(machine, service, alice):
    program = "/usr/bin/nvidia-modprobe"
    machine.write(program, '#!/bin/sh\necho "$(id -un) $(pgrep -cx cxd) $1" >>/run/calls\n')
    machine("chmod", "+x", program)
    alice.names()
    assert machine("cat", "/run/calls") == "root 0 --unified-memory"


def test_kills_keep_everything(service, arrays):
    """There are more than systemd's usual start limit allows."""
    for signal in ["KILL", "TERM", "KILL", "SEGV", "KILL", "KILL"]:
        service.kill(signal)
        arrays.check_all()


def test_the_watchdog_replaces_a_frozen_daemon_and_no_other(machine, service, arrays):
    machine.write("/etc/systemd/system/cxd.service.d/quick.conf", "[Service]\nWatchdogSec=2\n")
    service.systemctl("daemon-reload")
    service.systemctl("restart", "cxd")
    healthy = service.pid
    machine("sleep", 3)
    assert service.pid == healthy
    service.kill("STOP")
    assert "watchdog" in {entry.get("UNIT_RESULT") for entry in service.log()}
    arrays.check_all()


def test_a_restart_keeps_everything(service, arrays):
    old = service.pid
    service.systemctl("restart", "cxd")
    assert service.pid != old
    arrays.check_all()


def test_a_restart_into_wrong_settings_keeps_everything(machine, service, arrays):
    machine.write(CONFIG, "memory = plenty\n")
    assert machine.run("systemctl", "restart", "cxd", check=False).returncode != 0
    wait_until(lambda: int(service["NRestarts"]) >= 2, "more tries")
    assert any("plenty" in entry["MESSAGE"] for entry in service.log())
    machine.write(CONFIG, "")
    arrays.check_all()


def test_a_reload_takes_new_limits(machine, service, alice, arrays):
    old = service.pid
    machine.write(CONFIG, "user_arrays = 2\n")
    service.reload()
    assert "limit" in alice.refusal("alloc", "third", 1)
    assert service.pid == old
    arrays.check_all()


def test_an_upgrade_keeps_everything(machine, service, arrays):
    machine.write(CONFIG, "user_arrays = 9\n")
    socket = ("show", "--property=InvocationID", "cxd.socket")
    old_socket, old = service.systemctl(*socket), service.pid
    machine.install()
    assert service.pid != old
    assert machine("readlink", f"/proc/{service.pid}/exe") == "/usr/bin/cxd"
    assert service.systemctl(*socket) == old_socket
    assert machine("cat", CONFIG) == "user_arrays = 9"
    arrays.check_all()


@pytest.mark.skipif(
    "/old-packages" not in PACKAGES,
    reason="set CXD_TEST_OLD_PACKAGES to a folder of an earlier release's packages",
)
@pytest.mark.parametrize("packages", ["/old-packages"])
@pytest.mark.parametrize("is_running", [True, False], ids=["running", "stopped"])
def test_an_upgrade_from_an_earlier_release(machine, service, alice, arrays, packages, is_running):
    def running_release():
        return machine(f"/proc/{service.pid}/exe", "--version")

    machine.write(CONFIG, "user_arrays = 9\n")
    alice.run("cxctl", "checkpoint")
    arrays.change()
    old = running_release()
    if not is_running:
        service.systemctl("stop", "cxd")
    machine.install()
    assert service["ActiveState"] == ("active" if is_running else "inactive")
    if is_running:
        arrays.check_all()
        service.kill("KILL")
        arrays.check_all()
        service.systemctl("stop", "cxd")
    arrays.check_durable_alone()
    assert old != running_release() == machine("cxd", "--version")
    assert machine("cat", CONFIG) == "user_arrays = 9"


@pytest.mark.parametrize(("module", "node"), [("cuda", "/dev/nvidiactl"), ("hip", "/dev/kfd")])
def test_a_modules_package_joins_a_running_service(machine, service, arrays, module, node):
    if not machine.package(f"cxd-{module}"):
        pytest.skip(f"needs the toolkit of {module}")
    old = service.pid
    machine("touch", node)  # only then does the daemon say why it cannot use the GPU
    machine("dpkg", "--install", "--force-depends", machine.package(f"cxd-{module}"))
    assert service.pid != old
    # With no driver here, the daemon gets as far as the module's libraries.
    messages = [entry["MESSAGE"] for entry in service.log()]
    assert any(
        re.search(f"no {module} devices: lib(cu|nv|amd|hip)", message) for message in messages
    )
    arrays.check_all()


def test_a_stop_keeps_durable_arrays_alone(service, arrays):
    service.systemctl("stop", "cxd")
    assert (service["Result"], service["NFileDescriptorStore"]) == ("success", "0")
    arrays.check_durable_alone()


def test_a_purge_stops_it_and_keeps_durable_arrays(machine, alice, arrays):
    machine("dpkg", "--purge", "cxd")
    assert machine("pgrep", "-x", "cxd", check=False) == ""
    assert alice.run("cxctl", "list", check=False).returncode == 3
    machine.install()
    arrays.check_durable_alone()


def test_a_user_runs_their_own(machine, service):
    uid = machine("id", "-u", "alice")
    service.systemctl("start", f"user@{uid}.service")
    alice = Person(machine, "alice", [f"XDG_RUNTIME_DIR=/run/user/{uid}"])
    own = Service(alice)
    assert alice.run("test", "-e", f"/run/user/{uid}/cxd.sock", check=False).returncode == 1
    own.systemctl("enable", "--now", "cxd.socket")
    values = noise(4, 1000)
    alice.put("plain", values)
    alice.put("durable", values, "--durable")

    own.kill("KILL")
    machine.write("/home/alice/.config/cxd/cxd.conf", "user_arrays = 2\n", user="alice")
    own.reload()
    assert "limit" in alice.refusal("alloc", "third", 1)
    own.systemctl("restart", "cxd")
    assert np.array_equal(alice.fetch("plain"), values)

    own.systemctl("stop", "cxd")
    assert alice.names() == {"durable"}
    assert np.array_equal(alice.fetch("durable"), values)
    assert machine("ls", "/home/alice/.local/state/cxd")
    assert service["ActiveState"] == "inactive"
