"""The group that times non-uniform FFTs, with each method's measured error."""

import statistics
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from daemons import start_daemon
from libcxclient import BUILD
from nufft import methods
from nufft.cases import Problem, all_cases
from verdicts import verdict

CPU_SHRINK = 4
USES = ("new", "repeated")


@dataclass
class Row:
    name: str
    kind: int
    eps: float
    cxd: methods.Result
    peers: list[methods.Result]

    def ratio(self, use: str) -> float:
        best = min(getattr(peer, f"{use}_ms") for peer in self.peers)
        return float(best / getattr(self.cxd, f"{use}_ms"))

    def __str__(self) -> str:
        ratios = " ".join(f"{self.ratio(use):5.2f}" for use in USES if self.peers)
        cells = [
            f"{result.name} {result.new_ms:.3f} {result.repeated_ms:.3f} ({result.error:.1e})"
            for result in (self.cxd, *self.peers)
        ]
        return f"{self.name:<10} type {self.kind} {ratios} | {'; '.join(cells)}"


def summary(rows: Sequence[Row], on_gpu: bool) -> Iterator[str]:
    for kind, least in ((1, 1.5), (2, 1.2)):
        for use in USES:
            if ratios := [row.ratio(use) for row in rows if row.kind == kind and row.peers]:
                mean = verdict(statistics.geometric_mean(ratios), least if on_gpu else 0.8)
                worst = verdict(min(ratios), 0.9 if on_gpu else None)
                yield f"type {kind}, {use} points: geometric mean {mean}, worst {worst}"


def run(device: str | None, with_peers: bool, shrink: int, save: Callable[..., None]) -> bool:
    """Returns whether every error of cxd's is within its promise."""
    sys.path.insert(0, str(BUILD / "python"))
    import cxclient

    rows: list[Row] = []
    with start_daemon(device) as daemon, cxclient.connect(daemon.socket) as client:
        on_gpu = daemon.device != "cpu"
        peers = (methods.GPU_PEERS if on_gpu else methods.CPU_PEERS) if with_peers else []
        print(f"\nNon-uniform FFTs on {daemon.device}: {daemon.model}")
        print("With new points and with repeated: ratios | milliseconds (relative error)")
        for case in all_cases(shrink if on_gpu else max(shrink, CPU_SHRINK)):
            problem = Problem(case)
            for kind in (1, 2):
                row = Row(case.name, kind, case.eps, methods.cxd(client, problem, kind), [])
                for peer in peers:
                    try:
                        row.peers += peer(problem, kind)
                    except ImportError as error:
                        print(f"{peer.__name__} is left out: {error}")
                rows.append(row)
                print(row)
                save(device=daemon.device, model=daemon.model, nufft=rows)
    lines = list(summary(rows, on_gpu))
    print("", *lines, sep="\n")
    save(nufft_targets=lines)
    return all(row.cxd.error <= 3 * row.eps for row in rows)
