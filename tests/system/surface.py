"""What programs can rely on in this build. Run with a release's folder, it freezes that there."""

import contextlib
import json
import re
import socket
import sys
import tempfile
from pathlib import Path

from harness import BIN_DIR, BUILD, ROOT, WITH_SLABS, Daemon
from programs import PYTHON_VARIABLES, output_of, symbols_of
from watching import memfd

# What these answer depends on the machine, the moment or the tuning, so only its form is promised.
OUTLINED_METHODS = {"explain", "functions", "hello", "status", "trace"}
OUTLINED_KEYS = {"mapping_bytes", "owner", "planned", "strategy"}

# Prints a line for each public name, and one for each of its parameters and bases.
LIST_PYTHON_NAMES = """
import cxclient, inspect
def show(name, thing):
    print(name)
    if inspect.isfunction(thing):
        for place, given in enumerate(inspect.signature(thing).parameters.values()):
            bare = given.replace(annotation=given.empty)
            print(name, place if given.kind < given.KEYWORD_ONLY else "*", bare)
for name in cxclient.__all__:
    show(name, thing := getattr(cxclient, name))
    if inspect.isclass(thing) and issubclass(thing, Exception):
        print(*(f"{name} is {base.__name__}" for base in thing.__mro__[1:-3]), sep="\\n")
    elif inspect.isclass(thing):
        for member, value in inspect.getmembers(thing):
            if member[0] != "_" or (member.endswith("__") and inspect.isfunction(value)):
                if member != "__init__":
                    show(f"{name}.{member}", value)
"""


def flags():
    def options_of(*words):
        text = output_of(BIN_DIR / words[0], *words[1:], "--help")
        return [" ".join([*words, option]) for option in re.findall(r"^  (--\S+)", text, re.M)]

    commands = output_of(BIN_DIR / "cxctl", "--help").split("Commands:\n")[1].split("\n\n")[0]
    keys = re.findall(r"^#(\w+) =", (ROOT / "configs/cxd.conf").read_text(), re.M)
    lines = options_of("cxd") + [f"cxd --set {key}" for key in keys] + options_of("cxctl")
    for command in commands.splitlines():
        lines += options_of("cxctl", command.split()[0])
    return lines


def python_names():
    text = output_of(sys.executable, "-c", LIST_PYTHON_NAMES, **PYTHON_VARIABLES)
    return list(filter(None, text.splitlines()))


def functions():
    with fresh_daemon() as daemon, daemon.connect() as client:
        rows = client.call("functions")
    uses = ("function", "method", "attribute")
    return sorted(f"{row['name']} {use}" for row in rows for use in uses if row[f"is_{use}"])


# A release's file of lines: what the build must have made, and how to list them today.
LISTINGS = {
    "flags.txt": ("bin/cxctl", flags),
    "functions.txt": ("bin/cxd", functions),
    "libcxclient.txt": ("lib/libcxclient.so.1", lambda: symbols_of(BUILD / "lib/libcxclient.so.1")),
    "libcxmpi.txt": ("lib/libcxmpi.so.1", lambda: symbols_of(BUILD / "lib/libcxmpi.so.1")),
    "python.txt": ("python/cxclient", python_names),
}


@contextlib.contextmanager
def fresh_daemon():
    with (
        tempfile.TemporaryDirectory() as state,
        Daemon("--device", "cpu", *WITH_SLABS, "--state-dir", state) as daemon,
    ):
        yield daemon


def read_lines(path):
    """JSON, one value a line, in which {"hex": …} stands for msgpack's bin."""

    def restore_bytes(value):
        return bytes.fromhex(value["hex"]) if "hex" in value else value

    return [json.loads(line, object_hook=restore_bytes) for line in path.read_text().splitlines()]


def write_lines(path, values):
    lines = (json.dumps(value, default=lambda raw: {"hex": raw.hex()}) for value in values)
    path.write_text("".join(f"{line}\n" for line in lines))


def outline(value):
    if isinstance(value, dict):
        return {key: outline(item) for key, item in value.items()}
    if isinstance(value, list):
        return [outline(item) for item in value[:1]]
    return f"<{type(value).__name__}>"


def promised_part(value):
    if isinstance(value, list):
        return [promised_part(item) for item in value]
    if isinstance(value, dict):
        return {k: (outline if k in OUTLINED_KEYS else promised_part)(v) for k, v in value.items()}
    return value


def exchange(client, request):
    """The reply, less its id and a refusal's wording. A notification has none."""
    method = request[-2]
    kept, lease = socket.socketpair()
    with kept, lease, memfd(64 << 10 if method == "mailboxes" else 4096) as buffer:
        descriptors = {"attach": [buffer], "mailboxes": [buffer], "export": [lease.fileno()]}
        client.send(request, descriptors.get(method, ()))
        if request[0] == 2:
            return None
        kind, number, error, result = client.receive()
    assert [kind, number] == [1, request[1]]
    if error:
        return {"error": error[0]}
    return {"result": (outline if method in OUTLINED_METHODS else promised_part)(result)}


def replay(folder):
    with fresh_daemon() as daemon, daemon.connect() as client:
        return [exchange(client, request) for request in read_lines(folder / "requests.jsonl")]


def freeze(folder):
    if (folder / "replies.jsonl").exists():
        sys.exit(f"{folder} is frozen already")
    for name, (_, list_lines) in LISTINGS.items():
        (folder / name).write_text("".join(f"{line}\n" for line in list_lines()))
    with fresh_daemon() as daemon:
        hello = daemon.hello | {"devices": outline(daemon.hello["devices"])}
    (folder / "hello.json").write_text(json.dumps(hello, indent=1) + "\n")
    write_lines(folder / "replies.jsonl", replay(folder))


if __name__ == "__main__":
    freeze(Path(sys.argv[1]))
