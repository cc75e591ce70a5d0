"""Requests that wait, move between devices or lose one, on a mock device that a test can hold."""

import contextlib
import signal
from pathlib import Path

import numpy as np
import pytest

from harness import MOCK_FLAGS, Daemon, DaemonFailed
from mocking import holding, last_reply, start
from watching import await_value, data, holdings, memfd, read_to_end, refused, request


def test_requests_on_one_name_run_in_their_order_of_arrival(mocked, control):
    with holding(control):
        waiting = [
            start(mocked, "fetch", expr="n"),
            start(mocked, "eval", text="n = n * 2.5"),
            start(mocked, "fetch", expr="n"),
            start(mocked, "eval", text="m = n + 1"),
            start(mocked, "free", name="n"),
            start(mocked, "fetch", expr="n"),
            start(mocked, "fetch", expr="m"),
        ]
        assert mocked.device_status()["queued"] == 1
        assert [entry["dtype"] for entry in mocked.call("list")] == ["int64"]
    assert [last_reply(connection) for connection in waiting] == [
        [None, data(np.int64(1))],
        [None, None],
        [None, data(np.float64(2.5))],
        [None, None],
        [None, None],
        [["not_found", "column 1: there is no array 'n'"], None],
        [None, data(np.float64(3.5))],
    ]


def test_readers_share_a_name_and_other_devices_go_on(mocked, control):
    with holding(control):
        readers = [start(mocked, "fetch", expr="n") for _ in range(3)]
        assert mocked.device_status()["queued"] == 3
        mocked.put("other", np.arange(3), device="cpu")
        assert mocked.fetch("other * 2").tolist() == [0, 2, 4]
    assert [last_reply(reader) for reader in readers] == [[None, data(np.int64(1))]] * 3


def test_a_reply_does_not_wait_for_a_long_request_behind_it(mocked, control):
    with holding(control):
        mocked.sock.sendall(request(1, "sync") + request(2, "eval", text="n += 1"))
        assert mocked.receive() == [1, 1, None, None]
    assert mocked.receive() == [1, 2, None, None]


def test_a_client_that_dies_while_its_request_runs_leaves_only_the_result(mocked, control):
    before = holdings(mocked)
    with mocked.daemon.connect() as doomed, memfd(4096) as descriptor:
        doomed.call("attach", buffer=0, descriptors=[descriptor])
        doomed.put("_own", np.int64(5))
        zero = {"dtype": "int64", "shape": [], "buffer": 0}
        with holding(control):
            doomed.sock.sendall(request(1, "eval", text="n += _own + z", args={"z": zero}))
            await_value(lambda: mocked.device_status()["queued"], 1)
            doomed.close()
            start(mocked, "eval", text="n *= 2").close()
    await_value(lambda: holdings(mocked), before)
    assert mocked.fetch("n") == 12


def test_arrays_on_two_devices_are_refused_until_one_moves(mocked):
    values = np.arange(6).reshape(2, 3) * (1 - 1j)
    mocked.put("a", values, device="cpu", layout="planar", order="F")
    with refused("invalid", "cxctl convert"):
        mocked.fetch("a + n")
    moved = mocked.call("convert", name="a", device="cuda:0", dtype="complex64")
    assert (moved["device"], moved["layout"], moved["order"]) == ("cuda:0", "planar", "F")
    np.testing.assert_array_equal(mocked.fetch("a + n"), values + 1)
    assert mocked.call("status")["devices"][1]["bytes_used"] == 0


def test_a_new_array_lies_with_its_operands(mocked):
    mocked.call("convert", name="n", into="a", device="cpu")
    mocked.eval("b = a + 1")
    mocked.eval("c = 3")
    mocked.put("a", np.ones(2))
    devices = {entry["name"]: entry["device"] for entry in mocked.call("list")}
    assert devices == {"a": "cpu", "b": "cpu", "c": "cuda:0", "n": "cuda:0"}
    assert mocked.fetch("b") == 2


def test_sigterm_lets_the_writes_that_were_sent_finish(mocked, control):
    daemon = mocked.daemon
    with holding(control):
        mocked.sock.sendall(request(1, "eval", text="n += 1") + request(2, "fetch", expr="n"))
        daemon.process.send_signal(signal.SIGTERM)
        await_value(Path(daemon.socket).exists, False)
    written, read = read_to_end(mocked.sock)
    assert (written, read[2][0]) == ([1, 1, None, None], "aborted")
    assert daemon.process.wait() == 0


def test_a_lost_device_fails_what_is_pending_and_ends_the_daemon(control):
    with contextlib.ExitStack() as stack:
        stack.enter_context(pytest.raises(DaemonFailed, match=r"(?s)status 1\b.*cuda:0 is lost"))
        client = stack.enter_context(stack.enter_context(Daemon(*MOCK_FLAGS)).connect())
        client.put("n", np.int64(1))
        with holding(control):
            pending = [
                start(client, "eval", text="n += 1"),
                start(client, "fetch", expr="1"),
                start(client, "free", name="n"),
            ]
            (control / "lose").touch()
        kinds = [last_reply(connection)[0][0] for connection in pending]
        client.daemon.process.wait()
    assert kinds == ["device"] * 3


def test_a_read_that_the_loss_of_another_device_cuts_short_is_told_of_the_loss(control):
    with contextlib.ExitStack() as stack:
        stack.enter_context(pytest.raises(DaemonFailed, match="cuda:0 is lost"))
        client = stack.enter_context(stack.enter_context(Daemon(*MOCK_FLAGS)).connect())
        client.put("n", np.int64(1))
        client.put("x", np.ones(1_000_000), device="cpu")
        reader = start(client, "fetch", expr="sum(cos(x[:, None] * x))")
        (control / "lose").touch()
        with refused("device"):
            client.call("eval", text="n += 1")
        error, _ = last_reply(reader)
        client.daemon.process.wait()
    assert error == ["device", "cuda:0 is lost: the mock was told to fail"]
