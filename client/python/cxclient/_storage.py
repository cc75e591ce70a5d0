"""What lies behind an array, and the reuse of the memory of results that have been collected."""

from __future__ import annotations

import collections
import functools
import itertools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from cxclient import _native
from cxclient._layout import Layout, Shape

UNNAMED = "_cxclient_"  # starts the daemon's names for results that have none here

_numbers = itertools.count()
loans: dict[str, list[object]] = {}  # of all clients, by name


class Type:
    """Equal types are nearly always one object, so caches go by identity."""

    __slots__ = ("bytes", "device", "dtype", "shape", "suffix")

    def __init__(self, shape: Shape, dtype: np.dtype[Any], device: str | None) -> None:
        self.shape, self.dtype, self.device = shape, dtype, device  # the host's data has no device
        self.bytes = math.prod(shape) * dtype.itemsize
        self.suffix = suffix(dtype.name, shape)


type_of = functools.lru_cache(4096)(Type)


def suffix(dtype: str, shape: Shape) -> str:
    """After a name in an argument, it has the daemon refuse an array of any other type."""
    return f":{dtype}{shape}"


class Storage:
    """A named array, host data, or a result, which has no `argument` until it is computed."""

    __slots__ = (
        "__weakref__",
        "argument",
        "error",
        "name",
        "pool",
        "slot",
        "tensor",
        "type",
        "written",
    )

    def __init__(self, type: Type, pool: Pool | None, name: str = "", argument: Any = None) -> None:
        self.type, self.pool, self.name, self.argument = type, pool, name, argument
        self.slot: int = 0  # in the program that will compute it
        self.written = 0  # the number of the last request that did
        self.error: str | None = None  # why it has no value
        self.tensor: object = None  # our own mapping, through which a GPU's tensors arrive

    def arrive(self) -> None:
        """The daemon has it, or will have before any later request."""
        self.argument = self.name + self.type.suffix

    def __del__(self) -> None:
        if self.pool and self.name:
            self.pool.collected.append((self.type, self.name, self.tensor))


class Resident:
    """The state of an array, which the layers below `Array` work on."""

    __slots__ = ("_layout", "_storage", "_type")

    _storage: Storage
    _layout: Layout | None  # None for all of the storage
    _type: Type


def resident(storage: Storage) -> Resident:
    made = Resident()
    made._storage, made._layout, made._type = storage, None, storage.type
    return made


def lend(name: str, loan: object) -> None:
    is_lent(name)
    loans.setdefault(name, []).append(loan)


def is_lent(name: str) -> bool:
    """Whether this process holds a tensor over the array's memory."""
    if name not in loans:
        return False
    loans[name][:] = filter(_native.is_open, loans[name])
    return bool(loans[name] or loans.pop(name))


class Spare(NamedTuple):
    type: Type
    name: str
    tensor: object
    since: int  # a request's number


class Pool:
    """One connection's unnamed arrays. A loop that reuses them allocates nothing."""

    def __init__(self) -> None:
        # A finalizer may run at any point of any thread, so it only appends to this.
        self.collected: collections.deque[tuple[Type, str, object]] = collections.deque()
        self.doubtful: set[str] = set()  # a failure may have kept the daemon from making them
        self._spares: dict[object, list[Spare]] = {}

    def _gather(self, now: int) -> None:
        while self.collected:
            type, name, tensor = self.collected.popleft()
            key = None if is_lent(name) else (type, tensor is not None)
            self._spares.setdefault(key, []).append(Spare(type, name, tensor, now))

    def assign(self, storage: Storage, now: int, mapped: bool = False) -> bool:
        """Gives it a name, and tells whether an array of its type has that already."""
        self._gather(now)
        spares = self._spares.get((storage.type, mapped))
        found = bool(spares)
        if spares:
            _, storage.name, storage.tensor, _ = spares.pop()
        else:
            storage.name = f"{UNNAMED}{next(_numbers)}"
        return found

    def remove(self, now: int, chosen: Callable[[Spare], bool]) -> list[str]:
        self._gather(now)
        names = []
        for key, spares in list(self._spares.items()):
            for spare in [spare for spare in spares if key is None or chosen(spare)]:
                spares.remove(spare)
                names.append(spare.name)
            if not spares:
                del self._spares[key]
        return names
