"""The elementwise functions and casts, on the values where they are most often wrong."""

import itertools
import operator
from fractions import Fraction

import numpy as np
import pytest
from numpy import inf, nan
from numpy.testing import assert_allclose, assert_array_equal

INTEGERS = ["int32", "int64"]
REALS = ["float32", "float64"]
COMPLEXES = ["complex64", "complex128"]
DTYPES = ["bool", *INTEGERS, *REALS, *COMPLEXES]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def edge_values(dtype):
    if dtype == "bool":
        return np.array([False, True])
    if dtype in INTEGERS:
        least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
        return np.array([least, least + 1, -7, -2, -1, 0, 1, 2, 3, 31, 32, 63, 64, most], dtype)
    if dtype in REALS:
        facts = np.finfo(dtype)
        sizes = [0, facts.smallest_subnormal, 0.1, 1, 2, 7.5, facts.max, inf]
        return np.array([*sizes, *(-float(size) for size in sizes), nan], dtype)
    parts = [-inf, -2, -0.0, 0.0, 1, inf, nan]
    return np.array([complex(*pair) for pair in itertools.product(parts, parts)], dtype)


def edge_pairs(dtype):
    return (grid.ravel() for grid in np.meshgrid(edge_values(dtype), edge_values(dtype)))


def parts_of(array):
    return array.view(array.real.dtype)


def assert_same(got, expected):
    """Part by part, and with the signs of zeros."""
    assert got.dtype == expected.dtype
    got, expected = parts_of(got), parts_of(expected)
    assert_array_equal(got, expected)
    zeros = expected == 0
    assert_array_equal(np.signbit(got[zeros]), np.signbit(expected[zeros]))


OPERATORS = [
    ("+", operator.add, DTYPES),
    ("-", operator.sub, DTYPES[1:]),
    ("*", operator.mul, DTYPES),
    ("/", operator.truediv, REALS + COMPLEXES),
    ("//", operator.floordiv, INTEGERS + REALS),
    ("%", operator.mod, INTEGERS + REALS),
    ("<<", operator.lshift, INTEGERS),
    (">>", operator.rshift, INTEGERS),
    ("==", operator.eq, DTYPES),
    ("<", operator.lt, DTYPES),
    (">=", operator.ge, DTYPES),
]


@pytest.mark.parametrize(
    ("symbol", "function", "dtype"),
    [(symbol, function, dtype) for symbol, function, dtypes in OPERATORS for dtype in dtypes],
)
def test_operators_match_numpy_at_the_edges(client, symbol, function, dtype):
    a, b = edge_pairs(dtype)
    assert_same(client.fetch(f"a {symbol} b", a=a, b=b), function(a, b))


@pytest.mark.parametrize("dtype", REALS)
@pytest.mark.parametrize("text", ["a % b", "a // b", "fmod(a, b)"])
def test_remainders_are_exact_for_quotients_of_any_size(client, text, dtype):
    rng = np.random.default_rng(0)
    a, b = (rng.normal(size=(2, 30_000)) * 2.0 ** rng.integers(-40, 40, (2, 30_000))).astype(dtype)
    a[::3] = np.nextafter(np.rint(a / b) * b, 0)[::3]  # where the quotient is rounded up
    a[1::3] = (np.rint(a / b) * b)[1::3]
    assert_same(client.fetch(text, a=a, b=b), eval(text, {"a": a, "b": b, "fmod": np.fmod}))


@pytest.mark.parametrize("dtype", INTEGERS + REALS)
@pytest.mark.parametrize("name", ["fmod", "copysign", "nextafter", "logaddexp", "trunc", "cbrt"])
def test_real_functions_at_the_edges(client, name, dtype):
    a, b = edge_pairs(dtype)
    function = getattr(np, name)
    got = client.fetch(f"{name}({'a, b' if function.nin == 2 else 'a'})", a=a, b=b)
    expected = function(*(a, b)[: function.nin])
    if name in ("logaddexp", "cbrt"):
        assert_allclose(got, expected, rtol=8 * np.finfo(expected.dtype).eps, strict=True)
    else:
        assert_same(got, expected)


@pytest.mark.parametrize("dtype", REALS + COMPLEXES)
@pytest.mark.parametrize(("op", "function"), [("min", np.minimum), ("max", np.maximum)])
def test_nan_propagates_through_extremes(client, op, function, dtype):
    a, b = edge_pairs(dtype)
    client.put("t", a)
    client.call("scatter", op=op, target="t[arange(t.size)]", values="b", args={"b": b})
    assert_array_equal(parts_of(client.fetch("t")), parts_of(function(a, b)))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_powers_wrap(client, dtype):
    a, b = edge_pairs(dtype)
    assert_same(client.fetch("a ** maximum(b, 0)", a=a, b=b), a ** np.maximum(b, 0))


@pytest.mark.parametrize("source", REALS + COMPLEXES)
@pytest.mark.parametrize("dtype", INTEGERS)
def test_a_number_that_no_integer_holds_casts_to_the_least(client, source, dtype):
    least = np.iinfo(dtype).min
    a = np.array([nan, inf, -inf, -least, 2 * least, least, -least / 2, -2.75, 2.75], source)
    expected = np.array([least] * 6 + [-(least // 2), -2, 2], dtype)
    assert_same(client.fetch(f"a.astype({dtype})", a=a), expected)


@pytest.mark.parametrize("dtype", COMPLEXES)
def test_complex_division_holds_at_both_ends_of_the_range(client, dtype):
    facts = np.finfo(dtype)
    for size in (float(facts.max) / 4, float(facts.smallest_subnormal)):
        a = np.array([complex(3 * size, 4 * size), complex(4 * size, -4 * size)], dtype)
        b = np.array([complex(4 * size, 3 * size), complex(3 * size, 3 * size)], dtype)
        expected = [(3 + 4j) / (4 + 3j), (4 - 4j) / (3 + 3j)]
        assert_allclose(client.fetch("a / b", a=a, b=b), expected, rtol=4 * facts.eps)


@pytest.mark.parametrize("dtype", COMPLEXES)
def test_complex_division_is_rounded_at_each_step_of_smiths_method(client, dtype):
    rng = np.random.default_rng(0)
    parts = rng.normal(size=(2, 40_000)) * 2.0 ** rng.integers(-20, 20, (2, 40_000))
    a, b = parts.view(complex).astype(dtype)
    b = np.where(abs(b.real) >= abs(b.imag), b, b * 1j)
    ratio = b.imag / b.real
    scale = 1 / (b.real + b.imag * ratio)
    expected = (a.real + a.imag * ratio) * scale + (a.imag - a.real * ratio) * scale * 1j
    assert_same(client.fetch("a / b", a=a, b=b), expected)


@pytest.mark.parametrize("dtype", COMPLEXES)
def test_complex_modulus_holds_at_both_ends_of_the_range(client, dtype):
    facts = np.finfo(dtype)
    sizes = np.array([facts.max / 8, facts.smallest_normal])
    got = client.fetch("abs(a)", a=(sizes * (3 + 4j)).astype(dtype))
    assert_allclose(got, 5 * sizes, rtol=4 * facts.eps)


def test_small_whole_powers_of_complex_numbers_are_exact(client):
    base, powers = 2 + 3j, [(1, 0)]
    for _ in range(20):
        re, im = powers[-1]
        powers.append((2 * re - 3 * im, 3 * re + 2 * im))
    exponents = np.arange(len(powers))
    assert_array_equal(client.fetch("z ** n", z=base, n=exponents), [complex(*p) for p in powers])
    inverses = [
        complex(Fraction(re, 13**n), Fraction(-im, 13**n)) for n, (re, im) in enumerate(powers)
    ]
    assert_allclose(client.fetch("z ** -n", z=base, n=exponents), inverses, rtol=1e-15)


@pytest.mark.parametrize("dtype", COMPLEXES)
def test_other_complex_powers_match_numpy(client, dtype):
    a, b = np.random.default_rng(1).normal(size=(2, 200, 2)).view(complex)[..., 0].astype(dtype)
    a[:4], b[:4] = 0, [0, 2.5, -1, 1j]
    assert_allclose(client.fetch("a ** b", a=a, b=b), a**b, rtol=64 * np.finfo(dtype).eps)
