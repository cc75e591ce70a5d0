"""The arrays in stored/. Run as root with a suffix for the folders, it freezes this build's."""

import gzip
import os
import shutil
import sys
from pathlib import Path

import numpy as np

from harness import Client
from supervisor import Supervisor

STORED = Path(__file__).parent / "stored"
GRID = np.arange(15).reshape(3, 5) * (1 - 0.5j)
COUNTS = [3, -1, 2**40]
CUT = [1.5, 2.5]  # as at its checkpoint, after which it was written
POINTS, STRENGTHS, EPS = np.array([-1, 0.5, 2]), np.array([1, 2j, -3]), 1e-9


def make_arrays(client: Client) -> None:
    """`grid` and `counts` are left as zeros."""
    storage = {"dtype": "complex64", "order": "F", "pad": 2, "layout": "tiled:4"}
    client.call("alloc", name="grid", shape=GRID.shape, durable=True, **storage)
    client.call("share", name="grid", user=61001, access="write")
    client.call("share", name="grid", group=62001, access="read")
    client.call("alloc", name="counts", shape=[3], dtype="int64", durable=True)
    client.call("alloc", name="empty", shape=[0, 2], durable=True)
    client.put("cut", np.array(CUT), durable=True)
    client.call("alloc", name="spread", shape=[32], durable=True)
    client.eval(f"nufft_spread(spread, x, c, eps={EPS})", x=POINTS, c=STRENGTHS)


def freeze_state(supervisor: Supervisor, folder: Path) -> None:
    """As a power cut leaves it, just after a checkpoint of two arrays was committed."""
    client = supervisor.start("--device", "cpu")
    make_arrays(client)
    client.call("checkpoint")
    client.eval("grid[...] = g; counts[...] = n; cut += 1", g=GRID, n=np.array(COUNTS))
    shutil.copytree(supervisor.state_dir, folder)
    client.call("checkpoint", names=["grid", "counts"])
    committed = folder / "1.cxd-set"
    committed.mkdir()
    for path in supervisor.state_dir.glob("*.array"):
        if path.read_bytes() != (folder / path.name).read_bytes():
            shutil.copy(path, committed)
            (folder / f"{path.name}.spare").unlink(missing_ok=True)


def freeze_catalog(supervisor: Supervisor, folder: Path) -> None:
    supervisor.cut_power("--device", "cpu")
    supervisor.kill()
    folder.mkdir()
    for name, descriptor in supervisor.store.items():
        content = os.pread(descriptor, os.fstat(descriptor).st_size, 0)
        (folder / f"{name}.gz").write_bytes(gzip.compress(content, mtime=0))


if __name__ == "__main__":
    with Supervisor() as running:
        freeze_state(running, STORED / f"state-{sys.argv[1]}")
        freeze_catalog(running, STORED / f"catalog-{sys.argv[1]}")
