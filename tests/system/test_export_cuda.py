"""libcxclient's CUDA calls, between the emulated GPU and a strict mock of the client's driver."""

import ctypes

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import basic_indices

from harness import BUILD, DEVICE, WITH_SLABS, Daemon
from package import CUDA, Producer, assert_same, cxclient, run_python, tensor_in

MOCK = BUILD / "tests/mock_libcuda/libcuda.so.1"
EMULATED = ("--device", "cuda:0,cpu", "--set", f"module_dir={BUILD / 'tests/emulated'}")
OURS = (CUDA, 1)  # the mock numbers the two GPUs the other way round
GRAIN = 2 << 20
VALUES = np.arange(40 * 300 * 100).reshape(40, 300, 100) * (1 + 2j)

pytestmark = pytest.mark.skipif(
    DEVICE != "cpu" or not MOCK.exists(), reason="needs the emulator, and no real driver in use"
)


@pytest.fixture(scope="module")
def daemon():
    with Daemon(*EMULATED, *WITH_SLABS) as running:
        yield running


@pytest.fixture
def driver():
    """Once it is loaded, its soname stands for it."""
    library = ctypes.CDLL(str(MOCK))
    yield library
    assert [count(library, name) for name in ("held", "faults")] == [0, 0]


@pytest.fixture
def cx(client, daemon, driver):
    with cxclient.connect(daemon.socket) as connection:
        yield connection


def count(driver, name):
    return ctypes.c_int64.in_dll(driver, f"mock_{name}").value


def memory_of(driver, capsule):
    """All of the mapping, where the mock lets the host see it."""
    shadow = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)(("mock_shadow", driver))
    size = -(-VALUES.nbytes // GRAIN) * GRAIN
    return np.frombuffer(
        (ctypes.c_char * size).from_address(shadow(tensor_in(capsule).data)), "c16"
    )


def test_an_export_is_mapped_on_the_right_gpu(cx, driver):
    a = cx.put("a", VALUES)
    capsule = a.__dlpack__(stream=1, dl_device=OURS, copy=False)
    assert tuple(tensor_in(capsule).device) == a.__dlpack_device__() == OURS
    memory = memory_of(driver, capsule)
    assert_same(memory[: VALUES.size], VALUES.ravel())
    assert not memory[VALUES.size :].any()
    memory[1] = 7j
    assert np.asarray(a)[0, 0, 1] == 7j
    assert cx.status()["devices"][0]["bytes_used"] == memory.nbytes


def test_the_host_gets_a_copy_only_by_asking(cx):
    a = cx.put("a", VALUES[0, 0])
    assert_same(np.from_dlpack(a, device="cpu"), VALUES[0, 0])
    with pytest.raises(BufferError, match="is on cuda:0"):
        np.from_dlpack(a, device="cpu", copy=False)


def test_every_failure_of_the_driver_is_an_error_and_leaks_nothing(cx, driver):
    a, fuse = cx.put("a", VALUES[0, 0]), ctypes.c_int64.in_dll(driver, "mock_fuse")
    for fuse.value in range(1, 100):
        calls = fuse.value
        try:
            capsule = a.__dlpack__()
            break
        except BufferError as error:
            assert "the mock failed" in str(error)  # noqa: PT017
            assert count(driver, "held") == 0
    fuse.value = 0
    del capsule
    assert 10 < calls < 99


def test_tensors_on_a_gpu_are_read_with_any_strides(cx, driver):
    capsule = cx.put("a", VALUES).__dlpack__()
    address = tensor_in(capsule).data

    def check(view):
        before = count(driver, "downloads"), count(driver, "downloaded_bytes")
        cx.put("b", Producer(view, VALUES, address, OURS), device="cpu")
        assert_same(np.asarray(cx["b"]), view)
        return count(driver, "downloads") - before[0], count(driver, "downloaded_bytes") - before[1]

    assert check(VALUES) == (1, VALUES.nbytes)
    assert check(VALUES.T[::-1]) == (2, VALUES.nbytes)
    assert check(VALUES[::-1, 5, 7]) == (40, 40 * 16)
    assert check(VALUES[3].real)[0] == 1

    @given(basic_indices((4, 300, 100), allow_newaxis=True, min_dims=1))
    def check_any(key):
        view = VALUES[:4][key]
        if view.size:
            check(view.T)

    check_any()


def test_a_tensor_on_the_daemons_gpu_never_passes_through_the_host(cx, driver):
    capsule = cx.put("a", VALUES).__dlpack__()
    rows = [Producer(row, VALUES, tensor_in(capsule).data, OURS) for row in VALUES[:3]]
    before = count(driver, "downloads"), count(driver, "copied_bytes")
    b, kept = cx.put("b", rows[0], layout="planar"), cx.asarray(rows[1])
    with cx.batch():
        for row in rows:
            b.at[:].add(row)
    b += rows[0]
    cx.eval("b += x - y", x=rows[1], y=rows[2])
    assert_same(b + rows[2] - kept, 3 * VALUES[0] + VALUES[1] + VALUES[2])
    after = count(driver, "downloads"), count(driver, "copied_bytes")
    assert after == (before[0], before[1] + 9 * VALUES[0].nbytes)


def test_a_client_that_cannot_use_the_gpu_is_told_why(cx, daemon, monkeypatch):
    cx.put("a", VALUES[0, 0])
    monkeypatch.setenv("LD_LIBRARY_PATH", str(MOCK.parent))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1")
    code = "try: cxclient.connect()['a'].__dlpack__()\nexcept BufferError as error: print(error)"
    assert "check CUDA_VISIBLE_DEVICES" in run_python(code, daemon.socket)
