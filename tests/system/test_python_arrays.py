"""NumPy's code on resident arrays: values, errors, and the requests that it takes."""

import copy
import pickle

import numpy as np
import pytest

from harness import WITH_SLABS, Daemon
from package import assert_same, cxclient

pytestmark = pytest.mark.filterwarnings("error::cxclient.HostCopyWarning")

VALUES = np.arange(12).reshape(3, 4) * (1 + 2j) - 3


@pytest.fixture(scope="module")
def daemon():
    with Daemon(*WITH_SLABS) as running:
        yield running


@pytest.fixture
def cx(client, daemon):
    with cxclient.connect(daemon.socket) as connection:
        yield connection


@pytest.fixture
def requests(client):
    """Gives the number since it was last called."""
    seen = [client.call("status")["requests"]]

    def count():
        seen.append(client.call("status")["requests"])
        return seen[-1] - seen[-2] - 1

    return count


def outcome(code, a):
    names = {"np": np, "copy": copy, "a": a, "h": VALUES.copy()}
    *statements, expression = code.split("; ")
    exec("\n".join(statements), names)
    return eval(expression, names)


@pytest.mark.parametrize(
    "code",
    [
        "a[0][1] = 5; a[1].fill(7); a",
        "b = copy.copy(a); b += 1; a - b",
        "a == 0",
        "2 ** abs(a.real.astype('i4')) // 3 % 5 << 1",
        "h * a - np.float32(2) / (a.astype('c8') + 1j)",
        "a.real.astype('f4') + np.arange(4, dtype='i1')",
        "np.fft.ifftn(np.fft.fft2(a, (4, 8)), norm='ortho')",
        "a.sum(0) + np.mean(a, axis=(0, 1), keepdims=True) + np.add.reduce(a)",
        "s = a.sum(); t = s; s += 1; t",
        "s = a.sum(); s[...][...] = 0; s[None][0] = 1; r = s.real; r += 1; s",
        "s = a[0, 1]; a[0] = 0; s",
        "a.T.reshape(-1)[0] = 9; a.reshape(-1)[1] = 8; a.ravel()[2] = 7; a[:, 1].ravel()[1] = 6; a",
        "np.moveaxis(a, 0, 1)[1] = 0; np.flip(a)[0, 0] = 1; np.split(a, 2, 1)[1][1] = 2; a",
        "for row in a: row *= row[1]; a",
        "for _ in range(3000): a = a[::-1].reshape(3, 4); a",
        "a[a.real > 2] = 0; a[a.imag > 2] *= 2; a",
        "a[abs(a) > 9]",
        "a[np.array([True, False, True]), 1:]",
        "a[None, [0, 2], ..., 1]",
        "np.multiply.at(a, ([0, 0], a.real.argmin(1)[:2]), 2j); a",
        "np.exp(a * 0, out=a[::-1]); np.add(a, 1, out=a, where=h.real > 0); a",
        "h += a; h",
        "k = a.real.astype(int); k[0] = 2.5; m = k > 0; m[0] = 2; k * m",
        "np.zeros_like(a, 'f4') + np.full_like(a, 2j) + np.arange(4, like=a)",
        "np.clip(a.real, 0, 4) + np.roll(a, 1, 1) + np.where(a.imag > 4, 1, a)",
        "a @ a.T.conj() + np.einsum('ij,kj->ik', a, h) + np.linalg.norm(a)",
        "np.concatenate([a, h]) + np.stack([a[0]] * 6) + np.multiply.outer(np.ones(6), a[0])",
        "np.stack(np.unique(a.real // 3, return_counts=True))",
        "b = a.real.copy(); b[::-1].sort(0); b",
        "np.pad(a, ((1, 0), (0, 2))) + np.tile(np.take(a, [0, 5]), (4, 3)) + np.eye(4, 6, like=a)",
        "np.repeat(a, a.real.argmax(1), 0) + np.median(a.real) + np.isin(a.real, [1, 2]).sum()",
        "np.allclose(a, h), int(a.real[1, 1]), complex(a[0, 1]), range(a.real.argmax()).stop",
    ],
)
def test_the_answer_is_numpys(cx, code):
    got, expected = outcome(code, cx.put("a", VALUES)), outcome(code, VALUES.copy())
    np.testing.assert_allclose(np.asarray(got), expected, 1e-6, 1e-12, strict=True)


@pytest.mark.parametrize(
    "code",
    [
        "a + a.T",
        "a[3]",
        "a[0, 0, 0]",
        "a[[0, 3]]",
        "a[[0, 1], [0, 1, 2]]",
        "a[1.5]",
        "a[h[0].real > 0]",
        "a.reshape(5)",
        "a.sum(2)",
        "a // 2",
        "a[0] = a; a",
        "a[0] += a; a",
        "a.real += 1j; a",
        "a.real.astype('i4') + 2**40",
        "a.real.imag[0] = 1; a",
        "np.broadcast_to(a, (2, 3, 4))[0] = 1; a",
        "bool(a)",
        "hash(a)",
    ],
)
def test_an_error_is_numpys_and_at_its_line(cx, code):
    with pytest.raises((ValueError, IndexError, TypeError, OverflowError)) as expected:
        outcome(code, VALUES.copy())
    kind = TypeError if isinstance(expected.value, TypeError) else expected.type
    with pytest.raises(kind):
        outcome(code, cx.asarray(VALUES))


@pytest.mark.parametrize("is_sent", [False, True])
def test_an_error_in_the_data_names_its_line_and_spoils_only_what_follows(cx, is_sent):
    named, a, i = cx.put("a", VALUES), cx.asarray(VALUES), cx.asarray([1, 7])

    def program():
        before = a * 2
        rows = a[i]
        after = rows * 2
        for _ in range(30 * is_sent):
            after = after * 2
        return before, after

    a * 2  # or the daemon would be asked its type, which waits
    before, after = program()
    line = program.__code__.co_firstlineno + 2
    with pytest.raises(IndexError, match=f"test_python_arrays.py:{line}: index 7"):
        named[:2] = after
    assert_same(before + named, 3 * VALUES)
    with pytest.raises(cxclient.AbortedError, match=f"no value.*:{line}"):
        np.asarray(after)


def test_what_assumes_a_replaced_array_raises(cx, client):
    a = cx.put("a", np.arange(6))
    for replacement in (np.arange(7), np.arange(6.0)):
        cx.put("a", np.arange(6))
        view, pending = a[1:], a * 2
        client.put("a", replacement)
        for use in (lambda: np.asarray(pending), lambda: np.asarray(view), lambda: view.fill(0)):  # noqa: B023
            with pytest.raises(ValueError, match="replaced"):
                use()
        assert_same(a + 0, replacement)


def test_a_write_is_one_request_and_a_result_none(cx, requests):
    a = cx.alloc("a", 5)
    counts = []
    for _ in range(2):
        a[1:] += 1
        a[3] *= 2
        a[...] = np.fft.fft(a * 2) + abs(a).sum()
        counts.append(requests())
    assert (a[1:] * 2).shape == (4,)
    assert (counts[1], requests()) == (3, 0)


def test_a_missing_function_runs_on_the_host_and_cannot_write(cx):
    a = cx.put("a", np.eye(2) * 4)
    with pytest.warns(cxclient.HostCopyWarning, match="inv") as caught:
        results = [np.linalg.inv(a) for _ in range(2)]
    assert [each.filename for each in caught] == [__file__]
    assert_same(results[1] * a, np.eye(2))
    for write in (lambda: np.fill_diagonal(a, 1), lambda: a.put(0, 1), lambda: a.partition(0)):
        with pytest.raises(ValueError, match="read-only"):
            write()
    with pytest.raises(NotImplementedError, match=r"negative\.at"):
        np.negative.at(a, [0])


@pytest.mark.parametrize("wrap", [lambda function: function, cxclient.fuse])
def test_non_uniform_ffts(cx, wrap):
    random = np.random.default_rng(0)
    points, c = random.uniform(-3, 3, 50), random.normal(size=100).view(complex)
    waves = np.exp(1j * np.outer(np.arange(-8, 8), points))

    @wrap
    def transforms(grid, points, c):
        f = cxclient.nufft1(points, c, 16, eps=1e-9)
        cxclient.nufft_spread(grid, points, c, eps=1e-9)
        return f, cxclient.nufft_finish(grid, 16), cxclient.nufft2(points, f, eps=1e-9)

    for grid in (cx.alloc("grid", 32), cx.xp.zeros(32, complex)):
        expected = waves @ c, waves @ c, waves.conj().T @ waves @ c
        for got, wanted in zip(transforms(grid, cx.asarray(points), c), expected, strict=True):
            np.testing.assert_allclose(np.asarray(got), wanted, atol=1e-5)
    with pytest.raises(ValueError, match="eps"):
        np.asarray(cxclient.nufft_finish(cx["grid"], 16, eps=1e-3))


def test_pickles_refer_to_named_arrays_and_hold_others(cx):
    a = cx.put("a", VALUES)
    whole, view, result = pickle.loads(pickle.dumps((a, a[1:].real, a * 2)))
    view += 1
    assert_same(whole, VALUES + np.c_[[0, 1, 1]])
    assert_same(result, VALUES * 2)


def test_print_fetches_only_what_it_shows(cx):
    for values in (VALUES, np.float32(0.1), np.arange(8e5).reshape(2, 4000, 100)):
        a = cx.put("a", values)
        before = cx.status()["devices"][0]["downloaded_bytes"]
        assert str(a) == str(values)
        assert cx.status()["devices"][0]["downloaded_bytes"] - before < 1000
    assert f"{a[0, 0, 5]:.2f}" == "5.00"


def test_a_result_is_exported_and_then_never_reused(cx):
    if cx.asarray(0).device != "cpu":
        pytest.skip("NumPy maps only the host's memory")
    a = cx.asarray(VALUES)
    tensor = np.from_dlpack(a * 2)
    assert_same(a * 3, VALUES * 3)
    assert_same(tensor, VALUES * 2)
    for take in (lambda x: x[1:, ::2].T, lambda x: x.reshape(2, -1)[1, None], lambda x: x[3:]):
        assert_same(np.from_dlpack(take(a)), take(VALUES))
    for view in (a[::-1], a[1:].imag, np.diagonal(a), cx.put("a", VALUES, pad=1)[1]):
        with pytest.raises(BufferError, match="view"):
            np.from_dlpack(view)
        assert_same(np.from_dlpack(view, copy=True), view)
    np.from_dlpack(a[2, 1:])[0] = 7
    assert a[2, 1] == 7


def test_a_batch_of_non_uniform_ffts_and_a_cleared_grid(cx):
    rng = np.random.default_rng(0)
    x, c = rng.uniform(-3, 3, 40), rng.normal(size=(2, 40)) + 0j
    waves = np.exp(1j * np.outer(x, np.arange(-3, 4)))
    points, grid = cx.asarray(x), cx.alloc("grid", (2, 16))
    cxclient.nufft_spread(grid, points, c, eps=1e-9)
    for f in (cxclient.nufft1(points, c, 7, eps=1e-9), cxclient.nufft_finish(grid, 7)):
        np.testing.assert_allclose(np.asarray(f), c @ waves, atol=1e-7)
    both = cxclient.fuse(lambda k, c: cxclient.nufft2(k, cxclient.nufft1(k, c, 7)))
    for _ in range(2):
        expected = c @ waves @ waves.conj().T
        np.testing.assert_allclose(np.asarray(both(points, cx.asarray(c))), expected, atol=1e-3)
    grid[...] = 0
    cxclient.nufft_spread(grid, points, c, eps=1e-3)
    with pytest.raises(cxclient.Error, match=r"spread with eps=0\.001"):
        np.asarray(cxclient.nufft_finish(grid, 7, eps=1e-9))
