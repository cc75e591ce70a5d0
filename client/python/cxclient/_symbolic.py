"""Python numbers inside `fuse`. Their arithmetic is recorded, and redone on the host each call."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

SCALARS = (bool, int, float, complex, np.number, np.bool_)


class Tape:
    """How numbers follow from a function's arguments, and which values its trace depends on."""

    def __init__(self, parameters: Sequence[object]) -> None:
        self.parameters = [Symbolic(self, i, value) for i, value in enumerate(parameters)]
        self.is_open = True
        self._entries: list[tuple[Callable[..., Any], Sequence[Any], type]] = []
        self._guards: dict[int, str] = {}

    def apply(self, function: Callable[..., Any], arguments: Sequence[Any]) -> Symbolic:
        value = function(*map(value_of, arguments))
        self._entries.append((function, arguments, type(value)))
        return Symbolic(self, len(self.parameters) + len(self._entries) - 1, value)

    def guard(self, number: Symbolic) -> None:
        self._guards[number.index] = repr(number.value)

    def replay(self, parameters: list[Any]) -> list[Any] | None:
        """All the values by index, or None if these parameters need another trace."""
        values = parameters.copy()
        for function, arguments, kind in self._entries:
            try:
                value = function(
                    *[values[a.index] if type(a) is Symbolic else a for a in arguments]
                )
            except Exception:  # the new trace raises it at its line
                return None
            if type(value) is not kind:
                return None
            values.append(value)
        for index, text in self._guards.items():
            if repr(values[index]) != text:
                return None
        return values


def value_of(number: Any) -> Any:
    return number.value if type(number) is Symbolic else number


def concrete(number: Any) -> Any:
    """The value, on which the trace now depends."""
    if type(number) is not Symbolic:
        return number
    if number.tape.is_open:
        number.tape.guard(number)
    return number.value


def lift(function: Callable[..., Any], *arguments: Any) -> Any:
    """Calls a pure function, whose result is symbolic if any argument is."""
    for argument in arguments:
        if type(argument) is Symbolic:
            if not argument.tape.is_open:
                return lift(function, *(a.value if a is argument else a for a in arguments))
            return argument.tape.apply(function, arguments)
    return function(*arguments)


class Symbolic:
    __slots__ = ("index", "tape", "value")

    def __init__(self, tape: Tape, index: int, value: Any) -> None:
        self.tape, self.index, self.value = tape, index, value

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """The traced function may ask `isinstance`."""
        return type(self.value)

    def __bool__(self) -> bool:
        return bool(concrete(lift(bool, self)))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in ("real", "imag"):
            return lift(getattr, self, name)
        return getattr(concrete(self), name)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(concrete(self), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method == "__call__" and not options and ufunc.nout == 1 and _are_scalars(inputs):
            return lift(ufunc, *inputs)
        if any(hasattr(each, "__cxd_array__") for each in inputs):
            return NotImplemented
        return getattr(ufunc, method)(*map(concrete, inputs), **options)


def _are_scalars(values: Sequence[object]) -> bool:
    return all(isinstance(value, SCALARS) for value in values)


def _lifted(function: Callable[..., Any], reflected: bool = False) -> Callable[..., Any]:
    def method(*operands: Any) -> Any:
        operands = operands[::-1] if reflected else operands
        if _are_scalars(operands):
            return lift(function, *operands)
        if any(hasattr(each, "__cxd_array__") for each in operands):
            return NotImplemented
        return function(*map(concrete, operands))

    return method


def _concrete(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *operands: function(*map(concrete, operands))


for _name in "add sub mul truediv floordiv mod pow and or xor lshift rshift".split():
    setattr(Symbolic, f"__{_name}__", _lifted(getattr(operator, f"__{_name}__")))
    setattr(Symbolic, f"__r{_name}__", _lifted(getattr(operator, f"__{_name}__"), reflected=True))
for _name in "neg pos abs invert eq ne lt le gt ge".split():
    setattr(Symbolic, f"__{_name}__", _lifted(getattr(operator, _name)))
for _function in (int, float, complex, operator.index, round, divmod, hash, repr, str, format):
    setattr(Symbolic, f"__{_function.__name__}__", _concrete(_function))
