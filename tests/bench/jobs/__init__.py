"""The group that times users' whole jobs, a step at a time, beside the peers' fastest loops."""

import contextlib
import math
import statistics
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from daemons import start_daemon
from jobs import tensors
from jobs.rivals import RIVALS, NumPy, Rival
from jobs.subject import Subject, step_ms
from jobs.works import Job, all_jobs
from libcxclient import BUILD
from peers import describe
from timing import median_ms
from verdicts import verdict

NAMES = [*(job.name for job in all_jobs()), "tensors"]
FAMILIES = list(dict.fromkeys(name.partition("-")[0] for name in NAMES))
EAGER = ("numpy", "cupy", "torch")
FORMS: dict[str, Callable[[Any], float]] = {
    "text": Subject.text_ms,
    "fused": lambda subject: subject.function_ms(sys.modules["cxclient"].fuse),
    "plain": lambda subject: subject.function_ms(None),
}


@dataclass
class Row:
    name: str
    cxd: dict[str, float] = field(default_factory=dict)  # milliseconds a step, by form
    peers: dict[str, float] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    failed: bool = False

    def ratio(self, among: Sequence[str] | None = None) -> float | None:
        times = [ms for name, ms in self.peers.items() if among is None or name in among]
        return min(times) / self.cxd["text"] if times and "text" in self.cxd else None

    def __str__(self) -> str:
        ratio = f"{self.ratio():.2f}" if self.ratio() else "-"
        cells = [f"{name} {ms:.4f}" for name, ms in (self.cxd | self.peers).items()]
        cells += [f"{name} FAILED: {error}" for name, error in self.errors.items()]
        return f"{self.name:<14} {ratio:>6} | {'; '.join(cells)}"

    @contextlib.contextmanager
    def attempt(self, name: str, is_ours: bool = True) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.errors[name] = describe(error)
            self.failed |= is_ours


def measure(
    job: Job, client: Any, forms: Sequence[str], reference: Rival, rivals: Sequence[Rival]
) -> Row:
    row, arrays = Row(job.name), job.make()
    subject = None
    with row.attempt("setting up"):
        subject = Subject(client, job, arrays, reference.one_step(job, list(arrays.values())))
        reference.release()
    for form in (["text"] if job.is_random else forms) if subject else ():
        with row.attempt(form):
            row.cxd[form] = FORMS[form](subject)
    for rival in rivals:
        with row.attempt(rival.name, is_ours=False):
            for name, call in rival.loops(job, list(arrays.values())):
                row.peers[name] = step_ms(job, call)
        rival.release()
    return row


def _python_verdicts(row: Row, on_gpu: bool) -> Iterator[str]:
    if {"text", "fused"} <= row.cxd.keys():
        text, fused = row.cxd["text"], row.cxd["fused"]
        most = round(max(1.1, 1 + 0.01 / text), 2) if on_gpu else None
        yield f"{row.name}, fused over the text: {verdict(fused / text, most=most)}"
    if "plain" in row.cxd and "cupy" in row.peers:
        yield f"{row.name}, plain beside CuPy: {verdict(row.peers['cupy'] / row.cxd['plain'], 1)}"


def summary(
    jobs: Sequence[Job], rows: dict[str, Row], on_gpu: bool, empty_ms: float
) -> Iterator[str]:
    copy = rows.get("gate-copy", Row(""))
    copy_ms = min([copy.cxd.get("text", math.inf), *copy.peers.values()])
    ratios = []
    for job in jobs:
        row = rows[job.name]
        if on_gpu and job.is_library_call and (eager := row.ratio(EAGER)):
            # A run is awaited once, so its steps share one empty request.
            eager /= 1 - empty_ms / job.steps / row.cxd["text"]
            label = "beside the eager peers, less an empty request"
            yield f"{job.name}, {label}: {verdict(eager, job.least_ratio)}"
        elif job.least_ratio and (ratio := row.ratio()):
            ratios += [ratio] * job.is_whole
            yield f"{job.name}, ratio: {verdict(ratio, job.least_ratio if on_gpu else 0.8)}"
            if on_gpu and job.from_c and (eager := row.ratio(EAGER)):
                yield f"{job.name}, beside the eager peers: {verdict(eager, 1.5)}"
        elif not job.least_ratio and row is not copy and copy_ms < math.inf and "text" in row.cxd:
            share = verdict(copy_ms / row.cxd["text"], 0.85 if on_gpu else None)
            yield f"{job.name}, share of a copy's speed: {share}"
        yield from _python_verdicts(row, on_gpu)
    if ratios:
        wanted = sum(bool(job.least_ratio) for job in all_jobs() if job.is_whole)
        least = (1.2 if on_gpu else 1.5) if len(ratios) == wanted else None
        mean = verdict(statistics.geometric_mean(ratios), least)
        yield f"geometric mean of {len(ratios)} of {wanted} ratios: {mean}"


def run(
    names: Sequence[str],
    forms: Sequence[str],
    device: str | None,
    peers: Sequence[str] | None,
    shrink: int,
    save: Callable[..., None],
) -> bool:
    """Returns whether every row of cxd's own was measured, and right."""
    sys.path.insert(0, str(BUILD / "python"))
    import cxclient

    jobs = [job for job in all_jobs(shrink) if {job.name, job.name.partition("-")[0]} & set(names)]
    rows: dict[str, Row] = {}
    with start_daemon(device) as daemon, cxclient.connect(daemon.socket) as client:
        on_gpu = daemon.device != "cpu"
        if peers is None:
            peers = ["cupy", "torch", "jax"] if on_gpu else ["numpy"]
        rivals = [RIVALS[name](daemon.device) for name in RIVALS if name in peers]
        reference = next((r for r in rivals if r.name in EAGER), None) or NumPy("cpu")
        print(f"\nWhole jobs on {daemon.device}: {daemon.model}. Ratio | milliseconds a step")
        for job in jobs:
            rows[job.name] = measure(job, client, forms, reference, rivals)
            print(rows[job.name])
            save(device=daemon.device, model=daemon.model, jobs=list(rows.values()))
        lines = list(summary(jobs, rows, on_gpu, median_ms(client.sync)))
        for count in tensors.COUNTS if "tensors" in names and on_gpu and "torch" in peers else ():
            ours, by_hand = tensors.scatter_ms(client, daemon.device, count)
            times = f"{ours:.3f} ms, over {by_hand:.3f} by hand"
            lines.append(
                f"{count} updates from PyTorch, {times}: {verdict(ours / by_hand, most=1)}"
            )
    print("", *lines, sep="\n")
    save(job_targets=lines)
    return not any(row.failed for row in rows.values())
