"""Prints rows as they come, and then holds them against the targets."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from cases import SIX, Case
from peers import PeerTiming
from subject import Timing, Timings
from verdicts import verdict

USES = ("first", "repeated")


@dataclass
class Row:
    case: Case
    cxd: dict[str, Timings] = field(default_factory=dict)  # by the daemon's strategy setting
    errors: dict[str, str] = field(default_factory=dict)  # likewise
    peers: dict[str, PeerTiming] = field(default_factory=dict)
    seconds: float = 0  # that the row took, with its compiling and checking

    @property
    def best_peer_ms(self) -> float | None:
        return min((t.ms for t in self.peers.values() if t.ms and not t.capped), default=None)

    def ms(self, setting: str, use: str) -> float:
        timing: Timing = getattr(self.cxd[setting], use)
        return timing.ms


@dataclass(frozen=True)
class Goal:
    """Ratios to reach on a GPU, on first use and repeated, over the six patterns."""

    group: str
    dtype: str
    ops: tuple[str, ...]
    mean: tuple[float, float] | None = None
    each_row: tuple[float, float] | None = None


GOALS = (
    Goal("main", "complex128", ("add",), (3.2, 4), (1, 1)),
    Goal("main", "complex128", ("set",), (3, 9), (0.6, 0.9)),
    Goal("main", "complex128", ("add", "set")),
    Goal("main", "complex64", ("add", "set"), (1.5, 3)),
    Goal("reproducible", "complex128", ("add",), each_row=(3, 7)),
)
SHORT_GROUPS, SHORT_UPDATES, SHORT_RATIO = ("sizes", "grid", "mri"), 1 << 22, (0.8, 1)
CPU_MEAN = 1.5  # over ufunc.at
MUL_MS = (2, 1.3)
DTYPE_SLOWDOWN = 1.5
GRID_MICROSECONDS, GRID_SLOWDOWN = 30, 1.5

CASE_COLUMNS = "{:<12} {:<10} {:<3} {:<8}"
USE_COLUMNS = " | {:>8} {:>6} {:<14}"


def print_heading(peers: Sequence[str]) -> None:
    print("Milliseconds. Ratios are the best peer's time over cxd's. * no plan; > capped; - none")
    line = CASE_COLUMNS.format("group", "dtype", "op", "pattern")
    line += "".join(USE_COLUMNS.format(use, "ratio", "strategy") for use in USES)
    print(line + " |" + "".join(f" {name:>8}" for name in peers))


def print_row(row: Row, settings: Sequence[str]) -> None:
    """One line for each strategy setting, of which the first has the peers."""
    case = row.case
    label = CASE_COLUMNS.format(case.group, case.dtype, case.op, case.pattern.name)
    peers = "".join(f" {peer_text(timing):>8}" for timing in row.peers.values())
    for setting in settings:
        if setting in row.errors:
            print(f"{label} | FAILED with strategy={setting}: {row.errors[setting]} |{peers}")
        else:
            print(f"{label}{_uses_text(row.cxd[setting], row.best_peer_ms)} |{peers}")
        label, peers = " " * len(label), ""


def print_peer_gaps(rows: Sequence[Row]) -> None:
    gaps = {
        f"{name}: {timing.note}": None
        for row in rows
        for name, timing in row.peers.items()
        if timing.ms is None and timing.note
    }
    for gap in gaps:
        print(f"No time from {gap}")


def summary(rows: Sequence[Row], setting: str, on_gpu: bool, round_trip_ms: float) -> Iterator[str]:
    timed = [row for row in rows if setting in row.cxd]
    yield f"With strategy={setting}; an empty request takes {round_trip_ms * 1e3:.1f} µs"
    for index, use in enumerate(USES):
        lines = [line for goal in GOALS for line in _goal(goal, timed, setting, index, on_gpu)]
        if on_gpu:
            lines += _short_goal(timed, setting, index)
            lines += _own_goals(timed, setting, index, round_trip_ms)
        yield from (f"{use:<9} {line}" for line in lines)


def peer_text(timing: PeerTiming) -> str:
    return "-" if timing.ms is None else f"{'>' if timing.capped else ''}{timing.ms:.3f}"


def ratio_text(timing: Timing, peer_ms: float | None) -> str:
    return f"{peer_ms / timing.ms:.2f}" if peer_ms else "-"


def _uses_text(timings: Timings, peer_ms: float | None) -> str:
    def text(timing: Timing, mark: str) -> str:
        ratio = ratio_text(timing, peer_ms)
        return USE_COLUMNS.format(f"{timing.ms:.3f}", ratio, timing.strategy + mark)

    return text(timings.first, "") + text(timings.repeated, "" if timings.repeated.planned else "*")


def _goal(goal: Goal, rows: Sequence[Row], setting: str, use: int, on_gpu: bool) -> Iterator[str]:
    ratios = [
        row.best_peer_ms / row.ms(setting, USES[use])
        for row in rows
        if (row.case.group, row.case.dtype) == (goal.group, goal.dtype)
        and row.case.op in goal.ops
        and row.best_peer_ms
    ]
    if not ratios:
        return
    mean = goal.mean[use] if goal.mean else None
    each_row = goal.each_row[use] if goal.each_row else None
    if not on_gpu:
        mean, each_row = CPU_MEAN if goal.ops == ("add",) and goal.mean else None, None
    wanted = len(SIX) * len(goal.ops)
    if len(ratios) < wanted:  # a target holds for all of its rows or not at all
        mean = each_row = None
    yield (
        f"{goal.group} {goal.dtype} {' and '.join(goal.ops)}, {len(ratios)} of {wanted} rows: "
        f"geometric mean {verdict(statistics.geometric_mean(ratios), mean)}, "
        f"worst row {verdict(min(ratios), each_row)}"
    )


def _short_goal(rows: Sequence[Row], setting: str, use: int) -> Iterator[str]:
    ratios = [
        row.best_peer_ms / row.ms(setting, USES[use])
        for row in rows
        if row.case.group in SHORT_GROUPS
        and row.case.pattern.updates <= SHORT_UPDATES
        and row.best_peer_ms
    ]
    if ratios:
        worst = verdict(min(ratios), SHORT_RATIO[use])
        yield f"short scatters, worst of {len(ratios)} rows: {worst}"


def _own_goals(rows: Sequence[Row], setting: str, use: int, round_trip_ms: float) -> Iterator[str]:
    """The targets that involve no peer."""

    def times(group: str, op: str, dtype: str) -> dict[str, float]:
        return {
            row.case.pattern.name: row.ms(setting, USES[use])
            for row in rows
            if (row.case.group, row.case.op, row.case.dtype) == (group, op, dtype)
        }

    if products := times("mul", "mul", "complex128"):
        slowest = verdict(max(products.values()), most=MUL_MS[use])
        yield f"complex128 mul, slowest row in ms: {slowest}"
    widest = times("main", "add", "complex128")
    for dtype in dict.fromkeys(row.case.dtype for row in rows if row.case.group == "dtypes"):
        own = times("dtypes", "add", dtype)
        if slowdowns := [own[name] / widest[name] for name in own if name in widest]:
            worst = verdict(max(slowdowns), most=DTYPE_SLOWDOWN)
            yield f"{dtype} add, worst time over complex128's: {worst}"
    for name, ms in times("grid", "set", "complex128").items():
        beyond = verdict((ms - round_trip_ms) * 1e3, most=GRID_MICROSECONDS)
        yield f"{name} complex128 set, µs beyond an empty request: {beyond}"
        for narrow_ms in times("grid", "set", "complex64").values():
            slowdown = verdict(ms / narrow_ms, most=GRID_SLOWDOWN)
            yield f"{name} complex128 set, time over complex64's: {slowdown}"
