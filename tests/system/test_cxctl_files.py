"""The files that cxctl reads and writes, with NumPy as the judge."""

import io
import itertools
import resource
import signal
import subprocess
import time

import numpy as np
import pytest

from harness import BIN_DIR

NATIVE = ["?", "i4", "i8", "f4", "f8", "c8", "c16"]
WIDENED = {"i1": "i4", "i2": "i4", "u1": "i4", "u2": "i4", "u4": "i8", "u8": "i8", "f2": "f4"}


def random_bits(code, shape):
    size = int(np.prod(shape)) * np.dtype(code).itemsize
    array = np.frombuffer(np.random.default_rng(size).bytes(size), code).reshape(shape)
    if code == "?":
        return np.asarray(array.view("u1") > 127)
    return np.asarray(array >> np.uint64(1)) if code == "u8" else array


def saved(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, np.asanyarray(array), version)
    return file.getvalue()


def with_header(text, data=b""):
    return b"\x93NUMPY\1\0" + len(text).to_bytes(2, "little") + text.encode() + data


def assert_same_bits(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes()


@pytest.mark.parametrize("code", [*NATIVE, *WIDENED])
def test_reads_every_byte_order_axis_order_and_version(cxctl, client, code):
    array = random_bits(code, (7, 1, 50, 31))
    versions = itertools.cycle([(1, 0), (2, 0), (3, 0)])
    for ending, order in itertools.product("<>", "CF"):
        stored = array.astype(array.dtype.newbyteorder(ending), order=order)
        cxctl("put", "a", "-", input=saved(stored, next(versions)))
        if code == "f2":  # hardware may quieten a NaN as NumPy widens it
            np.testing.assert_array_equal(client.fetch("a"), array.astype("f4"), strict=True)
        else:
            assert_same_bits(client.fetch("a"), array.astype(WIDENED.get(code, code)))


@pytest.mark.filterwarnings("ignore:.*created on Python 2")
def test_reads_real_files(cxctl, client, data_dir):
    paths = [*data_dir.glob("npy/*.npy"), *data_dir.glob("mri/*.npy")]
    assert paths
    for path in paths:
        cxctl("put", "a", path)
        expected = np.load(path)
        assert_same_bits(client.fetch("a"), expected.astype(expected.dtype.newbyteorder("=")))


def test_reads_headers_that_other_writers_spell(cxctl):
    header = '{ "shape" : ( 1L , 2L ) ,\n"fortran_order":False,"descr":"u1"}'
    assert cxctl("fetch", "x", "x=@-", input=with_header(header, b"\1\xff")) == "1 255\n"
    header = "{'descr': '|b1', 'fortran_order': False, 'shape': (2,)}"
    assert cxctl("fetch", "x", "x=@/dev/stdin", input=with_header(header, b"\0\7")) == "0\n1\n"


def header_with(descr="'<f8'", order="False", shape="(1,)"):
    return with_header(f"{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}}}")


BAD_FILES = {
    "empty": b"",
    "not a .npy file": b"1.0 2.0\n",
    ".npz": b"PK\3\4" + bytes(30),
    "version 4.0": b"\x93NUMPY\4\0\0\0",
    "1 MiB": b"\x93NUMPY\2\0\xff\xff\xff\xff",
    "Python objects": saved(np.array([None])),
    "structured": saved(np.zeros(2, [("x", "f4"), ("y", "i4")])),
    "strings": saved(["one"]),
    "dates": saved(np.zeros(1, "M8[s]")),
    "extended precision": header_with(descr="'<c32'"),
    "unknown type": header_with(descr="''"),
    "9223372036854775808 does not fit": saved(np.array([1, 2**63], "u8")),
    "True or False": header_with(order="0"),
    "an extent": header_with(shape="(-1,)"),
    "32 axes": header_with(shape="(" + "1, " * 33 + ")"),
    "2^56": header_with(shape="(4294967296, 99999999999999999999)"),
    "cut short": header_with(shape="(1000000000000,)"),
    "lacks 'shape'": with_header("{'descr': '<f8', 'fortran_order': False}"),
    "damaged": with_header("{'descr': '<f8"),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_names_what_is_wrong_with_a_file(cxctl, client, tmp_path, cause):
    (tmp_path / "bad.npy").write_bytes(BAD_FILES[cause])
    message = cxctl.fails(1, "put", "a", "bad.npy")
    assert "bad.npy: " in message
    assert cause in message
    assert client.call("list") == []


@pytest.mark.parametrize("code", ["<i8", ">i8"])
def test_a_stream_cut_anywhere(cxctl, code):
    whole = saved(np.arange(2, dtype=code))
    for length in (1, 6, 7, 9, 10, 60, 127, 128, len(whole) - 1):
        assert "cut short" in cxctl.fails(1, "put", "a", "-", input=whole[:length])


@pytest.mark.parametrize("code", NATIVE)
def test_writes_npy(cxctl, client, tmp_path, code):
    for shape in [(), (0, 3), (5,), (1,) * 32, (300, 500)]:
        array = random_bits(code, shape)
        client.put("a", array)
        cxctl("fetch", "a", "out.NPY")
        assert_same_bits(np.load(tmp_path / "out.NPY"), array)
        written = (tmp_path / "out.NPY").read_bytes()
        assert (len(written) - array.nbytes) % 64 == 0
    assert cxctl.run("fetch", "a", "--format", "npy").stdout == written


@pytest.mark.parametrize("code", NATIVE)
def test_text_reads_back_to_the_same_bits(cxctl, client, code):
    array = random_bits(code, (4, 100, 10)).copy()
    if array.dtype.kind in "fc":
        parts = array.view(array.real.dtype).reshape(-1)
        parts[np.isnan(parts)] = np.nan  # text has no room for a payload
        limits = np.finfo(parts.dtype)
        special = [0.0, np.inf, np.nan, limits.max, limits.tiny, limits.smallest_subnormal]
        parts[:24] = np.repeat([*special, *(-value for value in special)], 2)
    client.put("a", array)
    read = np.loadtxt(io.StringIO(cxctl("fetch", "a")), array.dtype)
    assert_same_bits(read, array.reshape(400, 10))


def test_text_is_short(cxctl, client, tmp_path):
    numbers = [0.1, 0.1 + 0.2, 1 / 3, 100.0, -0.0, 1e22, 5e-324]
    client.put("a", numbers)
    cxctl("fetch", "a", "out.txt")
    assert (tmp_path / "out.txt").read_text().split() == [repr(number) for number in numbers]
    assert cxctl("fetch", "a[:3].astype(float32)").split() == ["0.1", "0.3", "0.33333334"]


@pytest.mark.parametrize(("dtype", "power"), [(np.float32, 6), (np.float64, 15)])
def test_text_without_an_exponent_has_numpys_digits(cxctl, client, dtype, power):
    spread = 10 ** np.random.default_rng(0).uniform(-3.99, power - 0.01, 2000)
    twos = 2.0 ** np.arange(-13, 19)
    array = np.concatenate([spread, -(spread + 1).round(2), twos, twos + 1 / 32]).astype(dtype)
    client.put("a", array)
    assert cxctl("fetch", "a").split() == [np.format_float_positional(x, trim="0") for x in array]


def test_a_failure_leaves_the_old_file(cxctl, tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    (tmp_path / "out.npy").write_text("old")
    assert "not_found" in cxctl.fails(1, "fetch", "absent", "out.npy")
    assert "too large" in cxctl.fails(1, "fetch", "arange(999)", "out.npy", preexec_fn=limit_files)
    assert "No such file" in cxctl.fails(1, "fetch", "1", "absent/out.npy")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out.npy": "old"}


def test_an_interrupted_write_leaves_nothing(daemon, tmp_path):
    words = ["--socket", daemon.socket, "fetch", "arange(4000000) / 7e20", tmp_path / "out.txt"]
    with subprocess.Popen([BIN_DIR / "cxctl", *words]) as process:
        while process.poll() is None and not any(
            path.stat().st_size for path in tmp_path.iterdir()
        ):
            time.sleep(0.001)
        process.terminate()
    assert process.returncode == -signal.SIGTERM
    assert list(tmp_path.iterdir()) == []


def test_replacing_keeps_links_and_modes(cxctl, tmp_path):
    (tmp_path / "real.txt").touch(mode=0o640)
    (tmp_path / "link.txt").symlink_to("real.txt")
    cxctl("fetch", "7", "link.txt")
    assert (tmp_path / "real.txt").read_text() == "7\n"
    assert (tmp_path / "real.txt").stat().st_mode & 0o777 == 0o640
    cxctl("fetch", "7", "new.txt", umask=0o002)
    assert (tmp_path / "new.txt").stat().st_mode & 0o777 == 0o664


@pytest.mark.parametrize("absolute", [False, True])
def test_a_link_to_a_file_not_yet_made_stays_a_link(cxctl, tmp_path, absolute):
    results = tmp_path / "results"
    results.mkdir()
    (results / "latest").symlink_to(results / "real.txt" if absolute else "real.txt")
    (tmp_path / "link.txt").symlink_to("results/latest")
    cxctl("fetch", "7", "link.txt")
    assert (tmp_path / "link.txt").is_symlink()
    assert (results / "latest").is_symlink()
    assert (results / "real.txt").read_text() == "7\n"


@pytest.mark.parametrize(
    ("target", "cause"), [("absent/a", "No such file"), ("link.txt", "levels")]
)
def test_a_link_that_leads_nowhere_is_left_alone(cxctl, tmp_path, target, cause):
    (tmp_path / "link.txt").symlink_to(target)
    assert cause in cxctl.fails(1, "fetch", "7", "link.txt")
    assert [str(path.readlink()) for path in tmp_path.iterdir()] == [target]


def test_standard_output_by_its_path_is_not_replaced(cxctl, tmp_path):
    (tmp_path / "log").write_text("6\n")
    with open(tmp_path / "log", "ab") as log:
        cxctl.run("fetch", "7", "/dev/stdout", "--format", "text", stdout=log)
        log.write(b"8\n")
    assert (tmp_path / "log").read_text() == "6\n7\n8\n"


def test_a_full_disk_is_a_failure(cxctl):
    with open("/dev/full", "wb") as full:
        assert "No space" in cxctl.fails(1, "fetch", "7", stdout=full)
