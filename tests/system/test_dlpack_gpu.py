"""PyTorch, CuPy and JAX share a real GPU's memory with cxd.

A fault on a GPU ends all of a process's work there, so each check has a process of its own, which
runs this file. They start together, since importing takes longer than the rest.
"""

import gc
import importlib.util
import os
import subprocess
import sys

import numpy as np
import pytest

from chips import needs_export
from harness import BIN_DIR, DEVICE, ROOT, WITH_SLABS, Daemon
from package import assert_same, cxclient
from programs import PYTHON_VARIABLES

SHAPE = (300, 7)
VALUES = np.arange(2100).reshape(SHAPE) * (1 + 2j)
ROWS = np.arange(5000) * 7 % 300
SECONDS = 60  # only ends a hang


def scattered(array):
    """Scatters into the handle, and gives what it should then hold."""
    expected = np.asarray(array)
    array.at[ROWS].add(1j)
    np.add.at(expected, ROWS, 1j)
    return expected


def check_sharing(cx, library, to_host, synchronize):
    """The tensor is made before the scatter, so a copy could not show its result."""
    a = cx.put("_a", VALUES, order="F", pad=3)
    tensor = library.from_dlpack(a)
    expected = scattered(a)
    assert_same(to_host(tensor), expected)
    tensor[::2] *= 2
    expected[::2] *= 2
    synchronize()
    assert_same(np.asarray(a), expected)
    with pytest.raises(ValueError, match="exported"):
        a.convert(layout="planar")
    del tensor
    gc.collect()
    planes = library.from_dlpack(a.convert(layout="planar"))
    a.free()
    assert_same(to_host(planes), np.stack([expected.real, expected.imag]))


def check_input(cx, to_device):
    values, rows = to_device(VALUES), to_device(ROWS.astype(np.int16))
    assert_same(cx.fetch("v", v=values * 2), VALUES * 2)
    assert_same(cx.fetch("v", v=values[5::3, 1:].T), VALUES[5::3, 1:].T)
    assert_same(cx.fetch("v[i]", v=values.imag, i=rows[1:]), VALUES.imag[ROWS[1:]])
    large = np.arange(1 << 20).reshape(8, -1)
    a, tensor = cx.put("_a", large), to_device(large)
    before = cx.status()["devices"][0]["uploaded_bytes"]
    for _ in range(3):
        late = tensor
        for _ in range(300):  # so that the stream is still at work
            late = late + 1
        a.at[...].add(late)
    result = a - 3 * cx.asarray(late.T).T
    assert_same(result, large)
    assert cx.status()["devices"][0]["uploaded_bytes"] - before < 1000
    assert_same(np.asarray(cx.put("_a", to_device(large))), large)
    assert_same(cx.fetch("v", v=to_device(large)[:, 9]), large[:, 9])


def torch_shares(cx):
    import torch

    check_sharing(cx, torch, lambda tensor: tensor.cpu().numpy(), torch.cuda.synchronize)
    copy = torch.from_dlpack(cx.put("_tiled", VALUES, layout="tiled:8"), copy=True)
    assert copy.is_cuda
    assert_same(copy.cpu().numpy(), VALUES)


def torch_is_input(cx):
    import torch

    with torch.cuda.stream(torch.cuda.Stream()):
        check_input(cx, lambda array: torch.from_numpy(array).cuda())
    lazy = torch.tensor(VALUES, requires_grad=True).cuda().conj()
    assert_same(cx.fetch("v + w", v=lazy, w=lazy.imag), VALUES.conj() - VALUES.imag)


def cupy_shares(cx):
    import cupy

    check_sharing(cx, cupy, cupy.asnumpy, cupy.cuda.runtime.deviceSynchronize)


def cupy_is_input(cx):
    import cupy

    with cupy.cuda.Stream(non_blocking=True):
        check_input(cx, cupy.asarray)
        assert_same(cx.fetch("v", v=cupy.asarray(VALUES)[::-1]), VALUES[::-1])


def jax_imports(cx):
    import jax

    a = cx.put("_a", VALUES)
    expected = scattered(a)
    imported = jax.numpy.from_dlpack(a)
    assert imported.device.platform == "gpu"
    assert_same(np.asarray(imported + 1), expected + 1)


def jax_is_input(cx):
    import jax

    check_input(cx, jax.device_put)


def jax_updates(cx):
    import jax

    import cxclient.jax

    update = jax.jit(lambda x, v: cxclient.jax.at(x * 2)[ROWS - 300].add(v + 1j) * 2)
    expected = VALUES * 2
    np.add.at(expected, ROWS, 1j)
    for _ in range(3):
        assert_same(update(jax.device_put(VALUES), 0), expected * 2)


CHECKS = [
    jax_updates,
    torch_shares,
    torch_is_input,
    cupy_shares,
    cupy_is_input,
    jax_imports,
    jax_is_input,
]
COMMANDS = {check.__name__: [__file__, check.__name__] for check in CHECKS} | {
    "jax_example": [ROOT / "client/examples/jax_update.py"]
}


def lacks_library(name):
    return importlib.util.find_spec(name.split("_")[0]) is None


def start(name, daemon):
    variables = {"CXD_SOCKET": daemon.socket, "JAX_ENABLE_X64": "1"}
    return subprocess.Popen(
        [sys.executable, "-X", "faulthandler", *COMMANDS[name]],
        env=os.environ | PYTHON_VARIABLES | variables | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


@pytest.fixture(scope="module")
def processes():
    with Daemon(*WITH_SLABS) as daemon:
        started = {name: start(name, daemon) for name in COMMANDS if not lacks_library(name)}
        yield started
        for process in started.values():
            process.kill()
            process.wait()


@needs_export
@pytest.mark.skipif(not DEVICE.startswith("cuda"), reason="needs a GPU with CUDA")
@pytest.mark.parametrize("name", COMMANDS)
def test_on_a_gpu(processes, name):
    if lacks_library(name):
        pytest.skip(f"needs {name.split('_')[0]}")
    output, _ = processes[name].communicate(timeout=SECONDS)
    print(output)
    assert processes[name].returncode == 0
    assert ("the results are the same" if name == "jax_example" else "checked") in output


if __name__ == "__main__":
    # The checks count what a daemon uploads, so each has its own.
    with cxclient.private(program=BIN_DIR / "cxd", device=DEVICE, exact_memory=False) as connection:
        globals()[sys.argv[1]](connection)
    print("checked")
