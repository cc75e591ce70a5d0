"""Every allocation in a tour of all methods fails once alone, and once with all that follow it.

Under ASan each item of an arena is an allocation of its own, and a leak fails the daemon's exit.
"""

import itertools
import os
import subprocess

import numpy as np
import pytest

from harness import BIN_DIR, DEVICE, MOCK_FLAGS, START_TIMEOUT, WITH_SLABS, Daemon, DaemonFailed
from starving import Starver, preload_allocator, stray_memory
from supervisor import contents
from watching import await_value, data

pytestmark = pytest.mark.skipif(DEVICE != "cpu", reason="fails the CPU's device memory alone")

# Small integers, so that every strategy gives the same bits.
ARRAYS = {"a": np.arange(24).reshape(6, 4) * (1 + 2j), "i": np.arange(3000) % 5}
ROW = data(np.arange(4) * 1j)
ATTACHED = {"dtype": "complex128", "shape": [6, 4], "buffer": 1}


def call(method, /, **fields):
    return method, fields


def small(index, target="a[k]"):
    return call(
        "scatter", op="add", target=target, values="v", args={"k": data(np.array(index)), "v": ROW}
    )


def large(op, **fields):
    return call("scatter", op=op, target="a[i]", values="arange(3000)[:, None]", **fields)


TOURS = {
    "reports": [call("hello"), call("status"), call("list", all=True), call("sync")],
    "functions": [call("functions")],
    "locals": [
        call("eval", text="t = a * 2; j = flatnonzero(i); add.at(a, j % 2, t[0]); del t, j, i")
    ],
    "streamed": [call("eval", text="a *= z", args={"z": z}) for z in (2, 3, 4)],
    "products": [call("eval", text="b = a @ a.T; c = einsum('ij,kj->k', a, a)")],
    "language": [
        call("eval", text="b = sort(concatenate([i, [1, 2]])[:9])"),
        call("eval", text="c = a[abs(a) > 1]"),
    ],
    "jobs": [call("jobs"), call("cancel", id=0)],
    "describe": [call("describe", name="a"), call("describe", name=f"i@{os.getuid()}")],
    "alloc": [
        call("alloc", name="b", shape=[3], pad=1, layout="tiled:4"),
        call("alloc", name="a", shape=[2], replace=True),
        call("alloc", name="_own", shape=[2]),
        call("free", name="i"),
    ],
    "new slab": [call("alloc", name="_own", shape=[1 << 18]), call("fetch", expr="_own[-1]")],
    "put": [
        call("put", name="b", data=ROW, dtype="complex64", layout="planar"),
        call("put", name="a[1]", data=ROW),
        call("put", name="i", data=ROW, storage=True),
    ],
    "many bytes": [call("sync"), call("fetch", expr="x", args={"x": data(np.arange(20000))})],
    "many values": [
        call("fetch", expr="u", args=dict.fromkeys("uvwxyz", data(np.ones((1,) * 32))))
    ],
    "convert": [
        call("convert", name="a", into="b", dtype="complex64"),
        call("convert", name="a", order="F", pad=2),
    ],
    "fetch": [call("fetch", expr="abs(a[i[:3]].T)"), call("fetch", expr="a", storage=True)],
    "statements": [call("eval", text="b = a.T * 2; a[::-1] += a; a[i[:4]] = b[:, 0]; i = i[:2]")],
    "stages": [
        call("eval", text="a[0] = mean(a, 0); b = argmax(roll(a, 1)) + cumsum(a.T, 1)"),
        call("fetch", expr="searchsorted(i[:5:2], clip(fftfreq(3), 0, 1)) * vdot(a, a)"),
    ],
    "nufft": [
        call("eval", text="nufft_spread(a, i[:4], a, 1e-2)"),
        call("fetch", expr="nufft2(i[:4], nufft_finish(a, 2))"),
    ],
    "nonzero": [call("eval", text="j, k = nonzero(a); b = a[j, k]")],
    "library": [
        call("eval", text="b = np.pad(sort(a[a != 0]), [1, n])", args={"n": data(np.array(2))}),
    ],
    "refusals": [call("eval", text="b = a; a[i + 2] = 0"), call("fetch", expr="a +"), small([9])],
    "batch": [small([1, 1]), small([2, 1]), small([0], "a[::2][k]"), call("fetch", expr="a")],
    "share": [
        call("share", name="a", user=12345, access="read"),
        call("share", name="a", group="root", access="write"),
        call("fetch", expr="x", args={"x": f"a@{os.getuid()}"}),
    ],
    "durable": [
        call("put", name="b", data=ROW, durable=True),
        call("checkpoint"),
        call("eval", text="b *= 2"),
        call("interrupt", name="b"),
        call("accept", name="b", restore=True),
    ],
    "set": [
        call("convert", name="a", durable=True),
        call("convert", name="i", durable=True),
        call("checkpoint", names=["a", f"i@{os.getuid()}"]),
    ],
    "no longer durable": [
        call("convert", name="a", durable=True),
        small([1]),
        call("checkpoint", name="a"),
        call("convert", name="a", durable=False),
    ],
    "trace": [
        call("trace", enable=True),
        small([1]),
        call("eval", text="a *= 2"),
        call("trace", enable=False),
    ],
    "explain": [
        call("explain", method="eval", text="b = a * 2; a[i] = 1"),
        call("explain", method="put", name="a[1]", data=ROW),
    ],
    "mailboxes": [call("mailboxes"), call("sync")],
    "attach": [
        call("attach", buffer=1),
        call("fetch", expr="a * 2", buffer=1, progress=1024),
        call("put", name="b", data=ATTACHED),
        call("detach", buffer=1),
    ],
}

# Each ends by freeing the array, or exports a copy, so that no trace of the export is left.
EXPORT_TOURS = {
    "held": [call("export", name="i"), large("add"), call("free", name="i")],
    "copy": [call("export", name="a", copy=True)],
}

# The second of each pair finds the plan of the first.
STRATEGY_TOURS = {
    "owned": [large("add"), large("max")],
    "table": [large("add"), large("max")],
    "claim": [large("set"), large("set")],
    "sorted": [large("add", reproducible=True), large("set")],
}

DEVICE_TOUR = [
    call("convert", name="a", into="b", device="cpu"),
    call("convert", name="i", device="cpu", dtype="float32"),
]


@pytest.fixture
def orders(tmp_path, monkeypatch):
    return preload_allocator(tmp_path, monkeypatch)


@pytest.fixture
def starve(orders, tmp_path):
    def run(calls, *flags):
        """Returns the replies that the calls get when nothing fails."""
        with (
            Daemon(*flags, "--state-dir", tmp_path / "state") as daemon,
            daemon.connect() as observer,
        ):
            starver = Starver(observer, orders, ARRAYS, calls)
            # A lasting shortage goes first, while the daemon has yet to make what it then keeps.
            assert starver.sweep(lasting=True) > len(calls)
            assert starver.sweep(lasting=False) > len(calls)
            replies, _ = starver.replay(tuple(range(len(calls))))
            observer.free_all()
            assert all(device["bytes_used"] == 0 for device in observer.call("status")["devices"])
            assert list((tmp_path / "state").iterdir()) == []
            await_value(lambda: stray_memory(observer), (0, 0))
        return list(replies.values())

    return run


def test_the_tours_visit_every_method_and_strategy(daemon):
    tours = [*TOURS.values(), *EXPORT_TOURS.values()]
    assert {method for tour in tours for method, _ in tour} == set(daemon.hello["methods"])
    assert {*STRATEGY_TOURS, "batch"} == set(daemon.device["strategies"]) - {"auto"}


@pytest.mark.parametrize("tour", TOURS)
def test_methods(starve, tour):
    replies = starve(TOURS[tour])
    kinds = [error[0] for _, _, error, _ in replies if error]
    assert kinds == {"refusals": ["bounds", "invalid", "bounds"], "jobs": ["not_found"]}.get(
        tour, []
    )
    if tour == "batch":
        assert replies[0][3]["strategy"] == "batch"


@pytest.mark.parametrize("name", STRATEGY_TOURS)
def test_strategies_and_plans(starve, name):
    replies = starve(STRATEGY_TOURS[name], "--set", f"strategy={name}")
    assert replies[1][3] == {"strategy": name, "planned": True}


@pytest.mark.parametrize("tour", EXPORT_TOURS)
def test_exports(starve, tour):
    replies = starve(EXPORT_TOURS[tour], *WITH_SLABS)
    assert [error for _, _, error, _ in replies if error] == []


def test_moves_between_devices(starve, control):
    assert [reply[3]["device"] for reply in starve(DEVICE_TOUR, *MOCK_FLAGS)] == ["cpu", "cpu"]


def test_a_starved_start_says_why_it_ends(orders):
    command = [BIN_DIR / "cxd", "--device", "cpu", "--", "true"]
    for number in itertools.count(1):
        orders.count = 0
        orders.first = orders.last = number
        ended = subprocess.run(command, capture_output=True, text=True, timeout=START_TIMEOUT)
        assert "Sanitizer" not in ended.stderr
        assert ended.returncode == 0 or (ended.returncode > 0 and "memory" in ended.stderr)
        if orders.count < number:
            break
    assert number > 1
    assert ended.returncode == 0


def test_a_starved_restart_loses_no_array(orders, supervisor):
    client = supervisor.start()
    client.put("on_disk", ARRAYS["a"], durable=True)
    supervisor.stop()
    supervisor.empty_store()
    hidden = supervisor.state_dir.rename(supervisor.folder / "hidden")
    client = supervisor.start()
    for name in ("first", "gap", "second"):
        client.put(name, ARRAYS["i"])
    client.call("share", name="second", user=12345, access="read")
    client.call("free", name="gap")
    supervisor.stop()
    supervisor.state_dir = hidden
    # The catalog as it is before `on_disk` has been loaded, so that each start does both.
    catalog = os.pread(supervisor.store["catalog"], 1 << 20, 0)
    expected = contents(supervisor.start())
    assert len(expected) == 3
    for number in itertools.count(1):
        supervisor.stop()
        os.pwrite(supervisor.store["catalog"], catalog, 0)
        orders.count = 0
        orders.first = orders.last = number
        try:
            supervisor.spawn()
            supervisor.await_notice("READY=1")
            orders.first = 0
            supervisor.connect().put("_filler", np.ones(1000))
            supervisor.stop()
        except DaemonFailed:
            assert "memory" in supervisor.log()
            assert "Sanitizer" not in supervisor.log()
        orders.first = 0
        assert contents(supervisor.start()) == expected, number
        if orders.count < number:
            break
    assert number > 20
