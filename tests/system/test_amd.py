"""What can be shown for AMD's GPUs without one: the real hipRTC picks the instructions that we
expect, and the module stands aside where there is no card.

CXD_TEST_HIP   `required` to fail where ROCm is missing or too old, instead of skipping
"""

import os
import re
from pathlib import Path

import numpy as np
import pytest

from chips import WIDEST_NATIVE_ADD
from harness import BIN_DIR, BUILD, DEVICE, Daemon, Refused
from programs import SANITIZER, run_program

MODULES, LATER_MODULES = BUILD / "lib/cxd", BUILD / "tests/rocm-6.3"
EMULATED = BUILD / "tests/emulated"
IS_REQUIRED = os.environ.get("CXD_TEST_HIP") == "required"

# By the widest dtype that a chip adds atomically: its instruction.
INSTRUCTIONS = {
    "complex128": "atomic_add_f64",
    "complex64": "atomic_add_f32",
    "int64": "atomic_add_x2",
}
SIXTEEN_BYTES = [{"dwordx4"}, {"b128"}]

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        DEVICE != "cpu" or bool(SANITIZER), reason="the same on any device or build"
    ),
    pytest.mark.skipif(
        not IS_REQUIRED and not (MODULES / "hip.so").exists(),
        reason="needs ROCm, which CXD_TEST_HIP=required installs",
    ),
]
each_chip = pytest.mark.parametrize("chip", ["gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201"])


def explain(chip, modules=LATER_MODULES, **request):
    """Its kernels' instructions by their names, and a scatter's strategy."""
    if not IS_REQUIRED and not modules.exists():
        modules = MODULES
    flags = ["--set", f"module_dir={modules}"]
    with Daemon(*flags) as daemon, daemon.connect() as client:
        client.eval("a = zeros((256, 256), complex); b = a + 1")
        for dtype in INSTRUCTIONS:
            client.call("alloc", name=f"{dtype}_bins", shape=[1 << 16], dtype=dtype)
        try:
            reply = client.call("explain", arch=chip, assembly=True, **request)
        except Refused as refusal:
            if IS_REQUIRED or "a later ROCm" not in refusal.message:
                raise
            pytest.skip(f"needs a later ROCm for {chip}, which CXD_TEST_HIP=required installs")
    assert not any(kernel["spill_bytes"] for kernel in reply["kernels"])
    chosen = [step["strategy"] for step in reply["steps"] if "strategy" in step]
    return {kernel["name"]: kernel["assembly"] for kernel in reply["kernels"]}, chosen


def explain_scatter(chip, op, dtype, count, **options):
    target = f"{dtype}_bins[arange({count}) * 7]"
    return explain(chip, method="scatter", op=op, target=target, values="3", **options)


def accesses(assembly, verb):
    """The widths of a kernel's loads or stores, apart from those of its arguments."""
    return re.findall(rf"\b(?:flat|global)_{verb}_(\w+)", assembly)


@each_chip
def test_interleaved_maps_move_sixteen_bytes_at_a_time(chip):
    kernels, _ = explain(chip, method="eval", text="a *= b; a[:9] *= b[:9]; a += b.T")
    assert set(kernels) == {"map", "vector_map", "vector_map_tiles"}
    for name, assembly in kernels.items():
        for verb in ("load", "store"):
            assert set(accesses(assembly, verb)) in SIXTEEN_BYTES, (name, verb)


@each_chip
def test_add_is_one_instruction_where_the_chip_has_it(chip):
    dtype = WIDEST_NATIVE_ADD[chip]
    kernels, chosen = explain_scatter(chip, "add", dtype, 4096)
    assert chosen == ["atomic"]
    atomics = re.findall(r"\b(?:flat|global)_(atomic_\w+)", kernels["deposit_updates"])
    for_subnormals = {"atomic_cmpswap_b32"} if dtype == "complex64" else set()
    assert set(atomics) == {INSTRUCTIONS[dtype]} | for_subnormals


def test_the_compiler_that_the_module_is_built_with():
    kernels, _ = explain_scatter(
        "gfx90a", "add", "complex128", 4096, bounds="wrap", modules=MODULES
    )
    assert "atomic_add_f64" in kernels["deposit_updates"]


@pytest.mark.skipif(not (EMULATED / "hip.so").exists(), reason="needs the emulator")
def test_an_unknown_chip_adds_only_integers_atomically():
    """The emulator's second device is a gfx900."""
    indices = np.arange(9000) * 7 % 100
    flags = ["--device", "hip:1", "--set", f"module_dir={EMULATED}", "--set", "strategy=atomic"]
    with Daemon(*flags) as daemon, daemon.connect() as client:
        client.put("i", indices)
        for dtype, strategy in [("int64", "atomic"), ("complex64", "sorted")]:
            client.call("alloc", name=f"{dtype}_bins", shape=[100], dtype=dtype)
            reply = client.call("scatter", op="add", target=f"{dtype}_bins[i]", values="i")
            assert reply["strategy"] == strategy
            assert np.array_equal(client.fetch(f"{dtype}_bins"), np.bincount(indices, indices))


@pytest.mark.skipif(Path("/dev/kfd").exists(), reason="needs a machine without AMD's driver")
def test_without_a_card_it_says_why_only_if_one_is_asked_for():
    command = [BIN_DIR / "cxctl", "fetch", "arange(3) * 2"]
    done = run_program(BIN_DIR / "cxd", "--", *command, socket="")
    assert done.stdout.split() == [b"0", b"2", b"4"]
    assert "hip" not in done.stderr
    done = run_program(BIN_DIR / "cxd", "--device", "hip:0", "--", "true", socket="", status=1)
    assert "cannot open the driver's /dev/kfd: No such file or directory" in done.stderr
