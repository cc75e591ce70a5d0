"""Looks at a daemon from outside: its counters, its descriptors and its raw socket."""

import contextlib
import fcntl
import os
import time
from pathlib import Path

import msgpack
import pytest

from harness import START_TIMEOUT, Refused


def await_value(look, expected):
    """Waits for what the daemon does in its own time, such as noticing a closed socket."""
    deadline = time.monotonic() + START_TIMEOUT
    while look() != expected and time.monotonic() < deadline:
        time.sleep(0.005)
    assert look() == expected


def open_files(daemon):
    """The daemon's descriptors. Those of its own slabs come and go with its scratch."""
    targets = []
    for path in Path(f"/proc/{daemon.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            targets.append(os.readlink(path))
    return sorted(t for t in targets if t.startswith(("socket:", "pipe:", "/memfd:of-test")))


def holdings(client):
    """All that a refused request or a dead client might leave behind."""
    status = client.call("status")
    return {
        "connections": status["connections"],
        "arrays": status["arrays"],
        "used": [(d["bytes_used"] - d["plan_bytes"], d["queued"]) for d in status["devices"]],
        "list": client.call("list"),
        "files": open_files(client.daemon),
        "attached": Path(f"/proc/{client.daemon.pid}/maps").read_text().count("memfd:of-test"),
    }


def interrupted(client):
    return [entry["name"] for entry in client.call("list") if entry["interrupted"]]


@contextlib.contextmanager
def refused(kind, words=""):
    with pytest.raises(Refused) as caught:
        yield
    assert caught.value.kind == kind, caught.value
    assert words in caught.value.message


@contextlib.contextmanager
def memfd(size, seals=fcntl.F_SEAL_SHRINK):
    descriptor = os.memfd_create("of-test", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING)
    try:
        os.ftruncate(descriptor, size)
        fcntl.fcntl(descriptor, fcntl.F_ADD_SEALS, seals)
        yield descriptor
    finally:
        os.close(descriptor)


def data(array):
    return {"dtype": array.dtype.name, "shape": list(array.shape), "data": array.tobytes()}


def request(number, method, /, **fields):
    return msgpack.packb([0, number, method, [fields]])


def notification(method, /, **fields):
    return msgpack.packb([2, method, [fields]])


def read_to_end(sock):
    """Every message up to the daemon's end of the stream."""
    unpacker = msgpack.Unpacker(max_buffer_size=1 << 28)
    while received := sock.recv(1 << 20):
        unpacker.feed(received)
    return list(unpacker)
