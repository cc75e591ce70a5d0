"""Operators, functions, Python numbers and generators give NumPy's dtypes, shapes and values."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from expr_model import (
    BINARY,
    METHODS,
    NUMPY_ERRORS,
    OPERATORS,
    UNARY,
    WHERE,
    assert_close,
    check_fetch,
    numpy_step,
    numpy_value,
    refusal,
)
from storages import DTYPES, assert_same_bits, assert_same_values


@pytest.mark.parametrize("form", [*UNARY, *METHODS, *BINARY, WHERE])
def test_every_dtype_and_number_promotes_as_in_numpy(client, form):
    """Empty arrays have dtypes too, and need no kernel."""
    arrays = [np.zeros(0, dtype) for dtype in DTYPES]
    pairs = [(x, y) for x in arrays for y in [*arrays, True, 3, 0.25, 1j]]
    pairs += [(y, x) for x, y in pairs if not isinstance(y, np.ndarray)]
    for x, y in pairs if form in (*BINARY, WHERE) else zip(arrays, arrays, strict=True):
        args = {"x": x, "y": y, "z": arrays[0]}
        try:
            expected = numpy_step(form, **args)
        except TypeError:
            assert refusal(client.fetch, form, **args).kind == "invalid", args
        else:
            assert client.fetch(form, **args).dtype == expected.dtype, args


@pytest.mark.parametrize("dtype", ["complex128", "complex64"])
def test_a_long_smooth_expression(client, dtype):
    rng = np.random.default_rng(1)
    a, b = (1 + rng.random((2, 40, 50)) + 0.1j * rng.random((2, 40, 50))).astype(dtype)
    text = "(a * conj(b) + exp(a / b)) ** 2 * abs(b[0]) ** 1.5 / (s + a.real[:, :1]) + a ** b"
    expected = numpy_value(text, a=a, b=b, s=2.5)
    assert_close(client.fetch(text, a=a, b=b, s=2.5), expected, ulps=32)


small_integers = st.integers(-9, 9) | st.booleans()
python_numbers = small_integers | st.sampled_from([0.5, -2.5, 4.0, 0.0, 2j, 1 - 1j, 2**53 + 1])


@given(python_numbers, st.sampled_from(OPERATORS), python_numbers)
def test_numbers_alone_follow_python(client, x, operator, y):
    text = f"x {operator} y"
    if operator in ("**", "*", "<<"):  # these would pass int64
        x, y = (3 if number == 2**53 + 1 else number for number in (x, y))
    try:
        expected = np.asarray(numpy_value(text, x=x, y=y))
    except NUMPY_ERRORS:
        assert refusal(client.fetch, text, x=x, y=y).kind == "invalid"
        return
    if expected.dtype.kind in "fc":
        assert_close(client.fetch(text, x=x, y=y), expected, ulps=16)
    else:
        assert_same_values(client.fetch(text, x=x, y=y), expected)


@pytest.mark.parametrize(
    "text",
    [
        *["-2 ** 2", "2 ** -2", "2 ** 3 ** 2", "-3 ** -1 ** 2", "~2 ** 2", "7 - 2 - 1", "- - + 3"],
        *["2 + 3 * 4 % 5", "1 << 2 + 1", "6 & 3 << 1", "1 | 6 ^ 3 & 2", "1 | 2 == 3", "8 / 4 / 2"],
        *["-7 // 2", "-7 % 3", "7.5 % -2", "(1 < 2) < 3", "3 >= 3", "2 > 3", "-True", "+True"],
        *["1_000", "0xFf", "0b101", "0o17", "00", "1e3", "1E-3", ".5", "5.", "1_0.2_5", "007.5"],
        *[
            "2J",
            "1.5.real",
            "2j.imag",
            "1e3.real",
            "0x1.real",
            "1e-2j",
            "1e999",
            "0xe+1",
            "pi",
            "-inf",
            "nan",
            "True",
            "(1 + 2j).imag",
        ],
        *["(2).imag", "True.real", "real(1.5 + 2j)", "9223372036854775807", "(-2) ** 63"],
        *["-1 << 63", "0 << 99", "-5 >> 99", "2 ** 53 + 1 == 2.0 ** 53", "(1 +\n 2)  # three"],
    ],
)
def test_literals_and_precedence(client, text):
    check_fetch(client, text)


@pytest.mark.parametrize(
    "text",
    [
        *["9223372036854775808", "9223372036854775807 + 1", "-9223372036854775807 - 2", "2 ** 63"],
        *["3037000500 * 3037000500", "1 << 63", "1 << 64", "-(-2) ** 63", "(-2) ** 63 // -1"],
        "7 ** 9223372036854775807",
    ],
)
def test_python_integers_never_wrap(client, text):
    assert "does not fit int64" in refusal(client.fetch, text).message


@pytest.mark.parametrize("text", ["i + n", "n * i", "i & n", "maximum(i, n)", "i // n", "i << n"])
def test_an_integer_too_wide_for_int32_is_refused(client, text):
    error = refusal(client.fetch, text, i=np.int32([1, -1]), n=2**31)
    assert (error.kind, "2147483648 does not fit int32" in error.message) == ("invalid", True)


@pytest.mark.parametrize("text", ["i < n", "n <= i", "i == n", "i / n", "i + (n - 2**32 - 2**31)"])
def test_but_not_where_numpy_takes_it(client, text):
    check_fetch(client, text, i=np.int32([0, 1, 2**31 - 1]), n=2**32)


def test_a_function_of_a_number_is_no_longer_weak(client):
    a = np.float32([1, 2])
    assert client.fetch("a * -t", a=a, t=0.5).dtype == np.float32
    assert client.fetch("a * abs(t)", a=a, t=0.5).dtype == np.float64
    assert client.fetch("a * z.conj()", a=a, z=1j).tolist() == [-1j, -2j]


def test_integer_division_by_zero_gives_zero(client):
    for text in ("i // 0", "i % 0"):
        assert_same_values(client.fetch(text, i=np.int64([-7, 2])), np.int64([0, 0]))


range_ends = st.integers(-20, 20) | st.floats(-20, 20).map(lambda x: round(x, 3) + 0.0)
range_steps = st.sampled_from([1, -1, 3, -4, 0.1, -0.3, 2.5, 1e3])


@given(range_ends, range_ends, range_steps, st.sampled_from([None, *DTYPES[:-1]]))
def test_arange(client, start, stop, step, dtype):
    start, stop = sorted([start, stop], reverse=step < 0)
    expected = np.arange(start, stop, step, dtype)
    actual = client.fetch(f"arange(a, b, c, dtype={dtype})", a=start, b=stop, c=step)
    assert_same_bits(actual, expected)


@pytest.mark.parametrize(
    "text",
    [
        *["arange(4)", "arange(-1)", "arange(2.5)", "arange(5, 1)", "arange(1, 5, -1)"],
        *[
            "arange(stop=3)",
            "arange(7, step=2)",
            "arange(1, 4, None, 'int32')",
            "arange(0, 1, inf)",
        ],
        *["arange(2**62, 2**62 + 3)", "arange(99)[::-7]", "arange(12).reshape(3, 4).T"],
        *["arange()", "arange(0, 1, 0)", "arange(nan)", "arange(2**31, 2**31 + 2, dtype=int32)"],
        *["zeros(3)", "zeros(())", "ones((2, 0))", "ones((2, 3), complex64)", "zeros(2, bool)"],
        *["ones(shape=2, dtype='int32')", "ones(2, int)", "zeros(1, float)", "ones(1, complex)"],
        *["zeros(-1)", "zeros(2.0)", "zeros(2, 3)", "zeros()", "ones(2, dtype=None)"],
    ],
)
def test_generators(client, text):
    check_fetch(client, text)


def test_a_generator_takes_no_memory(client):
    assert client.fetch("arange(2**50)[::2**48]").tolist() == [0, 2**48, 2**49, 3 * 2**48]
