"""Cards, drivers and toolkits other than the usual ones, played by the emulator and the mock.
The compilers are real. tests/emulator/orders.h lists the orders."""

import re
import socket
import subprocess

import numpy as np
import pytest

from harness import BIN_DIR, BUILD, DEVICE, MOCK_FLAGS, ROOT, Daemon
from programs import SANITIZER, run_program
from watching import refused

EMULATED = BUILD / "tests/emulated"
ON_EMULATOR = ["--set", f"module_dir={EMULATED}"]

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        DEVICE != "cpu" or bool(SANITIZER), reason="the same on any device or build"
    ),
]
needs_cuda = pytest.mark.skipif(not (EMULATED / "cuda.so").exists(), reason="needs the emulator")
needs_hip = pytest.mark.skipif(not (EMULATED / "hip.so").exists(), reason="needs ROCm")


@pytest.fixture
def order(control):
    def give(**orders):
        for name, number in orders.items():
            (control / name.replace("_", "-")).write_text(str(number))

    return give


def emulated(device, *flags):
    return ["--device", device, *ON_EMULATOR, *flags]


def cxd(*words, status=0):
    return run_program(BIN_DIR / "cxd", "--set", "cache_dir=", *words, socket="", status=status)


@pytest.mark.parametrize(
    ("vendor", "orders", "why"),
    [
        ("cuda", {"arch": 30}, r"NVRTC \S+ cannot compile for sm_30: install CUDA 12"),
        ("cuda", {"arch": 990}, r"NVRTC \S+ cannot compile for sm_990: install a later CUDA"),
        ("cuda", {"old_driver": 1}, r"its driver, for CUDA 12.4, .*: install a later driver"),
        ("cuda", {"launch_error": 209}, r"does not run code from NVRTC .*start a kernel"),
        ("hip", {"arch": 9999}, r"cannot compile for gfx9999: install a later ROCm"),
    ],
)
def test_a_gpu_that_cannot_run_a_kernel_is_left_out_unless_named(
    order, tmp_path, vendor, orders, why
):
    if not (EMULATED / f"{vendor}.so").exists():
        pytest.skip(f"needs the emulator for {vendor}")
    order(**orders)
    alone = tmp_path / "modules"
    alone.mkdir()
    for file in [EMULATED / f"{vendor}.so", *EMULATED.glob("*-probe")]:
        (alone / file.name).symlink_to(file)
    flags = ["--set", f"module_dir={alone}", "--set", f"cache_dir={tmp_path}"]

    done = cxd(*flags, "--", "cxctl", "fetch", "arange(3) * 2")
    assert done.stdout.split() == [b"0", b"2", b"4"]
    (line,) = [line for line in done.stderr.splitlines() if f"{vendor}:0" in line]
    assert re.search(why, line)
    assert all(line.startswith("cxd: ") for line in done.stderr.splitlines())
    assert re.search(why, cxd(*flags, "--device", f"{vendor}:0", "--", "true", status=1).stderr)


@pytest.mark.parametrize(
    ("device", "orders", "setting", "why"),
    [
        pytest.param("cuda:0", {"no_export": 1}, "auto", "no virtual memory", marks=needs_cuda),
        pytest.param("cuda:0", {"no_export": 2}, "true", "failed to export", marks=needs_cuda),
        pytest.param("cuda:0", {}, "false", "virtual_memory is false", marks=needs_cuda),
        pytest.param("hip:0", {}, "auto", "needs virtual_memory = true", marks=needs_hip),
        pytest.param("hip:0", {"hip_release": 507}, "true", "no virtual memory", marks=needs_hip),
    ],
)
def test_without_virtual_memory_a_gpu_computes_and_says_what_it_lacks(
    order, supervisor, device, orders, setting, why
):
    order(**orders)
    flags = emulated(device, "--set", f"virtual_memory={setting}")
    client = supervisor.start(*flags)
    assert why in supervisor.log()
    client.put("a", np.arange(5) * 1j)
    assert np.array_equal(client.fetch("a * 2"), np.arange(5) * 2j)
    with socket.socket(socket.AF_UNIX) as lease, refused("unsupported", why):
        client.call("export", name="a", descriptors=[lease.fileno()])
    supervisor.kill()
    supervisor.start(*flags)
    assert re.search(f"'a' .* is lost: .*{why}", supervisor.log())


@needs_hip
@pytest.mark.parametrize("release", [603, 701])
def test_each_release_of_rocm_imports_in_its_own_way(order, supervisor, release):
    order(hip_release=release)
    flags = emulated("hip:0", "--set", "virtual_memory=true")
    supervisor.start(*flags).put("a", np.arange(5))
    supervisor.kill()
    with refused("not_found", "could not use"):
        supervisor.start(*emulated("hip:0")).fetch("a")
    assert "needs virtual_memory = true" in supervisor.log().partition("waits")[2]
    supervisor.kill()
    assert supervisor.start(*flags).fetch("a").tolist() == [0, 1, 2, 3, 4]


@needs_cuda
def test_arrays_stay_on_their_gpus_when_those_swap_ordinals(order, supervisor):
    def places(client):
        uuids = {device["name"]: device["uuid"] for device in client.call("hello")["devices"]}
        return {name: uuids[client.call("describe", name=name)["device"]] for name in "ab"}

    client = supervisor.start(*emulated("cuda:0,cuda:1"))
    client.put("a", np.arange(3), device="cuda:0")
    client.put("b", np.arange(4), device="cuda:1")
    before = places(client)
    supervisor.kill()

    order(swap=1)
    client = supervisor.start(*emulated("cuda:0"))
    assert client.fetch("b").tolist() == [0, 1, 2, 3]
    assert re.search(f"'a' .* waits for its device: .*{before['a']}", supervisor.log())
    supervisor.kill()

    client = supervisor.start(*emulated("cuda:0,cuda:1"))
    assert places(client) == before
    assert client.call("describe", name="a")["device"] == "cuda:1"
    assert client.fetch("a").tolist() == [0, 1, 2]


OUT_OF_MEMORY, ILLEGAL_ADDRESS, OUT_OF_RESOURCES, CUFFT_EXEC_FAILED = 2, 700, 701, 6


@pytest.mark.parametrize(
    ("device", "orders", "text", "kind"),
    [
        ("cuda:0", {"launch_error": OUT_OF_MEMORY}, "a *= 2", "no_memory"),
        ("cuda:0", {"launch_error": OUT_OF_RESOURCES}, "a *= 2", "unsupported"),
        ("cuda:0", {"fft_error": CUFFT_EXEC_FAILED}, "b = fft(a)", "no_memory"),
        ("hip:0", {"launch_error": OUT_OF_MEMORY}, "b = fft(a)", "no_memory"),
    ],
)
def test_a_launch_that_is_refused_costs_only_its_request(order, device, orders, text, kind):
    if not (EMULATED / f"{device[:-2]}.so").exists():
        pytest.skip(f"needs the emulator for {device}")
    a = np.arange(6) * 1j
    with Daemon(*emulated(device)) as daemon, daemon.connect() as client:
        client.put("a", a)
        order(**orders)
        with refused(kind, "could not start"):
            client.eval(text)
        order(**dict.fromkeys(orders, 0))
        assert np.array_equal(client.fetch("a"), a)
        client.eval(text)
        assert np.allclose(client.fetch(text[0]), np.fft.fft(a) if "fft" in text else a * 2)


@needs_cuda
def test_a_launch_that_is_refused_after_a_write_leaves_the_target_interrupted(order):
    with Daemon(*emulated("cuda:0")) as daemon, daemon.connect() as client:
        client.put("a", np.arange(6) * 1j)
        client.put("b", np.arange(7) * 1j)
        order(good_launches=1, launch_error=OUT_OF_MEMORY)
        with refused("no_memory", "its targets are interrupted"):
            client.eval("a *= 2; b *= 2")
        with refused("interrupted"):
            client.fetch("a")


@needs_cuda
def test_a_fault_in_a_kernel_still_loses_the_gpu(order, supervisor):
    client = supervisor.start(*emulated("cuda:0"))
    client.put("a", np.arange(6) * 1j)
    order(launch_error=ILLEGAL_ADDRESS)
    with refused("device", "error 700"):
        client.eval("a *= 2")
    assert supervisor.wait() == 1


@needs_hip
def test_toolkits_that_are_too_old_leave_out_their_modules(tmp_path):
    cuda, rocm, build = tmp_path / "cuda", tmp_path / "rocm", tmp_path / "build"
    files = {
        cuda / "bin/nvcc": "#!/bin/sh\necho 'Cuda compilation tools, release 11.7, V11.7.99'\n",
        cuda / "include/cuda_runtime.h": "",
        rocm / "hip/hip_version.h": "#define HIP_VERSION_MAJOR 4\n#define HIP_VERSION_MINOR 5\n",
    } | {cuda / f"lib64/lib{name}.so": "" for name in ("cudart", "cuda", "nvrtc", "cufft")}
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)
    options = [f"-DCUDAToolkit_ROOT={cuda}", f"-DHIP_INCLUDE_DIR={rocm}"]
    done = run_program("cmake", "-S", ROOT, "-B", build, "-GNinja", *options, socket="")
    assert "CUDA 11.7.99 is older than 12.0: leaving out" in done.stderr
    assert "ROCm 4.5 is older than 5.2: leaving out" in done.stderr
    commands = subprocess.check_output(["ninja", "-C", build, "-t", "commands"], text=True)
    assert "bin/cxd " in commands
    assert not re.search(rf"{cuda}|{rocm}|gpu/\w+\.c", commands)


def test_the_check_fails_for_a_device_that_is_wrong(control):
    (control / "garble").touch()
    _, mock, cpu, verdict = cxd(*MOCK_FLAGS, "--check", status=1).stdout.decode().split("\n\n")
    assert mock.count(" WRONG") == 10
    assert cpu.count(" ok") == 10
    assert verdict == "The check has failed.\n"


def test_the_check_leaves_a_running_daemon_alone(tmp_path):
    with Daemon("--state-dir", tmp_path) as daemon:
        cxd("--socket", daemon.socket, "--state-dir", tmp_path, "--device", "cpu", "--check")
    assert "takes no command" in cxd("--check", "--", "true", status=2).stderr


@needs_cuda
def test_products_need_no_cublas(order):
    order(no_blas=1)
    text = "a = arange(1600.0).reshape(40, 40) * 1j; c = a @ a.conj().T"
    script = f"cxctl eval '{text}' && cxctl fetch 'c.real.astype(int)'"
    done = cxd(*emulated("cuda:0"), "--", "sh", "-c", script)
    a = np.arange(1600).reshape(40, 40)
    assert [int(word) for word in done.stdout.split()] == (a @ a.T).ravel().tolist()
