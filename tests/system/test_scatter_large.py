"""Scatters large enough that the picker samples their indices, and arrays past 2³² elements."""

import itertools

import numpy as np
import pytest

from harness import DEVICE, Daemon, Refused
from scatter_data import PATTERNS, exact_scatter, rounded_scatter, units
from scatter_model import Scatter
from storages import PLAIN, Storage, assert_same_bits, assert_same_values

COUNT = 2 ** (21 if DEVICE == "cpu" else 23) + 77


@pytest.mark.large
@pytest.mark.parametrize("extent", [2**8, 2**16 + 1, 2**23])
@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("op", ["add", "set"])
def test_the_picked_strategy_is_right_at_first_and_with_its_plan(picker, op, pattern, extent):
    scatter = exact_scatter(op, "complex128", COUNT, extent, pattern)
    scatter.resident = {"i": PLAIN, "v": PLAIN}
    expected = scatter.expected()
    scatter.load(picker.client)
    for planned in [False, True, True]:
        assert scatter.send(picker.client)["planned"] == planned
        assert np.array_equal(picker.client.fetch("a"), expected)
        picker.client.put("a", scatter.array)


@pytest.mark.large
@pytest.mark.parametrize("op", ["add", "set", "mul"])
def test_every_strategy_takes_millions_of_updates(forced, op):
    storage = Storage(layout="tiled:32")
    scatter = exact_scatter(op, "complex64", COUNT, 2**21 + 5, bounds="drop", storage=storage)
    scatter.args["i"][::3] = scatter.args["i"][::3] % 5 - 1  # a few hot cells, and some dropped
    forced.check(scatter)


@pytest.mark.large
@pytest.mark.parametrize("op", ["add", "set"])
def test_a_bad_index_that_the_sample_misses_is_refused(picker, op):
    scatter = exact_scatter(op, "complex64", COUNT, 2**22)
    scatter.args["i"][0] = -(2**22) - 1
    scatter.load(picker.client)
    picker.check_refused(scatter, "bounds")


# On a GPU, so many updates to a small target are summed apart from it, or sorted in sections.
MANY, SMALL = 2**21 + 77, 1000


@pytest.mark.parametrize("dtype", ["complex128", "float32", "int32"])
def test_many_updates_leave_the_bits_of_the_other_elements(picker, dtype):
    scatter = exact_scatter("add", dtype, MANY, SMALL, "zipf")
    scatter.args["i"] //= 2
    untouched = scatter.array[SMALL // 2 :]
    untouched[::2] = -0.0
    if untouched.dtype.kind != "i":
        part = untouched.real.dtype
        signalling = np.array(np.inf, part).view(f"u{part.itemsize}") + 1
        untouched.real[1::2] = signalling.view(part)
    scatter.load(picker.client)
    scatter.send(picker.client)
    assert_same_bits(picker.client.fetch("a"), scatter.expected())


def test_a_bad_index_after_many_updates_to_a_small_target_changes_nothing(picker):
    scatter = exact_scatter("add", "complex64", MANY, SMALL)
    scatter.args["i"][-1] = SMALL
    scatter.load(picker.client)
    picker.check_refused(scatter, "bounds")


def test_many_pairs_of_indices_are_right_with_their_plan_and_after_a_write(client):
    rng = np.random.default_rng(0)
    y, x = rng.integers(-1, 31, (2, MANY))
    client.put("y", y)
    client.put("x", x)
    client.eval("a = zeros((30, 30), dtype=complex64)")
    expected = np.zeros((30, 30), "complex64")
    for planned in [False, True, True, False]:
        if not planned:
            y[:100] += 1
            client.eval("y[:100] += 1")
        kept = (y >= 0) & (y < 30) & (x >= 0) & (x < 30)
        np.add.at(expected, (y[kept], x[kept]), 1j)
        reply = client.call("scatter", op="add", target="a[y, x]", values="1j", bounds="drop")
        assert reply["planned"] == planned
        assert np.array_equal(client.fetch("a"), expected)


@pytest.fixture
def sorter():
    with Daemon("--set", "strategy=sorted") as daemon, daemon.connect() as client:
        yield client


@pytest.mark.parametrize(
    ("op", "pattern"), [("add", "uniform"), ("div", "one-cell"), ("max", "sorted"), ("mul", "hot")]
)
def test_sections_are_right_at_first_and_with_their_plan(sorter, op, pattern):
    scatter = exact_scatter(op, "complex64", MANY, SMALL, pattern, bounds="drop")
    scatter.args["i"][::7] = -1
    scatter.array[~np.isin(np.arange(SMALL), scatter.args["i"])] = complex(np.inf, -0.0)
    scatter.resident = {"i": PLAIN, "v": PLAIN}
    expected = scatter.expected()
    scatter.load(sorter)
    for planned in [False, True]:
        assert scatter.send(sorter) == {"strategy": "sorted", "planned": planned}
        assert np.array_equal(sorter.fetch("a"), expected)
        sorter.put("a", scatter.array)


@pytest.mark.large
def test_a_bad_index_in_the_last_section_changes_nothing(sorter):
    sorter.eval(f"a = zeros({SMALL}); i = arange({MANY}) % {SMALL}; i[-1] = {SMALL}")
    with pytest.raises(Refused, match=f"index {SMALL} "):
        sorter.call("scatter", op="add", target="a[i]", values="1")
    assert not sorter.fetch("a").any()


@pytest.mark.large
@pytest.mark.parametrize("names", ["ahra", "rhaa"])
def test_a_plan_keeps_an_order_in_sections_beside_a_whole_one(sorter, names):
    """Rows, and a target in half precision, are sorted whole."""
    sorter.eval(f"i = arange({MANY}) % {SMALL}; a = zeros({SMALL}); r = zeros(({SMALL}, 2))")
    sorter.call("alloc", name="h", shape=[SMALL], dtype="complex32")
    for name in names:
        sorter.call("scatter", op="add", target=f"{name}[i]", values="1")
    for name in names:
        again = sorter.call("explain", method="scatter", op="add", target=f"{name}[i]", values="1")
        assert "sort" not in [step["step"] for step in again["steps"]]
    counts = np.bincount(np.arange(MANY) % SMALL)
    assert np.array_equal(sorter.fetch("a"), 2 * counts)
    assert np.array_equal(sorter.fetch("r"), np.stack([counts, counts], 1))
    assert np.array_equal(sorter.fetch("h"), counts.astype(np.float16))


@pytest.mark.large
def test_sections_give_the_same_bits_with_a_plan_and_without(picker):
    scatter = rounded_scatter("add", "complex64", MANY, SMALL, "zipf", reproducible=True)
    scatter.resident = {"i": PLAIN, "v": PLAIN}
    first = picker.run(scatter)
    picker.client.put("a", scatter.array)
    assert picker.send(scatter)["planned"]
    assert_same_bits(scatter.read(picker.client), first)


HUGE = 2**32 + 2**20
# Where 32-bit offsets would wrap, and where they would then land.
WINDOWS = [0, 2**20 - 64, 2**31 - 32, 2**32 - 32, HUGE - 64]
WATCHED = np.concatenate([np.arange(start, start + 64) for start in WINDOWS])


def check_huge_array(client, dtype, storage):
    """Follows the watched elements in a small NumPy array."""

    def check(expected):
        sliced = [client.fetch("a[n:n + 64]", n=start) for start in WINDOWS]
        assert_same_values(np.concatenate(sliced), expected)
        assert_same_values(client.fetch("a[i]", i=WATCHED), expected)

    rng = np.random.default_rng(0)
    client.call("alloc", name="a", shape=[HUGE], dtype=dtype, **storage.options(dtype))
    watched = np.zeros(len(WATCHED), dtype)
    for op, count in itertools.product(["set", "add", "mul"], [500, 2000, 5000]):
        index = rng.integers(len(WATCHED), size=count)
        if dtype == "bool":
            values = rng.random(count) < {"set": 0.5, "add": 0.01, "mul": 0.99}[op]
        else:
            values = units(rng, count, dtype)
        Scatter(op, None, {"i": WATCHED[index], "v": values}).send(client)
        watched = Scatter(op, watched, {"i": index, "v": values}).expected()
        check(watched)
    client.eval("a ^= True" if dtype == "bool" else "a += 1j")
    check(~watched if dtype == "bool" else watched + 1j)
    client.call("free", name="a")


@pytest.mark.huge
def test_an_array_of_more_than_2_to_the_32_elements(daemon, client):
    """One test, so that parallel workers never hold two such arrays."""
    arrays = [("bool", PLAIN), ("complex64", PLAIN), ("complex64", Storage(layout="planar"))]
    room = daemon.device["memory"] * 0.6
    arrays = [
        (dtype, storage) for dtype, storage in arrays if np.dtype(dtype).itemsize * HUGE < room
    ]
    if DEVICE == "cpu" or not arrays:
        pytest.skip("needs a GPU with 8 GiB of memory")
    for dtype, storage in arrays:
        check_huge_array(client, dtype, storage)
    for strategy in ["grouped", "claim", "claim-table", "claim-grouped"]:
        with Daemon("--set", f"strategy={strategy}") as forcing, forcing.connect() as other:
            check_huge_array(other, "bool", PLAIN)


@pytest.mark.huge
def test_more_than_2_to_the_32_updates(daemon, client):
    if DEVICE == "cpu" or daemon.device["memory"] < 8 << 30:
        pytest.skip("needs a GPU with 8 GiB of memory")
    count, cells = 2**32 + 3, np.arange(4)
    uses = (count - cells + 3) // 4
    for op, values, reproducible, expected in [
        ("add", "1", False, uses),
        ("add", "1", True, uses),
        ("set", "arange(n)", False, cells + 4 * (uses - 1)),
    ]:
        client.put("a", np.zeros(4, np.int64))
        fields = {"op": op, "target": "a[arange(n) & 3]", "values": values}
        client.call("scatter", args={"n": count}, reproducible=reproducible, **fields)
        assert_same_values(client.fetch("a"), expected)
