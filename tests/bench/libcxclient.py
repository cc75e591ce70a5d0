"""The part of libcxclient that the benchmarks use, through ctypes."""

import ctypes
import functools
import os
from collections.abc import Callable
from ctypes import POINTER, byref, c_char_p, c_int, c_int64, c_size_t, c_uint, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

from inputs import Array

BUILD = Path(os.environ.get("CXD_BUILD", Path(__file__).resolve().parents[2] / "build")).resolve()

CX_NO_WAIT, CX_REPRODUCIBLE, CX_REPLACE = 1 << 0, 1 << 4, 1 << 5
CX_FIELD_INTEGER, CX_FIELD_TEXT = 1, 4

Options = dict[str, str | int]


class CxError(Exception):
    pass


class CxArray(ctypes.Structure):
    _fields_ = (
        ("dtype", c_char_p),
        ("rank", c_int),
        ("shape", POINTER(c_int64)),
        ("data", c_void_p),
        ("bytes", c_size_t),
    )


class CxValue(ctypes.Union):
    _fields_ = (("integer", c_int64), ("text", c_char_p), ("array", CxArray))


class CxField(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("kind", c_int), ("value", CxValue))


# The result's type, then the arguments'.
SIGNATURES: dict[str, tuple[Any, ...]] = {
    "cx_connect": (c_int, c_char_p, POINTER(c_void_p)),
    "cx_close": (c_int, c_void_p),
    "cx_error": (c_char_p, c_void_p),
    "cx_hello": (c_int, c_void_p),
    "cx_sync": (c_int, c_void_p),
    "cx_list": (c_int, c_void_p, c_uint),
    "cx_counters": (c_int, c_void_p),
    "cx_jobs": (c_int, c_void_p),
    "cx_cancel": (c_int, c_void_p, c_int64, c_uint),
    "cx_batch_begin": (c_int, c_void_p),
    "cx_batch_end": (c_int, c_void_p),
    "cx_alloc": (c_int, c_void_p, c_char_p, c_int, POINTER(c_int64), c_void_p, c_uint),
    "cx_put": (c_int, c_void_p, c_char_p, POINTER(CxArray), c_void_p, c_uint),
    "cx_eval": (c_int, c_void_p, c_char_p, c_void_p, c_uint),
    "cx_convert": (c_int, c_void_p, c_char_p, c_void_p, c_uint),
    "cx_scatter": (c_int, c_void_p, c_char_p, c_char_p, c_char_p, c_void_p, c_uint),
    "cx_fetch": (c_int, c_void_p, c_char_p, c_void_p, c_uint, POINTER(CxArray)),
    "cx_fetch_into": (
        c_int,
        c_void_p,
        c_char_p,
        c_void_p,
        c_uint,
        c_void_p,
        c_size_t,
        POINTER(CxArray),
    ),
    "cx_buffer_alloc": (c_int, c_void_p, c_size_t, POINTER(c_void_p)),
    "cx_reply": (c_void_p, c_void_p),
    "cx_node_get": (c_void_p, c_void_p, c_char_p),
    "cx_node_at": (c_void_p, c_void_p, c_size_t),
    "cx_node_count": (c_size_t, c_void_p),
    "cx_node_text": (c_char_p, c_void_p),
    "cx_node_integer": (c_int64, c_void_p),
    "cx_node_real": (ctypes.c_double, c_void_p),
}


@functools.cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL(str(BUILD / "lib" / "libcxclient.so"))


@functools.cache
def _function(name: str) -> Any:
    """Bound at first use, so that an older build can run the rows that it has functions for."""
    function = getattr(_library(), name)
    function.restype, *arguments = SIGNATURES[name]
    function.argtypes = arguments
    return function


def _bytes_at(address: int, size: int) -> Array:
    return np.frombuffer(memoryview((ctypes.c_char * size).from_address(address)), np.uint8)


def _fields(options: Options) -> "ctypes.Array[CxField]":
    fields = (CxField * (len(options) + 1))()
    for field, (name, value) in zip(fields, options.items(), strict=False):
        field.name = name.encode()
        if isinstance(value, str):
            field.kind, field.value.text = CX_FIELD_TEXT, value.encode()
        else:
            field.kind, field.value.integer = CX_FIELD_INTEGER, value
    return fields


class Connection:
    def __init__(self, socket: Path) -> None:
        self._handle = c_void_p()
        try:
            self._check(_function("cx_connect")(bytes(socket), byref(self._handle)))
        except CxError:
            self.close()
            raise

    def close(self) -> None:
        _function("cx_close")(self._handle)

    def prepared(self, name: str, *arguments: object) -> Callable[[], None]:
        """A call whose arguments are ready, so that timing it counts little of Python."""
        call = functools.partial(_function(name), self._handle, *arguments)
        return lambda: self._check(call())

    def prepared_scatter(self, op: str, target: str, values: str, flags: int) -> Callable[[], None]:
        texts = (text.encode() for text in (op, target, values))
        return self.prepared("cx_scatter", *texts, None, flags)

    def prepared_convert(self, name: str, options: Options) -> Callable[[], None]:
        return self.prepared("cx_convert", name.encode(), _fields(options), 0)

    def replace(self, name: str, shape: tuple[int, ...], options: Options) -> None:
        """Makes an array of zeros."""
        arguments = (len(shape), (c_int64 * len(shape))(*shape), _fields(options), CX_REPLACE)
        self.prepared("cx_alloc", name.encode(), *arguments)()

    def alloc(self, name: str, length: int, flags: int) -> None:
        self.prepared("cx_alloc", name.encode(), 1, byref(c_int64(length)), None, flags)()

    def put(self, name: str, array: Array) -> None:
        shape = (c_int64 * array.ndim)(*array.shape)
        data = CxArray(
            array.dtype.name.encode(), array.ndim, shape, array.ctypes.data, array.nbytes
        )
        self.prepared("cx_put", name.encode(), byref(data), None, 0)()

    def eval(self, text: str) -> None:
        self.prepared("cx_eval", text.encode(), None, 0)()

    def fetch_flat(self, expression: str) -> Array:
        """The result lies in the connection's memory, until the next fetch."""
        result = CxArray()
        self.prepared("cx_fetch", expression.encode(), None, 0, byref(result))()
        return _bytes_at(result.data, result.bytes).view(np.dtype(bytes(result.dtype).decode()))

    def fetch_into(self, expression: str, memory: Array) -> None:
        place = (memory.ctypes.data, memory.nbytes, byref(CxArray()))
        self.prepared("cx_fetch_into", expression.encode(), None, 0, *place)()

    def buffer(self, size: int) -> Array:
        """Bytes that last until the connection closes."""
        address = c_void_p()
        self.prepared("cx_buffer_alloc", size, byref(address))()
        return _bytes_at(address.value or 0, size)

    def reply_text(self, *path: str | int) -> str:
        return str(_function("cx_node_text")(self._reply_node(path)).decode())

    def reply_texts(self, *path: str | int) -> list[str]:
        return [self.reply_text(*path, index) for index in range(self.reply_count(*path))]

    def reply_count(self, *path: str | int) -> int:
        return int(_function("cx_node_count")(self._reply_node(path)))

    def reply_real(self, *path: str | int) -> float:
        return float(_function("cx_node_real")(self._reply_node(path)))

    def reply_integer(self, *path: str | int) -> int:
        return int(_function("cx_node_integer")(self._reply_node(path)))

    def _reply_node(self, path: tuple[str | int, ...]) -> int:
        node = _function("cx_reply")(self._handle)
        for key in path:
            if isinstance(key, int):
                node = _function("cx_node_at")(node, key)
            else:
                node = _function("cx_node_get")(node, key.encode())
        if node is None:
            raise CxError(f"the reply lacks {path}")
        return int(node)

    def _check(self, status: int) -> None:
        if status != 0:
            raise CxError(_function("cx_error")(self._handle).decode())
