"""What the device under test lacks. A CUDA device should lack only what a setting takes."""

import functools
import os

import pytest

from harness import DEVICE, WITH_SLABS, Daemon

ON_HIP = DEVICE.startswith("hip")

# The widest dtype that each of AMD's chips adds atomically. Any other chip of theirs is as gfx1030.
WIDEST_NATIVE_ADD = {
    "gfx90a": "complex128",
    "gfx942": "complex128",
    "gfx950": "complex128",
    "gfx1030": "int64",
    "gfx1100": "complex64",
    "gfx1151": "complex64",
    "gfx1200": "complex64",
    "gfx1201": "complex64",
}


@functools.cache
def _hip_facts():
    with Daemon(*WITH_SLABS) as daemon, daemon.connect() as client:
        client.call("alloc", name="a", shape=[1])
        return daemon.device | client.call("explain", method="fetch", expr="a")


def exports():
    if ON_HIP:
        return _hip_facts()["exports"]
    return DEVICE == "cpu" or "virtual_memory=false" not in os.environ.get("CXD_TEST_SETTINGS", "")


def adds_atomically(dtype):
    """For a GPU, and a floating-point dtype."""
    if not ON_HIP or not (chip := _hip_facts()["arch"]).startswith("gfx"):
        return True
    widest = WIDEST_NATIVE_ADD.get(chip, "int64")
    return widest == "complex128" or (widest == "complex64" and dtype in ("complex64", "float32"))


needs_export = pytest.mark.skipif(not exports(), reason="needs a driver that can export memory")
