"""Holds the service groups' figures against the project's targets."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from service import cancel, cold, memory, scale
from service.session import Figures
from verdicts import verdict

SCRATCH_BYTES, GROWTH_MIB, TENFOLD_SLOWDOWN = 32, 1, 1.5


@dataclass(frozen=True)
class Target:
    """A row's figure, or what `combine` makes of it and of another's."""

    group: str
    label: str
    rows: tuple[str, ...]
    combine: Callable[..., float] = float
    least: float | None = None
    most: float | None = None
    gpu_only: bool = True


def _ratio(group: str, label: str, over: str, under: str, least: float) -> Target:
    return Target(group, label, (over, under), operator.truediv, least)


def _targets(figures: Figures) -> Iterator[Target]:
    for mode, rate, least in (("streamed", 1000, 5.0), ("awaited", 250, 10.0)):
        ours, theirs = f"8 clients, {mode}", f"8 PyTorch processes, {mode}"
        yield Target("small", f"{ours}, thousands a second", (ours,), lambda n: n / 1000, rate)
        yield _ratio("small", f"{ours}, rate over PyTorch's", ours, theirs, least)
    rows = ("1 client, awaited", "empty request")
    yield Target("small", "1 client, µs beyond an empty request", rows, operator.sub, most=20)
    yield Target("tail", "99th percentile in ms", ("99th percentile",), most=1)
    for row, most, gpu_only in (
        (cancel.PERCENTILES["awaited"], 1, True),
        (cancel.PERCENTILES["unbatched"], 50, False),
        (cancel.CANCELLING, 100, False),
    ):
        yield Target("cancel", f"{row}, in ms", (row,), most=most, gpu_only=gpu_only)
    for way in ("put", "fetch"):
        for ours, theirs, least in (("cx_buffer", "pinned", 0.9), ("ordinary", "pageable", 2)):
            label = f"{way}, {ours} memory, speed over PyTorch's {theirs} copy"
            rows = (f"PyTorch {way}, {theirs} memory", f"{way}, {ours} memory")
            yield _ratio("transfer", label, *rows, least)
    yield Target("start", "cxctl in ms", ("cxctl fetch of one element",), most=5, gpu_only=False)
    for size in cold.SIZES:
        for state, most in (("empty", 1000), ("warm", 20)):
            row = f"{size}, {state} cache"
            yield Target("cold", f"{row}, in ms", (row,), most=most)
    yield from _memory_targets(figures)
    for things, counts in (("connections", scale.CONNECTIONS), ("arrays", scale.ARRAYS)):
        for request in scale.REQUESTS:
            few, many = (scale.row_name(request, count, things) for count in counts)
            label = f"{request}, time at ten times the {things}"
            yield Target(
                "scale", label, (many, few), operator.truediv, None, TENFOLD_SLOWDOWN, False
            )


def _memory_targets(figures: Figures) -> Iterator[Target]:
    rows = figures.get("memory", {})
    yield Target("memory", "idle CPU daemon in MiB", ("idle CPU daemon",), most=10, gpu_only=False)
    if scratches := tuple(name for name in rows if name.startswith("scratch")):
        label = "most scratch, bytes an update"
        yield Target("memory", label, scratches, lambda *all: max(all), None, SCRATCH_BYTES, False)
    if sent := rows.get("small requests sent"):
        most = GROWTH_MIB if sent.value >= memory.SOAK_REQUESTS else None
        label = f"MiB of growth over {sent.value:,.0f} of {memory.SOAK_REQUESTS:,} requests"
        sizes = ("resident after them", "resident before them")
        yield Target("memory", label, sizes, operator.sub, None, most, False)


def summary(figures: Figures, on_gpu: bool) -> Iterator[str]:
    for target in _targets(figures):
        rows = figures.get(target.group, {})
        if all(name in rows for name in target.rows):
            figure = target.combine(*(rows[name].value for name in target.rows))
            limits = (target.least, target.most) if on_gpu or not target.gpu_only else ()
            yield f"{target.group:<9} {target.label}: {verdict(figure, *limits)}"
