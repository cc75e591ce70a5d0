"""A call that comes again is not unpacked again, yet means what its bytes say now."""

import os
import struct
from typing import Any

import msgpack
import numpy as np
import pytest

from harness import Client, Daemon
from watching import data, memfd, refused, request

PLACEHOLDER = "the number"
# For each of msgpack's forms of a number: its tag, its body's format, and some values.
FORMS = [
    (b"", "b", [0, 127, 5]),
    (b"", "b", [-1, -32]),
    (b"\xcc", "B", [0, 255]),
    (b"\xcd", "H", [1, 2**16 - 1]),
    (b"\xce", "I", [2, 2**32 - 1]),
    (b"\xcf", "Q", [3, 2**63 - 1]),
    (b"\xd0", "b", [-128, 127]),
    (b"\xd1", "h", [-(2**15), 2**15 - 1]),
    (b"\xd2", "i", [2**31 - 1, -(2**31)]),
    (b"\xd3", "q", [-(2**63), 2**63 - 1, -1]),
    (b"\xca", "f", [1.5, -0.25]),
    (b"\xcb", "d", [0.1, -1e300]),
]
NUMBERS = [(tag + struct.pack(f">{form}", x), x) for tag, form, values in FORMS for x in values]


def reply_with(client: Client, number: bytes, method: str, **fields: Any) -> list[Any]:
    """The error and the result of a request that has these bytes for its placeholder."""
    client.sock.sendall(request(1, method, **fields).replace(msgpack.packb(PLACEHOLDER), number))
    return client.receive()[2:]


def test_a_number_is_read_anew_in_every_form(client: Client) -> None:
    for packed, x in [*NUMBERS, (b"\xc3", True), (b"\xc2", False)] * 2:
        reply = reply_with(client, packed, "fetch", expr="x", args={"x": PLACEHOLDER})
        assert reply == [None, data(np.array(x))]


@pytest.mark.parametrize("part", ["re", "im"])
def test_so_is_either_part_of_a_complex_number(client: Client, part: str) -> None:
    for packed, x in NUMBERS * 2:
        args = {"z": {"im": 2.0, "re": 2.0} | {part: PLACEHOLDER}}
        expected = complex(x, 2) if part == "re" else complex(2, x)
        reply = reply_with(client, packed, "fetch", expr="z", args=args)
        assert reply == [None, data(np.array(expected))]


@pytest.mark.parametrize(
    ("good", "bad", "kind"),
    [
        (b"\xcf" + bytes(8), b"\xcf\x80" + bytes(7), "limit"),
        (b"\x01", b"\xc0", "invalid"),
        (b"\xff", b"\x90", "invalid"),
        (b"\x01", b"\xa0", "invalid"),
    ],
)
def test_another_value_of_the_same_length_is_refused(
    client: Client, good: bytes, bad: bytes, kind: str
) -> None:
    fields = {"expr": "x", "args": {"x": PLACEHOLDER}}
    for _ in range(2):
        assert reply_with(client, good, "fetch", **fields)[0] is None
    assert reply_with(client, bad, "fetch", **fields)[0][0] == kind


def test_a_small_scatter_follows_its_numbers_and_is_compiled_once(client: Client) -> None:
    expected = np.zeros((5, 4))
    client.put("a", expected)
    before = client.call("status")
    for k in range(-5, 5):
        args = {"k": k, "i": np.array([k % 4, 1]), "x": k / 4}
        reply = client.call("scatter", args=args, op="add", target="a[k][i]", values="x * 2")
        assert reply["strategy"] == "batch"
        np.add.at(expected[k], args["i"], k / 2)
    after = client.call("status")
    assert [after[key] - before[key] for key in ("cache_misses", "cache_hits")] == [1, 9]
    with refused("bounds"):
        client.call("scatter", args=args | {"k": 5}, op="add", target="a[k][i]", values="x * 2")
    assert np.array_equal(client.fetch("a"), expected)


@pytest.mark.parametrize(("target", "args"), [("_own[i]", {}), ("t[i]", {"t": "_own"})])
def test_each_connection_means_its_own_names(
    daemon: Daemon, target: str, args: dict[str, str]
) -> None:
    fields = {"op": "add", "target": target, "values": "1", "args": args | {"i": np.array([-1])}}
    for size in (2, 2, 3):
        with daemon.connect() as first, daemon.connect() as second:
            first.put("_own", np.zeros(size))
            second.put("_own", np.zeros(2))
            for client in (first, first, second, first, second):
                client.call("scatter", **fields)
            assert (first.fetch("_own[-1]"), second.fetch("_own[-1]")) == (3, 2)


def test_data_in_a_buffer_is_looked_for_each_time(client: Client) -> None:
    sent = {"dtype": "int64", "shape": [2], "buffer": 9, "offset": 8}
    fields = {"op": "add", "target": "a[0:2]", "values": "v", "args": {"v": sent}}
    client.put("a", np.zeros(2, np.int64))
    for value in (1, 10, 100):
        with memfd(24) as descriptor:
            os.pwrite(descriptor, np.full(3, value).tobytes(), 0)
            client.call("attach", buffer=9, descriptors=[descriptor])
        client.call("scatter", **fields)
    with memfd(16) as descriptor:
        client.call("attach", buffer=9, descriptors=[descriptor])
    with refused("invalid", "argument 'v'"):
        client.call("scatter", **fields)
    client.call("detach", buffer=9)
    with refused("not_found", "argument 'v'"):
        client.call("scatter", **fields)
    assert client.fetch("a").tolist() == [111, 111]


@pytest.mark.parametrize("cache", ["1", "16M"])
def test_more_forms_of_a_call_than_are_kept(cache: str) -> None:
    counts = [*range(1, 50)] * 3
    with Daemon("--set", f"text_cache={cache}") as daemon, daemon.connect() as client:
        client.put("a", np.zeros(50, np.int64))
        for count in counts:
            fields = {"op": "add", "target": "a[i]", "values": "1"}
            client.sock.sendall(
                request(1, "scatter", **fields, args={"i": data(np.arange(count))}) * 3
            )
            assert [client.receive()[2] for _ in range(3)] == [None] * 3
        assert client.fetch("a").tolist() == [9 * (49 - i) for i in range(50)]
        assert (client.call("status")["cache_bytes"] == 0) == (cache == "1")
