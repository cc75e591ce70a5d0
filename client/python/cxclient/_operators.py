"""Elementwise functions of arrays. Importing this gives `Array` its operators."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from cxclient import _operations, _writes
from cxclient._array import Array, _dispatch, adopt, wrap
from cxclient._operations import NUMBERS
from cxclient._typing import RefusedError, device_of

if TYPE_CHECKING:
    from cxclient._client import Client


def operands_of(client: Client, values: Any, device: str | None = None) -> list[Any]:
    """Numbers, and arrays in the daemon."""
    operands, from_host = list[Any](), list[int]()
    for value in values:
        kind = type(value)
        if kind is Array:
            if value._follows or value.client is not client:
                value = adopt(client, value)
        elif kind not in NUMBERS or (kind is int and value.bit_length() > 63):
            from_host.append(len(operands))
        operands.append(value)
    for place in from_host:
        beside = next((each._type for each in operands if type(each) is Array), None)
        device = device or (beside.device if beside else None) or device_of(client._session, ())
        dtype = beside.dtype if beside else None
        operands[place] = _operations.from_host(client._session, operands[place], device, dtype)
    return operands


def apply(client: Client, ufunc: np.ufunc, inputs: Any) -> Any:
    template = _operations.spelling(ufunc, inputs)
    if template:
        with client._session.lock:
            try:
                operands = operands_of(
                    client, inputs if ufunc is not np.power else inputs[: template.count("{}")]
                )
                storage = _operations.elementwise(client._session, template, operands)
                return wrap(client, storage, True)
            except RefusedError:
                pass
    return _dispatch().other_ufunc(client, ufunc, inputs)


def _defers_to(other: object) -> bool:
    return other is None or getattr(type(other), "__array_ufunc__", True) is None


def _operators(ufunc: np.ufunc) -> tuple[Callable[..., Any], ...]:
    def forward(self: Array, other: object, /) -> Any:
        return NotImplemented if _defers_to(other) else apply(self.client, ufunc, (self, other))

    def reflected(self: Array, other: object, /) -> Any:
        return apply(self.client, ufunc, (other, self))

    def in_place(self: Array, value: object) -> Any:
        if self._is_scalar:
            return forward(self, value)
        client, session, symbol = self.client, self.client._session, _operations.SYMBOLS[ufunc]
        with session.lock:
            if self._follows and _writes.update_by_name(session, self._follows, symbol, value):
                return self
            try:
                _operations.update(session, symbol, *operands_of(client, (self, value)))
                return self
            except RefusedError:
                return ufunc(self, value, out=self)

    return forward, reflected, in_place


def _array_ufunc(self: Array, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    if method == "__call__" and not options:
        return apply(self.client, ufunc, inputs)
    return _dispatch().ufunc_method(self.client, ufunc, method, inputs, options)


def _add_operators() -> None:
    def add(name: str, method: Callable[..., Any]) -> None:
        setattr(Array, name, method)

    def unary(ufunc: np.ufunc) -> Callable[..., Any]:
        return lambda self, /: apply(self.client, ufunc, (self,))

    def fetching(function: Callable[..., Any]) -> Callable[..., Any]:
        return lambda self, /, *arguments: function(np.asarray(self), *arguments)

    for name, ufunc in _operations.ARITHMETIC.items():
        for prefix, method in zip(("", "r", "i"), _operators(ufunc), strict=True):
            add(f"__{prefix}{name}__", method)
    for name, ufunc in _operations.COMPARISONS.items():
        add(f"__{name}__", _operators(ufunc)[0])
    for name, ufunc in (("matmul", np.matmul), ("divmod", np.divmod)):
        for prefix, method in zip(("", "r"), _operators(ufunc), strict=False):
            add(f"__{prefix}{name}__", method)
    add("__array_ufunc__", _array_ufunc)
    add("__imatmul__", lambda self, other, /: np.matmul(self, other, out=self))
    for name, ufunc in _operations.UNARY.items():
        add(f"__{name}__", unary(ufunc))
    for kind in (int, float, complex):
        add(f"__{kind.__name__}__", fetching(kind))
    for name in ("item", "tolist", "tobytes"):
        add(name, fetching(getattr(np.ndarray, name)))
    add("__round__", fetching(lambda value, *digits: round(value[()], *digits)))


_add_operators()
