"""What an earlier release stored still opens whole. The files in stored/ must never change."""

import gzip
import os
import shutil

import numpy as np
import pytest

from people import needs_root
from stored_arrays import COUNTS, CUT, EPS, GRID, POINTS, STORED, STRENGTHS
from watching import refused

pytestmark = needs_root  # whose arrays they are


def check_spread(client):
    """A later release must finish it with the kernel that spread it."""
    modes = np.exp(1j * np.outer(np.arange(-4, 4), POINTS)) @ STRENGTHS
    error = client.fetch("nufft_finish(spread, 8)") - modes
    assert np.linalg.norm(error) <= 3 * EPS * np.linalg.norm(modes)


def check_arrays(client, folder):
    listed = {entry["name"]: entry for entry in client.call("list")}
    storage = ["dtype", "shape", "order", "pad", "layout", "device", "durable"]
    if folder.name not in ("catalog-1", "state-1"):  # 0.1 had no non-uniform FFTs
        check_spread(client)
        del listed["spread"]
    assert sorted(listed) == ["counts", "cut", "empty", "grid"]
    assert [listed["grid"][key] for key in storage] == [
        *("complex64", [3, 5], "F", 2, "tiled:4", "cpu", True)
    ]
    assert listed["grid"]["grants"] == [
        {"user": "61001", "access": "write"},
        {"group": "62001", "access": "read"},
    ]
    assert np.array_equal(client.fetch("grid"), GRID)
    assert client.fetch("counts").tolist() == COUNTS
    assert client.fetch("empty").shape == (0, 2)
    with refused("interrupted"):
        client.fetch("cut")
    client.call("accept", name="cut")
    assert client.fetch("cut").tolist() == CUT


@pytest.mark.parametrize("folder", sorted(STORED.glob("catalog-*")), ids=lambda path: path.name)
def test_catalog(supervisor, folder):
    for path in folder.iterdir():
        supervisor.store[path.stem] = os.memfd_create("stored")
        os.write(supervisor.store[path.stem], gzip.decompress(path.read_bytes()))
    check_arrays(supervisor.start("--device", "cpu"), folder)


@pytest.mark.parametrize("folder", sorted(STORED.glob("state-*")), ids=lambda path: path.name)
def test_state_folder(supervisor, folder):
    shutil.copytree(folder, supervisor.state_dir)
    check_arrays(supervisor.start("--device", "cpu"), folder)
