"""The array type: a named array, a view of one, or a result with no name."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.typing import DTypeLike, NDArray

from cxclient import _indexing, _layout, _operations, _sharing, _writes
from cxclient._errors import Error, InvalidError
from cxclient._layout import Layout
from cxclient._operations import layout_of
from cxclient._printing import abridged
from cxclient._storage import UNNAMED, Resident, Storage
from cxclient._transfer import fetch

if TYPE_CHECKING:
    from cxclient._client import Client
    from cxclient._updates import Indexer

    def _unary(self: Any) -> Any: ...
    def _binary(self: Any, other: Any) -> Any: ...


API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")
# Methods that are NumPy's functions of the same name.
_FUNCTIONS = frozenset(
    "all any argmax argmin argsort clip conj conjugate cumprod cumsum diagonal dot max mean min "
    "nonzero prod repeat round searchsorted std sum take trace var".split()
)


class Array(Resident):
    """`Array(client, name)` follows that name: it shows whichever array has it."""

    __slots__ = ("__weakref__", "_follows", "_is_scalar", "client")
    __array_priority__ = 100
    __cxd_array__ = True
    __hash__ = None  # type: ignore[assignment]

    if TYPE_CHECKING:  # _operators.py adds these
        __add__ = __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __pow__ = _binary
        __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rfloordiv__ = __rmod__ = _binary
        __and__ = __or__ = __xor__ = __lshift__ = __rshift__ = __matmul__ = __rpow__ = _binary
        __rand__ = __ror__ = __rxor__ = __rlshift__ = __rrshift__ = __rmatmul__ = _binary
        __lt__ = __le__ = __gt__ = __ge__ = __eq__ = __ne__ = _binary
        __neg__ = __pos__ = __invert__ = __abs__ = __int__ = __float__ = __complex__ = _unary

    def __init__(self, client: Client, name: str) -> None:
        self.client, self._layout = client, None
        self._follows: str | None = name
        self._is_scalar = False  # NumPy would give a scalar, which `+=` replaces and does not write

    def _fixed(self) -> Array:
        """With the type that the name has now. The caller holds the client's lock."""
        if self._follows:
            self._storage = self.client._session.look_up(self._follows)
            self._type = self._storage.type
        return self

    def _read(self, attribute: str) -> Any:
        session = self.client._session
        with session.lock:
            if self._follows and session.is_idle:
                session.named.pop(self._follows, None)
            return getattr(self._fixed()._type, attribute)

    def _derive(self, change: Callable[[Layout], Layout]) -> Array:
        with self.client._session.lock:
            made = _operations.view(self._fixed(), change(layout_of(self)))
            return wrap(self.client, made, self._is_scalar)

    @property
    def name(self) -> str | None:
        """Of the array that this is, or is a view of."""
        name = self._follows or self._storage.name
        return name if name and not name.startswith(UNNAMED) else None

    @property
    def description(self) -> dict[str, Any]:
        """All that the daemon says of the whole array: layout, owner, grants and so on."""
        return self.client.describe(self.name or self)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._read("shape")  # type: ignore[no-any-return]

    @property
    def dtype(self) -> np.dtype[Any]:
        """What it is read as. For half precision, which NumPy lacks, that is complex64."""
        return self._read("dtype")  # type: ignore[no-any-return]

    @property
    def device(self) -> str:
        return str(self._read("device"))

    ndim = property(lambda self: len(self.shape))
    size = property(lambda self: math.prod(self.shape))
    itemsize = property(lambda self: self.dtype.itemsize)
    nbytes = property(lambda self: self._read("bytes"))

    def __len__(self) -> int:
        shape = self.shape
        if not shape:
            raise TypeError("an array with no axes has no length")
        return shape[0]

    # Reading

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("fetching makes a copy: numpy.from_dlpack maps the array itself")
        with self.client._session.lock:
            return np.asarray(fetch(self.client._session, "{}", [self._follows or self]), dtype)

    def __bool__(self) -> bool:
        return bool(np.asarray(self) if self.size == 1 else _layout.stand_in(self.shape))

    def __index__(self) -> int:
        stand_in = _layout.stand_in(self.shape, self.dtype)
        return operator.index(stand_in) or operator.index(np.asarray(self))

    def __iter__(self) -> Iterator[Any]:
        """Rows are views. The elements of a vector are fetched together."""
        if self.ndim == 1 and not self.client._session.tracing:
            return iter(np.asarray(self))
        return (self[row] for row in range(len(self)))

    def __contains__(self, value: object) -> bool:
        return bool((self == value).any())

    def __str__(self) -> str:
        return abridged(self, str)

    def __repr__(self) -> str:
        name = f" {self.name!r}" if self.name else ""
        try:
            return f"<cxclient.Array{name}: {abridged(self, repr)}>"
        except (Error, TypeError):
            return f"<cxclient.Array{name}>"

    def __format__(self, form: str) -> str:
        return format(np.asarray(self), form) if form else str(self)

    # Subscripts and views

    def __getitem__(self, key: object) -> Array:
        session = self.client._session
        with session.lock:
            source = self.copy() if self._is_scalar else self._fixed()
            chosen = _indexing.select(session, source, adopt_key(self.client, key))
            return wrap(self.client, _indexing.read(session, chosen), chosen.is_element)

    def __setitem__(self, key: object, value: object) -> None:
        client, session = self.client, self.client._session
        with session.lock:
            if not _writes.assign_by_name(session, self._follows, key, value):
                value = adopt(client, value)
                _indexing.write(session, self._fixed(), adopt_key(client, key), value)

    @property
    def at(self) -> Indexer:
        """`a.at[i].add(v)` is `numpy.add.at(a, i, v)`: in place, and every duplicate counts."""
        return _dispatch().Indexer(self)  # type: ignore[no-any-return]

    def _part(self, part: str) -> Array:
        with self.client._session.lock:
            return wrap(self.client, _operations.part(self._fixed(), part), self._is_scalar)

    real = property(lambda a: a._part("real"), lambda a, v: a._part("real").__setitem__(..., v))
    imag = property(lambda a: a._part("imag"), lambda a, v: a._part("imag").__setitem__(..., v))
    T = property(lambda self: self.transpose())
    mT = property(lambda self: self.swapaxes(-1, -2))

    def transpose(self, *axes: Any) -> Array:
        given = axes[0] if len(axes) == 1 else axes or None

        def change(layout: Layout) -> Layout:
            rank = len(layout.shape)
            order = range(rank)[::-1] if given is None else normalize_axis_tuple(given, rank)
            if len(order) != rank:
                raise ValueError("axes don't match array")
            return _layout.transpose(layout, order)

        return self._derive(change)

    def swapaxes(self, axis1: int, axis2: int) -> Array:
        order = list(range(self.ndim))
        i, j = (normalize_axis_index(axis, len(order)) for axis in (axis1, axis2))
        order[i], order[j] = j, i
        return self.transpose(order)

    def reshape(self, *shape: Any, order: str = "C", copy: bool | None = None) -> Array:
        given = shape[0] if len(shape) == 1 and np.iterable(shape[0]) else shape
        wanted = tuple(map(operator.index, given))
        if _is_fortran(order):
            return self.T.reshape(wanted[::-1], copy=copy).T  # type: ignore[no-any-return]
        with self.client._session.lock:
            wanted = _layout.reshaped(self._fixed()._type.shape, wanted)
            copy = True if self._is_scalar and copy is None else copy
            return wrap(self.client, _operations.reshaped(self.client._session, self, wanted, copy))

    def ravel(self, order: str = "C") -> Array:
        with self.client._session.lock:
            source = self.T if _is_fortran(order) else self._fixed()
            layout = layout_of(source)
            is_view = layout.is_contiguous and source._type.dtype == source._storage.type.dtype
            return source.reshape(-1, copy=None if is_view else True)

    def flatten(self, order: str = "C") -> Array:
        return self.reshape(-1, order=order, copy=True)

    def squeeze(self, axis: Any = None) -> Array:
        return self.reshape(_layout.stand_in(self.shape).squeeze(axis).shape)

    # Copies

    def astype(self, dtype: DTypeLike, *, casting: Any = "unsafe", copy: bool = True) -> Array:
        with self.client._session.lock:
            before, dtype = self._fixed()._type.dtype, np.dtype(dtype)
            if casting != "unsafe":
                np.empty(0, before).astype(dtype, casting=casting)
            if before == dtype and not copy:
                return self
            made = _operations.converted(self.client._session, self, dtype)
            return wrap(self.client, made, self._is_scalar)

    def copy(self, order: str = "C") -> Array:
        with self.client._session.lock:
            return self.astype(self._fixed()._type.dtype)

    def __copy__(self) -> Array:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Array:
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        """Refers to an array that other connections can reach, and holds any other's values."""
        name, socket = self.name, self.client.socket
        if not name or name.startswith("_"):
            return _dispatch().unpickle, (socket, np.asarray(self))
        if self._follows:
            return _dispatch().unpickle, (socket, name)
        types = [(each.shape, each.dtype, each.device) for each in (self._storage.type, self._type)]
        return _dispatch().unpickle, (socket, name, self._storage.argument, types, layout_of(self))

    def to_device(self, device: str, /, *, stream: None = None) -> Array:
        return self if device == self.device else self.client.asarray(self, device=device)

    def fill(self, value: object) -> None:
        self[...] = value

    def sort(self, *arguments: Any, **options: Any) -> None:
        self[...] = np.sort(self, *arguments, **options)

    # NumPy's protocols

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        return _dispatch().function(self.client, function, arguments, options)

    def __array_namespace__(self, /, *, api_version: str | None = None) -> Any:
        if api_version and api_version not in API_VERSIONS:
            raise ValueError(f"the Array API's versions are {', '.join(API_VERSIONS)}")
        return self.client.xp

    def __getattr__(self, name: str) -> Any:
        if name in _FUNCTIONS:
            return functools.partial(getattr(np, name), self)
        if name.startswith("_") or not callable(getattr(np.ndarray, name, None)):
            raise AttributeError(f"'cxclient.Array' object has no attribute {name!r}")
        return functools.partial(_dispatch().on_host_method, name, self)

    def __dlpack_device__(self) -> tuple[int, int]:
        with self.client._session.lock:
            return _sharing.locate(self.client._session, self._fixed())

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Maps the resident memory. No stream need wait, since earlier requests are then done."""
        with self.client._session.lock:
            self.client._session.settle()
            return _sharing.export(
                self.client._session, self._fixed(), max_version, dl_device, copy
            )

    # As the client's methods

    def convert(self, **options: Any) -> Array:
        return self.client.convert(self, **options)

    def share(self, access: Literal["read", "write", "none"], **grantee: str | int) -> None:
        self.client.share(self, access, **grantee)

    def checkpoint(self) -> int:
        return self.client.checkpoint(self)

    def accept(self, *, restore: bool = False) -> None:
        self.client.accept(self, restore=restore)

    def free(self) -> None:
        self.client.free(self)


@functools.cache
def _dispatch() -> Any:
    """NumPy's functions are built on arrays, so they are imported later."""
    from cxclient import _functions

    return _functions


def _is_fortran(order: str) -> bool:
    if order not in ("C", "F", None):
        raise InvalidError(f"a resident array is counted in order 'C' or 'F', not {order!r}")
    return order == "F"


def wrap(client: Client, state: Resident | Storage, may_be_scalar: bool = False) -> Array:
    array = Array.__new__(Array)
    if isinstance(state, Storage):
        array._storage, array._layout, array._type = state, None, state.type
    else:
        array._storage, array._layout, array._type = state._storage, state._layout, state._type
    array.client, array._follows = client, None
    array._is_scalar = may_be_scalar and not array._type.shape
    return array


def reachable(client: Client, array: Array) -> Array:
    """The same array, as `client` reaches it."""
    if array.client is client:
        return array
    name = array.name
    if not name or name.startswith("_") or array.client.socket != client.socket:
        raise InvalidError(f"{name or 'this'!r} is an array of another daemon or connection")
    return Array(client, name) if array._follows else wrap(client, array)


def adopt(client: Client, value: Any) -> Any:
    return reachable(client, value)._fixed() if type(value) is Array else value


def adopt_key(client: Client, key: Any) -> tuple[Any, ...]:
    return tuple(adopt(client, item) for item in (key if isinstance(key, tuple) else (key,)))
