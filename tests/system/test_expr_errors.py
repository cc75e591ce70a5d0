"""Bad text gets a message that says where and why, and the limits are where the manual says."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from expr_model import check_fetch, numbered, refusal
from harness import Refused

ARGS = {"i": np.int64([0, 1]), "n": 2}


@pytest.fixture
def a(client):
    array = numbered((2, 3))
    client.put("a", array)
    return array


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "column 1: expected an operand, found the end of the text"),
        ("a +", "column 4: expected an operand, found the end of the text"),
        ("a + * 2", "column 5: expected an operand, found '*'"),
        ("(a + 1", "column 7: expected ')'"),
        ("a[0", "column 4: expected ']'"),
        ("a[]", "column 3: expected an operand, found ']'"),
        ("a[1:2:3:4]", "column 8: expected ']', found ':'"),
        ("abs(a a)", "column 7: expected ',' or ')', found 'a'"),
        ("a a", "column 3: expected an operator or the end of the text, found 'a'"),
        ("a $ a", "column 3: expected an operator or the end of the text, found '$'"),
        ("a \0", "column 3: expected an operator or the end of the text, found '?'"),
        ("a × 2", "column 3: expected an operator"),
        ("a = 1", "column 3: expected an operator or the end of the text, found '='"),
        ("a.", "column 3: expected a name after '.'"),
        ("a +\n  )", "line 2, column 3: expected an operand, found ')'"),
        ("2a", "column 1: expected a number, found '2a'"),
        ("1 + 1e", "column 5: expected a number, found '1e'"),
        ("1__0", "expected a number"),
        ("0x", "expected a number"),
        ("0b12", "expected a number"),
        ("012", "leading zeros"),
        ("a.astype('int64)", "column 10: expected a closing quote"),
        ("0 < n < 3", "column 7: comparisons do not chain"),
        ("i and i", "column 3: expected an operator or the end of the text, found 'and': use &"),
        ("(i or i)", "found 'or': use &, | and ~"),
        ("not i", "found 'not': use &, | and ~"),
        ("1 if n else 2", "use where"),
        ("a[:i.sum()]", "an integer made of literals, scalars and shapes, found an array"),
        ("1 + (a + i)", "column 8: shapes (2, 3) and (2,) do not broadcast together"),
        ("a % 2", "column 3: '%' does not take complex128 operands"),
        ("floor(a)", "column 1: 'floor' does not take complex128 operands"),
        ("-(i > 0)", "use ^ or ~"),
        ("n // 0", "column 3: a number is divided by zero"),
        ("2 * frobnicate(a)", "column 5: unknown function 'frobnicate'"),
        ("a.flat", "column 3: unknown attribute 'flat'"),
        ("a.conj", "expected '(' after .conj"),
        ("abs(a, a)", "abs takes 1 argument, not 2"),
        ("where(a)", "where takes 3 arguments, not 1"),
        ("zeros(2, kind=1)", "zeros has no keyword 'kind'"),
        ("zeros(2, shape=2)", "zeros is given 'shape' twice"),
        ("zeros(dtype=bool)", "zeros needs its argument 'shape'"),
        ("zeros(dtype=bool, 2)", "expected keywords alone"),
        ("a.reshape(6, order='F')", "no keyword 'order'"),
        ("a.astype('int8')", "unknown dtype 'int8'"),
        ("a.reshape(4, -1)", "cannot reshape (2, 3) into (4, -1)"),
        ("a.shape", "expected an array or a number, found a tuple"),
        ("a + None", "expected an array or a number, found None"),
        ("x" * 65, "longer than 64 characters"),
    ],
)
def test_bad_expressions(client, a, text, message):
    error = refusal(client.fetch, text, **ARGS)
    assert error.kind == "invalid"
    assert message in error.message


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" ; ", "column 4: expected a statement"),
        ("a + 1", "column 3: expected an array, or a view of one, to write to"),
        ("a", "column 2: expected '=', '+=' or another assignment"),
        ("a = b = 1", "column 7: expected an operator or the end of the statement, found '='"),
        ("a = 1 +\n2", "line 1, column 8: expected an operand, found the end of the line"),
        ("pi = 3", "to write to"),
        ("a.conj()[0] = 1", "to write to"),
        ("a.astype(complex128)[0] = 1", "to write to"),
        ("a.real.imag = 1", "not a view of an array"),
        ("a.shape[0] = 1", "not a view of an array"),
        ("i[0] = 1", "cannot write to 'i'"),
        ("n += 1", "cannot write to 'n'"),
        ("a[i] += 1", "column 6: '+=' through an index array would silently drop duplicates"),
        ("a[:, i] += 1", "use add.at"),
        ("a[i] *= 2", "use multiply.at"),
        ("a[i][0] = 1", "index arrays must be in a target's last subscript"),
        ("a[i].real = 1", "as in a.real[i]"),
        ("del a[0]", "column 6: del takes whole arrays"),
        ("add.at(a, 1)", "column 1: a scatter takes (a[i], values) or (a, i, values)"),
        ("np.add.at(a + 1, i, 1)", "column 13: expected an array, or a view of one"),
        ("a.real = a", "cannot cast complex128 to float64 under same_kind"),
        ("a[i] = ones(2)", "cannot broadcast shape (2,) to the target's shape (2, 3)"),
    ],
)
def test_bad_statements(client, a, text, message):
    error = refusal(client.eval, text, **ARGS)
    assert error.kind == "invalid"
    assert message in error.message
    assert np.array_equal(client.fetch("a"), a)


def test_no_word_is_reserved(client):
    client.eval("del = arange(3); add = del + 1; del[0] = 5; add += del")
    assert client.fetch("add").tolist() == [6, 3, 5]


def test_other_kinds_of_error(client, a):
    error = refusal(client.fetch, "a + missing")
    assert (error.kind, error.message[:10]) == ("not_found", "column 5: ")
    assert "'missing'" in error.message
    for text in ("sum(a, dtype=complex32)", "arange(2, dtype='bcomplex32')"):
        assert "nothing is computed in" in refusal(client.fetch, text).message
    assert "unknown function" in refusal(client.fetch, "round_to_odd(a)").message


TOKENS = """a a i n 0 1 -1 2.5 1j 9223372036854775807 None ... True int32 'bool' ( ( ) ) [ [ ] ] , ,
: : + - * ** // < & ~ << = += .T .real .shape .size .reshape( .transpose( .astype( .conj() abs(
where( arange( zeros( dtype= ; # ' . $"""


token_runs = st.lists(st.sampled_from(TOKENS.split()), max_size=12)


@given(st.lists(token_runs, min_size=20, max_size=20))
def test_any_run_of_tokens_is_typed_or_refused(client, a, runs):
    for tokens in runs:
        try:
            # With at_most, a result is described but never computed.
            reply = client.call("fetch", expr=" ".join(["a", *tokens]), args=ARGS, at_most=0)
        except Refused as error:
            reply = error.kind
        assert not isinstance(reply, str) or reply in ("invalid", "bounds", "limit")


def assert_limit(error, figure):
    assert error.kind == "limit"
    assert figure in error.message


NESTINGS = {
    "parentheses": lambda n: "(" * n + "i" + ")" * n,
    "calls": lambda n: "abs(" * n + "i" + ")" * n,
    "gathers": lambda n: "i[" * n + "i" + "]" * n,
    "signs": lambda n: "-" * n + "i",
    "powers": lambda n: "i" + " ** 1" * n,
    "squares": lambda n: "(" * n + "i" + ") ** 2" * n,
}


@pytest.mark.parametrize("nest", NESTINGS.values(), ids=NESTINGS)
def test_nesting(client, nest):
    # A check of each of 64 gathers would be 64 kernels, and wrap needs none.
    reply = client.call("fetch", expr=nest(64), args=ARGS, bounds="wrap")
    assert reply.tolist() == [0, 1]
    for depth in (65, 5000):
        assert_limit(refusal(client.fetch, nest(depth), **ARGS), "64")


@pytest.mark.parametrize(("link", "factor"), [(" + a", 2049), (".T", 1), ("[...]", 1)])
def test_a_chain_is_not_nesting(client, a, link, factor):
    client.eval("b = a" + link * 2048)
    assert np.array_equal(client.fetch("b"), a * factor)
    assert_limit(refusal(client.fetch, "a" + link * 2049), "2048")


@pytest.mark.large
def test_a_chain_of_gathers(client):
    args = {"i": np.int64([1, 2, 0])}
    reply = client.call("fetch", expr="i" + "[i]" * 2048, args=args, bounds="clip")
    assert reply.tolist() == [0, 1, 2]


def test_each_statement_has_its_own_operations(client):
    client.eval("; ".join(["b = 0" + " + 1" * 2048] * 3))
    assert client.fetch("b") == 2048


def test_the_length_of_the_text(client):
    assert client.fetch("7".ljust(65536)) == 7
    assert_limit(refusal(client.fetch, "7".ljust(65537)), "65536")


def test_the_instructions_of_one_expression(client):
    """Few operations, but each reshape takes 15 divisions and puts their results together."""
    text = "arange(2**16)" + f".reshape{(2,) * 16}.T.reshape(-1)[::-1]" * 300
    assert_limit(refusal(client.fetch, text), "16384")


def test_the_number_of_axes(client, a):
    check_fetch(client, f"a[{'None, ' * 30}]", {"a": a})
    for text in (f"a[{'None, ' * 31}]", "zeros((1,) * 33)", "a[zeros((1,) * 32, int64)]"):
        assert_limit(refusal(client.fetch, text), "32")


@pytest.mark.parametrize(
    "text",
    [
        "zeros((2**40, 2**40))",
        "arange(2**30)[:, None] + arange(2**30)",
        "arange(2**62)",
        "arange(inf)",
        "zeros(1).reshape(2**62, 2**62, 16)",
        "zeros((2, 2**30))[zeros(2**30, int64)]",
    ],
)
def test_shapes_too_large_to_count(client, text):
    assert_limit(refusal(client.fetch, text), "2^56")
