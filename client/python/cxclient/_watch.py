"""Finds what a function reads besides its arguments, and tells when any of it has changed."""

from __future__ import annotations

import enum
import functools
import operator
import sys
import types
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from cxclient._array import Array

_MAX_OBJECTS = 2000
_MISSING = object()
_LIBRARIES = sys.stdlib_module_names | {"numpy", "cxclient", "scipy"}
_IMPURE = ("random", "numpy.random", "time", "secrets", "datetime")
_CONSTANTS = (
    *(bool, int, float, complex, str, bytes, range, slice, frozenset, enum.Enum),
    *(type(None), type(...), np.generic, np.dtype, np.ufunc, types.MemberDescriptorType),
)


def _names_in(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names_in(constant)


def _home(value: Any) -> str:
    is_module = isinstance(value, types.ModuleType)
    return str(value.__name__ if is_module else getattr(value, "__module__", None) or "builtins")


def _contents(container: Any) -> list[Any]:
    return [*container, *container.values()] if isinstance(container, dict) else list(container)


def _content_of(cell: types.CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return _MISSING


class Watch:
    def __init__(self, roots: Iterable[Any]) -> None:
        self.arrays: list[Array] = []
        self.host_arrays: list[tuple[Any, bytes]] = []
        self.is_complete = True  # or something may change unseen
        self._bindings: list[tuple[Any, str, Any]] = []
        self._cells: list[tuple[types.CellType, Any]] = []
        self._containers: list[tuple[Any, list[Any]]] = []
        self._seen: dict[int, Any] = {}
        self._names, self._scopes = {"__call__", "__getitem__"}, list[tuple[Any, set[str]]]()
        queue = list(roots)
        while queue and self.is_complete:
            value = queue.pop()
            if id(value) not in self._seen and not isinstance(value, _CONSTANTS):
                self._seen[id(value)] = value
                self.is_complete = len(self._seen) < _MAX_OBJECTS
                queue += self._follow(value)
            queue = queue or self._members()

    def _bind(self, scope: Any, names: Iterable[str]) -> list[Any]:
        bindings = [(scope, name, scope[name]) for name in names if name in scope]
        self._bindings += bindings
        return [value for _, _, value in bindings]

    def _members(self) -> list[Any]:
        """Of modules and classes, those that any of the functions names."""
        found = []
        for scope, done in self._scopes:
            found += self._bind(scope, self._names - done)
            done |= self._names
        return found

    def _follow(self, value: Any) -> list[Any]:
        if isinstance(value, Array):
            self.arrays.append(value)
        elif isinstance(value, np.ndarray):
            self.host_arrays.append((value, value.tobytes()))
        elif isinstance(value, tuple | list | set | dict):
            contents = _contents(value)
            self._containers += [] if isinstance(value, tuple) else [(value, contents)]
            return contents
        elif isinstance(value, functools.partial):
            return [value.func, value.args, value.keywords]
        elif isinstance(value, property):
            return [value.fget]
        elif isinstance(value, types.MethodType | staticmethod | classmethod):
            return [value.__func__, getattr(value, "__self__", None)]
        elif isinstance(value, types.BuiltinMethodType):
            return [value.__self__]
        else:
            return self._follow_code(value)
        return []

    def _follow_code(self, value: Any) -> list[Any]:
        home = _home(value)
        if home.startswith(_IMPURE) and home.partition(".")[0] in _LIBRARIES:
            self.is_complete = False
        elif isinstance(value, types.ModuleType):
            if home == "numpy":
                return self._watch_for_random()
            if home.partition(".")[0] not in _LIBRARIES:
                self._scopes.append((vars(value), set()))
        elif home.partition(".")[0] in _LIBRARIES and not isinstance(value, types.SimpleNamespace):
            self.is_complete = callable(value) or home.startswith("cxclient")
            return [getattr(value, "__wrapped__", None)]
        elif isinstance(value, type):
            self._scopes += [(vars(base), set()) for base in value.__mro__[:-1]]
        elif isinstance(value, types.FunctionType):
            names = set(_names_in(value.__code__))
            self._names |= names
            cells = [(cell, _content_of(cell)) for cell in value.__closure__ or ()]
            self._cells += cells
            closed = [content for _, content in cells if content is not _MISSING]
            defaults = [value.__defaults__, value.__kwdefaults__]
            return [*self._bind(value.__globals__, names), *closed, *defaults]
        elif hasattr(value, "__dict__") and not hasattr(value, "__slots__"):
            return [vars(value), type(value)]
        else:
            self.is_complete = False
        return []

    def _watch_for_random(self) -> list[Any]:
        self._scopes.append(({"random": types.ModuleType("numpy.random")}, set()))
        return []

    def holds(self) -> bool:
        for scope, name, value in self._bindings:
            if scope.get(name, _MISSING) is not value:
                return False
        for cell, value in self._cells:
            if _content_of(cell) is not value:
                return False
        for container, before in self._containers:
            now = _contents(container)
            if len(now) != len(before) or not all(map(operator.is_, now, before)):
                return False
        return not self.host_arrays or all(
            array.tobytes() == data for array, data in self.host_arrays
        )
