"""Puts operations off, and sends them together: at a wait, a write, or a loop's next turn."""

from __future__ import annotations

import contextlib
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from cxclient import _native
from cxclient._connection import Connection, Sent
from cxclient._errors import AbortedError, Error, InvalidError, NotFoundError
from cxclient._program import WRITE, Plan, Program, plan_of
from cxclient._storage import Resident, Spare, Storage, Type, is_lent, loans, suffix, type_of
from cxclient._values import scalar_argument

_PACKAGE = __name__.partition(".")[0]
_MAX_VALUES, _MAX_STEPS = 200, 500  # within the daemon's limits on arguments and text
_SHORT_PROGRAM, _LONG_PROGRAM = 8, 64  # steps: a short loop's turns share a request
_MAX_UNCONFIRMED = 64  # so that a loop waits here, where Ctrl-C loses nothing, and not in a write
_PLAIN = (bool, int, float, complex)
_LARGE_BYTES = 16 << 20
_IDLE_SECONDS = 0.5


class Session(Connection):
    """Callers hold `lock`."""

    def forget(self) -> None:
        super().forget()
        self.program = Program()
        self.named: dict[str, Storage] = {}  # as the daemon last described them
        self.types: dict[object, Type] = {}  # of operations' results
        self.facts: dict[object, Any] = {}  # of the daemon, which never change
        self.tracing = False
        self._has_sweeper = False

    def devices(self) -> list[str]:
        if "devices" not in self.facts:
            self.facts["devices"] = [each["name"] for each in self.request("hello")["devices"]]
        return self.facts["devices"]  # type: ignore[no-any-return]

    def device_of(self, names: Iterable[str]) -> str:
        """Where a request runs: with the first of these arrays that exists."""
        if self.unwaited:
            self.confirm()  # or an earlier failure could pass for a missing array
        for name in names:
            with contextlib.suppress(NotFoundError, InvalidError):
                return str(self.look_up(name).type.device)
        return self.devices()[0]

    def functions(self) -> frozenset[str]:
        if "functions" not in self.facts:
            table = self.request("functions")
            self.facts["functions"] = frozenset(row["name"] for row in table if row["is_function"])
        return self.facts["functions"]  # type: ignore[no-any-return]

    @property
    def is_idle(self) -> bool:
        """Whether nothing has been put off or sent since the last wait."""
        return not (self.in_batch or self.tracing or self.sent or self.program.steps)

    def look_up(self, name: str) -> Storage:
        if name not in self.named:
            described = self.request("describe", name)
            shape, stored = tuple(described["shape"]), described["dtype"]
            dtype = np.dtype("complex64" if stored.endswith("complex32") else stored)
            type = type_of(shape, dtype, described["device"])
            self.named[name] = Storage(type, None, name, name + suffix(stored, shape))
        return self.named[name]

    def check(self, storage: Storage) -> None:
        if storage.error:
            raise AbortedError(f"this array has no value, after an error: {storage.error}")
        if storage.pool and storage.pool is not self.pool:
            raise InvalidError("an array with no name belongs to another daemon or connection")

    def _blame(self, error: Error) -> None:
        super()._blame(error)
        program = self.program
        if any(program.values[slot].error for slot in program.inputs.values()):
            self.program = Program()
            written = {slot: program.values[slot] for slot in program.results}
            for _, result, operands, _ in program.steps:
                target = program.values[operands[0]] if result == WRITE else None
                if type(target) is Storage and target.pool:
                    written[operands[0]] = weakref.ref(target)
            self.spoil(Sent(0, None, {}, written, program.made), str(error))

    def record(
        self, template: str, operands: Sequence[Any], type: Type, writes: bool, can_fail: bool
    ) -> Storage:
        """Adds a step, and gives its result or its target, which has `type`."""
        frame = sys._getframe(4 - writes)  # the caller is never nearer, and frames are costly
        while frame.f_globals.get("__package__") == _PACKAGE and frame.f_back:
            frame = frame.f_back
        site, program = (id(frame.f_code), frame.f_lasti, template), self.program
        is_usual = site not in program.sites and len(program.values) < _LONG_PROGRAM
        if (program.is_whole and not writes) or (
            not (is_usual and type.device == program.device)
            and self._is_due(site, type, len(operands))
        ):
            self.flush()
            program = self.program
        template, slots, must_wait = self._bind(template, operands)
        program.sites.add(site)
        program.device = type.device
        if can_fail:
            program.lines[len(program.steps)] = f"{frame.f_code.co_filename}:{frame.f_lineno}"
        storage = operands[0]._storage if writes else Storage(type, self.pool)
        program.steps.append(
            (template, WRITE if writes else program.add_result(storage), slots, can_fail)
        )
        if must_wait:
            self.flush(wait=True)
        elif writes and not storage.pool and not self.tracing:
            # In a batch, a pending value is left until the caller drops it, and is never stored.
            if not self.in_batch or program.results.keys().isdisjoint(slots):
                self.flush(wait=not self.in_batch)
        elif not self._has_sweeper:
            self.start_sweeper()
        return storage

    def _is_due(self, site: object, type: Type, operand_count: int) -> bool:
        """Cutting where a loop comes round gives the same text each time, which compiles once."""
        program = self.program
        steps, values = len(program.steps), len(program.values) + operand_count
        if steps and type.device != program.device:
            return True
        if self.tracing:
            return steps >= _MAX_STEPS or values - len(program.results) >= _MAX_VALUES
        if site in program.sites:
            program.loop = program.loop or site
            if steps >= (_SHORT_PROGRAM if site == program.loop else _LONG_PROGRAM):
                return True
        return values >= _MAX_VALUES or steps >= _MAX_STEPS

    def _bind(self, template: str, operands: Sequence[Any]) -> tuple[str, tuple[int, ...], bool]:
        """The template with its views spelt out, its slots, and whether any is exported."""
        program, slots, has_views, must_wait = self.program, [], False, False
        values = program.values
        for operand in operands:
            if not isinstance(operand, Resident):
                slots.append(len(values))
                values.append(operand)
                continue
            storage, layout = operand._storage, operand._layout
            if storage.error or storage.pool is not self.pool:
                self.check(storage)
            if loans and is_lent(storage.name):
                must_wait = True
            slots.append(program.slot_of(storage))
            if layout:
                has_views = True
                slots += range(len(values), len(values) + len(layout.numbers))
                values += layout.numbers
        if has_views:
            layouts = (getattr(operand, "_layout", None) for operand in operands)
            template = template.format(*(layout.template if layout else "{}" for layout in layouts))
        return template, tuple(slots), must_wait

    def settle(self) -> None:
        """Before a wait that the caller asked for, after which other clients' writes must show."""
        self.flush(wait=True)
        self.named.clear()

    def before_read(self) -> None:
        if self.tracing:
            raise TypeError(
                "a fused function cannot read an array's values, or branch on them: use "
                "numpy.where, or do so outside it"
            )
        self.settle()

    def before_write(self) -> None:
        """Before a write that is not put off, and which waits unless in a batch."""
        if self.in_batch:
            return self.flush()
        self.settle()
        return self.confirm() if self.sent else None

    def flush(self, wait: bool = False) -> None:
        """Ctrl-C before the request is sent leaves the program as it is."""
        program = self.program
        if not program.steps and not self.tracing:
            if program.values or program.is_whole:
                self.program = Program()
            return
        self.recover()
        values = program.values
        live = {slot: result for slot in program.results if (result := values[slot]())}
        plan = plan_of(tuple(program.steps), tuple(live))
        sent = Sent(0, plan, program.lines, {slot: values[slot] for slot in live}, program.made)
        writes_named = False
        for slot in plan.targets:
            if values[slot].pool:
                sent.written[slot] = weakref.ref(values[slot])
            else:
                writes_named = True
        try:
            fields = self._inputs(plan, values, writes_named)
        except Exception as error:
            self.program = Program()
            self.spoil(sent, str(error))
            raise
        for parameter, slot in plan.outputs:
            storage = live[slot] = live.get(slot) or Storage(program.results[slot], self.pool)
            self.place(storage, program.made)
            fields[parameter] = storage.name
        try:
            self.program = Program()
            for storage in live.values():
                storage.arrive()
            if plan.text:
                self.send(
                    sent,
                    wait,
                    _native.request,
                    "eval",
                    fields,
                    0 if wait else _native.NO_WAIT,
                    plan.text,
                )
        except KeyboardInterrupt:
            self.spoil(sent, "it was cancelled", sent.results)
            raise
        if self.in_batch and not wait:
            self.post(_native.request, "batch_flush", {}, 0)

    def _inputs(self, plan: Plan, values: list[Any], writes_named: bool) -> dict[str, object]:
        fields, newest = {}, 0
        for parameter, slot in plan.inputs:
            value = values[slot]
            if type(value) is Storage:
                if value.error:
                    self.check(value)
                fields[parameter] = value.argument
                newest = value.written if value.written > newest else newest
            else:
                fields[parameter] = value if type(value) in _PLAIN else scalar_argument(value)
        # A named array is never written from a result that may turn out to have failed.
        if (writes_named and newest > self.confirmed) or len(self.sent) >= _MAX_UNCONFIRMED:
            self.confirm(may_cancel=writes_named)
        return fields

    def place(self, storage: Storage, made: list[str]) -> None:
        """Gives a result a name in the daemon."""
        if storage.name or self.pool.assign(storage, self.requests):
            return
        made.append(storage.name)
        self.free_spares(self._is_stale)
        type = storage.type
        if type.device != self.devices()[0]:
            options = {"dtype": type.dtype.name, "device": type.device}
            self.write(_native.alloc, storage.name, type.shape, options, _native.NO_WAIT)

    def _is_stale(self, spare: Spare) -> bool:
        return self.requests - spare.since > (4 if spare.type.bytes > _LARGE_BYTES else 64)

    def send(self, sent: Sent, wait: bool, function: Callable[..., object], *words: Any) -> None:
        self.recover()
        self.sent.append(sent)
        sent.number = self.unwaited + 1
        for reference in sent.written.values():
            if storage := reference():
                storage.written = self.requests + 1
        try:
            (self.wait if wait else self.write)(function, *words)
        except BaseException as error:
            if self.sent:  # its outcome will never be known
                self.spoil(self.sent.pop(), str(error) or "it was cancelled", sent.results)
            self.named.clear()
            raise

    def free_spares(self, chosen: Callable[[Spare], bool]) -> None:
        for name in self.pool.remove(self.requests, chosen):
            if name not in self.pool.doubtful:
                self.write(_native.request, "free", {}, _native.NO_WAIT, name)
            elif not self.unwaited:
                self.pool.doubtful.remove(name)
                with contextlib.suppress(NotFoundError):
                    self.request("free", name)
            else:
                self.pool.collected.append((type_of((), np.dtype(bool), None), name, None))

    def start_sweeper(self) -> None:
        if not self._has_sweeper:
            self._has_sweeper = True
            arguments = (weakref.ref(self), weakref.ref(self.pool))
            threading.Thread(target=_sweep, args=arguments, name=_PACKAGE, daemon=True).start()

    def sweep(self, before: tuple[int, int]) -> tuple[int, int]:
        """Frees what has lain unused since the last sweep, and starts work that has."""
        if self._has_cancelled:  # a wait here would take an error that is the caller's
            return before
        may_wait = len(self.sent) >= _MAX_UNCONFIRMED or "devices" not in self.facts
        if before == (self.requests, len(self.program.steps)) and not may_wait:
            self.flush()
        self.free_spares(lambda spare: spare.since <= before[0])
        return self.requests, len(self.program.steps)


def _sweep(reference: weakref.ref[Session], pool: weakref.ref[object]) -> None:
    """An idle program holds no memory for results that it has dropped."""
    state = (-1, 0)
    while (session := reference()) and not session.closed and session.pool is pool():
        if session.lock.acquire(blocking=False):
            try:
                with contextlib.suppress(Error):  # the caller's next wait meets it too
                    state = session.sweep(state)
            finally:
                session.lock.release()
        del session
        time.sleep(_IDLE_SECONDS)
