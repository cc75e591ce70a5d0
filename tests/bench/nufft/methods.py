"""cxd's and the peers' ways to run a problem, with new points and with the same ones again."""

import contextlib
import importlib
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from nufft.cases import Problem
from timing import Call, median_ms

BUDGET_SECONDS = 0.1


@dataclass
class Result:
    name: str
    new_ms: float
    repeated_ms: float
    error: float


def warm_ms(call: Call, before: Call = lambda: None) -> float:
    call()
    return median_ms(call, before, BUDGET_SECONDS, 3)


def cxd(client: Any, problem: Problem, kind: int) -> Result:
    case = problem.case
    client.free(*client)
    client.put("k", problem.points)
    client.put("a", problem.inputs[kind])
    modes = f"{case.shape}, " if kind == 1 else ""

    def run() -> None:
        client.eval(f"out = nufft{kind}(k, a, {modes}eps={case.eps})")

    run()
    error = problem.error(kind, client.fetch("out[0].reshape(-1)[i]", i=problem.samples[kind]))
    return Result("cxd", warm_ms(run, lambda: client.eval("k[0] *= 1")), warm_ms(run), error)


def _planned(name: str, plan: Any, xp: Any, wait: Call, problem: Problem, kind: int) -> Result:
    columns = [xp.asarray(column.copy()) for column in problem.points.T]
    values = xp.asarray(problem.inputs[kind])
    out = xp.zeros(problem.inputs[3 - kind].shape, values.dtype)

    def run(is_new: bool) -> None:
        if is_new:
            plan.setpts(*columns)
        plan.execute(values, out)
        wait()

    times = warm_ms(lambda: run(True)), warm_ms(lambda: run(False))
    sampled = out[0].reshape(-1)[xp.asarray(problem.samples[kind])]
    return Result(name, *times, problem.error(kind, np.array(sampled.tolist())))


def cufinufft(problem: Problem, kind: int) -> Iterator[Result]:
    module, cupy = map(importlib.import_module, ("cufinufft", "cupy"))
    case = problem.case
    for method in (1, 2, 3) if kind == 1 else (1, 2):
        try:
            plan = module.Plan(
                kind, case.shape, case.batch, case.eps, dtype=case.dtype, gpu_method=method
            )
            wait = cupy.cuda.Device().synchronize
            yield _planned(f"cufinufft-{method}", plan, cupy, wait, problem, kind)
        except RuntimeError as error:  # not every method takes every problem
            print(f"cufinufft's method {method} declines {case.name}: {error}")
    cupy.get_default_memory_pool().free_all_blocks()


def finufft(problem: Problem, kind: int) -> Iterator[Result]:
    """At the tightest tolerance that it accepts, which in single precision grows with the modes."""
    module, case = importlib.import_module("finufft"), problem.case
    for eps in case.eps * 2.0 ** np.arange(10):
        with contextlib.suppress(RuntimeError):
            plan = module.Plan(
                kind, case.shape, case.batch, eps, dtype=case.dtype, nthreads=cores()
            )
            yield _planned("finufft", plan, np, lambda: None, problem, kind)
            return


def ducc0(problem: Problem, kind: int) -> Iterator[Result]:
    module, case = importlib.import_module("ducc0").nufft, problem.case
    out = np.zeros(problem.inputs[3 - kind].shape, case.dtype)
    plans: list[Any] = []

    def run(is_new: bool) -> None:
        if is_new:
            options = {"grid_shape": case.shape, "epsilon": case.eps, "nthreads": cores()}
            plans[:] = [module.plan(nu2u=kind == 1, coord=problem.points, **options)]
        if kind == 1:
            plans[0].nu2u(forward=False, points=problem.inputs[1], out=out)
        else:
            plans[0].u2nu(forward=True, grid=problem.inputs[2], out=out)

    times = warm_ms(lambda: run(True)), warm_ms(lambda: run(False))
    yield Result("ducc0", *times, problem.error(kind, out[0].reshape(-1)[problem.samples[kind]]))


def cores() -> int:
    return len(os.sched_getaffinity(0))


Peer = Callable[[Problem, int], Iterator[Result]]
GPU_PEERS: list[Peer] = [cufinufft]
CPU_PEERS: list[Peer] = [finufft, ducc0]
