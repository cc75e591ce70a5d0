"""Fails each allocation of a pipeline of requests in turn, and judges what the daemon then does.

The judge is the same daemon with all its memory: the replies and the arrays must be those that it
gives when it is sent only the requests that were not refused for want of memory.
"""

import contextlib
import ctypes
import itertools
import mmap
import os
import socket
from pathlib import Path

import msgpack

from harness import BUILD
from watching import await_value, memfd, request

FOR_EVER = 2**62
BUFFER_BYTES = 1 << 16
VARYING_RESULTS = {"scatter", "status", "trace"}  # strategies, counters and times
DONE_UNANSWERED = "the request was done"


class Orders(ctypes.Structure):
    """As in tests/failing_allocator."""

    _fields_ = [(name, ctypes.c_int64) for name in ("count", "last", "first")]


def preload_allocator(folder, monkeypatch):
    """Returns the orders that the allocators of the test's daemons will follow."""
    path = folder / "orders"
    path.write_bytes(bytes(Orders()))
    with open(path, "r+b") as file:
        orders = Orders.from_buffer(mmap.mmap(file.fileno(), 0))
    monkeypatch.setenv("CXD_ALLOCATION_ORDERS", str(path))
    monkeypatch.setenv("LD_PRELOAD", str(BUILD / "tests" / "failing_allocator.so"))
    monkeypatch.setenv("ASAN_OPTIONS", "verify_asan_link_order=0", prepend=":")
    monkeypatch.delenv("CXD_TEST_WRAPPER", raising=False)
    return orders


def exchange(daemon, calls):
    """Sends the calls on a new connection. Returns all that came before the stream ended."""
    unpacker = msgpack.Unpacker()
    lease, lent = socket.socketpair()
    with daemon.connect() as client, memfd(BUFFER_BYTES) as descriptor, lease, lent:
        descriptors = {"attach": descriptor, "mailboxes": descriptor, "export": lent.fileno()}
        with contextlib.suppress(ConnectionError):
            for number, (method, fields) in enumerate(calls):
                message = request(number, method, **fields)
                if method in descriptors:
                    socket.send_fds(client.sock, [message], [descriptors[method]])
                else:
                    client.sock.sendall(message)
            client.sock.shutdown(socket.SHUT_WR)
        with contextlib.suppress(ConnectionResetError):
            while received := client.sock.recv(1 << 18):
                unpacker.feed(received)
    return list(unpacker)


class Starver:
    def __init__(self, observer, orders, arrays, calls):
        self.observer = observer
        self.orders = orders
        self.arrays = arrays
        self.calls = calls
        self.replays = {}
        self._restore()
        self.untouched = self._state()

    def sweep(self, lasting):
        """Fails each allocation, and if `lasting` all after it. Returns how many there were."""
        number = 1
        while self._starve(number, lasting):
            number += 1
        return number - 1

    def replay(self, chosen):
        """The replies to the calls with these numbers alone, and the state that they leave."""
        if chosen not in self.replays:
            replies = exchange(self.observer.daemon, [self.calls[number] for number in chosen])
            self.replays[chosen] = dict(zip(chosen, replies, strict=True)), self._take_state()
        return self.replays[chosen]

    def _starve(self, number, lasting):
        """Returns whether the daemon got as far as that allocation."""
        self.orders.count = 0
        self.orders.last = FOR_EVER if lasting else number
        self.orders.first = number
        try:
            messages = exchange(self.observer.daemon, self.calls)
        finally:
            self.orders.first = 0
        try:
            self._judge(messages, lasting)
        except AssertionError as error:
            raise AssertionError(f"{number=}, {lasting=}: {str(messages)[:2000]}") from error
        return self.orders.count >= number

    def _judge(self, messages, lasting):
        state = self._take_state()
        replies = [message for message in messages if message[0] == 1]
        assert [reply[1] for reply in replies] == list(range(len(replies)))
        unanswered = range(len(replies), len(self.calls))
        if messages[len(replies) :]:
            [(_, _, [farewell])] = messages[len(replies) :]
            assert farewell["kind"] == "no_memory"
            unanswered = ()
        if unanswered and not lasting:  # then the one failure was the room for a refusal
            unstarved, _ = self.replay(tuple(range(len(self.calls))))
            assert any(unstarved[number][2] for number in unanswered), "it could have said why"

        done = tuple(reply[1] for reply in replies if not _was_starved(reply))
        expected, _ = self.replay(done)
        for _, number, error, result in replies:
            if error and error[0] == "no_memory":
                continue
            assert error == expected[number][2]
            assert result == expected[number][3] or self.calls[number][0] in VARYING_RESULTS
        assert any(state == self.replay(done + more)[1] for more in _subsets(unanswered)), state

    def _state(self):
        """The arrays and all else that the daemon holds, once the other connection has gone."""
        await_value(lambda: self.observer.call("status")["connections"], 1)
        status = self.observer.call("status")
        listing = self.observer.call("list")
        plan_bytes = sum(device["plan_bytes"] for device in status["devices"])
        return {
            "used": [(d["bytes_used"] - d["plan_bytes"], d["queued"]) for d in status["devices"]],
            "charged": [(user["arrays"], user["bytes"] - plan_bytes) for user in status["users"]],
            "list": listing,
            "bytes": [
                hash(self.observer.call("fetch", expr=entry["name"], storage=True)["data"])
                for entry in listing
                if not entry["interrupted"]
            ],
        }

    def _take_state(self):
        state = self._state()
        if state != self.untouched:
            self._restore()
        return state

    def _restore(self):
        self.observer.free_all()
        for name, array in self.arrays.items():
            self.observer.put(name, array)


def _was_starved(reply):
    error = reply[2]
    return error is not None and error[0] == "no_memory" and DONE_UNANSWERED not in error[1]


def _subsets(items):
    for size in range(len(items) + 1):
        yield from itertools.combinations(items, size)


def stray_memory(client):
    """The bytes of memfds that are mapped or open, beyond the slabs that the daemon knows of."""
    process = Path(f"/proc/{client.daemon.pid}")
    mapped = opened = 0
    for line in (process / "maps").read_text().splitlines():
        if "/memfd:" in line:
            start, end = line.split()[0].split("-")
            mapped += int(end, 16) - int(start, 16)
    for path in (process / "fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            opened += path.stat().st_size if os.readlink(path).startswith("/memfd:") else 0
    known = sum(device["bytes_mapped"] for device in client.call("status")["devices"])
    return max(mapped - known, 0), max(opened - known, 0)
