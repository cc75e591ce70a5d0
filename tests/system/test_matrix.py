"""Compiles every kind of kernel with old and new compilers, for each chip that they know.

CXD_TEST_MATRIX   `whole` for all of it, as ./run matrix sets; else one part that CI can afford
CXD_TEST_NVRTC    `required` to fail without the oldest NVRTC, instead of skipping
"""

import os
import re

import pytest

from harness import BUILD, DEVICE, ROOT, Daemon, Refused
from programs import SANITIZER

GPU = ROOT / "kernels/backends/gpu"
KINDS = set(re.findall(r"^ +X\(\w+, (\w+),", (GPU / "launches.h").read_text(), re.M))
CHIPS = re.findall(r'\{"(sm_\d+|gfx\w+)"', (GPU / "chips.c").read_text())

# The chips that each compiler does not know.
UNKNOWN = {
    "nvrtc-12.0": ["sm_88", "sm_100", "sm_103", "sm_110", "sm_120"],
    "nvrtc-13.5": ["sm_70", "sm_72"],
    "rocm-6.3": ["gfx950"],
    "rocm-7.2": [],
}
CELLS = [
    (toolkit, chip)
    for toolkit in UNKNOWN
    for chip in CHIPS
    if chip.startswith("sm_") == toolkit.startswith("nvrtc")
]
PART = [
    ("nvrtc-12.0", "sm_70"),
    ("nvrtc-12.0", "sm_90"),
    ("nvrtc-12.0", "sm_120"),
    ("rocm-6.3", "gfx90a"),
    ("rocm-6.3", "gfx950"),
    ("rocm-6.3", "gfx1201"),
]
IS_WHOLE = os.environ.get("CXD_TEST_MATRIX") == "whole"

OPERANDS = "a = zeros((256, 256), complex); b = a + 1; row = arange(256)"
TEXTS = [
    "a[:9] *= b[:9]; a *= b; a += b.T",
    "b[0] = sum(a, 1)",
    "c = cumsum(bcomplex32_bins)",
    "k = searchsorted(row, row)",
    "a[...] = b[row]",
    "c = a[b.real > 0]",
    "c = a @ b; k = a.reshape(-1, 16, 16) @ b[:16, :16].astype(complex64)",
    "a[...] = fft(b)",
    "c = sort(a.real.ravel()); k = argsort(a.imag)",
    "c = nufft2(a.real[:, :2], nufft1(a.real[:, :2], b, (24, 24)))",
    # Far more than any cache holds, with the functions that have assembly.
    "large = abs(large) / large",
]
# The forced strategy, the op, the dtype, the number of updates, and the bounds mode.
SCATTERS = [
    ("auto", "add", "complex128", 2, "raise"),
    ("auto", "add", "complex128", 4096, "wrap"),
    ("auto", "add", "complex64", 4096, "wrap"),
    ("auto", "max", "int64", 4096, "wrap"),
    ("auto", "mul", "complex128", 1 << 22, "wrap"),
    ("auto", "set", "complex32", 1 << 23, "wrap"),
    ("grouped", "add", "complex64", 1 << 21, "wrap"),
    ("grouped", "add", "int64", 1 << 21, "wrap"),
]

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        DEVICE != "cpu" or bool(SANITIZER), reason="the same on any device or build"
    ),
]


def requests(strategy):
    if strategy == "auto":
        yield from ({"method": "eval", "text": text} for text in TEXTS)
    for forced, op, dtype, count, bounds in SCATTERS:
        if forced == strategy:
            target = f"{dtype}_bins[{'1' if count == 2 else f'arange({count}) * 7'}]"
            yield {"method": "scatter", "op": op, "target": target, "values": "3", "bounds": bounds}


def kernels_for(chip, modules, strategy):
    flags = ["--set", f"module_dir={modules}", "--set", f"strategy={strategy}"]
    with Daemon(*flags) as daemon, daemon.connect() as client:
        client.eval(OPERANDS)
        client.call("alloc", name="large", shape=[1 << 26], dtype="complex64")
        for dtype in ("complex128", "complex64", "complex32", "bcomplex32", "int64"):
            client.call("alloc", name=f"{dtype}_bins", shape=[1 << 16], dtype=dtype)
        for request in requests(strategy):
            yield from client.call("explain", arch=chip, **request)["kernels"]


@pytest.mark.parametrize(("toolkit", "chip"), CELLS if IS_WHOLE else PART)
def test_every_kind_of_kernel_compiles_or_the_chip_is_refused(toolkit, chip, monkeypatch):
    modules, libraries = BUILD / "tests" / toolkit, BUILD / "toolkits" / toolkit / "lib"
    variable = "CXD_TEST_NVRTC" if toolkit.startswith("nvrtc") else "CXD_TEST_HIP"
    if not (modules.exists() or IS_WHOLE or os.environ.get(variable) == "required"):
        pytest.skip(f"needs {toolkit}, which {variable}=required installs")
    for loader in libraries.glob("ld-linux*"):
        monkeypatch.setenv("CXD_TEST_WRAPPER", f"{loader} --library-path {libraries}")

    if chip in UNKNOWN[toolkit]:
        with pytest.raises(Refused, match=f"unsupported: .* cannot compile for {chip}: install"):
            next(kernels_for(chip, modules, "auto"))
        return
    strategies = sorted({scatter[0] for scatter in SCATTERS})
    kernels = [kernel for each in strategies for kernel in kernels_for(chip, modules, each)]
    assert {kernel["name"] for kernel in kernels} == KINDS, "add a text that makes each kind"
    if toolkit.startswith("rocm"):
        assert [kernel["name"] for kernel in kernels if kernel["spill_bytes"]] == []
