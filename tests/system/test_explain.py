"""`explain` tells the truth about a request, and changes nothing."""

import json
import threading

import numpy as np
import pytest

from harness import BUILD, DEVICE, Daemon, Refused
from people import ALICE, BOB, Crowded, needs_root, usage

ON_GPU = DEVICE != "cpu"
A = np.arange(24).reshape(6, 4) * (1 + 2j)
I = np.arange(3000) % 5  # noqa: E741

needs_nvrtc = pytest.mark.skipif(
    not (BUILD / "lib/cxd/cuda-compiler.so").exists(), reason="needs the CUDA toolkit"
)

WRITES = [
    {"method": "eval", "text": "a *= 2; b = a + 1; i = i[:2]"},
    {"method": "eval", "text": "a[0] = 7; j, k = nonzero(a); a = j"},
    {"method": "scatter", "op": "add", "target": "a[i]", "values": "1"},
    {"method": "scatter", "op": "set", "target": "a[k]", "values": "1", "args": {"k": I[:2]}},
    {"method": "convert", "name": "a", "layout": "planar"},
    {"method": "convert", "name": "a", "into": "i"},
    {"method": "put", "name": "a", "data": A * 3},
    {"method": "put", "name": "a[1]", "data": A[0]},
    {"method": "fetch", "expr": "a[::-1]"},
]


@pytest.fixture(scope="module")
def small_daemon():
    """Its cap keeps the copy that `time` measures small."""
    with Daemon("--set", "memory=16M") as running:
        yield running


@pytest.fixture
def small(small_daemon):
    with small_daemon.connect() as connection:
        connection.put("a", A)
        connection.put("i", I)
        yield connection
        connection.free_all()


def explain(client, text, **fields):
    return client.call("explain", method="eval", text=text, **fields)


def explain_add(client, target, **fields):
    return client.call("explain", method="scatter", op="add", target=target, values="1", **fields)


def topics(reply):
    return {note["topic"] for note in reply["notes"]}


def steps(reply):
    return [step["step"] for step in reply["steps"]]


def chosen(reply):
    (step,) = (step for step in reply["steps"] if "strategy" in step)
    return step


def state(client):
    device = client.device_status()
    arrays = {entry["name"]: client.fetch(entry["name"]).tolist() for entry in client.call("list")}
    return client.call("list"), arrays, device["plans"], device["plan_hits"], usage(client)["bytes"]


def test_changes_nothing(small):
    small.call("scatter", op="add", target="a[i]", values="0")
    before = state(small)
    for request in WRITES[2:3] + WRITES[6:7] if ON_GPU else WRITES:
        for time in (False, True):
            reply = small.call("explain", time=time, **request)
            assert (reply["method"], reply["device"]) == (request["method"], DEVICE)
            assert reply["steps"]
            assert ("time" in reply) == time
            assert state(small) == before, request


@pytest.mark.skipif(ON_GPU, reason="the same on any device, where each costs a compile")
@pytest.mark.parametrize(
    ("text", "names", "read", "written", "topic"),
    [
        ("x *= 2", ["map"], 1, 1, None),
        ("y = x * x[0]", ["map"], 1 + 1 / 256, 1, None),
        ("y = x + x.T", ["map"], 2, 1, None),
        ("y = x[:, ::2]", ["map"], 1 / 2, 1 / 2, "strided"),
        ("y = x.astype(complex32)", ["map"], 1, 1 / 4, None),
        ("y = x.real * 2", ["map"], 1 / 2, 1 / 2, "layout"),
        ("y = exp(x)", ["map"], 1, 1, "arithmetic"),
        ("y = sum(x, 1)", ["reduce"], 1, 1 / 256, None),
        ("x = fft(x)", ["fft"], 1, 1, None),
        ("y = x.reshape(-1)[k]", ["check", "map"], 2, 1, "gather"),
    ],
)
def test_steps_bytes_and_notes(small, text, names, read, written, topic):
    small.eval("x = zeros((256, 256), complex); k = arange(65536)")
    reply = explain(small, text)
    assert steps(reply) == names
    assert (reply["read_bytes"], reply["written_bytes"]) == (read * 2**20, written * 2**20)
    assert topics(reply) == {topic} - {None}
    assert reply["kernels"] == []
    assert "arch" not in reply


def test_notes_on_sizes(small):
    assert "small" in topics(explain(small, "a *= 2"))
    assert "partial" in topics(explain(small, "j, = nonzero(i)"))
    reply = small.call("explain", method="put", name="x", data=np.zeros(1 << 16))
    assert (steps(reply), reply["uploaded_bytes"]) == (["upload"], 8 << 16)
    assert "transfer" in topics(reply)


@pytest.mark.parametrize(
    "fields",
    [
        {"op": "add", "target": "a[i]"},
        pytest.param(
            {"op": "add", "target": "a[k]", "args": {"k": I[:3]}}, marks=pytest.mark.large
        ),
        pytest.param({"op": "set", "target": "a[i]"}, marks=pytest.mark.large),
        pytest.param(
            {"op": "add", "target": "a[i]", "reproducible": True}, marks=pytest.mark.large
        ),
    ],
)
def test_names_the_strategy_that_runs(small, fields):
    for _ in range(1 if ON_GPU else 2):
        step = chosen(small.call("explain", method="scatter", values="1", **fields))
        ran = small.call("scatter", values="1", **fields)
        assert {"strategy": step["strategy"], "planned": step["planned"]} == ran
        assert step["reason"]


@pytest.mark.skipif(not ON_GPU, reason="the CPU takes no sample")
def test_a_sample_finds_contention(client):
    client.call("alloc", name="bins", shape=[4096])
    reply = explain_add(client, "bins[arange(2**23) * 0]")
    assert steps(reply)[0] == "sample"
    assert "contention" in topics(reply)
    assert chosen(reply)["strategy"] == "table"
    assert "crowd" in chosen(reply)["reason"]
    assert not client.fetch("bins").any()


def test_time(small):
    reply = explain(small, "a *= 2", time=True)
    time = reply["time"]
    assert [span["name"] for span in time["spans"]] == [
        reply["kernels"][0]["name"] if ON_GPU else "map"
    ]
    assert time["nanoseconds"] == time["spans"][0]["nanoseconds"] > 0
    assert time["bytes_per_second"] == pytest.approx(
        2 * A.nbytes / time["nanoseconds"] * 1e9, abs=1
    )
    share = time["bytes_per_second"] / time["copy_bytes_per_second"]
    assert time["percent_of_copy"] == pytest.approx(100 * share, abs=0.51)


def test_a_long_request_is_cut_short(small):
    reply = explain(small, "a *= 2; a[::-1] *= 2\n" * 35)
    assert (len(reply["steps"]), reply["omitted_steps"]) == (64, 6)
    assert reply["read_bytes"] == 70 * A.nbytes
    assert len(reply["kernels"]) == 2 * ON_GPU


@pytest.mark.parametrize(
    ("fields", "kind", "words"),
    [
        ({"method": "free", "name": "a"}, "invalid", "method to explain"),
        ({"method": "eval"}, "invalid", "'text' is missing"),
        ({"method": "eval", "text": "a *= 2", "expr": "a"}, "invalid", "'expr' is unknown"),
        ({"method": "eval", "text": "a = nothing"}, "not_found", "nothing"),
        ({"method": "eval", "text": "a *= 2", "arch": "x86"}, "invalid", "unknown arch"),
        ({"method": "eval", "text": "a *= 2", "arch": "sm_80", "time": True}, "invalid", "real"),
        pytest.param(
            {"method": "eval", "text": "a[i + 2] = 0", "time": True},
            "bounds",
            "6",
            marks=pytest.mark.large,
        ),
        pytest.param(
            {"method": "eval", "text": "a *= 2", "arch": "sm_80 -I/"},
            "invalid",
            "sm_90",
            marks=needs_nvrtc,
        ),
    ],
)
def test_refusals(small, fields, kind, words):
    before = state(small)
    with pytest.raises(Refused, match=words) as refusal:
        small.call("explain", **fields)
    assert refusal.value.kind == kind
    assert state(small) == before


@needs_root
@pytest.mark.skipif(ON_GPU, reason="the same on any device")
def test_read_access_is_enough_and_needed():
    with Crowded("--set", "memory=16M") as daemon:
        alice, bob = daemon.connect_as(ALICE), daemon.connect_as(BOB)
        alice.put("a", A)
        with pytest.raises(Refused, match="denied"):
            explain(bob, "g *= 2", args={"g": f"a@{ALICE}"})
        alice.call("share", name="a", user=BOB, access="read")
        assert steps(explain(bob, "g *= 2", args={"g": f"a@{ALICE}"}, time=True)) == ["map"]
        bob.call("explain", method="put", name=f"a@{ALICE}", data=A * 0, time=True)
        assert np.array_equal(alice.fetch("a"), A)
        assert usage(bob)["bytes"] == 0


@pytest.mark.skipif(ON_GPU, reason="the same on any device")
def test_others_never_see_its_copies(small, small_daemon):
    def explain_often():
        with small_daemon.connect() as other:
            for _ in range(20):
                explain(other, "a[...] = 0; a = i", time=True)

    thread = threading.Thread(target=explain_often)
    thread.start()
    while thread.is_alive():
        assert np.array_equal(small.fetch("a"), A)


@needs_nvrtc
def test_an_absent_chip(small):
    reply = explain(small, "a *= 2", arch="sm_75", source=True, assembly=True)
    assert reply["arch"] == "sm_75"
    assert "device" not in reply
    (kernel,) = reply["kernels"]
    assert reply["steps"][0]["launches"] == [{"kernel": 0, "blocks": 1}]
    assert "multiply_complex128" in kernel["source"]
    assert ".target sm_75" in kernel["assembly"]
    assert 8 <= kernel["registers"] <= 64
    assert kernel["occupancy_percent"] == 100
    assert (kernel["spill_bytes"], kernel["shared_bytes"]) == (0, 0)


@needs_nvrtc
@pytest.mark.skipif(ON_GPU, reason="the same on any device")
@pytest.mark.parametrize(
    ("text", "name", "shared_bytes"),
    [
        ("y = (x * x + x) / (x + 1) + 1 / x", "vector_map", 0),
        ("y = x.T", "vector_map_tiles", 16 << 10),
    ],
)
def test_a_large_map_is_swept(small, text, name, shared_bytes):
    small.call("alloc", name="x", shape=[256, 256])
    reply = explain(small, text, arch="sm_90")
    (kernel,) = reply["kernels"]
    assert (kernel["name"], kernel["shared_bytes"]) == (name, shared_bytes)
    assert not topics(reply) & {"strided", "spills", "occupancy"}


@needs_nvrtc
@pytest.mark.skipif(ON_GPU, reason="the same on any device")
@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("row_bits", [22, 24, 30])
def test_many_long_rows_are_reduced_with_no_scratch(small, axis, row_bits):
    """A second launch would read partial results. Blocks stay short enough to cancel between."""
    rows, terms = f"arange(2**{row_bits})", f"arange(2**{39 - row_bits})"
    grid = f"{rows}[:, None] * {terms}" if axis else f"{terms}[:, None] * {rows}"
    (step,) = explain(small, f"y = sum({grid}, {axis})", arch="sm_90")["steps"]
    (launch,) = step["launches"]
    assert 2**39 / launch["blocks"] <= 2**17


@needs_nvrtc
@pytest.mark.skipif(ON_GPU, reason="the same on any device")
@pytest.mark.parametrize("op", ["add", "set"])
@pytest.mark.parametrize("count", [2**11, 2**16])
def test_a_short_scatter_is_one_launch(small, op, count):
    request = {"op": op, "target": f"a.reshape(-1)[arange({count}) % 24]", "values": "1"}
    (step,) = small.call("explain", method="scatter", arch="sm_90", **request)["steps"]
    assert len(step["launches"]) == 1


@needs_nvrtc
@pytest.mark.skipif(ON_GPU, reason="the same on any device")
def test_shared_memory_limits_occupancy(small):
    reply = explain_add(small, "a[arange(2**22) % 6]", arch="sm_75")
    table = reply["kernels"][-1]
    assert (chosen(reply)["strategy"], table["name"]) == ("table", "tabulate_updates")
    # One table of 2,304 cells and values fits in 64 KiB, for 512 of 1,024 threads.
    assert (table["shared_bytes"], table["occupancy_percent"]) == (2304 * 20, 50)


@pytest.mark.skipif(ON_GPU, reason="the same on any device")
def test_cxctl(cxctl, client, tmp_path):
    client.put("a", A)
    np.save(tmp_path / "k.npy", I)
    text = cxctl("explain", "scatter", "add", "a[k]", "z", "k=@k.npy", "z=1j")
    assert text.startswith("scatter on cpu: reads ")
    assert "strategy is owned: each thread" in text
    for words, names in [
        (["eval", "a *= z", "z=2"], ["map"]),
        (["fetch", "a", "out.npy"], ["download"]),
        (["convert", "a", "--dtype", "complex64"], ["map"]),
        (["put", "k", "k.npy", "--dtype", "int32"], ["upload", "map"]),
    ]:
        assert steps(json.loads(cxctl("explain", "--json", *words))) == names
    assert [entry["name"] for entry in client.call("list")] == ["a"]
    assert not (tmp_path / "out.npy").exists()
    assert "not free" in cxctl.fails(2, "explain", "free", "a")
    assert "needs REQUEST" in cxctl.fails(2, "explain", "--time")
    assert "no option --time" in cxctl.fails(2, "eval", "a *= 2", "--time")
