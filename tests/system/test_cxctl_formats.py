"""BART, SigMF and raw files, with BART itself, the sigmf package and NumPy as the judges."""

import hashlib
import json
import os
import resource
import subprocess

import numpy as np
import pytest
import sigmf

from harness import BIN_DIR

same = np.testing.assert_array_equal


def bart(*words, folder):
    return subprocess.run(["bart", *words], cwd=folder, check=True, capture_output=True).stdout


def as_bart_reads(stem, folder):
    extents = bart("show", "-m", stem, folder=folder).split(b"AoD:")[1].split()
    shown = bart("show", "-f", "%+.9e%+.9ei", stem, folder=folder).decode().replace("i", "j")
    values = np.array([complex(word) for word in shown.split()], "c8")
    return values.reshape([int(extent) for extent in extents], order="F")


def random_complex(*shape):
    return np.random.default_rng(0).normal(size=(*shape, 2)).view(complex)[..., 0]


def test_reads_real_recordings(cxctl, client, data_dir):
    cxctl("put", "a", data_dir / "bart/flower.cfl")
    same(client.fetch("a"), as_bart_reads("flower", data_dir / "bart").squeeze(), strict=True)
    path = data_dir / "sigmf/dmr_call_48k.sigmf-meta"
    cxctl("put", "a", path)
    same(client.fetch("a"), sigmf.fromfile(path).read_samples(), strict=True)


@pytest.mark.parametrize(
    ("extents", "shape"), [("3 1 4 5 1", (3, 1, 4, 5)), ("1 7", (1, 7)), ("1 1", (1,))]
)
def test_reads_what_bart_writes(cxctl, client, tmp_path, extents, shape):
    bart("zeros", str(len(extents.split())), *extents.split(), "zeros", folder=tmp_path)
    bart("noise", "zeros", "x", folder=tmp_path)
    expected = as_bart_reads("x", tmp_path).reshape(shape)
    for words in (["x.cfl"], ["x.hdr"], ["x", "--format", "bart"]):
        cxctl("put", "a", *words)
        same(client.fetch("a"), expected, strict=True)


@pytest.mark.parametrize(
    "array",
    [random_complex(3, 1, 70, 50), random_complex(5).astype("c8"), np.arange(6).reshape(2, 3), 0.5],
    ids=lambda array: str(np.shape(array)),
)
def test_bart_reads_what_is_written(cxctl, client, tmp_path, array):
    client.put("a", array)
    cxctl("fetch", "a", "x.cfl")
    expected = np.reshape(array, np.shape(array) + (1,) * (16 - np.ndim(array))).astype("c8")
    same(as_bart_reads("x", tmp_path), expected, strict=True)


def test_a_pair_keeps_the_bits_of_a_nan(cxctl, client, tmp_path):
    signalling = np.arange(0x7F800001, 0x7F80000D, dtype="u4").view("c8").reshape(2, 3)
    client.put("a", signalling)
    cxctl("fetch", "a", "x.cfl")
    assert (tmp_path / "x.cfl").read_bytes() == signalling.tobytes("F")


def test_a_pair_in_capitals_from_windows(cxctl, tmp_path):
    cxctl("fetch", "arange(2)", "X.CFL")
    header = (tmp_path / "X.HDR").read_bytes()
    (tmp_path / "X.HDR").unlink()
    (tmp_path / "X.hdr").write_bytes(b"\xef\xbb\xbf" + header.replace(b"\n", b"\r\n"))
    assert cxctl("fetch", "x.real", "x=@X.CFL") == "0.0\n1.0\n"


@pytest.mark.parametrize(
    ("header", "length", "cause"),
    [
        ("# Dimensions\n2 2\n", 31, "x.cfl: the file is cut short"),
        ("# Dimensions\n2\n", 32, "x.cfl: the file is too long"),
        ("# Dimensions\n", 8, "x.hdr: line 2: expected an extent"),
        ("# Dimensions\n2 x\n", 8, "at 'x'"),
        ("# Dimensions\n99999999999 99999999999\n", 8, "2^56"),
        ("# Dimensions\n" + "1 " * 32 + "2\n", 16, "32 axes"),
        ("# Dimensions\n1\n# Data\nother\n", 8, "another file"),
        ("ENVI\nsamples = 1\n", 8, "not a BART header"),
    ],
)
def test_bad_bart_pairs(cxctl, tmp_path, header, length, cause):
    (tmp_path / "x.cfl").write_bytes(bytes(length))
    assert "x.hdr: No such file" in cxctl.fails(1, "put", "a", "x.cfl")
    (tmp_path / "x.hdr").write_text(header)
    assert cause in cxctl.fails(1, "put", "a", "x.cfl")


def write_recording(folder, data, fields, **segments):
    fields = {"datatype": "cf32_le", "version": "1.2.0"} | fields
    meta = {"global": {f"core:{key}": value for key, value in fields.items()}}
    meta |= {"captures": [], "annotations": []} | segments
    (folder / "x.sigmf-meta").write_text(json.dumps(meta))
    (folder / "x.sigmf-data").write_bytes(data)


@pytest.mark.parametrize("part", ["f64", "f32", "i32", "u32", "i16", "u16", "i8", "u8"])
def test_reads_every_sigmf_datatype(cxctl, client, tmp_path, part):
    random, size = np.random.default_rng(0), int(part[1:]) // 8
    for field, ending, channels in [("c", "<", 1), ("c", ">", 3), ("r", "<", 3), ("r", ">", 1)]:
        floats = part[0] == "f"
        data = random.normal(size=60).astype(f"{ending}f{size}") if floats else random.bytes(240)
        suffix = {"<": "_le", ">": "_be"}[ending] * (size > 1)
        fields = {"datatype": field + part + suffix, "num_channels": channels}
        write_recording(tmp_path, bytes(data), fields)
        cxctl("put", "a", "x.sigmf-data")
        recording = sigmf.fromfile(tmp_path / "x")
        # read_samples would round float64.
        expected = np.array(recording[:]) if floats else recording.read_samples()
        same(client.fetch("a"), expected.astype(expected.dtype.newbyteorder("=")), strict=True)


@pytest.mark.parametrize("code", ["c8", "c16", "f4", "f8", "i4", "?"])
@pytest.mark.parametrize("shape", [(9000,), (5, 3)])
def test_sigmf_reads_what_is_written(cxctl, client, tmp_path, code, shape):
    array = random_complex(*shape)
    array = (array if code[0] == "c" else array.real * 9).astype(code)
    client.put("a", array)
    cxctl("fetch", "a", "x.sigmf-meta")
    recording = sigmf.fromfile(tmp_path / "x")
    recording.validate()
    same(recording[:], array)


def test_a_recording_with_headers_among_its_samples(cxctl, client, tmp_path):
    samples = random_complex(9000, 2).astype("c8")
    data = b"abc" + samples[:5000].tobytes() + b"defgh" + samples[5000:].tobytes() + b"end"
    fields = {"num_channels": 2, "trailing_bytes": 3, "sha512": hashlib.sha512(data).hexdigest()}
    captures = [{"core:sample_start": s, "core:header_bytes": b} for s, b in [(0, 3), (5000, 5)]]
    write_recording(tmp_path, data, fields | {"dataset": "x.iq"}, captures=captures)
    (tmp_path / "x.sigmf-data").rename(tmp_path / "x.iq")
    cxctl("put", "a", tmp_path / "x.sigmf-meta")
    same(client.fetch("a"), samples, strict=True)


def test_a_sigmf_archive(cxctl, client, tmp_path):
    samples = random_complex(90000).astype("c8")
    sigmf.fromarray(samples).archive(tmp_path / "x.sigmf")
    cxctl("put", "a", "x.sigmf")
    same(client.fetch("a"), samples, strict=True)
    os.truncate(tmp_path / "x.sigmf", 80000)
    assert "cut short" in cxctl.fails(1, "put", "a", "x.sigmf")
    assert "not written" in cxctl.fails(2, "fetch", "a", "x.sigmf")


@pytest.mark.parametrize(
    ("name", "code", "zero", "full"),
    [
        *((name, "f4", 0, 1) for name in ("x.cfile", "x.CF32", "x.fc32")),
        ("x.cf64", "f8", 0, 1),
        ("x.Cs16", "i2", 0, 32768),
        ("x.cs8", "i1", 0, 128),
        ("x.cu8", "u1", 128, 128),
    ],
)
def test_radio_extensions(cxctl, client, tmp_path, name, code, zero, full):
    parts = np.arange(-100, 100).astype(code)
    parts.tofile(tmp_path / name)
    cxctl("put", "a", name)
    expected = ((parts.astype(float) - zero) / full).view(complex)
    same(client.fetch("a"), expected.astype("c16" if code == "f8" else "c8"), strict=True)
    assert "--format raw" in cxctl.fails(2, "put", "a", name, "--dtype", "float32")
    if full == 1:
        cxctl("fetch", "a.astype(complex128)", name)
        assert (tmp_path / name).read_bytes() == parts.tobytes()


def test_a_recording_cut_between_samples(cxctl, client, tmp_path):
    samples = random_complex(9000).astype("c8")
    sigmf.fromarray(samples).tofile(tmp_path / "x")
    cxctl("put", "a", "x.sigmf-meta")
    same(client.fetch("a"), samples)
    os.truncate(tmp_path / "x.sigmf-data", 800)
    assert "SHA-512" in cxctl.fails(1, "put", "a", "x.sigmf-meta")


@pytest.mark.parametrize(
    ("fields", "segments", "cause"),
    [
        ({"num_channels": 2}, {}, "not a multiple of 16"),
        ({"num_channels": 0}, {}, "num_channels"),
        ({"num_channels": "2"}, {}, "not a count"),
        ({"datatype": "cf32"}, {}, "'cf32' is not"),
        ({"datatype": None}, {}, "not SigMF"),
        ({"metadata_only": True}, {}, "no samples"),
        ({"dataset": "../x.wav"}, {}, "same folder"),
        ({"trailing_bytes": 32}, {}, "cut short"),
        ({}, {"captures": [{"core:header_bytes": 8, "core:sample_start": 3}]}, "cut short"),
        ({}, {"annotations": [{"core:sample_start": 2, "core:sample_count": 2}]}, "cut short"),
    ],
)
def test_bad_recordings(cxctl, tmp_path, fields, segments, cause):
    write_recording(tmp_path, bytes(24), fields, **segments)
    assert cause in cxctl.fails(1, "put", "a", "x.sigmf-data")


@pytest.mark.parametrize(
    ("text", "cause"), [('{"global": {', "cut short"), ("\n<xml>\n", "line 2")]
)
def test_metadata_that_is_not_json(cxctl, tmp_path, text, cause):
    (tmp_path / "x.sigmf-meta").write_text(text)
    assert cause in cxctl.fails(1, "put", "a", "x.sigmf-meta")


@pytest.mark.parametrize(
    ("expression", "name", "cause"),
    [
        ("zeros(0)", "x.cfl", "empty"),
        ("zeros((" + "1," * 16 + "2))", "x.cfl", "16 axes"),
        ("1e300", "x.hdr", "overflows"),
        ("zeros((2, 2, 2))", "x.sigmf-data", "channels"),
        ("zeros(0)", "x.sigmf-data", "empty"),
        ("zeros((2, 2, 2))", "x.png", "two axes"),
        ("zeros((2, 0))", "x.png", "empty"),
    ],
)
def test_arrays_that_a_format_cannot_hold(cxctl, tmp_path, expression, name, cause):
    assert cause in cxctl.fails(1, "fetch", expression, name)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("names", [("x.cfl", "x.hdr"), ("x.sigmf-data", "x.sigmf-meta")])
def test_a_pair_is_replaced_whole_or_not_at_all(cxctl, tmp_path, names):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    def files():
        return {path.name: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()}

    cxctl("fetch", "arange(3)", names[0])
    cxctl("fetch", "ones((2, 2))", names[0])
    before = files()
    assert set(before) == set(names)
    assert cxctl("fetch", "x.size", f"x=@{names[1]}") == "4\n"
    assert "too large" in cxctl.fails(1, "fetch", "arange(999)", names[0], preexec_fn=limit_files)
    assert files() == before
    (tmp_path / names[1]).unlink()
    (tmp_path / names[1]).mkdir()
    assert names[1] in cxctl.fails(1, "fetch", "arange(9)", names[0])
    assert files() == {names[0]: before[names[0]]}


@pytest.mark.parametrize(
    ("name", "code", "wide"),
    [
        ("complex64", "c8", "c8"),
        ("int16", "i2", "i4"),
        (">float64", ">f8", "f8"),
        ("u1", "u1", "i4"),
    ],
)
def test_raw(cxctl, client, tmp_path, name, code, wide):
    array = np.arange(300000).astype(code)
    array.tofile(tmp_path / "x.raw")
    cxctl("put", "a", "x.raw", "--dtype", name, "--shape", "3,100000", "--order", "F")
    same(client.fetch("a"), array.astype(wide).reshape(3, -1), strict=True)
    cxctl("put", "b", "-", "--format", "raw", "--dtype", name, input=array.tobytes())
    same(client.fetch("b"), array.astype(wide), strict=True)
    cxctl("fetch", "x", "y.bin", "x=@x.raw", "--dtype", name)
    assert (tmp_path / "y.bin").read_bytes() == array.astype(wide).tobytes()


@pytest.mark.parametrize(
    ("length", "shape", "cause"),
    [(0, None, "empty"), (9, None, "multiple of 4"), (7, "2", "cut short"), (9, "2", "too long")],
)
def test_raw_of_the_wrong_length(cxctl, tmp_path, length, shape, cause):
    (tmp_path / "x").write_bytes(bytes(length))
    options = ["--format", "raw", "--dtype", "int32", *(["--shape", shape] if shape else [])]
    assert cause in cxctl.fails(1, "put", "a", "x", *options)
    assert cause in cxctl.fails(1, "put", "a", "-", *options, input=bytes(length))


def test_an_option_that_describes_no_file(cxctl):
    cxctl("fetch", "1", "x.npy")
    assert "--shape describes" in cxctl.fails(2, "put", "a", "x.npy", "--shape", "1")
    assert ".astype" in cxctl.fails(2, "fetch", "x", "y.raw", "x=@x.npy", "--dtype", "float32")


@pytest.mark.parametrize("format_name", ["npy", "raw", "text"])
def test_a_pipe_is_held_once(daemon, client, format_name):
    if b"__asan_init" in (BIN_DIR / "cxctl").read_bytes():
        pytest.skip("ASan's allocator copies, and keeps what is freed")
    count, cxctl = 2 << 20, [BIN_DIR / "cxctl", "--socket", daemon.socket]
    options = ["-", "--format", format_name]
    # A script stays alive after its command, so its peak can be read. That of wait4 has Python's.
    fetch = subprocess.Popen(
        [*cxctl, "fetch", f"arange({count}) % 7", *options], stdout=subprocess.PIPE
    )
    pipe = fetch.stdout.fileno()
    script = f"put a /dev/fd/{pipe} --format {format_name} --dtype int64\nfetch 1\n"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "pass_fds": [pipe]}
    with fetch, subprocess.Popen([*cxctl, "run", "-"], **pipes) as put:
        put.stdin.write(script.encode())
        put.stdin.flush()
        assert put.stdout.readline() == b"1\n"
        with open(f"/proc/{put.pid}/status") as status:
            [peak] = [int(line.split()[1]) << 10 for line in status if line.startswith("VmHWM")]
    assert peak < 1.5 * 8 * count
    same(client.fetch("a"), np.arange(count) % 7)
