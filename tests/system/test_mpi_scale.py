"""libcxmpi's memory does not grow with the work, and its counts pass 2^31."""

import os
import re
from pathlib import Path

import numpy as np
import pytest

from harness import DEVICE
from ranks import BOUNDS_FLAGS, EVEN, Each, Job, is_sanitized, needs_mpi

pytestmark = [needs_mpi, pytest.mark.large]

MIB = 1 << 20


def peak_bytes(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) << 10


def peaks_past_the_shards(cells, buffer):
    """How much each rank and each daemon grows, when every rank updates every cell. All of them
    start at the same owner, which is the worst case for its inbox."""
    with Job(3) as job:
        job.open(buffer_bytes=buffer)
        pids = [pid for (pid,) in job.call("pid")] + [daemon.pid for daemon in job.daemons]
        before = np.array([*map(peak_bytes, pids)])
        job.call("alloc", "a", integers=(EVEN, 3 * cells, 8))
        job.call("scatter", "set", "a[arange(n)]", "1j", n=3 * cells)
        job.call("scatter", "add", "a[arange(n) // 3]", "1", n=3 * cells)
        assert job.call("sum", "a")[0] == 8 * (9 + 3j) * cells
        growth = np.array([*map(peak_bytes, pids)]) - before
    return growth[:3].max(), growth[3:].max() - 128 * cells


@pytest.mark.skipif(DEVICE != "cpu" or is_sanitized(), reason="measures the host's plain memory")
def test_a_rank_holds_its_shard_and_a_bounded_buffer():
    """The large shard has a slab to itself, so the daemon's next slab does not grow with it."""
    buffer = 8 * MIB
    for cells in (27_000, 270_000):
        rank, daemon = peaks_past_the_shards(cells, buffer)
        print(f"{cells} cells: rank {rank / MIB:.1f} MiB, daemon {daemon / MIB:.1f} MiB more")
        assert rank <= buffer
        # The daemon maps the rank's half of the buffer, and has threads and slabs of its own. This
        # is still less than one more copy of the large shard.
        assert daemon <= 4 * buffer


@pytest.fixture(scope="module")
def job():
    with Job(2) as running:
        yield running


@pytest.mark.skipif(is_sanitized(), reason="slow, and the plain build computes the same")
@pytest.mark.slow
def test_cells_past_two_to_the_31(job):
    cells = 2**31 + 9
    job.fresh().call("alloc", "a", integers=(Each([cells - 3, 3]), cells), dtype="bool")
    assert job.call("locate", "a")[1] == [cells - 3, 3, cells]
    job.call("scatter", "set", "a[i]", "True", i=Each(np.array([[-1, 7], [2**31, cells - 4]])))
    assert job.clients[1].fetch("a").tolist() == [False, False, True]
    assert job.clients[0].fetch("a[2**31:]").tolist() == [True, *[False] * 4, True]
    job.call("gather", "seen", "a[i]", i=np.array([0, 7, 2**31, 2**31 + 1, -1]))
    assert job.whole("seen").tolist() == [False, True, True, False, True] * 2


@pytest.mark.skipif(not os.environ.get("CXD_TEST_SLOW"), reason="takes minutes: set CXD_TEST_SLOW")
def test_updates_past_two_to_the_31(job):
    counts = Each([2**31 + 2**20, 2**20])
    job.fresh().call("alloc", "a", integers=(EVEN, 4), dtype="int64")
    job.call(
        "scatter", "add", "a[3 - (arange(n) >> 30)]", "1", flags=BOUNDS_FLAGS["drop"], n=counts
    )
    assert job.whole("a").tolist() == [0, 2**20, 2**30, 2**30 + 2**20]
