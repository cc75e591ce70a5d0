"""cxd as a benchmark's subject: checked, then timed as a client sees it."""

import functools
from dataclasses import dataclass

from cases import Case
from inputs import Inputs, Source
from libcxclient import CX_NO_WAIT, CX_REPRODUCIBLE, Connection, CxError
from timing import Call, median_ms, repeated

USES_BEFORE_REPEATED = 3


@dataclass(frozen=True)
class Timing:
    ms: float
    strategy: str
    planned: bool


@dataclass(frozen=True)
class Timings:
    first: Timing
    repeated: Timing


class Subject:
    def __init__(self, connection: Connection, inputs: Inputs) -> None:
        self._connection = connection
        self._inputs = inputs
        self._names: dict[Source, str] = {}

    def round_trip_ms(self) -> float:
        return median_ms(self._connection.prepared("cx_sync"))

    def check(self, case: Case) -> None:
        """Makes the target, warms the kernels, and holds both uses' results against NumPy's."""
        scatter = self._scatter(case)
        self._connection.eval(f"target = zeros({case.pattern.shape}, dtype={case.dtype})")
        self._forget_plan(case)
        self._check_one(case, scatter, "first use")
        for _ in range(USES_BEFORE_REPEATED - 1):
            scatter()
        self._check_one(case, scatter, "repeated use")

    def time(self, case: Case) -> Timings:
        """Follows `check`."""
        scatter = self._scatter(case)
        if case.calls > 1:
            sent = repeated(self._scatter(case, CX_NO_WAIT), case.calls - 1)
            begin, end = map(self._connection.prepared, ("cx_batch_begin", "cx_batch_end"))
            timing = self._timing(median_ms(lambda: (begin(), sent(), end(), scatter())))
            return Timings(timing, timing)
        first = self._timing(median_ms(scatter, functools.partial(self._forget_plan, case)))
        if first.planned:
            raise CxError("a plan outlived a write to its indices")
        for _ in range(USES_BEFORE_REPEATED - 1):
            scatter()
        return Timings(first, self._timing(median_ms(scatter)))

    def _resident(self, source: Source) -> str:
        if source not in self._names:
            name = f"input{len(self._names)}"
            self._connection.put(name, source.load())
            self._names[source] = name
        return self._names[source]

    def _scatter(self, case: Case, flags: int = 0) -> Call:
        indices = ", ".join(map(self._resident, self._inputs.indices(case.pattern)))
        values = self._resident(self._inputs.values(case))
        flags |= CX_REPRODUCIBLE if case.reproducible else 0
        return self._connection.prepared_scatter(case.op, f"target[{indices}]", values, flags)

    def _forget_plan(self, case: Case) -> None:
        name = self._resident(self._inputs.indices(case.pattern)[0])
        self._connection.eval(f"{name}[0] += 0")

    def _check_one(self, case: Case, scatter: Call, use: str) -> None:
        self._connection.eval(f"target[...] = {bool(case.initial)}")
        scatter()
        strategy = self._connection.reply_text("strategy")
        wrong = self._inputs.count_wrong(case, self._connection.fetch_flat("target"))
        if wrong:
            raise CxError(f"{wrong} elements differ from NumPy's on {use}, by {strategy}")

    def _timing(self, ms: float) -> Timing:
        reply = self._connection
        return Timing(ms, reply.reply_text("strategy"), bool(reply.reply_integer("planned")))
