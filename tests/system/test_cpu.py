"""The CPU back end divides work among any number of threads without changing the answer."""

import contextlib
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from harness import DEVICE, Daemon, Refused

pytestmark = pytest.mark.skipif(DEVICE != "cpu", reason="tests the CPU back end")

THREADS = [1, 3, 8]
UFUNCS = {"add": np.add, "mul": np.multiply, "max": np.maximum}

# The target's shape, its indexed axis, and the number of updates: enough for eight threads.
SHAPES = {
    "one cell": ((1,), 0, 700_000),
    "cells": ((5000,), 0, 700_000),
    "short rows": ((300, 3), 0, 250_000),
    "long rows": ((4, 700), 0, 1000),
    "columns": ((5, 300), 1, 150_000),
}


@pytest.fixture(scope="module", params=["owned", "table", "claim", "sorted"])
def thread_pools(request):
    """The forced strategy, and a connection for each number of threads."""
    with contextlib.ExitStack() as stack:
        flags = ["--set", f"strategy={request.param}", "--set"]
        daemons = [stack.enter_context(Daemon(*flags, f"cpu_threads={n}")) for n in THREADS]
        yield request.param, [stack.enter_context(daemon.connect()) for daemon in daemons]


def scatter_on_each(clients, strategy, op, shape, axis, count):
    """The results, and NumPy's. A few of the updates are dropped."""
    random = np.random.default_rng(1)
    i = random.integers(0, shape[axis], count)
    i[::97] = -1
    values = np.exp(1j * random.uniform(0, 7, (*shape[:axis], count, *shape[axis + 1 :])))
    expected = np.full(shape, 0.5 + 0.25j)
    results = []
    for client in clients:
        client.put("t", expected)
        target, args = "t[:, i]" if axis else "t[i]", {"i": i, "v": values}
        reply = client.call("scatter", op=op, target=target, values="v", args=args, bounds="drop")
        assert reply["strategy"] == strategy
        results.append(client.fetch("t"))

    subscript, kept = (slice(None),) * axis + (i[i >= 0],), values.compress(i >= 0, axis)
    if op == "set":
        expected[subscript] = kept
    else:
        UFUNCS[op].at(expected, subscript, kept)
    return results, expected


@pytest.mark.parametrize("shape", SHAPES)
def test_a_scatter_does_not_depend_on_the_threads(thread_pools, shape):
    strategy, clients = thread_pools
    ops = {"table": list(UFUNCS), "claim": ["set"]}.get(strategy, [*UFUNCS, "set"])
    for op in ops:
        results, expected = scatter_on_each(clients, strategy, op, *SHAPES[shape])
        for result in results:
            # NumPy's own products may use fused instructions.
            if op in ("set", "max") or (strategy, op) == ("owned", "add"):
                assert_array_equal(result, expected)
            assert_allclose(result, expected, rtol=1e-10)
            if strategy != "table":
                assert_array_equal(result, results[0])


def test_the_first_bad_index_is_the_one_reported(thread_pools):
    i = np.zeros(1 << 21, np.int64)
    i[1_000_000::50_000] = 77
    i[999_999] = 55
    for client in thread_pools[1]:
        client.put("t", np.zeros(10))
        with pytest.raises(Refused, match=r"55\b.*999999"):
            client.call("scatter", op="set", target="t[i]", values="1", args={"i": i})
        assert not client.fetch("t").any()


def test_a_long_expression_keeps_many_values_alive(client):
    """Each term is computed once and used twice, far apart."""
    terms = [f"(a + {n})" for n in range(300)]

    def joined(items, symbol):
        half = len(items) // 2
        if not half:
            return items[0]
        return f"({joined(items[:half], symbol)} {symbol} {joined(items[half:], symbol)})"

    text = f"{joined(terms, '+')} - {joined(terms[::-1], '^')}"
    a = np.arange(3000)
    assert_array_equal(client.fetch(text, a=a), eval(text, {"a": a}))


def test_threads_change_no_bit_of_a_product_and_blis_waits_for_the_first():
    a = np.random.default_rng(0).normal(size=(300, 4200)).view(complex)
    texts = ["a[:, :900] @ a[:, 900:1800].conj().T", "a[:20] @ a[20:60].T", "a[:3, :300] @ a"]
    results = []
    for threads in THREADS:
        with Daemon("--set", f"cpu_threads={threads}") as daemon, daemon.connect() as client:
            maps = Path(f"/proc/{daemon.process.pid}/maps")
            client.put("a", a)
            assert "libblis" not in maps.read_text()
            results.append([client.fetch(text).tobytes() for text in texts])
            assert "libblis" in maps.read_text()
    assert results[0] == results[1] == results[2]
