"""Named arrays outlive the daemon's process, through the service manager's fd store."""

import os
import signal

import numpy as np
import pytest

from chips import needs_export
from harness import DEVICE, MOCK_FLAGS
from mocking import holding, last_reply, start
from people import ALICE, BOB, STAFF, acting_as, needs_root, usage
from supervisor import contents, names
from watching import await_value, data, interrupted, refused, request

OWN_SLAB = [1 << 21]  # of complex128

pytestmark = needs_export


def fill(client):
    rng = np.random.default_rng(1)
    values = rng.normal(size=(5, 7)) + 1j * rng.normal(size=(5, 7))
    client.put("plain", values)
    client.put("tiled", values, layout="tiled:4", order="F", pad=3, dtype="complex64")
    client.put("flags", values.real > 0)
    client.put("scalar", np.int64(7))
    client.put("gap", values)
    client.put("many_axes", np.ones((1,) * 31 + (2,)))
    client.put("x" * 64, values.real)
    client.call("alloc", name="empty", shape=[0, 3])
    client.call("alloc", name="large", shape=OWN_SLAB, layout="planar")
    client.eval("large[::1000] = 2j")
    client.call("free", name="gap")
    client.call("share", name="plain", user="root", access="write")
    client.call("share", name="plain", group=STAFF, access="read")


@pytest.mark.parametrize("ending", ["kill", "stop"])
def test_arrays_come_back_as_they_were(supervisor, ending):
    client = supervisor.start()
    fill(client)
    before, used = contents(client), client.device_status()["bytes_used"]
    client.put("_own", np.arange(3))
    for _ in range(2):
        getattr(supervisor, ending)()
        client = supervisor.start()
        assert contents(client) == before
        assert client.device_status()["bytes_used"] == used


def test_recovered_memory_is_used_and_returned_like_any_other(supervisor):
    fill(supervisor.start())
    supervisor.kill()
    client = supervisor.start()
    before = contents(client)
    for size in range(1, 200, 7):
        client.call("alloc", name=f"new{size}", shape=[size])
        assert not client.fetch(f"new{size}").any()
        client.eval(f"new{size}[...] = -1")
    assert {name: contents(client)[name] for name in before} == before
    client.free_all()
    await_value(lambda: list(supervisor.store), ["catalog"])
    await_value(lambda: client.call("status")["stored_descriptors"], 1)
    supervisor.kill()
    assert names(supervisor.start()) == []


def test_the_catalog_grows(supervisor):
    client = supervisor.start()
    for number in range(3000):
        client.put(f"a{number}", np.int64(number))
    supervisor.kill()
    client = supervisor.start()
    assert len(names(client)) == 3000
    assert all(client.fetch(f"a{number}") == number for number in range(0, 3000, 7))


def test_memory_that_no_name_has_is_dropped_at_the_start(supervisor):
    supervisor.start().call("alloc", name="_own", shape=OWN_SLAB)
    assert len(supervisor.store) == 2
    supervisor.kill()
    assert supervisor.start().call("status")["lost_arrays"] == 0
    assert list(supervisor.store) == ["catalog"]


def test_memory_that_the_manager_lost_is_reported(supervisor):
    client = supervisor.start()
    client.put("small", np.arange(3))
    kept = set(supervisor.store)
    client.call("alloc", name="large", shape=OWN_SLAB)
    supervisor.kill()
    [lost] = set(supervisor.store) - kept
    os.close(supervisor.store.pop(lost))
    client = supervisor.start()
    assert names(client) == ["small"]
    assert client.call("status")["lost_arrays"] == 1
    assert "the array 'large'" in supervisor.log()
    assert any("1 lost" in line for line in supervisor.heard)


@pytest.mark.parametrize("loss", ["catalog", "setting"])
def test_other_losses_are_reported_and_leave_nothing(supervisor, loss):
    supervisor.start().put("a", np.arange(3))
    supervisor.kill()
    if loss == "catalog":
        os.close(supervisor.store.pop("catalog"))
    client = supervisor.start("--set", f"fd_store={0 if loss == 'setting' else 9}")
    assert (names(client), client.call("status")["lost_arrays"]) == ([], 1)
    assert list(supervisor.store) == (["catalog"] if loss == "catalog" else [])


def test_a_catalog_of_a_later_format_is_left_alone(supervisor):
    supervisor.start().put("a", np.arange(3))
    supervisor.stop()
    os.pwrite(supervisor.store["catalog"], b"\2", 12)
    supervisor.spawn()
    assert supervisor.wait() == 1
    assert "format 2" in supervisor.log()
    os.pwrite(supervisor.store["catalog"], b"\1", 12)
    assert supervisor.start().fetch("a").tolist() == [0, 1, 2]


def test_a_full_store_refuses_and_has_room_again_after_a_free(supervisor):
    client = supervisor.start("--set", "fd_store=4")
    for name in "ab":
        client.call("alloc", name=name, shape=OWN_SLAB)
    with refused("limit", "share of the 4"):
        client.put("c", np.arange(3))
    assert len(supervisor.store) == 3
    client.call("free", name="a")
    client.put("c", np.arange(3))
    supervisor.kill()
    assert names(supervisor.start()) == ["b", "c"]


@needs_root
def test_owners_grants_and_quotas_hold(supervisor):
    def connect_as(user):
        with acting_as(user):
            return supervisor.connect()

    supervisor.start()
    alice = connect_as(ALICE)
    for name in ("shared", "private", "revoked"):
        alice.put(name, np.arange(1000))
    for name, access in [("shared", "read"), ("revoked", "write"), ("revoked", "none")]:
        alice.call("share", name=name, user=BOB, access=access)
    supervisor.kill()
    supervisor.start("--set", "user_memory=10000", "--memory", "20000")
    alice, bob = connect_as(ALICE), connect_as(BOB)
    assert bob.fetch("x", x=f"shared@{ALICE}").sum() == 499500
    for text, name in [("x[0] = 1", "shared"), ("y = x", "private"), ("y = x", "revoked")]:
        with refused("denied"):
            bob.eval(text, x=f"{name}@{ALICE}")
    assert (usage(alice)["bytes"], usage(alice)["arrays"]) == (24000, 3)
    with refused("limit"):
        alice.put("more", np.arange(1))
    with refused("no_memory"):
        bob.put("more", np.arange(1))


def test_arrays_wait_for_a_device_that_is_missing(supervisor, control):
    supervisor.start(*MOCK_FLAGS).put("a", np.arange(3))
    supervisor.stop()
    client = supervisor.start("--device", "cpu")
    assert (names(client), client.call("status")["lost_arrays"]) == ([], 1)
    supervisor.stop()
    assert supervisor.start(*MOCK_FLAGS).fetch("a").tolist() == [0, 1, 2]


def kill_during(supervisor, control, method, **fields):
    """Returns a client of the next daemon. `a` and `b` are made first."""
    client = supervisor.start(*MOCK_FLAGS)
    client.put("a", np.arange(4) * 1j, layout="planar")
    client.put("b", np.arange(4))
    with holding(control):
        start(client, method, supervisor.connect(), **fields)
        supervisor.kill()
    return supervisor.start(*MOCK_FLAGS)


@pytest.mark.parametrize(
    ("method", "fields", "expected"),
    [
        ("eval", {"text": "a *= b"}, ["a"]),
        ("eval", {"text": "a[0] = 1; b += 1"}, ["a", "b"]),
        ("scatter", {"op": "add", "target": "a[i]", "values": "1", "args": {"i": 1}}, ["a"]),
        ("scatter", {"op": "add", "target": "a[b]", "values": "1"}, ["a"]),
        ("put", {"name": "b", "data": data(np.arange(4))}, ["b"]),
        ("put", {"name": "b[1:]", "data": data(np.arange(3))}, ["b"]),
        ("put", {"name": "b", "data": data(np.arange(5))}, []),
        ("convert", {"name": "a", "layout": "interleaved"}, []),
        ("alloc", {"name": "a", "shape": [4], "replace": True}, []),
        ("eval", {"text": "c = a * b"}, []),
        ("fetch", {"expr": "a * b"}, []),
    ],
)
def test_only_a_write_in_place_interrupts(supervisor, control, method, fields, expected):
    client = kill_during(supervisor, control, method, **fields)
    assert names(client) == ["a", "b"]
    assert interrupted(client) == expected
    assert client.call("status")["interrupted_arrays"] == len(expected)
    for name, value in {"a": np.arange(4) * 1j, "b": np.arange(4)}.items():
        assert name in expected or np.array_equal(client.fetch(name), value)


def test_a_client_may_interrupt_an_array_itself(supervisor):
    client = supervisor.start()
    client.put("a", np.arange(4))
    small = {"op": "add", "target": "a[i]", "values": "1", "args": {"i": 1}}
    for _ in range(3):
        client.call("scatter", **small)
    assert client.call("interrupt", name="a")["interrupted"]
    with refused("interrupted"):
        client.call("scatter", **small)
    with refused("not_found"):
        client.call("interrupt", name="b")
    supervisor.kill()
    client = supervisor.start()
    assert interrupted(client) == ["a"]
    client.call("accept", name="a")
    assert client.fetch("a").tolist() == [0, 4, 2, 3]


def test_an_interrupted_array_cannot_be_read_through_any_further_crashes(supervisor, control):
    client = kill_during(supervisor, control, "eval", text="b += 1")
    for _ in range(2):
        for method, fields in [
            ("fetch", {"expr": "b"}),
            ("fetch", {"expr": "b", "storage": True}),
            ("fetch", {"expr": "a[x]", "args": {"x": "b"}}),
            ("eval", {"text": "b = b * 0"}),
            ("eval", {"text": "b[1:] = 0"}),
            ("scatter", {"op": "add", "target": "b[0]", "values": "1"}),
            ("put", {"name": "b[1:]", "data": np.arange(3)}),
            ("convert", {"name": "b", "into": "c"}),
        ]:
            with refused("interrupted", "accept it"):
                client.call(method, **fields)
        client.call("share", name="b", user=BOB, access="read")
        supervisor.kill()
        client = supervisor.start(*MOCK_FLAGS)


@pytest.mark.parametrize(
    ("method", "fields", "value"),
    [
        ("accept", {"name": "a"}, np.arange(4) * 1j),
        ("put", {"name": "a", "data": np.ones(4) * 1j}, np.ones(4) * 1j),
        ("eval", {"text": "a = b * 2j; a += 1"}, np.arange(4) * 2j + 1),
        ("alloc", {"name": "a", "shape": [4], "replace": True, "layout": "planar"}, np.zeros(4)),
    ],
)
def test_what_ends_an_interruption(supervisor, control, method, fields, value):
    kill_during(supervisor, control, "eval", text="a *= 2").call(method, **fields)
    supervisor.kill()
    client = supervisor.start(*MOCK_FLAGS)
    assert interrupted(client) == []
    assert np.array_equal(client.fetch("a"), value)
    assert client.call("list")[0]["layout"] == "planar"


def test_an_overwrite_of_an_interrupted_array_takes_fresh_memory(supervisor, control):
    client = kill_during(supervisor, control, "eval", text="b += 1")
    supervisor.kill()
    used = 4 * 16 + 4 * 8
    client = supervisor.start(*MOCK_FLAGS, "--memory", used + 16)
    with refused("no_memory"):
        client.put("b", np.arange(4))
    with refused("no_memory"):
        client.eval("b = arange(4)")
    assert interrupted(client) == ["b"]


@pytest.mark.parametrize("target", ["a[0]", "a[b]"])
def test_a_lost_device_interrupts_what_it_was_writing(supervisor, control, target):
    client = supervisor.start(*MOCK_FLAGS)
    client.put("a", np.arange(4.0))
    client.put("b", np.arange(4))
    (control / "lose").touch()
    with refused("device"):
        client.call("scatter", op="add", target=target, values="1")
    assert supervisor.wait() == 1
    (control / "lose").unlink()
    assert interrupted(supervisor.start(*MOCK_FLAGS)) == ["a"]


def test_sigterm_finishes_what_was_accepted(supervisor, control):
    client = supervisor.start(*MOCK_FLAGS)
    client.put("a", np.arange(4))
    with holding(control):
        writer = start(client, "eval", supervisor.connect(), text="a += 1")
        writer.sock.sendall(request(2, "eval", text="a *= 10"))
        os.kill(supervisor.pid, signal.SIGTERM)
        supervisor.await_notice("STOPPING=1")
    assert writer.receive()[2:] == last_reply(writer) == [None, None]
    assert supervisor.wait() == 0
    assert supervisor.start(*MOCK_FLAGS).fetch("a").tolist() == [10, 20, 30, 40]


def test_a_client_that_comes_between_two_processes_waits(supervisor):
    supervisor.start().put("a", np.arange(3))
    supervisor.kill()
    early = supervisor.connect()
    early.sock.sendall(request(1, "list"))
    supervisor.start()
    assert [(entry["name"], entry["device"]) for entry in last_reply(early)[1]] == [("a", DEVICE)]
