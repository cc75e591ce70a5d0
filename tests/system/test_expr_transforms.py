"""Fourier transforms, and the functions that go with them, agree with numpy.fft."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from expr_model import (
    assert_near,
    check_fetch,
    check_near,
    numpy_value,
    shapes,
    small_numbers,
    views,
)
from harness import DEVICE
from storages import DTYPES, Storage, read_back, storages, store

norms = st.sampled_from([None, "backward", "ortho", "forward"])


def test_the_sign_of_the_exponent(client):
    impulse, turns = np.complex128([0, 1, 0, 0]), np.complex128([1, -1j, -1, 1j])
    assert_near(client.fetch("fft(x)", x=impulse), turns)
    assert_near(client.fetch("ifft(x, norm='forward')", x=impulse), turns.conj())


@given(st.data(), shapes, st.sampled_from([*DTYPES, *DTYPES[:2] * 3]), storages, norms)
def test_on_every_view_and_storage(client, data, shape, dtype, storage, norm):
    a = small_numbers(shape, dtype)
    store(client, "a", a, storage)
    operand = "a" + data.draw(st.just("") | views(shape, most=2))
    rank = max(numpy_value(operand, a=a).ndim, 1)
    axis, length = st.integers(-rank, rank - 1), st.integers(1, 7)
    function = data.draw(st.sampled_from(["fft", "ifft", "fft2", "ifft2", "fftn", "ifftn"]))
    if function.endswith("t"):
        keywords = f"n={data.draw(st.none() | length)}, axis={data.draw(axis)},"
    else:
        axes = tuple(data.draw(st.lists(axis, min_size=1, max_size=5)))
        lengths = data.draw(st.none() | st.tuples(*[length] * len(axes)))
        keywords = data.draw(st.sampled_from(["", f"s={lengths}, axes={axes},"]))
    check_near(client, f"{function}({operand}, {keywords} norm={norm!r})", {"a": a})


@pytest.mark.parametrize(
    "text",
    [
        *[
            "fft(a, axis=None)",
            "fft(a, axis=2)",
            "fft(a, 0)",
            "fft(a, -1)",
            "fft(a, 2.0)",
            "fft(1)",
        ],
        *["fft(a, norm='unit')", "fft(a, norm=1)", "fft2(a[0])", "fftn(a, axes=0)", "fftn(a, 2)"],
        *["fft2(a, (2,))", "fft(a[:0], axis=0)", "fft(a[:0])", "fft(a[:0], 2, 0)", "fftn(2.5)"],
        *["fftn(a, axes=())", "fft2(a[0], axes=None)", "fftn(a, (2,))", "fft(a[:, :1])"],
        *["ifftn(a, (-1, 5), (0, 1))", "fftn(a, (4, 2), (1, 1))", "fftn(a[None, :, None])"],
    ],
)
def test_arguments(client, text):
    check_near(client, text, a=small_numbers((2, 3)))


@pytest.mark.parametrize("dtype", ["complex128", "complex64"])
def test_each_set_of_axes(client, dtype):
    a = small_numbers((3, 4, 5, 2), dtype)
    client.put("a", a)
    for bits in range(1, 16):
        axes = tuple(axis for axis in range(4) if bits >> axis & 1)
        check_near(client, f"fftn(a, axes={axes})", {"a": a})


@pytest.mark.parametrize(
    "shape", [(1009,), (65_537,), (2**17,), (37, 100), (1100, 2), (20, 33, 70)]
)
def test_longer_axes(client, shape):
    check_near(client, "fftn(a)", a=small_numbers(shape))


def check_own_kernel(client, text, a, passes):
    """A GPU runs large transforms of powers of two without its library."""
    check_near(client, text, a=a)
    client.put("a", a)
    kernels = client.call("explain", method="fetch", expr=text).get("kernels", [])
    names = [kernel["name"] for kernel in kernels]
    if passes:
        assert names == ["fourier"] * passes * (DEVICE != "cpu")
    else:
        assert "fourier" not in names


@pytest.mark.parametrize(
    ("text", "shape", "dtype", "passes"),
    [
        ("ifft(a[::-1] * 2, norm='ortho')", (129, 512), "complex128", 1),
        ("fftn(a, axes=(0, 2))", (128, 9, 64), "complex64", 2),
    ],
)
def test_powers_of_two(client, text, shape, dtype, passes):
    check_own_kernel(client, text, small_numbers(shape, dtype), passes)


@pytest.mark.large
@pytest.mark.parametrize("dtype", ["complex128", "complex64"])
@pytest.mark.parametrize("length", [2**n for n in range(5, 13)])
def test_each_power_of_two_along_and_across(client, length, dtype):
    a = small_numbers((2**16 // length + 1, length), dtype)
    check_own_kernel(client, "fft(a)", a, 1)
    check_own_kernel(client, "ifft(a, axis=0)", a.T.copy(), 32 * length <= 4096 * a.itemsize)


@pytest.mark.large
@pytest.mark.parametrize(
    "value", ["fft2(b)", "ifft2(b[::-1] + a)", "fft(b.T)", "fft(a[:, arange(256) % 7], axis=0)"]
)
@pytest.mark.parametrize("storage", [Storage("F", 3), Storage(pad=1, layout="planar")])
def test_a_large_transform_may_read_its_target(client, value, storage):
    arrays = {"a": small_numbers((256, 256)), "b": small_numbers((256, 256), seed=1)}
    client.put("a", arrays["a"])
    store(client, "b", arrays["b"], storage)
    client.eval(f"b[...] = {value}")
    assert_near(read_back(client, "b", arrays["b"], storage), numpy_value(value, **arrays))


@pytest.mark.parametrize("count", [2100, pytest.param(140_000, marks=pytest.mark.large)])
@pytest.mark.parametrize("shape", [(4,), (2, 3), (3, 2, 2)])
def test_more_transforms_than_a_grid_is_deep(client, count, shape):
    """A grid is 1,024 deep on the emulator, and 65,535 on a GPU."""
    axes = tuple(range(1, len(shape) + 1))
    check_near(client, f"fftn(a, axes={axes})", a=small_numbers((count, *shape)))


@pytest.mark.large
def test_many_axes_and_many_plans(client):
    check_near(client, "ifftn(a, norm='ortho')", a=small_numbers((2,) * 14))
    a = small_numbers((60,))
    for _ in range(2):
        check_near(client, " + ".join(f"sum(abs(fft(a[:{n}])))" for n in range(20, 60)), a=a)


@pytest.mark.parametrize(
    "statement",
    [
        *["b[...] = ifftn(a, norm='forward')", "b[...] = ifftn(a)", "b[...] = fft(a * 2, axis=0)"],
        *["b[...] = fftn(b)", "b[...] = fft(b[::-1])", "b[...] = fft2(b.transpose(1, 0, 2))"],
        *["b[::2, 1:] = fft2(a[:2, :3])", "b[1] = fft(b[0])", "b[..., 1::2] = fft(a[..., :3])"],
    ],
)
@pytest.mark.parametrize("storage", [Storage(pad=1), Storage("F", 3), Storage(layout="planar")])
def test_a_transform_writes_its_target_and_nothing_else(client, statement, storage):
    arrays = {"a": small_numbers((4, 4, 6)), "b": small_numbers((4, 4, 6), seed=1)}
    store(client, "a", arrays["a"], Storage(pad=2))
    store(client, "b", arrays["b"], storage)
    client.eval(statement)
    target, value = statement.split(" = ")
    numpy_value(target, **arrays)[...] = numpy_value(value, **arrays)
    assert_near(read_back(client, "b", arrays["b"], storage), arrays["b"])
    assert np.array_equal(read_back(client, "a", arrays["a"], Storage(pad=2)), arrays["a"])


@pytest.mark.parametrize(
    "text",
    [
        *["fftshift(a)", "ifftshift(a)", "fftshift(a, 1)", "ifftshift(a, axes=(0, 0, -1))"],
        *["fftshift(a[:0])", "fftshift(1)", "fftshift(a, 3)", "fftshift(a.T)[::2, 1]"],
        *[
            "roll(a, 7)",
            "roll(a, -1, 1)",
            "roll(a, (1, 2), (2, 0))",
            "roll(a, (1, 2))",
            "roll(2, 1)",
        ],
        *["roll(a, 0, 1)", "roll(a, -2**62, 1)", "roll(a, 1, ())", "roll(a, (1, 2, 3), (0, 1))"],
        *["roll(a, -argmax(a[0, 0]), 2)", "roll(a, 1, 3)", "roll(a[:, :1], 1, (0, 1)) + a"],
        *["fftfreq(1)", "fftfreq(6)", "fftfreq(7, 0.3)", "fftfreq(d=2, n=3)", "fftfreq(0)"],
        *["fftfreq(-1)", "fftfreq(2.0)", "fftfreq(2, 0)", "fftfreq(2, None)"],
    ],
)
def test_shifts_and_frequencies(client, text):
    check_fetch(client, text, a=small_numbers((3, 4, 5), "int64"))


def test_a_shift_stores_nothing(client):
    assert client.fetch("fftshift(arange(2**50))[::2**49]").tolist() == [2**49, 0]
