"""Turns callers' values into fields. None of them ever becomes part of an expression's text."""

import contextlib
import operator
import sys
from typing import Any, Literal

import numpy as np

from cxclient import _native
from cxclient._errors import InvalidError
from cxclient._symbolic import Symbolic, concrete

Bounds = Literal["raise", "drop", "clip", "wrap"]
Op = Literal["set", "add", "sub", "mul", "div", "min", "max"]

CPU = (1, 0)  # as DLPack names it
CUDA = 2
DTYPES = tuple(map(np.dtype, "bool int32 int64 float32 float64 complex64 complex128".split()))
_ON_HOST, _ON_CUDA = {1, 3, 11}, {CUDA, 13}  # pinned or not; managed or not
_LEGACY_STREAM = 1
_BOUNDS_FLAGS = {"raise": 0, "drop": _native.DROP, "clip": _native.CLIP, "wrap": _native.WRAP}
_INT64_MAX = 2**63 - 1


def bounds_flag(bounds: Bounds) -> int:
    if bounds not in _BOUNDS_FLAGS:
        raise InvalidError(f"unknown bounds {bounds!r}: expected raise, drop, clip or wrap")
    return _BOUNDS_FLAGS[bounds]


def dtype_name(dtype: object) -> str:
    """From NumPy's, JAX's or PyTorch's dtype, or a name, which NumPy need not know."""
    if type(dtype).__module__ == "torch":
        return str(dtype).removeprefix("torch.")
    if isinstance(dtype, str) and dtype.endswith("complex32"):
        return dtype
    return str(np.dtype(dtype).name)  # type: ignore[call-overload]


def storage_options(dtype: object, pad: int | None, **others: str | bool | None) -> dict[str, Any]:
    options: dict[str, Any] = {key: value for key, value in others.items() if value is not None}
    if dtype is not None:
        options["dtype"] = dtype_name(dtype)
    if pad is not None:
        options["pad"] = operator.index(pad)
    return options


def _made_current(tensor: Any) -> contextlib.AbstractContextManager[object]:
    """PyTorch and CuPy order the export after the current device's stream, not the tensor's."""
    library = type(tensor).__module__.partition(".")[0]
    if hasattr(tensor, "resolve_neg") and (torch := sys.modules.get("torch")):
        return torch.cuda.device(tensor.device)  # type: ignore[no-any-return]
    return tensor.device if library == "cupy" else contextlib.nullcontext()


def _foreign_capsule(tensor: Any) -> object:
    """On CUDA the producer orders its work before the default stream, where we read."""
    kind = tensor.__dlpack_device__()[0]
    if kind not in _ON_HOST | _ON_CUDA:
        return tensor.__dlpack__(stream=None, max_version=(1, 0), dl_device=CPU)
    stream = _LEGACY_STREAM if kind in _ON_CUDA else None
    with _made_current(tensor) if stream else contextlib.nullcontext():
        try:
            return tensor.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:  # a producer from before DLPack 1.0
            return tensor.__dlpack__(stream=stream)


def unmasked(data: Any) -> Any:
    """Only NumPy's subclass is looked for, so that `numpy.ma` is not imported."""
    if isinstance(data, list | tuple):
        for item in data:
            if type(item) not in (int, float, complex):
                unmasked(item)
    elif isinstance(data, np.ndarray) and type(data) is not np.ndarray and np.ma.is_masked(data):
        raise TypeError("cxd has no masked arrays: pass a.filled(value) or a.compressed()")
    return data


def _numpy_capsule(array: np.ndarray[Any, Any]) -> object:
    try:
        return array.__dlpack__()
    except BufferError:
        pass
    if array.dtype.kind == "V" and not array.dtype.names:  # such as the bfloat16 of ml_dtypes
        array = array.astype(np.float32, casting="safe")
    if array.dtype.kind not in "biufc" or array.dtype.char in "gG":
        raise TypeError(f"cxd has no dtype for {array.dtype}")
    if array.dtype.isnative and not any(stride % array.itemsize for stride in array.strides):
        return array.__dlpack__(max_version=(1, 0))  # which can tell that it is read-only
    return array.astype(array.dtype.newbyteorder("=")).__dlpack__()


def capsule_of(data: object) -> object:
    """A DLPack capsule of any tensor, or of what NumPy makes an array of."""
    if isinstance(data, np.ndarray):
        return _numpy_capsule(unmasked(data))
    if type(data).__name__ == "PyCapsule":
        return data
    if hasattr(data, "__dlpack__"):
        # PyTorch refuses to export a gradient or a lazy conjugate, and loses a lazy negation.
        if hasattr(data, "resolve_neg"):
            data = data.detach().resolve_conj().resolve_neg()  # type: ignore[attr-defined]
        return _foreign_capsule(data)
    return _numpy_capsule(np.asarray(unmasked(data)))


def is_number(value: object) -> bool:
    """Whether it promotes like a Python number. NumPy's float64 is a float, but does not."""
    return isinstance(value, int | float | complex) and not isinstance(value, np.generic)


def operand(value: object) -> object:
    """Refuses a string, which as an argument would name an array."""
    if isinstance(value, str):
        raise TypeError(f"expected a number or an array, not the string {value!r}")
    return value


def scalar_argument(value: Any) -> object:
    """A NumPy scalar is data, so that it keeps its dtype."""
    value = value.value if type(value) is Symbolic else value
    return _numpy_capsule(np.asarray(value)) if isinstance(value, np.generic) else value


def may_wrap(value: Any) -> bool:
    """Whether NumPy would refuse to write it to an int32 array. It casts only whole arrays."""
    if not isinstance(value, int | np.integer | list | tuple | range):
        return False
    if isinstance(value, int):
        return not -(1 << 31) <= value < 1 << 31
    array = np.asarray(value)
    return array.dtype.kind in "iu" and bool((array != array.astype(np.int32)).any())


def cast(value: Any, dtype: np.dtype[Any]) -> Any:
    """Numbers as NumPy writes them to an array, with its OverflowError."""
    if np.iscomplexobj(value) and dtype.kind not in "bc":
        raise TypeError(f"writing a complex number to an array of {dtype} would lose a part")
    return np.array(value.item() if isinstance(value, np.generic) else value, dtype)


def subscript(key: object) -> tuple[str, list[Any]]:
    """The text between the brackets, for an array of any shape, with a {} for each value."""
    values: list[Any] = []

    def bind(value: object) -> str:
        values.append(value)
        return "{}"

    def bound(value: Any) -> str:
        if value is None:
            return ""
        return bind(max(-_INT64_MAX, min(operator.index(value), _INT64_MAX)))

    def text_of(item: object) -> str:
        if item is None:
            return "None"
        if item is Ellipsis:
            return "..."
        if isinstance(item, slice):
            return f"{bound(item.start)}:{bound(item.stop)}:{bound(item.step)}"
        if isinstance(item, np.integer):
            return bind(int(item))
        if isinstance(item, list | tuple | range):
            indices = np.asarray(unmasked(item))
            return bind(indices if indices.size else indices.astype(np.int64))
        return bind(operand(concrete(item)))

    return ", ".join(map(text_of, key if isinstance(key, tuple) else (key,))) or "...", values
