"""Prefixes, lists, masks, sorts, joins and random numbers, and errors that help."""

import itertools
import random
import re

import numpy as np
import pytest
from hypothesis import settings

from expr_model import NAMESPACE, check_fetch, check_near, numbered, refusal, small_numbers
from harness import DEVICE, Refused
from storages import DTYPES, Storage, assert_same_bits, assert_same_values, random_bits, store


@pytest.mark.parametrize(
    "text",
    [
        *["np.abs(a) * np.e", "numpy.fft.fft(a)[:, np.newaxis]", "np.linalg.norm(a) + np.pi"],
        *["a.astype(np.complex64)", "np.max(a[0, :1], 0)", "np.zeros(2, np.bool_)", "np.nothing"],
        *["np.sum(a[a.real > 2])", "np.float32(2) * a.real", "np.where(a == 1, np.inf, np.nan)"],
    ],
)
def test_prefixes(client, text):
    a = numbered((2, 3))
    store(client, "a", a)
    check_near(client, text, {"a": a, "np": np, "numpy": np})


def test_an_array_hides_a_prefix(client):
    client.eval("np = arange(4); random = np.sum(0) + np.T")
    assert client.fetch("random.max()") == 9
    assert refusal(client.fetch, "linalg + 1").kind == "not_found"


def test_small_arguments_serve_as_shapes_and_axes(client):
    a = numbered((2, 3, 4))
    for shape, k in [((4, 6), 0), ((3, 8), 1), ((4, 6), 1)]:
        args = {"a": a, "s": np.array(shape), "k": np.int32(k)}
        for text in ["a.reshape(s).sum(k)", "a[k : k + 1, ::s[0]]", "zeros((s[1] // 2, k))"]:
            check_fetch(client, text, **args)
        check_near(client, "fft2(a, s)", **args)
    store(client, "resident", np.array(2))
    assert refusal(client.fetch, "zeros(resident)").kind == "invalid"


@pytest.mark.parametrize(
    "text",
    [
        *["tensordot(a, a, k)", "norm(a, k)", "norm(a[0], k + 2)", "nufft1(a, a[0], k + 3)"],
        *["random.integers(9, k, k + 5, seed=1)", "sum(a[0, 1], axis=k - 1)"],
    ],
)
def test_a_numpy_integer_does_for_a_plain_one(client, text):
    a = np.arange(4.0).reshape(2, 2)
    assert_same_values(client.fetch(text, a=a, k=np.int32(1)), client.fetch(text, a=a, k=1))


def test_long_lists(client):
    table = numbered((20, 70), "float64")
    assert_same_values(client.fetch(str(table.tolist())), table)
    assert refusal(client.fetch, "[[1, 2], [3]]").kind == "invalid"
    assert refusal(client.fetch, "[" * 20 + "1" + ", 2] * 16" * 20).kind in ("limit", "invalid")


@pytest.mark.parametrize(
    "text",
    [
        *["a[a.real < 0] = 0", "a[a[:, 0].real > 0] = b[0]", "a[b.real > 0] += 1j"],
        *["a[a.real > 0] = b[a.real > 0]", "a[:, b[0].real > 0] *= 2", "a.real[b.imag > 0] = 7"],
        *["a[a.real > 0] -= b[a.real > 0]", "a[False] = 1", "a[[0, 2]] = [1, 2, 3, 4]"],
        *["a[...] = concatenate((a[3:], a[:3]))", "a[...] = pad(a[1:-1, 1:-1], 1)"],
        *["a[...] = sort(a, 0)", "a.T[...] = concatenate((b.T[:, ::-2], a.T[:, :2]), 1)"],
        *["t = concatenate((a[2:], a[:2])); a[...] = 0; a += t; del t", "a.ravel()[3:] = 1"],
        *["np.add.at(a, [1, 1], [1, 2, 3, 4])", "np.multiply.at(a, b.real > 0, 2)"],
        "u, n = unique_counts(a.real); a[0, :2] = [u[0], n.sum()]",
    ],
)
def test_statements(client, text):
    names = {"a": small_numbers((5, 4)), "b": small_numbers((5, 4), seed=1)}
    store(client, "a", names["a"], Storage("F", 1, "planar"))
    store(client, "b", names["b"])
    client.eval(text)
    exec(text, NAMESPACE | {"np": np}, names)
    assert_same_values(client.fetch("a"), names["a"])


@pytest.mark.parametrize("text", ["x[x < 0] = 0", "x[x < 0] *= -1", "s = sum(x[x > 0])"])
def test_a_mask_that_needs_no_count_takes_one_step(client, text):
    store(client, "x", small_numbers((100,), "float64"))
    assert len(client.call("explain", method="eval", text=text)["steps"]) == 1


@pytest.mark.parametrize("share", [0.01, 0.5])
def test_a_large_mask(client, share):
    a = np.random.default_rng(0).random((300, 1001))
    store(client, "a", a)
    client.eval("kept = a[a < share]", share=share)
    assert_same_values(client.fetch("kept"), a[a < share])


@pytest.mark.parametrize("dtype", DTYPES)
def test_sorts_of_any_bits_are_stable(client, dtype):
    a = random_bits(np.random.default_rng(0), (3, 3001), dtype)
    a[:, ::3] = a[:, :1]
    if a.dtype.kind in "fc":
        reals = [np.nan, np.inf, 0.0, -0.0, -np.inf, -np.nan]
        special = [complex(*z) for z in itertools.product(reals, reals)] * 2
        a[1, :72] = special if a.dtype.kind == "c" else np.real(special)
    store(client, "a", a)
    assert_same_bits(client.fetch("sort(a, None)"), np.sort(a, None, stable=True))
    client.eval("b = a; b[1] = sort(b[1]); b[2, ::-1] = sort(b[2])")
    assert_same_bits(client.fetch("b[1]"), np.sort(a[1], stable=True))
    assert_same_bits(client.fetch("b[2, ::-1]"), np.sort(a[2], stable=True))
    assert_same_bits(client.fetch("b[0]"), a[0])
    assert_same_values(client.fetch("argsort(a)"), np.argsort(a, stable=True))
    backwards = 2 - np.argsort(a[::-1], 0, stable=True)[::-1]
    assert_same_values(client.fetch("argsort(a, 0, descending=True)"), backwards)


@pytest.mark.large
@pytest.mark.parametrize("dtype", ["int32", "int64", "float32", "float64"])
@pytest.mark.parametrize("keys", ["equal", "few", "narrow", "skewed", "clustered", "rising"])
def test_large_sorts(client, keys, dtype):
    rng, count = np.random.default_rng(0), 300_001
    a = {
        "equal": np.full(count, 7),
        "few": rng.integers(-2, 3, count) << 20,
        "narrow": rng.integers(0, 1 << 19, count),
        "skewed": rng.zipf(1.2, count) % 2**31,
        "clustered": rng.normal(0, 9, count) + (rng.integers(-500, 500, count) << 21),
        "rising": np.arange(count) * 999,
    }[keys].astype(dtype)
    store(client, "a", a)
    assert_same_values(client.fetch("argsort(a)"), np.argsort(a, stable=True))
    client.eval("a[...] = sort(a)")
    assert_same_bits(client.fetch("a"), np.sort(a, stable=True))


def philox(counter, key):
    """Philox4x32-10, as two 64-bit words."""
    x = [counter & 0xFFFFFFFF, counter >> 32, 0, 0]
    k = [key & 0xFFFFFFFF, key >> 32]
    for _ in range(10):
        p, q = 0xD2511F53 * x[0], 0xCD9E8D57 * x[2]
        x = [q >> 32 ^ x[1] ^ k[0], q & 0xFFFFFFFF, p >> 32 ^ x[3] ^ k[1], p & 0xFFFFFFFF]
        k = [k[0] + 0x9E3779B9 & 0xFFFFFFFF, k[1] + 0xBB67AE85 & 0xFFFFFFFF]
    return x[1] << 32 | x[0], x[3] << 32 | x[2]


def test_random_bits_follow_from_the_seed_and_the_place(client):
    assert philox(0, 0) == (0xE169C58D6627E8D5, 0x9B00DBD8BC57AC4C)  # its authors' test vector
    seed = 5 << 40 | 7
    expected = [(philox(i // 2, seed)[i % 2] >> 11) / 2**53 for i in range(60)]
    assert client.fetch("random.uniform((6, 10), seed=s)", s=seed).ravel().tolist() == expected
    assert client.fetch("random.uniform(2**50, seed=s)[59]", s=np.array(seed)) == expected[59]
    for low, high in [(-3, 9), (-(2**62), 2**63 - 1)]:
        words = [philox(2 << 60 | i, seed) for i in range(60)]
        expected = [low + ((x[1] << 64 | x[0]) * (high - low) >> 128) for x in words]
        text = "random.integers(60, low, high, seed=s)"
        assert client.fetch(text, low=low, high=high, s=seed).tolist() == expected


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_normal_numbers_are_box_and_mullers(client, dtype):
    blocks = np.uint64([philox(1 << 60 >> (1 + (dtype == "float32")) | i, 3) for i in range(999)])
    if dtype == "float32":
        first, second = blocks.view(np.uint32).reshape(-1, 2).T
        u, turn = (
            np.float64(np.float32(first >> 1) + np.float32(0.5)) / 2**31,
            (second >> 8) / 2**24,
        )
    else:
        first, second = blocks.T
        u, turn = ((first >> 11) + 0.5) / 2**53, (second >> 11) / 2**53
    z = np.sqrt(-2 * np.log(u)) * np.exp(0.5j * np.pi * (turn - 0.5))
    expected = (np.where(second & 1, 1j * z.conj(), z) * np.where(second & 2, -1, 1)).view(float)
    got = client.fetch(f"random.normal({expected.size}, seed=3, dtype={dtype})")
    assert abs(got - expected).max() < 8 * np.finfo(dtype).eps


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64"])
@pytest.mark.parametrize("function", ["uniform", "normal"])
def test_neighbours_that_share_random_bits_get_their_own(client, function, dtype):
    draw = f"random.{function}(2**17, seed=4, dtype={dtype})"
    whole = client.fetch(draw)
    for part in ("1:-3", "4:", "::2", "::-1", ":99"):
        assert_same_bits(client.fetch(f"{draw}[{part}]"), eval(f"whole[{part}]", {"whole": whole}))


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize("function", ["uniform", "normal"])
def test_random_moments_and_correlations(client, function, dtype):
    count = 1 << 17
    draws = [
        client.fetch(f"random.{function}({count}, seed=s, dtype={dtype})", s=s) for s in (1, 2)
    ]
    assert draws[0].dtype == dtype
    is_complex = draws[0].dtype.kind == "c"
    parts = np.float64([*np.real(draws), *np.imag(draws)[: 2 * is_complex]])
    parts = (parts - 0.5) * 12**0.5 if function == "uniform" else parts * (1 + is_complex) ** 0.5
    error = 4.5 / count**0.5
    moments = (
        [1, 0, 1, 0, 1.8, 0, 27 / 7, 0, 9]
        if function == "uniform"
        else [1, 0, 1, 0, 3, 0, 15, 0, 105]
    )
    for k in range(1, 5):
        spread = (moments[2 * k] - moments[k] ** 2) ** 0.5
        assert abs((parts**k).mean(1) - moments[k]).max() < error * spread
    series = [np.roll(part, lag) for part in parts for lag in (0, 1, 4)]
    assert abs(np.corrcoef(series) - np.eye(len(series))).max() < error


@pytest.mark.parametrize(
    ("text", "kind", "words"),
    [
        ("argsrot(a)", "invalid", "cxd lacks it, and the nearest is argsort"),
        ("np.linalg.eigh(a)", "invalid", "unknown function 'linalg.eigh': cxd lacks it"),
        ("a.sort()", "invalid", "write sort(a)"),
        ("max(3, 4)", "invalid", "maximum(x, y)"),
        ("np.random.normal(0, 1)", "invalid", "random.normal(shape, seed=1)"),
        ("random.normal(3)", "invalid", "seed="),
        ("random.integers(3, 2**40, seed=1, dtype=int32)", "invalid", "do not fit"),
        ("repeat(a, [1, -1], 0)", "invalid", "the count at position 1 is negative"),
        ("sort(zeros(2**31))", "limit", "2^31"),
        ("a[0, 0, 0]", "bounds", "too many indices"),
        ("a[a.real]", "bounds", "must hold integers, not float64"),
        ("a[0.5]", "bounds", "found a real number"),
        ("a[[True]]", "bounds", "a mask of shape (1,)"),
        ("a[[0, 1], [0, 1, 1]]", "bounds", "do not broadcast"),
    ],
)
def test_errors_help(client, text, kind, words):
    error = refusal(client.fetch, text, a=numbered((2, 3)))
    assert error.kind == kind
    assert words in str(error)


ODD_ARGUMENTS = """a; a; a.real; a[0]; a[:0]; i; i > 0; i[0]; 0; 1; -1; 2; 40; 2**62; -(2**62); 0.5
nan; 1j; True; None; ...; (); (0, 1); (1, (2, 3)); []; [[]]; [a, a]; [None]; 'wrap'; int32
complex32; (1,) * 32; ones((1,) * 32); np.fft"""


@pytest.mark.skipif(DEVICE != "cpu", reason="it tests the compiler, and would compile many kernels")
def test_every_function_survives_odd_arguments(client):
    """Each call gives a result or a refusal, and the daemon lives."""
    rng, kinds = random.Random(0), set()
    choices = re.split("; |\n", ODD_ARGUMENTS)
    client.eval("a = arange(6).reshape(2, 3) * 1j; i = arange(2)")
    for row in client.call("functions"):
        keywords = re.findall(r"(\w+)=", row["signature"])
        for _ in range(settings().max_examples // 4):
            words = [rng.choice(["a", "i", *rng.sample(choices, 2)])]
            words += rng.choices(choices, k=rng.randrange(row["signature"].count(",") + 1))[:2]
            words += [f"{key}={rng.choice(choices)}" for key in keywords if rng.random() < 0.2]
            try:
                client.call("explain", method="fetch", expr=f"{row['name']}({', '.join(words)})")
            except Refused as error:
                kinds.add(error.kind)
    assert kinds <= {"invalid", "bounds", "limit", "no_memory", "unsupported"}
    assert client.fetch("i.sum()") == 1


def test_a_short_text_cannot_take_much_memory_to_compile(client):
    text = "a = ones((1,) * 32)" + "; a = moveaxis(a,0,9)" * 3000
    assert "128 MiB" in refusal(client.eval, text).message


def test_a_large_repetition(client):
    a = numbered((700, 1001), "int32")
    store(client, "a", a)
    client.eval("b = tile(a, (1, 2)); c = b; c[...] = repeat(c[:, ::2], 2, 1); b = b.T.ravel()")
    assert_same_values(client.fetch("b"), np.tile(a, (1, 2)).T.ravel())
    assert_same_values(client.fetch("c"), np.tile(a, (1, 2))[:, ::2].repeat(2, 1))
