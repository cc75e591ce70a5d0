"""Bad input gets a clear error, changes nothing, leaks nothing and leaves other clients served."""

import fcntl
import json
import os
import resource
import socket
import subprocess
from pathlib import Path

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chips import needs_export
from harness import WITH_SLABS, Daemon
from watching import (
    await_value,
    data,
    holdings,
    memfd,
    notification,
    read_to_end,
    refused,
    request,
)

GRID = np.arange(12).reshape(3, 4) * (1 + 1j)
ONES = data(np.ones(4))
PUT = request(1, "put", name="grid", data=data(GRID * 2))


@pytest.fixture(scope="module")
def witness():
    """A bystander with an array, on a daemon with little memory."""
    with Daemon("--memory", "16M") as daemon, daemon.connect() as connection:
        connection.put("grid", GRID)
        np.testing.assert_array_equal(connection.fetch("grid"), GRID)
        await_value(lambda: connection.call("status")["connections"], 1)
        yield connection


@pytest.fixture
def sender(witness):
    """A connection for bad input. Afterwards, the witness must find everything as it was."""
    before = holdings(witness)
    with witness.daemon.connect() as connection:
        connection.call("sync")
        yield connection
    await_value(lambda: holdings(witness), before)
    np.testing.assert_array_equal(witness.fetch("grid"), GRID)


def only_error(sock):
    [[kind, method, [error]]] = read_to_end(sock)
    assert (kind, method) == (2, "error")
    return error


@pytest.mark.parametrize(
    ("sent", "kind", "words"),
    [
        (b"GET / HTTP/1.1\r\n\r\n", "invalid", "not msgpack-RPC"),
        (b"\x94\x00\x01\xc1", "invalid", "byte 3"),
        (msgpack.packb({"method": "sync"}), "invalid", "not msgpack-RPC"),
        (msgpack.packb([]), "invalid", "not msgpack-RPC"),
        (msgpack.packb([0, "sync", [{}]]), "invalid", "not msgpack-RPC"),
        (msgpack.packb([1, 1, "sync", [{}]]), "invalid", "not msgpack-RPC"),
        (msgpack.packb([2, 1, "sync", [{}]]), "invalid", "not msgpack-RPC"),
        (msgpack.packb([0, -1, "sync", [{}]]), "invalid", "not msgpack-RPC"),
        (msgpack.packb([0, 1, b"sync", [{}]]), "invalid", "not msgpack-RPC"),
        (msgpack.packb([0, 1, "sync", {}]), "invalid", "not msgpack-RPC"),
        (b"\xdd\x10\x00\x00\x00", "limit", "64 MiB"),
        (b"\x94\x00\x01\xa3put\x91\x81\xa4data\xc6\x04\x00\x00\x00", "limit", "64 MiB"),
        (b"\x94\x00\x01\xa4sync\xdd\x00\x10\x00\x00", "limit", "65536 values"),
        (b"\x91" * 5000 + b"\xc0", "limit", "nested"),
    ],
    ids=lambda value: value[:16].hex() if isinstance(value, bytes) else value,
)
def test_a_bad_frame_gets_one_error_and_ends_the_connection(sender, sent, kind, words):
    sender.sock.sendall(sent + PUT)
    error = only_error(sender.sock)
    assert (error["kind"], error["request"]) == (kind, 1)
    assert words in error["message"]


def test_a_client_that_sends_all_of_an_oversized_frame_can_still_read_why(sender):
    sender.sock.sendall(request(1, "put", name="grid", data=data(np.zeros(64 << 20, bool))))
    assert only_error(sender.sock)["kind"] == "limit"


def test_a_frame_cut_at_any_byte_is_reported(sender):
    for length in range(1, len(PUT)):
        with sender.daemon.connect() as cutter:
            cutter.sock.sendall(PUT[:length])
            cutter.sock.shutdown(socket.SHUT_WR)
            error = only_error(cutter.sock)
        assert error["message"] == f"the message was cut off after {length} bytes"


def test_a_client_killed_in_the_middle_of_a_frame_leaves_nothing(sender, witness):
    sender.put("_own", np.ones(1000))
    with memfd(4096) as descriptor:
        sender.call("attach", buffer=1, descriptors=[descriptor])
        large = request(1, "put", name="grid", data=data(np.ones(1 << 20)))
        socket.send_fds(sender.sock, [large[:100]], [descriptor])
    sender.sock.sendall(large[100:-1])
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, pass_fds=[sender.sock.fileno()]) as heir:
        sender.close()
        assert witness.call("status")["connections"] == 2
        heir.kill()


def test_a_client_that_goes_with_replies_unread_leaves_nothing(sender):
    sender.sock.sendall(request(1, "fetch", expr="arange(200000)") * 20)
    assert sender.sock.recv(1) == b"\x94"


def scatter(**fields):
    usual = {"op": "add", "target": "grid[i]", "values": "1", "args": {"i": data(np.array([0]))}}
    return "scatter", usual | fields


def alloc(**fields):
    return "alloc", {"name": "new", "shape": [4]} | fields


def put(name="grid", sent=ONES, **fields):
    return "put", {"name": name, "data": sent} | fields


def argument(value, name="x"):
    return "eval", {"text": "grid += x", "args": {name: value}}


BAD_REQUESTS = [
    (("scater", {}), "invalid", "unknown method 'scater'"),
    (("\xe9\n" * 500, {}), "invalid", "unknown method '???"),
    (("sync", {"wait": True}), "invalid", "unknown field 'wait'"),
    (("free", {}), "invalid", "'name' is missing"),
    (("free", {"name": None}), "invalid", "'name' is missing"),
    (("free", {1: "grid"}), "invalid", "must be a string"),
    (("free", {"name": "absent"}), "not_found", "'absent'"),
    (("free", {"name": "grid\0"}), "invalid", "is not a name"),
    (alloc(name=""), "invalid", "is not a name"),
    (alloc(name="../up"), "invalid", "is not a name"),
    (alloc(name="pi"), "invalid", "reserved"),
    (alloc(name="n" * 65), "invalid", "longer than 64"),
    (alloc(name="grid"), "exists", "'grid'"),
    (alloc(colour="red"), "invalid", "unknown field 'colour'"),
    (alloc(shape=4), "invalid", "shape must be an array"),
    (alloc(shape=[4.0]), "invalid", "not a float"),
    (alloc(shape=[-1]), "invalid", "negative"),
    (alloc(shape=[1] * 33), "limit", "32"),
    (alloc(shape=[2**32, 2**32]), "limit", "2^56"),
    (alloc(shape=[0, 2**62, 2**62]), "limit", "2^56"),
    (alloc(shape=[2**64 - 1]), "limit", "2^63"),
    (alloc(pad=2**63 - 1), "limit", "pad"),
    (alloc(pad=2**63), "limit", "pad"),
    (alloc(pad=-1), "invalid", "pad"),
    (alloc(shape=[2**50]), "no_memory", ""),
    (alloc(name="grid", shape=[2**20], replace=True), "no_memory", ""),
    (alloc(dtype="int8"), "invalid", "unknown dtype 'int8'"),
    (alloc(order="K"), "invalid", "unknown order 'K'"),
    (alloc(layout="tiled:3"), "invalid", "power of two"),
    (alloc(dtype="float64", layout="planar"), "invalid", "no layout"),
    (alloc(device="cuda:63"), "not_found", "unknown device 'cuda:63'"),
    (alloc(durable=True), "unsupported", "durable"),
    (alloc(replace=1), "invalid", "replace must be a boolean"),
    (put(sent=ONES | {"shape": [5]}), "invalid", "data has 32 bytes"),
    (put(sent=ONES | {"shape": [2**61 + 4]}), "limit", "2^56"),
    (put(sent=ONES | {"data": "text"}), "invalid", "data must be binary data"),
    (put(sent=ONES | {"strides": [8]}), "invalid", "unknown field 'strides'"),
    (put(sent=ONES | {"buffer": 0}), "invalid", "either"),
    (put(sent={"dtype": "bool", "shape": []}), "invalid", "data is missing"),
    (put(sent={"dtype": "bool", "shape": [], "buffer": -1}), "not_found", "buffer -1"),
    (put(dtype="int64"), "invalid", "int64"),
    (put(replace=False), "exists", "'grid'"),
    (put(storage=True, pad=1), "invalid", "takes 40"),
    (put(storage=True, dtype="float32"), "invalid", "stored bytes"),
    (put(pad=2**21), "no_memory", ""),
    (put("grid[0]", layout="planar"), "invalid", "layout applies to a whole array"),
    (put("grid[0]", storage=True), "invalid", "storage applies to a whole array"),
    (put("grid[:, 0]"), "invalid", "(4,)"),
    (put("grid[arange(4)]"), "bounds", "3"),
    (put("absent[0]"), "not_found", "'absent'"),
    (("convert", {"name": "absent", "into": "new"}), "not_found", "'absent'"),
    (("convert", {"name": "grid", "into": "1"}), "invalid", "is not a name"),
    (("convert", {"name": "grid", "dtype": "float64"}), "invalid", "float64"),
    (("convert", {"name": "grid", "pad": 2**20}), "no_memory", ""),
    (scatter(op="xor"), "invalid", "unknown op 'xor'"),
    (scatter(bounds="ignore"), "invalid", "unknown bounds 'ignore'"),
    (scatter(values="1 +"), "invalid", "values: "),
    (scatter(values="absent"), "not_found", "'absent'"),
    (scatter(args={"i": data(np.array([0, 3]))}), "bounds", "3"),
    (argument(None), "invalid", "argument 'x'"),
    (argument([1, 2]), "invalid", "argument 'x'"),
    (argument(2**63), "limit", "argument 'x'"),
    (argument({"re": 1}), "invalid", "im must be a real number"),
    (argument({"re": 1, "im": "2"}), "invalid", "im must be a real number"),
    (argument({"re": 1, "im": 2, "j": 3}), "invalid", "unknown field 'j'"),
    (argument(ONES | {"shape": [3]}), "invalid", "argument 'x': data has 32 bytes"),
    (argument("absent"), "not_found", "'absent'"),
    (argument(""), "invalid", "is not a name"),
    (argument("grid@"), "invalid", "cannot name a user"),
    (argument(1, name="2x"), "invalid", "is not a name"),
    (("eval", {"text": "x = grid", "args": {"x": 1}}), "invalid", "an argument"),
    (("eval", {"text": "grid += 1", "args": {f"x{k}": k for k in range(257)}}), "limit", "256"),
    (("eval", {"text": "grid += 1" + " " * 65536}), "limit", "64 KiB"),
    (("eval", {"text": "grid += 1; new = grid; grid += absent"}), "not_found", "statement 3"),
    (("eval", {"text": "grid += 1; a = arange(1500000); b = a + 1"}), "no_memory", ""),
    (("eval", {"text": "n" * 65 + " = 1"}), "invalid", "64"),
    (("fetch", {"expr": "arange(2**23 + 1)"}), "limit", "64 MiB"),
    (("fetch", {"expr": "grid + 1", "storage": True}), "invalid", "name of a resident array"),
    (("fetch", {"expr": "absent", "storage": True}), "not_found", "'absent'"),
    (("fetch", {"expr": "grid", "offset": 8}), "invalid", "offset needs a buffer"),
    (("fetch", {"expr": "grid", "buffer": 2**40}), "not_found", "not attached"),
    (("attach", {"buffer": 0}), "invalid", "one descriptor"),
    (("detach", {"buffer": 0}), "not_found", "not attached"),
]


@pytest.mark.parametrize(("call", "kind", "words"), BAD_REQUESTS)
def test_a_bad_request_is_refused_and_the_next_one_runs(sender, call, kind, words):
    method, fields = call
    sender.sock.sendall(msgpack.packb([0, 7, method, [fields]]) + request(8, "sync"))
    _, number, (got_kind, message), result = sender.receive()
    assert (number, got_kind, result) == (7, kind, None), message
    assert words in message
    assert sender.receive() == [1, 8, None, None]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (b"\xa4free\x91\xa4grid", "one map"),
        (b"\xa4sync\x92\x80\x80", "one map"),
        (b"\xa4free\x91\x82\xa4name\xc0\xa4name\xa4grid", "'name' is given twice"),
        (b"\xa5fetch\x91\x82\xa4expr\xa1x\xa4args\x82\xa1x\x01\xa1x\x02", "'x' is given twice"),
    ],
)
def test_params_hold_one_map_without_repeats(sender, call, words):
    sender.sock.sendall(b"\x94\x00\x01" + call)
    kind, message = sender.receive()[2]
    assert kind == "invalid"
    assert words in message


def test_every_field_of_every_method_refuses_a_wrong_type(sender):
    valid = {"shape": [1], "data": ONES, "buffer": 0}
    for method, fields in sender.call("hello")["methods"].items():
        required = {name: valid.get(name, "grid") for name in fields["required"]}
        for name in fields["required"] + fields["optional"]:
            for wrong in (0.5, b"grid", msgpack.ExtType(1, b"")):
                with refused("invalid", f"{name} must be "):
                    sender.call(method, **required | {name: wrong})


def test_every_msgpack_encoding_is_one_whole_value(sender, data_dir):
    suite = json.loads((data_dir / "msgpack" / "msgpack-test-suite.json").read_text())
    encodings = [text for cases in suite.values() for case in cases for text in case["msgpack"]]
    assert encodings
    for encoding in encodings:
        value = bytes.fromhex(encoding.replace("-", ""))
        sender.sock.sendall(b"\x94\x00\x01\xa4sync\x91\x81\xa1x" + value)
        assert sender.receive() == [1, 1, ["invalid", "unknown field 'x': expected none"], None]


SEEDS = [
    request(1, "scatter", **scatter(target="_a[i]")[1]),
    request(1, "put", name="_a", data=data(GRID), pad=1, layout="tiled:2"),
    request(1, "fetch", expr="_a[::-1] * z", args={"z": {"re": 1, "im": 2.0}}, at_most=99),
    notification("convert", name="_a", into="_b", order="F", dtype="complex64"),
]


@given(
    seed=st.sampled_from(SEEDS),
    edits=st.lists(st.tuples(st.integers(0, 120), st.integers(0, 255)), min_size=1, max_size=3),
)
def test_a_damaged_message_gets_a_sound_answer(daemon, client, seed, edits):
    damaged = bytearray(seed)
    for position, byte in edits:
        damaged[position % len(seed)] = byte
    with daemon.connect() as damager:
        damager.put("_a", GRID)
        damager.sock.sendall(damaged)
        damager.sock.shutdown(socket.SHUT_WR)
        answers = read_to_end(damager.sock)
    assert all(answer[0] == 1 or answer[:2] == [2, "error"] for answer in answers)
    assert client.fetch("1 + 1") == 2


def test_only_one_sealed_writable_memfd_can_be_attached(sender):
    def check(words, *descriptors, kind="invalid", buffer=0):
        with refused(kind, words):
            sender.call("attach", buffer=buffer, descriptors=descriptors)

    with memfd(4096, seals=0) as unsealed, socket.socket(socket.AF_UNIX) as other:
        check("F_SEAL_SHRINK", unsealed)
        check("F_SEAL_SHRINK", other.fileno())
    with memfd(0) as empty, memfd(8, fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_WRITE) as frozen:
        check("empty", empty)
        check("writing", frozen)
    with memfd(4096) as good:
        check("one descriptor", good, good)
        check("one descriptor", *[good] * 50)
        check("64", good, kind="limit", buffer=64)


def test_a_descriptor_that_no_request_takes_is_closed(sender, witness):
    before = holdings(witness)
    with memfd(4096) as descriptor:
        sender.call("sync", descriptors=[descriptor])
    assert holdings(witness) == before
    with refused("invalid", "one descriptor"):
        sender.call("attach", buffer=0)


@pytest.mark.parametrize("offset", [4096 - 191, 4097, 2**63 - 1])
def test_nothing_outside_a_buffer_is_read_or_written(sender, offset):
    with memfd(4096) as descriptor:
        sender.call("attach", buffer=0, descriptors=[descriptor])
        with refused("limit", "do not fit"):
            sender.call("fetch", expr="grid", buffer=0, offset=offset)
        assert os.pread(descriptor, 4096, 0) == bytes(4096)
    for start in (offset, -offset):
        with refused("invalid", "offset"):
            sender.call(
                "put",
                name="grid",
                data={"dtype": "complex128", "shape": [3, 4], "buffer": 0, "offset": start},
            )


def test_a_refused_fetch_shows_nothing_of_an_earlier_request(client):
    secret, size = 0x5A5A5A5A5A5A5A5A, 8 * 512
    with memfd(size) as descriptor:
        client.call("attach", buffer=0, descriptors=[descriptor])
        for count in (512, 1024, 4096):  # whichever scratch the refused fetch gets
            client.fetch(f"zeros({count}, dtype=int64) + secret", secret=secret)
        with refused("bounds"):
            client.call("fetch", expr="arange(4)[arange(512)]", buffer=0)
        assert secret not in np.frombuffer(os.pread(descriptor, size, 0), np.int64)


def test_a_full_device_refuses_arrays_until_one_is_freed(sender):
    made = 0
    with refused("no_memory"):
        for made in range(17):
            sender.call("alloc", name=f"_a{made}", shape=[1 << 16])
    assert made == 15
    sender.call("free", name="_a0")
    assert sender.call("alloc", name="_again", shape=[1 << 16])["bytes"] == 1 << 20


@needs_export
def test_without_descriptors_clients_wait_and_others_are_served():
    with Daemon(*WITH_SLABS) as daemon, daemon.connect() as client:
        client.put("grid", GRID)
        await_value(lambda: client.call("status")["connections"], 1)
        usual = resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE)
        taken = {int(path.name) for path in Path(f"/proc/{daemon.pid}/fd").iterdir()}
        first_free = min(set(range(len(taken) + 1)) - taken)
        resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE, (first_free, usual[1]))
        with daemon.connect() as waiting, memfd(4096) as descriptor:
            await_value(lambda: "new connections must wait" in daemon.log(), True)
            with refused("invalid", "too many files"):
                client.call("attach", buffer=0, descriptors=[descriptor])
            with refused("no_memory"):
                client.call("alloc", name="large", shape=[1 << 23])
            assert [entry["name"] for entry in client.call("list")] == ["grid"]
            resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE, usual)
            np.testing.assert_array_equal(waiting.fetch("grid"), GRID)
        assert daemon.log().count("new connections must wait") == 1
