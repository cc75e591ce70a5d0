"""Names within a text: numbers, `del` and local names; and scatters as statements."""

import numpy as np
import pytest

from expr_model import NAMESPACE, refusal
from storages import assert_same_bits, assert_same_values


def names(client):
    return sorted(entry["name"] for entry in client.call("list"))


def test_a_name_given_a_number_is_that_number(client):
    client.put("a", np.ones(4, np.complex64))
    client.eval("d = 4; tol = 10**-d; step = 0.25; b = a * step; c = zeros(d); d += 1")
    assert_same_values(client.fetch("tol"), np.asarray(1e-4))
    assert_same_values(client.fetch("b"), np.full(4, 0.25, np.complex64))
    assert_same_values(client.fetch("c"), np.zeros(4))
    assert_same_values(client.fetch("d"), np.asarray(5))
    assert client.fetch("a * step").dtype == np.complex128  # in a later text it is an array


@pytest.mark.parametrize("text", ["2 ** k", "k ** -1", "k ** n", "(k + 5) ** k"])
def test_an_integer_has_no_negative_power(client, text):
    error = refusal(client.fetch, text, k=np.int64([1, -2]), n=-3)
    assert (error.kind, "negative" in error.message) == ("invalid", True)


@pytest.mark.parametrize("text", ["max(k[1], 0)", "min(k[:1], 0)", "max(3, 4)"])
def test_pythons_max_is_not_taken_for_numpys(client, text):
    assert "imum(x, y)" in refusal(client.fetch, text, k=np.int64([1, -2])).message


@pytest.mark.parametrize("text", ["x ** 0.5", "x ** p"])
@pytest.mark.parametrize("x", [np.complex64([-4, 9]), np.float64([-np.inf, -0.0, 4])])
def test_a_power_of_a_half_is_the_square_root(client, text, x):
    with np.errstate(invalid="ignore"):
        assert_same_values(client.fetch(text, x=x, p=0.5), np.sqrt(x))


def test_del_frees(client):
    client.eval("a = arange(3); b = a + 1; c = b + 1")
    assert refusal(client.eval, "del a, missing").kind == "not_found"
    assert refusal(client.eval, "del a; c = a").kind == "not_found"
    client.eval("b += a; del a, c; c = b * 1.5")
    assert names(client) == ["b", "c"]
    assert_same_values(client.fetch("c"), np.float64([1.5, 4.5, 7.5]))


def test_a_local_name_hides_an_array_and_is_gone_after_a_failure(client):
    client.eval("t = arange(3); a = t * 0; i = t + 1")
    client.eval("t = ones(3, int64); t[0] = 5; a += t; del t")
    assert refusal(client.eval, "u = a * a; a += u; a += u[i] + u; del u").kind == "bounds"
    assert names(client) == ["a", "i", "t"]
    assert_same_values(client.fetch("t"), np.arange(3))
    assert_same_values(client.fetch("a"), np.int64([30, 2, 2]))


@pytest.mark.parametrize("ufunc", ["add", "subtract", "multiply", "divide", "minimum", "maximum"])
def test_scatter_statements(client, ufunc):
    g, i, w = np.arange(1.0, 13).reshape(3, 4), np.int64([3, 0, 3]), np.float64([2, 4, 8])
    client.put("g", g)
    text = f"{ufunc}.at(g[:, i], w); {ufunc}.at(g, (i % 2, i), 4)"
    client.call("eval", text=text, args={"i": i, "w": w}, reproducible=True)
    getattr(np, ufunc).at(g, (slice(None), i), w)
    getattr(np, ufunc).at(g, (i % 2, i), 4)
    assert_same_bits(client.fetch("g"), g)


@pytest.mark.parametrize(
    "text",
    [
        "t = fftshift(fft(a)); a[...] = 0; b = ifft(t); del t",
        "t = fftshift(fft(a)).astype(complex128); a *= 2; b = ifft(t); del t",
        "a, t = (a * 0, fftshift(fft(a))); b = ifft(t); del t",
        "t = fftshift(exp(a)); c = fftshift(exp(a)) * ones((999, 1)); a *= 2; b = fft(t); del t",
        "a = a[:2] * 1; a, b = ([a[1], a[0]], [a[0], a[1]])",
    ],
)
def test_a_value_is_of_its_operands_before_a_later_write(client, text):
    expected = NAMESPACE | {"a": np.exp(1j * np.arange(64.0) ** 2)}
    client.put("a", expected["a"])
    client.eval(text)
    exec(text, expected)
    np.testing.assert_allclose(client.fetch("b"), expected["b"], atol=1e-12)


def test_unpacking_keeps_half_precision(client):
    client.eval("a = arange(2); b = a + 5; a, b = (b.astype(complex32), a.astype(bcomplex32))")
    assert {x["name"]: x["dtype"] for x in client.call("list")} == {
        "a": "complex32",
        "b": "bcomplex32",
    }
    assert_same_values(client.fetch("b"), np.complex64([0, 1]))


SHUFFLED = "ones_of_many_axes" + ".T.reshape((4,) * 6).T.reshape((2,) * 12)" * 60


@pytest.mark.parametrize(
    "text",
    [
        f"a = {'sinc(' * 7}a{')' * 7}\n" * 1300,
        f"t = {SHUFFLED}\n" + f"b = t{' + t' * 400}\n" * 35 + "del t",
    ],
    ids=["definitions", "views"],
)
def test_a_short_text_cannot_expand_to_minutes_of_compiling(client, text):
    client.eval("a = ones(4); ones_of_many_axes = ones((2,) * 12)")
    error = refusal(client.eval, text)
    assert (error.kind, "split it into" in error.message) == ("limit", True)
    assert_same_values(client.fetch("a"), np.ones(4))
