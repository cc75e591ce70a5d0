"""Reductions, scans and transforms anywhere in a request: order, overlap, memory and limits."""

import numpy as np
import pytest

from expr_model import assert_near, check_near, numpy_value, refusal, small_numbers
from harness import Daemon
from storages import Storage, assert_same_values, store


@pytest.fixture
def a(client):
    array = small_numbers((4, 4))
    store(client, "a", array, Storage(pad=1))
    return array


@pytest.mark.parametrize(
    "text",
    [
        "sum(abs(fftshift(ifft2(a), axes=(0, 1))) ** 2, axis=0)",
        "(a - mean(a, 0)) / max(abs(a - mean(a, 1, keepdims=True)))",
        "a[argmax(abs(a), 0), argmin(a.real[argmax(a.imag, 1)], 1)]",
        "cumsum(a, 0)[(argmax(a.real, 1),) * 2] + zeros(fft(a).shape)",
        "argmax(cumsum(a.real, 1) + 0.5, 0) + sum(cumsum(a.imag, 1), 0)",
    ],
)
def test_stages_nest(client, a, text):
    check_near(client, text, {"a": a})


@pytest.mark.parametrize(
    "text",
    [
        *["a[0] = sum(a, 0)", "a[::-1] = cumsum(a, 0)", "a -= mean(a, 1)", "a[...] = sum(a)"],
        "a.imag[:, 1] = max(x, 1); a.T[::-1] = cumsum(x * 1j, 1)",
        "a[2:3] = sum(a * x, 0, keepdims=True)",
        "b = sum(a, 0); c = fft(a) * b; a[argmin(abs(x), 0)] = ifft(c)[0]",
    ],
)
def test_statements_read_before_they_write(client, a, text):
    x = small_numbers((4, 4), "float64", 1)
    client.eval(text, x=x)
    numpy_value("exec(text)", text=text, a=a, x=x)
    assert_near(client.fetch("a"), a)


def scatter_add(client, target, values, **args):
    return client.call("scatter", op="add", target=target, values=values, args=args)["strategy"]


def test_a_small_scatter_computes_its_stages_every_time(client):
    expected = np.zeros(8)
    client.put("t", expected)
    for seed in range(4):
        v = small_numbers((3, 8), "float64", seed)
        assert scatter_add(client, "t[argmax(v, 1)]", "sum(v, 1)", v=v) != "batch"
        np.add.at(expected, v.argmax(1), v.sum(1))
    assert_same_values(client.fetch("t"), expected)


def test_no_plan_outlives_the_indices_that_a_stage_reads_or_writes(client):
    expected = np.zeros(3000)
    client.put("t", expected)
    for seed in range(3):
        steps = small_numbers((3000,), "bool", seed)
        client.put("steps", steps)
        client.eval("i = cumsum(steps)")
        for target in ("t[i]", "t[cumsum(steps)]") * 2:
            scatter_add(client, target, "1")
            np.add.at(expected, steps.cumsum(), 1)
    assert_same_values(client.fetch("t"), expected)


@pytest.mark.parametrize(
    "text",
    [
        "a[0] = sum(x[i], 0)",
        "a[...] = cumsum(x[i], 0)",
        "a[...] = fft(x[i])",
        "b = x[i]; a = fft(x)",
    ],
)
def test_a_bad_index_stops_a_stage_that_writes_its_target(client, a, text):
    error = refusal(client.eval, text, x=a + 1, i=np.int64([0, 1, 2, 4]))
    assert error.kind == "bounds"
    assert_same_values(client.fetch("a"), a)


def test_temporaries_are_few_and_shared():
    """Each of these would need many times the memory if it kept all of them, or any that it need
    not have. cuFFT may take one array's worth as its work area."""
    a = small_numbers((256, 256))
    with Daemon("--memory", f"{a.nbytes * 11 // 2}") as daemon, daemon.connect() as client:
        client.put("a", a)
        client.eval("; ".join(["a += sum(cumsum(a, 0) * 0)"] * 12))
        client.eval("a[...] = " + "ifft(fft(" * 6 + "a" + "))" * 6)
        client.eval("b = " + " + ".join(["max(abs(fft(a))) + sum(a)"] * 12))
        assert_near(client.fetch("a"), a, ulps=64)
        assert client.fetch("sum(ones((2**9, 2**11), complex))") == 2**20
        error = refusal(
            client.fetch, "sum(" + " + ".join(f"cumsum(a + {k}, 0)" for k in range(6)) + ")"
        )
        assert error.kind == "no_memory"


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("sum(ones(2**40 + 1))", "limit"),
        ("sum(arange(2**21)[:, None] * arange(2**21), 0)[0]", "limit"),
        ("sum(ones(2**39)) + max(ones(2**39)) + min(ones(2))", "limit"),
        ("fft(ones(2), 2**50)[0]", "limit"),
        ("fft(ones(2**39))[0]", "no_memory"),
        ("cumsum(arange(2**39))[-1]", "no_memory"),
    ],
)
def test_too_much_is_refused_at_once(client, text, kind):
    assert refusal(client.fetch, text).kind == kind
    assert refusal(client.eval, f"b = 1; c = {text}").kind == kind
    assert client.call("list") == []


def test_the_deepest_and_the_longest(client):
    i = np.int64([1, -1])
    check_near(client, "cumsum(" * 64 + "i" + ")" * 64, i=i)
    check_near(client, "argmax(" * 32 + "i" + ") + i" * 32, i=i)
    assert client.fetch("i" + ".cumsum()" * 2048, i=i).tolist() == [1, 2047]


def test_a_repeated_tuple_cannot_double_the_work_at_each_level(client):
    text = "m[(" * 30 + "i" + ",) * 2]" * 30
    error = refusal(client.fetch, text, m=np.zeros((2, 2), "int64"), i=np.int64([0]))
    assert error.kind == "limit"


@pytest.mark.parametrize(
    "value", ["a / a[0, 0]", "a - a[1] * a[:, :1]", "a + a[a[0].argmax() % 8]"]
)
def test_a_write_stores_only_what_it_repeats_of_its_target(client, value):
    a = np.random.default_rng(0).normal(size=(8, 16))
    client.put("a", a)
    written = client.call("explain", method="eval", text=f"a[...] = {value}")["written_bytes"]
    assert written < 1.5 * a.nbytes
    client.eval(f"a[...] = {value}; a[0] = 1")
    assert np.array_equal(client.fetch("a"), np.r_[np.ones((1, 16)), eval(value)[1:]])


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(
    ("piece", "step"), [("cumsum(x, 1)", "scan"), ("x @ x", "matmul"), ("sum(y, 0)", "reduce")]
)
def test_a_stage_writes_its_part_of_a_concatenation(client, order, piece, step):
    x, y = small_numbers((70, 70)), small_numbers((3, 70, 70))
    for name, array in {"x": x, "y": y, "z": np.zeros((70, 140), complex)}.items():
        client.put(name, array, order=order)
    text = f"z = concatenate((x, {piece}), 1)"
    steps = client.call("explain", method="eval", text=text)["steps"]
    assert [row["step"] for row in steps] == ["map", step]
    client.eval(text)
    expected = eval(piece, vars(np) | {"x": x, "y": y})
    np.testing.assert_array_equal(client.fetch("z"), np.concatenate((x, expected), 1))
