"""A checkpoint holds one moment of several arrays, and always has room on the disk.

CXD_TEST_KILLS      how often to kill the daemon
CXD_TEST_OLD_BUILD  a build folder of release 0.1, for the live upgrade
"""

import contextlib
import os
import random
import signal
import subprocess
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import supervisor as supervising
from chips import needs_export
from harness import MOCK_FLAGS, Daemon
from mocking import holding, last_reply, start
from people import ALICE, acting_as, needs_root
from programs import Cxctl
from supervisor import contents, names
from watching import await_value, refused

KILLS = int(os.environ.get("CXD_TEST_KILLS", "12"))
VALUES = np.arange(12) * (1 - 2j)
STEP = "a += 1; b += 1; c += 1"


def solver_state(client):
    for name, length in ("a", 100_000), ("b", 7), ("c", 30_000):
        client.call("alloc", name=name, shape=[length], dtype="int64", durable=True)
    assert client.call("checkpoint") == {"written": 3}


def restored_step(client):
    """The step that all three arrays hold."""
    for name in "abc":
        client.call("accept", name=name)
    [step] = np.unique(np.concatenate([client.fetch(name) for name in "abc"]))
    return step


def repeat(client, work):
    with client, contextlib.suppress(OSError):
        while True:
            work(client)


def test_every_restore_is_one_moment(supervisor, record_property):
    rng = random.Random(os.environ.get("CXD_TEST_SEED", "moments"))
    steps = {"done": 0, "saved": 0}
    fields = {}

    def solve(client):
        client.eval(STEP)
        steps["done"] += 1

    def save(client):
        done = steps["done"]
        client.call("checkpoint", **fields)
        steps["saved"] = done

    solver_state(supervisor.start())
    caught = {".cxd-part": 0, ".cxd-set": 0}
    for kill in range(KILLS):
        fields = {"names": ["c", "a", "b"]} if kill % 2 else {}
        threads = [
            threading.Thread(target=repeat, args=[supervisor.connect(), work])
            for work in (solve, save)
        ]
        for thread in threads:
            thread.start()
        await_value(lambda: steps["saved"] > 0, True)
        time.sleep(rng.uniform(0, 0.04))
        supervisor.kill()
        supervisor.turn_away_clients()
        for thread in threads:
            thread.join()
        for suffix in caught:
            caught[suffix] += any(supervisor.state_dir.glob(f"*{suffix}"))
        supervisor.empty_store()
        with supervisor.start() as client:
            assert client.call("status")["damaged_files"] == 0
            step = restored_step(client)
        assert steps["saved"] <= step <= steps["done"] + 1
        assert {path.suffix for path in supervisor.state_dir.iterdir()} <= {".array", ".spare"}
        steps.update(done=step, saved=step)
    record_property("kills inside a commit", caught)


@pytest.mark.parametrize(
    ("folder", "moved_out", "step"), [("part", 0, 0), ("set", 0, 1), ("set", 2, 1)]
)
def test_a_start_finishes_a_committed_set_and_drops_any_other(supervisor, folder, moved_out, step):
    client = supervisor.start()
    solver_state(client)
    client.eval(STEP)
    old = {path: path.read_bytes() for path in supervisor.state_dir.glob("*.array")}
    client.call("checkpoint")
    supervisor.kill()
    cut_off = supervisor.state_dir / f"1.cxd-{folder}"
    cut_off.mkdir()
    for path in list(old)[moved_out:]:
        path.rename(cut_off / path.name)
        path.write_bytes(old[path])
    supervisor.empty_store()
    assert restored_step(supervisor.start()) == step
    assert not cut_off.exists()


def test_a_write_cannot_come_between_the_arrays_of_a_set(supervisor, control):
    client = supervisor.start(*MOCK_FLAGS)
    solver_state(client)
    client.eval(STEP)
    with holding(control):
        savers = [start(client, "checkpoint", supervisor.connect()) for _ in range(2)]
        solver = start(client, "eval", supervisor.connect(), text=STEP)
    assert [last_reply(saver)[1]["written"] for saver in savers] == [3, 0]
    assert last_reply(solver) == [None, None]
    assert restored_step(supervisor.cut_power(*MOCK_FLAGS)) == 1


def test_a_named_set_is_saved_wholly_or_not_at_all(supervisor, tmp_path):
    client = supervisor.start()
    solver_state(client)
    client.eval("c += 0")
    client = supervisor.cut_power()
    client.eval("a += 1; b += 1; plain = 1")
    for kind, name in (
        ("interrupted", "c"),
        ("invalid", "plain"),
        ("not_found", "d"),
        ("invalid", 3),
    ):
        with refused(kind):
            client.call("checkpoint", names=["a", name, "b"])
    with refused("invalid", "either"):
        client.call("checkpoint", name="a", names=["b"])
    assert client.call("checkpoint", names=[]) == {"written": 0}
    cxctl = Cxctl(supervisor.socket, tmp_path)
    assert cxctl("checkpoint", "a", "b", "a", "--json") == '{"written": 2}\n'


@needs_root
def test_a_stop_saves_other_users_while_one_is_busy(supervisor, control):
    client = supervisor.start(*MOCK_FLAGS, "--set", "stop_seconds=0")
    client.put("busy", VALUES, durable=True)
    with acting_as(ALICE):
        alice = supervisor.connect()
    alice.put("idle", VALUES, durable=True, device="cpu")
    [path] = supervisor.state_dir.glob(f"{ALICE}-*.array")
    with holding(control):
        start(client, "eval", supervisor.connect(), text="busy += 1")
        await_value(lambda: client.device_status()["queued"], 1)
        os.kill(supervisor.pid, signal.SIGTERM)
        await_value(lambda: path.stat().st_size, 4096 + VALUES.nbytes)
        supervisor.kill()


@pytest.fixture
def small_disk(tmp_path):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1M", "none", tmp_path]).returncode:
        pytest.skip("needs to mount a tmpfs")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def fill(disk):
    with open(disk / "filler", "ab") as filler:
        filler.write(bytes(os.statvfs(disk).f_bavail * 4096))


def test_a_full_disk_refuses_the_array_and_never_its_checkpoint(small_disk, supervisor):
    supervisor.state_dir = small_disk
    client = supervisor.start()
    with refused("no_memory", "No space"):  # room for one, but not for two
        client.put("a", np.arange(80_000), durable=True)
    assert (names(client), list(small_disk.iterdir())) == ([], [])
    old = np.arange(30_000)
    client.put("a", old, durable=True)
    client.put("b", VALUES, durable=True)
    fill(small_disk)
    for enlarging in "a = arange(40000)", "b = a":
        with refused("no_memory", "No space"):
            client.eval(enlarging)
    for _ in range(3):
        client.eval("a += 1; b += 1")
        assert client.call("checkpoint") == {"written": 2}
        fill(small_disk)
    client.eval("a += 1")
    supervisor.stop()
    supervisor.empty_store()
    client = supervisor.start()
    assert np.array_equal(client.fetch("a"), old + 4)
    client.free_all()
    assert [path.name for path in small_disk.iterdir()] == ["filler"]


@pytest.mark.parametrize("ending", ["restore", "free"])
def test_an_array_that_does_not_fit_keeps_its_name(supervisor, ending):
    client = supervisor.start()
    for name in "ab":
        client.put(name, np.arange(1000), durable=True)
    client.call("checkpoint")
    client = supervisor.cut_power("--memory", 12_000)
    [loaded] = names(client)
    [left] = set("ab") - {loaded}
    with refused("no_memory", "safe in its file"):
        client.fetch(left)
    with refused("exists"):
        client.call("alloc", name=left, shape=[1])
    with refused("no_memory"):
        client.call("accept", name=left, restore=True)
    assert client.call("status")["lost_arrays"] == 1
    if ending == "restore":
        client.call("free", name=loaded)
        assert client.call("accept", name=left, restore=True)["durable"]
    else:
        client.call("free", name=left)
    assert client.call("status")["lost_arrays"] == 0
    supervisor.stop()
    supervisor.empty_store()
    client = supervisor.start()
    assert names(client) == [left if ending == "restore" else loaded]
    assert np.array_equal(client.fetch(names(client)[0]), np.arange(1000))


def test_a_stop_logs_what_is_not_durable(tmp_path):
    with Daemon("--state-dir", tmp_path) as daemon, daemon.connect() as client:
        client.put("kept", VALUES, durable=True)
        client.eval("first = arange(3); second = arange(2); _own = 1")
        os.kill(daemon.pid, signal.SIGTERM)
        daemon.process.wait()
        assert "not durable are gone: 'first' and 1 more, of 40 bytes" in daemon.log()


@needs_export
def test_a_live_upgrade_from_the_first_release(supervisor, monkeypatch):
    if not os.environ.get("CXD_TEST_OLD_BUILD"):
        pytest.skip("needs release 0.1: set CXD_TEST_OLD_BUILD to its build folder")
    with monkeypatch.context() as old:
        old.setattr(supervising, "BIN_DIR", Path(os.environ["CXD_TEST_OLD_BUILD"]) / "bin")
        client = supervisor.start()
    assert "cancel" not in client.call("hello")["methods"]
    solver_state(client)
    client.eval(STEP + "; large = arange(3000000) * 1j")
    client.put("tiled", VALUES, layout="tiled:8", dtype="complex64")
    client.call("share", name="a", user=ALICE, access="read")
    before = contents(client)
    supervisor.stop()
    client = supervisor.start()
    assert "cancel" in client.call("hello")["methods"]
    assert contents(client) == before
    assert client.call("checkpoint") == {"written": 0}
    client.eval(STEP)
    assert client.call("checkpoint") == {"written": 3}
    assert restored_step(supervisor.cut_power()) == 2
