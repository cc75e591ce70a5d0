"""The five problems, and the direct sums against which every result is measured."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from inputs import Array

SAMPLES = 256  # outputs of each type, for the error


@dataclass(frozen=True)
class Case:
    name: str
    axes: int
    modes: int
    batch: int
    dtype: str
    spokes: int = 0  # of a radial scan
    count: int = 0  # of uniform points

    @property
    def eps(self) -> float:
        return 1e-5 if self.dtype == "complex64" else 1e-6

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.modes,) * self.axes

    def points(self, rng: np.random.Generator) -> Array:
        if self.count:
            return rng.uniform(-np.pi, np.pi, (self.count, self.axes))
        if not self.spokes:
            cycles = np.load(Path(os.environ["CXD_TEST_DATA"], "mri/traj.npy"))
            return np.reshape(cycles * (2 * np.pi / self.modes), (-1, 2))
        directions = rng.standard_normal((self.spokes, 1, self.axes))
        directions /= np.linalg.norm(directions, axis=2, keepdims=True)
        radii = np.linspace(-np.pi, np.pi, 2 * self.modes, endpoint=False)
        return np.reshape(directions * radii[:, None], (-1, self.axes))


def all_cases(shrink: int) -> Iterator[Case]:
    """Shrinking keeps the points' density."""
    if os.environ.get("CXD_TEST_DATA"):
        yield Case("spiral", 2, 192, 20, "complex64")
    yield Case("radial-2d", 2, 256 // shrink, 32, "complex64", spokes=512 // shrink)
    yield Case("uniform-2d", 2, 2048 // shrink, 1, "complex64", count=2**24 // shrink**2)
    yield Case("radial-3d", 3, 128 // shrink, 8, "complex64", spokes=16384 // shrink**2)
    yield Case("uniform-3d", 3, 256 // shrink, 1, "complex128", count=2**24 // shrink**3)


class Problem:
    """A case's arrays. The first member of the batch is zero but for a few thousand elements, so
    that its direct sums are quick. No method's time depends on the values."""

    def __init__(self, case: Case) -> None:
        rng = np.random.default_rng(0)
        self.case, real = case, np.finfo(case.dtype).dtype
        self.points = case.points(rng).astype(real)
        sizes = {1: len(self.points), 2: math.prod(case.shape)}
        self.inputs: dict[int, Array] = {}
        self.samples: dict[int, Array] = {}
        self._expected: dict[int, Array] = {}
        for kind, size in sizes.items():
            values = rng.random((case.batch, 2 * size), real).view(case.dtype) - (0.5 + 0.5j)
            kept = np.unique(rng.integers(size, size=16 * SAMPLES))
            values[0, np.isin(np.arange(size), kept, invert=True, kind="table")] = 0
            samples = self.samples[kind] = rng.integers(sizes[3 - kind], size=SAMPLES)
            waves = self._waves(kept, samples) if kind == 1 else self._waves(samples, kept).conj().T
            self._expected[kind] = values[0, kept] @ waves
            self.inputs[kind] = values.reshape(case.batch, *((-1,) if kind == 1 else case.shape))

    def error(self, kind: int, sampled: Array) -> float:
        expected = self._expected[kind]
        return float(np.linalg.norm(sampled - expected) / np.linalg.norm(expected))

    def _waves(self, points: Array, modes: Array) -> Array:
        k = np.array(np.unravel_index(modes, self.case.shape)) - self.case.modes // 2
        return np.asarray(np.exp(1j * (self.points[points].astype(float) @ k)))
