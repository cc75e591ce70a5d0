"""Moves data into the daemon and out of it, and makes the requests that are not put off."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cxclient import _native
from cxclient._connection import Sent
from cxclient._errors import LimitError, NoMemoryError
from cxclient._session import Session
from cxclient._storage import Resident, Storage, Type, is_lent, resident, type_of
from cxclient._symbolic import value_of
from cxclient._values import CUDA, Bounds, bounds_flag, capsule_of, is_number

_FIRST_ROOM = 128 << 10  # a larger result takes one more round trip, which tells its size
_TENSORS_AT_ONCE = 64
_INLINE_BYTES = 16 << 10  # up to here, data travels within the request that uses it


def upload(session: Session, data: object, device: str, inline: bool = True) -> Resident:
    """The data as it is now."""
    if staged := stage(session, data, device):
        return resident(staged)
    capsule = capsule_of(data)
    dtype, shape, _, _ = _native.describe_tensor(capsule)
    type = type_of(shape, np.dtype("complex64" if dtype == "complex32" else dtype), device)
    if inline and type.bytes <= _INLINE_BYTES and isinstance(data, np.ndarray):
        return resident(Storage(type, None, argument=capsule_of(data.copy())))
    storage, made = Storage(type, session.pool), list[str]()
    session.start_sweeper()
    session.place(storage, made)
    storage.arrive()
    options = {"dtype": type.dtype.name, "device": device}
    sent = Sent(0, None, {}, {0: weakref.ref(storage)}, made)
    session.send(sent, False, _native.put, storage.name, capsule, options, _native.NO_WAIT)
    return resident(storage)


def mapped(session: Session, type: Type) -> Storage:
    """An unnamed array that this process may write through `tensor`, at once."""
    storage = Storage(type, session.pool)
    session.start_sweeper()
    is_spare = session.pool.assign(storage, session.requests, mapped=True)
    storage.arrive()
    if is_spare:
        if session.unwaited:  # the daemon may still be reading it
            session.confirm()
        return storage
    session.pool.doubtful.add(storage.name)
    options = {"dtype": type.dtype.name, "device": type.device}
    session.call(_native.alloc, storage.name, type.shape, options, 0)
    session.pool.doubtful.remove(storage.name)
    storage.tensor, _ = session.call(_native.export, storage.name, 0, False)
    return storage


def place_of(session: Session, device: str) -> tuple[int, int] | None:
    """A device as DLPack names it in this process, or None if its memory cannot be mapped."""
    if ("place", device) not in session.facts:
        try:
            tensor = mapped(session, type_of((1,), np.dtype(bool), device)).tensor
            session.facts["place", device] = _native.describe_tensor(tensor)[2]
        except NotImplementedError:
            session.facts["place", device] = None
    return session.facts["place", device]  # type: ignore[no-any-return]


def is_on_gpu(data: Any) -> bool:
    return (
        not isinstance(data, np.ndarray)
        and hasattr(data, "__dlpack_device__")
        and data.__dlpack_device__()[0] == CUDA
    )


def stage(
    session: Session, data: Any, device: str | None, copies: list[object] | None = None
) -> Storage | None:
    """Copies a tensor within its GPU, if that is `device`; None leaves it to go by the host.

    With `copies`, the copy is only added there, so that several share one turn on the GPU.
    """
    if not device or not device.startswith("cuda") or not is_on_gpu(data):
        return None
    capsule = capsule_of(data)
    dtype, shape, place, is_dense = _native.describe_tensor(capsule)
    if dtype == "complex32":
        return None
    type = type_of(shape, np.dtype(dtype), device)
    if type.bytes <= _INLINE_BYTES:
        return None
    if not is_dense and (copy := getattr(data, "contiguous", None) or getattr(data, "copy", None)):
        capsule = capsule_of(copy())
        is_dense = _native.describe_tensor(capsule)[3]
    if session.sent and ("place", device) not in session.facts:
        session.confirm()
    try:
        if not is_dense or place != place_of(session, device):
            return None
        storage = mapped(session, type)
    except (LimitError, NoMemoryError) as error:
        if "not waited for" in str(error):
            raise
        return None
    if copies is None:
        _native.copy_tensors((storage.tensor, capsule), 0)
    else:
        copies += storage.tensor, capsule
    return storage


def fetch(
    session: Session, template: str, operands: Sequence[Any], bounds: Bounds = "raise"
) -> NDArray[Any]:
    session.before_read()
    arguments, size = Arguments(session, None), _FIRST_ROOM
    if template == "{}" and isinstance(operands[0], Resident):
        size = operands[0]._type.bytes
    return arguments.fetch(arguments.text(template, operands), bounds_flag(bounds), size)


class Arguments:
    """The `args` of one request. Results that were put off have been sent."""

    def __init__(self, session: Session, device: str | None) -> None:
        self.fields: dict[str, object] = {}
        self._session, self._device = session, device
        self._storages: list[Storage] = []  # which must not be reused before the request is sent
        self._copies: list[object] = []
        self._must_wait = False

    def bind(self, name: str, value: Any) -> None:
        value = value_of(value)
        if isinstance(value, str):
            self._must_wait |= is_lent(value)
        elif type(value) is Storage:
            self._session.check(value)
            self._storages.append(value)
            self._must_wait |= is_lent(value.name)
            value = value.argument
        elif not is_number(value):
            if staged := stage(self._session, value, self._device, self._copies):
                return self.bind(name, staged)
            value = capsule_of(value)
        self.fields[name] = value
        return None

    def text(self, template: str, operands: Sequence[Any]) -> str:
        return template.format(*map(self._text_of, operands))

    def _text_of(self, operand: Any) -> str:
        if not isinstance(operand, Resident):
            name = f"a{len(self.fields)}"
            self.bind(name, operand)
            return name
        layout = operand._layout
        if layout is None:
            return self._text_of(operand._storage)
        return self.text(layout.template, (operand._storage, *layout.numbers))

    def _copy_tensors(self) -> None:
        for start in range(0, len(self._copies), _TENSORS_AT_ONCE):
            _native.copy_tensors(tuple(self._copies[start : start + _TENSORS_AT_ONCE]), 0)

    def write(self, method: str, flags: int, *words: str) -> Any:
        if self._copies:
            self._copy_tensors()
        session = self._session
        if not session.in_batch or self._must_wait:
            return session.call(_native.request, method, self.fields, flags, *words)
        if self._storages and any(
            storage.written > session.confirmed for storage in self._storages
        ):
            session.confirm()
        return session.write(_native.request, method, self.fields, flags | _native.NO_WAIT, *words)

    def fetch(self, text: str, flags: int, size: int = _FIRST_ROOM) -> NDArray[Any]:
        self._copy_tensors()
        session, room = self._session, np.empty(0, np.uint8)
        if session.unwaited:
            session.confirm()  # or a write's `limit` could pass for a want of room
        size = max(size, 1)
        while size > len(room):  # another client may enlarge the array between two tries
            room = np.empty(size, np.uint8)
            dtype, shape, size = session.call(
                _native.fetch, text, room.__dlpack__(), self.fields, flags
            )
        result = np.ndarray(shape, dtype, room)
        return result if size == len(room) else result.copy()

    def describe(self, text: str) -> tuple[tuple[int, ...], np.dtype[Any]]:
        """The shape and dtype of an expression, which is not computed."""
        room = np.empty(0, np.uint8).__dlpack__()
        dtype, shape, _ = self._session.call(_native.fetch, text, room, self.fields, 0)
        return shape, np.dtype(dtype)
