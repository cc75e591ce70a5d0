"""Exports on the CPU: what NumPy sees through DLPack, and what the daemon promises meanwhile."""

import contextlib
import mmap
import os
import socket
import threading

import numpy as np
import pytest

from harness import WITH_SLABS, Daemon
from package import CPU, assert_same, cxclient, start_python, tensor_in
from people import ALICE, BOB, Crowded, needs_root, usage
from watching import await_value, memfd, open_files, refused

ON_CPU = ("--device", "cpu", *WITH_SLABS)
VALUES = np.arange(30).reshape(2, 3, 5) * (1 + 2j) + 1
PAGE = mmap.PAGESIZE


@pytest.fixture(scope="module")
def daemon():
    with Daemon(*ON_CPU) as running:
        yield running


@pytest.fixture
def cx(client, daemon):
    with cxclient.connect(daemon.socket) as connection:
        yield connection


class Offered:
    """A capsule on the host, for the types that NumPy does not take."""

    def __init__(self, capsule):
        self.capsule = capsule

    def __dlpack_device__(self):
        return (CPU, 0)

    def __dlpack__(self, **_):
        return self.capsule


def used(client):
    status = client.device_status()
    return status["bytes_used"] - status["plan_bytes"]


def leases(client):
    """The daemon's sockets, beyond the one that it listens on and its connections."""
    sockets = sum(name.startswith("socket:") for name in open_files(client.daemon))
    return sockets - 1 - client.call("status")["connections"]


@contextlib.contextmanager
def exported(client, name, **fields):
    """By the protocol alone. Gives the descriptor and a mapping, which outlasts the lease."""
    lease, lent = socket.socketpair()
    with lease, lent:
        reply = client.call("export", name=name, descriptors=[lent.fileno()], **fields)
        _, (descriptor,), _, _ = socket.recv_fds(lease, 1, 1)
        with open(descriptor):
            yield descriptor, mmap.mmap(descriptor, reply["mapping_bytes"])


@pytest.mark.parametrize("dtype", ["c16", "c8", "f8", "f4", "i8", "i4", "?"])
@pytest.mark.parametrize("storage", [{}, {"order": "F", "pad": 3}])
def test_each_side_sees_the_others_writes(cx, dtype, storage):
    expected = (VALUES if "c" in dtype else VALUES.real % 3).astype(dtype)
    a = cx.put("a", expected, **storage)
    view = np.from_dlpack(a, device="cpu", copy=False)
    assert_same(view, expected)
    a.at[[1, 1], 2].add(True)
    np.add.at(expected, ([1, 1], 2), True)
    view[0, :, ::2] = expected[0, :, ::2] = 0
    assert_same(view, expected)
    assert_same(a[...], expected)


@pytest.mark.parametrize("layout", ["interleaved", "planar"])
@pytest.mark.parametrize("storage", [{}, {"order": "F", "pad": 1, "dtype": "c8"}])
def test_parts_and_planes(cx, layout, storage):
    a = cx.put("a", VALUES, layout=layout, **storage)
    real, imaginary = np.from_dlpack(a.real), np.from_dlpack(a.imag)
    assert_same(real + 1j * imaginary, a[...])
    imaginary *= -1
    assert_same(a[...], VALUES.conj().astype(a.dtype))
    if layout == "planar":
        assert_same(np.from_dlpack(a), np.stack([real, imaginary]))
        assert_same(np.from_dlpack(a, copy=True), np.stack([real, imaginary]))


@pytest.mark.parametrize("shape", [(), (0, 3), (1,) * 32])
def test_odd_shapes(cx, shape):
    assert_same(np.from_dlpack(cx.put("a", np.full(shape, 1j))), np.full(shape, 1j))
    assert np.from_dlpack(cx.convert("a", layout="planar")).shape == (2, *shape)


def test_a_tiled_array_is_copied_only_if_allowed(cx, client):
    a = cx.put("a", VALUES, layout="tiled:4", pad=1)
    before = used(client)
    for copy in (None, False):
        with pytest.raises(BufferError, match="tiled layout: ask for a copy"):
            np.from_dlpack(a, copy=copy)
    copied = np.from_dlpack(a, copy=True)
    a.convert(pad=0)[...] = 0
    assert_same(copied, VALUES)
    assert used(client) > before
    del copied
    await_value(lambda: used(client), a.description["bytes"])


@pytest.mark.parametrize(
    ("half", "layout", "code"),
    [("complex32", "interleaved", 2), ("complex32", "planar", 2), ("bcomplex32", "planar", 4)],
)
def test_the_parts_of_half_precision(cx, half, layout, code):
    capsule = cx.put("a", VALUES, dtype=half, layout=layout).imag.__dlpack__()
    assert (tensor_in(capsule).code, tensor_in(capsule).bits) == (code, 16)
    assert_same(cx.fetch("x", x=Offered(capsule)), VALUES.imag.astype("f4"))


def test_half_precision_as_a_whole(cx):
    a, b = cx.put("a", VALUES, dtype="complex32"), cx.put("b", VALUES, dtype="bcomplex32")
    copied = cx.put("c", Offered(a.__dlpack__()))
    assert (copied.description["dtype"], copied.dtype) == ("complex32", "c8")
    assert_same(copied[...], VALUES.astype("c8"))
    with pytest.raises(BufferError, match="no type for bcomplex32"):
        np.from_dlpack(b)
    assert_same(np.from_dlpack(b, copy=True), VALUES.astype("c8"))


def test_capsules_of_both_versions_and_other_devices(cx, client):
    a = cx.put("a", VALUES)
    capsules = a.__dlpack__(), a.__dlpack__(max_version=(1, 3), stream=None)
    assert ['"dltensor_versioned"' in repr(capsule) for capsule in capsules] == [False, True]
    assert tensor_in(capsules[0]).data % 256 == 0
    assert a.__dlpack_device__() == (1, 0)
    with pytest.raises(BufferError, match="is on cpu"):
        a.__dlpack__(dl_device=(2, 0))
    await_value(lambda: leases(client), 2)
    del capsules
    await_value(lambda: leases(client), 0)


@pytest.mark.parametrize(
    "replace",
    [
        lambda a: a.convert(layout="planar"),
        lambda a: a.client.convert("b", into="a"),
        lambda a: a.client.put("a", [1j]),
        lambda a: a.client.alloc("a", a.shape, replace=True),
        lambda a: a.client.eval("b += 1; a = a.real"),
    ],
)
def test_storage_is_not_replaced_while_it_is_held(cx, replace):
    a, b = cx.put("a", VALUES), cx.put("b", 0)
    views = [np.from_dlpack(a), np.from_dlpack(a)]
    while views:
        with pytest.raises(ValueError, match="'a' is exported"):
            replace(a)
        cx.put("a", VALUES * 2)
        cx.eval("a = a * 2")
        assert_same(views.pop(), VALUES * 4)
    assert b[()] == 0
    replace(a)


@pytest.mark.parametrize("name", ["a", "_a"])
def test_memory_and_its_charge_outlast_the_name_and_the_connection(cx, client, name):
    a = cx.put(name, VALUES)
    views = [np.from_dlpack(a), np.from_dlpack(a)]
    if name == "a":
        a.free()
    cx.close()
    await_value(lambda: client.call("status")["arrays"], 0)
    while views:
        client.put("a", -VALUES)
        with exported(client, "a"):
            client.free_all()
        await_value(lambda: (used(client), usage(client)["bytes"]), (PAGE, PAGE))
        assert_same(views.pop(), VALUES)
    await_value(lambda: used(client), 0)


def test_a_killed_consumer_lets_go_and_a_view_outlasts_the_daemon():
    with Daemon(*ON_CPU) as daemon, cxclient.connect(daemon.socket) as cx:
        a = cx.put("a", VALUES)
        code = "v = np.from_dlpack(cxclient.connect()['a']); v *= 2; print(); input()"
        with start_python(code, daemon.socket) as consumer:
            consumer.stdout.readline()
            with pytest.raises(ValueError, match="exported"):
                a.convert(order="F")
            consumer.kill()
        view = np.from_dlpack(a.convert(order="F"))
    assert_same(view, VALUES * 2)


@pytest.mark.parametrize("length", [100, 5 << 20])
@pytest.mark.parametrize("copy", [False, True])
def test_the_memory_is_sealed_and_shows_nothing_else(client, length, copy):
    """A spare slab is taken by an array that half fills it, and one from 32 MiB is not moved."""
    client.eval("other = ones(n, int); neighbour = ones(9, int)", n=length * 3 // 2)
    client.fetch("other + 1")
    client.call("free", name="other")
    client.eval("a = 2 * ones(n, int)", n=length)
    with exported(client, "a", copy=copy) as (descriptor, memory):
        everything = np.frombuffer(memory, np.int64)
        assert len(everything) > length or copy
        assert (everything[:length] == 2).all()
        assert not everything[length:].any()
        with pytest.raises(PermissionError):
            os.ftruncate(descriptor, 0)
    client.call("free", name="a")
    client.eval("secret = 3 * ones(n, int)", n=length)
    with exported(client, "secret"):
        assert 3 not in everything


def test_indices_that_a_client_can_write_have_no_plan_until_they_are_converted(cx, client):
    a, i = cx.alloc("a", 8, int), cx.put("i", np.arange(1 << 22) % 8)

    def is_planned():
        return client.call("scatter", op="set", target="a[i]", values="1")["planned"]

    assert [is_planned(), is_planned()] == [False, True]
    with exported(client, "i") as (_, memory):
        assert client.device_status()["plans"] == 0
        assert [is_planned(), is_planned()] == [False, False]
    np.frombuffer(memory, np.int64)[5] = 1 << 40
    with pytest.raises(IndexError, match="position 5 "):
        a.at[i].set(1)
    i[5] = 0
    i.convert()
    np.frombuffer(memory, np.int64)[5] = 1 << 40
    assert [is_planned(), is_planned()] == [False, True]


@pytest.mark.parametrize("choice", ["auto", "sorted"])
def test_a_request_is_whole_or_refused_while_a_consumer_writes_its_indices(choice):
    with Daemon(*ON_CPU, "--set", f"strategy={choice}") as daemon:
        cx = cxclient.connect(daemon.socket)
        a, i = cx.alloc("a", 1 << 16, int), cx.put("i", np.arange(20000))
        cx.put("one", np.ones(1 << 16, int))
        view, done, sums = np.from_dlpack(i), threading.Event(), []

        def race():
            while not done.wait(0.0001):
                view[-1] ^= 1 << 40
                view[:-1] ^= 0xFFFF

        racer = threading.Thread(target=race)
        racer.start()
        try:
            while len(sums) < 30:
                with contextlib.suppress(IndexError):
                    cx.scatter("add", "a[i]", "one[i]")
                    sums.append(cx.fetch("sum(a)"))
        finally:
            done.set()
            racer.join()
        assert sums == [20000 * n for n in range(1, 31)]
        assert a[:].min() == 0


def test_a_mask_that_a_consumer_changes_picks_only_elements_or_zeros(cx):
    cx.put("a", np.arange(1, 1 << 20))
    view, done = np.from_dlpack(cx.alloc("mask", (1 << 20) - 1, bool)), threading.Event()

    def race():
        while not done.wait(0.0001):
            view[::3] ^= True

    racer = threading.Thread(target=race)
    racer.start()
    try:
        for _ in range(30):
            kept = cx.fetch("a[mask]")
            kept = kept[kept != 0]
            assert (kept % 3 == 1).all()
            assert (np.diff(kept) > 0).all()
    finally:
        done.set()
        racer.join()


def test_a_later_statement_sees_what_an_earlier_one_wrote_to_exported_indices(cx):
    a, i = cx.alloc("a", 4, int), cx.put("i", [0, 1])
    view = np.from_dlpack(i)
    cx.eval("a[i] = 1; i += 2; a[i] = i[i - 2]")
    assert (list(a), list(view)) == ([1, 1, 2, 3], [2, 3])


@needs_root
def test_access_and_who_pays():
    with Crowded(*ON_CPU, "--set", f"user_memory={2 * PAGE}") as daemon:
        alice, bob, name = daemon.connect_as(ALICE), daemon.connect_as(BOB), f"a@{ALICE}"
        alice.put("a", np.arange(4))
        for access, copy in (("none", True), ("read", False)):
            alice.call("share", name="a", user=BOB, access=access)
            with refused("denied"), exported(bob, name, copy=copy):
                pass
        with exported(bob, name, copy=True), exported(bob, name, copy=True):
            assert (usage(alice)["bytes"], usage(bob)["bytes"]) == (32, 2 * PAGE)
            with refused("limit"), exported(bob, name, copy=True):
                pass
        alice.call("share", name="a", user=BOB, access="write")
        with exported(bob, name):
            assert (usage(alice)["bytes"], usage(bob)["bytes"]) == (PAGE, 0)


@needs_root
def test_a_grantee_who_may_no_longer_write_loses_the_memory():
    with Crowded(*ON_CPU) as daemon:
        alice, bob = daemon.connect_as(ALICE), daemon.connect_as(BOB)
        alice.put("a", np.arange(4))
        alice.call("share", name="a", user=BOB, access="write")
        with exported(bob, f"a@{ALICE}") as (_, memory):
            memory[0] = 5
            alice.call("share", name="a", user=BOB, access="none")
            memory[0] = 6
            alice.eval("a[1] = 7")
            assert (alice.fetch("a").tolist(), memory[8]) == ([5, 7, 2, 3], 1)
        alice.call("share", name="a", user=BOB, access="write")
        with exported(bob, f"a@{ALICE}"), exported(alice, "a"), refused("invalid", "still have"):
            alice.call("share", name="a", user=BOB, access="none")
        assert alice.call("describe", name="a")["grants"] == []


def test_refusals(client):
    client.put("a", 1)
    with refused("invalid", "sockets"):
        client.call("export", name="a")
    with memfd(1) as descriptor, refused("invalid", "sockets"):
        client.call("export", name="a", descriptors=[descriptor])
    with refused("not_found"), exported(client, "b"):
        pass
    lease, lent = socket.socketpair()
    lease.close()
    with lent, refused("invalid", "cannot send"):
        client.call("export", name="a", descriptors=[lent.fileno()])
    await_value(lambda: leases(client), 0)


def test_the_limit_on_exports(client):
    client.call("alloc", name="empty", shape=[0])
    lease, lent = socket.socketpair()
    with lease, lent:
        for _ in range(client.daemon.hello["limits"]["exports"]):
            client.call("export", name="empty", descriptors=[lent.fileno()])
        with refused("limit", "exports"):
            client.call("export", name="empty", descriptors=[lent.fileno()])
    await_value(lambda: leases(client), 0)


@pytest.mark.parametrize("ending", ["kill", "stop"])
def test_a_lease_outlasts_the_daemon(supervisor, ending):
    client = supervisor.start(*ON_CPU)
    for name in ("held", "released", "freed"):
        client.put(name, np.arange(4), durable=True)
    with exported(client, "held") as (_, memory), exported(client, "freed"):
        client.call("free", name="freed")
        client.put("freed", 1)
        with exported(client, "released"):
            getattr(supervisor, ending)()
        for memory[0] in (1, 2):
            client = supervisor.start(*ON_CPU)
            assert client.call("status")["interrupted_arrays"] == 0
            assert [client.call("checkpoint", name="held")["written"] for _ in "12"] == [1, 1]
            with refused("invalid", "exported"):
                client.put("held", np.arange(5))
            getattr(supervisor, ending)()
        client = supervisor.start(*ON_CPU)
        client.put("released", np.arange(5))
        memory[0] = 3
    assert [client.call("checkpoint", name="held")["written"] for _ in "12"] == [1, 0]
    await_value(lambda: [name for name in list(supervisor.store) if name[0] == "l"], [])
    assert supervisor.cut_power(*ON_CPU).fetch("held").tolist() == [3, 1, 2, 3]


def test_memory_that_was_exported_is_not_trusted_after_a_restart(supervisor):
    client = supervisor.start(*ON_CPU)
    client.put("held", np.arange(4))
    with exported(client, "held") as (_, memory):
        supervisor.kill()
    client = supervisor.start(*ON_CPU)
    client.put("a", np.zeros(4))
    for _ in range(2):
        assert not client.call("scatter", op="set", target="a[held]", values="1")["planned"]
    np.frombuffer(memory, np.int64)[0] = 99
    with refused("bounds"):
        client.call("scatter", op="set", target="a[held]", values="1")


def test_a_durable_array_that_is_held_is_always_saved_and_never_current(supervisor):

    def after_a_power_cut():
        supervisor.kill()
        supervisor.empty_store()
        client = supervisor.start(*ON_CPU)
        was_interrupted = client.call("describe", name="a")["interrupted"]
        client.call("accept", name="a")
        return client, was_interrupted, client.fetch("a")

    client = supervisor.start(*ON_CPU)
    client.put("a", 1, durable=True)
    client.call("checkpoint")
    with exported(client, "a"):
        client, *outcome = after_a_power_cut()
    assert outcome == [True, 1]
    with exported(client, "a") as (_, memory):
        for memory[0] in (2, 3):
            assert client.call("checkpoint") == {"written": 1}
        client, *outcome = after_a_power_cut()
    assert outcome == [True, 3]
    with exported(client, "a") as (_, memory):
        client.call("checkpoint")
        memory[0] = 4
    assert [client.call("checkpoint")["written"] for _ in range(2)] == [1, 0]
    assert after_a_power_cut()[1:] == (False, 4)
