"""Fourier transforms, and the functions that go with them, agree with numpy.fft."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from expr_model import (
    NAMESPACE,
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
TRANSFORMS = [f"{kind}fft{rank}" for kind in ("", "i", "r", "ir") for rank in ("", "2", "n")]
TRANSFORMS += ["hfft", "ihfft"]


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
    function = data.draw(st.sampled_from(TRANSFORMS))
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
        *["rfft(a)", "ihfft(a)", "irfft(a[:, :1])", "irfft(a, 1)", "rfft(a.real, 1)", "hfft(a, 7)"],
        *[
            "rfftn(a.real, axes=())",
            "irfftn(a, (3, -1), (0, 1))",
            "irfftn(a, (4, 2, 5), (0, 0, 1))",
        ],
        *["rfftn(a.real, (4, 5), (1, 1))", "hfft(a, norm='unit')", "rfft(a.real[:, :0], 4)"],
        *["ihfft(a.imag, norm='forward')", "hfft(a, norm='backward')", "rfft(a.real > 0)"],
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
    """A GPU runs all but tiny transforms with small factors without its library."""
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
        ("fft2(a)", (70, 60), "complex64", 2),
        ("ifft2(a, (96, 90))[:45, 3:50]", (48, 45), "complex128", 2),
        ("fftshift(fft2(ifftshift(a)))", (75, 63), "float32", 2),
        ("rfft(a, norm='forward')", (23, 360), "float64", 1),
        ("irfft2(a, (64, 135))", (64, 65), "complex64", 2),
    ],
)
def test_small_factors(client, text, shape, dtype, passes):
    check_own_kernel(client, text, small_numbers(shape, dtype), passes)


@pytest.mark.large
@pytest.mark.parametrize("dtype", ["complex128", "complex64"])
@pytest.mark.parametrize(
    "length", [*(2**n for n in range(4, 13)), 18, 49, 192, 360, 384, 1000, 2187, 2401, 3125, 4032]
)
def test_lengths_along_and_across(client, length, dtype):
    a = small_numbers((2**19 // length + 1, length), dtype)
    check_own_kernel(client, "fft(a)", a, 1)
    check_own_kernel(client, "ifft(a, axis=0)", a.T.copy(), 32 * length <= 4096 * a.itemsize)


@given(st.data(), st.sampled_from(["complex64", "complex128", "float32"]), storages)
def test_padding_shifts_and_crops(client, data, dtype, storage):
    """With 11 and 22, a GPU takes its library."""
    lengths = st.tuples(*[st.sampled_from([11, 16, 22, 45, 48, 70])] * 2)
    a = small_numbers((3, *data.draw(lengths)), dtype)
    store(client, "a", a, storage)
    shifts = st.tuples(*[st.integers(-50, 50)] * 2).map("roll(%s, {}, (1, 2))".format)
    shifts |= st.sampled_from(["%s", "fftshift(%s, (1, 2))", "ifftshift(%s, 2)", "fftshift(%s)"])
    crops = st.sampled_from(["%s", "%s[:, :9, :8]", "%s[..., 5:]", "%s[:, 2:-3]", "%s[1:, :5]"])
    function = data.draw(st.sampled_from(["fft2", "ifft2", "irfft2"]))
    text = f"{function}({data.draw(shifts) % 'a'}, {data.draw(st.none() | lengths)})"
    for form in data.draw(st.lists(shifts | crops, max_size=3)):
        text = form % text
    check_near(client, text, {"a": a})


def passes_of(client, text):
    steps = client.call("explain", method="eval", text=text)["steps"]
    return [(step["step"], step["read_bytes"], step["written_bytes"]) for step in steps]


def test_padding_shifts_and_crops_move_no_more_than_they_must(client):
    client.put("a", small_numbers((64, 64)))
    size = 64 * 64 * 16
    assert passes_of(client, "b = fftshift(fft2(ifftshift(a)))") == [("fft", size, size)] * 2
    padded = [("fft", size, 2 * size), ("fft", 2 * size, 4 * size)]
    assert passes_of(client, "b = fft2(a, (128, 128))") == padded
    assert passes_of(client, "b = ifft(a, 128)[:, 32:96]") == [("fft", size, size)]
    twice = passes_of(client, "b = fft(a)[:, 1:] - fft(a)[:, :-1]")
    assert [kind for kind, *_ in twice] == ["fft", "map"]


@pytest.mark.parametrize(
    ("text", "steps"),
    [
        ("r[...] = abs(fftshift(fft2(a))) ** 2", 2),
        ("b[...] = b + fft(a, 128)[:, 30:94] * r[0]", 1),
        ("r[...] = where(r > 0, irfft(a, 64), r) / sum(r)", 2),
        ("b[...] = fft(b) * b[::-1]", 2),
        ("b[...] = fft(a) * concatenate([b, fft(a)])[:69:-1]", 4),
        ("f = fft(a); r[...] = abs(f); b[...] = f * 2; del f", 2),
    ],
)
def test_a_gpu_computes_what_follows_as_it_stores(client, text, steps):
    arrays = {"a": small_numbers((70, 64)), "b": small_numbers((70, 64), seed=1)}
    arrays["r"] = small_numbers((70, 64), "float64", seed=2)
    for name, array in arrays.items():
        client.put(name, array)
    assert DEVICE == "cpu" or len(passes_of(client, text)) == steps
    client.eval(text)
    exec(text, NAMESPACE | arrays)
    for name, array in arrays.items():
        assert_near(client.fetch(name), array)


@pytest.mark.parametrize("length", [22, 63, 64])
def test_a_real_inverse_ignores_what_cannot_be_imaginary(client, length):
    a = small_numbers((130, length // 2 + 1))
    expected = np.fft.irfft(a, length)
    a.imag[:, [0, -1 + length % 2]] = np.nan
    assert_near(client.fetch("irfft(a, n)", a=a, n=length), expected)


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
        *["b[...] = fft2(b[:, :2, :3], (4, 6))", "b.imag[...] = irfft(b)[..., 2:8]"],
        *["b.real[...] = irfft(b, 6)", "b[..., :4] = rfft(b.real)", "b[...] = fftshift(fftn(b))"],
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
        *["fftfreq(4, 1j)", "rfftfreq(4, 2j)"],
        *["rfftfreq(1)", "rfftfreq(6)", "rfftfreq(7, d=0.3)", "rfftfreq(0)", "rfftfreq(2.0)"],
    ],
)
def test_shifts_and_frequencies(client, text):
    check_fetch(client, text, a=small_numbers((3, 4, 5), "int64"))


def test_a_shift_stores_nothing(client):
    assert client.fetch("fftshift(arange(2**50))[::2**49]").tolist() == [2**49, 0]
