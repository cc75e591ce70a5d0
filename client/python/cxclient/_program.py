"""Operations that have been put off, and the text of the one request that runs them."""

from __future__ import annotations

import collections
import functools
import weakref
from typing import Any, NamedTuple

from cxclient._errors import AbortedError
from cxclient._storage import Pool, Storage, Type

WRITE = -1
_MAX_DEPTH, _MAX_LENGTH = 16, 2000  # of an expression, well within the daemon's limits

# A template, its result's slot or WRITE, and its operands' slots, of which a write's first is its
# target. The last tells whether it can fail on some data.
Step = tuple[str, int, tuple[int, ...], bool]


class Program:
    """Each value has a slot: a number, the storage of an input, or a weak reference to a result."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.values: list[Any] = []
        self.inputs: dict[object, int] = {}  # slots, by argument
        self.results: dict[int, Type] = {}  # by slot
        self.lines: dict[int, str] = {}  # in the caller's source, by step, for those that can fail
        self.sites: set[object] = set()  # where in the caller's code the steps came from
        self.loop: object = None  # the first site that came twice
        self.device: str | None = None
        self.made: list[str] = []  # names of results that are new to the daemon
        self.is_whole = False  # a fused function's, which only writes may join

    def slot_of(self, storage: Storage) -> int:
        if storage.argument is None:
            slot = storage.slot
            if slot not in self.results or self.values[slot]() is not storage:
                raise AbortedError("this array has no value: it was cancelled")
            return slot
        slot = self.inputs.setdefault(storage.argument, len(self.values))
        if slot == len(self.values):
            self.values.append(storage)
        return slot

    def add_result(self, storage: Storage) -> int:
        storage.slot = len(self.values)
        self.values.append(weakref.ref(storage))
        self.results[storage.slot] = storage.type
        return storage.slot

    def revive(self, slot: int, pool: Pool) -> Storage:
        """A new result for a step that was copied from another program."""
        storage = Storage(self.results[slot], pool)
        storage.slot, self.values[slot] = slot, weakref.ref(storage)
        return storage


class Plan(NamedTuple):
    text: str
    inputs: tuple[tuple[str, int], ...]  # parameters, and their slots
    outputs: tuple[tuple[str, int], ...]
    targets: tuple[int, ...]  # the inputs that it writes
    writes: tuple[int, ...]  # by statement: the slot that it writes
    risks: tuple[tuple[int, ...], ...]  # by statement: its steps that can fail


def _needed(steps: tuple[Step, ...], kept: set[int]) -> tuple[list[int], collections.Counter[int]]:
    """The steps to run, and the uses of each slot. One that can fail runs for its error's sake."""
    uses: collections.Counter[int] = collections.Counter()
    needed = []
    for number, (_, result, operands, can_fail) in reversed(list(enumerate(steps))):
        if can_fail and result != WRITE and not uses[result]:
            kept.add(result)
        if result == WRITE or result in kept or uses[result]:
            uses.update(operands)
            needed.append(number)
    return needed[::-1], uses


def _inlined(steps: list[Step], once: set[int]) -> set[int]:
    """The results that can be computed where they are used, since no write comes between."""
    fresh: set[int] = set()
    inlined: set[int] = set()
    for _, result, operands, _ in steps:
        inlined |= fresh & once & set(operands[result == WRITE :])
        fresh = set() if result == WRITE else fresh | {result}
    return inlined


@functools.lru_cache(512)
def plan_of(steps: tuple[Step, ...], live: tuple[int, ...]) -> Plan:
    """`live` has the results that the caller still holds. The rest are stored only if need be."""
    kept = set(live)
    needed, uses = _needed(steps, kept)
    inlined = _inlined([steps[n] for n in needed], {s for s in uses if uses[s] == 1} - kept)
    inputs = sorted(uses.keys() - {step[1] for step in steps})
    texts = {slot: f"a{slot}" for slot in inputs}
    depths: collections.Counter[int] = collections.Counter()
    carried: dict[int, tuple[int, ...]] = {}
    statements, writes, risks, local_names = [], [], [], []
    for number in needed:
        template, result, operands, can_fail = steps[number]
        text = template.format(*(texts[slot] for slot in operands))
        depth = 1 + max((depths[slot] for slot in operands), default=0)
        risk = (*(n for slot in operands for n in carried.get(slot, ())), *[number] * can_fail)
        if result in inlined and depth < _MAX_DEPTH and len(text) < _MAX_LENGTH:
            texts[result], depths[result], carried[result] = text, depth, risk
            continue
        if result != WRITE:
            texts[result] = f"r{result}"
            text = f"r{result} = {text}"
            local_names += [] if result in kept else [f"r{result}"]
        statements.append(text)
        writes.append(operands[0] if result == WRITE else result)
        risks.append(risk)
    if local_names:
        statements.append(f"del {', '.join(local_names)}")
    return Plan(
        "; ".join(statements),
        tuple((texts[slot], slot) for slot in inputs),
        tuple((texts[slot], slot) for slot in sorted(kept)),
        tuple(slot for slot in inputs if slot in writes),
        tuple(writes),
        tuple(risks),
    )
