"""The one way in which cxd and its peers are timed."""

import statistics
import time
from collections.abc import Callable

Call = Callable[[], object]

MIN_CALLS, MAX_CALLS = 5, 200
BULK_CALLS = 3
BUDGET_SECONDS = 0.03
SLOW_SECONDS = 1.0  # after this long, fewer than MIN_CALLS must do


def repeated(call: Call, times: int) -> Call:
    return call if times == 1 else lambda: [call() for _ in range(times)]


def once_ms(call: Call) -> float:
    start = time.perf_counter()
    call()
    return (time.perf_counter() - start) * 1e3


def median_ms(
    call: Call,
    before: Call = lambda: None,
    budget_seconds: float = BUDGET_SECONDS,
    least_calls: int = MIN_CALLS,
) -> float:
    """The median wall time of a warm call. `before` precedes each, untimed."""
    times: list[float] = []
    start = time.perf_counter()
    while len(times) < MAX_CALLS:
        before()
        times.append(once_ms(call))
        allowed = budget_seconds if len(times) >= least_calls else SLOW_SECONDS
        if time.perf_counter() - start > allowed:
            break
    return statistics.median(times)


def bulk_ms(call: Call, before: Call = lambda: None) -> float:
    """For calls that move gigabytes: one to warm up, and the median of a few."""
    times = []
    for _ in range(1 + BULK_CALLS):
        before()
        times.append(once_ms(call))
    return statistics.median(times[1:])
