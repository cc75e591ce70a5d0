"""cxd's ways to run a job's loop. Each is checked after one step, and then timed."""

import contextlib
import functools
import subprocess
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from inputs import Array
from jobs.rivals import loop
from jobs.works import Arrays, Job
from libcxclient import BUILD
from timing import Call, median_ms

BUDGET_SECONDS = 0.2


def step_ms(job: Job, run: Call, before: Call = lambda: None) -> float:
    run()
    return median_ms(run, before, BUDGET_SECONDS, 3) / job.steps


class Subject:
    """A job's arrays in the daemon. Every run starts from the same state, as the peers' do."""

    def __init__(self, client: Any, job: Job, arrays: Arrays, expected: Sequence[Array]) -> None:
        self._client, self._job = client, job
        self._expected = dict(zip(arrays, expected, strict=False))
        client.free(*client)
        self._arrays = [client.put(name, array) for name, array in arrays.items()]
        client.eval("; ".join(f"first_{name} = {name}" for name in self._expected))

    def text_ms(self) -> float:
        job, client = self._job, self._client

        def run(steps: int) -> None:
            with client.batch():
                for _ in range(steps):
                    client.eval(job.text, **job.numbers)

        self._reset()
        if job.from_c:
            self._from_c(steps=1, runs=1)
            self._check(self._arrays)
            return self._from_c(job.steps, runs=50)
        run(1)
        self._check(self._arrays)
        return step_ms(job, lambda: run(job.steps), self._reset)

    def function_ms(self, fuse: Callable[[Any], Any] | None) -> float:
        """The job's NumPy function: fused and in a batch, or plain."""
        job, client = self._job, self._client
        step = functools.partial(job.step, np)
        step = fuse(step) if fuse else step
        arrays: list[Any] = []

        def reset() -> None:
            self._reset()
            arrays[:] = [array.copy() for array in self._arrays[: len(self._expected)]]
            arrays.extend(self._arrays[len(self._expected) :])
            client.sync()

        def run(steps: int) -> None:
            with client.batch() if fuse else contextlib.nullcontext():
                arrays[:] = loop(step, arrays, steps)
            if not fuse:
                client.sync()

        reset()
        run(1)
        self._check(arrays)
        run(job.steps)
        return step_ms(job, lambda: run(job.steps), reset)

    def _from_c(self, steps: int, runs: int) -> float:
        words = [BUILD / "tests/bench_repeat", self._client.socket, steps, runs, *self._job.from_c]
        return float(subprocess.check_output(list(map(str, words))))

    def _reset(self) -> None:
        self._client.eval("; ".join(f"{name}[...] = first_{name}" for name in self._expected))

    def _check(self, arrays: Sequence[Any]) -> None:
        """Of a large array, a sample whose spacing is a prime, and so reaches along every axis."""
        for (name, whole), array in zip(self._expected.items(), arrays, strict=False):
            spacing = 101 if whole.size > 1 << 21 else 1
            got = self._client.fetch("a.reshape(-1)[::k]", a=array, k=spacing)
            wanted = whole.reshape(-1)[::spacing]
            if self._job.is_random and abs(got.std() / wanted.std() - 1) < 5 / got.size**0.5:
                continue
            error = abs(got - wanted).max() / abs(wanted).max()
            most = 0 if got.dtype.kind == "i" else 300 * np.finfo(got.dtype).eps
            if got.dtype != wanted.dtype or not error <= most:
                raise ValueError(f"{name}, of {got.dtype}, is wrong by {error:.1e}")
