"""Subscripts by NumPy's rules: a view for the slices, and then a selection by index arrays."""

from __future__ import annotations

import operator
from typing import Any, NamedTuple

import numpy as np

from cxclient import _layout, _operations
from cxclient._layout import Shape, Span, index_within, span_within
from cxclient._operations import from_host, layout_of, view
from cxclient._session import Session
from cxclient._storage import Resident
from cxclient._symbolic import SCALARS, Symbolic, lift, value_of
from cxclient._typing import device_of
from cxclient._values import unmasked

_INVALID = (
    "only integers, slices (`:`), ellipsis (`...`), numpy.newaxis (`None`) and integer or boolean "
    "arrays are valid indices"
)


class Selection(NamedTuple):
    view: Resident
    template: str  # "{}" unless there are index arrays
    indices: list[Any]
    shape: Shape
    is_element: bool = False  # where NumPy gives a scalar
    can_fail: bool = False


def _index(session: Session, item: Any, device: str) -> Any:
    """An integer, a slice, None, `...`, or an array here or in the daemon."""
    plain = value_of(item)
    if (
        type(plain) in (int, slice)
        or plain is None
        or plain is ...
        or isinstance(plain, np.integer)
    ):
        return item
    if type(item) is Symbolic or (
        not hasattr(item, "__dlpack__") and not isinstance(item, Resident)
    ):
        if hasattr(type(plain), "__index__") and not isinstance(plain, bool | np.bool_):
            return operator.index(item)
        item = np.asarray(unmasked(item))
        item = item if item.size or item.dtype == bool else item.astype(np.int64)
    elif not isinstance(item, Resident | np.ndarray):
        item = from_host(session, item, device, None)
    if _dtype(item).kind not in "biu":
        raise IndexError(_INVALID)
    return unmasked(item)


def _dtype(array: Any) -> Any:
    return array._type.dtype if isinstance(array, Resident) else array.dtype


def _shape(array: Any) -> Shape:
    return array._type.shape if isinstance(array, Resident) else np.shape(value_of(array))


def _is_array(item: Any) -> bool:
    return isinstance(item, Resident | np.ndarray)


def _axes_taken(item: Any) -> int:
    if item is None or item is ...:
        return 0
    return len(_shape(item)) if _is_array(item) and _dtype(item).kind == "b" else 1


def _check_mask(mask: Any, lengths: Shape) -> None:
    if _shape(mask) != lengths:
        raise IndexError(f"a boolean index of shape {_shape(mask)} did not match axes of {lengths}")


def _positions(session: Session, mask: Any) -> list[Any]:
    if not isinstance(mask, Resident):
        return list(np.nonzero(np.atleast_1d(mask)))
    return _operations.nonzero(
        session, _operations.reshaped(session, mask, _shape(mask) or (1,), None)
    )


def select(session: Session, array: Resident, key: tuple[Any, ...]) -> Selection:
    shape, device = array._type.shape, array._type.device
    assert device
    items = [_index(session, item, device) for item in key]
    spare, ellipses = len(shape) - sum(map(_axes_taken, items)), sum(i is ... for i in items)
    if ellipses > 1:
        raise IndexError("an index can only have a single ellipsis ('...')")
    if spare < 0:
        raise IndexError(
            f"too many indices for array: array is {len(shape)}-dimensional, but "
            f"{len(shape) - spare} were indexed"
        )
    gathers, axis = any(map(_is_array, items)), 0
    basic: list[Any] = []
    words: list[str] = []  # of the second subscript
    indices: list[tuple[Any, int, int]] = []  # with the axis and its length
    for item in items if ellipses else [*items, ...]:
        lengths = shape[axis : axis + (spare if item is ... else _axes_taken(item))]
        if item is None or type(item) is slice:
            basic.append(item and span_within(item, lengths[0]))
            words.append(":")
        elif not gathers and item is not ...:
            basic.append(lift(index_within, item, lengths[0], axis))
        else:
            basic += [Span(0, n, 1) for n in lengths]
            if item is ...:
                words.append("...")
            elif _is_array(item) and _dtype(item).kind == "b":
                _check_mask(item, lengths)
                basic += [] if lengths else [None]
                for positions in _positions(session, item):
                    indices.append((positions, axis, -1))
                    words.append("{}")
            else:
                indices.append((item, axis, lengths[0]))
                words.append("{}")
        axis += len(lengths)
    sliced = view(array, _layout.subscript(layout_of(array), basic))
    if gathers:
        return _gather(session, sliced, words, indices, spare, not ellipses)
    return Selection(sliced, "{}", [], sliced._type.shape, not ellipses and not sliced._type.shape)


def _gather(
    session: Session,
    array: Resident,
    words: list[str],
    indices: list[tuple[Any, int, int]],
    spare: int,
    may_be_element: bool,
) -> Selection:
    try:
        common = np.broadcast_shapes(*(_shape(index) for index, _, _ in indices))
    except ValueError:
        raise IndexError(
            "shape mismatch: indexing arrays could not be broadcast together"
        ) from None
    device = device_of(session, [array, *(index for index, _, _ in indices)])
    operands, can_fail = [], False
    for index, axis, length in indices:
        if isinstance(index, Resident):
            can_fail |= length >= 0
        elif isinstance(index, np.ndarray):
            if length >= 0 and 0 not in common:
                index_within(index.min(), length, axis)
                index_within(index.max(), length, axis)
            index = from_host(session, index, device, None)
        else:
            index = lift(index_within, index, length, axis)
        operands.append(index)
    kinds = [kind for word in words for kind in ([":"] * spare if word == "..." else [word])]
    kept = [n for n, kind in zip(array._type.shape, kinds, strict=True) if kind == ":"]
    first = words.index("{}")
    together = words[first : first + len(indices)] == ["{}"] * len(indices)
    place = kinds.index("{}") if together else 0
    shape = (*kept[:place], *common, *kept[place:])
    template = f"{{}}[{', '.join(words).removesuffix(', ...')}]"
    return Selection(array, template, operands, shape, may_be_element and not shape, can_fail)


def read(session: Session, chosen: Selection) -> Resident:
    if not chosen.indices and not chosen.is_element:
        return chosen.view
    operands, dtype = [chosen.view, *chosen.indices], chosen.view._type.dtype
    return _operations.compute(
        session, chosen.template, operands, chosen.shape, dtype, chosen.can_fail
    )


def _is_whole_mask(item: Any, array: Resident) -> bool:
    return isinstance(item, Resident) and _dtype(item).kind == "b" and _shape(item) == _shape(array)


def _is_one_value(value: Any) -> bool:
    return isinstance(value, SCALARS) or (_is_array(value) and not _shape(value))


def write(session: Session, array: Resident, key: tuple[Any, ...], value: Any) -> None:
    if len(key) == 1 and _is_whole_mask(key[0], array) and _is_one_value(value):
        return _write_masked(session, array, key[0], value)
    chosen = select(session, array, key)
    if not chosen.indices:
        return _operations.assign(session, chosen.view, value)
    return scatter(session, "{} = {}", chosen, value)


def _write_masked(session: Session, array: Resident, mask: Resident, value: Any) -> None:
    """One value goes to all, so nothing need be counted."""
    value = _operations.assignable(session, value, array, ())
    template = "{}[...] = where({}, {}, {})"
    _operations.write(session, template, (array, mask, value, array), can_fail=False)


def scatter(session: Session, statement: str, chosen: Selection, value: Any) -> None:
    """`statement` has a {} for the target and one for the value."""
    target = chosen.view
    value = _operations.assignable(session, value, target, chosen.shape)
    template = statement.format(chosen.template if chosen.indices else "{}[...]", "{}")
    operands = (target, *chosen.indices, value)
    _operations.write(session, template, operands, chosen.can_fail)
