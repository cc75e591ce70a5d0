"""No user can take all of anything, and the memory cap counts what the process really holds."""

import contextlib
import os
import re
import resource
import socket
from pathlib import Path

import numpy as np
import pytest

from chips import needs_export
from harness import WITH_SLABS, Daemon, Refused
from people import ALICE, BOB, Crowded, acting_as, needs_root, usage
from programs import SANITIZER
from watching import notification, read_to_end, refused, request

MIB = 1 << 20
ON_CPU = ["--device", "cpu", *WITH_SLABS]

needs_plain_malloc = pytest.mark.skipif(bool(SANITIZER), reason="a sanitizer has its own memory")


def alloc(client, name, size):
    client.call("alloc", name=name, shape=[size], dtype="bool")


def count_until_refused(take, kind, words="kept for other users"):
    count = 0
    with refused(kind, words):
        while count < 10_000:
            take(count)
            count += 1
    return count


def process_bytes(daemon, key):
    status = Path(f"/proc/{daemon.pid}/status").read_text()
    return int(re.search(rf"{key}:\s*(\d+)", status)[1]) << 10


class Limited(Crowded):
    """A daemon under `ulimit`."""

    def __init__(self, limit, *flags):
        super().__init__(*flags)
        self.limit = limit

    def _command(self):
        return ["sh", "-c", f'ulimit {self.limit}; exec "$@"', "sh", *super()._command()]


@needs_root
def test_one_user_leaves_memory_to_the_others():
    with Crowded(*ON_CPU, "--memory", "90M") as daemon:
        alice, bob = daemon.connect_as(ALICE), daemon.connect_as(BOB)
        count_until_refused(lambda n: alloc(alice, f"a{n}", MIB), "no_memory")
        assert 78 * MIB < alice.device_status()["bytes_mapped"] <= 80 * MIB
        alloc(bob, "b", 6 * MIB)
        assert not bob.fetch("any(b)")


def test_a_private_daemon_keeps_no_reserve():
    with Daemon(*ON_CPU, "--memory", "90M") as daemon, daemon.connect() as client:
        os.chmod(daemon.socket, 0o600)
        alloc(client, "a", 88 * MIB)


@needs_root
def test_one_user_leaves_connections_to_the_others():
    with Limited("-n 200", *ON_CPU) as daemon:
        for _ in range(300):
            last = daemon.connect_as(ALICE)
        last.sock.sendall(request(1, "sync"))
        [(_, _, [error])] = read_to_end(last.sock)
        assert (error["kind"], "kept for other users" in error["message"]) == ("limit", True)
        assert usage(daemon.clients[0])["connections"] == 88
        assert daemon.connect_as(BOB).fetch("1 + 1") == 2


@needs_root
@needs_export
def test_one_user_leaves_the_fd_store_to_the_others(supervisor):
    def export(client, number):
        alloc(client, f"a{number}", 1)
        lease, other_end = socket.socketpair()
        with lease, other_end:
            client.call("export", name=f"a{number}", descriptors=[other_end.fileno()])

    def connect_as(user):
        with acting_as(user):
            return supervisor.connect()

    supervisor.start("--set", "fd_store=46")
    alice = connect_as(ALICE)
    count = count_until_refused(lambda n: export(alice, n), "limit")
    assert 30 < count < 41
    supervisor.kill()
    supervisor.start("--set", "fd_store=46")
    alice = connect_as(ALICE)
    assert count_until_refused(lambda n: export(alice, count + 1 + n), "limit") < 4
    export(connect_as(BOB), 0)


def test_gaps_between_arrays_count():
    with Daemon(*ON_CPU, "--memory", "64M") as daemon, daemon.connect() as client:
        for size in 100_000, 900_000, 3_000_000, 33 * MIB:
            count = count_until_refused(
                lambda n, size=size: alloc(client, f"a{size}_{n}", size), "no_memory", ""
            )
            assert client.device_status()["bytes_mapped"] <= 64 * MIB
            for number in range(count):
                if number % 8:
                    client.call("free", name=f"a{size}_{number}")
        client.free_all()
        alloc(client, "whole", 63 * MIB)


@needs_plain_malloc
def test_unread_replies_count():
    with Daemon(*ON_CPU, "--memory", "100M") as daemon, contextlib.ExitStack() as stack:
        client = stack.enter_context(daemon.connect())
        client.eval("a = arange(n)", n=MIB)
        deaf = [stack.enter_context(daemon.connect()) for _ in range(30)]
        for each in deaf:
            each.sock.sendall(request(1, "fetch", expr="a"))
            each.sock.recv(1, socket.MSG_PEEK)
        assert process_bytes(daemon, "VmHWM") < 110 * MIB
        assert client.fetch("a[3]") == 3
        errors = [each.receive()[2] for each in deaf]
        assert {error and error[0] for error in errors} == {None, "no_memory"}
        assert client.call("fetch", expr="a")[-1] == MIB - 1


def test_large_frames_count():
    frame = request(
        1, "put", name="a", data={"dtype": "bool", "shape": [], "data": bytes(20 * MIB)}
    )
    with Daemon(*ON_CPU, "--memory", "50M") as daemon, contextlib.ExitStack() as stack:
        clients = [stack.enter_context(daemon.connect()) for _ in range(3)]
        for client in clients:
            client.sock.sendall(frame[:-1])
        assert clients[2].receive()[2][0]["kind"] == "no_memory"
        clients[0].sock.sendall(frame[-1:])
        assert clients[0].receive()[2][0] == "invalid"


@needs_plain_malloc
def test_many_unfinished_frames_count():
    frame = request(1, "sync", data=bytes(MIB))
    with Daemon(*ON_CPU, "--memory", "40M") as daemon, contextlib.ExitStack() as stack:
        for _ in range(100):
            stack.enter_context(daemon.connect()).sock.sendall(frame[:-1])
        assert process_bytes(daemon, "VmHWM") < 55 * MIB


def test_empty_arrays_count_and_can_still_be_listed():
    with Daemon(*ON_CPU, "--memory", "32M") as daemon, daemon.connect() as client:
        alloc(client, "most", 30 * MIB)
        count = count_until_refused(lambda n: alloc(client, f"a{n}", 0), "no_memory", "")
        assert 1000 < count < 4000
        assert client.device_status()["bytes_used"] == 30 * MIB
        assert len(client.call("list")) == count + 1
        client.call("free", name="a0")
        alloc(client, "again", 0)


@needs_plain_malloc
def test_an_awkward_transform_stays_under_the_cap():
    with Daemon(*ON_CPU, "--memory", "100M") as daemon, daemon.connect() as client:
        client.eval("a = ones(550007, dtype=complex128)")
        assert client.fetch("fft(a)[0]") == pytest.approx(550007)
        assert process_bytes(daemon, "VmHWM") < 110 * MIB
        with refused("no_memory"):
            client.fetch("fft(a, 1000003)[0]")


@needs_plain_malloc
def test_a_transform_is_refused_when_address_space_runs_out():
    with Daemon(*ON_CPU) as daemon, daemon.connect() as client:
        client.eval("a = ones(1000003, dtype=complex128)")
        _, most = resource.prlimit(daemon.pid, resource.RLIMIT_AS)
        messages = []
        for room in range(0, 1000, 20):
            limit = process_bytes(daemon, "VmSize") + room * MIB
            resource.prlimit(daemon.pid, resource.RLIMIT_AS, (limit, most))
            try:
                client.eval("a = fft(a)")
                break
            except Refused as error:
                messages.append(str(error))
        assert client.fetch("a[0]") == pytest.approx(1000003)
        assert all(message.startswith("no_memory") for message in messages)
        assert any("transform's tables" in message for message in messages)


def test_a_limit_on_file_sizes_refuses_and_does_not_kill(tmp_path):
    with Limited("-f 8192", *ON_CPU, "--state-dir", tmp_path) as daemon, daemon.connect() as client:
        with refused("no_memory", "too large"):
            alloc(client, "a", 40 * MIB)
        with refused("no_memory", "too large"):
            client.call("alloc", name="a", shape=[3 * MIB], dtype="bool", durable=True)
        assert client.fetch("1 + 1") == 2


def test_others_are_served_during_a_long_list():
    names = [f"a{number}" for number in np.random.default_rng(0).permutation(20_000)]
    with Daemon(*ON_CPU) as daemon, daemon.connect() as client, daemon.connect() as other:
        client.sock.sendall(b"".join(notification("alloc", name=n, shape=[0]) for n in names))
        client.call("sync")
        seen = False
        for churned in names[:5000:100]:
            client.sock.sendall(request(1, "list"))
            seen = [job["method"] for job in other.call("jobs")] == ["list"]
            other.call("free", name=churned)
            alloc(other, churned, 0)
            listed = [entry["name"] for entry in client.receive()[3]]
            assert listed in (sorted(names), sorted(set(names) - {churned}))
            if seen:
                break
        assert seen
