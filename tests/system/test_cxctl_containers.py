"""Files that hold arrays by name, with NumPy, SciPy and h5py as the judges."""

import io
import os
import resource
import subprocess
import zipfile

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse

from harness import BIN_DIR, Daemon

NATIVE = ["?", "i4", "i8", "f4", "f8", "c8", "c16"]
WIDENED = {"i1": "i4", "u2": "i4", "u4": "i8", ">f8": "f8", ">c8": "c8"}
CLASSES = {"float64": "double", "float32": "single", "bool": "logical"}


def same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


def sample(code, shape=(3, 1, 4, 5)):
    parts = np.random.default_rng(0).uniform(0, 100, (*shape, 2))
    real = parts[..., 0] > 50 if code == "?" else parts[..., 0]
    return np.asarray(parts.view(complex)[..., 0] if "c" in code else real).astype(code)


def as_fields(array, part, names=("real", "imag")):
    fields = np.empty(array.shape, [(name, part) for name in names])
    fields["real"], fields["imag"] = array.real, array.imag
    return fields


def save_hdf5(path, **arrays):
    with h5py.File(path, "w") as file:
        for name, array in arrays.items():
            file.create_dataset(name, data=array, compression="gzip" if array.ndim else None)


def save_mat73(path, **arrays):
    """As MATLAB lays it out."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, array in arrays.items():
            part = array.real.dtype
            stored = as_fields(array, part) if array.dtype.kind == "c" else array
            file[name] = stored.T.astype("u1") if part.kind == "b" else stored.T
            file[name].attrs["MATLAB_class"] = np.bytes_(CLASSES.get(part.name, part.name))
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


SAVERS = {
    "x.npz": np.savez,
    "deflated.npz": np.savez_compressed,
    "x.h5": save_hdf5,
    "x.mat": lambda path, **arrays: scipy.io.savemat(path, arrays),
    "deflated.mat": lambda path, **arrays: scipy.io.savemat(path, arrays, do_compression=True),
    "v73.mat": save_mat73,
}


@pytest.mark.parametrize("name", SAVERS)
def test_reads_every_type_by_name(cxctl, client, tmp_path, name):
    codes = [*NATIVE, *WIDENED]
    arrays = {f"a{i}": sample(code) for i, code in enumerate(codes)}
    SAVERS[name](tmp_path / name, **arrays)
    script = "".join(f"put {key} {name}:{key}\n" for key in arrays)
    cxctl("run", "-", input=script.encode())
    for code, (key, array) in zip(codes, arrays.items(), strict=True):
        same(client.fetch(key), array.astype(WIDENED.get(code, code)))
    assert "FILE:NAME to pick one of its arrays: 'a0' 'a1'" in cxctl.fails(1, "put", "a", name)
    assert "no array 'b'" in cxctl.fails(1, "put", "a", f"{name}:b")


@pytest.mark.parametrize("name", SAVERS)
def test_an_array_of_several_pieces_whole_and_cut(cxctl, client, tmp_path, name):
    array = (np.arange(600600).reshape(2, 1001, 300) % 1009 * (1 - 2j)).astype("c8")
    SAVERS[name](tmp_path / name, z=array)
    cxctl("put", "a", name)
    same(client.fetch("a"), array)
    length = (tmp_path / name).stat().st_size
    for cut in (length - 9, length // 2, 20):
        os.truncate(tmp_path / name, cut)
        assert "cut short" in cxctl.fails(1, "put", "a", name)


@pytest.mark.parametrize("code", NATIVE)
def test_others_read_what_is_written(cxctl, client, tmp_path, code):
    for shape in [(3, 1, 4, 5), (5,), (), (0, 3)]:
        array = sample(code, shape)
        client.put("a", array)
        files = ["x.npz:z", "x.h5:group/z", "x.mat", "y.mat --format mat73"]
        script = "".join(f"fetch a {file}\nput b{i} {file}\n" for i, file in enumerate(files))
        cxctl("run", "-", input=script.encode())
        # MATLAB's version 7.3 has no empty complex arrays.
        for i in range(len(files) - (array.size == 0 and "c" in code)):
            same(client.fetch(f"b{i}"), array)
        with np.load(tmp_path / "x.npz") as file:
            same(file["z"], array)
        with h5py.File(tmp_path / "x.h5") as file:
            same(np.asarray(file["group/z"][()]), array)
        matrix = np.atleast_2d(array).astype("u1" if code == "?" else code)
        same(scipy.io.loadmat(tmp_path / "x.mat")["data"], matrix)
        with h5py.File(tmp_path / "y.mat") as file:
            stored = file["data"][()].T
        if array.size:
            same(stored["real"] + 1j * stored["imag"] if "c" in code else stored, matrix)


def test_complex_numbers_as_fields(cxctl, client, tmp_path):
    array = sample("c8", (2, 3, 1, 4, 5)).round()
    with h5py.File(tmp_path / "ismrmrd.h5", "w") as file:
        file["dataset/image_0/data"] = as_fields(array, "f4")
        file["dataset/image_0/header"] = np.zeros(2, [("version", "u2"), ("flags", "u8")])
        file["dataset/xml"] = ["<ismrmrdHeader/>"]
    cxctl("put", "a", "ismrmrd.h5")
    same(client.fetch("a"), array)
    save_hdf5(tmp_path / "x.h5", z=as_fields(array, ">i2", ("imag", "real")))
    cxctl("put", "b", "x.h5:/z")
    same(client.fetch("b"), array)


def test_only_full_arrays_of_matlab_count(cxctl, client, tmp_path):
    column, others = sample("f8", (4, 1)), {"s": scipy.sparse.eye(3), "t": "text", "u": {"a": 1}}
    scipy.io.savemat(tmp_path / "x.mat", others | {"z": column})
    cxctl("put", "a", "x.mat")
    same(client.fetch("a"), column)
    save_mat73(tmp_path / "y.mat", t=sample("u2"))
    with h5py.File(tmp_path / "y.mat", "r+") as file:
        file["t"].attrs["MATLAB_class"] = np.bytes_("char")
        file["sparse/data"] = [1.0]
    assert "no full array" in cxctl.fails(1, "put", "a", "y.mat")


@pytest.mark.parametrize("kind", ["link", "storage", "virtual"])
def test_links_to_other_files_are_refused(cxctl, tmp_path, kind):
    save_hdf5(tmp_path / "other.h5", z=np.ones(4))
    layout = h5py.VirtualLayout((4,), "f8")
    layout[:] = h5py.VirtualSource("other.h5", "z", (4,))
    with h5py.File(tmp_path / "x.h5", "w") as file:
        if kind == "link":
            file["z"] = h5py.ExternalLink("other.h5", "z")
        elif kind == "storage":
            file.create_dataset("z", (4,), "f8", external=[("other.h5", 0, 32)])
        else:
            file.create_virtual_dataset("z", layout)
    assert "'z' links to data in another file" in cxctl.fails(1, "put", "a", "x.h5:z")


def test_a_small_file_that_claims_much(cxctl, tmp_path):
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file.create_dataset("z", (1 << 45,), "f8", chunks=(1 << 20,), compression="gzip")
    assert "limit of this machine's memory" in cxctl.fails(1, "put", "a", "x.h5")
    header = io.BytesIO()
    fields = {"descr": "<f8", "fortran_order": False, "shape": (1 << 30,)}
    np.lib.format.write_array_header_1_0(header, fields)
    with zipfile.ZipFile(tmp_path / "x.npz", "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("z.npy", header.getvalue())
    assert "cut short" in cxctl.fails(1, "put", "a", "x.npz")
    np.savez_compressed(tmp_path / "x.npz", np.zeros(1 << 20))
    with Daemon("--set", "user_memory=4M") as daemon:
        assert "x.npz: limit" in cxctl.fails(1, "put", "a", "x.npz", "--socket", daemon.socket)


@pytest.mark.parametrize("name", ["x.npz", "deflated.npz", "deflated.mat"])
def test_a_changed_byte_is_found(cxctl, tmp_path, name):
    SAVERS[name](tmp_path / name, z=sample("c16", (100, 100)))
    whole = (tmp_path / name).read_bytes()
    for at in np.random.default_rng(0).integers(len(whole) // 4, len(whole) * 3 // 4, 12):
        (tmp_path / name).write_bytes(whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :])
        assert name in cxctl.fails(1, "put", "a", name)


def test_a_variable_with_more_rows_than_it_stores(cxctl, tmp_path):
    scipy.io.savemat(tmp_path / "x.mat", {"z": np.ones((4, 4)), "y": np.ones(200)})
    whole = (tmp_path / "x.mat").read_bytes()
    (tmp_path / "x.mat").write_bytes(whole.replace(b"\4\0\0\0" * 2, b"\5\0\0\0" * 2))
    assert "damaged" in cxctl.fails(1, "put", "a", "x.mat:z")


@pytest.mark.parametrize("name", ["x.npz", "x.h5", "x.mat"])
def test_a_write_loses_nothing(cxctl, tmp_path, name):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    SAVERS[name](tmp_path / name, y=np.ones(2), z=np.ones(2))
    before = (tmp_path / name).read_bytes()
    assert "would be lost" in cxctl.fails(1, "fetch", "1", f"{name}:z")
    assert "too large" in cxctl.fails(1, "fetch", "arange(999)", name, preexec_fn=limit_files)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_pipes_are_refused(cxctl):
    assert "regular file" in cxctl.fails(1, "put", "a", "-", "--format", "npz", input=b"PK")
    assert "regular file" in cxctl.fails(1, "fetch", "1", "--format", "hdf5")


def test_cxctl_starts_without_their_libraries():
    linked = subprocess.run(["ldd", BIN_DIR / "cxctl"], capture_output=True, text=True, check=True)
    assert "libc.so" in linked.stdout
    assert not any(name in linked.stdout for name in ("hdf5", "matio", "archive"))
