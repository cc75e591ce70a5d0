"""A connection, and a method for each request."""

from __future__ import annotations

import builtins
import contextlib
import functools
import operator
import os
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Literal, SupportsIndex, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from cxclient import _native, _operations
from cxclient._array import Array, reachable, wrap
from cxclient._errors import InvalidError
from cxclient._namespace import MainNamespace
from cxclient._session import Session
from cxclient._storage import UNNAMED
from cxclient._symbolic import concrete
from cxclient._text import names_in
from cxclient._transfer import Arguments, is_on_gpu, stage, upload
from cxclient._values import (
    Bounds,
    Op,
    bounds_flag,
    capsule_of,
    cast,
    may_wrap,
    storage_options,
    unmasked,
)

Result = TypeVar("Result")

_PLAIN = (bool, int, float, complex)

_clients: weakref.WeakKeyDictionary[Client, None] = weakref.WeakKeyDictionary()  # oldest first


def _after_fork() -> None:
    for client in _clients:
        client._session.start_afresh()


os.register_at_fork(after_in_child=_after_fork)


def connect(socket: str | os.PathLike[str] | None = None) -> Client:
    """Without `socket`: $CXD_SOCKET if set; else the user's socket, then the system's."""
    return Client(socket)


def open_clients() -> builtins.list[Client]:
    """The newest first."""
    return [client for client in builtins.list(_clients)[::-1] if not client._session.closed]


def shared_client(socket: str | None) -> Client:
    return next((each for each in open_clients() if each.socket == socket), None) or Client(socket)


class Client:
    """A connection to cxd. Threads take turns on it, and a forked child gets one of its own."""

    def __init__(self, socket: str | os.PathLike[str] | None = None) -> None:
        given = os.environ.get("CXD_SOCKET") or None if socket is None else socket
        self.socket = None if given is None else os.fspath(given)
        self._session = Session(self.socket)
        _clients[self] = None

    def _call(self, function: Callable[..., Result], *arguments: object) -> Result:
        with self._session.lock:
            self._session.settle()
            return self._session.call(function, *arguments)

    def _request(self, method: str, *words: str, flags: int = 0, **fields: object) -> Any:
        return self._call(_native.request, method, fields, flags, *words)

    def _free_spares(self, even_mapped: bool = False) -> None:
        with self._session.lock:
            self._session.flush(wait=True)
            self._session.free_spares(lambda spare: even_mapped or not spare.tensor)

    def _bind(
        self, used: frozenset[str], written: Iterable[str], args: Any, keywords: dict[str, Any]
    ) -> Arguments:
        """Sends what was put off. Views are passed as copies."""
        session = self._session
        if args is not None and not isinstance(args, Mapping):
            args, keywords = None, keywords | {"args": args}
        if not used.issuperset(keywords):
            raise TypeError(f"the text does not use the argument {min(keywords.keys() - used)!r}")
        values = (
            {name: args[name] for name in args if name in used} | keywords if args else keywords
        )
        device, has_tensors = None, False
        for name, value in values.items():
            if type(value) is not Array:
                has_tensors = has_tensors or (type(value) not in _PLAIN and is_on_gpu(value))
                continue
            values[name] = array = reachable(self, value)
            if array._layout and name in written:
                raise InvalidError(
                    f"{name!r} is a view: to write it, subscript its array in the text"
                )
            values[name] = array.copy() if array._layout else array
        if has_tensors:
            arrays = (value for value in values.values() if type(value) is Array)
            names = [value for value in values.values() if isinstance(value, str)]
            names += sorted(used - values.keys(), key=lambda name: name not in written)
            device = next((array.device for array in arrays), None) or session.device_of(names)
        session.before_write()
        arguments = Arguments(session, device)
        for name, value in values.items():
            if type(value) in _PLAIN:
                arguments.fields[name] = value
            elif type(value) is Array:
                arguments.bind(name, value._follows or value._storage)
            else:
                arguments.bind(name, concrete(value))
        return arguments

    def _name_of(self, array: Array | str) -> str:
        if not isinstance(array, Array):
            return array
        array = reachable(self, array)
        if array._layout or not array.name:
            raise InvalidError("this takes a whole named array: `put` gives a copy a name")
        return array.name

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Results with no name go, as do names that start with `_`; exported tensors stay."""
        with self._session.lock:
            self._session.closed, self._session.link = True, None
            self._session.forget()

    def reconnect(self) -> None:
        """Opens the connection again, and then raises UnconfirmedError if writes are in doubt."""
        with self._session.lock:
            self._session.forget()
            self._session.request("reconnect")

    def sync(self) -> None:
        """Waits until all earlier work is done."""
        with self._session.lock:
            self._session.flush()
            self._session.named.clear()
            self._session.confirm()

    @contextlib.contextmanager
    def batch(self) -> Iterator[None]:
        """Within it, writes do not wait. Its end does, and raises any failure."""
        session = self._session
        with session.lock:
            lock, is_outermost = session.lock, not session.in_batch
            try:
                if is_outermost:
                    session.in_batch = True
                    session.post(_native.request, "batch_begin", {}, 0)
                yield
            finally:
                if is_outermost and session.lock is lock:  # a fork has ended the batch already
                    session.in_batch = False
                    if session.link:
                        try:
                            session.flush()
                        finally:
                            session.post(_native.request, "batch_end", {}, 0)
            self.sync()

    @functools.cached_property
    def xp(self) -> Any:
        """The Array API namespace, such as `xp.zeros(3)`."""
        return MainNamespace(self)

    def asarray(
        self,
        data: Any,
        /,
        dtype: DTypeLike | None = None,
        *,
        device: str | None = None,
        copy: bool | None = None,
    ) -> Array:
        """An array with no name, which is freed when it is collected."""
        session, wanted = self._session, None if dtype is None else np.dtype(dtype)
        with session.lock:
            if type(data) is Array:
                array = reachable(self, data)._fixed()
                is_here = device in (None, array._type.device)
                dtype = array._type.dtype if wanted is None else wanted
                if is_here and (copy is not False or dtype == array._type.dtype):
                    made = array.astype(dtype, copy=bool(copy) or array._is_scalar)
                    made._is_scalar = False
                    return made
                data = data if copy is False else np.asarray(data)
            if copy is False:
                raise ValueError("this takes a copy")
            if isinstance(data, np.ndarray) or not hasattr(data, "__dlpack__"):
                data = np.asarray(unmasked(concrete(data)), wanted)
            sent = upload(session, data, device or session.devices()[0], inline=session.tracing)
            dtype = sent._type.dtype if wanted is None else wanted
            if session.tracing or sent._storage.tensor or dtype != sent._type.dtype:
                sent = _operations.converted(session, sent, dtype)
            return wrap(self, sent)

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
        self._free_spares()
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
        whole = name.partition("[")[0].partition(".")[0].strip()
        with self._session.lock:
            self._free_spares()
            if may_wrap(data) and (whole != name or options.get("dtype") == "int32"):
                data = cast(data, np.dtype(options.get("dtype") or Array(self, whole).dtype))
            if not (whole == name and replace and self._put_within_daemon(name, data, options)):
                data = np.asarray(data) if isinstance(data, Array) else data
                self._call(_native.put, name, capsule_of(data), options, 0)
        return Array(self, whole)

    def _put_within_daemon(self, name: str, data: Any, options: dict[str, Any]) -> bool:
        """For an array or a GPU's tensor, which need not pass through the host."""
        session = self._session
        if isinstance(data, Array) and data.client is self:
            source = data
        elif isinstance(data, Array) or not is_on_gpu(data):
            return False
        elif staged := stage(session, data, options.get("device") or session.devices()[0]):
            source = wrap(self, staged)
        else:
            return False
        kept = {"device": session.devices()[0], "order": "C", "pad": 0, "durable": False}
        if name in self:
            kept = {key: value for key, value in self.describe(name).items() if key in kept}
            kept |= {"layout": layout} if (layout := self.describe(name)["layout"]) else {}
        if "layout" in kept and "complex" not in options.get("dtype", source.dtype.name):
            del kept["layout"]
        options = {key: value for key, value in (kept | options).items() if key != "replace"}
        if options == kept and kept["device"] == source.device:
            self.eval("target = source", target=name, source=source)
        else:
            copy = source.copy()
            session.flush()
            self._request("convert", copy._storage.name, flags=0, into=name, **options)
        return True

    def __getitem__(self, name: str) -> Array:
        """The handle of an array that exists; `name@user` for one that another user shares."""
        self.describe(name)
        return Array(self, name)

    def __contains__(self, name: str) -> bool:
        with self._session.lock:
            self.sync()  # or the failure of a batch's write could pass for the answer
            try:
                self.describe(name)
            except (KeyError, PermissionError):
                return False
        return True

    def __iter__(self) -> Iterator[str]:
        return (description["name"] for description in self.list())

    def eval(
        self,
        text: str,
        /,
        *,
        bounds: Bounds = "raise",
        reproducible: bool = False,
        args: Mapping[str, object] | None = None,
        **arguments: object,
    ) -> None:
        """Runs statements. An argument is a number, a tensor, an array, or an array's name."""
        flags = bounds_flag(bounds) | (_native.REPRODUCIBLE if reproducible else 0)
        with self._session.lock:
            bound = self._bind(*names_in(text), args, arguments)
            self._session.named.clear()
            bound.write("eval", flags, text)

    def scatter(
        self,
        op: Op,
        target: str,
        values: str,
        /,
        *,
        bounds: Bounds = "raise",
        reproducible: bool = False,
        args: Mapping[str, object] | None = None,
        **arguments: object,
    ) -> str | None:
        """`numpy.ufunc.at`, of two expressions. Gives the strategy that ran, or in a batch None."""
        if not isinstance(values, str):
            raise TypeError('`values` is text: write "1", or "v" with the argument v=…')
        flags = bounds_flag(bounds) | (_native.REPRODUCIBLE if reproducible else 0)
        with self._session.lock:
            used, written = names_in(target)
            bound = self._bind(used | names_in(values).used, written, args, arguments)
            reply = bound.write("scatter", flags, op, target, values)
        return str(reply["strategy"]) if reply else None

    def fetch(
        self,
        expression: str | Array,
        /,
        *,
        bounds: Bounds = "raise",
        args: Mapping[str, object] | None = None,
        **arguments: object,
    ) -> NDArray[Any]:
        """The expression's value, as a new NumPy array."""
        if isinstance(expression, Array):
            return np.asarray(expression)
        with self._session.lock:
            self._session.before_read()
            bound = self._bind(names_in(expression).used, (), args, arguments)
            return bound.fetch(expression, bounds_flag(bounds))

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
        self._free_spares()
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

    def checkpoint(self, array: Array | str | None = None, *more: Array | str) -> int:
        """Writes durable arrays to disk, or all, as of one moment. Gives how many had changed."""
        if more and array is not None:
            names = {str(place): self._name_of(each) for place, each in enumerate((array, *more))}
            return int(self._call(_native.request, "checkpoint_set", names, 0)["written"])
        words = [] if array is None else [self._name_of(array)]
        return int(self._request("checkpoint", *words)["written"])

    def accept(self, array: Array | str, *, restore: bool = False) -> None:
        """Lets an interrupted array be used as it is, or with `restore` as at its checkpoint."""
        self._request("accept", self._name_of(array), flags=_native.RESTORE if restore else 0)

    def free(self, *arrays: Array | str) -> None:
        for array in arrays:
            self._request("free", self._name_of(array))

    def describe(self, array: Array | str) -> dict[str, Any]:
        if isinstance(array, Array) and not array.name and array.client is self:
            self.sync()
            array = array._storage.name
        return dict(self._request("describe", self._name_of(array)))

    def list(self, *, all: bool = False) -> builtins.list[dict[str, Any]]:
        """The descriptions of the user's arrays; with `all`, also of those shared with them."""
        listed = self._request("list", flags=_native.ALL if all else 0)
        return [each for each in listed if not each["name"].startswith(UNNAMED)]

    def status(self) -> dict[str, Any]:
        """The daemon's counters."""
        self._free_spares(even_mapped=True)
        return dict(self._request("status"))

    def jobs(self) -> builtins.list[dict[str, Any]]:
        """The requests that are running or waiting. It is answered while another thread waits."""
        with Client(self.socket) as second:
            return builtins.list(second._request("jobs"))

    def cancel(self, id: int, *, force: bool = False) -> bool:
        """Ends a job. False means that it is writing in place, and runs on unless forced."""
        with Client(self.socket) as second:
            flags = _native.FORCE if force else 0
            return bool(second._request("cancel", flags=flags, id=operator.index(id))["ended"])

    def hello(self) -> dict[str, Any]:
        """The daemon's release, devices, limits and methods."""
        return dict(self._request("hello"))
