"""Large maps, which a GPU takes in bundles or tiles and the CPU in tiles, give NumPy's answer.

Each case has at least 2**16 elements, and is named after the path that it reaches."""

import numpy as np
import pytest

from harness import DEVICE
from storages import Storage, assert_same_bits, assert_same_values, random_bits, read_back, store

PLAIN, PLANAR, TILED = Storage(), Storage(layout="planar"), Storage(layout="tiled:32")


def whole_numbers(rng, shape, dtype):
    """Their sums and products are exact, in whatever order."""
    numbers = rng.integers(-30, 30, shape) + 1j * rng.integers(-30, 30, shape)
    return (numbers if np.dtype(dtype).kind == "c" else numbers.real).astype(dtype)


CONVERSIONS = {
    "bundles to planar": ((260, 256), "complex128", PLAIN, PLANAR),
    "bundles between split layouts": ((2, 130, 256), "complex64", TILED, Storage("C", 4, "planar")),
    "a tile narrower than a bundle": ((260, 256), "complex64", Storage("C", 0, "tiled:2"), PLANAR),
    "an odd pad": ((260, 256), "complex64", Storage("C", 1, "planar"), Storage("C", 2)),
    "an odd length": ((65537,), "complex64", PLAIN, TILED),
    "sixteen bools at once": ((260, 256), "bool", PLAIN, Storage("C", 16)),
    "whole tiles": ((256, 256), "complex128", PLAIN, Storage("F")),
    "ragged tiles and stacks": ((353, 191), "complex128", Storage("F", 3), PLAIN),
    "a short column": ((3, 21851), "complex128", Storage("F"), PLAIN),
    "a short row": ((21851, 3), "complex128", Storage("F"), PLAIN),
    "three axes": (
        (37, 45, 41),
        "complex64",
        Storage("C", 1, "tiled:4"),
        Storage("F", 2, "planar"),
    ),
}


@pytest.mark.parametrize("case", CONVERSIONS)
def test_a_large_conversion_keeps_every_bit(client, case):
    shape, dtype, first, second = CONVERSIONS[case]
    array = random_bits(np.random.default_rng(0), shape, dtype)
    data = {"dtype": dtype, "shape": list(shape), "data": first.pack(array)}
    client.call("put", name="a", data=data, storage=True, **first.options(dtype))
    client.call("convert", name="a", **second.options(dtype))
    assert_same_bits(read_back(client, "a", array, second), array)


STATEMENTS = {
    "in place, with a real operand": "a[...] = a * r",
    "a row and a column that repeat": "a[...] = b * b[:, :, :1] + b[0, 0] + arange(132)",
    "bundles that start aligned": "a[..., 4:] = b[..., :-4]",
    "a target that does not": "a[..., 1:-3] = b[..., :-4]",
    "an operand that does not": "a[..., :-4] = b[..., 1:-3]",
    "an operand that runs backwards": "a[...] = b[..., ::-1] + b",
    "one part": "a.imag = b.real + a.real",
    "computed positions": "a[...] = roll(b, 5, 2) + b",
    "a stack of crossed operands": "a += b.transpose(0, 2, 1) * r.transpose(0, 2, 1)[:, ::-1]",
    "an overlap": "a[...] = a.transpose(0, 2, 1)",
}


@pytest.mark.parametrize("case", STATEMENTS)
def test_a_large_statement_agrees_with_numpy(client, case):
    rng = np.random.default_rng(1)
    kinds = {"a": ("complex64", PLAIN), "b": ("complex64", PLANAR), "r": ("float32", PLAIN)}
    arrays = {name: whole_numbers(rng, (4, 132, 132), kinds[name][0]) for name in kinds}
    for name, array in arrays.items():
        store(client, name, array, kinds[name][1])
    client.eval(STATEMENTS[case])
    exec(STATEMENTS[case], {"arange": np.arange, "roll": np.roll}, arrays)
    assert_same_values(client.fetch("a"), arrays["a"])


def test_more_crossed_operands_than_a_tile_holds(client):
    array = whole_numbers(np.random.default_rng(2), (256, 270), "complex128")
    client.put("a", array)
    text = " + ".join(f"a.T[{k}:{k + 256}]" for k in range(14))
    assert_same_values(client.fetch(text), eval(text, {"a": array}))


@pytest.mark.parametrize("storage", [Storage("C", 1, "planar"), Storage("C", 2), Storage("C", 5)])
def test_a_map_that_covers_the_padding_leaves_it_alone(client, storage):
    """In place, so an element that two threads took would change twice."""
    array = whole_numbers(np.random.default_rng(3), (3, 173, 132), "complex64")
    store(client, "a", array, storage)
    for text in ["a += 1 + arange(132)", "a[..., :-4] += 1j"]:
        client.eval(text)
        exec(text, {"a": array, "arange": np.arange})
    assert_same_bits(read_back(client, "a", array, storage), array)


@pytest.mark.large
@pytest.mark.skipif(DEVICE == "cpu", reason="only a GPU treats these sizes differently")
@pytest.mark.parametrize(
    ("dtype", "storage"),
    [
        ("complex128", PLAIN),
        ("complex128", Storage("C", 1, "planar")),
        ("complex64", Storage("C", 1, "planar")),
        ("complex64", TILED),
        ("float32", Storage("C", 1)),
    ],
)
def test_a_map_larger_than_any_cache(client, dtype, storage):
    """Twice, since such maps run forwards and backwards in turn."""
    row = whole_numbers(np.random.default_rng(4), (1024,), dtype)
    height = 2**27 // row.nbytes + 3
    client.put("row", row)
    client.call("alloc", name="a", shape=[height, 1024], dtype=dtype, **storage.options(dtype))
    client.eval(f"a[...] = row + (arange({height}) % 7).astype({dtype})[:, None]")
    for _ in range(2):
        client.eval("a[...] = a + a + row")
    for k in range(7):
        client.put("expected", 7 * row + 4 * k)
        assert client.fetch(f"all(a[{k}::7] == expected)")
