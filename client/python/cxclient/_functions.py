"""NumPy's functions on arrays: a call in the daemon's text, or else on a copy on the host."""

from __future__ import annotations

import operator
import re
import sys
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from cxclient import _definitions, _operations, _writes
from cxclient._array import Array, wrap
from cxclient._errors import HostCopyWarning
from cxclient._layout import Layout, stand_in
from cxclient._operators import apply, operands_of
from cxclient._storage import Storage, resident, type_of
from cxclient._symbolic import concrete, value_of
from cxclient._typing import RefusedError, call_type, device_of
from cxclient._updates import Indexer as Indexer
from cxclient._values import DTYPES

if TYPE_CHECKING:
    from cxclient._client import Client

Options = dict[str, Any]

# The others of numpy.linalg mean something else than the daemon's functions of their names.
_LINALG = frozenset(["matmul", "matrix_transpose", "norm", "tensordot", "vecdot"])
_SHAPED_BY_DATA = frozenset(["argwhere", "flatnonzero"])
_INDEXED_BY_DATA = frozenset(["take", "take_along_axis"])
_IDLE_OPTIONS = {"out": None, "order": "C", "subok": True, "where": True, "dtype": None}
_REDUCTIONS = {
    ("reduce", np.add): np.sum,
    ("reduce", np.multiply): np.prod,
    ("reduce", np.minimum): np.min,
    ("reduce", np.maximum): np.max,
    ("reduce", np.logical_and): np.all,
    ("reduce", np.logical_or): np.any,
    ("accumulate", np.add): np.cumsum,
    ("accumulate", np.multiply): np.cumprod,
}
_SCATTERS = {getattr(np, name): op for op, name in _writes.UFUNCS.items()}


def _mapped(function: Callable[[Any], Any], value: Any, kind: type) -> Any:
    """Applies it to each `kind` within tuples, lists and dictionaries."""
    if isinstance(value, kind):
        return function(value)
    if type(value) is dict:
        return {key: _mapped(function, item, kind) for key, item in value.items()}
    if isinstance(value, tuple | list):
        items = [_mapped(function, item, kind) for item in value]
        return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
    return concrete(value)


def _read_only_copy(array: Array) -> Any:
    copy = np.asarray(array)
    copy.flags.writeable = False
    return copy


def on_host(client: Client, name: str, function: Any, arguments: Any, options: Options) -> Any:
    """Array results go back to the daemon."""

    def send_back(result: Any) -> Any:
        if result.dtype not in DTYPES or type(result) is np.ma.MaskedArray:
            return result
        array = client.asarray(result, device=devices[0] if devices else None)
        array._is_scalar = isinstance(result, np.generic)
        is_writable = array._is_scalar or result.flags.writeable
        return array if is_writable else _definitions.read_only(array)

    devices: list[str] = []
    _mapped(lambda array: devices.append(array.device), (arguments, options), Array)
    arguments, options = _mapped(_read_only_copy, (arguments, options), Array)
    result = function(*arguments, **options)
    if ("warned", name) not in client._session.facts:
        level, frame = 1, sys._getframe()
        while frame.f_back and frame.f_globals.get("__package__") == __package__:
            level, frame = level + 1, frame.f_back
        message = f"cxd lacks {name}, or this use of it: it runs on a copy on the host"
        warnings.warn(message, HostCopyWarning, level)
        client._session.facts["warned", name] = True
    return _mapped(send_back, result, np.ndarray | np.generic)  # type: ignore[arg-type]


def on_host_method(name: str, array: Array, /, *arguments: Any, **options: Any) -> Any:
    if name in ("resize", "setflags"):  # which a read-only array allows
        raise TypeError(f"a resident array has no {name}")
    method = getattr(np.ndarray, name)
    return on_host(array.client, f"ndarray.{name}", method, (array, *arguments), options)


def _refused(client: Client, function: Any, arguments: Any, options: Options) -> Any:
    """NumPy raises any error of shape or dtype before a copy is made for it."""
    blank = _mapped(lambda a: stand_in(a.shape, a.dtype), (arguments, options), Array)
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        function(*blank[0], **blank[1])
    return on_host(client, function.__name__, function, arguments, options)


class _Call:
    """A call's template. Whatever may decide a shape is spelt out, and the rest are operands."""

    def __init__(self, name: str, arguments: Any, options: Options) -> None:
        self.values: list[Any] = []
        self._name = name
        texts = [self._text(value) for value in arguments]
        for key, value in options.items():
            if not key.isidentifier():
                raise RefusedError
            texts.append(f"{key}={self._text(np.dtype(value) if key == 'dtype' else value)}")
        self.template = f"{name}({', '.join(texts)})"

    def _text(self, value: Any) -> str:
        if isinstance(value, _definitions.Operand):
            value = value.value
        elif (text := self._literal(value)) is not None:
            return text
        self.values.append(value)
        return "{}"

    def _literal(self, value: Any) -> str | None:
        plain = value_of(value)
        if plain is None or isinstance(plain, bool | np.bool_):
            return str(concrete(value))
        if isinstance(plain, int | np.integer):
            return str(operator.index(value))
        if isinstance(plain, float | np.floating) and self._name == "arange":
            return repr(float(value))
        if isinstance(plain, np.dtype | type):
            if np.dtype(plain) not in DTYPES:
                raise RefusedError
            return f"'{np.dtype(plain)}'"
        if isinstance(plain, str):
            if not re.fullmatch(r"[\w ,.>-]*", plain, re.ASCII):
                raise RefusedError
            return f"'{plain}'"
        if isinstance(plain, tuple | list | range) and not _is_table(plain):
            items = "".join(self._text(item) + ", " for item in plain)
            is_array = plain and not isinstance(plain, tuple) and "{}" not in items
            return f"[{items}]" if is_array else f"({items})"
        return None


def _is_table(values: Any) -> bool:
    """Whether a sequence is an array's elements, rather than arrays, axes or a shape."""
    if any(isinstance(item, tuple | list) or hasattr(item, "__dlpack__") for item in values):
        return all(isinstance(item, list) and _is_table(item) for item in values)
    is_whole = all(isinstance(item, int | np.integer) for item in values)
    return not is_whole or len(values) > 32


def call(client: Client, name: str, /, *arguments: Any, **options: Any) -> Array:
    """Of the daemon's function. Raises RefusedError."""
    session, device = client._session, options.pop("device", None)
    spelt = _Call(name, arguments, options)
    with session.lock:
        operands = operands_of(client, spelt.values, device)
        device = device_of(session, operands, device)
        if name in _SHAPED_BY_DATA or (name == "repeat" and len(operands) > 1):
            (result,) = _operations.compute_now(session, spelt.template, operands, device, None)
            return wrap(client, result)
        type = call_type(session, spelt.template, operands, device)
        storage = session.record(spelt.template, operands, type, False, name in _INDEXED_BY_DATA)
        return wrap(client, storage, any(isinstance(each, Array) for each in operands))


def _store(out: Any, result: Any, where: Any = True, casting: str = "same_kind") -> Any:
    if np.broadcast_shapes(result.shape, out.shape) != out.shape:
        raise ValueError(f"a result of shape {result.shape} does not fit `out`, of {out.shape}")
    np.empty(0, result.dtype).astype(out.dtype, casting=casting)  # type: ignore[call-overload]
    if result.dtype.kind == "c" and out.dtype.kind not in "bc":
        result = result.real
    result = result.astype(out.dtype, copy=False) if where is not True else result
    out[...] = result if where is True else np.where(where, result, out)
    return out


def function(client: Client, func: Any, arguments: Any, options: Options) -> Any:
    options = {
        key: value
        for key, value in options.items()
        if value is not np._NoValue and not (key in _IDLE_OPTIONS and value is _IDLE_OPTIONS[key])
    }
    if "out" in options:
        out = options.pop("out")
        return _store(out, function(client, func, arguments, options))
    module, name = getattr(func, "__module__", None) or "numpy", func.__name__
    is_numpys = module in ("numpy", "numpy.fft") or (module == "numpy.linalg" and name in _LINALG)
    try:
        if is_numpys and name in _definitions.DEFINED:
            with client._session.lock:
                return _definitions.DEFINED[name](client, *arguments, **options)
        if is_numpys and name in client._session.functions():
            return call(client, name, *arguments, **options)
    except RefusedError:
        return _refused(client, func, arguments, _without_device(options))
    return on_host(client, func.__name__, func, arguments, _without_device(options))


def _without_device(options: Options) -> Options:
    return {key: value for key, value in options.items() if key != "device"}


def other_ufunc(client: Client, ufunc: np.ufunc, inputs: Any) -> Any:
    """One that is not elementwise, has several results, or was refused."""
    if ufunc is np.divmod:
        return apply(client, np.floor_divide, inputs), apply(client, np.remainder, inputs)
    if ufunc.signature and getattr(np, ufunc.__name__, None) is ufunc:
        return function(client, ufunc, inputs, {})
    few = [_mapped(lambda a: np.zeros(0, a.dtype), value, Array | np.ndarray) for value in inputs]  # type: ignore[arg-type]
    ufunc(*few)
    return on_host(client, ufunc.__name__, ufunc, inputs, {})


def ufunc_method(client: Client, ufunc: Any, method: str, inputs: Any, options: Options) -> Any:
    name = f"{ufunc.__name__}.{method}".removesuffix(".__call__")
    if method == "at" and isinstance(inputs[0], Array):
        if ufunc not in _SCATTERS:
            raise NotImplementedError(f"cxd lacks {name}, and a copy on the host cannot be written")
        return getattr(inputs[0].at[inputs[1]], _SCATTERS[ufunc])(inputs[2])
    if "out" in options and ufunc.nout == 1:
        (out,), rest = options["out"], {key: options[key] for key in options if key != "out"}
        mask = rest.pop("where", True) if method == "__call__" else True
        casting = rest.pop("casting", "same_kind")
        return _store(out, getattr(ufunc, method)(*inputs, **rest), mask, casting)
    if (method, ufunc) in _REDUCTIONS:
        return function(client, _REDUCTIONS[method, ufunc], inputs, {"axis": 0} | options)
    if method == "outer" and not options and not ufunc.signature:
        first, second = map(client.asarray, inputs)
        return ufunc(first[(..., *[None] * second.ndim)], second)
    if method == "__call__" and ufunc.signature:
        return function(client, ufunc, inputs, options)
    if method == "__call__" and options.keys() == {"dtype"} and ufunc.nout == 1:
        dtype = np.dtype(options["dtype"]) if options["dtype"] else None
        if dtype is None or (
            dtype in DTYPES and f"{dtype.char * ufunc.nin}->{dtype.char}" in ufunc.types
        ):
            for value in inputs if dtype else ():
                _operations.check_cast(np.result_type(value), dtype)
            return ufunc(*(client.asarray(value, dtype) if dtype else value for value in inputs))
    return on_host(client, name, getattr(ufunc, method), inputs, options)


def unpickle(socket: str | None, source: Any, *view: Any) -> Array:
    from cxclient._client import shared_client

    client = shared_client(socket)
    if not isinstance(source, str):
        return client.asarray(source)
    if not view:
        return Array(client, source)
    argument, (stored, shown), layout = view
    assert isinstance(layout, Layout)
    whole = resident(Storage(type_of(*stored), None, source, argument))
    return wrap(client, _operations.view(whole, layout, shown[1]))
