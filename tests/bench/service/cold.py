"""A new daemon's first scatter, with an empty kernel cache and with a warm one."""

import contextlib
import functools
import tempfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from daemons import Daemon
from inputs import count_differences, whole_sums, whole_values
from libcxclient import Connection, CxError
from service.session import Session
from timing import once_ms

# One is sampled first, and so has the most kernels to wait for.
SIZES = {"64 updates": 64, "2^23 updates": 1 << 23}


def measure(session: Session) -> None:
    for name, count in SIZES.items():
        with tempfile.TemporaryDirectory(prefix="cxd-kernels-") as cache:
            for state in ("empty", "warm"):
                with session.daemon(f"cache_dir={cache}") as daemon:
                    ms, other_ms = _first_scatter_ms(daemon, count)
                with session.row("cold", f"{name}, {state} cache") as record:
                    record(ms, "ms", f"another client waited at most {other_ms:.2f} ms")


def _first_scatter_ms(daemon: Daemon, count: int) -> tuple[float, float]:
    """Also returns the longest of the fetches that another client makes meanwhile."""
    random, connection = np.random.default_rng(1), daemon.connection
    indices, values = random.integers(0, count, count), whole_values(random, (count,))
    for name, array in {"i": indices, "v": values, "target": 0 * values, "a": values[:64]}.items():
        connection.put(name, array)
    scatter = connection.prepared_scatter("add", "target[i]", "v", 0)
    with contextlib.closing(Connection(daemon.socket)) as other, ThreadPoolExecutor() as pool:
        fetch = functools.partial(other.fetch_flat, "a")
        fetch()
        scattering, waits = pool.submit(once_ms, scatter), [once_ms(fetch)]
        while not scattering.done():
            waits.append(once_ms(fetch))
    if count_differences(connection.fetch_flat("target"), whole_sums(indices, values, count)):
        raise CxError("the result differs from NumPy's")
    return scattering.result(), max(waits)
