"""The daemon is killed at seeded random moments, under every kind of write.

Each array holds one number in all its elements, which each write raises by one. So a half-written
array shows, and so does a write that was lost or done twice.
"""

import contextlib
import os
import random
import threading
import time

import numpy as np
import pytest

from chips import needs_export
from harness import DEVICE, Refused
from supervisor import names
from watching import data, interrupted, request

KILLS = int(os.environ.get("CXD_TEST_KILLS", 200 if DEVICE == "cpu" else 4))
SEED = os.environ.get("CXD_TEST_SEED", "")
LAYOUTS = ["planar", "tiled:8", "interleaved"]


class Writer:
    """Sends `depth` writes at a time. Between them it may rest, with none pending."""

    def __init__(self, name, size, write, depth=1, in_place=True, **options):
        self.name, self.size, self.write, self.options = name, size, write, options
        self.depth, self.in_place = depth, in_place
        self.sent = self.acknowledged = 0
        self.refusals = []

    def create(self, client):
        client.put(self.name, np.full(self.size, self.acknowledged, complex), **self.options)
        self.sent = self.acknowledged

    def run(self, client, rng):
        try:
            while rng.random() > 0.03:
                first, self.sent = self.sent, self.sent + self.depth
                client.sock.sendall(
                    b"".join(self.write(self, n + 1) for n in range(first, self.sent))
                )
                for _ in range(self.depth):
                    self.refusals += filter(None, [client.receive()[2]])
                    self.acknowledged += 1
        except OSError:
            pass
        finally:
            client.close()

    def judge(self, client, is_interrupted):
        assert self.refusals == []
        if is_interrupted:
            assert self.in_place
            assert self.sent > self.acknowledged, "no write was pending"
            self.create(client)
            return
        [found] = set(np.unique(client.fetch(self.name)))
        assert self.acknowledged <= found.real <= self.sent
        self.sent = self.acknowledged = int(found.real)


def add(writer, _):
    return request(0, "eval", text=f"{writer.name} += 1")


def step(writer, _):
    """Depends on the step before, through a reduction and a temporary."""
    return request(0, "eval", text=f"t = mean({writer.name}) + 1; {writer.name}[...] = t; del t")


def scatter(writer, _):
    index = "i" if writer.size < 100 else f"arange({writer.size})[::-1]"
    arguments = {"i": data(np.arange(min(writer.size, 100)))}
    return request(
        0, "scatter", op="add", target=f"{writer.name}[{index}]", values="1", args=arguments
    )


def put(writer, number):
    return request(0, "put", name=writer.name, data=data(np.full(writer.size, number, complex)))


def replace(writer, number):
    values = data(np.full(writer.size + number % 2, number, complex))
    return request(0, "put", name=writer.name, data=values, pad=number, layout=LAYOUTS[number % 3])


def churn(client, rng):
    """Converts `moving`, and makes, shares and frees others."""
    with client:
        try:
            while True:
                client.call(
                    "convert", name="moving", layout=rng.choice(LAYOUTS), pad=rng.randrange(9)
                )
                name = f"passing{rng.randrange(8)}"
                client.call(
                    "alloc", name=name, shape=[rng.choice([1, 5000, 100_000])], replace=True
                )
                client.call("share", name=name, user=rng.randrange(5), access="read")
                if rng.random() < 0.5:
                    client.call("free", name=name)
        except OSError:
            pass


class Background:
    """Checkpoints, and requests that would take minutes and are cancelled."""

    ENDLESS = "cancelled[...] = sum(cos(added[:, None] * added), axis=1)"

    def __init__(self):
        self.checkpoints, self.endings = 0, []

    def save(self, client, _):
        with client, contextlib.suppress(OSError):
            while True:
                client.call("checkpoint")
                self.checkpoints += 1

    def start(self, client, _):
        texts = self.ENDLESS, "cancelled += 1"
        with client, contextlib.suppress(OSError):
            while True:
                client.sock.sendall(b"".join(request(0, "eval", text=text) for text in texts))
                self.endings += [client.receive()[2] for _ in texts]

    def cancel(self, client, rng):
        with client, contextlib.suppress(OSError):
            while True:
                time.sleep(rng.uniform(0, 0.005))
                for job in client.call("jobs"):
                    if job["text"] == self.ENDLESS:
                        with contextlib.suppress(Refused):  # it may be ending already
                            client.call("cancel", id=job["id"])


def kill_under(supervisor, loads, rng, longest):
    threads = [
        threading.Thread(target=load, args=(supervisor.connect(), random.Random(rng.random())))
        for load in loads
    ]
    for thread in threads:
        thread.start()
    time.sleep(rng.uniform(0, longest))
    supervisor.kill()
    supervisor.turn_away_clients()
    for thread in threads:
        thread.join()


@needs_export
@pytest.mark.slow
def test_kills_under_write_load(supervisor):
    rng = random.Random(f"kills {SEED}")
    writers = [
        Writer("added", 100_000, add),
        Writer("batched", 64, scatter, depth=20),
        Writer("scattered", 50_000, scatter),
        Writer("put", 4000, put),
        Writer("replaced", 1000, replace, in_place=False),
        Writer("streamed", 4096, step, depth=20),
        Writer("durable", 4096, add, depth=4, durable=True),
    ]
    background = Background()
    loads = [churn, background.save, background.start, background.cancel]
    untouched = np.random.default_rng(2).normal(size=5000) * 1j
    client = supervisor.start()
    client.put("resting", untouched)
    client.put("moving", untouched)
    client.call("alloc", name="cancelled", shape=[100_000])
    for writer in writers:
        writer.create(client)
    interruptions = 0
    for _ in range(KILLS):
        kill_under(supervisor, [*loads, *(writer.run for writer in writers)], rng, 0.04)
        client = supervisor.start()
        torn = interrupted(client)
        interruptions += len(torn)
        assert client.call("status")["lost_arrays"] == 0
        assert np.array_equal(client.fetch("resting"), untouched)
        assert np.array_equal(client.fetch("moving"), untouched)
        assert not any(client.fetch(name).any() for name in names(client) if "passing" in name)
        if "cancelled" in torn:
            client.call("accept", name="cancelled")
        assert not client.fetch("any(cancelled)")
        for writer in writers:
            writer.judge(client, writer.name in torn)
    cancels = len(background.endings) // 2
    print(f"{KILLS=} {interruptions=} {cancels=} checkpoints={background.checkpoints}")
    assert all(error and error[0] == "aborted" for error in background.endings)
    assert KILLS < 20 or (cancels and background.checkpoints)
    assert KILLS < 20 or 0 < interruptions < KILLS * (len(writers) - 1)
    client.free_all()
    supervisor.kill()
    supervisor.start()
    assert list(supervisor.store) == ["catalog"]


def test_kills_during_checkpoints(supervisor):
    rng = random.Random(f"checkpoints {SEED}")
    progress = {"written": 0, "saved": 0}

    def write_and_save(client, _):
        with client:
            try:
                while True:
                    client.eval("a += 1")
                    progress["written"] += 1
                    client.call("checkpoint")
                    progress["saved"] = progress["written"]
            except OSError:
                pass

    client = supervisor.start()
    client.call("alloc", name="a", shape=[1_200_000], dtype="int64", durable=True)
    client.call("checkpoint")
    for _ in range(max(KILLS // 10, 2)):
        kill_under(supervisor, [write_and_save], rng, 0.1)
        supervisor.empty_store()
        client = supervisor.start()
        assert client.call("status")["damaged_files"] == 0
        assert {path.suffix for path in supervisor.state_dir.iterdir()} <= {".array", ".spare"}
        is_interrupted = client.call("list")[0]["interrupted"]
        client.call("accept", name="a")
        [found] = np.unique(client.fetch("a"))
        assert progress["saved"] <= found <= progress["written"]
        assert is_interrupted or found == progress["written"]
        client.call("checkpoint")
        progress["written"] = progress["saved"] = found
