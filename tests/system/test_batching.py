"""Small scatters share launches, and still give what they would give one by one."""

import contextlib
import os
import signal
from pathlib import Path

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import MOCK_FLAGS, Daemon, DaemonFailed
from mocking import holding, last_reply, start
from scatter_data import exact_target, exact_values, rounded_values
from scatter_model import OPS, Scatter, dtypes_of
from storages import DTYPES, assert_same_bits, assert_same_values, read_back, storages, store
from watching import await_value, data, notification, read_to_end, refused, request

BATCHED = {"strategy": "batch", "planned": False}
SHAPE = (6, 5)


def add(index, value=1, target="a[i]"):
    """The fields of a scatter."""
    args = {"i": data(np.array(index, np.int64, ndmin=1)), "v": data(np.int64(value))}
    return {"op": "add", "target": target, "values": "v", "args": args}


def fields_of(scatter):
    args = {name: data(np.asarray(value)) for name, value in scatter.args.items()}
    names = ("op", "target", "values", "bounds")
    return {name: getattr(scatter, name) for name in names} | {"args": args}


def send_at_once(client, scatters):
    client.sock.sendall(b"".join(request(1, "scatter", **fields_of(s)) for s in scatters))
    assert [client.receive() for _ in scatters] == [[1, 1, None, BATCHED]] * len(scatters)


@contextlib.contextmanager
def paused(daemon):
    """What is sent meanwhile reaches the daemon in one turn of its loop."""
    os.kill(daemon.pid, signal.SIGSTOP)
    try:
        await_value(lambda: Path(f"/proc/{daemon.pid}/stat").read_text().split()[2], "T")
        yield
    finally:
        os.kill(daemon.pid, signal.SIGCONT)


@st.composite
def mixed_scatters(draw, dtype, make_values):
    """Scatters that keep meeting in the elements of one small array. Forms come back, so that the
    daemon meets repeated messages as well as new ones."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    parts = ["", "", ".real", ".imag"] if np.dtype(dtype).kind == "c" else [""]
    form = st.tuples(
        st.sampled_from([op for op in OPS if dtype in dtypes_of(op)]),
        st.sampled_from(parts),
        st.sampled_from([("[i]", (5,)), ("[i, 2]", ()), ("[::-1][i, 1:3]", (2,))]),
        st.sampled_from(["raise", "drop", "clip", "wrap"]),
        st.sampled_from([1, 3, 9]),
    )
    forms = draw(st.lists(form, min_size=1, max_size=5))
    scatters = []
    for op, part, (subscript, row), bounds, count in draw(
        st.lists(st.sampled_from(forms), min_size=2, max_size=12)
    ):
        reach = SHAPE[0] if bounds == "raise" else SHAPE[0] + 3
        value_dtype = np.zeros(0, dtype).real.dtype if part else dtype
        values = make_values(rng, op, (count, *row), value_dtype)
        args = {"i": rng.integers(-reach, reach, count), "v": values}
        scatters.append(Scatter(op, None, args, f"a{part}{subscript}", bounds=bounds))
    return scatters


def lossless_values(rng, op, shape, dtype):
    """Factors of 1 and -1 keep sums exact whatever the ops before and after them."""
    if op in ("mul", "div") and np.dtype(dtype).kind != "b":
        return rng.choice([-1, 1], shape).astype(dtype)
    return exact_values(rng, "add", shape, dtype)


@pytest.mark.parametrize("dtype", DTYPES)
@given(draws=st.data(), storage=storages)
def test_a_stream_of_mixed_scatters_equals_numpy(client, dtype, draws, storage):
    scatters = draws.draw(mixed_scatters(dtype, lossless_values))
    array = exact_target(np.random.default_rng(0), "add", SHAPE, dtype)
    client.free_all()
    store(client, "a", array, storage)
    send_at_once(client, scatters)
    for scatter in scatters:
        scatter.array = array
        array = scatter.expected()
    assert_same_values(read_back(client, "a", array, storage), array)


@pytest.mark.parametrize("dtype", dtypes_of("div"))
@given(draws=st.data())
def test_company_changes_no_bit(client, dtype, draws):
    scatters = draws.draw(mixed_scatters(dtype, rounded_values))
    array = rounded_values(np.random.default_rng(0), "add", SHAPE, dtype)
    client.put("a", array)
    for scatter in scatters:
        send_at_once(client, [scatter])
    one_by_one = client.fetch("a")
    client.put("a", array)
    send_at_once(client, scatters)
    assert_same_bits(client.fetch("a"), one_by_one)


def test_requests_are_never_joined_with_each_other(client):
    client.put("a", np.array([1e16]))
    updates = [{"i": np.array([0]), "v": np.float64(v)} for v in [1, 1, 1, 1, -1e16]]
    send_at_once(client, [Scatter("add", None, args) for args in updates])
    assert client.fetch("a")[0] == 0


def test_connections_and_arrays_share_a_launch(client, daemon):
    with contextlib.ExitStack() as stack:
        others = [stack.enter_context(daemon.connect()) for _ in range(8)]
        for number, other in enumerate(others):
            other.put(f"a{number % 4}", np.zeros(3, DTYPES[number % 4]))
        before = client.device_status()
        with paused(daemon):
            for number, other in enumerate(others):
                other.sock.sendall(request(1, "scatter", **add(1, 2, f"a{number % 4}[i]")) * 3)
        assert [other.receive()[3] for other in others * 3] == [BATCHED] * 24
    after = client.device_status()
    assert after["batched_requests"] - before["batched_requests"] == 24
    assert after["batches"] - before["batches"] == 1
    assert [client.fetch(f"a{number}")[1] for number in range(4)] == [12] * 4


def test_small_gathers_share_a_completion_and_keep_their_own_errors(client, daemon):
    client.put("a", np.arange(8) * 10)
    client.fetch("a[i]", i=np.array([0]))  # so that the kernels and the scratch are there
    with contextlib.ExitStack() as stack:
        others = [stack.enter_context(daemon.connect()) for _ in range(6)]
        for other in others:
            other.call("sync")
        before = client.device_status()
        with paused(daemon):
            for other, index in zip(others, [1, 99, 3, -9, 5, 7], strict=True):
                other.sock.sendall(request(1, "fetch", expr="a[i]", args=add(index)["args"]))
        replies = [other.receive() for other in others]
    after = client.device_status()
    assert [reply[3] for reply in replies] == [
        value and data(np.array([value])) for value in [10, None, 30, None, 50, 70]
    ]
    assert "99" in replies[1][2][1]
    assert "-9" in replies[3][2][1]
    assert after["jobs"] - before["jobs"] == 6
    if "exact_memory=true" not in daemon.process.args:  # which maps scratch for each job
        assert after["completions"] - before["completions"] == 1


def test_replies_and_errors_keep_their_order(client):
    client.put("a", np.zeros(4, np.int64))
    client.sock.sendall(
        request(1, "scatter", **add(0))
        + request(2, "scatter", **add(4))
        + request(300, "scatter", **add(1))
        + notification("scatter", **add(2))
        + notification("scatter", **add(-5))
        + request(2**40, "scatter", **add(3))
        + request(7, "scatter", **add(3, target="a[i"))
        + request(8, "fetch", expr="a")
    )
    replies = [client.receive() for _ in range(7)]
    assert [reply[1] for reply in replies] == [1, 2, 300, "error", 2**40, 7, 8]
    assert replies[1][2][0] == replies[3][2][0]["kind"] == "bounds"
    assert replies[3][2][0]["request"] == 5
    assert replies[6][3] == data(np.ones(4, np.int64))


def test_a_repeated_message_follows_what_becomes_of_its_target(client):
    def add_twice():
        for _ in range(2):
            client.call("scatter", **add(2))

    client.put("a", np.zeros(3, np.complex128))
    add_twice()
    client.call("convert", name="a", layout="planar", dtype="complex64")
    add_twice()
    assert client.fetch("a").tolist() == [0, 0, 4]
    client.eval("a = zeros(2)")
    with refused("bounds"):
        add_twice()
    client.call("free", name="a")
    with refused("not_found"):
        add_twice()
    client.put("a", np.zeros((3, 2), np.int64))
    add_twice()
    assert client.fetch("a").tolist() == [[0, 0], [0, 0], [2, 2]]


@pytest.mark.parametrize(
    ("target", "values"),
    [("a[k[0] : k[0] + 2]", "k[0]"), ("a[k[0] :][k]", "1"), ("a[: flatnonzero(k).size]", "k[0]")],
)
def test_a_repeated_message_follows_data_that_decides_a_shape(client, target, values):
    expected = np.zeros(8)
    client.put("a", expected)
    for k in np.int64([[1, 0, 0], [2, 1, 0], [3, 1, 2]]):
        client.call("scatter", op="set", target=target, values=values, args={"k": k})
        exec(f"{target} = {values}", {"a": expected, "k": k, "flatnonzero": np.flatnonzero})
    assert_same_values(client.fetch("a"), expected)


def test_a_repeated_message_follows_an_array_whose_shape_it_uses(client):
    client.put("a", np.zeros(1, np.int64))
    for size in (2, 5):
        client.put("b", np.zeros(size))
        assert client.call("scatter", **add(0) | {"values": "b.size"}) == BATCHED
    assert client.fetch("a")[0] == 7
    client.call("free", name="b")
    with refused("not_found"):
        client.call("scatter", **add(0) | {"values": "b.size"})


def test_messages_that_differ_outside_their_data_are_told_apart(client):
    client.put("a", np.zeros(4, np.int64))
    client.put("b", np.zeros(4, np.int64))
    for _ in range(2):
        for name, op, scalar in [
            ("a", "add", 1),
            ("a", "add", 2),
            ("b", "add", 5),
            ("b", "mul", 5),
        ]:
            args = {"i": np.array([1]), "v": scalar}
            client.call("scatter", op=op, target=f"{name}[i]", values="v", args=args)
    assert (client.fetch("a[1]"), client.fetch("b[1]")) == (6, 150)


def test_a_batched_write_to_indices_drops_their_plan(client):
    client.put("a", np.array([0, 1]))
    client.put("t", np.zeros(3))
    for moved_by, expected in [(0, [1, 1, 0]), (1, [1, 2, 1])]:
        assert client.call("scatter", **add([0, 1], moved_by)) == BATCHED
        client.call("scatter", op="set", target="t[a]", values="t[a] + 1")
        assert client.fetch("t").tolist() == expected


def test_a_repeated_message_may_arrive_in_pieces(client, daemon):
    client.put("a", np.zeros(1, np.int64))
    message = request(300, "scatter", **add(0))
    with daemon.connect() as observer:
        for cut in range(len(message)):
            client.sock.sendall(message[:cut])
            observer.call("sync")
            client.sock.sendall(message[cut:])
            assert client.receive() == [1, 300, None, BATCHED]
    assert client.fetch("a")[0] == len(message)


def test_chains_of_an_old_batch_are_forgotten(client):
    """The table of chains tells 1,024 batches apart before it is cleared."""
    client.put("a", np.zeros(2, np.int64))
    client.call("scatter", **add([1, 0]))
    for _ in range(2100):
        client.call("scatter", **add([1, 1]))
    client.call("scatter", **add([0, 0]))
    assert client.fetch("a").tolist() == [3, 4201]


def test_more_than_a_batch_holds(client):
    client.put("a", np.zeros(1024, np.int64))
    wide, narrow = (notification("scatter", **add(index)) for index in (range(1024), 0))
    client.sock.sendall(wide * 100 + narrow * 10_000)
    assert client.fetch("a").tolist() == [10_100] + [100] * 1023


def test_a_larger_scatter_is_not_batched_and_keeps_its_place(client):
    client.put("a", np.zeros(1, np.int64))
    larger = add([0] * 1025, 3) | {"op": "set"}
    client.sock.sendall(request(1, "scatter", **add(0)) + request(2, "scatter", **larger))
    assert client.receive()[3] == BATCHED
    assert client.receive()[3] != BATCHED
    assert client.fetch("a")[0] == 3


def test_whoever_needs_the_array_waits_for_its_batch(mocked, control):
    mocked.put("a", np.zeros(1, np.int64))
    with holding(control):
        waiting = [
            start(mocked, "scatter", **add(0, 2)),
            start(mocked, "scatter", **add(0, 3) | {"op": "mul"}),
            start(mocked, "fetch", expr="a"),
            start(mocked, "scatter", **add(0)),
            start(mocked, "free", name="a"),
        ]
        assert mocked.device_status()["queued"] == 2
    results = [BATCHED, BATCHED, data(np.array([6])), BATCHED, None]
    assert [last_reply(connection) for connection in waiting] == [[None, r] for r in results]


def test_replies_from_two_devices_keep_their_order(mocked, control):
    mocked.put("a", np.zeros(1, np.int64))
    mocked.put("b", np.zeros(1, np.int64), device="cpu")
    with holding(control), mocked.daemon.connect() as observer:
        mocked.sock.sendall(request(1, "scatter", **add(0)))
        mocked.sock.sendall(request(2, "scatter", **add(0, target="b[i]")))
        await_value(lambda: observer.device_status()["queued"], 1)
    assert [mocked.receive()[1] for _ in range(2)] == [1, 2]


def test_batched_requests_are_answered_before_garbage_is(mocked, control):
    mocked.put("_own", np.zeros(1, np.int64))
    with holding(control), mocked.daemon.connect() as observer:
        mocked.sock.sendall(request(1, "scatter", **add(0, target="_own[i]")) + msgpack.packb(7))
        await_value(lambda: observer.device_status()["queued"], 1)
    assert [message[1] for message in read_to_end(mocked.sock)] == [1, "error"]


def test_a_lost_device_fails_its_batched_requests(control):
    with contextlib.ExitStack() as stack:
        stack.enter_context(pytest.raises(DaemonFailed, match="cuda:0 is lost"))
        client = stack.enter_context(stack.enter_context(Daemon(*MOCK_FLAGS)).connect())
        client.put("a", np.zeros(1, np.int64))
        with holding(control):
            batched = [start(client, "scatter", **add(0)) for _ in range(3)]
            (control / "lose").touch()
        kinds = [last_reply(connection)[0][0] for connection in batched]
        client.daemon.process.wait()
    assert kinds == ["device"] * 3
