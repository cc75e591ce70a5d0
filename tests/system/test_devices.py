"""Moves arrays between the device under test and the others that a daemon finds."""

import os
import socket

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chips import ON_HIP, exports
from halves import HALVES, as_bits
from harness import BIN_DIR, DEVICE, Daemon, DaemonFailed
from programs import run_program
from storages import assert_same_bits, random_bits, read_back, storages, store
from supervisor import names
from watching import refused

SAME_VENDOR, OTHER_VENDOR = ("hip:1", "cuda:0") if ON_HIP else ("cuda:1", "hip:0")


@pytest.fixture(scope="module", params=["cpu", SAME_VENDOR, OTHER_VENDOR])
def pair(request):
    """A client of a daemon with two devices, and the second's name."""
    if request.param == DEVICE or DEVICE == "cpu":
        pytest.skip("needs a GPU and another device")
    daemon = Daemon("--device", f"{DEVICE},{request.param}")
    try:
        daemon.__enter__()
    except DaemonFailed as failure:
        if request.param not in str(failure):
            raise
        pytest.skip(f"needs {request.param}")
    try:
        with daemon.connect() as client:
            yield client, request.param
    finally:
        daemon.__exit__()


@given(before=storages, after=storages, shape=st.sampled_from([(), (0, 2), (7, 3), (300, 500)]))
def test_an_array_moves_there_and_back_bit_for_bit(pair, before, after, shape):
    client, other = pair
    array = random_bits(np.random.default_rng(0), shape, np.complex128)
    client.free_all()
    store(client, "a", array, before)
    for device, storage in [(other, before), (DEVICE, after)]:
        moved = client.call("convert", name="a", device=device, **storage.options(array.dtype))
        assert moved["device"] == device
        assert_same_bits(read_back(client, "a", array, storage), array)
    assert client.call("status")["devices"][1]["bytes_used"] == 0


def test_an_array_that_is_read_and_then_deleted_decides_the_device(pair):
    client, other = pair
    client.free_all()
    client.put("a", np.arange(3), device=other)
    client.put("unread", np.arange(3), device=DEVICE)
    with refused("invalid"):
        client.eval("unread += a; del a")
    client.eval("b = a * 2; del a, unread")
    assert [(x["name"], x["device"]) for x in client.call("list")] == [("b", other)]
    np.testing.assert_array_equal(client.fetch("b"), [0, 2, 4])
    client.free_all()


def test_only_between_peers_nothing_passes_through_the_host(pair):
    client, other = pair
    client.put("a", np.arange(1000) * 1j, device=DEVICE)
    before = client.device_status()["downloaded_bytes"]
    client.call("convert", name="a", into="b", device=other, dtype="complex64")
    through_host = client.device_status()["downloaded_bytes"] - before
    np.testing.assert_array_equal(client.fetch("b"), np.arange(1000) * 1j)
    if other == SAME_VENDOR and through_host:
        pytest.skip("these GPUs are not peers")
    assert through_host == (0 if other == SAME_VENDOR else 16000)


@pytest.mark.parametrize("half", HALVES)
def test_half_precision_moves_too(pair, half):
    client, other = pair
    array = np.arange(100) * (0.1 - 0.3j)
    client.free_all()
    client.put("a", array, device=DEVICE)
    for options in [{"device": other, "dtype": half}, {"device": DEVICE}]:
        client.call("convert", name="a", **options)
        assert client.stored_bytes("a") == as_bits(array, half).tobytes()


def test_both_devices_compute(pair):
    client, other = pair
    client.put("a", np.arange(1000) * 1j, device=DEVICE)
    client.eval("a *= 2")
    client.call("convert", name="a", device=other)
    client.eval("a *= 2")
    np.testing.assert_array_equal(client.fetch("a"), np.arange(1000) * 4j)


@pytest.mark.skipif(exports(), reason="needs a driver that cannot export memory")
def test_without_export_it_says_so_and_only_durable_arrays_last(supervisor):
    client = supervisor.start()
    assert client.call("hello")["devices"][0]["exports"] is False
    assert f"{DEVICE} cannot export memory" in supervisor.log()
    client.put("fleeting", np.arange(3))
    client.put("lasting", np.arange(4), durable=True)
    with socket.socket(socket.AF_UNIX) as lease, refused("unsupported", "cannot export"):
        client.call("export", name="fleeting", descriptors=[lease.fileno()])
    supervisor.stop()
    client = supervisor.start()
    assert names(client) == ["lasting"]
    assert client.fetch("lasting").tolist() == [0, 1, 2, 3]
    assert client.call("status")["lost_arrays"] == 1
    assert "'fleeting'" in supervisor.log()


def test_the_check_describes_the_device_and_finds_it_right(daemon):
    settings = [f"--set={each}" for each in os.environ.get("CXD_TEST_SETTINGS", "").split()]
    done = run_program(BIN_DIR / "cxd", "--device", DEVICE, *settings, "--check", socket="")
    report = done.stdout.decode()
    gpu_facts = [] if DEVICE == "cpu" else ["arch", "driver", "compiler", "features"]
    for key in ["name", "model", *gpu_facts]:
        assert daemon.device[key]
        assert daemon.device[key] in report
    assert report.count(" ok\n") == 10
