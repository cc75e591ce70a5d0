"""Writes that need no types, and so no request before their own: the daemon checks them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from cxclient import _indexing, _native, _operations
from cxclient._errors import InvalidError
from cxclient._session import Session
from cxclient._storage import Resident, resident
from cxclient._symbolic import value_of
from cxclient._transfer import Arguments, is_on_gpu
from cxclient._values import Bounds, Op, bounds_flag, cast, may_wrap, operand, subscript

UFUNCS = {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "div": "divide",
    "min": "minimum",
    "max": "maximum",
}


def _is_plain(value: object) -> bool:
    return not isinstance(value, Resident) and not is_on_gpu(value)


def _write_by_name(session: Session, name: str, template: str, values: Sequence[Any]) -> bool:
    """False leaves it to the way with types, which converts as NumPy does or has its error."""
    if session.tracing or (session.in_batch and name in session.named):
        return False
    session.before_write()
    arguments = Arguments(session, None)
    try:
        arguments.write("eval", 0, arguments.text(template, [name, *values]))
    except (InvalidError, OverflowError):
        if session.in_batch:
            raise
        return False
    return True


def assign_by_name(session: Session, name: str | None, key: Any, value: Any) -> bool:
    items = key if isinstance(key, tuple) else (key,)
    if not name or session.tracing or not all(map(_is_plain, (*items, value))) or may_wrap(value):
        return False
    text, indices = subscript(key)
    return _write_by_name(session, name, f"{{}}[{text}] = {{}}", [*indices, operand(value)])


def update_by_name(session: Session, name: str, symbol: str, value: Any) -> bool:
    template = f"{{}} {symbol}= {{}}"
    return _is_plain(value) and _write_by_name(session, name, template, [operand(value)])


def _is_pending(value: object) -> bool:
    return isinstance(value, Resident) and value._storage.argument is None


def scatter(
    session: Session,
    op: Op,
    target: Resident | str,
    key: tuple[Any, ...],
    values: Any,
    bounds: Bounds,
    reproducible: bool,
) -> None:
    """Where nothing is put off, the request `scatter` lets small ones share launches."""

    def typed() -> Resident:
        return resident(session.look_up(target)) if isinstance(target, str) else target

    is_unnamed = isinstance(target, Resident) and target._storage.pool is not None
    if op == "set" and may_wrap(values):
        values = cast(values, typed()._type.dtype)
    can_wait = session.tracing or is_unnamed or any(map(_is_pending, (*key, values)))
    if can_wait and bounds == "raise" and not reproducible:
        return _record_scatter(session, op, typed(), key, values)
    if isinstance(target, Resident):
        _operations.check_writable(target)
    text, indices = subscript(key)
    on_gpu = any(
        map(is_on_gpu, (each for each in (*key, values) if not isinstance(each, Resident)))
    )
    arguments = Arguments(session, typed()._type.device if on_gpu else None)
    session.before_write()
    words = (
        arguments.text(f"{{}}[{text}]", [target, *indices]),
        arguments.text("{}", [operand(values)]),
    )
    flags = bounds_flag(bounds) | (_native.REPRODUCIBLE if reproducible else 0)
    arguments.write("scatter", flags, op, *words)
    return None


def _record_scatter(session: Session, op: Op, target: Resident, key: Any, values: Any) -> None:
    dtype, device = target._type.dtype, target._type.device
    assert device
    if not isinstance(values, Resident):
        values = _operations.from_host(session, values, device, None)
    given = values._type.dtype if isinstance(values, Resident) else type(value_of(values))
    _operations.check_cast(np.dtype(given), dtype)
    if (op == "div" and dtype.kind not in "fc") or (op == "sub" and dtype.kind == "b"):
        raise TypeError(f"an array of {dtype} takes no {UFUNCS[op]}.at")
    statement = "{} = {}" if op == "set" else f"{UFUNCS[op]}.at({{}}, {{}})"
    _indexing.scatter(session, statement, _indexing.select(session, target, key), values)
