"""Records operations with NumPy's checks, on arrays whose types are known."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from cxclient import _layout
from cxclient._errors import InvalidError
from cxclient._layout import Layout, Shape
from cxclient._session import Session
from cxclient._storage import Resident, Storage, resident, type_of
from cxclient._symbolic import SCALARS, Symbolic, concrete, lift, value_of
from cxclient._transfer import Arguments, upload
from cxclient._typing import RefusedError, device_of, elementwise_type
from cxclient._values import DTYPES, cast, operand, unmasked

NUMBERS = frozenset([bool, int, float, complex, *(dtype.type for dtype in DTYPES)])
_INT64 = range(-(1 << 63), 1 << 63)

ARITHMETIC: dict[str, np.ufunc] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "truediv": np.divide,
    "floordiv": np.floor_divide,
    "mod": np.remainder,
    "pow": np.power,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "lshift": np.left_shift,
    "rshift": np.right_shift,
}
COMPARISONS: dict[str, np.ufunc] = {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}
UNARY: dict[str, np.ufunc] = {
    "neg": np.negative,
    "pos": np.positive,
    "invert": np.invert,
    "abs": np.abs,
}
_SIGNS = "+ - * / // % ** & | ^ << >> == != < <= > >=".split()
SYMBOLS = dict(zip((ARITHMETIC | COMPARISONS).values(), _SIGNS, strict=True))
_TEMPLATES = {
    ufunc: f"{ufunc.__name__}({', '.join(['{}'] * ufunc.nin)})"
    for ufunc in vars(np).values()
    if isinstance(ufunc, np.ufunc) and ufunc.nout == 1 and not ufunc.signature
}
_TEMPLATES |= {ufunc: f"({{}} {symbol} {{}})" for ufunc, symbol in SYMBOLS.items()}
_TEMPLATES |= {np.negative: "(-{})", np.positive: "(+{})", np.invert: "(~{})"}
_TEMPLATES |= {np.abs: "abs({})", np.conj: "conj({})"}


def spelling(ufunc: np.ufunc, inputs: Sequence[Any]) -> str | None:
    """An elementwise function's template. The daemon has short ways for literal exponents."""
    if ufunc is np.power and type(inputs[1]) in (int, float) and inputs[1] in (2, 0.5):
        return f"({{}} ** {inputs[1]})"
    return _TEMPLATES.get(ufunc)


def widened(dtype: np.dtype[Any], beside: np.dtype[Any] | None = None) -> np.dtype[Any]:
    """One of our dtypes, which promotes with `beside` as NumPy's would."""
    if dtype in DTYPES or dtype.kind not in "iuf" or dtype.itemsize > 8:
        return dtype
    if beside is not None and (common := np.promote_types(dtype, beside)) in DTYPES:
        return common
    return np.promote_types(dtype, "f4" if dtype.kind == "f" else "i4" if dtype != "u8" else "u8")


def from_host(session: Session, value: Any, device: str, beside: np.dtype[Any] | None) -> Any:
    """A number, or data as it is at this line."""
    plain = value_of(value)
    if type(plain) is int and not concrete(lift(_INT64.__contains__, value)):
        if beside is None or beside.kind not in "fc":
            raise OverflowError(f"Python integer {plain} out of bounds for int64")
        return lift(float, value)
    if type(plain) in NUMBERS:
        return value
    value = unmasked(operand(concrete(value)))
    if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack__"):
        value = np.asarray(value)
        value = value.astype(widened(value.dtype, beside), copy=False)
    return upload(session, value, device)


def layout_of(array: Resident) -> Layout:
    return array._layout or _layout.whole(array._type.shape)


def view(array: Resident, layout: Layout, dtype: np.dtype[Any] | None = None) -> Resident:
    made, before = Resident(), array._type
    made._storage, made._layout = array._storage, layout
    if layout.template == "{}" and layout.writable:
        made._layout = None
    made._type = type_of(layout.shape, before.dtype if dtype is None else dtype, before.device)
    return made


def part(array: Resident, name: str) -> Resident:
    layout, dtype = layout_of(array), array._type.dtype
    if dtype.kind != "c" and name == "real":
        return array
    layout = layout.then(f"{{}}.{name}", layout.shape, layout.strides, dtype.kind == "c")
    return view(array, layout, np.empty(0, dtype).real.dtype)


def compute(
    session: Session,
    template: str,
    operands: Sequence[Resident],
    shape: Shape,
    dtype: np.dtype[Any],
    can_fail: bool = False,
) -> Resident:
    type = type_of(shape, dtype, operands[0]._type.device)
    return resident(session.record(template, operands, type, False, can_fail))


def converted(session: Session, array: Resident, dtype: np.dtype[Any]) -> Resident:
    """A copy."""
    if dtype not in DTYPES:
        raise TypeError(f"cxd has no dtype for {dtype}")
    template = "{}"
    if dtype != array._type.dtype:
        drops_part = array._type.dtype.kind == "c" and dtype.kind not in "bc"
        template = f"{{}}{'.real' * drops_part}.astype('{dtype}')"
    return compute(session, template, [array], array._type.shape, dtype)


def reshaped(session: Session, array: Resident, shape: Shape, copy: bool | None) -> Resident:
    layout = None if copy else _layout.reshape(layout_of(array), shape)
    if layout:
        return view(array, layout)
    if copy is False:
        raise ValueError("Unable to avoid creating a copy while reshaping.")
    return compute(session, f"{{}}.reshape({shape})", [array], shape, array._type.dtype)


def elementwise(session: Session, template: str, operands: Sequence[Any]) -> Storage:
    type = elementwise_type(session, template, operands)
    can_fail = "**" in template and _is_integer_power(template, type.dtype)
    return session.record(template, operands, type, False, can_fail)


def _is_integer_power(template: str, dtype: np.dtype[Any]) -> bool:
    return dtype.kind == "i" and "** {}" in template.replace("=", "")


def check_writable(target: Resident) -> None:
    if target._layout and not target._layout.writable:
        raise ValueError("assignment destination is read-only")


@functools.lru_cache(1024)
def check_cast(dtype: np.dtype[Any], to: np.dtype[Any]) -> None:
    if not np.can_cast(dtype, to, "same_kind"):
        raise TypeError(f"Cannot cast from {dtype!r} to {to!r} with casting rule 'same_kind'")


def update(session: Session, symbol: str, target: Resident, value: Any) -> None:
    """`target += value`, and the like."""
    check_writable(target)
    type = target._type
    result = elementwise_type(session, f"({{}} {symbol} {{}})", (target, value))
    if result is not type:
        check_cast(result.dtype, type.dtype)
        if result.shape != type.shape:
            raise ValueError(
                f"non-broadcastable output operand with shape {type.shape} doesn't match the "
                f"broadcast shape {result.shape}"
            )
    template = f"{{}} {symbol}= {{}}"
    session.record(template, (target, value), type, True, _is_integer_power(template, type.dtype))


def write(session: Session, template: str, operands: Sequence[Any], can_fail: bool) -> None:
    """A statement whose target is the first operand."""
    check_writable(operands[0])
    device_of(session, operands)
    session.record(template, operands, operands[0]._type, True, can_fail)


def _cast_number(value: Any, dtype: np.dtype[Any]) -> Any:
    return cast(value, dtype).item()


def assignable(session: Session, value: Any, target: Resident, shape: Shape) -> Any:
    """`value` as NumPy's assignment takes it, for a selection of `shape`."""
    dtype, device = target._type.dtype, target._type.device
    assert device
    if type(value) is Symbolic or isinstance(value, SCALARS):
        return lift(_cast_number, value, dtype)
    if not isinstance(value, Resident):
        if not hasattr(operand(value), "__dlpack__"):
            value = cast(unmasked(value), dtype)
        value = from_host(session, value, device, None)
    given = value._type
    if given.device != device:
        raise ValueError(f"the arrays lie on different devices: {given.device} and {device}")
    if given.dtype.kind == "c" and dtype.kind not in "bc":
        raise TypeError(f"writing complex numbers to an array of {dtype} would lose a part")
    if given.dtype != dtype and not np.can_cast(given.dtype, dtype, "same_kind"):
        value = converted(session, value, dtype)
    if given.shape == shape:
        return value
    extra = max(0, len(given.shape) - len(shape))
    pairs = zip(given.shape[::-1], (*shape[::-1], *[1] * extra), strict=False)
    if any(length not in (1, wanted) for length, wanted in pairs):
        raise ValueError(
            f"could not broadcast input array from shape {given.shape} into shape {shape}"
        )
    return reshaped(session, value, given.shape[extra:], None) if extra else value


def is_same_view(first: Resident, second: Resident) -> bool:
    one, other = first._storage, second._storage
    if one is not other and not (one.name and one.argument == other.argument):
        return False
    return layout_of(first)[:2] == layout_of(second)[:2]


def assign(session: Session, target: Resident, value: Any) -> None:
    check_writable(target)
    if isinstance(value, Resident) and is_same_view(target, value):
        return  # `a[1:] += 1` ends so, and has written already
    value = assignable(session, value, target, target._type.shape)
    session.record("{}[...] = {}", (target, value), target._type, True, False)


def compute_now(
    session: Session, template: str, operands: Sequence[Any], device: str, count: int | None
) -> list[Resident]:
    """For shapes that depend on data. `count` is the number of results, if they are a tuple."""
    session.flush(wait=True)
    unknown = type_of((), np.dtype(object), device)  # so that no spare is taken
    results = [Storage(unknown, session.pool) for _ in range(count or 1)]
    for result in results:
        session.pool.assign(result, session.requests)
        session.pool.doubtful.add(result.name)
    arguments = Arguments(session, device)
    names = arguments.text(("{}, " * count).rstrip() if count else "{}", [r.name for r in results])
    text = f"{names} = {arguments.text(template, operands)}"
    session.start_sweeper()
    if session.sent:
        session.confirm()
    try:
        session.request("eval", text, flags=0, **arguments.fields)
    except InvalidError as error:
        raise RefusedError(error) from None
    for result in results:
        session.pool.doubtful.remove(result.name)
        result.type = session.look_up(result.name).type
        result.argument = session.named.pop(result.name).argument
    return list(map(resident, results))


def nonzero(session: Session, array: Resident) -> list[Resident]:
    type = array._type
    if not type.shape:
        raise ValueError("Calling nonzero on 0d arrays is not allowed.")
    assert type.device
    return compute_now(session, "nonzero({})", [array], type.device, len(type.shape))
