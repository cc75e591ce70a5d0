"""The peers' ways to run a job's loop. Making one imports its library."""

import functools
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from inputs import Array
from jobs.works import Job
from timing import Call


def loop(step: Callable[..., tuple[Any, ...]], arrays: Sequence[Any], steps: int) -> list[Any]:
    arrays = list(arrays)
    for _ in range(steps):
        state = step(*arrays)
        arrays[: len(state)] = state
    return arrays


class Rival:
    name: str
    xp: Any
    upload: Callable[[Array], Any]
    download: Callable[[Any], Array]
    synchronise: Call
    release: Call  # gives cached memory back to the device

    def one_step(self, job: Job, arrays: Sequence[Array]) -> list[Array]:
        return [self.download(a) for a in job.step(self.xp, *map(self.upload, arrays))]

    def loops(self, job: Job, arrays: Sequence[Array]) -> Iterator[tuple[str, Call]]:
        """Each call runs all of the job's steps, and waits for them."""
        step, resident = functools.partial(job.step, self.xp), list(map(self.upload, arrays))
        yield self.name, lambda: (loop(step, resident, job.steps), self.synchronise())


class _WithSciPy:
    """NumPy at its fastest: SciPy's transforms, and products that may use the BLAS."""

    def __init__(self) -> None:
        import scipy.fft

        self.fft, self.einsum = scipy.fft, functools.partial(np.einsum, optimize=True)

    def __getattr__(self, name: str) -> Any:
        return getattr(np, name)


class NumPy(Rival):
    name = "numpy"

    def __init__(self, device: str) -> None:
        self.xp, self.upload, self.download = _WithSciPy(), np.array, np.asarray
        self.synchronise = self.release = lambda: None

    def loops(self, job: Job, arrays: Sequence[Array]) -> Iterator[tuple[str, Call]]:
        with self.xp.fft.set_workers(len(os.sched_getaffinity(0))):
            yield from super().loops(job, arrays)


class CuPy(Rival):
    name = "cupy"

    def __init__(self, device: str) -> None:
        import cupy

        card = cupy.cuda.Device(int(device.partition(":")[2]))
        card.use()
        self.xp, self.upload, self.download = cupy, cupy.asarray, cupy.asnumpy
        self.synchronise = card.synchronize
        self.release = cupy.get_default_memory_pool().free_all_blocks


class PyTorch(Rival):
    name = "torch"

    def __init__(self, device: str) -> None:
        import torch

        torch.cuda.set_device(device)
        torch.set_float32_matmul_precision("highest")
        self.xp, self.upload = torch, lambda array: torch.as_tensor(array, device=device)
        self.download = lambda tensor: tensor.numpy(force=True)
        self.synchronise, self.release = torch.cuda.synchronize, torch.cuda.empty_cache

    def loops(self, job: Job, arrays: Sequence[Array]) -> Iterator[tuple[str, Call]]:
        step, resident = functools.partial(job.step, self.xp), list(map(self.upload, arrays))
        yield self.name, lambda: (loop(step, resident, job.steps), self.synchronise())
        if job.waits:
            return
        graph = self.xp.cuda.CUDAGraph()
        with self.xp.cuda.graph(graph):
            loop(step, resident, job.steps)
        yield "torch graph", lambda: (graph.replay(), self.synchronise())


class Jax(Rival):
    name = "jax"

    def __init__(self, device: str) -> None:
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        import jax

        jax.config.update("jax_enable_x64", True)
        jax.config.update("jax_default_matmul_precision", "highest")
        kind, _, ordinal = device.partition(":")
        place = jax.devices(kind)[int(ordinal or 0)]
        self._jax, self.xp, self.download = jax, jax.numpy, np.asarray
        self.upload, self.release = lambda array: jax.device_put(array, place), lambda: None

    def loops(self, job: Job, arrays: Sequence[Array]) -> Iterator[tuple[str, Call]]:
        jax = self._jax

        def body(_: int, carried: list[Any]) -> list[Any]:
            """The barrier keeps work on constant inputs in the loop, as a stream of data would."""
            step = functools.partial(job.step, self.xp)
            return loop(step, jax.lax.optimization_barrier(carried), 1)

        if job.jittable:
            resident = list(map(self.upload, arrays))
            count = len(jax.eval_shape(functools.partial(job.step, self.xp), *resident))
            whole = jax.jit(lambda carried: jax.lax.fori_loop(0, job.steps, body, carried)[:count])
            yield "jax jit", lambda: jax.block_until_ready(whole(resident))


RIVALS: dict[str, Callable[[str], Rival]] = {
    "numpy": NumPy,
    "cupy": CuPy,
    "torch": PyTorch,
    "jax": Jax,
}
