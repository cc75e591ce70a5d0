"""Views: the text that selects one from its array, and NumPy's rules for their shapes."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cxclient._symbolic import concrete, lift

Shape = tuple[int, ...]


class Span(NamedTuple):
    """A slice, within its axis."""

    start: Any
    length: int
    step: int


Item = Any  # of a basic subscript: an index within its axis, a Span, or None


class Layout(NamedTuple):
    template: str  # with a {} for the array, and then one for each number
    numbers: tuple[Any, ...]
    shape: Shape
    strides: Shape  # as if the array were in C order; they decide only whether `reshape` copies
    writable: bool = True
    # What the last subscript or reshape was applied to. The next joins it, so text does not grow.
    parent: Layout | None = None
    items: tuple[Item, ...] | None = None

    def then(self, template: str, shape: Shape, strides: Shape, writable: bool = True) -> Layout:
        text = template.format(self.template)
        return Layout(text, self.numbers, shape, strides, self.writable and writable)

    @property
    def is_contiguous(self) -> bool:
        axes = zip(self.shape, self.strides, whole(self.shape).strides, strict=True)
        return 0 in self.shape or all(n == 1 or stride == dense for n, stride, dense in axes)


@functools.lru_cache(1024)
def whole(shape: Shape) -> Layout:
    return Layout("{}", (), shape, tuple(math.prod(shape[i + 1 :]) for i in range(len(shape))))


def stand_in(shape: Shape, dtype: Any = bool) -> Any:
    """Zeros that take no memory, of which NumPy can be asked for a shape or an error."""
    return np.broadcast_to(np.zeros((), dtype), shape)


def index_within(index: Any, length: int, axis: int) -> int:
    if not -length <= (index := operator.index(index)) < length:
        raise IndexError(f"index {index} is out of bounds for axis {axis} with size {length}")
    return int(index % length)


def _sliced(length: int, start: Any, stop: Any, step: Any) -> range:
    return range(length)[start:stop:step]


def span_within(item: slice, length: int) -> Span:
    if item.start is item.stop is item.step is None:
        return Span(0, length, 1)
    step = concrete(item.step)
    chosen = lift(_sliced, length, item.start, item.stop, step)
    count = concrete(lift(len, chosen))
    start = lift(getattr, chosen, "start") if count else 0
    return Span(start, count, operator.index(step) if count > 1 and step is not None else 1)


def _joined(first: Sequence[Item], second: Sequence[Item]) -> list[Item]:
    """One subscript for `[first][second]`, which is not empty."""
    joined: list[Item] = []
    rest = list(reversed(second))
    for item in first:
        if item is not None and type(item) is not Span:
            joined.append(item)
            continue
        while (inner := rest.pop()) is None:
            joined.append(None)
        if item is None:
            joined += [None] * (type(inner) is Span)
        elif type(inner) is Span:
            start = item.start + inner.start * item.step
            joined.append(Span(start, inner.length, item.step * inner.step))
        else:
            joined.append(item.start + inner * item.step)
    return joined + rest


def _stop(start: int, reach: int, length: int) -> int:
    return start + reach if start + reach >= 0 else -length - 1


def subscript(layout: Layout, items: Sequence[Item]) -> Layout:
    """`items` covers every axis."""
    if layout.parent and layout.items and all(type(i) is not Span or i.length for i in items):
        items, layout = _joined(layout.items, items), layout.parent
    words, numbers, shape, strides = [], list(layout.numbers), [], []
    axes = zip(layout.shape, layout.strides, strict=True)
    for item in items:
        length, stride = (1, 0) if item is None else next(axes)
        if item is not None and type(item) is not Span:
            words.append("{}")
            numbers.append(item)
            continue
        start, count, step = item or (0, 1, 1)
        shape.append(count)
        strides.append(stride * step)
        if count == length and step == 1:
            words.append("None" if item is None else ":")
        else:
            words.append("{}:{}" if step == 1 else f"{{}}:{{}}:{step}")
            numbers += start, lift(_stop, start, count * step, length)
    if all(word == ":" for word in words):
        return layout
    text = f"{layout.template}[{', '.join(words)}]"
    return Layout(
        text, tuple(numbers), tuple(shape), tuple(strides), layout.writable, layout, tuple(items)
    )


def transpose(layout: Layout, axes: Sequence[int]) -> Layout:
    if list(axes) == sorted(axes):
        return layout
    shape, strides = (tuple(each[axis] for axis in axes) for each in (layout.shape, layout.strides))
    return layout.then(f"{{}}.transpose({tuple(axes)})", shape, strides)


@functools.lru_cache(1024)
def reshaped(shape: Shape, wanted: Shape) -> Shape:
    return tuple(stand_in(shape).reshape(wanted).shape)


def reshape(layout: Layout, shape: Shape) -> Layout | None:
    """None where NumPy would copy."""
    if layout.parent and layout.items is None:
        layout = layout.parent
    if shape == layout.shape:
        return layout
    strides = whole(shape).strides
    if layout.template != "{}" and not layout.is_contiguous:
        strided = np.lib.stride_tricks.as_strided
        try:  # no element is read
            strides = strided(stand_in(()), *layout[2:4]).reshape(shape, copy=False).strides
        except ValueError:
            return None
    text = f"{layout.template}.reshape({shape})"
    return Layout(text, layout.numbers, shape, strides, layout.writable, layout)
