"""A connection, and a method for each request."""

from __future__ import annotations

import builtins
import contextlib
import operator
import os
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal, SupportsIndex, TypeVar

import numpy as np
from numpy.typing import NDArray

from cxclient import _native
from cxclient._array import Array, View
from cxclient._errors import DisconnectedError, InvalidError
from cxclient._values import Bounds, Op, bounds_flag, capsule_of, is_number, storage_options

Result = TypeVar("Result")

_FIRST_ROOM = 128 << 10  # a larger result takes one more round trip, which tells its size

_clients: weakref.WeakSet[Client] = weakref.WeakSet()


def _after_fork() -> None:
    for client in _clients:
        client._start_afresh()


os.register_at_fork(after_in_child=_after_fork)


def connect(socket: str | os.PathLike[str] | None = None) -> Client:
    """Without `socket`: $CXD_SOCKET if set; else the user's socket, then the system's."""
    return Client(socket)


class Client:
    """A connection to cxd. Threads take turns on it, and a forked child gets one of its own."""

    def __init__(self, socket: str | os.PathLike[str] | None = None) -> None:
        given = os.environ.get("CXD_SOCKET") or None if socket is None else socket
        self.socket = None if given is None else os.fspath(given)
        self._closed = False
        self._start_afresh()
        self._link: _native.Link | None = self._connect()
        _clients.add(self)

    def _start_afresh(self) -> None:
        self._lock = threading.RLock()
        self._link = None
        self._write_flags = 0

    def _connect(self) -> _native.Link:
        if self._closed:
            raise DisconnectedError("the client is closed")
        if self.socket is None:
            return _native.connect()
        return _native.connect(os.fsencode(self.socket))

    def _call(self, function: Callable[..., Result], *arguments: object) -> Result:
        with self._lock:
            if self._link is None:
                self._link = self._connect()
            return function(self._link, *arguments)

    def _request(self, method: str, *words: str, flags: int = 0, **fields: object) -> Any:
        return self._call(_native.request, method, fields, flags, *words)

    def _write(self, method: str, arguments: dict[str, object], flags: int, *words: str) -> Any:
        fields = self._bind(arguments)
        with self._lock:
            return self._call(_native.request, method, fields, flags | self._write_flags, *words)

    def _bind(self, arguments: dict[str, object]) -> dict[str, object]:
        return {name: self._argument(value) for name, value in arguments.items()}

    def _argument(self, value: object) -> object:
        if isinstance(value, Array):
            return self._name_of(value)
        return value if isinstance(value, str) or is_number(value) else _capsule_of(value)

    def _name_of(self, array: Array | str) -> str:
        if not isinstance(array, Array):
            return array
        other = array.client
        if other is not self and (other.socket != self.socket or array.name.startswith("_")):
            raise InvalidError(f"{array.name!r} is an array of another daemon or connection")
        return array.name

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Names that start with `_` go; other arrays, and exported tensors, stay."""
        with self._lock:
            self._closed = True
            self._link = None

    def reconnect(self) -> None:
        """Opens the connection again, and then raises UnconfirmedError if writes are in doubt."""
        self._request("reconnect")

    def sync(self) -> None:
        """Waits until every earlier request is done."""
        self._request("sync")

    @contextlib.contextmanager
    def batch(self) -> Iterator[None]:
        """Within it, scatters and assignments do not wait. Its end does, and raises any failure."""
        with self._lock:
            lock, before = self._lock, self._write_flags
            try:
                self._write_flags = _native.NO_WAIT
                self._request("batch_begin")
                yield
            finally:
                if self._lock is lock:  # a fork has ended the batch already
                    self._write_flags = before
                    if self._link:
                        self._request("batch_end")
            self.sync()

    def alloc(
        self,
        name: str,
        shape: SupportsIndex | Iterable[SupportsIndex],
        dtype: object = None,
        *,
        order: Literal["C", "F"] | None = None,
        pad: int | None = None,
        layout: str | None = None,
        device: str | None = None,
        durable: bool | None = None,
        replace: bool = False,
    ) -> Array:
        """Makes an array of zeros, of complex128 unless `dtype` is given."""
        extents = tuple(map(operator.index, shape if isinstance(shape, Iterable) else [shape]))
        options = storage_options(
            dtype, pad, order=order, layout=layout, device=device, durable=durable
        )
        self._call(_native.alloc, name, extents, options, _native.REPLACE if replace else 0)
        return Array(self, name)

    def put(
        self,
        name: str,
        data: object,
        dtype: object = None,
        *,
        order: Literal["C", "F"] | None = None,
        pad: int | None = None,
        layout: str | None = None,
        device: str | None = None,
        durable: bool | None = None,
        replace: bool = True,
    ) -> Array:
        """Makes or replaces an array, from any DLPack tensor or what NumPy makes an array of."""
        options = storage_options(
            dtype, pad, order=order, layout=layout, device=device, durable=durable, replace=replace
        )
        made = self._call(_native.put, name, _capsule_of(data), options, 0)
        return Array(self, name if "@" in name else made["name"])

    def __getitem__(self, name: str) -> Array:
        """The handle of an array that exists; `name@user` for one that another user shares."""
        self.describe(name)
        return Array(self, name)

    def __contains__(self, name: str) -> bool:
        with self._lock:
            self.sync()  # or the failure of a batch's write could pass for the answer
            try:
                self.describe(name)
            except (KeyError, PermissionError):
                return False
        return True

    def __iter__(self) -> Iterator[str]:
        return (description["name"] for description in self.list())

    def eval(self, text: str, /, *, bounds: Bounds = "raise", **arguments: object) -> None:
        """Runs statements. An argument is a number, a tensor, a handle, or an array's name."""
        self._write("eval", arguments, bounds_flag(bounds), text)

    def scatter(
        self,
        op: Op,
        target: str,
        values: str,
        /,
        *,
        bounds: Bounds = "raise",
        reproducible: bool = False,
        **arguments: object,
    ) -> str | None:
        """`numpy.ufunc.at`, of two expressions. Gives the strategy that ran, or in a batch None."""
        flags = bounds_flag(bounds) | (_native.REPRODUCIBLE if reproducible else 0)
        reply = self._write("scatter", arguments, flags, op, target, values)
        return str(reply["strategy"]) if reply else None

    def fetch(
        self, expression: str | View, /, *, bounds: Bounds = "raise", **arguments: object
    ) -> NDArray[Any]:
        """The expression's value, as a new NumPy array."""
        if isinstance(expression, View):
            return np.asarray(expression)
        fields, flags = self._bind(arguments), bounds_flag(bounds)
        size, room = _FIRST_ROOM, np.empty(0, np.uint8)
        with self._lock:
            if self._write_flags:
                self.sync()  # or a write's `limit` could pass for a want of room
            while size > len(room):  # another client may enlarge the array between two tries
                room = np.empty(size, np.uint8)
                dtype, shape, size = self._call(
                    _native.fetch, expression, room.__dlpack__(), fields, flags
                )
        result = np.ndarray(shape, dtype, room)
        return result if size == len(room) else result.copy()

    def convert(
        self,
        array: Array | str,
        /,
        *,
        into: str | None = None,
        dtype: object = None,
        order: Literal["C", "F"] | None = None,
        pad: int | None = None,
        layout: str | None = None,
        device: str | None = None,
        durable: bool | None = None,
    ) -> Array:
        """Changes what is given, and keeps the rest. With `into`, in a copy of that name."""
        name = self._name_of(array)
        options = storage_options(
            dtype, pad, into=into, order=order, layout=layout, device=device, durable=durable
        )
        self._request("convert", name, **options)
        return Array(self, into or name)

    def share(
        self,
        array: Array | str,
        access: Literal["read", "write", "none"],
        *,
        user: str | int | None = None,
        group: str | int | None = None,
    ) -> None:
        """Grants access to either a user or a group."""
        grantee = {key: who for key, who in (("user", user), ("group", group)) if who is not None}
        self._request("share", self._name_of(array), access, flags=0, **grantee)

    def checkpoint(self, array: Array | str | None = None) -> int:
        """Writes a durable array to disk, or all. Gives how many had changed."""
        names = [] if array is None else [self._name_of(array)]
        return int(self._request("checkpoint", *names)["written"])

    def accept(self, array: Array | str, *, restore: bool = False) -> None:
        """Lets an interrupted array be used as it is, or with `restore` as at its checkpoint."""
        self._request("accept", self._name_of(array), flags=_native.RESTORE if restore else 0)

    def free(self, *arrays: Array | str) -> None:
        for array in arrays:
            self._request("free", self._name_of(array))

    def describe(self, array: Array | str) -> dict[str, Any]:
        return dict(self._request("describe", self._name_of(array)))

    def list(self, *, all: bool = False) -> builtins.list[dict[str, Any]]:
        """The descriptions of the user's arrays; with `all`, also of those shared with them."""
        return builtins.list(self._request("list", flags=_native.ALL if all else 0))

    def status(self) -> dict[str, Any]:
        """The daemon's counters."""
        return dict(self._request("status"))

    def hello(self) -> dict[str, Any]:
        """The daemon's release, devices, limits and methods."""
        return dict(self._request("hello"))


def _capsule_of(data: object) -> object:
    """A handle is fetched, since exporting it would move the array and need write access."""
    return capsule_of(np.asarray(data) if isinstance(data, View) else data)
