"""A text that comes again is not compiled again, yet means what its names mean now."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from expr_model import assert_near, numbered
from harness import WITH_SLABS, Daemon, Refused
from storages import PLAIN, assert_same_values, storages, store

# The first makes the target, the second is kept, and the third is a hit.
USES = 3
SHAPES = [(4, 6), (6, 4), (24,)]


def repeat(client, text, **args):
    for _ in range(USES):
        client.eval(text, **args)


@given(
    st.lists(
        st.tuples(st.sampled_from(SHAPES), st.sampled_from(["complex64", "complex128"]), storages),
        min_size=2,
        max_size=4,
    )
)
def test_an_operand_may_change_its_shape_dtype_and_storage(client, versions):
    for first, (shape, dtype, storage) in enumerate(versions):
        a = numbered(shape, dtype, first=first)
        if first:
            client.call("free", name="a")
        store(client, "a", a, storage)
        repeat(client, "c = a * 2 + a.size")
        assert_same_values(client.fetch("c"), a * 2 + a.size)


def test_every_statement_runs_each_time(client):
    a = numbered((5,))
    client.put("a", a)
    client.put("b", 0 * a)
    repeat(client, "a += 1; b[1:] += a[1:]")
    assert_same_values(client.fetch("a"), a + USES)
    assert_same_values(client.fetch("b"), np.r_[0, 3 * a[1:] + 6])


def test_reductions_and_scans_read_their_operand_each_time(client):
    a = numbered((4, 6))
    client.put("a", a)
    repeat(client, "a += 1; s = sum(a, 0); t = cumsum(a, 1); m = max(a.real)")
    a += USES
    for name, expected in [("s", a.sum(0)), ("t", a.cumsum(1)), ("m", a.real.max())]:
        assert_same_values(client.fetch(name), expected)


def test_an_argument_may_be_any_number_data_or_array(client):
    a = np.arange(1.0, 5.0)
    client.put("a", a)
    client.put("x", a + 10)
    client.put("y", a + 20)
    numbers = [2, 3, 2.0, True, 0.0, -0.0, 1j, complex(1, 0.0), complex(1, -0.0), np.nan, 2]
    for x in [*numbers, a + 1, a + 2, "y", "x", 5]:
        repeat(client, "c = a * x", x=x)
        expected = a * (client.fetch(x) if isinstance(x, str) else x)
        assert client.fetch("c").tobytes() == expected.tobytes()
    repeat(client, "c = a * x")
    assert_same_values(client.fetch("c"), a * (a + 10))


def test_two_names_may_become_one_array(client):
    a = np.arange(2000.0)
    client.put("a", a)
    client.put("b", a)
    repeat(client, "x[...] = y[::-1]", x="b", y="a")
    repeat(client, "x[...] = y[::-1]", x="a", y="a")
    assert_same_values(client.fetch("a"), a[::-1])


def test_a_name_may_go_or_come(client):
    client.put("a", np.arange(3))
    text = "c = a.astype(float32)"
    repeat(client, text)
    client.put("float32", np.arange(3))
    with pytest.raises(Refused, match="dtype"):
        client.eval(text)
    client.call("free", name="float32")
    repeat(client, text)
    client.call("free", name="a")
    with pytest.raises(Refused) as refused:
        client.eval(text)
    assert refused.value.kind == "not_found"


def test_the_bounds_are_those_of_each_request(client):
    client.put("a", np.arange(4))
    client.put("i", np.array(5))
    for bounds, expected in [("wrap", 1), ("clip", 3), ("drop", 0)]:
        for _ in range(USES):
            client.call("eval", text="c = a[i]", bounds=bounds)
        assert client.fetch("c") == expected
    with pytest.raises(Refused, match="5"):
        client.eval("c = a[i]")


def test_each_run_ends_the_plans_of_its_target(client):
    i, expected = np.arange(3000) % 7, np.zeros(16)
    store(client, "i", i, PLAIN)
    client.put("a", expected)
    for step in range(1, USES + 1):
        client.eval("i += 1")
        expected[i + step] = np.arange(3000)
        replies = [
            client.call("scatter", op="set", target="a[i]", values="arange(3000)") for _ in range(2)
        ]
        assert [reply["planned"] for reply in replies] == [False, True]
        assert_same_values(client.fetch("a"), expected)


def counters(client):
    status = client.call("status")
    return status["cache_misses"], status["devices"][0]["mappings"], status["cache_hits"]


@pytest.fixture
def pooled():
    with Daemon(*WITH_SLABS) as daemon, daemon.connect() as client:
        yield client


def test_a_solvers_step_compiles_and_maps_nothing(pooled):
    client = pooled
    text = """t = fft(a * exp(1j * dt))
              s = sum(t[i] * w)
              add.at(g[i], t[:8] * dt)
              a[...] = ifft(t) + s / 1e3 + a[k]
              del t, s"""
    rng = np.random.default_rng(1)
    a, g, i = numbered((64,), "complex128"), np.zeros(64, complex), rng.integers(0, 64, 8)
    for name, array in {"a": a, "g": g, "i": i}.items():
        client.put(name, array)
    for step in range(12):
        if step == 2:
            misses, mappings, hits = counters(client)
        dt, w, k = rng.random(), rng.random(8), int(rng.integers(-64, 64))
        client.eval(text, dt=dt, w=w, k=k)
        t = np.fft.fft(a * np.exp(1j * dt))
        np.add.at(g, i, t[:8] * dt)
        a = np.fft.ifft(t) + np.sum(t[i] * w) / 1e3 + a[k]
    assert counters(client) == (misses, mappings, hits + 10)
    assert_near(client.fetch("a"), a, ulps=256)
    assert_near(client.fetch("g"), g, ulps=256)
    assert {entry["name"] for entry in client.call("list")} == {"a", "g", "i"}


def test_only_a_number_that_decides_a_shape_compiles_again(client):
    misses = counters(client)[0]
    for n, x in [(3, 1.5), (3, 2.5), (4, 2.5), (3, -1.0)]:
        assert_same_values(client.fetch("zeros(n + 0) + x", n=n, x=x), np.full(n, x))
    assert counters(client)[0] == misses + 2


def test_the_indices_of_a_gather_are_checked_until_they_change(client):
    def steps():
        reply = client.call("explain", method="eval", text="b = a[i]")
        return [step["step"] for step in reply["steps"]]

    client.eval("a = arange(9); i = a[::-1]")
    assert steps() == ["check", "map"]
    client.eval("b = a[i]")
    assert steps() == ["map"]
    client.eval("i[2] = 9")
    with pytest.raises(Refused, match="index 9 at position 2"):
        client.eval("b = a[i]")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("t = a + 1; u = t * t; b[...] = u - t; del t, u", [("map", 1000)]),
        ("a += 1; b += a", [("map", 1000)]),
        ("b[...] = a / sum(a); a *= sum(a)", [("reduce", 1000), ("map", 1000)]),
        ("a -= a[3] * 2", [("map", 1), ("map", 1000)]),
        ("c = i0(a)[:, None] * i0(a)", [("map", 1000), ("map", 1000000)]),
    ],
)
def test_work_is_shared_across_a_text(client, text, expected):
    client.eval("a = arange(1000) / 500; b = a * 2")
    steps = client.call("explain", method="eval", text=text)["steps"]
    assert [(step["step"], step["elements"]) for step in steps] == expected


def test_more_texts_and_names_than_are_kept(client):
    names = [f"a{n}" for n in range(20)]
    for name in names:
        client.put(name, np.ones(2))
    repeat(client, "c = " + " + ".join(names))
    for n in [*range(300)] * 2:
        client.eval(f"c += {n}")
    assert_same_values(client.fetch("c"), np.full(2, 20.0 + 299 * 300))
