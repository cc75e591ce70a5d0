"""What can be shown for AMD's GPUs without one: the real hipRTC compiles every kernel for each
chip, and the module stands aside where there is no card.

CXD_TEST_HIP   `required` to fail where ROCm is missing or too old, instead of skipping
"""

import os
import re
from pathlib import Path

import numpy as np
import pytest

from chips import WIDEST_NATIVE_ADD
from harness import BIN_DIR, BUILD, DEVICE, ROOT, Daemon, Refused
from programs import SANITIZER, run_program

MODULES, LATER_MODULES = BUILD / "lib/cxd", BUILD / "tests/later_rocm"
EMULATED = BUILD / "tests/emulated"
IS_REQUIRED = os.environ.get("CXD_TEST_HIP") == "required"

# By the widest dtype that a chip adds atomically: its instruction, and the first scatter past it.
INSTRUCTIONS = {
    "complex128": "atomic_add_f64",
    "complex64": "atomic_add_f32",
    "int64": "atomic_add_x2",
}
BEYOND = {
    "complex128": ("mul", "complex128"),
    "complex64": ("add", "complex128"),
    "int64": ("add", "complex64"),
}
SIXTEEN_BYTES = [{"dwordx4"}, {"b128"}]

# Compiling is slow, so between them these make each kernel once.
FAMILIES = {
    "maps": {"map", "vector_map", "vector_map_tiles"},
    "stages": {"reduce", "scan", "fourier", "search"},
    "batch": {"apply_batch"},
    "atomic": {"check", "deposit_updates"},
    "claim": {"sample", "clear", "tabulate_updates", "pull"},
    "grouped": {"clear", "count_ranges", "group_updates", "deposit_groups"},
    "sorted": {"list_keys", "count_digits", "scan_digits", "move_by_digit", "fold"},
    "sections": {"clear", "apply_subtotals"},
}

pytestmark = [
    pytest.mark.skipif(
        DEVICE != "cpu" or bool(SANITIZER), reason="the same on any device or build"
    ),
    pytest.mark.skipif(
        not IS_REQUIRED and not (MODULES / "hip.so").exists(),
        reason="needs ROCm, which CXD_TEST_HIP=required installs",
    ),
]
each_chip = pytest.mark.parametrize("chip", WIDEST_NATIVE_ADD)


def explain(chip, modules=LATER_MODULES, strategy="auto", **request):
    """Its kernels' instructions by their names, and a scatter's strategy."""
    if not IS_REQUIRED and not modules.exists():
        modules = MODULES
    flags = ["--set", f"module_dir={modules}", "--set", f"strategy={strategy}"]
    with Daemon(*flags) as daemon, daemon.connect() as client:
        client.eval("a = zeros((256, 256), complex); b = a + 1; row = arange(256)")
        for dtype in ("complex128", "complex64", "complex32", "bcomplex32", "int64"):
            client.call("alloc", name=f"{dtype}_bins", shape=[1 << 16], dtype=dtype)
        try:
            reply = client.call("explain", arch=chip, assembly=True, **request)
        except Refused as refusal:
            if IS_REQUIRED or "too old" not in refusal.message:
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


def test_these_are_all_the_kernels_and_chips():
    table = (ROOT / "kernels/backends/gpu/launches.h").read_text()
    assert set(re.findall(r"^ +X\(\w+, (\w+),", table, re.M)) == set().union(*FAMILIES.values())
    chips = (ROOT / "kernels/backends/gpu/chips.c").read_text()
    assert re.findall(r'\{"(gfx\w+)"', chips) == list(WIDEST_NATIVE_ADD)


@each_chip
def test_interleaved_maps_move_sixteen_bytes_at_a_time(chip):
    kernels, _ = explain(chip, method="eval", text="a[:9] *= b[:9]; a *= b; a += b.T")
    assert set(kernels) == FAMILIES["maps"]
    for name, assembly in kernels.items():
        for verb in ("load", "store"):
            assert set(accesses(assembly, verb)) in SIXTEEN_BYTES, (name, verb)


@each_chip
def test_add_is_one_instruction_where_the_chip_has_it(chip):
    dtype = WIDEST_NATIVE_ADD[chip]
    kernels, chosen = explain_scatter(chip, "add", dtype, 4096)
    assert (set(kernels), chosen) == (FAMILIES["atomic"], ["atomic"])
    atomics = re.findall(r"\b(?:flat|global)_(atomic_\w+)", kernels["deposit_updates"])
    assert set(atomics) == {INSTRUCTIONS[dtype]}


@each_chip
def test_other_updates_are_sorted(chip):
    kernels, chosen = explain_scatter(
        chip, *BEYOND[WIDEST_NATIVE_ADD[chip]], 1 << 22, bounds="wrap"
    )
    assert (set(kernels), chosen) == (FAMILIES["sorted"] | FAMILIES["sections"], ["sorted"])


@each_chip
def test_claims_compile(chip):
    kernels, _ = explain_scatter(chip, "set", "complex32", 1 << 23, bounds="wrap")
    assert set(kernels) == FAMILIES["claim"]


@each_chip
def test_grouping_compiles(chip):
    dtype = WIDEST_NATIVE_ADD[chip]
    kernels, _ = explain_scatter(chip, "add", dtype, 1 << 21, bounds="wrap", strategy="grouped")
    assert set(kernels) == FAMILIES["grouped"]


@each_chip
def test_batches_compile(chip):
    kernels, _ = explain(chip, method="scatter", op="add", target="a[1, 2]", values="1")
    assert set(kernels) == FAMILIES["batch"]


@each_chip
def test_stages_compile(chip):
    text = "b[0] = sum(a, 1); c = cumsum(bcomplex32_bins); k = searchsorted(row, row)"
    text += "; a[...] = fft(b)"
    assert set(explain(chip, method="eval", text=text)[0]) == FAMILIES["stages"]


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
