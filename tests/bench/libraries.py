"""The peer libraries, and their fastest ways to scatter, races and all. Making one imports it."""

import functools
import math
import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cases import Case
from inputs import Array, Inputs, Source, numpy_scatter
from timing import Call, repeated


@dataclass(frozen=True)
class Form:
    """One way to do a case. Each call waits for the device, and the first may compile."""

    name: str
    call: Call
    probes: tuple[Call, ...] = ()  # on ever larger parts of the updates, where it may be very slow


class Library(ABC):
    version: str
    module: Any  # with NumPy's names
    fuses = False  # whether `fused_scale` is one pass

    def __init__(self, device: str, inputs: Inputs) -> None:
        self._on_gpu = device != "cpu"
        self._ordinal = int(device.partition(":")[2] or 0)
        self._inputs = inputs
        self._resident: dict[Source, Any] = {}
        self._synchronise: Call = lambda: None
        self._import()

    def forms(self, case: Case) -> list[Form]:
        """Uploads the operands, but runs no scatter."""
        indices = tuple(map(self._operand, self._inputs.indices(case.pattern)))
        return self._forms(case, indices, self._operand(self._inputs.values(case)))

    def form(self, name: str, call: Call) -> Form:
        return Form(name, lambda: (call(), self._synchronise()))

    def reset(self) -> None:  # noqa: B027
        """Leaves any mode that an earlier job chose."""

    def jit(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return function

    def fused_scale(self) -> Callable[[Any, Any, Any], Any]:
        """A complex128 array times two float64 ones that broadcast."""
        return lambda array, x, y: array * (x * y)

    def _synchronised(self, case: Case, calls: dict[str, Call]) -> list[Form]:
        return [self.form(name, repeated(call, case.calls)) for name, call in calls.items()]

    def _operand(self, source: Source) -> Any:
        if source not in self._resident:
            self._resident[source] = self.upload(source.load())
        return self._resident[source]

    @abstractmethod
    def _import(self) -> None: ...

    @abstractmethod
    def upload(self, array: Array) -> Any: ...

    @abstractmethod
    def _forms(self, case: Case, indices: tuple[Any, ...], values: Any) -> list[Form]: ...


class NumPy(Library):
    def _import(self) -> None:
        self.module, self.version = np, np.__version__

    def upload(self, array: Array) -> Any:
        """A copy in NumPy's own memory, which has huge pages where the system allows."""
        return array.copy()

    def _forms(self, case: Case, indices: tuple[Any, ...], values: Any) -> list[Form]:
        target = np.ones(case.pattern.shape, case.dtype)
        name = "assignment" if case.op == "set" else "ufunc.at"
        call = repeated(lambda: numpy_scatter(case.op, target, indices, values), case.calls)
        return [Form(name, call)]


class NumExpr(NumPy):
    def _import(self) -> None:
        import numexpr

        self.module, self.version = np, numexpr.__version__

    def forms(self, case: Case) -> list[Form]:
        return []


class PyTorch(Library):
    def _import(self) -> None:
        import torch

        self.module, self.version = torch, str(torch.__version__)
        self._device = f"cuda:{self._ordinal}" if self._on_gpu else "cpu"
        if self._on_gpu:
            self._synchronise = torch.cuda.synchronize
            torch.cuda.set_device(self._ordinal)
        torch.ones(1, device=self._device)
        self.reset()  # the first use of that switch imports much of the library

    def reset(self) -> None:
        self.module.use_deterministic_algorithms(False)

    def upload(self, array: Array) -> Any:
        return self.module.from_numpy(array).to(self._device)

    def _forms(self, case: Case, indices: tuple[Any, ...], values: Any) -> list[Form]:
        self.module.use_deterministic_algorithms(case.reproducible)
        target = self.module.ones(case.pattern.shape, dtype=values.dtype, device=self._device)
        index, calls = indices[0], dict[str, Call]()
        if case.op == "set" or case.reproducible:
            accumulates = case.op == "add"
            calls["index_put_"] = lambda: target.index_put_(indices, values, accumulates)
        if len(indices) == 1 and not case.reproducible:
            spread = index.reshape(-1, *[1] * (values.ndim - 1)).expand(values.shape)
            if case.op == "set":
                calls["index_copy_"] = lambda: target.index_copy_(0, index, values)
                calls["scatter_"] = lambda: target.scatter_(0, spread, values)
            elif case.op == "add":
                calls["index_add_"] = lambda: target.index_add_(0, index, values)
                calls["scatter_add_"] = lambda: target.scatter_add_(0, spread, values)
            else:
                calls["scatter_reduce_"] = lambda: target.scatter_reduce_(0, spread, values, "prod")
        return self._synchronised(case, calls)


class CuPy(Library):
    fuses = True

    def _import(self) -> None:
        import cupy

        self.module, self.version = cupy, cupy.__version__
        device = cupy.cuda.Device(self._ordinal)
        device.use()
        self._synchronise = device.synchronize
        cupy.ones(1)

    def fused_scale(self) -> Callable[[Any, Any, Any], Any]:
        kernel: Callable[[Any, Any, Any], Any] = self.module.ElementwiseKernel(
            "complex128 a, float64 x, float64 y", "complex128 c", "c = a * (x * y)", "scale"
        )
        return kernel

    def upload(self, array: Array) -> Any:
        return self.module.asarray(array)

    def _forms(self, case: Case, indices: tuple[Any, ...], values: Any) -> list[Form]:
        """It has no deterministic mode, and adds complex numbers only as pairs of real ones."""
        cupy, calls = self.module, dict[str, Call]()
        target = cupy.ones(case.pattern.shape, case.dtype)
        index = indices[0] if len(indices) == 1 else indices
        if case.op == "set":
            calls["assignment"] = lambda: target.__setitem__(index, values)
        elif case.op == "mul":
            calls["multiply.at"] = lambda: cupy.multiply.at(target, index, values)
        elif not case.reproducible:
            cells, pairs = (a.view(a.real.dtype).reshape(len(a), -1) for a in (target, values))
            calls["add.at on a real view"] = lambda: cupy.add.at(cells, index, pairs)
        return self._synchronised(case, calls)


class Jax(Library):
    """Some of its scatters are serial and others spin on compare-and-swap, for up to minutes."""

    # The first probe has a small target too, since a serial scatter on a large one compiles slowly.
    FIRST_PROBE_UPDATES, FIRST_PROBE_KEYS = 1 << 13, 1 << 13
    PROBED_UPDATES = (1 << 12, 1 << 18)
    deterministic, fuses = False, True

    def _import(self) -> None:
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        if self.deterministic:
            flags = os.environ.get("XLA_FLAGS", "")
            os.environ["XLA_FLAGS"] = f"{flags} --xla_gpu_deterministic_ops=true".strip()
        import jax

        jax.config.update("jax_enable_x64", True)
        self._jax, self.module, self.version = jax, jax.numpy, jax.__version__
        self._device = jax.devices("gpu" if self._on_gpu else "cpu")[self._ordinal]
        self._compiled: dict[object, Any] = {}

    def forms(self, case: Case) -> list[Form]:
        takes_part = case.reproducible == self.deterministic and case.calls == 1
        return super().forms(case) if takes_part else []

    def jit(self, function: Callable[..., Any]) -> Callable[..., Any]:
        jitted: Callable[..., Any] = self._jax.jit(function)
        return jitted

    def upload(self, array: Array) -> Any:
        return self._jax.device_put(array, self._device).block_until_ready()

    def _forms(self, case: Case, indices: tuple[Any, ...], values: Any) -> list[Form]:
        pattern = case.pattern
        row = pattern.shape[pattern.key_rank :]
        side = round(self.FIRST_PROBE_KEYS ** (1 / pattern.key_rank))
        small = (*(min(side, extent) for extent in pattern.shape[: pattern.key_rank]), *row)

        def probe(count: int, shape: tuple[int, ...]) -> Call:
            sources = zip(self._inputs.indices(pattern), shape, strict=False)
            parts = tuple(self.upload(source.load()[:count] % n) for source, n in sources)
            part_values = self.upload(self._inputs.values(case).load()[:count])
            return self._scatter(case, shape, parts, part_values)

        counts = (max(1, updates // math.prod(row)) for updates in self.PROBED_UPDATES)
        sizes = [(self.FIRST_PROBE_UPDATES, small), *((count, pattern.shape) for count in counts)]
        probes = tuple(probe(count, shape) for count, shape in sizes if count < len(values))
        return [Form("at", self._scatter(case, pattern.shape, indices, values), probes)]

    def _scatter(
        self, case: Case, shape: tuple[int, ...], indices: tuple[Any, ...], values: Any
    ) -> Call:
        """Nothing is compiled until the first call, which a slow probe may prevent."""
        target = compiled = None

        def call() -> None:
            nonlocal target, compiled
            if compiled is None:
                target = self._jax.numpy.ones(shape, case.dtype, device=self._device)
                compiled = self._compile(case.op, target, indices, values)
            # Each call gives up the target's memory and gets it back as the result.
            target = compiled(target, indices, values).block_until_ready()

        return call

    def _compile(self, op: str, target: Any, indices: tuple[Any, ...], values: Any) -> Any:
        key = (op, target.shape, values.shape, values.dtype)
        if key not in self._compiled:
            method = "multiply" if op == "mul" else op
            jitted = self._jax.jit(functools.partial(_jax_scatter, method), donate_argnums=0)
            self._compiled[key] = jitted.lower(target, indices, values).compile()
        return self._compiled[key]


class DeterministicJax(Jax):
    """The mode is chosen for a whole process."""

    deterministic = True


def _jax_scatter(method: str, target: Any, indices: tuple[Any, ...], values: Any) -> Any:
    return getattr(target.at[indices], method)(values, mode="promise_in_bounds")


LIBRARIES: dict[str, Callable[[str, Inputs], Library]] = {
    "numpy": NumPy,
    "numexpr": NumExpr,
    "torch": PyTorch,
    "cupy": CuPy,
    "jax": Jax,
    "jax-det": DeterministicJax,
}
