"""Non-uniform FFTs agree with the direct sum, and with FINUFFT."""

import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import Daemon
from storages import assert_same_bits, read_back, storages, store
from watching import refused

SINGLE, DOUBLE = np.complex64, np.complex128


def noise(shape, dtype=DOUBLE, seed=0):
    rng = np.random.default_rng(seed)
    return (rng.normal(size=shape) + 1j * rng.normal(size=shape)).astype(dtype)


def scattered(*shape, seed=1):
    return np.random.default_rng(seed).uniform(-np.pi, np.pi, shape)


def waves(points, modes, isign=1, modeord=0):
    """exp(±i k·x), as (…, point, mode). Angles are reduced, and multiplied, in long double."""
    points = points.astype(np.longdouble)
    points = np.arctan2(np.sin(points), np.cos(points))
    product = np.ones((*points.shape[:-1], 1))
    for axis, n in enumerate(modes):
        k = np.arange(n) - n // 2
        angles = points[..., axis, None] * (np.fft.ifftshift(k) if modeord else k)
        angles = (angles % (8 * np.arctan(np.longdouble(1)))).astype(float)
        product = product[..., None] * np.exp(isign * 1j * angles)[..., None, :]
        product = product.reshape(*points.shape[:-1], product.shape[-2] * n)
    return product


def direct_1(matrix, c, modes):
    f = (c[..., None, :] @ matrix)[..., 0, :]
    return f.reshape(*f.shape[:-1], *modes)


def direct_2(matrix, f, modes):
    return (matrix @ f.reshape(*f.shape[: -len(modes)], matrix.shape[-1], 1))[..., 0]


def assert_within(actual, expected, error):
    assert actual.shape == expected.shape
    assert np.linalg.norm(actual - expected) <= error * np.linalg.norm(expected)


def check_both(client, points, modes, dtype, eps, batch=(), isign=1, modeord=0):
    matrix = waves(points, modes, isign, modeord)
    c, f = noise((*batch, points.shape[-2]), dtype), noise((*batch, *modes), dtype)
    options = f"{eps}, {isign}, {modeord}"
    first = client.fetch(f"nufft1(k, c, {modes}, {options})", k=points, c=c)
    second = client.fetch(f"nufft2(k, f, {options})", k=points, f=f)
    assert first.dtype == second.dtype == dtype
    assert_within(first, direct_1(matrix, c, modes), 3 * eps)
    assert_within(second, direct_2(matrix, f, modes), 3 * eps)


@pytest.mark.parametrize("modes", [(101,), (24, 15), (9, 12, 7)], ids=str)
@pytest.mark.parametrize(
    ("dtype", "digits"),
    [
        pytest.param(dtype, digits, marks=[] if digits == last else pytest.mark.large)
        for dtype, last in [(SINGLE, 6), (DOUBLE, 12)]
        for digits in range(2, last + 1)
    ],
)
def test_the_error_follows_eps(client, modes, dtype, digits):
    check_both(client, scattered(300, len(modes)), modes, dtype, 10.0**-digits)


@pytest.mark.parametrize(("dtype", "eps"), [(SINGLE, 1e-6), (DOUBLE, 1e-12)])
def test_the_error_does_not_grow_with_the_modes(client, dtype, eps):
    check_both(client, scattered(100, 1).astype("f4"), (4096,), dtype, eps)


@pytest.mark.parametrize(("dtype", "least"), [(SINGLE, 1e-6), (DOUBLE, 1e-13)])
def test_a_smaller_eps_gives_the_best_there_is(client, dtype, least):
    k, c = scattered(50, 1), noise(50, dtype)
    f = client.fetch("nufft1(k[:, 0], c, 30, eps=1e-300)", k=k, c=c)
    assert_within(f, direct_1(waves(k, (30,)), c, (30,)), least)


@settings(max_examples=min(30, settings().max_examples))
@given(
    st.lists(st.integers(1, 11), min_size=1, max_size=3).map(tuple),
    st.sampled_from([(SINGLE, 1e-5), (DOUBLE, 1e-9)]),
    st.integers(12, 21),
    st.sampled_from([-1, 1]),
    st.integers(0, 1),
)
def test_sizes_signs_and_orders(client, modes, precision, batch, isign, modeord):
    check_both(client, scattered(40, len(modes)), modes, *precision, (batch,), isign, modeord)


SPECIAL_POINTS = {
    "none": np.zeros((0, 2)),
    "one": np.array([[0.3, -2.0]]),
    "equal": np.full((20000, 2), 1.25),
    "edges": np.array([[np.pi, -np.pi], [-np.pi, 0], [-0.0, np.nextafter(np.pi, 4)], [1e-300, 3]]),
    "on cells": np.stack([np.arange(-40, 40) * np.pi / 20] * 2, axis=1),
    "far": scattered(60, 2) * 10.0 ** np.arange(60)[:, None],
    "farthest": np.array([[1.7e308, -1e200], [2.0**40, -(2.0**40)]]),
    "crowded": scattered(9000, 2) ** 5 / 100,
}


@pytest.mark.parametrize("name", SPECIAL_POINTS)
@pytest.mark.parametrize(("dtype", "eps"), [(SINGLE, 1e-6), (DOUBLE, 1e-12)])
def test_special_points(client, name, dtype, eps):
    check_both(client, SPECIAL_POINTS[name], (10, 13), dtype, eps, (3,))


def test_equal_points_of_equal_strength_lose_no_digits(client):
    k = np.array([[1.25, 0.1]])
    text = "nufft1(k + zeros((50000, 1)), ones(50000, complex64), (10, 13))"
    assert_within(client.fetch(text, k=k), 50000 * waves(k, (10, 13)).reshape(10, 13), 3e-6)


@pytest.mark.parametrize(
    ("frames", "batch"),
    [((3,), ()), ((3,), (2, 3)), ((3, 1), (5,)), ((2, 1, 3), (4, 1)), ((1,), (0,)), ((0, 1), (2,))],
)
def test_frames_broadcast_against_the_batch(client, frames, batch):
    check_both(client, scattered(*frames, 30, 2), (6, 5), DOUBLE, 1e-6, batch)


@settings(max_examples=min(25, settings().max_examples))
@given(storages, storages, storages)
def test_on_every_storage(client, of_points, of_values, of_grid):
    k, c, modes = scattered(50, 2), noise((3, 50)), (6, 9)
    matrix, grid = waves(k, modes), np.zeros((3, 13, 18), DOUBLE)
    store(client, "k", k, of_points)
    store(client, "c", c, of_values)
    store(client, "g", grid, of_grid)
    client.eval("nufft_spread(g, k, 2 * c); f = nufft_finish(g, (6, 9)); c = nufft2(k, f, isign=1)")
    f = direct_1(matrix, 2 * c, modes)
    assert_within(client.fetch("f"), f, 3e-6)
    assert_within(read_back(client, "c", c, of_values), direct_2(matrix, f, modes), 3e-6)
    assert read_back(client, "g", grid, of_grid).any()


def test_half_precision_and_real_operands(client):
    k, c = scattered(200, 1), noise(200).real.round()
    expected = direct_1(waves(k, (8,)), c, (8,))
    client.put("c", c.astype(SINGLE), dtype="complex32")
    client.call("alloc", name="g", shape=[16], dtype="complex32")
    client.eval("nufft_spread(g, k, c)", k=k)
    assert_within(client.fetch("nufft_finish(g, 8)"), expected, 2e-3)
    for operand, dtype in [("c", SINGLE), ("c.real", SINGLE), ("c.real.astype(int32)", DOUBLE)]:
        f = client.fetch(f"nufft1(k, {operand}, 8)", k=k)
        assert f.dtype == dtype
        assert_within(f, expected, 3e-6)


@pytest.mark.parametrize("modes", [(33,), (12, 17), (8, 5, 6)], ids=str)
def test_the_types_are_adjoint(client, modes):
    k, c, f = scattered(200, len(modes)), noise(200), noise(modes, seed=2)
    left = np.vdot(f, client.fetch(f"nufft1(k, c, {modes}, 1e-3)", k=k, c=c))
    right = np.vdot(client.fetch("nufft2(k, f, 1e-3)", k=k, f=f), c)
    assert left == pytest.approx(right, rel=1e-13)


@pytest.mark.parametrize("modes", [(1000,), (70, 45), (20, 17, 36)], ids=str)
@pytest.mark.parametrize("options", [{}, {"isign": -1, "modeord": 1}, {"isign": 1, "eps": 1e-10}])
def test_finufft_agrees(client, modes, options):
    finufft = pytest.importorskip("finufft")
    k, c, f = scattered(2000, len(modes)), noise((2, 2000)), noise((2, *modes))
    columns, error = k.T.copy(), 5 * options.get("eps", 1e-6)
    keywords = ", ".join(f"{key}={value}" for key, value in options.items())
    first, second = (getattr(finufft, f"nufft{len(modes)}d{kind}") for kind in (1, 2))
    ours = client.fetch(f"nufft1(k, c, {modes}, {keywords})", k=k, c=c)
    assert_within(ours, first(*columns, c, modes, nthreads=1, **options), error)
    ours = client.fetch(f"nufft2(k, f, {keywords})", k=k, f=f)
    assert_within(ours, second(*columns, f, nthreads=1, **options), error)


BOTH = "nufft2(k, nufft1(k, c, (40, 40)))"


def put_scan(client, count=30000):
    client.put("k", scattered(count, 2) ** 3 / 10)
    client.put("c", noise((3, count), SINGLE))


@pytest.mark.large
def test_the_same_bits_under_load_with_a_plan_and_without(client, daemon):
    put_scan(client)
    expected, done = client.fetch(BOTH), threading.Event()

    def load():
        with daemon.connect() as other:
            while not done.is_set():
                other.eval("_x = sum(sin(arange(300000)))")

    thread = threading.Thread(target=load)
    thread.start()
    try:
        for run in range(100):
            if run % 2:
                client.eval("k *= 1")
            assert_same_bits(client.fetch(BOTH), expected)
    finally:
        done.set()
        thread.join()


def test_the_number_of_threads_changes_no_bit():
    grids = []
    for threads in (1, 5):
        with Daemon("--set", f"cpu_threads={threads}") as daemon, daemon.connect() as client:
            put_scan(client)
            client.eval("g = zeros((3, 200, 150), complex64); nufft_spread(g, k, c)")
            grids.append(client.fetch("g"))
    assert_same_bits(*grids)


def sorts(client, text):
    steps = client.call("explain", method="fetch", expr=text)["steps"]
    return [step["step"] for step in steps].count("sort")


def test_resident_points_are_sorted_once_until_they_change(client):
    put_scan(client, 500)
    assert sorts(client, BOTH) == 1
    client.fetch(BOTH)
    assert sorts(client, BOTH) == 0
    client.eval("k = -k")
    assert sorts(client, BOTH) == 1
    k, c = client.fetch("k"), client.fetch("c")
    assert_same_bits(client.fetch(BOTH), client.fetch(BOTH, k=k, c=c))


@pytest.mark.large
@pytest.mark.parametrize("frames", [(), (5, 1)])
def test_a_batch_whose_grids_do_not_fit_runs_in_parts(frames):
    """The grids would take 30 MiB."""
    with Daemon("--set", "memory=24M") as daemon, daemon.connect() as client:
        k, c, modes = scattered(*frames, 20, 3), noise((5, 12, 20)), (16, 16, 16)
        client.put("k", k)
        client.eval(f"f = nufft1(k, c, {modes}); d = nufft2(k, f, isign=1)", c=c)
        f = direct_1(waves(k, modes), c, modes)
        assert_within(client.fetch("f"), f, 3e-6)
        assert_within(client.fetch("d"), direct_2(waves(k, modes), f, modes), 3e-6)


@pytest.mark.parametrize("shape", [(2,), (5, 3), (4, 9, 2), (37, 21), (17, 10, 19)], ids=str)
def test_a_grid_of_any_size_is_fed_in_pieces(client, shape):
    modes = tuple(n // 2 for n in shape)
    k, c = scattered(90, len(shape)), noise((9, 90))
    client.put("k", k)
    client.put("c", c)
    client.call("alloc", name="g", shape=[2, 9, *shape])
    for first in (0, 30, 60, 90):
        client.eval("nufft_spread(g[1], k[i:i + 30], c[:, i:i + 30], eps=1e-8)", i=first)
    before = client.fetch("g")
    f = client.fetch(f"nufft_finish(g, {modes}, isign=-1, modeord=1)")
    assert_within(f[1], direct_1(waves(k, modes, -1, 1), c, modes), 3e-8)
    assert not f[0].any()
    assert_same_bits(client.fetch("g"), before)


def test_strengths_may_come_from_the_grid(client):
    k, g = scattered(16), noise(16)
    client.put("g", g)
    client.put("h", g)
    client.eval("nufft_spread(g, k, g); nufft_spread(h, k, c)", k=k, c=g)
    assert_within(client.fetch("g"), client.fetch("h"), 1e-15)


def spread_into_g(client):
    client.put("k", scattered(10, 2))
    client.put("c", noise(10))
    client.eval("g = zeros((8, 8), complex); nufft_spread(g, k, c, 1e-4)")


def assert_remembers(client, name="g"):
    expected = client.fetch(f"nufft_finish({name}, (4, 4), 1e-4)")
    assert_same_bits(client.fetch(f"nufft_finish({name}, (4, 4))"), expected)
    with refused("invalid", "spread with eps=0.0001, not 1e-06"):
        client.eval(f"nufft_spread({name}, k, c)")


@pytest.mark.parametrize(
    ("kind", "text", "words"),
    [
        ("bounds", "nufft_spread(g, k / (k != k[7, 1]), c, 1e-4)", "position (7, 1) is not finite"),
        ("bounds", "g = nufft1(k[:, 0] * nan, c, 8)", "is not finite"),
        ("bounds", "c[:] = nufft2(k + inf, g)", "is not finite"),
        ("invalid", "nufft_spread(g[:4], k, c, 1e-5)", "spread with eps=0.0001, not 1e-05"),
        ("invalid", "g = nufft_finish(2 * g, (4, 4), 1e-3)", "spread with eps=0.0001, not 0.001"),
        ("invalid", "g = nufft_finish(g, (4, 5))", "too small"),
        ("invalid", "g = nufft_finish(g, (2, 2, 2))", "too few axes"),
        ("invalid", "g = nufft_finish(c, 2)", "give the eps"),
        ("invalid", "nufft_spread(g[0], k, c, 1e-4)", "too small"),
        ("invalid", "nufft_spread(g[:0], k, c, 1e-4)", "too small"),
        ("invalid", "nufft_spread(g.real, k, c, 1e-4)", "must be a complex array"),
        ("invalid", "nufft_spread(g + 1, k, c, 1e-4)", "to write to"),
        ("invalid", "nufft_spread(g, k, c * ones((2, 1)), 1e-4)", "cannot broadcast"),
        ("invalid", "nufft_spread(g, k * ones((2, 1, 1)), c, 1e-4)", "more frames"),
        ("invalid", "nufft_spread()", "takes at least 3"),
        ("invalid", "c = nufft_spread(g, k, c, 1e-4)", "has no value"),
        ("invalid", "g = nufft1(k, c[1:], (8, 8))", "must match the 10 points"),
        ("invalid", "g = nufft1(k, c, (8,))", "does not match points with 2"),
        ("invalid", "g = nufft1(k, c, (8, -1))", ""),
        ("invalid", "g = nufft1(k.T, c, (8, 8))", "where d is 1, 2 or 3"),
        ("invalid", "g = nufft1(c, c, 8)", "must be real"),
        ("invalid", "g = nufft1(k * ones((2, 1, 1)), c * ones((3, 1)), 8)", "broadcast"),
        ("invalid", "g = nufft1(k, c, 8, eps=0)", "between 0 and 1"),
        ("invalid", "g = nufft1(k, c, 8, eps=nan)", "between 0 and 1"),
        ("invalid", "g = nufft1(k, c, 8, modeord=2)", "0 or 1"),
        ("invalid", "c = nufft2(k, c)", "too few axes"),
        ("limit", "g = nufft1(k[:, 0], c, 2**40)", "limit"),
    ],
)
def test_bad_input_changes_nothing(client, kind, text, words):
    spread_into_g(client)
    before = [client.fetch(name) for name in "gc"]
    with refused(kind, words):
        client.eval(text)
    for name, array in zip("gc", before, strict=True):
        assert_same_bits(client.fetch(name), array)
    assert_remembers(client)


@pytest.mark.parametrize(
    "overwrite",
    [
        lambda client: client.eval("g[...] = 0"),
        lambda client: client.eval("g.T[::-1] = 0"),
        lambda client: client.eval("g = zeros((8, 8), complex)"),
        lambda client: client.put("g", np.zeros((8, 8), DOUBLE)),
        lambda client: client.put("g[:]", np.zeros((8, 8), DOUBLE)),
        lambda client: client.call("scatter", op="set", target="g[...]", values="0"),
    ],
)
def test_a_grid_forgets_its_eps_once_it_is_wholly_overwritten(client, overwrite):
    spread_into_g(client)
    for _ in range(2):
        client.eval("g[1:] = 0; g *= 2; g = g / 2; g.real = 1")
        client.call("convert", name="g", layout="planar")
        assert_remembers(client)
        overwrite(client)
        with refused("bounds", "is not finite"):
            client.eval("nufft_spread(g, k * nan, c, 1e-2)")
        with refused("invalid", "give the eps"):
            client.fetch("nufft_finish(g, (4, 4))")
        client.eval("nufft_spread(g, k, c, 1e-4)")


def test_a_local_grid_remembers_its_eps(client):
    spread_into_g(client)
    client.eval("""h = zeros((8, 8), complex); nufft_spread(h, k, c, 1e-4)
                   i = flatnonzero(c); f = nufft_finish(h, (4, 4)); del h""")
    assert_within(client.fetch("f"), client.fetch("nufft1(k, c, 4, 1e-4)"), 3e-4)


@pytest.mark.parametrize("ending", ["kill", "cut_power"])
def test_a_grid_remembers_its_eps_across_restarts(supervisor, ending):
    client = supervisor.start()
    spread_into_g(client)
    for name in "gkc":
        client.call("convert", name=name, durable=True)
    client.call("checkpoint")
    restarted = getattr(supervisor, ending)()
    assert_remembers(restarted or supervisor.start())
