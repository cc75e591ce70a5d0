"""Holds the picker's choice against each forced strategy, over sizes, rows and contention."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from daemons import start_daemon
from libcxclient import Connection, CxError
from report import USES
from subject import USES_BEFORE_REPEATED
from timing import median_ms
from verdicts import verdict

MIN_POWER, MAX_SLOWDOWN = 10, 1.25
WIDTHS = (1, 8, 256)
BUDGET_SECONDS, MIN_CALLS = 0.003, 3
# A busy host slows a daemon for seconds at a time, so points that miss are measured again.
ROUNDS = 3

# The device makes the indices. `n` counts the updates, and `r` has 40 random bits for each.
RANDOM = "r = arange({n}) * 6364136223846793005; r = (r ^ r >> 29) * 2685821657736338717"
RANDOM += " >> 24 & 2**40 - 1"
# Each pattern's count of keys, and its indices.
PATTERNS: dict[str, tuple[Callable[[int], int], str]] = {
    "sparse": (lambda n: 16 * n, "r % {keys}"),
    "uniform": (lambda n: n, "r % {keys}"),
    "dense": (lambda n: max(1, n // 256), "r % {keys}"),
    "hot": (lambda n: 256, "r % {keys}"),
    "zipf": (lambda n: n, "minimum((2**40 / (r + 1)) ** 5, 2.0**52).astype(int64) % {keys}"),
    "sorted": (lambda n: n, "arange({n}) // 16"),
    "one-cell": (lambda n: n, "r * 0"),
}


@dataclass
class Point:
    op: str
    pattern: str
    width: int
    power: int  # of the elements that are updated
    ms: dict[str, list[float]] = field(default_factory=dict)  # by setting, for each of USES
    picked: list[str] = field(default_factory=lambda: [""] * len(USES))
    checksum: str = ""

    def best(self, use: int) -> str:
        return min(self.ms, key=lambda setting: self.ms[setting][use])

    def slowdown(self, use: int) -> float:
        return self.ms["auto"][use] / self.ms[self.best(use)][use]

    def __str__(self) -> str:
        return f"{self.op}, {self.pattern}, rows of {self.width}, 2^{self.power}"


def run(device: str | None, most_power: int | None, save: Callable[..., None]) -> None:
    with start_daemon(device) as daemon:
        strategies = daemon.connection.reply_texts("devices", 0, "strategies")
    most_power = most_power or (22 if daemon.device == "cpu" else 28)
    print(f"\nThe picker on {daemon.device}: {daemon.model}")
    points = list(_points(most_power))
    pending = points
    for _ in range(ROUNDS):
        for setting in ["auto", *(name for name in strategies if name != "batch")]:
            _measure_all(device, setting, [p for p in pending if _may_serve(setting, p.op)])
        save(device=daemon.device, model=daemon.model, picker=points)
        pending = [p for p in pending if max(map(p.slowdown, range(len(USES)))) > MAX_SLOWDOWN]
    lines = list(_summary(points))
    print(*_misses(points), *lines, sep="\n")
    save(picker_targets=lines)


def _points(most_power: int) -> Iterator[Point]:
    for pattern, width, op in itertools.product(PATTERNS, WIDTHS, ("add", "set")):
        for power in range(MIN_POWER, most_power + 1, 1 if width == 1 else 2):
            if PATTERNS[pattern][0]((1 << power) // width) * width <= 1 << most_power:
                yield Point(op, pattern, width, power)


def _may_serve(setting: str, op: str) -> bool:
    return setting in ("auto", "sorted", "owned") or setting.startswith("claim") == (op == "set")


def _prepare(connection: Connection, point: Point) -> None:
    """The values are whole numbers, so every order of updates gives one result."""
    n, (count_keys, indices) = (1 << point.power) // point.width, PATTERNS[point.pattern]
    keys = count_keys(n)
    connection.eval(f"{RANDOM}; i = {indices}".format(n=n, keys=keys))
    connection.eval(f"r = 0; v = (arange({n * point.width}) % 251 + 1j).reshape({n}, -1)")
    connection.eval(f"target = zeros(({keys}, {point.width}), complex128)")


def _measure_all(device: str | None, setting: str, points: list[Point]) -> None:
    if points:
        with start_daemon(device, f"strategy={setting}") as daemon:
            for point in points[:1] + points:  # the first also warms the daemon up
                _measure(daemon.connection, setting, point)


def _measure(connection: Connection, setting: str, point: Point) -> None:
    _prepare(connection, point)
    scatter = connection.prepared_scatter(point.op, "target[i]", "v", 0)
    scatter()
    if setting not in ("auto", connection.reply_text("strategy")):
        return
    weighted = "sum(target.reshape(-1) * (arange(target.size) % 1021))"
    checksum = str(connection.fetch_flat(weighted)[0])
    if point.checksum not in ("", checksum):
        raise CxError(f"{point}: {setting} and the picker's choice give different results")
    point.checksum = checksum
    least = point.ms.setdefault(setting, [math.inf] * len(USES))

    def time_use(use: int, before: Callable[[], object]) -> None:
        least[use] = min(least[use], median_ms(scatter, before, BUDGET_SECONDS, MIN_CALLS))
        if setting == "auto":
            point.picked[use] = connection.reply_text("strategy")

    time_use(0, functools.partial(connection.eval, "i[0] += 0"))
    for _ in range(USES_BEFORE_REPEATED - 1):
        scatter()
    time_use(1, lambda: None)


def _misses(points: list[Point]) -> Iterator[str]:
    for point, (use, name) in itertools.product(points, enumerate(USES)):
        if point.slowdown(use) > MAX_SLOWDOWN:
            best = point.best(use)
            yield (
                f"{point}, {name}: {point.picked[use]} takes {point.ms['auto'][use]:.3f} ms,"
                f" and {best} {point.ms[best][use]:.3f}"
            )


def _summary(points: list[Point]) -> Iterator[str]:
    steps = [(a, b) for a, b in itertools.pairwise(points) if b.power > a.power]
    for use, name in enumerate(USES):
        slowdowns = [point.slowdown(use) for point in points]
        near = sum(slowdown <= MAX_SLOWDOWN for slowdown in slowdowns)
        yield (
            f"picker, {name}: {near} of {len(points)} points near the best; the worst takes"
            f" {verdict(max(slowdowns), most=MAX_SLOWDOWN)} times as long"
        )
        rises = [
            (b.ms["auto"][use] / a.ms["auto"][use] / 2 ** (b.power - a.power), str(b))
            for a, b in steps
        ]
        if rises:
            rise, where = max(rises)
            yield f"picker, {name}: an update's time rises at most {rise:.2f} times, at {where}"
