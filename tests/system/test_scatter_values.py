"""Scatters whose values are special, collide, or come from the target itself."""

import numpy as np
import pytest

from scatter_data import exact_scatter, exact_values
from scatter_model import OPS, Scatter, dtypes_of
from storages import DTYPES, Storage, assert_same_bits, random_bits

every_op = pytest.mark.parametrize("op", OPS)


@pytest.mark.large
@pytest.mark.parametrize("dtype", ["complex128", "complex64", "int64"])
@every_op
def test_a_million_updates_on_one_cell(forced, op, dtype):
    forced.check(exact_scatter(op, dtype, 1_000_000, 10, "one-cell"))


@pytest.mark.parametrize("dtype", ["complex128", "float32"])
@pytest.mark.parametrize("op", ["add", "mul", "min", "max"])
def test_a_nan_reaches_its_own_cell_and_no_other(forced, op, dtype):
    scatter = exact_scatter(op, dtype, 5000, 40)
    index, values = scatter.args["i"], scatter.args["v"]
    scatter.array[0] = np.nan
    values[index == 1] = np.nan
    for cell, which in [(2, 0), (3, 50), (4, -1)]:
        values[np.flatnonzero(index == cell)[which]] = np.nan
    if dtype == "complex128":
        values[np.flatnonzero(index == 5)[50]] = complex(3, np.nan)
    forced.check(scatter)


@pytest.mark.parametrize("dtype", ["complex64", "float32"])
@pytest.mark.parametrize("op", ["add"])
def test_subnormals_are_added(forced, op, dtype):
    """Whole multiples of the least subnormal, so every order of adding gives the same bits. A
    third of the cells get only zeros, and two get a normal number and its opposite."""
    rng = np.random.default_rng(0)
    least = np.finfo(np.float32).smallest_subnormal

    def draw(count):
        parts = rng.integers(-999, 999, count * np.dtype(dtype).itemsize // 4).astype(np.float32)
        return (parts * least).view(dtype)

    index, values = rng.integers(0, 300, 20_000), draw(20_000)
    values[index % 3 == 0] = 0
    index[:4], values[:4] = [1, 1, 2, 2], least * 2**23 * np.array([1, -1, -1, 1])
    scatter = Scatter(op, draw(300), {"i": index, "v": values})
    assert_same_bits(forced.run(scatter), scatter.expected())


@pytest.mark.parametrize("dtype", ["complex128", "complex64", "float32"])
@pytest.mark.parametrize("op", ["set", "add", "sub"])
def test_zeros_keep_their_signs(forced, op, dtype):
    """Each cell meets one kind of zero many times."""
    zeros = [complex(real, imaginary) for real in (0.0, -0.0) for imaginary in (0.0, -0.0)]
    zeros = np.array([0.0, -0.0] if dtype == "float32" else zeros, dtype)
    index = np.arange(1000) % len(zeros) ** 2
    scatter = Scatter(op, zeros.repeat(len(zeros)), {"i": index, "v": zeros[index % len(zeros)]})
    assert_same_bits(forced.run(scatter), scatter.expected())


@pytest.mark.parametrize("op", ["mul", "div"])
def test_real_zeros_and_infinities_take_the_sign_of_the_product(forced, op):
    scatter = exact_scatter(op, "float64", 1000, 40)
    scatter.array = np.resize([0.0, -0.0, np.inf, -np.inf], 40)
    assert_same_bits(forced.run(scatter), scatter.expected())


@every_op
def test_cells_without_updates_keep_their_bits(forced, op):
    """Applying the op's identity to them would not: inf × (1 + 0j) has a NaN."""
    scatter = exact_scatter(op, forced.dtypes(op)[0], 3000, 300)
    scatter.args["i"] &= ~1
    spared = scatter.array[1::2]
    spared[:] = random_bits(np.random.default_rng(0), spared.shape, spared.dtype)
    if spared.dtype.kind == "c":
        spared[:3] = [complex(np.inf, 1), complex(-0.0, -0.0), complex(1, np.nan)]
    assert_same_bits(forced.run(scatter)[1::2], spared)


@pytest.mark.parametrize("layout", ["interleaved", "planar"])
@pytest.mark.parametrize("dtype", ["complex128", "complex64"])
@pytest.mark.parametrize("op", ["set"])
def test_the_last_update_wins_whole(forced, op, dtype, layout):
    count = 70_000
    for pattern in ["hot", "uniform", "sorted"]:
        scatter = exact_scatter(op, dtype, count, 999, pattern, storage=Storage(layout=layout))
        scatter.args["v"] = (np.arange(count) * (1 - 1j)).astype(dtype)
        last = np.full(999, -1)
        np.maximum.at(last, scatter.args["i"], np.arange(count))
        expected = np.where(last < 0, scatter.array, last * (1 - 1j))
        np.testing.assert_array_equal(forced.run(scatter), expected)


@pytest.mark.parametrize("op", ["add", "sub", "mul", "min", "max"])
def test_integers_use_their_whole_range_and_wrap_round(forced, op):
    rng = np.random.default_rng(0)
    for dtype in ["int64", "int32"]:
        args = {"i": rng.integers(200, size=600), "v": random_bits(rng, (600,), dtype) | 1}
        args["v"][:2] = np.iinfo(dtype).min, np.iinfo(dtype).max
        forced.check(Scatter(op, random_bits(rng, (200,), dtype), args))


@every_op
def test_values_that_alias_the_target_are_read_first(forced, op):
    rng = np.random.default_rng(0)
    size = 20_000
    array = exact_values(rng, op, (size,), forced.dtypes(op)[0])
    args = {"i": rng.integers(size, size=size), "g": rng.permutation(size)}
    for values in ["a", "a[g]"]:
        forced.check(Scatter(op, array, args, values=values))


@pytest.mark.parametrize("op", ["set", "add"])
def test_one_part_may_be_scattered_into_the_other(forced, op):
    scatter = exact_scatter(op, "complex64", 5000, 5000, target="a.real[i]")
    scatter.values = "a.imag + a.real[::-1]"
    forced.check(scatter)


@pytest.mark.parametrize("op", ["set", "add", "mul", "max"])
def test_indices_that_alias_the_target_are_read_first(forced, op):
    """The values are far out of bounds, should they be taken for indices."""
    rng = np.random.default_rng(0)
    size = 20_000
    args = {"v": rng.integers(10**9, 2 * 10**9, size)}
    forced.check(Scatter(op, rng.integers(size, size=size), args, target="a[a]"))


@pytest.mark.parametrize(
    ("op", "dtype", "values"),
    [(op, dtype, True) for op in OPS for dtype in DTYPES if dtype not in dtypes_of(op)]
    + [("add", "float64", 1j), ("set", "int64", 0.5), ("max", "bool", np.array([2]))],
)
def test_what_the_dtype_cannot_take_is_refused(picker, op, dtype, values):
    scatter = Scatter(op, np.ones(4, dtype), {"i": np.array([1]), "v": values})
    scatter.load(picker.client)
    picker.check_refused(scatter, "invalid")


@pytest.mark.parametrize(
    "args",
    [
        {"i": np.array([0, 1, 2]), "v": np.ones(2)},
        {"i": np.array([0, 1]), "v": np.ones((2, 2))},
        {"i": np.array([0.0]), "v": 1},
        {"i": np.array([True, False, True]), "v": 1},
    ],
    ids=["too few values", "too many values", "float indices", "a short mask"],
)
def test_indices_and_values_that_do_not_fit_are_refused(picker, args):
    scatter = Scatter("add", np.ones(4), args)
    scatter.load(picker.client)
    picker.check_refused(scatter, "invalid" if args["i"].dtype.kind == "i" else "bounds")
