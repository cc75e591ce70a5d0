"""The demo and the examples, run as the README says."""

import json
import re
import sys

import numpy as np
import pytest

from harness import BIN_DIR, ROOT
from programs import PYTHON_VARIABLES, run_program

SIDE = 384


def grid_with_numpy(folder):
    samples, trajectory, density = (np.load(folder / f"{n}.npy") for n in ("kspace", "traj", "dcf"))
    column, row = np.moveaxis(2 * trajectory + SIDE // 2, -1, 0)
    left, top = np.floor(column).astype(int), np.floor(row).astype(int)
    grid = np.zeros((len(samples), SIDE, SIDE), complex)
    for y, y_weight in ((top, 1 - (row - top)), (top + 1, row - top)):
        for x, x_weight in ((left, 1 - (column - left)), (left + 1, column - left)):
            values = samples * density * y_weight * x_weight
            np.add.at(grid, (slice(None), y % SIDE, x % SIDE), values)
    return grid


def check_gridding(daemon, given, folder, out):
    done = run_program(ROOT / "client/examples/grid_mri.sh", given, out, socket=daemon.socket)
    grid, expected = np.load(out), grid_with_numpy(folder)
    assert (grid.dtype, grid.shape) == (expected.dtype, expected.shape)
    error = abs(grid - expected).max() / abs(expected).max()
    strategy = json.loads(re.search(rb'\{"strategy.*', done.stdout)[0])["strategy"]
    print(f"{daemon.device['name']}, {strategy}: {error:.1e} of the peak from numpy.add.at")
    assert error <= 1e-12
    return grid


def test_gridding_the_measured_scan(daemon, data_dir, tmp_path):
    grid = check_gridding(daemon, data_dir / "mri", data_dir / "mri", tmp_path / "grid.npy")
    coils = np.fft.fftshift(np.fft.ifft2(np.fft.ifftshift(grid, axes=(1, 2))), axes=(1, 2))
    image = np.linalg.norm(coils[:, 96:288, 96:288], axis=0)
    assert np.unravel_index(image.argmax(), image.shape) == (139, 95)
    assert image.max() == pytest.approx(1.931045e-07, rel=1e-6, abs=0)


def test_gridding_a_random_scan_that_wraps(daemon, client, tmp_path):
    folder = tmp_path / "it's $HOME \\ #1" / "mri"
    folder.mkdir(parents=True)
    random = np.random.default_rng(0)
    np.save(folder / "kspace.npy", random.normal(size=(2, 3, 100)).astype("f4").view("c8"))
    np.save(folder / "traj.npy", random.uniform(-120, 120, (3, 50, 2)))
    np.save(folder / "dcf.npy", random.uniform(size=(3, 50)))
    check_gridding(daemon, folder.parent, folder, folder / "out.npy")
    assert client.call("list") == []


def test_vorticity(daemon, client, tmp_path):
    """NumPy takes the same steps with complex transforms."""
    n = 80
    start = 20 * np.random.default_rng(0).normal(size=(n, n))
    np.save(given := tmp_path / "start.npy", start)
    out = tmp_path / "end.npy"
    run_program(ROOT / "client/examples/vorticity.sh", given, 20, out, socket=daemon.socket)
    kx, ky = np.meshgrid(*[np.fft.fftfreq(n, 1 / n)] * 2)
    k2, kept = kx**2 + ky**2, np.maximum(abs(kx), abs(ky)) < n / 3
    w = kept * np.fft.fft2(start)
    for _ in range(20):
        psi = w / np.maximum(k2, 1)
        u, v, wx, wy = np.fft.ifft2(1j * np.array([ky * psi, -kx * psi, kx * w, ky * w])).real
        w = np.exp(-1e-5 * k2) * kept * (w - 0.001 * np.fft.fft2(u * wx + v * wy))
    np.testing.assert_allclose(np.load(out), np.fft.ifft2(w).real, rtol=0, atol=1e-11)
    assert client.call("list") == []


def run_python(daemon, example, *words):
    command = [sys.executable, ROOT / "client/examples" / example, *words]
    return run_program(*command, socket=daemon.socket, variables=PYTHON_VARIABLES).stdout.decode()


def cg_sense_with_finufft(folder):
    finufft = pytest.importorskip("finufft")
    data, cycles, w = (np.load(folder / f"{n}.npy") for n in ("kspace", "traj", "dcf"))
    data, w = data.reshape(len(data), -1).astype(complex), w.ravel()
    k = cycles.reshape(-1, 2).T.copy() * (2 * np.pi / 192)

    def adjoint(values):
        return finufft.nufft2d1(*k, w * values, (192, 192), nthreads=1)

    blurred = adjoint(np.exp(-20 * (k * k).sum(0)) * data)
    maps = blurred / np.linalg.norm(blurred, axis=0)
    p = r = (maps.conj() * adjoint(data)).sum(0)
    x, norm = 0, np.vdot(r, r).real
    for _ in range(10):
        q = (maps.conj() * adjoint(finufft.nufft2d2(*k, maps * p, nthreads=1))).sum(0)
        step = norm / np.vdot(p, q).real
        x, r = x + step * p, r - step * q
        norm, before = np.vdot(r, r).real, norm
        p = r + norm / before * p
    return x


def test_cg_sense_on_the_measured_scan(daemon, data_dir, tmp_path):
    run_python(daemon, "cg_sense.py", data_dir / "mri", tmp_path / "image.npy")
    image, expected = np.load(tmp_path / "image.npy"), cg_sense_with_finufft(data_dir / "mri")
    error = np.linalg.norm(image - expected) / np.linalg.norm(expected)
    print(f"{error:.1e} from NumPy and finufft")
    assert image.dtype == np.complex64
    assert error < 1e-4


def test_four_processes_feed_one_grid(daemon, client):
    assert run_python(daemon, "live_image.py").splitlines()[-3:] == [
        "a source at (-30, 12): 1.0",
        "a source at (5, 40): 0.6",
        "a source at (22, -17): 0.3",
    ]
    assert client.call("list") == []


def test_demo(daemon):
    output = run_program(BIN_DIR / "cxd-demo", socket=daemon.socket).stdout.decode()
    assert f"Device: {daemon.device['name']} " in output
    rows = re.findall(r"^    (to \S+|\S+) +([\w-]+).* us +(\w+)$", output, re.MULTILINE)
    assert [row[0] for row in rows] == [
        *("complex128", "complex64", "complex64"),
        *("to planar", "to tiled:32", "to interleaved"),
    ]
    assert all(strategy in daemon.device["strategies"] for _, strategy, _ in rows[:3])
    assert {row[2] for row in rows} == {"correct"}


def test_the_circuit(daemon, tmp_path):
    run_program(ROOT / "client/examples/circuit.sh", 11, tmp_path / "psi.npy", socket=daemon.socket)
    gate, psi = np.fft.fft(np.eye(4), norm="ortho").reshape(2, 2, 2, 2), np.eye(1, 2**11, 1)
    for pair in [*((q, q + 1) for q in range(10)), (0, 10)]:
        psi = np.moveaxis(np.tensordot(gate, psi.reshape((2,) * 11), ((2, 3), pair)), (0, 1), pair)
    np.testing.assert_allclose(np.load(tmp_path / "psi.npy"), psi.reshape(-1), rtol=0, atol=1e-6)


def test_the_correlator(daemon, tmp_path):
    voltages = np.random.default_rng(0).normal(size=(12, 2 * 40 * 16)).view(complex)
    np.save(given := tmp_path / "voltages.npy", voltages)
    out = tmp_path / "visibilities.npy"
    run_program(ROOT / "client/examples/correlator.sh", given, 16, out, socket=daemon.socket)
    f = np.fft.fft(voltages.reshape(12, 40, 16)).transpose(2, 0, 1)
    np.testing.assert_allclose(np.load(out), f @ f.conj().mT / 40, rtol=0, atol=1e-12)
