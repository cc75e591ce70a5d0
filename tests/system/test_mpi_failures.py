"""What goes wrong on one rank is the same error on all: Job.results checks that on every call."""

import os
import signal
import time

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from harness import Daemon, Refused
from ranks import EVEN, REPLACE, SMALL_BUFFER, Each, Job, needs_mpi
from watching import interrupted

pytestmark = needs_mpi


@pytest.fixture(scope="module")
def three_ranks():
    with Job(3) as running:
        yield running


@pytest.fixture
def job(three_ranks):
    three_ranks.fresh().call("alloc", "a", integers=(EVEN, 6))
    return three_ranks


def odd_one(usual, odd):
    return Each([usual, usual, odd])


def test_ranks_that_disagree(job):
    job.call("alloc", "b", integers=(EVEN, 6))
    job.call("local_eval", "c = zeros((2, n))", n=odd_one(2, 3))
    for call, fields in [
        ((odd_one("eval", "gather"), odd_one("a += 1", "d"), "a[0]"), {}),
        ((odd_one("free", "locate"), "a"), {}),
        (("free", odd_one("a", "b")), {}),
        (("alloc", "d"), {"integers": (EVEN, odd_one(6, 7))}),
        (("alloc", "d"), {"integers": (EVEN, 6), "dtype": odd_one("int32", "int64")}),
        (("put", "a"), {"block": odd_one(np.ones((1, 2)), np.ones((1, 3)))}),
        (("put", "a"), {"block": odd_one(np.ones(1), np.ones(1, int))}),
        (("eval", odd_one("a += 1", "a += 2")), {}),
        (("eval", "a += z"), {"z": odd_one(1.0, 2.0)}),
        (("eval", "a += t[0]"), {"t": odd_one(np.ones(2), np.zeros(2))}),
        (("sum", "c"), {}),
        (("scatter", odd_one("add", "sub"), "a[0]", "1"), {}),
        (("scatter", "add", odd_one("a[0]", "b[0]"), "1"), {}),
        (("scatter", "add", "a[0]", "1"), {"flags": odd_one(0, 2)}),
        (("gather", odd_one("d", "e"), "a[0]"), {}),
        (("gather", "d", "c[0]"), {}),
    ]:
        assert "disagree" in job.refusal("invalid", *call, **fields), call
    assert_array_equal(job.whole("a"), np.zeros(6, complex), strict=True)
    assert job.names() == [["a", "b", "c"]] * 3


def test_a_failure_of_a_rank_s_own(job):
    message = job.refusal("not_found", "local_eval", odd_one("a += 1", "a += b"))
    assert message.startswith("rank 2: ")


def test_a_write_that_was_not_waited_for_fails_the_next_call(job):
    for call in (("eval", "a += 1"), ("locate", "a"), ("gather", "seen", "a[0]")):
        job.call("unwaited_eval", odd_one("a += 0", "a += b"))
        assert job.refusal("not_found", *call).startswith("rank 2: write 1 ")
    assert_array_equal(job.whole("a"), np.zeros(6))
    assert job.names() == [["a"]] * 3


def test_a_failed_open_is_final(job):
    for kind, options in [
        ("invalid", {"buffer_bytes": odd_one(1 << 20, 1 << 21)}),
        ("invalid", {"buffer_bytes": odd_one(1 << 20, 1)}),
        ("invalid", {"buffers": 1}),
        ("disconnected", {"sockets": [*(d.socket for d in job.daemons[:2]), f"{job.log}.none"]}),
    ]:
        with pytest.raises(Refused) as refused:
            job.open(**options)
        assert job.refusal(kind, "locate", "a") == refused.value.message


def test_a_rank_that_closes_early(job):
    job.send(odd_one("eval", "close"), ["a += 1"])
    closed = ["disconnected", "rank 2 has closed the group"]
    assert [answer[:2] for answer in job.answers()] == [closed, closed, ["ok", ""]]
    job.send(Each(["eval", "pid", "pid"]), ["a += 1"])
    assert job.answers()[0][:2] == closed


def test_other_communicators(job):
    job.open(colours=Each([0, 1, 0]), keys=Each([1, 0, 0]))
    job.put("b", [np.zeros(1), np.zeros(2), np.zeros(3)])
    job.call("scatter", "set", "b[arange(2) - 1]", "n", n=Each([1, 2, 3]))
    assert [each.fetch("b").tolist() for each in job.clients] == [[1], [2, 2], [1, 0, 0]]


def test_ranks_that_share_a_daemon(job):
    job.open(sockets=[job.daemons[n].socket for n in (0, 1, 1)])
    assert "share a daemon" in job.refusal("unsupported", "alloc", "b", integers=(EVEN, 3))
    job.call("alloc", "_b", integers=(EVEN, 3))
    job.call("scatter", "add", "_b[arange(3)]", "arange(3)")
    assert np.concatenate(job.call("fetch", "_b")).tolist() == [0, 3, 6]


def test_one_daemon_short_of_memory(job):
    with Daemon("--memory", "8M") as small, small.connect() as client:
        job.open(sockets=[job.daemons[0].socket, small.socket, job.daemons[2].socket])
        job.call("alloc", "b", integers=(EVEN, 3 << 18))
        for call, fields in [
            (("alloc", "c"), {"integers": (EVEN, 3 << 20)}),
            (("put", "c"), {"block": Each(np.ones(n) for n in (1, 1 << 20, 1))}),
            (("eval", "c = b[:, None] + arange(4)"), {}),
            (("gather", "c", "b[zeros(2**20, int)]"), {}),
        ]:
            assert job.refusal("no_memory", *call, **fields).startswith("rank 1: ")
            assert job.names() == [["a", "b"], ["a"], ["a", "b"]]
            assert [entry["name"] for entry in client.call("list")] == ["b"]
        job.call("close")


@pytest.mark.parametrize(
    ("call", "fields"),
    [
        (("alloc", "c"), {"integers": (EVEN, 3 << 20), "flags": REPLACE}),
        (("put", "c"), {"block": Each(np.ones(n) for n in (1, 1 << 20, 1))}),
        (("eval", "c = b[:, None] + arange(4)"), {}),
        (("gather", "c", "b[zeros(2**20, int)]"), {}),
        (("gather", "c", "c[zeros(n, int)]"), {"n": Each([1, 3 << 16, 1])}),
    ],
    ids=["alloc", "put", "eval", "gather", "gather from itself"],
)
def test_a_write_that_one_daemon_has_no_memory_for_interrupts_its_target(job, call, fields):
    with Daemon("--memory", "8M") as small, small.connect() as client:
        job.open(
            sockets=[job.daemons[0].socket, small.socket, job.daemons[2].socket],
            buffer_bytes=1 << 18,
        )
        job.call("alloc", "b", integers=(EVEN, 3 << 17))
        job.call("alloc", "c", integers=(EVEN, 3))
        assert job.refusal("no_memory", *call, **fields).endswith("; 'c' is interrupted")
        assert list(map(interrupted, [job.clients[0], client, job.clients[2]])) == [["c"]] * 3
        job.refusal("interrupted", "sum", "c")
        job.put("c", [np.ones(1)] * 3)
        assert job.call("sum", "c") == [3] * 3
        job.call("close")


@pytest.mark.parametrize(
    ("text", "exponents", "torn"),
    [
        ("a.real[:] += 2 ** k", [1, 1, -1], ["a"]),
        ("a[...] = 2 ** k; new = a + b", [-1, 1, 1], ["a"]),
        ("a += 2 ** k; b = 2 ** (k - 2)", [1, 1, -1], ["a", "b"]),
        ("a += 2 ** k; b = 2 ** (k - 2)", [1, 1, 1], []),
        ("a += 2 ** k", [-1, -1, -1], []),
    ],
)
def test_a_text_interrupts_its_targets_if_the_ranks_stop_at_different_statements(
    job, text, exponents, torn
):
    job.put("k", [np.array([exponent] * 2) for exponent in exponents])
    job.call("alloc", "b", integers=(EVEN, 6))
    assert "negative" in job.refusal("invalid", "eval", text)
    assert list(map(interrupted, job.clients)) == [torn] * 3
    assert job.names() == [["a", "b", "k"]] * 3


def test_a_scatter_that_one_owner_has_no_memory_for_interrupts_its_target(job):
    with Daemon("--memory", "8M") as small, small.connect() as client:
        job.open(sockets=[job.daemons[0].socket, small.socket, job.daemons[2].socket])
        job.call("alloc", "b", integers=(EVEN, 21 << 16))
        count = Each([21 << 16, 0, 0])
        message = job.refusal("no_memory", "scatter", "add", "b[arange(n)]", "1", n=count)
        assert message.endswith("; 'b' is interrupted")
        clients = [job.clients[0], client, job.clients[2]]
        assert list(map(interrupted, clients)) == [["b"]] * 3
        for each in clients:
            each.call("accept", name="b")
        assert 0 < job.call("sum", "b")[0].real < 21 << 16
        job.call("close")


class Mortal(Daemon):
    def __exit__(self, *exception):
        self._discard()


ENDLESS = "a[arange(2**28) % 6]"


@pytest.mark.parametrize(
    "call",
    [
        ("scatter", "add", ENDLESS, "1"),
        ("scatter", "set", ENDLESS.replace("a[", "large["), "1"),
        ("plan_create", ENDLESS),
        ("gather", "seen", "a[arange(2**22) % 6]"),
    ],
    ids=["add", "set in turns", "plan", "gather"],
)
def test_a_daemon_killed_in_the_middle_of_a_call(
    job,
    call,
):
    link = job.log.with_name("mortal")
    link.unlink(missing_ok=True)
    with Mortal() as mortal, mortal.connect() as watcher:
        link.symlink_to(mortal.socket)
        sockets = [job.daemons[0].socket, str(link), job.daemons[2].socket]
        job.fresh(sockets=sockets, buffer_bytes=SMALL_BUFFER)
        job.call("alloc", "a", integers=(EVEN, 6), dtype="int32")
        job.call("alloc", "large", integers=(Each([0, 9000, 0]), 9000))
        job.call("plan_create", "a[0]", integers=[1])
        under_way = watcher.call("status")["requests"] + 100
        job.send(call[0], call[1:], [2])
        while watcher.call("status")["requests"] < under_way:
            under_way += 1
            time.sleep(0.005)
        os.kill(mortal.pid, signal.SIGKILL)
        with pytest.raises(Refused, match=r"^disconnected: rank 1: "):
            job.results()
    torn = [call[2].partition("[")[0]] if call[0] == "scatter" else []
    for client in (job.clients[0], job.clients[2]):
        assert interrupted(client) == torn
        for name in torn:
            client.call("accept", name=name)
    for later in [("eval", "a += 1"), ("sum", "a"), ("fetch", "a"), ("locate", "a"), call]:
        job.refusal("disconnected", *later)
    job.refusal("disconnected", "put", "b", block=np.ones(1))
    job.refusal("disconnected", "plan_scatter", "add", "a", "1", integers=[1])

    link.unlink()
    link.symlink_to(job.daemons[1].socket)
    job.call("reconnect")
    job.call("alloc", "b", integers=(EVEN, 6), dtype="int32")
    job.call("plan_scatter", "add", "b", "1", integers=[1])
    assert job.whole("b").tolist() == [3, 0, 0, 0, 0, 0]
