"""Sets every element of a 1000×256 complex128 array through two index arrays, in JAX and in cxd.

    cxd -- python3 jax_update.py

Both run within jax.jit. JAX's own is timed once, since it takes seconds on a GPU.
"""

import os
import statistics
import time
from collections.abc import Callable
from typing import Any

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # leaves the daemon some memory

import jax
import numpy as np

import cxclient.jax

SHAPE = (1000, 256)


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    result = jax.block_until_ready(work())
    return result, 1000 * (time.perf_counter() - start)


def main() -> None:
    jax.config.update("jax_enable_x64", True)
    random = np.random.default_rng(0)
    places = np.unravel_index(random.permutation(SHAPE[0] * SHAPE[1]), SHAPE)
    updates = random.normal(size=2 * len(places[0])).view(complex)
    zeros, rows, columns, values = jax.block_until_ready(
        jax.device_put((np.zeros(SHAPE, complex), *places, updates))
    )

    def measure(update: Callable[..., Any], calls: int) -> tuple[Any, float]:
        compiled = jax.jit(update).lower(zeros, rows, columns, values).compile()
        runs = [timed(lambda: compiled(zeros, rows, columns, values)) for _ in range(calls)]
        return runs[0][0], statistics.median(milliseconds for _, milliseconds in runs)

    expected, jax_time = measure(lambda grid, i, j, v: grid.at[i, j].set(v), 1)
    result, cxd_time = measure(lambda grid, i, j, v: cxclient.jax.at(grid)[i, j].set(v), 21)
    np.testing.assert_array_equal(result, expected)
    print(f"On {zeros.device} the results are the same")
    print(f"JAX {jax_time:10.3f} ms")
    print(f"cxd {cxd_time:10.3f} ms")


if __name__ == "__main__":
    main()
