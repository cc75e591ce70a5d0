"""Requests that would run for hours are seen, cancelled, and hold up nobody."""

import os
import re
import signal
import socket
import threading
import time

import numpy as np
import pytest

from harness import START_TIMEOUT, Daemon
from people import ALICE, BOB, Crowded, acting_as, needs_root
from terminals import in_terminal
from watching import await_value, notification, read_to_end, refused, request

SETUP = "x = arange(1000000) / 3; y = zeros(1000000)"
LONG = "sum(cos(x[:, None] * x + 1j))"
LONG_ROWS = "sum(cos(x[:, None] * x + 1j), axis=1).real"


def await_jobs(client, count):
    await_value(lambda: len(client.call("jobs")), count)
    return client.call("jobs")


def await_progress(client):
    """The only job, once some of it is done."""
    await_value(lambda: any(job["done"] > 0 for job in client.call("jobs")), True)
    [job] = client.call("jobs")
    return job


def kinds(replies):
    return [reply[2] and reply[2][0] for reply in replies]


@pytest.fixture
def busy(client, daemon):
    """A second connection, whose work has ended before the next test."""
    client.eval(SETUP)
    with daemon.connect() as connection:
        yield connection
    for job in client.call("jobs"):
        client.call("cancel", id=job["id"], force=True)
    await_jobs(client, 0)


def test_a_cancel_changes_nothing_and_ends_those_behind_it(client, busy):
    add = request(3, "scatter", op="add", target="y[i]", values="1", args={"i": 0})
    busy.sock.sendall(add + request(1, "eval", text=f"y[:] = {LONG_ROWS}") + add * 2000)
    assert busy.receive()[2] is None
    job = await_progress(client)
    assert (job["method"], job["text"], job["state"]) == ("eval", f"y[:] = {LONG_ROWS}", "running")
    assert client.call("cancel", id=job["id"]) == {"ended": True}
    assert kinds(busy.receive() for _ in range(2001)) == ["aborted"] * 2001
    assert busy.fetch("sum(abs(y))") == 1
    with refused("not_found", "may have ended"):
        client.call("cancel", id=job["id"])


def test_a_waiting_request_is_cancelled_and_lets_the_next_one_go(client, busy, daemon):
    busy.sock.sendall(request(1, "fetch", expr=LONG))
    await_jobs(client, 1)
    with daemon.connect() as writer, daemon.connect() as reader:
        writer.sock.sendall(request(1, "eval", text="x += 1"))
        await_jobs(client, 2)
        reader.sock.sendall(request(1, "fetch", expr="x[3]"))
        jobs = await_jobs(client, 3)
        assert [job["state"] for job in jobs] == ["running", "waiting", "waiting"]
        client.call("cancel", id=jobs[1]["id"])
        assert kinds([writer.receive(), reader.receive()]) == ["aborted", None]
        assert writer.fetch("x[3]") == 1


def test_a_write_in_place_ends_only_by_force():
    """With no room for a copy of its target, it cannot compute into scratch."""
    with Daemon("--memory", "200M") as daemon, daemon.connect() as client, daemon.connect() as busy:
        client.eval("x = arange(65536) / 3; y = zeros(16000000)")
        text = "add.at(y, arange(y.size) + zeros((x.size, 1), int), cos(x)[:, None])"
        busy.sock.sendall(request(1, "eval", text=text, bounds="wrap"))
        job = await_progress(client)
        assert job["state"] == "writing"
        assert client.call("cancel", id=job["id"]) == {"ended": False}
        assert client.call("cancel", id=job["id"], force=True) == {"ended": True}
        assert kinds([busy.receive()]) == ["aborted"]
        with refused("interrupted"):
            client.fetch("y[0]")
        assert client.fetch("x[3]") == 1


@pytest.mark.parametrize(
    "texts",
    [
        [],
        [f"_t = {LONG}"],
        [f"_t = {LONG}", "_u = _t + 1", "_v = 5", "y[1] = _v"],
    ],
)
def test_a_closed_connection_ends_its_reads_but_not_its_writes(client, busy, texts):
    work = b"".join(notification("eval", text=text) for text in texts)
    reads = request(1, "fetch", expr=LONG) * 3
    busy.sock.sendall(work + reads + notification("eval", text="y[0] = 7"))
    await_progress(client)
    busy.close()
    await_value(lambda: client.fetch("y[:2]").tolist(), [7, 5 * (len(texts) > 1)])


@pytest.mark.parametrize(
    "later",
    [
        [("eval", {"text": "_u = _t + 1"}), ("eval", {"text": "z = a", "args": {"a": "_u"}})],
        [("scatter", {"op": "add", "target": "y[0]", "values": "_t.real"})],
        [("convert", {"name": "_t", "into": "z"})],
        None,
    ],
)
def test_work_that_is_still_wanted_goes_on(client, busy, later):
    """A write depends on it; or else its client has only stopped sending."""
    busy.sock.sendall(notification("eval", text=f"_t = {LONG}"))
    job = await_progress(client)
    for method, fields in later or []:
        busy.sock.sendall(notification(method, **fields))
    busy.sock.shutdown(socket.SHUT_RDWR if later else socket.SHUT_WR)
    time.sleep(0.2)
    assert [each["id"] for each in client.call("jobs")] == [job["id"]]


@needs_root
def test_users_see_and_cancel_only_their_own_and_no_quota_refuses_that():
    with Crowded("--set", "user_connections=1") as daemon, daemon.connect() as root:
        alice, bob = daemon.connect_as(ALICE), daemon.connect_as(BOB)
        alice.eval(SETUP)
        for canceller in daemon.connect_as(ALICE), root:
            alice.sock.sendall(request(1, "fetch", expr=LONG))
            [job] = await_jobs(canceller, 1)
            assert bob.call("jobs") == []
            with refused("not_found"):
                bob.call("cancel", id=job["id"])
            canceller.call("cancel", id=job["id"])
            assert kinds([alice.receive()]) == ["aborted"]
        silent = daemon.connect_as(ALICE)
        assert read_to_end(silent.sock)[0][2][0]["kind"] == "limit"


@needs_root
def test_a_grantees_read_cannot_freeze_the_owner():
    with Crowded("--set", "owner_wait_seconds=1") as daemon:
        alice, bob = daemon.connect_as(ALICE), daemon.connect_as(BOB)
        alice.eval(SETUP)
        alice.call("share", name="x", user=BOB, access="read")
        bob.sock.sendall(request(1, "fetch", expr=LONG, args={"x": f"x@{ALICE}"}))
        await_progress(daemon.connect_as(BOB))
        start = time.monotonic()
        alice.eval("x += 1")
        assert time.monotonic() - start > 0.9
        kind, message = bob.receive()[2]
        assert (kind, "owner" in message) == ("aborted", True)


@needs_root
@pytest.mark.parametrize("writes", [False, True])
def test_a_stop_ends_long_requests_and_saves_everyones_arrays(supervisor, writes):
    root = supervisor.start("--set", "stop_seconds=1")
    with acting_as(ALICE):
        alice = supervisor.connect()
    alice.eval(SETUP)
    alice.call("convert", name="y", durable=True)
    alice.eval("y += 2")
    root.put("kept", np.arange(3), durable=True)
    long = (
        notification("eval", text=f"y[:] = {LONG_ROWS}")
        if writes
        else request(1, "fetch", expr=LONG)
    )
    alice.sock.sendall(long + notification("eval", text="y += 1"))
    await_progress(root)
    supervisor.stop(status=int(writes))
    assert supervisor.log().count(f"cancelled a write by uid {ALICE}") == 2 * writes
    supervisor.empty_store()
    assert supervisor.start().fetch("kept").tolist() == [0, 1, 2]
    with acting_as(ALICE):
        alice = supervisor.connect()
    assert np.unique(alice.fetch("y")).tolist() == [2 if writes else 3]


def test_a_slow_reader_cannot_hold_up_a_stop():
    def sip():
        while not stopped.wait(0.2) and slow.sock.recv(1 << 18):
            pass

    with Daemon() as daemon, daemon.connect() as slow:
        slow.sock.sendall(request(1, "fetch", expr="arange(8000000)"))
        slow.sock.recv(1)
        stopped = threading.Event()
        sipping = threading.Thread(target=sip)
        sipping.start()
        os.kill(daemon.pid, signal.SIGTERM)
        try:
            assert daemon.process.wait(20) == 0  # the reply would take a minute
        finally:
            stopped.set()
            sipping.join()


def test_cxctl_shows_progress_and_ctrl_c_cancels(daemon, client, busy, tmp_path):
    with in_terminal(daemon, tmp_path, "cxctl", "eval", f"y[:] = {LONG_ROWS}") as (terminal, run):
        terminal.wait_for(r"\r\d+ s  \d+\.\d%\x1b\[K")
        terminal.type("\x03")
        terminal.wait_for(r"\r\x1b\[Kcxctl: aborted: the request was cancelled\r\n")
        assert run.wait(START_TIMEOUT) == -signal.SIGINT
    assert client.call("jobs") == []
    assert not client.fetch("any(y)")


def test_cxctl_lists_and_cancels_jobs(cxctl, client, busy):
    busy.sock.sendall(request(1, "fetch", expr=f"({LONG}\n)"))
    job = await_progress(client)
    heading, row = cxctl("jobs").splitlines()
    assert heading.split() == ["id", "user", "state", "time", "done", "request"]
    assert re.fullmatch(rf" *{job['id']} +\S+ +running +[\d.]+s +[\d.]+% +fetch \(sum.* \)", row)
    assert cxctl("cancel", job["id"]) == ""
    assert kinds([busy.receive()]) == ["aborted"]
    assert "no job" in cxctl.fails(1, "cancel", job["id"])
    assert "not an id" in cxctl.fails(2, "cancel", "all")


@pytest.mark.parametrize(
    "words",
    [["fetch", "n"], ["eval", "a = n"], ["scatter", "add", "a[n]", "1"], ["explain", "fetch", "n"]],
)
def test_cxctl_refuses_an_argument_that_the_text_does_not_use(cxctl, words):
    assert "does not use the argument 'bounds'" in cxctl.fails(2, *words, "n=0", "bounds=drop")


@pytest.mark.parametrize(
    "text",
    [
        "nufft_spread(g, k, x, 1e-14)",
        "y[:] = sum(nufft2(k, g[:16], 1e-14), axis=0).real",
    ],
)
def test_a_long_nufft_is_cancelled_with_no_harm_done(client, busy, text):
    client.eval("k = x[:, None] * arange(1, 4); g = zeros((512, 8, 8, 8), complex) + 1")
    busy.sock.sendall(request(1, "eval", text=text))
    assert client.call("cancel", id=await_progress(client)["id"]) == {"ended": True}
    assert kinds([busy.receive()]) == ["aborted"]
    assert client.fetch("sum(abs(y)) + sum(abs(g - 1))") == 0


def test_a_long_product_is_cancelled_with_no_harm_done(client, busy):
    client.eval("a = 2 * eye(2048, dtype=complex64)")
    busy.sock.sendall(request(1, "eval", text="a = a" + " @ a" * 1000))
    assert client.call("cancel", id=await_progress(client)["id"]) == {"ended": True}
    assert kinds([busy.receive()]) == ["aborted"]
    assert client.fetch("sum(a)") == 4096
