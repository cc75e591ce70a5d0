"""Times cxd beside its peers on one device. docs/benchmark-method.md has the method."""

import argparse
import contextlib
import dataclasses
import io
import json
import os
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import arrays
import jobs
import nufft
import pages
import picker
import report
import service
from arrays import nas_ft
from cases import CASES, DEFAULT_GROUPS, GROUPS, MRI, Case
from daemons import start_daemon
from inputs import Inputs
from libcxclient import CxError
from libraries import LIBRARIES
from peers import Peer, Peers
from subject import Subject


def names_among(choices: Iterable[str]) -> Callable[[str], list[str]]:
    known = list(dict.fromkeys(choices))

    def names(text: str) -> list[str]:
        chosen = known if text == "all" else list(dict.fromkeys(text.split(",")))
        for name in chosen:
            if name not in known:
                raise argparse.ArgumentTypeError(f"{name!r} is not among {', '.join(known)}")
        return chosen

    return names


def parse_options() -> tuple[argparse.Namespace, list[Case]]:
    parser = argparse.ArgumentParser(
        prog="./run bench", description=__doc__, epilog="A LIST is names split by commas."
    )
    groups = [*GROUPS, "picker", *arrays.GROUPS, "jobs", "nufft", *service.GROUPS]
    for flag, choices, default in (
        ("groups", groups, ",".join(DEFAULT_GROUPS)),
        ("jobs", [*jobs.FAMILIES, *jobs.NAMES], "all"),
        ("forms", jobs.FORMS, "all"),
        ("patterns", [case.pattern.name for case in CASES], "all"),
        ("dtypes", [case.dtype for case in CASES], "all"),
        ("ops", [case.op for case in CASES], "all"),
    ):
        text = f"of {', '.join(dict.fromkeys(choices))} (default: {default})"
        parser.add_argument(
            f"--{flag}", type=names_among(choices), default=default, metavar="LIST", help=text
        )
    parser.add_argument("--device", help="such as cpu or cuda:0 (default: the daemon's first)")
    parser.add_argument(
        "--strategy", default="auto", metavar="LIST", help="settings to time side by side"
    )
    parser.add_argument(
        "--peers",
        type=names_among(LIBRARIES),
        metavar="LIST",
        help=f"of {', '.join(LIBRARIES)} (default: the first two on the CPU, the others on a GPU)",
    )
    parser.add_argument(
        "--no-peers", dest="peers", action="store_const", const=[], help="time cxd alone"
    )
    parser.add_argument(
        "--soak",
        type=float,
        default=15,
        metavar="SECONDS",
        help="when the memory group stops short of its 10^7 requests (default: 15)",
    )
    parser.add_argument(
        "--power",
        type=int,
        choices=range(10, 31),
        metavar="N",
        help="the array groups have 2^N elements (default: 26 on a GPU, 24 on the CPU), and the"
        " picker's sweep ends there (default: 28, 22)",
    )
    parser.add_argument(
        "--ft-class", choices=nas_ft.CLASSES, help="of NAS FT (default: B on a GPU, W on the CPU)"
    )
    parser.add_argument(
        "--shrink", type=int, choices=(1, 2, 4, 8, 16), default=1, help="divides the jobs' sides"
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the rows here")
    saved = parser.add_mutually_exclusive_group()
    for flag, text in (("markdown", "its tables"), ("chart", "its scatter ratios in SVG")):
        help_text = f"measure nothing: read a run's JSON, and print {text}"
        saved.add_argument(f"--{flag}", type=Path, metavar="FILE", help=help_text)
    options = parser.parse_args()

    for group in ("mri", "nas-ft"):
        if group in options.groups and not os.environ.get("CXD_TEST_DATA"):
            print(f"Skipping {group}, which needs real data: set CXD_TEST_DATA to its folder")
            options.groups.remove(group)
    cases = [
        case
        for case in CASES
        if case.group in options.groups
        and case.pattern.name in options.patterns
        and case.dtype in options.dtypes
        and case.op in options.ops
        and (case.pattern != MRI or os.environ.get("CXD_TEST_DATA"))
    ]
    options.service_groups = [name for name in service.GROUPS if name in options.groups]
    options.array_groups = [name for name in arrays.GROUPS if name in options.groups]
    others = {"picker", "jobs", "nufft"} & set(options.groups)
    if not (cases or others or options.array_groups or options.service_groups):
        parser.error("no row matches these groups, patterns, dtypes and ops")
    return options, cases


def default_peers(device: str, cases: Sequence[Case]) -> list[str]:
    if not any(case.has_peers for case in cases):
        return []
    if device == "cpu":
        return ["numpy"]
    return ["torch", "cupy", "jax"] + ["jax-det"] * any(case.reproducible for case in cases)


def measure(case: Case, subjects: dict[str, Subject], peers: Sequence[Peer]) -> report.Row:
    """All programs get ready together, and are then timed one after another."""
    row, start = report.Row(case), time.monotonic()
    for peer in peers:
        peer.start_preparing(case)
    with ThreadPoolExecutor() as pool:
        checks = {name: pool.submit(subject.check, case) for name, subject in subjects.items()}
    for peer in peers:
        peer.await_prepared()
    for name, subject in subjects.items():
        try:
            checks[name].result()
            row.cxd[name] = subject.time(case)
        except CxError as error:
            row.errors[name] = str(error)
    row.peers = {peer.name: peer.time() for peer in peers}
    row.seconds = time.monotonic() - start
    return row


class Record:
    """The facts of a run. They are saved after every row, so a run cut short keeps what it has."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._facts: dict[str, object] = {}

    def save(self, **facts: object) -> None:
        self._facts |= facts
        if self._path:
            text = json.dumps(self._facts, default=dataclasses.asdict, indent=1)
            self._path.write_text(text + "\n")


def run_scatters(
    options: argparse.Namespace,
    cases: Sequence[Case],
    pool: Peers,
    record: Record,
    stack: contextlib.ExitStack,
) -> bool:
    inputs = Inputs(pool.folder)
    daemons = {
        name: stack.enter_context(start_daemon(options.device, f"strategy={name}"))
        for name in dict.fromkeys(options.strategy.split(","))
    }
    subjects = {name: Subject(daemon.connection, inputs) for name, daemon in daemons.items()}
    first = next(iter(daemons.values()))
    names = default_peers(first.device, cases) if options.peers is None else options.peers
    peers = pool.start(names, first.device)
    inputs.make(cases)
    print(f"cxd on {first.device}: {first.model}")
    versions = pool.await_imports()

    round_trip_ms = next(iter(subjects.values())).round_trip_ms()
    record.save(device=first.device, model=first.model, peers=versions, round_trip_ms=round_trip_ms)
    rows: list[report.Row] = []
    report.print_heading(names)
    for case in cases:
        rows.append(measure(case, subjects, peers if case.has_peers else []))
        report.print_row(rows[-1], list(subjects))
        record.save(rows=rows)
    report.print_peer_gaps(rows)
    on_gpu = first.device != "cpu"
    lines = [
        line for name in subjects for line in report.summary(rows, name, on_gpu, round_trip_ms)
    ]
    print("", *lines, sep="\n")
    record.save(scatter_targets=lines)
    return not any(row.errors for row in rows)


def run(options: argparse.Namespace, cases: Sequence[Case]) -> bool:
    record, right = Record(options.json), True
    with contextlib.ExitStack() as peers:
        pool = Peers(peers)
        if cases:
            with contextlib.ExitStack() as daemons:
                right = run_scatters(options, cases, pool, record, daemons)
        if options.array_groups:
            choice = arrays.Choice(
                options.array_groups,
                options.dtypes,
                options.device,
                options.peers,
                options.power,
                options.ft_class,
            )
            right &= arrays.run(choice, pool, record.save)
    if "jobs" in options.groups:
        right &= jobs.run(
            options.jobs, options.forms, options.device, options.peers, options.shrink, record.save
        )
    if "nufft" in options.groups:
        right &= nufft.run(options.device, options.peers != [], options.shrink, record.save)
    if "picker" in options.groups:
        picker.run(options.device, options.power, record.save)
    if options.service_groups:
        with_torch = options.peers is None or "torch" in options.peers
        right &= service.run(
            options.service_groups, options.device, with_torch, options.soak, record.save
        )
    return right


def main() -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    options, cases = parse_options()
    try:
        if saved := options.markdown or options.chart:
            render = pages.markdown if options.markdown else pages.chart
            print(render(json.loads(saved.read_text())))
            return 0
        return 0 if run(options, cases) else 1
    except (CxError, OSError, ValueError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
