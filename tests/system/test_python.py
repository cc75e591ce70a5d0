"""The Python package's handles, requests and errors, against NumPy."""

import os

import hypothesis.extra.numpy as arrays
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import Daemon
from package import Producer, assert_same, cxclient
from people import ALICE, BOB, Crowded, acting_as, needs_root

SHAPE = (4, 3, 5)
VALUES = np.arange(60).reshape(SHAPE) * (1 + 2j)
KEYS = arrays.basic_indices(SHAPE, allow_newaxis=True) | arrays.integer_array_indices(SHAPE)
WIDENED = {"i1": "i4", "i2": "i4", "u1": "i4", "u2": "i4", "u4": "i8", "u8": "i8", "f2": "f4"}
DTYPES = ["?", "i4", "i8", "f4", "f8", "c8", "c16", *WIDENED]


@pytest.fixture
def cx(client, daemon):
    with cxclient.connect(daemon.socket) as connection:
        yield connection


def test_a_handle_shows_the_array_that_has_its_name(cx):
    a = cx.alloc("a", (2, np.int64(3)), np.complex64, layout="tiled:4", order="F", pad=1)
    assert (a.name, a.shape, a.dtype, a.ndim, a.size, len(a)) == ("a", (2, 3), "c8", 2, 6, 2)
    assert (a.description["layout"], a.real.dtype) == ("tiled:4", np.float32)
    assert_same(np.asarray(a), np.zeros((2, 3), "c8"))
    cx.eval("a = arange(n)", n=3)
    assert (a.shape, a.dtype, list(a)) == ((3,), np.int64, [0, 1, 2])
    assert_same(np.array(a, float), np.arange(3.0))
    with pytest.raises(ValueError, match="from_dlpack"):
        np.asarray(a, copy=False)
    assert ("a" in cx, "b" in cx, list(cx), cx["a"].shape) == (True, False, ["a"], (3,))
    a.free()
    with pytest.raises(KeyError, match=r"^there is no array 'a'$"):
        _ = a.shape


@given(KEYS)
def test_subscripts(cx, key):
    a, expected = cx.put("a", VALUES), VALUES.copy()
    got = a[key]
    assert (got.shape, got.dtype) == (expected[key].shape, expected.dtype)
    assert_same(got, expected[key])
    assert_same(a.at[key].get(), expected[key])
    values = np.arange(got.size).reshape(got.shape) * 1j
    a[key] = expected[key] = values
    a.at[key].add(values)
    np.add.at(expected.reshape(-1), np.arange(60).reshape(SHAPE)[key], values)
    assert_same(np.asarray(a), expected)


@pytest.mark.parametrize(
    "key",
    [
        [],
        [0, -1],
        (range(2), 1),
        np.uint8(2),
        slice(-(10**30), 10**30, np.int8(2)),
        ([[1], [2]], (0, 1)),
    ],
)
def test_subscripts_of_other_types(cx, key):
    assert_same(cx.put("a", VALUES)[key], VALUES[key])


@pytest.mark.parametrize(
    ("op", "ufunc"),
    [
        *(("add", np.add), ("sub", np.subtract), ("mul", np.multiply), ("div", np.divide)),
        *(("min", np.minimum), ("max", np.maximum), ("multiply", np.multiply)),
    ],
)
def test_ops(cx, op, ufunc):
    expected, i, v = np.arange(1.0, 5), np.array([3, 0, 3]), np.array([2, 0.5, 8])
    a = cx.put("a", expected)
    getattr(a.at[cx.put("i", i)], op)(cx.put("v", v), reproducible=True)
    ufunc.at(expected, i, v)
    assert_same(a[:], expected)


def test_bounds_parts_and_updates_in_place(cx):
    a = cx.alloc("a", 3)
    a.at[[4, 1, 5]].set([1, 2, 3], bounds="wrap")
    a.imag.at[[0, 7]].add(1, bounds="drop")
    a.real += 1
    a *= 2
    assert_same(a[:], np.array([2 + 2j, 6, 8]))
    a.imag = a.real
    assert_same(a.at[[-1, 9]].get(bounds="clip"), np.array([2 + 2j, 8 + 8j]))


def test_arguments_promote_as_in_numpy(cx):
    x = np.ones(2, "f4")
    for s in (True, 2, 0.5, 1j, np.float64(0.5), np.int32(3), np.complex128(1j), [1, 2]):
        assert_same(cx.fetch("x * s", x=x, s=s), x * s)
    cx.put("a", x)
    assert_same(cx.fetch("text + self", text="a", self=cx["a"]), x + x)
    assert cx.scatter("add", "a[op]", "values", op=[0], values=1) == "batch"


@given(st.sampled_from(DTYPES), KEYS, st.permutations(range(3)), st.data())
def test_any_strides_offset_and_narrow_dtype(cx, dtype, key, axes, data):
    elements = {"max_value": 2**63 - 1} if dtype == "u8" else {}
    base = data.draw(arrays.arrays(dtype, [SHAPE[axis] for axis in axes], elements=elements))
    view = np.asarray(base.transpose(np.argsort(axes))[key])
    sent = Producer(view, base) if np.shares_memory(view, base) else view
    assert_same(cx.fetch("x", x=sent), view.astype(WIDENED.get(dtype, dtype)))


@pytest.mark.parametrize("length", [3000, 70000])
def test_large_and_awkward_arrays(cx, length):
    wide = np.arange(3 * length).reshape(length, 3) * 1j
    fields = np.zeros(length, "i1, f8")
    fields["f1"] = np.arange(length)
    for data in (
        wide,
        wide.T,
        wide[::-1, 1],
        wide.astype(">c8"),
        np.broadcast_to(1j, length),
        fields["f1"],
    ):
        assert_same(cx.put("a", data)[...], data.astype(data.dtype.newbyteorder("=")))


def test_bfloat16_is_widened(cx):
    values = np.array([1.5, -np.inf, 2.0**-130], "f4")
    bits = values.view("u2")[1::2]
    assert_same(cx.fetch("x", x=Producer(bits, values, code=4)), values)


def test_results_are_the_callers_own(cx):
    first, second = cx.fetch("arange(3)"), cx.fetch("arange(50000)")
    first += 1
    second += 1
    cx.fetch("zeros(50000)")
    assert (first.sum(), second[-1]) == (6, 50000)


@pytest.mark.parametrize(
    "code",
    [
        "cx.eval('a[i] = 1', i=[9], mode='drop')",
        "cx.scatter('add', 'a[i]', '1', i=[0], reproducable=True)",
        "cx.fetch('sum(a, axis=0)  # n', n=1)",
        "cx.fetch('sum(a, axis=0)', axis=1)",
        "cx.fetch('sum(a).real', real=1)",
        "cx.fetch('sum(a)', sum=1)",
    ],
)
def test_a_keyword_that_the_text_does_not_use_is_refused(cx, code):
    cx.alloc("a", 3)
    with pytest.raises(TypeError, match="does not use the argument"):
        exec(code)
    assert not cx.fetch("a").any()


def test_args_may_hold_more_than_is_used(cx):
    assert cx.fetch("bounds + n", args={"bounds": 1, "n": 5, "spare": object()}, n=2) == 3
    assert cx.fetch("args", args=4) == 4


def test_a_view_is_an_argument_that_cannot_be_written(cx):
    a = cx.put("a", np.arange(4))
    cx.eval("b = x * (\n y)", x=a[1:], y=a[:3] + 1)
    assert list(cx["b"]) == [1, 4, 9]
    for text in ("x += 1", "b = 1; x[0] = 1", "add.at(x, [0], 1)", "b, x = nonzero(ones((1, 1)))"):
        with pytest.raises(ValueError, match="'x' is a view"):
            cx.eval(text, x=a[1:])


@pytest.mark.parametrize(
    "code",
    [
        "cx.fetch('sum(x)', x=m)",
        "cx.put('b', m)",
        "cx.put('b', [m, m])",
        "cx.asarray(m)",
        "a[:] = m",
        "a[1] = np.ma.masked",
        "a += m",
        "a * m",
        "a.at[:].add(m)",
        "a[m.real.astype(int)]",
        "cxclient.fuse(np.add)(a, m)",
    ],
)
def test_a_masked_array_is_refused(cx, code):
    names = {"cx": cx, "a": cx.alloc("a", 3), "m": np.ma.array([1 + 1j, 999, 2], mask=[0, 1, 0])}
    with pytest.raises(TypeError, match="masked"):
        exec(code, globals(), names)


@pytest.mark.parametrize(
    "value", [2**40, np.int64(2**40), np.uint32(2**31), [2**40], (-(2**31) - 1,)]
)
@pytest.mark.parametrize(
    "code",
    [
        "a[:1] = v",
        "a[::-1][[0]] = v",
        "(a + 1)[:1] = v",
        "a.at[[0]].set(v)",
        "cx.put('a[:1]', v)",
        "cx.put('b', v, 'int32')",
    ],
)
def test_an_integer_that_does_not_fit_is_refused(cx, code, value):
    a = cx.alloc("a", 2, "int32")
    with pytest.raises(OverflowError):
        exec(code, {"cx": cx, "a": a, "v": value})
    assert (list(cx), list(a)) == (["a"], [0, 0])


def test_no_value_becomes_text(cx):
    a = cx.put("a", np.arange(3))
    text = "0] = 9; b = a[0"
    for key in (text, slice(text), (0, text), [text]):
        with pytest.raises(TypeError):
            a[key] = 1
        with pytest.raises((TypeError, IndexError)):
            a[key]
    with pytest.raises(TypeError):
        a[0] = "a"
    with pytest.raises(cxclient.InvalidError, match="not a name"):
        cxclient.Array(cx, "a; b = a")[0] = 1
    with pytest.raises(ValueError, match="null"):
        cx.free("a\0b")
    assert (list(cx), list(a)) == (["a"], [0, 1, 2])


@pytest.mark.parametrize(
    ("code", "error", "built_in", "words"),
    [
        ("cx.fetch('a +')", "Invalid", ValueError, "column 4"),
        ("cx['b']", "NotFound", KeyError, "no array 'b'"),
        ("cx.alloc('a', 1)", "Exists", ValueError, "exists"),
        ("cx.put('a', 1, replace=False)", "Exists", ValueError, "exists"),
        ("cx['a@65000']", "Denied", PermissionError, "a@65000"),
        ("a.at[[3]].add(1)", "Bounds", IndexError, "index 3"),
        ("a.at[0].add(1, bounds='no')", "Invalid", ValueError, "'no'"),
        ("cx.alloc('b', 2**50)", "NoMemory", MemoryError, "cannot fit"),
        ("cx.alloc('b', [1] * 40)", "Limit", Exception, "limit of 32"),
        ("cx.alloc('b', 1, durable=True)", "Unsupported", NotImplementedError, "state folder"),
        ("cx.put('b', np.array([2**63], 'u8'))", "Invalid", ValueError, "does not fit"),
        ("cx.put('b', Producer(x, x, lanes=2))", "Unsupported", NotImplementedError, "2 lanes"),
        ("cx.close(); a.shape", "Disconnected", ConnectionError, "closed"),
        ("cx.put('b', np.ones(1, 'g'))", None, TypeError, "no dtype"),
        ("cx.put('b', None)", None, TypeError, "no dtype"),
        ("cx.eval('a += n', n=2**63)", None, OverflowError, ""),
    ],
)
def test_errors(cx, code, error, built_in, words):
    names = {"cx": cx, "a": cx.alloc("a", 3), "x": np.ones(2)}
    with pytest.raises(built_in, match=words or None) as caught:
        exec(code, globals(), names)
    assert type(caught.value) is (getattr(cxclient, f"{error}Error") if error else built_in)


def test_a_batch_reports_its_failure_at_the_end(cx):
    a = cx.alloc("a", 3, int)

    def update():
        with cx.batch():
            for i in (0, 5, 0):
                a.at[[i]].add(1)
            a[2] = 7

    with pytest.raises(IndexError, match="write 2 of those not waited for"):
        update()
    assert list(a) == [2, 0, 7]


def test_looking_for_a_name_does_not_hide_a_failure_of_the_batch(cx):
    cx.alloc("a", 1)
    with cx.batch():
        cx.eval("absent += 1")
        with pytest.raises(KeyError, match="no array 'absent'"):
            _ = "a" in cx
        assert "a" in cx


def test_a_handle_stays_with_its_daemon_and_its_own_names_with_their_connection(cx, daemon):
    with cxclient.connect(daemon.socket) as other:
        assert other.fetch("x", x=cx.put("a", 5)) == 5
        other.put("_a", 1)
        with pytest.raises(ValueError, match="another daemon or connection"):
            other.fetch("x", x=cx.put("_a", 2))


def test_convert_checkpoint_and_reports(tmp_path):
    with Daemon("--state-dir", tmp_path) as daemon, cxclient.connect(daemon.socket) as cx:
        a = cx.put("a", VALUES, durable=True)
        b = a.convert(into="b", layout="planar", dtype="complex64")
        assert_same(b[...], VALUES.astype("c8"))
        assert (a.checkpoint(), cx.checkpoint()) == (1, 0)
        assert cx.checkpoint(a, cx.put("c", 1, durable=True)) == 1
        cx.free("c")
        a[...] = 0
        a.accept(restore=True)
        assert_same(a[...], VALUES)
        assert [entry["durable"] for entry in cx.list()] == [True, False]
        assert (cx.status()["arrays"], cx.hello()) == (2, daemon.hello)
        cx.free(a, "b")
        assert cx.list() == []


@needs_root
def test_sharing():
    with Crowded() as daemon:
        with acting_as(ALICE):
            alice = cxclient.connect(daemon.socket)
        with acting_as(BOB):
            bob = cxclient.connect(daemon.socket)
        with alice, bob:
            alice.put("a", [1, 2]).share("read", user=BOB)
            shared = bob[f"a@{ALICE}"]
            assert (shared.shape, shared[1], len(bob.list(all=True))) == ((2,), 2, 1)
            with pytest.raises(PermissionError):
                shared[0] = 0


def test_a_lost_daemon_and_reconnecting(tmp_path):
    path = tmp_path / "socket"
    with pytest.raises(ConnectionError, match="cannot reach cxd"):
        cxclient.connect(path)
    with Daemon() as daemon:
        os.symlink(daemon.socket, path)
        cx = cxclient.connect(path)
    with pytest.raises(cxclient.DisconnectedError):
        cx.alloc("a", 1)
    with Daemon() as daemon, cx:
        path.unlink()
        os.symlink(daemon.socket, path)
        with pytest.raises(cxclient.UnconfirmedError):
            cx.reconnect()
        assert cx.list() == []


def test_a_bad_subscript_or_a_number_for_text_gets_the_error_that_fits(cx):
    cx.put("a", np.zeros(3))
    with pytest.raises(IndexError, match="too many indices"):
        cx.fetch("a[0, 0]")
    with pytest.raises(TypeError, match="`values` is text"):
        cx.scatter("add", "a[0]", 1)
