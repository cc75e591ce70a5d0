"""`fuse`: when it traces again, and that it never gives a stale answer."""

import sys
import types

import numpy as np
import pytest

from package import assert_same, cxclient

VALUES = np.arange(8.0)
SCALE = 2


@pytest.fixture
def cx(client, daemon):
    with cxclient.connect(daemon.socket) as connection:
        yield connection


def runs(function, calls):
    """Gives the calls' results, and how often the function's Python ran for them."""
    fused, count = cxclient.fuse(function), []
    sys.setprofile(
        lambda f, event, _: count.append((f.f_code, event) == (function.__code__, "call"))
    )
    try:
        return [fused(*arguments) for arguments in calls], sum(count)
    finally:
        sys.setprofile(None)


def check(cx, function, calls, traces):
    """Each call takes the arrays `a` and `b`, and gives the arguments."""
    ours, theirs = (cx.put("a", VALUES), cx.asarray(-VALUES)), (VALUES.copy(), -VALUES)
    results, count = runs(function, (call(*ours) for call in calls))
    expected = [function(*call(*theirs)) for call in calls]
    for got, wanted in zip((*results, *ours), (*expected, *theirs), strict=True):
        np.testing.assert_allclose(np.asarray(got), wanted, 1e-14, strict=True)
    assert count == traces


def test_new_numbers_views_and_data_trace_nothing(cx):
    def step(x, h, dt, i):
        x[i] += isinstance(dt, float)
        return x[i : i + 2] * np.exp(-1j * dt / 2) + h * (dt > 0)

    calls = [lambda a, b, n=n: (a[n : n + 5], VALUES[n : n + 2], 0.1 * n, n) for n in (1, 2, 3)]
    check(cx, step, calls, 1)


def test_a_number_that_decides_a_shape_or_a_branch_traces_again(cx):
    def step(x, n, sign):
        return x[:n] * (1 if sign > 0 else -1) + sum(range(n))

    cases = [(2, 1.0), (3, 1.0), (2, 5.0), (2, -1.0), (3, 2.0)]
    check(cx, step, [lambda a, b, case=case: (a, *case) for case in cases], 3)


def test_shapes_dtypes_and_overlap_are_the_key(cx):
    def step(x, y):
        x += 1
        return x * y

    calls = [lambda a, b: (a, b), lambda a, b: (b, a), lambda a, b: (a, a), lambda a, b: (b, b)]
    calls += [lambda a, b: (a[1:], a[:-1]), lambda a, b: (a, b.astype("f4"))]
    check(cx, step, calls, 4)


def test_a_call_is_one_request_and_stores_no_result_that_is_assigned(cx, client):
    fast = cxclient.fuse(lambda psi, dt: np.fft.ifft(np.fft.fft(psi * np.exp(-1j * dt))))
    psi = cx.put("psi", VALUES + 0j)
    for _ in range(2):
        before = client.call("status")["requests"]
        with cx.batch():
            for step in range(10):
                psi[...] = fast(psi, 0.1 * step)
    status = client.call("status")
    assert (status["requests"] - before, status["arrays"]) == (10 + 3, 1)  # describe, sync, status
    np.testing.assert_allclose(np.asarray(psi), VALUES * np.exp(-9j), atol=1e-12)


def test_it_notices_what_the_function_names(cx, monkeypatch):
    shift, table, settings = 1, np.ones(8), types.SimpleNamespace(power=[1])
    other, a = cx.put("other", VALUES), cx.asarray(VALUES)

    def helper(x):
        return x * SCALE

    def step(x):
        return helper(x) ** settings.power[0] + shift * table + other

    fast = cxclient.fuse(step)

    def agree(x=a):
        for _ in range(2):
            assert_same(fast(x), step(x))

    agree(other)
    agree()
    shift = 3
    agree()
    table[2] = 7
    agree()
    settings.power[0] = 2
    agree()
    monkeypatch.setitem(globals(), "SCALE", 5)
    agree()
    cx.put("other", [1j])
    agree()


def test_random_numbers_are_never_frozen(cx):
    generator, a = np.random.default_rng(0), cx.asarray(VALUES)
    for step in (lambda x: x + generator.random(), lambda x: x + np.random.default_rng().random()):
        fast = cxclient.fuse(step)
        assert fast(a)[0] != fast(a)[0]


@pytest.mark.parametrize("look", [bool, float, np.asarray, str])
def test_reading_data_raises(cx, look):
    with pytest.raises(TypeError, match="branch"):
        cxclient.fuse(lambda x: look(x.sum() > 0))(cx.asarray(VALUES))


def test_each_call_has_results_of_its_own(cx):
    fast = cxclient.fuse(lambda x, n: {"made": cx.asarray(VALUES), "pair": (x, n + 1)})
    a = cx.asarray(VALUES)
    results = [fast(a, n) for n in range(3)]
    results[1]["made"] += 1
    assert [float(each["made"][0]) for each in results] == [0, 1, 0]
    assert all(each["pair"][0] is a for each in results)
    assert [(type(n), n) for n in (each["pair"][1] for each in results)] == [
        (int, n) for n in (1, 2, 3)
    ]
