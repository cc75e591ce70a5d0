"""Requests and replies that go through shared memory mean what they mean on the socket."""

import mmap
import select
import time
from collections.abc import Iterator
from pathlib import Path

import msgpack
import numpy as np
import pytest

from harness import Client, Daemon
from mocking import holding
from package import assert_same, cxclient
from watching import await_value, data, memfd, read_to_end, refused, request

MAILBOX_BYTES = 32 << 10
CLOSED, OPEN = 0, 1


class Mailbox:
    def __init__(self, memory: mmap.mmap, number: int) -> None:
        self.state = np.frombuffer(memory, np.uint64, 1, number * MAILBOX_BYTES)
        self.bytes = memoryview(memory)[number * MAILBOX_BYTES + 8 :]

    def await_state(self, state: int) -> None:
        await_value(lambda: self.state[0], state)


@pytest.fixture
def mailboxes(mocked: Client) -> Iterator[tuple[Mailbox, Mailbox]]:
    with memfd(2 * MAILBOX_BYTES) as descriptor:
        memory = mmap.mmap(descriptor, 0)
        mocked.call("mailboxes", descriptors=[descriptor])
        yield Mailbox(memory, 0), Mailbox(memory, 1)


def test_a_reply_comes_by_an_open_mailbox_if_it_fits(
    mocked: Client, mailboxes: tuple[Mailbox, Mailbox]
) -> None:
    requests, replies = mailboxes
    expected = msgpack.packb([1, 7, None, data(np.arange(3))])
    replies.state[0] = OPEN
    mocked.sock.sendall(request(7, "fetch", expr="arange(3)"))
    replies.await_state(OPEN + len(expected))
    assert replies.bytes[: len(expected)] == expected
    requests.await_state(CLOSED)
    assert select.select([mocked.sock], [], [], 0)[0] == []
    replies.state[0] = OPEN
    assert_same(mocked.fetch("arange(4096)"), np.arange(4096))
    assert replies.state[0] == CLOSED


def post_during_a_request(
    client: Client, control: Path, mailbox: Mailbox, message: bytes, length: int
) -> None:
    """The mailbox opens with the first reply, and stays open while the second is held."""
    with holding(control):
        client.sock.sendall(request(1, "sync") + request(2, "eval", text="n += 1"))
        assert client.receive()[1] == 1
        assert mailbox.state[0] == OPEN
        mailbox.bytes[: len(message)] = message
        mailbox.state[0] = OPEN + length
    assert client.receive()[1:3] == [2, None]


def test_a_posted_request_runs_in_its_turn(
    mocked: Client, control: Path, mailboxes: tuple[Mailbox, Mailbox]
) -> None:
    message = request(3, "fetch", expr="n")
    post_during_a_request(mocked, control, mailboxes[0], message, len(message))
    assert mocked.receive() == [1, 3, None, data(np.int64(2))]


@pytest.mark.parametrize("length", [MAILBOX_BYTES - 7, 2**32 + 1, 2**64 - 2])
def test_a_length_past_the_mailbox_means_nothing(
    mocked: Client, control: Path, mailboxes: tuple[Mailbox, Mailbox], length: int
) -> None:
    post_during_a_request(mocked, control, mailboxes[0], b"\xc1", length)
    mailboxes[0].await_state(CLOSED)
    assert mocked.fetch("n") == 2


def test_posted_garbage_is_refused(
    mocked: Client, control: Path, mailboxes: tuple[Mailbox, Mailbox]
) -> None:
    post_during_a_request(mocked, control, mailboxes[0], b"\xc1", 1)
    assert mocked.receive()[2][0]["kind"] == "invalid"
    assert read_to_end(mocked.sock) == []


def test_only_one_sealed_memfd_of_the_right_size_will_do(mocked: Client) -> None:
    with refused("invalid", "memfd"):
        mocked.call("mailboxes")
    with memfd(2 * MAILBOX_BYTES, seals=0) as descriptor, refused("invalid", "sealed"):
        mocked.call("mailboxes", descriptors=[descriptor])
    with memfd(MAILBOX_BYTES) as descriptor, refused("invalid", "65536 bytes"):
        mocked.call("mailboxes", descriptors=[descriptor])
    with memfd(2 * MAILBOX_BYTES) as descriptor:
        mocked.call("mailboxes", descriptors=[descriptor])
        with refused("exists"):
            mocked.call("mailboxes", descriptors=[descriptor])


@pytest.mark.parametrize("spin", ["0", "1", "30", "2000"])
def test_the_library_keeps_its_order_at_any_pace(
    spin: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    def mappings() -> int:
        return Path(f"/proc/{daemon.pid}/maps").read_text().count("memfd:cxclient")

    monkeypatch.setenv("CXD_SPIN_US", spin)
    rng = np.random.default_rng(0)
    with Daemon() as daemon:
        with cxclient.connect(daemon.socket) as cx:
            cx.eval("n = zeros(1, int64)")
            for count in range(1, 1500):
                size = rng.choice([1, 1, 1, 5000])
                if count % 7:
                    cx.eval("n += v[:1]", v=np.ones(size, np.int64))
                else:
                    with cx.batch():
                        cx.eval("n += 1")
                if count % 11 == 0:
                    with pytest.raises(cxclient.Error, match="absent"):
                        cx.eval("n += absent")
                resume = time.perf_counter() + rng.uniform(0, 80e-6)
                while time.perf_counter() < resume:
                    pass
                assert_same(cx.fetch("n + zeros(k, int64)", k=int(size)), np.full(size, count))
        await_value(mappings, 0)
        with cxclient.connect(daemon.socket) as cx:
            for _ in range(20):
                cx.sync()
            assert mappings() == (spin != "0")
