"""Seeded random programs give NumPy's values: plain, in a batch and under `fuse`."""

import contextlib
import functools
import random

import numpy as np
import pytest

from package import assert_same, cxclient
from watching import await_value

SHAPE = (4, 6)
LINES = 25
SEEDS = range(40)


class Writer:
    """Writes a program line by line, and keeps those that NumPy runs. All arithmetic is exact.

    `a` and `b` are resident, `h` is on the host, `k` is a number, and `t` is a tensor over `b`.
    """

    def __init__(self, seed, exported, waits):
        self.random, self.exported, self.waits = random.Random(seed), exported, waits
        self.names, self.lines = ["a", "b"], []
        while len(self.lines) < LINES:
            self.values = run_on_numpy(self.source(), 1)[1]
            line, names = self.line()
            with contextlib.suppress(ValueError, IndexError, TypeError):
                for k in (1, 2):
                    run_on_numpy(self.source([line], names), k)
                self.lines.append(line)
                self.names = names

    def source(self, more=(), names=None):
        body = [*self.lines, *more, f"return {', '.join(names or self.names)}"]
        return "def program(a, b, h, k):\n" + "".join(f"    {line}\n" for line in body)

    def basic(self, name):
        shape, pick = self.values[self.names.index(name)].shape, self.random.choice
        ends = ["", "", "1", "-1", "3", "k"]
        items = [
            pick(
                [
                    "0",
                    "-1",
                    "k",
                    ":",
                    "None, :",
                    *[f"{pick(ends)}:{pick(ends)}:{step}" for step in ("", "", 2, -1)],
                ]
            )
            for _ in shape[: self.random.randint(1, 3)]
        ]
        return ", ".join(items) or "..."

    def fancy(self, name):
        rows = [self.random.randint(-1, 1) for _ in range(3)]
        resident = "(abs(a[0, :3].real) % 2).astype(int)"
        return self.random.choice(
            [f"{rows}", f"..., {rows}", f"{rows}, ::-1", f"k, {rows}", resident, f"{name}.real > k"]
        )

    def line(self):
        pick = self.random.choice
        x, y, new = pick(self.names), pick(self.names), f"v{len(self.lines)}"
        value = pick(
            ["k", "1j", y, f"{y}[{self.basic(y)}]", "h", "h[k]", f"{y}.sum()", f"({y} * 2)"]
        )
        view, fancy = self.basic(x), self.fancy(x)
        views = [f"{x}[{view}]"] * 3 + [
            f"{x}.T",
            f"{x}.reshape(-1)",
            f"{x}.reshape(2, -1)",
            f"{x}.ravel()",
        ]
        results = [f"{x} + {value}", f"{value} - {x}", f"-{x} * 1j", f"{x}[{fancy}]", f"{x}.copy()"]
        results += [f"np.where({x}.imag > 0, {x}, {value})", f"{x}.sum(0)", f"np.conj({x})"]
        writes = [f"{x}[{view}] = {value}", f"{x}[{view}] += {value}", f"{x} -= {value}"] * 2
        writes += [f"{x}[{fancy}] = {value}", f"{x}[{fancy}] *= 2", f"{x}.real[{view}] = k"]
        writes += [f"np.add.at({x}, np.s_[{fancy}], k)", f"np.subtract({y}, k, out={x})"]
        writes += ["h[k] += 1", "h *= -1", *["t[k] += 1", "h[0] = t[1]"] * 2 * self.exported]
        writes += ["other(k)"] * 2 * self.waits
        kind = self.random.random()
        if kind < 0.5:
            right = pick(views) if kind < 0.2 else f"in_c_order({pick(results)})"
            return f"{new} = {right}", [*self.names, new]
        if kind < 0.65 and x not in "ab":
            return f"del {x}", [name for name in self.names if name != x]
        return pick(writes), self.names


def start():
    values = np.arange(24).reshape(SHAPE)
    return values % 5 + 1j * (values % 3 - 1), 7 - values + 0j, values * 1j


def compiled(source, **names):
    exec(source, scope := {"np": np, **names})
    return scope["program"]


def run_on_numpy(source, k):
    a, b, h = start()

    def other(k):
        a[k] += 100

    def in_c_order(x):
        return x.copy() if x.ndim else x

    program = compiled(source, t=b, other=other, in_c_order=in_c_order)
    return (a, b, h), program(a, b, h, k)


@functools.cache
def source_of(seed, exported):
    return Writer(seed, exported, waits=seed % 4 == 2).source()


@pytest.mark.parametrize("way", ["plain", "batch", "fuse"])
@pytest.mark.parametrize("seed", SEEDS)
def test_programs(client, daemon, seed, way):
    exported = seed % 4 == 1 and client.device_status()["name"] == "cpu"
    source = source_of(seed, exported)
    with cxclient.connect(daemon.socket) as cx:
        a = cx.alloc("a", SHAPE, layout=["interleaved", "planar"][seed % 2])
        b = cx.alloc("b", SHAPE) if seed % 3 else cx.asarray(start()[1])

        def other(k):
            cx.sync()
            client.eval("a[k] += 100", k=int(k))

        tensor = np.from_dlpack(b) if exported else None
        program = compiled(source, t=tensor, other=other, in_c_order=lambda x: x)
        program = cxclient.fuse(program) if way == "fuse" else program
        for k in (1, 2, 1) if way == "fuse" else (1,):
            a[...], b[...], h = start()
            with cx.batch() if way == "batch" else contextlib.nullcontext():
                results = program(a, b, h, k)
            arguments, expected = run_on_numpy(source, k)
            for got, wanted in zip((a, b, h, *results), (*arguments, *expected), strict=True):
                np.testing.assert_array_equal(np.asarray(got), wanted, source, strict=True)


def test_results_are_freed(client, daemon):
    with cxclient.connect(daemon.socket) as cx:
        x, levels = cx.asarray(np.zeros(1000)), []
        for step in range(1, 20_001):
            x = x + 1
            if step % 5000 == 0:
                assert x[0] == step
                levels.append(client.call("status")["arrays"])
        assert max(levels) <= 4
        for length in range(1, 300):
            assert_same(np.asarray(x[:length] * 0), np.zeros(length))
        assert client.call("status")["arrays"] < 100
        del x
        await_value(lambda: client.call("status")["arrays"], 0)
