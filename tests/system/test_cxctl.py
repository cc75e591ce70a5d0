"""cxctl's commands, options, scripts and exit statuses."""

import json
import shlex
import socket
import threading

import numpy as np
import pytest

from harness import Daemon
from people import ALICE, STAFF, Crowded, needs_root

COMMANDS = ["alloc", "put", "fetch", "scatter", "eval", "convert", "share", "free"]
COMMANDS += ["list", "status", "top", "trace", "explain", "run"]


def test_a_whole_job(cxctl, client, tmp_path):
    random = np.random.default_rng(0)
    d = random.normal(size=(2, 40000)).view(complex)
    y, x = random.integers(0, 8, (2, 20000))
    w = random.normal(size=20000)
    for name, array in {"d": d, "y": y, "x": x, "w": w}.items():
        np.save(tmp_path / f"{name}.npy", array)
    for line in (
        "put d d.npy",
        "alloc grid 2,8,8 --dtype complex128",
        "scatter add 'grid[:, y, x]' 'w * d' y=@y.npy x=@x.npy w=@w.npy --reproducible",
        "eval 'img = abs(g)**n' g=grid n=2",
        "convert grid --layout tiled:32 --dtype complex64",
        "fetch img img.npy",
        "free d img",
    ):
        assert cxctl(*shlex.split(line)) == ""
    grid = np.zeros((2, 8, 8), complex)
    np.add.at(grid, (slice(None), y, x), w * d)
    np.testing.assert_allclose(np.load(tmp_path / "img.npy"), abs(grid) ** 2, rtol=1e-10)
    [left] = client.call("list")
    assert (left["name"], left["layout"], left["dtype"]) == ("grid", "tiled:32", "complex64")


def test_json_is_the_reply_on_the_wire(cxctl, client):
    made = cxctl("--json", "alloc", "a", "2,3", "--order=F", "--pad", "1", "--layout", "planar")
    assert [json.loads(made)] == client.call("list") == json.loads(cxctl("list", "--json"))
    assert json.loads(made).items() >= {"order": "F", "pad": 1, "layout": "planar"}.items()
    copy = json.loads(cxctl("convert", "a", "--into", "b", "--pad", "0", "--json"))
    assert (copy["name"], copy["order"], copy["pad"]) == ("b", "F", 0)
    scattered = json.loads(cxctl("scatter", "add", "a[arange(2)]", "1", "--json"))
    assert set(scattered) == {"strategy", "planned"}
    assert json.loads(cxctl("status", "--json")).keys() == client.call("status").keys()
    assert cxctl("eval", "a *= 2", "--json") == cxctl("free", "a", "b", "--json") == "null\n"


@pytest.mark.parametrize(
    ("words", "result"),
    [
        (["arange(4).reshape(2, 2)"], {"dtype": "int64", "shape": [2, 2], "data": [0, 1, 2, 3]}),
        (["arange(2) > 0"], {"dtype": "bool", "shape": [2], "data": [False, True]}),
        (
            ["z", "z=0.1-infj"],
            {"dtype": "complex128", "shape": [], "data": [{"re": 0.1, "im": "-inf"}]},
        ),
        (["arange(3)", "out.npy"], {"dtype": "int64", "shape": [3], "bytes": 24}),
    ],
)
def test_fetch_as_json(cxctl, words, result):
    assert json.loads(cxctl("fetch", *words, "--json")) == result


def test_tables(cxctl, daemon):
    assert cxctl("list") == ""
    cxctl("alloc", "grid", "8,4", "--dtype", "float32")
    heading, row = (line.split() for line in cxctl("list").splitlines())
    shown = dict(zip(heading, row, strict=True))
    assert shown.items() >= {"name": "grid", "shape": "8,4", "layout": "-", "bytes": "128"}.items()
    lines = [line.split() for line in cxctl("status").splitlines()]
    assert ["arrays", "1"] in lines
    assert ["device", daemon.device["name"]] in lines
    assert ["memory", str(daemon.device["memory"])] in lines


@pytest.mark.parametrize(("text", "shape"), [("", []), ("0", [0]), ("5,", [5]), ("2, 3", [2, 3])])
def test_shapes(cxctl, text, shape):
    assert json.loads(cxctl("alloc", "a", text, "--json"))["shape"] == shape


@pytest.mark.parametrize(
    ("value", "printed"),
    [
        ("3", "3"),
        ("-9223372036854775808", "-9223372036854775808"),
        ("3.", "3.0"),
        ("-1e-6", "-1e-06"),
        ("-inf", "-inf"),
        ("nan", "nan"),
        ("2j", "0.0+2.0j"),
        ("1e+2-1e-2j", "100.0-0.01j"),
        ("(1+2j)", "1.0+2.0j"),
        ("True", "1"),
        ("infinity", "7"),
    ],
)
def test_arguments(cxctl, client, value, printed):
    client.put("infinity", 7)
    assert cxctl("fetch", "x", f"x={value}") == printed + "\n"


def test_an_expression_may_start_with_a_dash(cxctl):
    cxctl("eval", "h = arange(2) + 1")
    assert cxctl("fetch", "-h") == "-1\n-2\n"
    cxctl("scatter", "set", "h[arange(1)]", "-5")
    assert cxctl("fetch", "--", "--h") == "-5\n2\n"


@pytest.mark.parametrize(("mode", "printed"), [("drop", "0"), ("clip", "12"), ("wrap", "11")])
def test_bounds(cxctl, mode, printed):
    cxctl("eval", "a = arange(3) + 10; i = arange(1) + 4")
    assert cxctl("fetch", "a[i]", "--bounds", mode).split() == [printed]
    assert "bounds" in cxctl.fails(1, "fetch", "a[i]", "--bounds", "raise")


def test_fetch_storage(cxctl, client):
    client.put("a", [1 + 2j, 3 + 4j], layout="planar", pad=1)
    assert cxctl("fetch", "a", "--storage").split() == ["1.0", "3.0", "0.0", "2.0", "4.0", "0.0"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "no command"),
        ("frobnicate", "frobnicate"),
        ("alloc a", "SHAPE"),
        ("alloc a 3 4", "too many"),
        ("alloc a 3x4", "not a shape"),
        ("alloc a 3,,4", "not a shape"),
        ("alloc a -3", "not a shape"),
        ("alloc a 3 --pad x", "integer"),
        ("alloc a 3 --dtype", "needs a value"),
        ("alloc a 3 --replace=no", "no value"),
        ("alloc a 3 --colour red", "--colour"),
        ("list --pad 1", "no option --pad"),
        ("eval a = 1", "quotes"),
        ("eval a=n n=", "not a number"),
        ("eval a=n n=1+2", "not a number"),
        ("eval a=n n=1,5", "not a number"),
        ("eval a=n n=i.npy", "@FILE"),
        ("eval a=n n=9223372036854775808", "int64"),
        ("eval a=1 --bounds reflect", "wrap"),
        ("fetch 1 out.gif", ".npy"),
        ("put a a.xlsx", ".npz"),
        ("fetch 1 --view log", "for a picture"),
        ("fetch 1 a.png --view hue", "phase"),
        ("put a - --format bart", "two files"),
        ("put a a.raw", "give --dtype"),
        ("put a a.raw --dtype int7", "int7"),
        ("put a a.csv --skip -1", "number of lines"),
        ("put a a.csv --decimal ,", "comma"),
        ("fetch 1 --format gif", "npy"),
        ("fetch 1 --format npy --json", "standard output"),
        ("put a a.png", "not read"),
        ("share a", "--user or --group"),
        ("share a --user 1 --group 1", "--user or --group"),
        ("share a --user 1 --write --revoke", "only one"),
        ("status --json --prometheus", "only one"),
        ("top --count 0", "above 0"),
        ("top --interval nan", "seconds"),
        ("top --interval=", "seconds"),
        ("trace --seconds 1s", "seconds"),
        ("trace t.json sleep 1", "put --"),
        ("trace -- true", "needs a FILE"),
    ],
)
def test_wrong_usage_needs_no_daemon(cxctl, line, cause):
    assert cause in cxctl.fails(2, "--socket", "absent", *line.split())


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fetch absent", "not_found"),
        ("alloc a 3", "exists"),
        ("alloc b 3 --dtype int7", "int7"),
        ("alloc b 99999999999999999999", "limit"),
        ("alloc b " + "1," * 33, "limit"),
        ("eval a=1 " + "n=1 " * 257, "256"),
        ("eval a=(", "column"),
        ("eval a=x x=@absent.npy", "absent.npy: No such file"),
        ("run absent", "absent: No such file"),
        ("run .", "directory"),
    ],
    ids=lambda value: value[:30],
)
def test_refusals_change_nothing(cxctl, client, line, cause):
    before = [client.put("a", np.arange(2))]
    assert cause in cxctl.fails(1, *line.split())
    assert client.call("list") == before


def test_free_goes_on_past_a_missing_name(cxctl, client):
    client.eval("a = 1; b = 2")
    assert "absent" in cxctl.fails(1, "free", "a", "absent", "b")
    assert client.call("list") == []


def test_share(cxctl):
    def grants():
        return cxctl("list", "--all").split()[-1]

    cxctl("alloc", "a", "1")
    assert cxctl("share", "a", "--user", ALICE) == ""
    assert grants() == f"user:{ALICE}:read"
    cxctl("share", "a", "--group", STAFF, "--write")
    assert set(grants().split(",")) == {f"user:{ALICE}:read", f"group:{STAFF}:write"}
    left = json.loads(cxctl("share", "a", "--user", ALICE, "--revoke", "--json"))["grants"]
    assert left == [{"group": str(STAFF), "access": "write"}]
    assert "not_found" in cxctl.fails(1, "share", "a", "--user", "no such login")


@needs_root
def test_list_all_shows_owners(cxctl):
    with Crowded() as daemon:
        daemon.connect_as(ALICE).eval("hers = 1")
        assert cxctl("list", "--socket", daemon.socket) == ""
        heading, row = map(
            str.split, cxctl("list", "--all", "--socket", daemon.socket).splitlines()
        )
        assert (row[0], row[heading.index("owner")]) == ("hers", str(ALICE))


def test_a_large_file_goes_from_a_buffer(cxctl, tmp_path):
    """A staging region would stay in the quota after the command."""
    array = np.arange(200001)
    np.save(tmp_path / "a.npy", array)
    script = b"put a a.npy\neval a+=x x=@a.npy\nstatus --json"
    with Daemon() as daemon, daemon.connect() as client:
        status = json.loads(cxctl("run", "-", "--socket", daemon.socket, input=script))
        np.testing.assert_array_equal(client.fetch("a"), 2 * array)
    assert status["users"][0]["bytes"] == status["devices"][0]["bytes_used"]
    assert "cannot reach" in cxctl.fails(3, "put", "a", "a.npy", "--socket", "absent")


def test_which_socket(cxctl, daemon, tmp_path):
    absent = {"CXD_SOCKET": "absent", "XDG_RUNTIME_DIR": str(daemon.folder)}
    (daemon.folder / "cxd.sock").symlink_to(daemon.socket)
    assert "at absent (" in cxctl.fails(3, "list", variables=absent)
    assert "at absent (" in cxctl.fails(3, "list", "--socket", "absent")
    assert cxctl("fetch", "1", "--socket", daemon.socket, variables=absent) == "1\n"
    assert cxctl("fetch", "1", variables=absent | {"CXD_SOCKET": ""}) == "1\n"
    assert "bytes" in cxctl.fails(3, "list", "--socket", tmp_path / ("x" * 200))
    assert "CXD_SPIN_US" in cxctl.fails(3, "list", variables={"CXD_SPIN_US": "soon"})


@pytest.mark.parametrize("answer", [b"", b"\x94\x01\x00", b"\x94\x01\x07\xc0\xc0", b"\xc1", b"hi"])
def test_a_server_that_is_not_cxd(cxctl, daemon, answer):
    def serve():
        with listener.accept()[0] as connection:
            connection.recv(1000)
            connection.sendall(answer)

    path = daemon.folder / f"other-{answer.hex()}"
    with socket.create_server(str(path), family=socket.AF_UNIX) as listener:
        server = threading.Thread(target=serve, daemon=True)
        server.start()
        assert "lost the connection" in cxctl.fails(3, "list", "--socket", path)
        server.join()


def test_the_examples_in_help_work(cxctl, tmp_path):
    np.save(tmp_path / "kspace.npy", np.ones((8, 2), "c8"))
    for name in ("y", "x", "weights"):
        np.save(tmp_path / f"{name}.npy", np.arange(2))
    (tmp_path / "steps.txt").write_text("list\n")
    overview = cxctl("--help")
    for command in COMMANDS:
        assert f"\n  {command} " in overview
        example = shlex.split(cxctl(command, "--help").splitlines()[-1])
        assert example[:2] == ["cxctl", command]
        cxctl(*example[1:])


SCRIPT = r"""# Names with _ last as long as the script.
eval '_a = arange(n)' n=3   # three

	eval "_b = _a.astype(\"float32\") * 2"
fetch _a\ +\ _b*2
"""


@pytest.mark.parametrize(
    "saved", [SCRIPT, SCRIPT.rstrip(), SCRIPT.replace("\n", "\r\n"), "\ufeff" + SCRIPT], ids=len
)
def test_run(cxctl, client, tmp_path, saved):
    (tmp_path / "script").write_bytes(saved.encode())
    assert cxctl("run", "script") == cxctl("run", "-", input=saved.encode()) == "0.0\n5.0\n10.0\n"
    assert cxctl("run", "script", "--json").splitlines()[:2] == ["null", "null"]
    assert client.call("list") == []


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("free absent", 1, "not_found"),
        ("alloc b", 2, "SHAPE"),
        ("eval 'b = 1", 2, "not closed"),
        ("eval b=1 \\", 2, "next line"),
        ("eval b=1\0", 2, "NUL"),
        ("# hides\reval b=1", 2, "lone CR"),
        ("run -", 2, "another"),
        ("list --socket other", 2, "one connection"),
        ("put b -", 2, "holds the script"),
    ],
)
def test_run_stops_at_the_first_failure(cxctl, client, line, status, cause):
    message = cxctl.fails(status, "run", "-", input=f"eval a=1\n\n{line}\neval a=2\n".encode())
    assert "line 3: " in message
    assert cause in message
    assert client.fetch("a") == 1
