"""Random programs, sent without waiting, give what NumPy gives line by line.

Their arrays are int64, whose arithmetic is exact in any order and wraps as NumPy's does."""

import itertools
import os
import random
import re

import msgpack
import numpy as np
import pytest

from expr_model import NAMESPACE
from harness import Daemon
from storages import assert_same_values

NAMES = ["_a", "_b", "_c", "_d"]
IN_PLACE = [
    "X += Y * k",
    "X[...] = Y[::-1] - X",
    "X[1:] = Y[:-1]",
    "X[k] = sum(Y)",
    "X -= max(Y) + max(Y)",
    "X[...] = cumsum(Y) + Z[k]",
    "X[...] = Y[Z % Y.size]",
    "add.at(X, Y % X.size, Z)",
    "X[argmax(Y) % X.size] = k",
    "X[...] = rint(ifft(fft(Y % 9)).real).astype(int64)",
    "t = Y + k; Z += 1; X[...] = t * Z + t; del t",
    "t = Y * 3; t[0] = k; X += t; del t",
    "n = k + 1; X[:n] = n; del n",
]
REPLACING = ["X = Y * 2", "X = Y[: Y.size // 2 * 2 - 2 * (Y.size > 12)]", "X = arange(16) * k"]
COUNTING = ["t = Y + 1; u = flatnonzero(t % 2); X[0] = sum(t[u]) + u.size; del t, u"]
OUT_OF_BOUNDS = ["X[...] = X[abs(X % 5) + X.size - 2 + (arange(X.size) == 3) * 9]"]
ROUNDS = int(os.environ.get("CXD_TEST_EXAMPLES", "100")) + 6

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def run_statement(statement, arrays, k):
    """As NumPy, except that a name never shares another's memory."""
    names = NAMESPACE | arrays | {"k": k}
    exec(statement, names)
    for name in NAMES:
        if name not in names:
            arrays.pop(name, None)
        elif names[name] is not arrays.get(name):
            arrays[name] = np.array(names[name])


def run_text(statements, arrays, k):
    """Only an index array that is out of bounds lets the statements before it take effect."""
    trial = {name: array.copy() for name, array in arrays.items()}
    for statement in statements:
        try:
            run_statement(statement, trial, k)
        except IndexError:
            assert "arange" in statement
            return trial, True
        except (NameError, ValueError):
            return arrays, True
    return trial, False


def is_well_typed(statements, arrays, k):
    return run_text(statements, arrays, k)[0] is not arrays


def draw_text(rng, arrays):
    """One that fails does so in its last statement."""
    statements = [f"del {rng.choice(NAMES)}"] if rng.random() < 0.04 else []
    for _ in range(rng.randint(1, 4)):
        if run_text(statements, arrays, 1)[1]:
            break
        [kind] = rng.choices([IN_PLACE, REPLACING, COUNTING, OUT_OF_BOUNDS], [20, 2, 1, 1])
        statement = re.sub("[XYZ]", "{\\g<0>}", rng.choice(kind))
        statements.append(statement.format(**{letter: rng.choice(NAMES) for letter in "XYZ"}))
    return statements


def draw_program(seed, size):
    """Requests, each with whether it fails, or for a fetch its result."""
    rng, arrays = random.Random(seed), {}
    for number in range(ROUNDS):
        fresh = [f"{name} = arange({size}) * {rng.randint(2, 99)} % 31" for name in NAMES]
        statements = draw_text(rng, arrays) if number % 8 else fresh
        text, ks = "\n".join(statements), rng.choice([[1], [0, 2, 3], [2] * 12])
        for k in ks:
            if "flatnonzero" in text and not is_well_typed(statements, arrays, k):
                break  # whether the statements before the count run depends on the error
            arrays, fails = run_text(statements, arrays, k)
            yield "eval", {"text": text, "args": {"k": k}}, fails
        for name in arrays:
            if rng.random() < 0.2 or number == ROUNDS - 1:
                yield "fetch", {"expr": f"{name}[:64] + sum({name})"}, summary(arrays[name])


def summary(array):
    return array[:64] + array.sum()


@pytest.mark.parametrize("size", [16, pytest.param(150_000, marks=pytest.mark.large)])
@pytest.mark.parametrize("cache", ["16M", "40K"])
def test_streams_of_random_texts(cache, size, monkeypatch):
    """The second round finds the cache warm, and each has two connections at once."""
    monkeypatch.setenv("CXD_EMULATOR_DELAY", "1")
    seed = os.environ.get("CXD_TEST_SEED", "")
    most = None if size == 16 else 60
    programs = [list(itertools.islice(draw_program(f"{seed}{i}", size), most)) for i in range(2)]
    with Daemon("--set", f"text_cache={cache}") as daemon:
        for _ in range(2):
            with daemon.connect() as first, daemon.connect() as second:
                for client, program in zip([first, second], programs, strict=True):
                    messages = ([0, i, call[0], [call[1]]] for i, call in enumerate(program))
                    client.sock.sendall(b"".join(map(msgpack.packb, messages)))
                for client, program in zip([first, second], programs, strict=True):
                    check_replies(client, program)


def test_repeated_products_keep_to_their_own_operands(monkeypatch):
    """On a GPU they become graphs, which differ only in an address or a stride."""
    monkeypatch.setenv("CXD_EMULATOR_DELAY", "1")
    rng = np.random.default_rng(0)
    arrays = {name: np.eye(32)[rng.permutation(32)] for name in "pqr"}
    arrays |= {"a": rng.random((32, 32)), "b": np.zeros((32, 32))}
    texts = ["b = p @ a", "a = q @ b", "b = p.T @ a", "a = r @ b"] * 40
    with Daemon() as daemon, daemon.connect() as client:
        for name, array in arrays.items():
            client.put(name, array)
        program = [("eval", {"text": text}, None) for text in texts]
        messages = ([0, i, call[0], [call[1]]] for i, call in enumerate(program))
        client.sock.sendall(b"".join(map(msgpack.packb, messages)))
        check_replies(client, program)
        exec("\n".join(texts), {}, arrays)
        assert_same_values(client.fetch("a"), arrays["a"])


def check_replies(client, program):
    for i, (method, fields, expected) in enumerate(program):
        _, number, error, result = client.receive()
        assert (number, error is not None) == (i, expected is True), (fields, error)
        if method == "fetch":
            assert_same_values(np.frombuffer(result["data"], result["dtype"]), expected)
