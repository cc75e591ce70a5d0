"""Traces a function once, and then installs its steps without running it."""

from __future__ import annotations

import functools
import itertools
import types
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from cxclient._array import Array, adopt, wrap
from cxclient._operations import NUMBERS, widened
from cxclient._program import WRITE, Program
from cxclient._session import Session
from cxclient._storage import Resident, Storage, is_lent, loans
from cxclient._symbolic import Symbolic, Tape, value_of
from cxclient._transfer import upload
from cxclient._typing import device_of
from cxclient._watch import Watch

if TYPE_CHECKING:
    from cxclient._client import Client

Function = TypeVar("Function", bound=Callable[..., Any])

_MAX_KEYS, _MAX_TRACES = 32, 8  # the latter differ in numbers that decided a shape or a branch


def fuse(function: Function) -> Function:
    """Makes each call of a function on arrays one request. Its Python runs only when it must."""
    return _Fused(function)  # type: ignore[return-value]


def _leaves(values: Any) -> list[Any]:
    if tuple not in map(type, values):
        return list(values)
    return [leaf for v in values for leaf in (_leaves(v) if type(v) is tuple else [v])]


def _rebuilt(values: Any, leaves: Iterator[Any]) -> tuple[Any, ...]:
    return tuple(_rebuilt(v, leaves) if type(v) is tuple else next(leaves) for v in values)


def _is_data(value: Any) -> bool:
    return isinstance(value, np.ndarray) or hasattr(type(value), "__dlpack__")


class _Call:
    """A call's arguments: all that a trace depends on, and what may differ."""

    def __init__(self, client: Client, arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
        self.client, self.arguments, self.options = client, arguments, options
        given = (*arguments, *options.values())
        self.leaves = _leaves(given)
        self.numbers: list[Any] = []
        self.arrays: dict[int, Array] = {}  # by place among the leaves
        self.data: dict[int, Any] = {}  # of other libraries
        self.others: list[Any] = []
        self.shown: list[Any] = []  # the leaves as the traced function gets them
        key: list[object] = [client._session.pool, *options]
        if tuple in map(type, given):
            key.append(_rebuilt(given, itertools.repeat(None)))
        first: dict[object, int] = {}
        for place, leaf in enumerate(self.leaves):
            if type(leaf) is Array:
                is_ready = leaf.client is client and not leaf._follows
                array = self.arrays[place] = leaf if is_ready else adopt(client, leaf)
                layout, storage = array._layout, array._storage
                client._session.check(storage)
                key += array._type, first.setdefault(storage.argument, place), array._is_scalar
                if layout:
                    key += layout.template, layout.strides, layout.writable, storage.type
                    self.numbers += map(value_of, layout.numbers)
            elif type(leaf) in NUMBERS:
                key.append(type(leaf))
                self.numbers.append(leaf)
            elif _is_data(leaf):
                self.data[place] = leaf
                key += tuple(leaf.shape), str(leaf.dtype)
            else:
                key.append(leaf if isinstance(leaf, str) else (id(leaf),))
                self.others.append(leaf)
        self.key = tuple(key)

    def upload(self, inline: bool) -> None:
        session = self.client._session
        device = device_of(session, list(self.arrays.values())[:1])
        for place, data in self.data.items():
            if isinstance(data, np.ndarray):
                data = data.astype(widened(data.dtype), copy=False, subok=True)
            self.arrays[place] = wrap(self.client, upload(session, data, device, inline))

    def symbolic(self, tape: Tape) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The arguments, with symbols for the numbers."""
        parameters, leaves = iter(tape.parameters), self.leaves.copy()
        for place, leaf in enumerate(self.leaves):
            if place in self.arrays:
                leaves[place] = self._symbolic_array(self.arrays[place], parameters)
            elif type(leaf) in NUMBERS:
                leaves[place] = next(parameters)
        self.shown = leaves
        given = _rebuilt((*self.arguments, *self.options.values()), iter(leaves))
        count = len(self.arguments)
        return given[:count], dict(zip(self.options, given[count:], strict=True))

    def _symbolic_array(self, array: Array, parameters: Iterator[Symbolic]) -> Array:
        if not array._layout:
            return array
        shown = wrap(self.client, array, array._is_scalar)
        numbers = tuple(itertools.islice(parameters, len(array._layout.numbers)))
        shown._layout = array._layout._replace(numbers=numbers, parent=None)
        return shown


_Builder = Callable[[_Call, list[Any], list[Any]], Any]  # of the call, the slots and the numbers


class _Trace:
    def __init__(
        self, call: _Call, program: Program, tape: Tape, watch: Watch, result: Any
    ) -> None:
        self.tape, self.watch, self.program = tape, watch, Program()
        self._outputs: set[int] = set()
        self._build = self._builder(call, program, result)
        slots = {place: program.slot_of(array._storage) for place, array in call.arrays.items()}
        self._parameters = [(slot, place) for place, slot in slots.items()]
        values = self.program.values = program.values.copy()
        self._numbers = [(slot, v.index) for slot, v in enumerate(values) if _is_ours(v, tape)]
        for slot in (*slots.values(), *program.results):
            values[slot] = _gone
        self._captured = [(slot, v) for slot, v in enumerate(values) if type(v) is Storage]
        # An argument that the function also reaches by a name of its own has one slot for both.
        reached = {array._follows or array._storage.name for array in watch.arrays}
        names = {place: array._storage.name for place, array in call.arrays.items()}
        self._pinned = [(place, name) for place, name in names.items() if name in reached]
        self.program.steps, self.program.results = program.steps.copy(), program.results.copy()
        self.program.lines, self.program.device = program.lines.copy(), program.device

    def _builder(self, call: _Call, program: Program, result: Any) -> _Builder:
        tape = self.tape
        if type(result) is Array:
            return self._array_builder(call, program, result)
        if _is_ours(result, tape):
            return lambda call, values, numbers: numbers[result.index]
        if isinstance(result, dict):
            keys, build = list(result), self._builder(call, program, tuple(result.values()))
            return lambda *state: dict(zip(keys, build(*state), strict=True))
        if isinstance(result, tuple | list):
            make = getattr(type(result), "_make", type(result))
            parts = [self._builder(call, program, item) for item in result]
            return lambda *state: make([part(*state) for part in parts])
        if not isinstance(result, str | type(None) | np.dtype) and type(result) not in NUMBERS:
            self.watch.is_complete = False  # each call must make its own
        return lambda *state: result

    def _array_builder(self, call: _Call, program: Program, result: Array) -> _Builder:
        for place, shown in enumerate(call.shown):
            if shown is result:
                return lambda call, values, numbers: call.leaves[place]
        if result._follows or result.client is not call.client:
            return lambda *state: result
        slot, tape = program.slot_of(result._storage), self.tape
        layout, type, is_scalar = result._layout, result._type, result._is_scalar
        self._outputs |= {slot} & program.results.keys()

        def build(call: _Call, values: list[Any], numbers: list[Any]) -> Array:
            array = wrap(call.client, values[slot], is_scalar)
            if layout:
                now = tuple(numbers[n.index] if _is_ours(n, tape) else n for n in layout.numbers)
                array._layout, array._type = layout._replace(numbers=now, parent=None), type
                array._is_scalar = False
            return array

        return build

    def numbers_for(self, call: _Call) -> list[Any] | None:
        """None unless the trace serves the call."""
        session = call.client._session
        if not self.watch.holds():
            return None
        for place, name in self._pinned:
            if place not in call.arrays or call.arrays[place]._storage.name != name:
                return None
        for _, storage in self._captured:
            is_named = storage.name and not storage.pool
            if is_named and session.look_up(storage.name).argument != storage.argument:
                return None
            if storage.error or is_lent(storage.name):
                return None
        return self.tape.replay(call.numbers)

    def install(self, call: _Call, numbers: list[Any]) -> Any:
        session, traced = call.client._session, self.program
        program = session.program = Program()
        program.steps, program.values = traced.steps.copy(), traced.values.copy()
        program.results, program.lines = traced.results.copy(), traced.lines.copy()
        program.device, values = traced.device, program.values
        for slot, index in self._numbers:
            values[slot] = numbers[index]
        for slot, place in self._parameters:
            values[slot] = call.arrays[place]._storage
            program.inputs[values[slot].argument] = slot
        for slot, storage in self._captured:
            program.inputs[storage.argument] = slot
        held = values.copy()
        for slot in self._outputs:
            held[slot] = program.revive(slot, session.pool)
        return self._build(call, held, numbers)


def _gone() -> None:
    """Stands for a dead reference."""


def _is_ours(value: Any, tape: Tape) -> bool:
    return type(value) is Symbolic and value.tape is tape


def _plain(result: Any) -> Any:
    if type(result) is dict:
        return {key: _plain(item) for key, item in result.items()}
    if isinstance(result, tuple | list) and any(_plain(item) is not item for item in result):
        return getattr(type(result), "_make", type(result))(map(_plain, result))
    return value_of(result)


def _conclude(session: Session) -> None:
    """The steps go at once if they write a named array, or else with an assignment that follows."""
    program = session.program
    program.is_whole = True
    for _, result, operands, _ in program.steps:
        target = program.values[operands[0]] if result == WRITE else None
        if type(target) is Storage and not target.pool:
            return session.flush(wait=not session.in_batch)
    return session.start_sweeper()


class _Fused:
    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function, assigned=("__name__", "__doc__"), updated=())
        self._function = function
        self._traces: dict[object, list[_Trace]] = {}
        self._client: Client | None = None  # for calls whose arguments name none

    def __get__(self, instance: object, owner: object = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def _client_for(self, given: tuple[Any, ...]) -> Client | None:
        for leaf in given if given and type(given[0]) is Array else _leaves(given):
            if type(leaf) is Array:
                return leaf.client
        if not self._client or self._client._session.closed:
            arrays = Watch([self._function, *(v for v in given if not _is_data(v))]).arrays
            self._client = arrays[0].client if arrays else None
        return self._client

    def __call__(self, /, *arguments: Any, **options: Any) -> Any:
        client = self._client_for((*arguments, *options.values()))
        if not client:
            return self._function(*arguments, **options)
        session = client._session
        with session.lock:
            if session.tracing:
                return self._function(*arguments, **options)
            session.flush()
            call = _Call(client, arguments, options)
            if loans and any(is_lent(array._storage.name) for array in call.arrays.values()):
                return self._function(*arguments, **options)
            for trace in self._traces.get(call.key, ()):
                if (numbers := trace.numbers_for(call)) is not None:
                    if call.data:
                        call.upload(inline=True)
                    result = trace.install(call, numbers)
                    _conclude(session)
                    return result
            return self._trace(call)

    def _trace(self, call: _Call) -> Any:
        """Really runs the function. What cannot be repeated, such as a wait, leaves no trace."""
        session, watch = call.client._session, Watch([self._function, *call.others])
        if _shares_memory(call, watch):
            return self._function(*call.arguments, **call.options)
        call.upload(inline=False)  # the function may write it
        uploaded = {place: call.arrays[place]._storage.written for place in call.data}
        tape, program = Tape(call.numbers), session.program
        arguments, options = call.symbolic(tape)
        session.tracing = True
        is_whole = False
        try:
            result = self._function(*arguments, **options)
            is_whole = session.program is program
        finally:
            session.tracing = tape.is_open = False
            written = [p for p in call.data if _was_written(session, call.arrays[p], uploaded[p])]
            if written or not is_whole:
                is_whole = False
                _conclude(session)
            for place in written:
                call.data[place][...] = _like(call.data[place], call.arrays[place])
        if is_whole:
            self._keep(call, _Trace(call, program, tape, watch, result))
            _conclude(session)
        return _plain(result)

    def _keep(self, call: _Call, trace: _Trace) -> None:
        if not trace.watch.is_complete or not trace.watch.holds():
            return
        kept = [old for old in self._traces.pop(call.key, []) if old.watch.holds()]
        self._traces[call.key] = [trace, *kept[: _MAX_TRACES - 1]]
        if len(self._traces) > _MAX_KEYS:
            del self._traces[next(iter(self._traces))]


def _shares_memory(call: _Call, watch: Watch) -> bool:
    """Whether a write on the host could reach data that a trace takes as fixed."""
    given = [data for data in call.data.values() if isinstance(data, np.ndarray)]
    reached = [array for array, _ in watch.host_arrays]
    pairs = [*itertools.combinations(given, 2), *itertools.product(given, reached)]
    is_exported = any(is_lent(array._follows or array._storage.name) for array in watch.arrays)
    return is_exported or any(itertools.starmap(np.may_share_memory, pairs))


def _was_written(session: Session, array: Resident, uploaded: int) -> bool:
    storage, program = array._storage, session.program
    slot = program.inputs.get(storage.argument)
    pending = any(step[1] == WRITE and step[2][0] == slot for step in program.steps)
    return pending or storage.written != uploaded


def _like(data: Any, array: Array) -> Any:
    """The values, as `data` takes them in an assignment."""
    values = np.asarray(array)
    if hasattr(data, "new_tensor"):
        return data.new_tensor(values)
    return (
        data.__array_namespace__().asarray(values) if not isinstance(data, np.ndarray) else values
    )
