"""One request's updates to an element in half precision are joined in float32 and rounded once."""

import dataclasses

import numpy as np
import pytest

from halves import HALVES, as_bits, rounded, store_half
from harness import Daemon, Refused
from scatter_model import BOUNDS, OPS, Scatter
from storages import PLAIN, Storage, assert_same_values

RESIDENT = {"i": PLAIN, "v": PLAIN}
STORAGE = Storage("F", 1, "tiled:4")

many_kernels = pytest.mark.large


def updates_for(op, rng, shape):
    """They join exactly in float32, in any order. Sums pass through what 16 bits cannot hold."""
    if op in ("mul", "div"):
        return (1j ** rng.integers(0, 4, shape)).round().astype(np.complex64)
    parts = rng.integers(-4000, 4000, (2, *shape)) / 256
    return (parts[0] + 1j * parts[1]).astype(np.complex64)


def crowded_scatter(op, half, shape, count, **options):
    """A few keys take most updates, so that their runs are long."""
    rng = np.random.default_rng(0)
    keys = rng.integers(0, shape[0], count)
    keys = np.where(rng.random(count) < 0.8, keys % 3, keys)
    args = {"i": keys, "v": updates_for(op, rng, (count, *shape[1:]))}
    return Scatter(op, rounded(updates_for("add", rng, shape), half), args, **options)


def load(client, scatter, half):
    store_half(client, "a", scatter.array, half, scatter.storage)
    for name in scatter.resident:
        client.put(name, scatter.args[name])


def check(client, scatter, half):
    """Returns the strategy that ran."""
    load(client, scatter, half)
    strategy = scatter.send(client)["strategy"]
    assert_same_values(client.fetch("a"), rounded(scatter.expected(), half))
    return strategy


@many_kernels
@pytest.mark.parametrize("op", ["add", "set"])
def test_each_strategy(forced, op):
    resident = {} if forced.name == "batch" else RESIDENT
    scatter = crowded_scatter(op, "complex32", (50,), 1000, resident=resident)
    assert forced.name in ("auto", check(forced.client, scatter, "complex32"))


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("half", HALVES)
def test_a_small_scatter(client, half, op):
    scatter = crowded_scatter(op, half, (20, 3), 300, storage=STORAGE)
    assert check(client, scatter, half) == "batch"


@many_kernels
@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("length", [50, 100_000])
def test_a_large_scatter(client, op, length):
    scatter = crowded_scatter(op, "bcomplex32", (length,), 2000, resident=RESIDENT)
    strategy = check(client, scatter, "bcomplex32")
    assert length == 50 or strategy == "sorted" or op == "set"


@pytest.mark.parametrize("length", [50, 150_000])
def test_rows_whose_runs_span_many_chunks(client, length):
    options = {"resident": RESIDENT, "storage": STORAGE, "reproducible": True}
    check(client, crowded_scatter("add", "complex32", (length, 3), 25_000, **options), "complex32")


@many_kernels
@pytest.mark.parametrize(("length", "resident"), [(50, {}), (50, RESIDENT), (100_000, RESIDENT)])
def test_bounds_and_parts(client, length, resident):
    whole = crowded_scatter("add", "complex32", (length,), 500, resident=resident)
    args = {"i": whole.args["i"] - 1, "v": whole.args["v"].real}
    for bounds in BOUNDS:
        scatter = dataclasses.replace(whole, args=args, target="a.imag[i]", bounds=bounds)
        check(client, scatter, "complex32")
    args["i"][-1] = length
    scatter.bounds = "raise"
    load(client, scatter, "complex32")
    with pytest.raises(Refused, match=r"^bounds"):
        scatter.send(client)
    assert_same_values(client.fetch("a"), scatter.array)


def test_requests_of_one_batch_are_rounded_apart(client):
    client.put("a", np.full(2, 2048), dtype="complex32")
    for keys in [[0, 1, 1]] * 50:
        index = {"dtype": "int64", "shape": [3], "data": np.array(keys).tobytes()}
        fields = {"op": "add", "target": "a[i]", "values": "1", "args": {"i": index}}
        client.send([2, "scatter", [fields]])
    assert client.fetch("a").tolist() == [2048, 2148]


@many_kernels
def test_short_of_scratch_it_is_right_or_refused():
    outcomes = set()
    scatter = crowded_scatter("add", "complex32", (300_000,), 100_000, resident=RESIDENT)
    with Daemon("--memory", "16M") as daemon, daemon.connect() as client:
        for spare in (8 << 20, 2 << 20, 1 << 18):
            client.free_all()
            load(client, scatter, "complex32")
            used = sum(entry["bytes"] for entry in client.call("list"))
            client.call("alloc", name="ballast", shape=[(16 << 20) - used - spare], dtype="bool")
            try:
                outcome, expected = scatter.send(client)["strategy"], scatter.expected()
            except Refused as refusal:
                outcome, expected = refusal.kind, scatter.array
            outcomes.add(outcome)
            assert client.stored_bytes("a") == as_bits(expected, "complex32").tobytes()
    assert outcomes > {"sorted", "no_memory"}
