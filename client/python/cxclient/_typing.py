"""The types of results. The daemon is asked once for each kind of operation."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from cxclient._errors import InvalidError, UnsupportedError
from cxclient._session import Session
from cxclient._storage import Resident, Type, type_of
from cxclient._symbolic import Symbolic, concrete, lift
from cxclient._transfer import Arguments

_MAX_TYPES = 10_000


class RefusedError(Exception):
    """The daemon does not take the operation. NumPy may."""


def _kind(number: Any) -> object:
    """All that a number's value means to a type: an integer may be negative, or not fit."""
    if type(number) is not int or 0 <= number < 1 << 31:
        return type(number)
    return number < 0, -(1 << 31) <= number < 0


def signature(template: str, operands: Sequence[Any]) -> tuple[object, ...]:
    key: list[object] = [template]
    for operand in operands:
        if isinstance(operand, Resident):
            key.append(operand._type)
        elif type(operand) is Symbolic and type(operand.value) is int:
            key.append(concrete(lift(_kind, operand)))
        else:
            key.append(_kind(operand.value if type(operand) is Symbolic else operand))
    return tuple(key)


def device_of(session: Session, operands: Sequence[Any], wanted: str | None = None) -> str:
    devices = {each._type.device for each in operands if isinstance(each, Resident)} | {wanted}
    found = sorted(device for device in devices if device)
    if len(found) > 1:
        raise InvalidError(f"the arrays lie on different devices: {' and '.join(found)}")
    return found[0] if found else session.devices()[0]


def ask(
    session: Session, template: str, operands: Sequence[Any], scalars: bool = False
) -> tuple[tuple[int, ...], np.dtype[Any]]:
    """Generators stand for the arrays, which need not exist yet."""
    if session.unwaited:
        session.confirm()  # or an earlier failure could pass for a refusal
    arguments = Arguments(session, None)
    texts = [
        f"zeros({() if scalars else each._type.shape}, '{each._type.dtype}')"
        if isinstance(each, Resident)
        else arguments.text("{}", [each])
        for each in operands
    ]
    try:
        return arguments.describe(template.format(*texts))
    except (InvalidError, UnsupportedError) as error:
        raise RefusedError(error) from None


def remember(session: Session, key: object, type: Type) -> Type:
    if len(session.types) >= _MAX_TYPES:
        session.types.clear()
    session.types[key] = type
    return type


def elementwise_type(session: Session, template: str, operands: Sequence[Any]) -> Type:
    key = signature(template, operands)
    if found := session.types.get(key):
        return found
    shape = np.broadcast_shapes(*(each.shape for each in key if isinstance(each, Type)))
    dtypes = tuple(each.dtype.name if isinstance(each, Type) else each for each in key)
    scalar = session.types.get(dtypes) or remember(
        session, dtypes, type_of(*ask(session, template, operands, scalars=True), None)
    )
    return remember(session, key, type_of(shape, scalar.dtype, device_of(session, operands)))


def call_type(session: Session, template: str, operands: Sequence[Any], device: str) -> Type:
    """Whatever decides the shape is in the template."""
    key = (signature(template, operands), device)
    return session.types.get(key) or remember(
        session, key, type_of(*ask(session, template, operands), device)
    )
