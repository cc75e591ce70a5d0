"""Reductions and cumsum give NumPy's dtypes, shapes and values, accurately and reproducibly."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from expr_model import check_fetch, check_near, numpy_value, shapes, small_numbers, views
from harness import DEVICE, Daemon
from storages import DTYPES, Storage, assert_same_bits, storages, store

REDUCTIONS = ["sum", "prod", "mean", "min", "max", "argmin", "argmax", "any", "all"]


@pytest.mark.parametrize("function", [*REDUCTIONS, "cumsum"])
def test_dtypes_shapes_and_refusals(client, function):
    """With no row to join, these need no stage, and when they are empty no kernel."""
    keywords = ["", "0", "axis=-1", "axis=None", "axis=(1,)", "axis=3", "axis=-4", "axis=1.0"]
    keywords += ["axis=(1, 1)", "axis=(1, -2)", "axis=True", "axis=()", "axis=(2, 1)", "axes=1"]
    keywords += ["keepdims=True", "1, keepdims=1", "1, keepdims=False", "1, dtype=float32"]
    for dtype in DTYPES:
        for keyword in keywords:
            text = f"{function}(x, {keyword})[None][:0]"
            check_fetch(client, text, x=np.zeros((0, 2, 1), dtype))
    for keyword in ["", "axis=0", "axis=-1", "axis=1", "(0,)", "()"]:
        check_fetch(client, f"{function}(2.5, {keyword})")


@pytest.mark.parametrize("function", ["sum", "prod", "mean", "any", "all"])
def test_an_empty_row_gives_the_identity(client, function):
    check_fetch(client, f"{function}(x, axis=1)", x=np.zeros((2, 0)))


@given(
    st.data(), st.sampled_from([*REDUCTIONS, "cumsum"]), shapes, st.sampled_from(DTYPES), storages
)
def test_on_every_view_and_storage(client, data, function, shape, dtype, storage):
    a = small_numbers(shape, dtype)
    if function == "prod" and dtype != "bool":
        a = np.where(a == 0, a, np.sign(a.real) + (a.real == 0)).astype(dtype)
    store(client, "a", a, storage)
    operand = "a" + data.draw(st.just("") | views(shape, most=2))
    rank = numpy_value(operand, a=a).ndim
    axes = st.integers(-rank, rank - 1) if rank else st.none()
    if function in REDUCTIONS and not function.startswith("arg") and rank:
        axes |= st.lists(st.integers(0, rank - 1), unique=True).map(tuple)
    keywords = f"axis={data.draw(axes | st.none())}"
    if function in REDUCTIONS:
        keywords += f", keepdims={data.draw(st.booleans())}"
    check = check_near if function == "mean" else check_fetch
    check(client, f"{function}({operand}, {keywords})", {"a": a})


# Around each back end's blocks, chunks and changes of orientation.
SHAPES = [(2, 2), (3, 31), (17, 33), (5, 47), (600, 3), (530, 50), (40, 257), (3, 1025), (2, 8193)]


@pytest.mark.parametrize("text", ["sum(a, 0)", "sum(a, 1)", "cumsum(a, 0)", "cumsum(a, 1)"])
def test_rows_of_every_length(client, text):
    for shape in [*SHAPES, *(shape[::-1] for shape in SHAPES)]:
        check_fetch(client, text, a=small_numbers(shape, "int64"))


@pytest.mark.large
@pytest.mark.parametrize("shape", [(70_001, 33), (3, 1_000_003), (1_000_003, 2), (130, 140, 150)])
def test_large_arrays(client, shape):
    a = small_numbers(shape)
    store(client, "a", a, Storage(pad=1))
    for axis in (None, 0, 1, -1):
        for function in ("sum", "argmax", "cumsum"):
            check_fetch(client, f"{function}(a, axis={axis})", {"a": a})


@pytest.mark.large
def test_more_than_2_to_the_32_elements(client):
    if DEVICE == "cpu":
        pytest.skip("takes too long, and the CPU has no 32-bit indices")
    count = 2**32 + 5
    assert client.fetch("sum(arange(n) & 3)", n=count) == 6 * 2**30 + 6
    assert client.fetch("argmax(arange(n))", n=count) == count - 1


@pytest.mark.large
@pytest.mark.skipif(DEVICE == "cpu", reason="takes too long")
@pytest.mark.parametrize("rows", [2**22 + 3, 2**16 + 3])
def test_a_broadcast_needs_little_scratch(rows):
    """A partial sum for every 256 elements would take 2 GiB."""
    count = 2**36 // rows
    with Daemon("--set", "memory=256M") as daemon, daemon.connect() as client:
        sums = client.fetch("sum(arange(m)[:, None] + arange(n), 1)", m=rows, n=count)
        np.testing.assert_array_equal(sums, np.arange(rows) * count + count * (count - 1) // 2)
        sums = client.fetch("sum(arange(n)[:, None] + arange(m), 0)", m=rows, n=count)
        np.testing.assert_array_equal(sums, np.arange(rows) * count + count * (count - 1) // 2)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_nan_wins_and_ties_go_to_the_first(client, dtype):
    x = small_numbers((4, 700), "int32").astype(dtype)
    x[1, [650, 90]] = np.nan
    x[2] = -np.inf
    x[3, 699] = complex(0, np.nan) if dtype == "complex128" else np.inf
    for function in ("min", "max", "argmin", "argmax"):
        check_fetch(client, f"{function}(x, axis=1)", x=x)


@pytest.mark.parametrize("dtype", ["float32", "complex64", "int64"])
def test_the_first_extreme_is_found_in_one_pass(client, dtype):
    """Among many ties, in many chunks, and in C order whatever the memory's."""
    x = small_numbers((600, 500), dtype)
    x[:300] = np.minimum(x[:300].real, 8)
    store(client, "x", x, Storage("F"))
    for text in ("argmax(x)", "argmin(x, 0)", "argmax(x, 1)"):
        check_fetch(client, text, {"x": x})
    steps = client.call("explain", method="eval", text="at = argmax(abs(x))")["steps"]
    assert [step["step"] for step in steps] == ["reduce"]


def test_integers_widen_and_wrap(client):
    i = np.int32([2**31 - 1] * 5)
    for text in ("sum(i)", "prod(i)", "sum(i, dtype=int32)", "mean(i)", "vdot(i, i)"):
        check_fetch(client, text, i=i)


@pytest.mark.parametrize(
    "text", ["vdot(a, b)", "vdot(b.T, a.real)", "vdot(a, a[0])", "vdot(2j, 3)", "a.sum(0).max()"]
)
def test_vdot_and_methods(client, text):
    check_fetch(client, text, a=small_numbers((3, 4)), b=small_numbers((3, 4), "complex64", 1))


@pytest.mark.parametrize("axis", [0, 1])
def test_sums_are_as_accurate_as_pairs(client, axis):
    """Added in turn, these would be off by thousands of units in the last place."""
    x = np.full((100_000, 2), 0.1, "float32")
    sums = client.fetch(f"sum(x, {axis})", x=x.T if axis else x)
    np.testing.assert_allclose(sums, math.fsum(x[:, 0]), rtol=4 * np.finfo("float32").eps)


@pytest.mark.skipif(DEVICE != "cpu", reason="sets the CPU's threads")
def test_threads_pads_and_layouts_change_no_bit():
    a = np.random.default_rng(0).normal(size=(700, 1202)).view(complex)
    texts = ["sum(a)", "sum(a, 0)", "sum(a, 1)", "sum(a[:, :5], 0)", "cumsum(a, 0)", "fft2(a)"]
    expected = {}
    for threads, storage in [(1, Storage()), (3, Storage(pad=3)), (8, Storage(layout="tiled:4"))]:
        with Daemon("--set", f"cpu_threads={threads}") as daemon, daemon.connect() as client:
            store(client, "a", a, storage)
            for text in texts:
                actual = client.fetch(text)
                assert_same_bits(actual, expected.setdefault(text, actual))
