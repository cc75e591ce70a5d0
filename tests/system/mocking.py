"""A daemon whose first device is a mock that a test can hold or lose."""

import contextlib

import numpy as np
import pytest

from harness import MOCK_FLAGS, Daemon
from watching import await_value, request


@pytest.fixture
def control(tmp_path, monkeypatch):
    monkeypatch.setenv("CXD_MOCK_CONTROL", str(tmp_path))
    return tmp_path


@pytest.fixture
def mocked(control):
    """A client with `n` on the mock device."""
    with Daemon(*MOCK_FLAGS) as daemon, daemon.connect() as connection:
        connection.put("n", np.int64(1))
        await_value(lambda: connection.call("status")["connections"], 1)
        yield connection


@contextlib.contextmanager
def ordering(order):
    order.touch()
    try:
        yield
    finally:
        order.unlink()


def holding(control, elements=None):
    """Holds all work, or only the steps of that many elements."""
    return ordering(control / ("hold" if elements is None else f"hold-{elements}"))


def lingering(control):
    """Lets work start, on the stream of small jobs too, but not end."""
    return ordering(control / "linger")


def start(observer, method, connection=None, **fields):
    """Sends a request on a new connection, and returns that once the daemon has accepted it."""
    connection = connection or observer.daemon.connect()
    connection.call("sync")
    connection.sock.sendall(request(1, method, **fields))
    # The daemon reads the sockets that were ready before it answers a later round trip.
    observer.call("sync")
    observer.call("sync")
    return connection


def last_reply(connection):
    with connection:
        return connection.receive()[2:]
