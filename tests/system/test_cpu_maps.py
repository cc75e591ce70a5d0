"""Vector loops, blocks, threads and non-temporal stores leave no trace in a map's result."""

import numpy as np
import pytest

from harness import DEVICE, Daemon
from storages import assert_same_bits, assert_same_values

pytestmark = [
    pytest.mark.skipif(DEVICE != "cpu", reason="tests the CPU back end"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]

STREAMED_BYTES = 16 << 20
COMPLEXES = ["complex64", "complex128"]
LAYOUTS = ["interleaved", "planar", *(f"tiled:{n}" for n in (1, 2, 4, 8, 32, 512, 1024))]
FUNCTIONS = "abs sqrt exp expm1 log log1p sin cos tan sinh cosh tanh arcsin arccos arctan arcsinh"
TEXTS = [f"{name}(a)" for name in [*FUNCTIONS.split(), "arccosh", "arctanh"]]
TEXTS += ["a * a.conj()", "(1.1 + 0.3j) * a", "1.7 / a"]


def normal(shape, dtype, seed=1):
    parts = np.random.default_rng(seed).standard_normal((2, *shape), np.float32)
    return (parts[0] / 3 + 1j * parts[1] if dtype in COMPLEXES else parts[0] * 9).astype(dtype) / 7


@pytest.fixture(scope="module")
def three_threads():
    with Daemon("--set", "cpu_threads=3") as daemon, daemon.connect() as connection:
        yield connection


@pytest.mark.parametrize("dtype", ["float32", "float64", *COMPLEXES])
def test_a_result_depends_on_its_element_alone(client, three_threads, dtype):
    """Each falls in every lane, beside ordinary and extreme ones, and at the end of a block."""
    few = normal((61,), dtype)
    few[::5] *= 1e4
    few[[3, 11, 29, 47]] = [0, np.inf, np.nan, np.finfo(dtype).max]
    order = np.random.default_rng(2).integers(0, few.size, 70_001)
    for text in TEXTS:
        expected = client.fetch(text, a=few)
        assert_same_values(three_threads.fetch(text, a=few[order]), expected[order])
        for end in range(1, 9):
            assert_same_values(client.fetch(text, a=few[:end]), expected[:end])


@pytest.mark.parametrize("dtype", COMPLEXES)
def test_a_batched_scatter_computes_what_a_map_does(client, dtype):
    a, text = normal((37,), dtype), "exp(a) / a * sin(a.real)"
    client.put("t", np.zeros_like(a))
    args = {"a": a, "i": np.arange(a.size)}
    reply = client.call("scatter", op="set", target="t[i]", values=text, args=args)
    assert reply["strategy"] == "batch"
    assert_same_bits(client.fetch("t"), client.fetch(text, a=a))


@pytest.mark.parametrize("dtype", COMPLEXES)
def test_products_are_not_fused(client, dtype):
    a, b = normal((2, 1001), dtype)
    got = client.fetch("a * b", a=a, b=b)
    assert_same_bits(got.real, a.real * b.real - a.imag * b.imag)
    assert_same_bits(got.imag, a.real * b.imag + a.imag * b.real)


def test_constants_last_through_blocks_of_changing_length(client):
    a = np.arange(9 * 700).reshape(9, 700)
    text = "((a[:, 1:] + 1) * 2 - 3) * 4 + (a[:, 1:] + 5) * 6 + 1"
    assert_same_bits(client.fetch(text, a=a), eval(text))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", COMPLEXES)
def test_runs_start_and_end_anywhere(client, dtype, layout):
    a, b = normal((2, 2600), dtype)
    client.put("a", a, layout=layout)
    client.put("b", b, layout=layout)
    for source, target, count in [(0, 0, 2600), (1, 2, 3), (7, 1023, 1030), (1024, 33, 1501)]:
        client.eval("b[t : t + n] += a[s : s + n]", s=source, t=target, n=count)
        b[target : target + count] += a[source : source + count]
        assert_same_bits(client.fetch("b"), b)


@pytest.mark.parametrize(
    ("dtype", "layout"),
    [
        ("float32", None),
        *(("complex128", layout) for layout in ("interleaved", "planar", "tiled:2", "tiled:32")),
        *(("complex64", layout) for layout in ("planar", "tiled:8", "tiled:1024")),
    ],
)
def test_a_result_too_large_for_the_cache(client, dtype, layout):
    """Rows start anywhere in a cache line or a tile, and their neighbours must be spared."""
    row = normal((3001,), dtype)
    column = normal((STREAMED_BYTES // row[2:].nbytes + 2, 1), dtype, seed=2)
    expected = np.zeros((column.size, row.size), dtype)
    expected[:, 1:-1] = row[2:] - column
    options = {"layout": layout} if layout else {}
    client.call("alloc", name="t", shape=list(expected.shape), dtype=dtype, pad=2, **options)
    client.eval("t[:, 1:-1] = row[2:] - column", row=row, column=column)
    assert_same_bits(client.fetch("t"), expected)


@pytest.mark.parametrize(
    ("layouts", "pad"),
    [
        (("planar", "planar", "planar"), 0),
        (("tiled:32", "planar", "tiled:4"), 1),
        (("interleaved", "tiled:1024", "planar"), 3),
    ],
)
@pytest.mark.parametrize("dtype", COMPLEXES)
def test_large_maps_of_arrays(client, dtype, layouts, pad):
    """Whole numbers make every product exact."""
    shape = (STREAMED_BYTES // (200 * np.dtype(dtype).itemsize) + 1, 200)
    arrays = dict(zip("abt", np.round(normal((3, *shape), dtype) * 99), strict=True))
    for (name, values), layout in zip(arrays.items(), layouts, strict=True):
        client.put(name, values, layout=layout, pad=pad)
    client.put("flags", arrays.setdefault("flags", arrays["a"].real > 0))
    for statement in [
        "t[...] = a * b + 2",
        "t[...] = where(flags, a[::-1], b[:, ::-1].imag * b[7])",
        "t[...] = ((a + 1) * 2 - 3) * 4 + (b + 5) * 6",
        "t -= a * b[:, :1]",
    ]:
        client.eval(statement)
        exec(statement, {"where": np.where}, arrays)
        assert np.array_equal(client.fetch("t"), arrays["t"]), statement


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("view", ["t.reshape(-1)[5:]", "t.reshape(-1, 128)[:, 1:]"])
def test_a_large_target_whose_elements_lie_unevenly(client, view, order):
    """Such a view of a padded array has no strides."""
    t = np.zeros((6000, 192), np.complex128)
    client.put("t", t, pad=3, order=order)
    expected = eval(view)
    expected[...] = normal(expected.shape, "complex128")
    client.put("a", expected.copy())
    client.eval(f"{view} = a")
    assert_same_bits(client.fetch("t"), t)
