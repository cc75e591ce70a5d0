"""searchsorted, nonzero and clip, and what a text can do once a shape depends on data."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from expr_model import check_fetch, numpy_value, refusal, shapes, small_numbers
from storages import DTYPES, assert_same_values, storages, store

dtypes = st.sampled_from(DTYPES)


@given(st.integers(0, 70), dtypes, shapes, dtypes, storages, st.sampled_from(["left", "right"]))
def test_searchsorted(client, length, dtype, shape, sought_dtype, storage, side):
    a = np.sort(small_numbers((length,), dtype))
    store(client, "a", a, storage)
    v = small_numbers(shape, sought_dtype, 1)
    check_fetch(client, f"searchsorted(a, v, side={side!r})", {"a": a}, v=v)


@pytest.mark.parametrize("side", ["left", "right"])
def test_nan_sorts_last(client, side):
    reals = [-np.inf, 0.0, 1.0, np.inf, np.nan]
    for values in (reals, [complex(*parts) for parts in itertools.product(reals, reals)]):
        v = np.array(values)
        check_fetch(client, f"searchsorted(a, v, {side!r})", a=np.sort(v.repeat(2)), v=v)


@pytest.mark.parametrize(
    "text",
    [
        *["searchsorted(f, 0.1)", "searchsorted(i, 2**40)", "searchsorted(i[None], 1)"],
        *["searchsorted(i, 1, None)", "searchsorted(i, 1, 'middle')", "i[::2].searchsorted(f * 9)"],
        *["searchsorted(cumsum(f), arange(600) / 99)", "clip(i, 1, 3)", "clip(i, 3, 1)", "clip(i)"],
        *["clip(i, 1)", "clip(i, None, 2.5)", "clip(i, min=1)", "clip(i, 1, 2, max=3)"],
        *["clip(f, 0, nan)", "clip(i, -2**40, 2**40)", "clip(i, 2**40, None)", "clip(2, f, 1)"],
        *["clip(i > 1)", "clip(i > 1, 0, 1)", "clip(f * 1j, 0.2j, i[:, None])"],
    ],
)
def test_arguments(client, text):
    check_fetch(client, text, f=np.float32([0.1, 0.5, 3]), i=np.arange(5, dtype="int32"))


@given(shapes, dtypes, storages, st.sampled_from(["a", "a.real > 3", "a != a", "a.T == a.T"]))
def test_nonzero(client, shape, dtype, storage, mask):
    a = small_numbers(shape, dtype)
    store(client, "a", a, storage)
    expected = numpy_value(mask, a=a)
    client.eval(f"flat = flatnonzero({mask})")
    assert_same_values(client.fetch("flat"), np.flatnonzero(expected))
    names = [f"i{axis}" for axis in range(a.ndim)]
    if names:
        client.eval(f"{', '.join(names)}, = nonzero({mask})")
        for name, places in zip(names, np.nonzero(expected), strict=True):
            assert_same_values(client.fetch(name), places)


def test_later_statements_know_the_count(client):
    x = small_numbers((90, 100), "int64")
    client.eval(
        "a = x * 2; (i, j) = nonzero(a > 4); v = a[i, j] + x[i, j]\n"
        "i = flatnonzero(v > 20); w = zeros(i.size); w[::i.size // 100] = 1; last = v[i[-1]]",
        x=x,
    )
    v = 3 * x[x > 2]
    assert_same_values(client.fetch("v"), v)
    assert_same_values(client.fetch("i"), np.flatnonzero(v > 20))
    assert client.fetch("w").shape == (np.sum(v > 20),)
    assert client.fetch("last") == v[v > 20][-1]


def test_the_mask_may_be_a_target(client):
    client.put("i", np.int64([[0, 5], [7, 0]]))
    client.eval("i, j = nonzero(i)")
    client.eval("j[...] = flatnonzero(j + 1)")
    assert [client.fetch(name).tolist() for name in "ij"] == [[0, 1], [0, 1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("b = nonzero(a)", "a name for each of 2 items"),
        ("b, c, d = nonzero(a)", "a name for each of 2 items"),
        ("b, = nonzero(a[0, 0])", "use flatnonzero"),
        ("b, c = a", "only be given a tuple"),
        ("b, c += nonzero(a)", "only be given a tuple"),
        ("b, a[0] = nonzero(a)", "expected names alone"),
        ("b = flatnonzero(a, a)", "takes 1 argument"),
        ("b = flatnonzero(a); a[...] = 0; c = b.reshape(2, -1)", "statement 3"),
        ("a[...] = 5; b = flatnonzero(a); c = missing", "statement 3"),
        ("a[...] = 5; b = flatnonzero(a); c = b[:1] + a % 1j", "statement 3"),
    ],
)
def test_refusals_that_change_nothing(client, text, message):
    a = np.eye(3)
    client.put("a", a)
    assert message in refusal(client.eval, text).message
    assert [entry["name"] for entry in client.call("list")] == ["a"]
    assert_same_values(client.fetch("a"), a)


def test_an_error_that_depends_on_a_late_count_leaves_the_earlier_statements(client):
    error = refusal(client.eval, "a = arange(6); b = flatnonzero(a); c = b + zeros(3)")
    assert error.message.startswith("statement 3")
    assert [entry["name"] for entry in client.call("list")] == ["a"]
