"""One client's small requests while four other users run reductions of 10¹² elements, and the
time that it takes to cancel those."""

import contextlib
import time
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from libcxclient import Connection, CxError
from service.clients import Clients
from service.session import Session
from service.tail import OTHER_UID, connect_as

USERS = 4
SECONDS = 2.0
REDUCTION = "sum(cos(_x[:, None] * _x + 1j))"
PERCENTILES = {"awaited": "99th percentile, batched", "unbatched": "99th percentile, not batched"}
CANCELLING = "cancelling, the slowest of four"


def measure(session: Session) -> None:
    # The daemon stops first, which ends any reduction that the pool still waits for.
    with contextlib.ExitStack() as stack, ThreadPoolExecutor() as pool, session.daemon() as daemon:
        reductions = []
        for number in range(USERS):
            other = stack.enter_context(contextlib.closing(connect_as(daemon, OTHER_UID - number)))
            other.eval("_x = arange(1000000) / 3")
            reductions.append(pool.submit(_reduce, other))
        jobs = _await_jobs(daemon.connection)

        for mode, name in PERCENTILES.items():
            with session.row("cancel", name) as record:
                (run,) = Clients(daemon, mode).run_and_check(SECONDS)
                note = f"of {run.span.requests} requests; median {run.median_us / 1e3:.2f} ms"
                record(run.tail_us / 1e3, "ms", note)

        with session.row("cancel", CANCELLING) as record:
            times = [_cancel(daemon.connection, job, reductions) for job in jobs]
            record(max(times), "ms", f"the quickest took {min(times):.2f} ms")


def _reduce(connection: Connection) -> float:
    """Returns when it was cancelled."""
    try:
        connection.fetch_flat(REDUCTION)
    except CxError as error:
        if "cancelled" not in str(error):
            raise
        return time.perf_counter()
    raise CxError("a reduction ended before it was cancelled")


def _await_jobs(connection: Connection) -> list[int]:
    """Their ids, once each has been compiled and has had a slice."""
    while True:
        connection.prepared("cx_jobs")()
        jobs = range(connection.reply_count())
        if sum(connection.reply_real(job, "done") > 0 for job in jobs) == USERS:
            return [connection.reply_integer(job, "id") for job in jobs]
        time.sleep(0.01)


def _cancel(connection: Connection, job: int, reductions: "list[Future[float]]") -> float:
    """The milliseconds until its client has the refusal."""
    start = time.perf_counter()
    connection.prepared("cx_cancel", job, 0)()
    (ended,) = wait(reductions, return_when=FIRST_COMPLETED).done
    reductions.remove(ended)
    return (ended.result() - start) * 1e3
