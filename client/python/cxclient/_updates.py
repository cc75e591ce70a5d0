"""What `a.at[key]` gives."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from cxclient import _writes
from cxclient._array import Array, adopt, adopt_key
from cxclient._transfer import fetch
from cxclient._values import Bounds, Op, subscript


class Indexer:
    def __init__(self, array: Array) -> None:
        self._array = array

    def __getitem__(self, key: object) -> Updates:
        return Updates(self._array, key)


class Updates:
    """Each op is one scatter, and takes `bounds` and `reproducible`."""

    def __init__(self, array: Array, key: object) -> None:
        self._array, self._key = array, key

    def _scatter(self, op: Op, values: object, bounds: Bounds, reproducible: bool) -> None:
        array, client = self._array, self._array.client
        with client._session.lock:
            key, values = adopt_key(client, self._key), adopt(client, values)
            target = array._follows or array
            _writes.scatter(client._session, op, target, key, values, bounds, reproducible)

    def get(self, *, bounds: Bounds = "raise") -> NDArray[Any]:
        """Fetches the elements."""
        array, client = self._array, self._array.client
        with client._session.lock:
            text, values = subscript(adopt_key(client, self._key))
            return fetch(
                client._session, f"{{}}[{text}]", [array._follows or array, *values], bounds
            )

    def _op(op: Op) -> Callable[..., None]:  # type: ignore[misc]
        def method(
            self: Updates, values: object, *, bounds: Bounds = "raise", reproducible: bool = False
        ) -> None:
            self._scatter(op, values, bounds, reproducible)

        return method

    set, add, min, max = _op("set"), _op("add"), _op("min"), _op("max")
    sub = subtract = _op("sub")
    mul = multiply = _op("mul")
    div = divide = _op("div")
    del _op
