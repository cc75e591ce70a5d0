"""Turns a run's saved JSON into the Markdown tables and the chart of docs/benchmarks.md."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from arrays.results import HEADINGS_WITH_PEERS, Result
from cases import Case, Pattern
from peers import PeerTiming
from report import USES, Row, peer_text, ratio_text
from service.session import figure_text
from subject import Timing, Timings

Facts = dict[str, Any]


def markdown(facts: Facts) -> str:
    versions = [f"{name} {version}" for name, version in facts.get("peers", {}).items() if version]
    beside = f", beside {', '.join(versions)}" if versions else ""
    parts = [f"cxd on {facts['device']}: {facts['model']}{beside}."]
    parts += _scatter_tables(_scatter_rows(facts))
    parts += _array_tables(facts)
    parts += _nufft_tables(facts)
    if service := facts.get("service"):
        cells = (
            (group, name, figure_text(figure["value"]), figure["unit"], figure["note"])
            for group, figures in service.items()
            for name, figure in figures.items()
        )
        parts += ["### The service", _table(("group", "work", "figure", "unit", "note"), cells)]
    keys = [f"{part}_targets" for part in ("scatter", "picker", "array", "nufft", "service")]
    keys.append("service_failures")
    if lines := [" ".join(line.split()) for key in keys for line in facts.get(key, [])]:
        parts += ["### Against the targets", "\n".join(f"- {_escaped(line)}" for line in lines)]
    return "\n\n".join(parts)


def _escaped(text: str) -> str:
    return text.replace("*", "\\*").replace("|", "\\|")


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Columns with nothing in them are left out."""
    columns = [c for c in zip(headings, *rows, strict=True) if set(c[1:]) - {"", "-"}]
    lines = [f"| {' | '.join(map(_escaped, cells))} |" for cells in zip(*columns, strict=True)]
    return "\n".join([lines[0], "|---" * len(columns) + "|", *lines[1:]])


def _peer_timings(row: Facts) -> dict[str, PeerTiming]:
    return {name: PeerTiming(**timing) for name, timing in row["peers"].items()}


def _scatter_rows(facts: Facts) -> list[Row]:
    return [
        Row(
            Case(**row["case"] | {"pattern": Pattern(**row["case"]["pattern"])}),
            {s: Timings(*(Timing(**t[use]) for use in USES)) for s, t in row["cxd"].items()},
            row["errors"],
            _peer_timings(row),
        )
        for row in facts.get("rows", [])
    ]


def _first_timings(row: Row) -> Timings | None:
    """Those of the first strategy setting that did not fail."""
    return next(iter(row.cxd.values()), None)


def _scatter_tables(rows: Sequence[Row]) -> Iterator[str]:
    peers = list(dict.fromkeys(name for row in rows for name in row.peers))
    headings = ["dtype", "op", "pattern"]
    headings += [heading for use in USES for heading in (f"{use}, ms", "ratio", "strategy")]

    def cells(row: Row) -> list[str]:
        texts = [row.case.dtype, row.case.op, row.case.pattern.name]
        if timings := _first_timings(row):
            for timing in (timings.first, timings.repeated):
                texts += [f"{timing.ms:.3f}", ratio_text(timing, row.best_peer_ms), timing.strategy]
        else:
            texts += ["FAILED", "-", "-"] * len(USES)
        return texts + [peer_text(row.peers.get(name, PeerTiming())) for name in peers]

    for group in dict.fromkeys(row.case.group for row in rows):
        yield f"### Scatter: {group}"
        yield _table(headings + peers, (cells(row) for row in rows if row.case.group == group))


def _nufft_tables(facts: Facts) -> Iterator[str]:
    def cells(row: Facts) -> list[str]:
        texts = [row["name"], str(row["kind"])]
        for result in (row["cxd"], min(row["peers"], key=lambda p: p["repeated_ms"], default=None)):
            form = "{name}: {new_ms:.3f}, {repeated_ms:.3f} ({error:.1e})"
            texts.append(form.format(**result) if result else "")
        return texts

    if rows := facts.get("nufft"):
        yield "### Non-uniform FFTs: ms with new points, with repeated (error)"
        yield _table(("problem", "type", "cxd", "fastest peer"), map(cells, rows))


def _array_tables(facts: Facts) -> Iterator[str]:
    if rows := [Result(**row | {"peers": _peer_timings(row)}) for row in facts.get("arrays", [])]:
        yield f"### Arrays of {1 << facts['power']:,} elements"
        yield _table(HEADINGS_WITH_PEERS, (row.cells() for row in rows))


COLOURS = {"first": "#e69f00", "repeated": "#0072b2"}
LEFT, WIDTH, TOP, LINE, BAR = 110, 500, 44, 22, 8
MAX_TICKS = 10


def chart(facts: Facts) -> str:
    """The ratios of complex128 on the six patterns, as bars from 1 on a logarithmic axis."""
    ratios = {
        f"{row.case.op}, {row.case.pattern.name}": [
            row.best_peer_ms / timing.ms for timing in (timings.first, timings.repeated)
        ]
        for row in _scatter_rows(facts)
        if (row.case.group, row.case.dtype) == ("main", "complex128")
        and row.best_peer_ms
        and (timings := _first_timings(row))
    }
    if not ratios:
        raise ValueError("the chart needs complex128 rows of the main group, with a peer")
    powers = [0, *(math.log2(ratio) for pair in ratios.values() for ratio in pair)]
    least, most = math.floor(min(powers)), math.floor(max(powers)) + 1
    bottom = TOP + LINE * len(ratios)

    def x_of(ratio: float) -> float:
        return round(LEFT + WIDTH * (math.log2(ratio) - least) / (most - least), 1)

    shapes = [_label(8, 18, "complex128 scatter: the best peer's time over cxd's")]
    for number, (use, colour) in enumerate(COLOURS.items()):
        key = LEFT + WIDTH - 200 + 100 * number
        shapes += [_box(key, 10, BAR, BAR, colour), _label(key + 12, 18, f"{use} use")]
    step = math.ceil((most - least) / MAX_TICKS)
    for power in (power for power in range(least, most + 1) if power % step == 0):
        x = x_of(2.0**power)
        shapes.append(_box(x, TOP - 8, 1, bottom - TOP + 8, "#ddd" if power else "#333"))
        shapes.append(_label(x, bottom + 14, f"{2.0**power:g}×", "middle"))
    for line, (name, pair) in enumerate(ratios.items()):
        y = TOP + LINE * line
        shapes.append(_label(LEFT - 8, y + 12, name, "end"))
        for number, (ratio, colour) in enumerate(zip(pair, COLOURS.values(), strict=True)):
            start, end = sorted((x_of(1), x_of(ratio)))
            shapes.append(_box(start, y + BAR * number, round(end - start, 1), BAR, colour))
    width, height = LEFT + WIDTH + 30, bottom + 24
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
            ' font-family="sans-serif" font-size="12">',
            _box(0, 0, width, height, "#fff"),
            *shapes,
            "</svg>",
        ]
    )


def _box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x}" y="{y}" width="{width}" height="{height}" fill="{colour}"/>'


def _label(x: float, y: float, text: str, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{text}</text>'
