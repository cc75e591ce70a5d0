"""Products agree with NumPy. Small whole numbers make their sums exact in any order."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from expr_model import check_fetch, check_near, numpy_value, refusal, shapes, small_numbers
from storages import DTYPES, Storage, storages, store

dtypes = st.sampled_from([*DTYPES, *DTYPES[:2] * 2])
lengths = st.sampled_from([2, 3, 9, 17, 4, 8, 1, 1, 0])


def same_numbers(actual, expected):
    """The sign of a sum that is zero depends on the order."""
    np.testing.assert_array_equal(actual, expected, strict=True)


def check(client, text, storage=None, /, **arrays):
    for name, array in arrays.items():
        store(client, name, array, storage or Storage())
    check_fetch(client, text, arrays, same_numbers)


@given(st.data(), st.integers(1, 7), storages)
def test_einsum(client, data, count, storage):
    extents = {
        letter: data.draw(lengths if letter < "c" else st.integers(1, 3)) for letter in "abcdZ"
    }
    arrays, terms = {}, []
    for name in "stuvwxy"[:count]:
        term = data.draw(st.lists(st.sampled_from(list(extents)), max_size=3))
        shape = [extents[letter] if data.draw(st.integers(0, 9)) < 9 else 1 for letter in term]
        if data.draw(st.integers(0, 3)) == 3:
            place = data.draw(st.integers(0, len(term)))
            term.insert(place, "...")
            shape[place:place] = data.draw(st.sampled_from([(), (2,), (3, 1), (3, 2)]))
        numbers = small_numbers(shape, data.draw(dtypes), len(terms))
        arrays[name] = np.asarray(numbers.real > -5, numbers.dtype) if len(terms) > 1 else numbers
        terms.append("".join(term))
    known = sorted({*"".join(terms)} - {"."})
    result = data.draw(st.permutations([*known, "..."]))[data.draw(st.integers(0, 3)) :]
    ending = data.draw(st.sampled_from([f" -> {''.join(result)}", ""]))
    check(client, f"einsum('{','.join(terms)}{ending}', {', '.join(arrays)})", storage, **arrays)


@given(st.data(), lengths, lengths, lengths, dtypes, dtypes, storages)
def test_products_of_two(client, data, m, n, k, first, second, storage):
    batches = st.sampled_from([(), (), (3,), (1,), (2, 1), (2, 3)])
    a = data.draw(batches) + data.draw(st.sampled_from([(m, k), (m, k), (k,), ()]))
    b = data.draw(batches) + data.draw(st.sampled_from([(k, n), (k, n), (k,), (n, k), ()]))
    arrays = {"a": small_numbers(a, first), "b": small_numbers(b, second, 1)}
    axes = data.draw(st.sampled_from([0, 1, 2, (-1, -2), ((-1,), (0,)), ((0, -1), (0, -2))]))
    for text in ("a @ b", "a.dot(b)", "inner(a, b)", "vecdot(a, b)", "vecdot(a, b, axis=-2)"):
        check(client, text, storage, **arrays)
    for text in ("outer(a, b)", "kron(a, b)", f"tensordot(a, b, {axes})", "matmul(b.mT, a.mT)"):
        check_fetch(client, text, arrays, same_numbers)


@given(shapes, dtypes, storages, st.integers(-5, 5), st.integers(-3, 2), st.integers(-3, 2))
def test_diagonals(client, shape, dtype, storage, offset, axis1, axis2):
    a = small_numbers(shape, dtype)
    for text in (f"diagonal(a, {offset}, {axis1}, {axis2})", f"a.trace({offset})", "trace(a)"):
        check(client, text, storage, a=a)


@given(st.data(), shapes, dtypes, st.booleans())
def test_norm(client, data, shape, dtype, keepdims):
    a = small_numbers(shape, dtype)
    store(client, "a", a, Storage())
    axis = data.draw(st.sampled_from([None, 0, -1, (1,), (0, 1), (-1, 0), (0, 0), (0, 1, 2)]))
    of_matrix = (isinstance(axis, tuple) and len(axis) == 2) or (axis is None and a.ndim == 2)
    for order in [
        "None",
        "'fro'",
        "1",
        "-1",
        "1e999",
        "-1e999",
        "0",
        "3",
        *["2"] * (not of_matrix),
    ]:
        text = f"norm(a, {order}, {axis}, {keepdims})"
        check_near(client, text, {"a": a, "norm": np.linalg.norm})


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a @ a", "(2, 3) and (2, 3) differ"),
        ("a @ 2", "0-d"),
        ("einsum('ii', a)", "axis 1 of shape (2, 3)"),
        ("einsum('i', a)", "1 subscripts"),
        ("einsum('ij,jk', a)", "for each operand"),
        ("einsum('ij', a, a)", "each of 2 operands"),
        ("einsum('ij->k', a)", "'k'"),
        ("einsum('ij->ii', a)", "'i'"),
        ("einsum('i...->i', a)", "'...'"),
        ("einsum('ij->i1', a)", "expected letters"),
        ("einsum(a, a)", "in quotes"),
        ("einsum('')", "1 to 64"),
        ("tensordot(a, a, 40)", "a count"),
        ("tensordot(a, a, ((0, 0), (0, 0)))", "twice"),
        ("norm(a, 2)", "only fro"),
    ],
)
def test_refusals(client, text, words):
    assert words in str(refusal(client.fetch, text, a=np.ones((2, 3))))


@pytest.mark.parametrize("count", [3, 9])
def test_the_order_is_chosen_by_cost(client, count):
    """From left to right, this would store 2**32 elements."""
    letters = "abcdefghij"[: count + 1]
    terms = [letters[i : i + 2] for i in range(count - 1)] + [letters[-2]]
    operands = ["ones((2**16, 4))", *["ones((4, 4))"] * (count - 3), "ones((4, 2**16))"]
    text = f"einsum('{','.join(terms)}', {', '.join(operands)}, ones(2**16))"
    assert client.call("explain", method="fetch", expr=text)["written_bytes"] < 2**22
    same_numbers(client.fetch(text), np.full(2**16, 2.0**16 * 4 ** (count - 2)))


def test_a_target_that_overlaps_its_source(client):
    a = small_numbers((20, 20))
    store(client, "a", a, Storage())
    client.eval("a @= a; a[::-1] = a.T @ a")
    same_numbers(client.fetch("a"), ((a @ a).T @ (a @ a))[::-1])


def steps(client, text):
    return [step["step"] for step in client.call("explain", method="eval", text=text)["steps"]]


@given(st.data(), dtypes, st.just(Storage()) | storages)
def test_matrices_of_several_tiles(client, data, dtype, storage):
    sides = st.sampled_from([33, 70, 2, 5, 16, 131])
    m, n, k = data.draw(sides), data.draw(sides | st.just(300)), data.draw(sides)
    batch = data.draw(st.sampled_from([1, 5]))
    extents = {"b": batch, "i": m, "j": n, "k": k}
    orders = ["".join(data.draw(st.permutations(term))) for term in ("bik", "bkj", "bij")]
    a, b, c = (small_numbers([extents[x] for x in order], dtype, len(order)) for order in orders)
    forms = st.sampled_from(["{}", "{}", "conj({})", "({} * {})", "{}[::-1]"])
    left, right = data.draw(forms).format("a", "a"), data.draw(forms).format("b", "b")
    if dtype == "bool":
        left, right = "a", "b"
    text = f"einsum('{orders[0]},{orders[1]}->{orders[2]}', {left}, {right})"
    for name, array in {"a": a, "b": b, "c": c * np.nan if c.dtype.kind in "fc" else c}.items():
        store(client, name, array, storage)
    client.eval(f"c[...] = {text}")
    same_numbers(client.fetch("c"), numpy_value(text, a=a, b=b))


@pytest.mark.parametrize(
    ("m", "n", "k", "dtype"),
    [(3, 9, 4099, "complex64"), (40, 33, 2051, "complex128"), (140, 600, 800, "complex64")],
)
def test_long_sums(client, m, n, k, dtype):
    a, b = small_numbers((m, k), dtype), small_numbers((n, k), dtype, 1)
    check(client, "a @ b.conj().T", a=a, b=b)


def test_no_precision_is_lost_and_nan_spreads(client):
    a = np.eye(64, dtype=np.float32)
    b = np.random.default_rng(0).standard_normal((64, 64)).astype(np.float32)
    b[3, 5] = np.nan
    check(client, "a @ b", a=a, b=b)


@pytest.mark.parametrize(
    ("text", "gate"),
    [
        *(
            (f"einsum('ij,ajb->aib', u, psi.reshape(-1, {d}, {after})).reshape(-1)", (d, d))
            for d, after in [(2, 1), (2, 2048), (4, 1), (4, 2), (16, 4), (16, 1)]
        ),
        ("einsum('ijkl,albkc->ajbic', u, psi.reshape(4, 2, 8, 2, -1)).reshape(-1)", (2,) * 4),
        ("(psi.reshape(-1, 8) @ u.T).reshape(-1)", (8, 8)),
    ],
)
def test_a_gate_is_one_pass_in_place(client, text, gate):
    psi, u = small_numbers((4096,), "complex64"), small_numbers(gate, "complex64", 1)
    store(client, "psi", psi, Storage())
    store(client, "u", u, Storage())
    assert steps(client, f"psi = {text}") == ["matmul"]
    client.eval(f"psi = {text}")
    same_numbers(client.fetch("psi"), numpy_value(text, psi=psi, u=u))


def test_a_gate_that_moves_elements_is_not_in_place(client):
    psi, u = small_numbers((4, 2048)), small_numbers((4, 4), seed=1)
    store(client, "psi", psi, Storage())
    client.eval("psi[:, ::-1] = u @ psi; psi = (u @ psi).T.reshape(4, -1)", u=u)
    same_numbers(client.fetch("psi"), (u @ (u @ psi)[:, ::-1]).T.reshape(4, -1))


def test_strided_matrices_are_not_copied(client):
    store(client, "a", small_numbers((100, 100)), Storage())
    for text in ("a @ a", "a.conj().T @ a", "a[1:, 2:] @ a[:, :98].T.conj()", "(a @ a).T"):
        assert steps(client, f"c = {text}") == ["matmul"], text


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
def test_stacks_of_small_matrices(client, dtype):
    a, b = small_numbers((3, 13, 7), dtype), small_numbers((3, 13, 7), dtype, 1)
    for text in ("a @ b.mT.conj()", "a.conj().mT @ b"):
        check(client, text, a=a, b=b)


@pytest.mark.parametrize("operands", ["f, conj(f)", "conj(f), f"])
def test_one_copy_serves_both_sides_of_a_correlation(client, operands):
    text = f"einsum('atf,btf->fab', {operands})"
    check(client, text, f=small_numbers((33, 35, 6)))
    assert steps(client, f"c = {text}") in (["map", "matmul"], ["matmul"])
