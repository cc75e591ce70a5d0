"""Durable arrays come back from the state folder, and old data never passes for current."""

import shutil
import subprocess

import numpy as np
import pytest

from chips import needs_export
from harness import BIN_DIR, DEVICE, MOCK_FLAGS, START_TIMEOUT, Daemon
from mocking import holding, last_reply, start
from people import ALICE, BOB, acting_as, needs_root
from programs import Cxctl
from supervisor import contents, names
from watching import await_value, refused

VALUES = np.arange(12).reshape(3, 4) * (1 - 2j)
THREE_PIECES = (1 << 20) + 5  # of complex128


def files(supervisor):
    return sorted(path for path in supervisor.state_dir.iterdir() if path.suffix != ".spare")


def saved(supervisor, *flags):
    """A client of a daemon whose durable `a` has had its checkpoint."""
    client = supervisor.start(*flags)
    client.put("a", VALUES, durable=True)
    assert client.call("checkpoint") == {"written": 1}
    return client


def test_a_stop_keeps_durable_arrays_alone(supervisor):
    client = supervisor.start()
    client.put("tiled", VALUES, durable=True, layout="tiled:8", order="F", pad=1, dtype="complex64")
    client.put("scalar", np.bool_(True), durable=True)
    client.call("alloc", name="empty", shape=[2, 0], durable=True)
    client.eval("large = arange(n) * 1j", n=THREE_PIECES)
    assert client.call("convert", name="large", durable=True)["durable"]
    client.call("share", name="tiled", group="root", access="read")
    before = contents(client)
    client.put("passing", VALUES)
    supervisor.stop()
    supervisor.empty_store()
    assert contents(supervisor.start()) == before
    supervisor.kill()
    assert contents(supervisor.start()) == before


def test_a_private_daemon_keeps_them_too(tmp_path):
    def cxctl(*words):
        command = [BIN_DIR / "cxd", "--device", "cpu", "--state-dir", tmp_path / "new", "--"]
        return subprocess.check_output([*command, BIN_DIR / "cxctl", *words], timeout=START_TIMEOUT)

    cxctl("alloc", "a", "1", "--dtype", "int64", "--durable")
    cxctl("eval", "a += 7")
    assert cxctl("fetch", "a") == b"7\n"


def test_cxctl_changes_whether_an_array_is_durable(tmp_path):
    with Daemon("--device", "cpu", "--state-dir", tmp_path) as daemon:
        cxctl = Cxctl(daemon.socket, tmp_path)
        cxctl("alloc", "a", "1")
        assert "not both" in cxctl.fails(2, "convert", "a", "--durable", "--no-durable")
        for option, kept in [("--durable", 1), ("--pad=1", 1), ("--no-durable", 0)]:
            cxctl("convert", "a", option)
            cxctl("checkpoint")
            assert len(list(tmp_path.glob("*.array"))) == kept


def test_only_what_has_changed_is_written(supervisor):
    client = saved(supervisor)
    client.put("b", VALUES, durable=True)
    client.put("c", VALUES, durable=True)
    assert client.call("checkpoint", name="b") == {"written": 1}
    assert client.call("checkpoint") == {"written": 1}
    client.eval("d = a + b")
    with refused("invalid"):
        client.eval("a += ones(5)")
    inodes = [path.stat().st_ino for path in files(supervisor)]
    supervisor.stop()
    assert supervisor.start().call("checkpoint") == {"written": 0}
    assert [path.stat().st_ino for path in files(supervisor)] == inodes


def small_scatter(client):
    client.call("scatter", op="add", target="a[i]", values="1", args={"i": np.array([0])})


@pytest.mark.parametrize(
    "write",
    [
        small_scatter,
        lambda client: client.eval("a *= 2"),
        lambda client: client.eval("a = arange(3)"),
        lambda client: client.put("a", VALUES + 1),
        lambda client: client.put("a[0]", VALUES[1]),
        lambda client: client.call("convert", name="a", dtype="complex64"),
        lambda client: client.call("alloc", name="a", shape=[2], replace=True),
    ],
)
@pytest.mark.parametrize("crashes_between", [False, True])
def test_a_checkpoint_that_is_outdated_loads_as_interrupted(supervisor, write, crashes_between):
    client = saved(supervisor)
    small_scatter(client)  # so that the cache knows the call
    client.call("checkpoint")
    checkpointed = client.fetch("a")
    if crashes_between:
        supervisor.kill()
        client = supervisor.start()
    write(client)
    for _ in range(2):
        client = supervisor.cut_power()
        with refused("interrupted"):
            client.fetch("a")
    assert client.call("accept", name="a")["durable"]
    assert np.array_equal(client.fetch("a"), checkpointed)
    client.call("checkpoint")
    assert np.array_equal(supervisor.cut_power().fetch("a"), checkpointed)


def test_an_array_with_no_checkpoint_yet_does_not_vanish(supervisor):
    supervisor.start().put("a", VALUES, durable=True)
    client = supervisor.cut_power()
    with refused("interrupted"):
        client.fetch("a")
    with refused("not_found", "no checkpoint"):
        client.call("accept", name="a", restore=True)
    client.call("accept", name="a")
    assert np.array_equal(client.fetch("a"), np.zeros_like(VALUES))


def test_an_interrupted_array_is_not_saved_and_can_be_restored(supervisor, control):
    client = saved(supervisor, *MOCK_FLAGS)
    client.eval("a = arange(3)")
    with holding(control):
        start(client, "eval", supervisor.connect(), text="a += 1")
        supervisor.kill()
    client = supervisor.start(*MOCK_FLAGS)
    client.put("b", VALUES, durable=True)
    with refused("interrupted", "'a' was not saved"):
        client.call("checkpoint")
    assert client.call("checkpoint", name="b") == {"written": 0}
    supervisor.stop()
    client = supervisor.start(*MOCK_FLAGS)
    assert not client.call("accept", name="a", restore=True)["interrupted"]
    assert np.array_equal(client.fetch("a"), VALUES)


@pytest.mark.parametrize(
    ("method", "fields", "left"),
    [
        ("free", {}, []),
        ("convert", {"durable": False}, []),
        ("put", {"data": VALUES, "durable": False}, []),
        ("put", {"data": VALUES}, ["a"]),
        ("alloc", {"shape": [1], "replace": True}, ["a"]),
    ],
)
def test_an_array_stays_durable_until_that_is_ended(supervisor, method, fields, left):
    saved(supervisor).call(method, name="a", **fields)
    assert len(files(supervisor)) == len(left)
    assert names(supervisor.cut_power()) == left


@pytest.mark.parametrize("text", ["b = a; del a", "del a; a = ones(3)", "b = a[a != 0]; del a"])
def test_del_ends_a_durable_array_only_if_it_is_reached(supervisor, text):
    client = saved(supervisor)
    with refused("bounds"):
        client.eval(f"c = ones(2)[i]; {text}", i=np.int64([2]))
    assert len(files(supervisor)) == 1
    client.eval(text)
    before = contents(client)
    assert not files(supervisor)
    supervisor.kill()
    assert contents(supervisor.start()) == before
    assert names(supervisor.cut_power()) == []


def test_refusals(supervisor):
    client = saved(supervisor)
    client.put("b", VALUES)
    for kind, words, method, fields in [
        ("invalid", "connection", "alloc", {"name": "_a", "shape": [], "durable": True}),
        ("invalid", "whole array", "put", {"name": "b[0]", "data": VALUES[0], "durable": True}),
        ("invalid", "not durable", "checkpoint", {"name": "b"}),
        ("invalid", "not durable", "accept", {"name": "b", "restore": True}),
        ("not_found", "no array", "checkpoint", {"name": "c"}),
        ("not_found", "no array", "accept", {"name": "c"}),
        ("no_memory", "", "alloc", {"name": "c", "shape": [1 << 40], "durable": True}),
    ]:
        with refused(kind, words):
            client.call(method, **fields)
    assert len(files(supervisor)) == 1


@needs_root
def test_other_users(supervisor):
    def connect_as(user):
        with acting_as(user):
            return supervisor.connect()

    root = supervisor.start()
    alice, bob, theirs = connect_as(ALICE), connect_as(BOB), f"a@{ALICE}"
    alice.put("a", VALUES, durable=True)
    alice.call("share", name="a", user=BOB, access="read")
    for method in ("checkpoint", "accept", "interrupt"):
        with refused("denied"):
            bob.call(method, name=theirs)
    assert bob.call("checkpoint") == {"written": 0}
    assert root.call("checkpoint") == {"written": 1}
    alice.call("share", name="a", user=BOB, access="write")
    with refused("denied", "owner"):
        bob.call("convert", name=theirs, durable=False)
    assert bob.call("checkpoint", name=theirs) == {"written": 1}
    assert all(path.stat().st_mode & 0o077 == 0 for path in files(supervisor))

    supervisor.cut_power("--set", "user_memory=1")
    assert np.array_equal(connect_as(BOB).call("fetch", expr="x", args={"x": theirs}), VALUES)
    connect_as(ALICE).call("share", name="a", user=BOB, access="none")
    supervisor.cut_power()
    assert connect_as(ALICE).call("accept", name="a")["grants"] == []


def flip(offset):
    return lambda whole: whole[:offset] + bytes([whole[offset] ^ 1]) + whole[offset:][1:]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (flip(-1), "data does not match"),
        (flip(50), "header does not match"),
        (flip(0), "does not start"),
        (lambda whole: whole[:-1], "bytes, not"),
        (lambda whole: whole + b"\0", "bytes, not"),
        (lambda whole: whole[:100], "header does not match"),
        (lambda whole: b"", "does not start"),
    ],
)
def test_a_damaged_file_is_reported_and_kept(supervisor, damage, cause):
    client = saved(supervisor)
    [path] = files(supervisor)
    client.put("b", VALUES, durable=True)
    client.call("checkpoint")
    damaged = damage(path.read_bytes())
    path.write_bytes(damaged)
    client = supervisor.cut_power()
    assert (names(client), client.call("status")["damaged_files"]) == (["b"], 1)
    assert client.device_status()["bytes_used"] == VALUES.nbytes
    assert cause in supervisor.log()
    client.put("a", VALUES, durable=True)
    client.call("free", name="a")
    assert damaged in [path.read_bytes() for path in files(supervisor)]


def test_a_damaged_checkpoint_is_not_restored(supervisor):
    client = saved(supervisor)
    client.eval("a += 1")
    [path] = files(supervisor)
    path.write_bytes(flip(-1)(path.read_bytes()))
    with refused("invalid", "checksum"):
        client.call("accept", name="a", restore=True)
    assert np.array_equal(client.fetch("a"), VALUES + 1)


def test_a_file_of_a_later_format_stays(supervisor):
    saved(supervisor)
    [path] = files(supervisor)
    whole = path.read_bytes()
    kept = whole[:12] + b"\2" + whole[13:]
    path.write_bytes(kept)
    client = supervisor.cut_power()
    assert names(client) == []
    assert "format 2" in supervisor.log()
    assert files(supervisor) == [path]
    client.put("a", np.int64(1), durable=True)
    assert kept in [path.read_bytes() for path in files(supervisor)]


def test_it_comes_back_on_another_device_if_its_own_is_gone(supervisor, control):
    saved(supervisor, *MOCK_FLAGS)
    client = supervisor.cut_power("--device", "cpu")
    assert client.call("list")[0]["device"] == "cpu"
    assert np.array_equal(client.fetch("a"), VALUES)
    assert "is now on cpu" in supervisor.log()


def test_a_checkpoint_holds_up_only_the_writers_of_its_array(supervisor, control):
    client = supervisor.start(*MOCK_FLAGS)
    client.put("a", VALUES, durable=True)
    client.put("b", VALUES, durable=True, device="cpu")
    with holding(control):
        saver = start(client, "checkpoint", supervisor.connect(), name="a")
        await_value(lambda: client.device_status()["queued"], 1)  # it looks at the disk first
        writer = start(client, "eval", supervisor.connect(), text="a *= 2")
        client.eval("b += 1")
        assert client.call("checkpoint", name="b") == {"written": 1}
    assert last_reply(saver) == [None, {"written": 1}]
    assert last_reply(writer) == [None, None]
    client = supervisor.cut_power(*MOCK_FLAGS)
    assert [entry["interrupted"] for entry in client.call("list")] == [True, False]
    client.call("accept", name="a")
    assert np.array_equal(client.fetch("a"), VALUES)


def test_two_daemons_cannot_share_a_folder(supervisor):
    supervisor.start()
    command = [BIN_DIR / "cxd", "--device", DEVICE, "--state-dir", supervisor.state_dir]
    ended = subprocess.run([*command, "--", "true"], capture_output=True, timeout=START_TIMEOUT)
    assert ended.returncode == 1
    assert b"another daemon has it" in ended.stderr


@needs_export
def test_a_folder_that_was_put_back_does_not_pass_for_current(supervisor, tmp_path):
    client = saved(supervisor)
    client.call("share", name="a", user=BOB, access="read")
    client.call("checkpoint")
    shutil.copytree(supervisor.state_dir, tmp_path / "copy")
    client.call("share", name="a", user=BOB, access="none")
    client.eval("a += 100")
    supervisor.stop()
    supervisor.state_dir = tmp_path / "copy"
    supervisor.start()
    [entry] = supervisor.cut_power().call("list")
    assert (entry["interrupted"], entry["grants"]) == (True, [])


@pytest.mark.parametrize("mishap", ["new folder", "removed", "damaged", "later format"])
@needs_export
def test_an_array_whose_file_is_no_good_is_saved_again(supervisor, tmp_path, mishap):
    client = saved(supervisor)
    [path] = files(supervisor)
    whole = path.read_bytes()
    if mishap == "removed":
        path.unlink()
    elif mishap == "damaged":
        path.write_bytes(flip(-1)(whole))
        with refused("invalid"):
            client.call("accept", name="a", restore=True)
    else:
        supervisor.stop()
        path.write_bytes(flip(13)(whole))
        supervisor.state_dir = tmp_path if mishap == "new folder" else supervisor.state_dir
        supervisor.start()
        assert len(files(supervisor)) == (1 if mishap == "new folder" else 2)
    supervisor.stop()
    supervisor.empty_store()
    assert np.array_equal(supervisor.start().fetch("a"), VALUES)


def test_an_outdated_file_does_not_displace_an_array_that_waits_for_its_device(supervisor, control):
    saved(supervisor, *MOCK_FLAGS).eval("a += 100")
    supervisor.kill()
    client = supervisor.start("--device", "cpu")
    with refused("not_found", "restore the array's checkpoint"):
        client.fetch("a")
    with refused("exists"):
        client.call("alloc", name="a", shape=[1])
    supervisor.stop()
    assert np.array_equal(supervisor.start(*MOCK_FLAGS).fetch("a"), VALUES + 100)
    supervisor.kill()
    client = supervisor.start("--device", "cpu")
    assert client.call("accept", name="a", restore=True)["device"] == "cpu"
    assert np.array_equal(client.fetch("a"), VALUES)
    assert client.call("status")["lost_arrays"] == 0


@pytest.mark.parametrize("is_current", [False, True])
def test_what_is_freed_while_its_device_is_missing_stays_freed(supervisor, control, is_current):
    client = saved(supervisor, *MOCK_FLAGS)
    if not is_current:
        client.eval("a += 1")
    supervisor.kill()
    client = supervisor.start("--device", "cpu")
    assert client.call("status")["lost_arrays"] == (not is_current)
    client.call("free", name="a")
    supervisor.stop()
    assert names(supervisor.start(*MOCK_FLAGS)) == []
    assert (files(supervisor), list(supervisor.store)) == ([], ["catalog"])


def test_an_array_that_fills_its_device_can_be_restored(supervisor):
    saved(supervisor).eval("a += 1")
    client = supervisor.cut_power("--memory", VALUES.nbytes + 100)
    assert not client.call("accept", name="a", restore=True)["interrupted"]
    assert np.array_equal(client.fetch("a"), VALUES)


def test_files_of_others_are_left_alone(supervisor):
    supervisor.state_dir.mkdir()
    for name in ("1.part", "2024-talk.mp4.part", "mine.array"):
        (supervisor.state_dir / name).touch()
    before = files(supervisor)
    assert supervisor.start().call("status")["damaged_files"] == 0
    assert files(supervisor) == before
