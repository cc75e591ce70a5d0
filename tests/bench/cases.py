"""What is measured: patterns of indices, and the groups of rows that use them."""

import math
from dataclasses import dataclass

UPDATES = 1 << 24
STREAMED_CALLS = 100


@dataclass(frozen=True)
class Pattern:
    """`updates` indices into the first `key_rank` axes of a target. Its other axes are the row."""

    name: str
    distribution: str
    shape: tuple[int, ...]
    updates: int = UPDATES
    key_rank: int = 1

    @property
    def key_count(self) -> int:
        return math.prod(self.shape[: self.key_rank])

    @property
    def values_shape(self) -> tuple[int, ...]:
        return (self.updates, *self.shape[self.key_rank :])


@dataclass(frozen=True)
class Case:
    group: str
    op: str
    dtype: str
    pattern: Pattern

    @property
    def kind(self) -> tuple[str, str]:
        return self.op, self.dtype

    @property
    def reproducible(self) -> bool:
        return self.group == "reproducible"

    @property
    def calls(self) -> int:
        """That are sent together, and timed as one."""
        return STREAMED_CALLS if self.group == "streamed" else 1

    @property
    def has_peers(self) -> bool:
        """The other dtypes are held against cxd's own complex128."""
        return self.dtype in COMPLEX

    @property
    def initial(self) -> int:
        """What the target holds before a checked scatter."""
        return 1 if self.op == "mul" else 0


COMPLEX = ("complex128", "complex64")
OTHER_DTYPES = ("float64", "float32", "int64", "int32", "bool")

SIX = (
    Pattern("unique", "permutation", (UPDATES,)),
    Pattern("uniform", "uniform", (UPDATES,)),
    Pattern("cached", "uniform", (1 << 16,)),
    Pattern("hot", "uniform", (256,)),
    Pattern("zipf", "zipf", (1 << 20,)),
    Pattern("sorted", "sorted", (1 << 20,)),
)
GRID = Pattern("1000x256", "every", (1000, 256), 1000 * 256, key_rank=2)
ONE_CELL = Pattern("one-cell", "constant", (1 << 20,))
ROWS = tuple(Pattern(f"rows-{n}", "uniform", (UPDATES // n, n), UPDATES // n) for n in (8, 256))
SIZES = tuple(Pattern(f"size-{n}", "uniform", (1 << n,), 1 << n) for n in range(10, 29, 3))

MRI_COILS, MRI_SIDE, MRI_SAMPLES = 20, 384, 54 * 310
MRI = Pattern("mri", "mri", (MRI_COILS * MRI_SIDE**2,), MRI_COILS * MRI_SAMPLES * 4)

# The ops, dtypes and patterns of each group.
GROUPS: dict[str, tuple[tuple[str, ...], tuple[str, ...], tuple[Pattern, ...]]] = {
    "main": (("add", "set"), COMPLEX, SIX),
    "grid": (("set",), COMPLEX, (GRID,)),
    "reproducible": (("add",), ("complex128",), SIX),
    "mul": (("mul",), ("complex128",), SIX),
    "dtypes": (("add",), OTHER_DTYPES, SIX),
    "mri": (("add",), COMPLEX, (MRI,)),
    "one-cell": (("add", "set", "mul"), ("complex128",), (ONE_CELL,)),
    "rows": (("add", "set"), ("complex128",), ROWS),
    "sizes": (("add", "set"), ("complex128",), SIZES),
    "streamed": (("add", "set"), ("complex128",), (*SIZES[:5], MRI)),
}
DEFAULT_GROUPS = ("main", "grid", "reproducible", "mul", "dtypes")

CASES = tuple(
    Case(group, op, dtype, pattern)
    for group, (ops, dtypes, patterns) in GROUPS.items()
    for dtype in dtypes
    for op in ops
    for pattern in patterns
)
