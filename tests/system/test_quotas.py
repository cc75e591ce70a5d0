"""What a user may hold, the file that says so, and SIGHUP."""

import os
import re
import signal
import socket
import subprocess
import threading

import numpy as np
import pytest

from harness import BIN_DIR, ROOT, START_TIMEOUT, Daemon
from people import ALICE, BOB, Crowded, needs_root, usage
from watching import await_value, memfd, open_files, read_to_end, refused, request

MIB = 1 << 20


def alloc(client, name, size):
    return client.call("alloc", name=name, shape=[size], dtype="bool")


def attach(client, buffer, size):
    with memfd(size) as descriptor:
        client.call("attach", buffer=buffer, descriptors=[descriptor])


@pytest.fixture(scope="module")
def limited():
    with Crowded("--set", "user_memory=4M", "--set", "user_arrays=3") as daemon:
        yield daemon


@pytest.fixture
def pair(limited):
    """Alice and Bob. When they have left, nothing may be held against them."""
    yield limited.connect_as(ALICE), limited.connect_as(BOB)
    limited.close_clients()
    for user in ALICE, BOB:
        client = limited.connect_as(user)
        await_value(lambda client=client: usage(client)["connections"], 1)
        client.free_all()
        assert (usage(client)["arrays"], usage(client)["bytes"]) == (0, 0)
    limited.close_clients()


@needs_root
def test_arrays_count_against_their_owners_bytes(pair):
    alice, bob = pair
    alloc(alice, "a", 3 * MIB)
    with refused("limit", str(4 * MIB)):
        alloc(alice, "_b", 2 * MIB)
    alloc(bob, "a", 3 * MIB)
    assert usage(alice)["bytes"] == usage(bob)["bytes"] == 3 * MIB
    alloc(alice, "small", 1)
    alice.call("share", name="small", user=BOB, access="write")
    bob.call("free", name="a")
    with refused("limit"):
        bob.eval("x = zeros(n)", x=f"small@{ALICE}", n=MIB // 4)
    alice.call("free", name="a")
    alloc(alice, "_b", 2 * MIB)


@needs_root
def test_a_grantee_is_not_told_the_owners_usage(pair):
    alice, bob = pair
    alloc(alice, "small", 1)
    alice.call("share", name="small", user=BOB, access="write")
    alloc(alice, "a", 4 * MIB - 100)
    with refused("limit", f"{4 * MIB - 99} are in use"):
        alice.eval("small = zeros(100)")
    hidden = f"would pass its owner's limit of {4 * MIB} bytes"
    with refused("limit", hidden):
        bob.eval("x = zeros(100)", x=f"small@{ALICE}")
    if not bob.call("hello")["devices"][0]["exports"]:
        return
    lease, other_end = socket.socketpair()
    with lease, other_end, refused("limit", hidden):  # exported memory counts in whole pages
        bob.call("export", name=f"small@{ALICE}", descriptors=[other_end.fileno()])


@needs_root
def test_scratch_counts_against_the_caller(pair):
    alice, bob = pair
    alice.eval("a = arange(n)", n=3 * MIB // 8)
    with refused("limit", str(4 * MIB)):
        alice.eval("a[...] = a[::-1]")
    assert alice.fetch("a[1]") == 1
    alice.call("share", name="a", user=BOB, access="write")
    bob.eval("x[...] = x[::-1]", x=f"a@{ALICE}")
    assert alice.fetch("a[-2]") == 1


@needs_root
def test_plans_count_against_their_user_and_give_way():
    with Crowded("--set", "user_memory=16M", "--set", "strategy=sorted") as daemon:
        alice, bob = daemon.connect_as(ALICE), daemon.connect_as(BOB)
        for client in alice, bob:
            client.eval("i = arange(20000) * 7 % 1000; a = zeros(1000)")
        arrays = usage(alice)["bytes"]
        scatter = {"op": "add", "target": "a[i]", "values": "1"}
        alice.call("scatter", **scatter)
        plan_bytes = alice.device_status()["plan_bytes"]
        assert plan_bytes > 0
        assert (usage(alice)["bytes"], usage(bob)["bytes"]) == (arrays + plan_bytes, arrays)
        bob.call("scatter", **scatter)
        alloc(alice, "rest", 16 * MIB - arrays - 1024)
        assert usage(alice)["bytes"] <= 16 * MIB
        assert bob.call("scatter", **scatter)["planned"]
        attach(bob, 0, 16 * MIB - arrays)
        assert bob.device_status()["plans"] == 0


@needs_root
def test_attached_buffers_count(pair):
    alice, bob = pair
    attach(alice, 0, 3 * MIB)
    with refused("limit", str(4 * MIB)):
        attach(alice, 1, 2 * MIB)
    with refused("limit"):
        alloc(alice, "a", 2 * MIB)
    attach(bob, 0, 4 * MIB)
    attach(alice, 0, 4 * MIB)
    with refused("limit"):
        attach(alice, 0, 5 * MIB)
    assert usage(alice)["bytes"] == 4 * MIB
    attach(alice, 0, MIB)
    assert usage(alice)["bytes"] == MIB
    alice.call("detach", buffer=0)
    assert usage(alice)["bytes"] == 0


@needs_root
def test_the_number_of_arrays_is_limited(pair):
    alice, bob = pair
    alice.eval("a = arange(2); _b = a")
    with refused("limit", "3 arrays"):
        alice.eval("c = a; d = a")
    with refused("bounds"):
        alice.eval("c = a[a + 1]")
    assert usage(alice)["arrays"] == 2
    alice.eval("c = a; c = arange(5)")
    for method, fields in [
        ("alloc", {"name": "d", "shape": [1]}),
        ("put", {"name": "_d", "data": np.int64(1)}),
        ("convert", {"name": "a", "into": "d"}),
    ]:
        with refused("limit", "3 arrays"):
            alice.call(method, **fields)
    alice.eval("a = arange(9)")
    bob.eval("a = 1; b = 2; c = 3")
    alice.call("free", name="a")
    alloc(alice, "d", 1)


@needs_root
def test_a_full_device_fails_only_the_request_that_does_not_fit():
    with Crowded("--memory", "8M") as daemon:
        alice, bob = daemon.connect_as(ALICE), daemon.connect_as(BOB)
        bob.eval("a = arange(9)")
        alloc(alice, "a", 6 * MIB)
        alice.sock.sendall(request(1, "alloc", name="b", shape=[3 * MIB], dtype="bool") * 20)
        for _ in range(20):
            bob.eval("a += 1")
        assert {alice.receive()[2][0] for _ in range(20)} == {"no_memory"}
        assert bob.fetch("a[0]") == 20
        assert usage(alice)["bytes"] == 6 * MIB


@needs_root
def test_a_connection_past_the_limit_is_told_why():
    with Crowded("--set", "user_connections=2") as daemon:
        first, second = daemon.connect_as(ALICE), daemon.connect_as(ALICE)
        second.call("sync")
        files = len(open_files(daemon))
        for _ in range(40):
            extra = daemon.connect_as(ALICE)
            extra.sock.sendall(request(1, "sync"))
            ((_, method, [error]),) = read_to_end(extra.sock)
            assert (method, error["kind"]) == ("error", "limit")
            assert "2 connections" in error["message"]
        assert len(open_files(daemon)) < files + 20
        assert usage(daemon.connect_as(BOB))["connections"] == 1
        second.close()
        await_value(lambda: usage(first)["connections"], 1)
        daemon.connect_as(ALICE).call("sync")


def quotas(client):
    limits = client.call("hello")["limits"]
    return [limits[key] for key in ("user_memory", "user_arrays", "user_connections")]


def test_sighup_reloads_the_limits_unless_the_file_is_wrong(tmp_path):
    config = tmp_path / "cxd.conf"
    config.write_text("user_memory = 1M\nuser_arrays = 1\n")
    flags = ["--config", config, "--set", "user_connections=9"]
    with Daemon(*flags) as daemon, daemon.connect() as client:
        assert quotas(client) == [MIB, 1, 9]
        config.write_text("user_memory = 4M\nuser_connections = 1\n")
        os.kill(daemon.pid, signal.SIGHUP)
        await_value(lambda: quotas(client), [4 * MIB, 0, 9])
        alloc(client, "a", 2 * MIB)
        alloc(client, "b", 1)

        config.write_text("user_memory = 0\nuser_arrays = many\n")
        os.kill(daemon.pid, signal.SIGHUP)
        await_value(lambda: f"{config}, line 2: user_arrays" in daemon.log(), True)
        assert quotas(client) == [4 * MIB, 0, 9]

        config.write_text("user_memory = 1M\n")
        os.kill(daemon.pid, signal.SIGHUP)
        await_value(lambda: quotas(client), [MIB, 0, 9])
        with refused("limit"):
            alloc(client, "c", 1)
        assert [entry["name"] for entry in client.call("list")] == ["a", "b"]


def test_sighup_does_nothing_without_a_file(client):
    os.kill(client.daemon.pid, signal.SIGHUP)
    assert quotas(client) == [0, 0, 0]


def test_sighup_does_not_read_a_pipe_again(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    threading.Thread(target=pipe.write_text, args=["user_arrays = 5\n"], daemon=True).start()
    with Daemon("--config", pipe) as daemon, daemon.connect() as client:
        os.kill(daemon.pid, signal.SIGHUP)
        assert quotas(client) == quotas(client) == [0, 5, 0]


def cxd(*words):
    command = [BIN_DIR / "cxd", *words]
    return subprocess.run(command, capture_output=True, text=True, timeout=START_TIMEOUT)


def test_the_sample_configuration_has_every_key_with_a_valid_value(tmp_path):
    sample = ROOT / "configs" / "cxd.conf"
    text, count = re.subn(r"(?m)^#(?=\w+ = )", "", sample.read_text())
    known = cxd("--set", "unknown=1").stderr.partition("expected")[2].replace(" or ", " ")
    assert sorted(re.findall(r"(?m)^# .*\n(\w+) = ", text)) == sorted(re.findall(r"\w+", known))
    assert count > 0
    (tmp_path / "all.conf").write_text(text)
    own = ["--socket", tmp_path / "s", "--device", "cpu", "--set", "cache_dir="]
    own += ["--state-dir", tmp_path / "state"]
    for config in sample, tmp_path / "all.conf":
        ended = cxd("--config", config, *own, "--", "true")
        assert ended.returncode == 0, ended.stderr
