"""One client's small requests, while another user keeps the device full of large scatters."""

import contextlib
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from cases import UPDATES
from daemons import Daemon
from libcxclient import CX_NO_WAIT, Connection
from service import uniform
from service.clients import Clients
from service.session import Session
from timing import Call

SECONDS = 1.0  # enough for a percentile even at a millisecond a request
OTHER_UID = 65534
BACKLOG = 16


def measure(session: Session) -> None:
    with session.daemon() as daemon, contextlib.closing(connect_as(daemon, OTHER_UID)) as other:
        scatter = uniform.prepare(other, UPDATES, "add", CX_NO_WAIT)
        sync = other.prepared("cx_sync")
        warming = 3  # the first use, the plan and a repeated use have different kernels
        for _ in range(warming):
            scatter()
        sync()
        other.prepared("cx_list", 0)()
        owner = other.reply_text(0, "owner")

        clients, stop = Clients(daemon, "awaited"), threading.Event()
        with clients.ready(SECONDS) as set_off, ThreadPoolExecutor() as pool:
            streaming = pool.submit(_stream, scatter, sync, stop)
            try:
                (run,) = set_off()
            finally:
                stop.set()
            count, ms = streaming.result()
        clients.check()
        uniform.check(other, UPDATES, "add", warming + count)

    for name, value, unit, note in (
        ("99th percentile", run.tail_us / 1e3, "ms", f"of {run.span.requests} requests"),
        ("median", run.median_us / 1e3, "ms", run.strategy),
        ("each large scatter meanwhile", ms, "ms", f"by user {owner}"),
    ):
        with session.row("tail", name) as record:
            record(value, unit, note)


def connect_as(daemon: Daemon, user: int) -> Connection:
    """Only root can be another user. The daemon goes by the effective uid at `connect`."""
    if os.geteuid() != 0:
        return Connection(daemon.socket)
    daemon.socket.parent.chmod(0o711)
    daemon.socket.chmod(0o666)
    os.seteuid(user)
    try:
        return Connection(daemon.socket)
    finally:
        os.seteuid(0)


def _stream(scatter: Call, sync: Call, stop: threading.Event) -> tuple[int, float]:
    """Returns how many scatters were done, and the milliseconds of each."""
    count, start = 0, time.perf_counter()
    while count == 0 or not stop.is_set():
        for _ in range(BACKLOG):
            scatter()
        sync()
        count += BACKLOG
    return count, (time.perf_counter() - start) * 1e3 / count
