"""Long work holds up nothing that it need not, and users take turns."""

import contextlib

import numpy as np
import pytest

from harness import MOCK_FLAGS, WITH_SLABS, Daemon, DaemonFailed
from mocking import holding, last_reply, lingering, ordering, start
from people import ALICE, BOB, Crowded, needs_root
from watching import await_value, refused, request

LARGE = 1 << 20  # elements: too many for the stream of small jobs
SMALL = 1024


def make(name, elements):
    return {"text": f"{name} = zeros({elements}, dtype=bool)"}


def names(client):
    return {entry["name"] for entry in client.call("list", all=True)}


def test_small_requests_and_transfers_pass_a_queue_of_heavy_work(mocked, control):
    mocked.put("a", np.zeros(2, np.int64))
    with holding(control, LARGE):
        heavy = [start(mocked, "eval", **make(f"h{k}", LARGE)) for k in range(6)]
        mocked.call("scatter", op="add", target="a[i]", values="3", args={"i": np.array([1])})
        assert mocked.fetch("a + n").tolist() == [1, 4]
        bulk = np.arange(1 << 19)
        mocked.put("bulk", bulk)
        np.testing.assert_array_equal(mocked.fetch("bulk"), bulk)
        assert mocked.device_status()["queued"] == 6
    assert [last_reply(connection) for connection in heavy] == [[None, None]] * 6


@pytest.mark.parametrize("elements", [1 << 18, LARGE])
def test_newer_small_jobs_do_not_keep_passing_an_older_job(mocked, control, elements):
    with contextlib.ExitStack() as stack, holding(control, 100):
        with holding(control, 101):
            for name, size in [("a", 100), ("b", 100), ("c", 101), ("old", elements), ("d", 100)]:
                stack.enter_context(start(mocked, "eval", **make(name, size)))
        await_value(lambda: names(mocked), {"n", "c", "old"})


def test_an_endless_step_on_the_cpu_holds_up_no_other():
    with contextlib.ExitStack() as stack:
        stack.enter_context(pytest.raises(DaemonFailed, match="exit status -9"))
        daemon = stack.enter_context(Daemon("--device", "cpu", "--set", "cpu_threads=2"))
        hog, client = (stack.enter_context(daemon.connect()) for _ in range(2))
        stack.callback(daemon.process.kill)
        hog.put("h", np.zeros(4))
        hog.sock.sendall(request(1, "eval", text="h[arange(2**39) & 3] = 1"))
        await_value(lambda: client.device_status()["queued"], 1)
        client.eval(f"a = arange({LARGE})")
        for _ in range(10):
            client.eval("a += 1")
        result, queued = client.fetch("a"), client.device_status()["queued"]
    np.testing.assert_array_equal(result, np.arange(LARGE) + 10)
    assert queued == 1


@needs_root
def test_one_user_cannot_take_every_stream(control):
    with Crowded(*MOCK_FLAGS) as daemon, daemon.connect() as root, holding(control, LARGE):
        for k in range(6):
            start(root, "eval", daemon.connect_as(ALICE), **make(f"h{k}", LARGE))
        daemon.connect_as(BOB).call("eval", **make("b", LARGE + 1))
        assert root.device_status()["queued"] == 6


@needs_root
def test_a_free_stream_goes_to_the_user_who_has_fewest(control):
    with Crowded(*MOCK_FLAGS) as daemon, daemon.connect() as root, holding(control, LARGE):
        start(root, "eval", **make("r", LARGE))
        start(root, "eval", daemon.connect_as(ALICE), **make("a1", LARGE))
        with holding(control, LARGE + 1):
            start(root, "eval", daemon.connect_as(ALICE), **make("a2", LARGE + 1))
            start(root, "eval", daemon.connect_as(ALICE), **make("a3", LARGE))
            start(root, "eval", daemon.connect_as(BOB), **make("b", LARGE + 2))
        # Had Alice's older request got the stream, it would be holding it still.
        await_value(lambda: names(root), {"a2", "b"})


def test_a_request_waits_for_the_scratch_of_a_running_one(control):
    with Daemon(*MOCK_FLAGS, "--memory", "5M") as daemon, daemon.connect() as client:
        client.eval(f"a = arange({LARGE}) % 3 == 0")
        with holding(control, LARGE):
            reversal = start(client, "eval", text="a[...] = a[::-1]")  # 1 MiB of scratch
            await_value(lambda: client.device_status()["bytes_used"], 2 * LARGE)
            allocation = start(client, "alloc", name="b", shape=[4 * LARGE], dtype="bool")
            assert client.device_status()["queued"] == 2
        assert last_reply(reversal) == [None, None]
        assert last_reply(allocation)[0] is None
        with refused("no_memory"):
            client.call("alloc", name="c", shape=[1], dtype="bool")


@contextlib.contextmanager
def running_small_job(client, control):
    """Its new storage fits in the old one's slab, so it needs no mapping and no bulk lane."""
    client.eval(f"a = arange({SMALL}) % 5 == 0")
    with lingering(control):
        reshaping = start(client, "eval", text="a = a.reshape(2, -1)")
        await_value(lambda: client.device_status()["bytes_used"], 2 * SMALL)
        yield
    assert last_reply(reshaping) == [None, None]


@pytest.mark.parametrize(("setting", "kind"), [("memory", "no_memory"), ("user_memory", "limit")])
def test_a_request_waits_for_the_memory_of_a_small_job(control, setting, kind):
    flags = (*MOCK_FLAGS, *WITH_SLABS, "--set", f"{setting}={LARGE + SMALL}")
    with Daemon(*flags) as daemon, daemon.connect() as client:
        with running_small_job(client, control):
            with refused(kind):
                client.call("alloc", name="b", shape=[LARGE + 1], dtype="bool")
            allocation = start(client, "alloc", name="b", shape=[LARGE], dtype="bool")
        assert last_reply(allocation)[0] is None


def test_a_failed_mapping_does_not_wait_for_small_jobs(control):
    with (
        Daemon(*MOCK_FLAGS, *WITH_SLABS) as daemon,
        daemon.connect() as client,
        running_small_job(client, control),
        ordering(control / "full"),
        refused("no_memory"),
    ):
        client.call("alloc", name="b", shape=[LARGE])


@pytest.mark.parametrize(
    ("setting", "kind"), [("memory=5M", "no_memory"), ("user_memory=5M", "limit")]
)
def test_a_request_that_no_running_one_could_make_room_for_is_refused_at_once(
    control, setting, kind
):
    with Daemon(*MOCK_FLAGS, "--set", setting) as daemon, daemon.connect() as client:
        client.eval(f"a = arange({LARGE}) % 3 == 0")
        with holding(control, LARGE):
            reversal = start(client, "eval", text="a[...] = a[::-1]")
            await_value(lambda: client.device_status()["bytes_used"], 2 * LARGE)
            with refused(kind):
                client.call("alloc", name="b", shape=[4 * LARGE + 1], dtype="bool")
        assert last_reply(reversal) == [None, None]
