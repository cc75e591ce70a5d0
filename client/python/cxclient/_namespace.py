"""The Array API namespace of a client: NumPy's names, for arrays in its daemon."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from cxclient import _functions
from cxclient._array import API_VERSIONS, Array
from cxclient._operators import apply
from cxclient._typing import RefusedError
from cxclient._values import DTYPES

if TYPE_CHECKING:
    from cxclient._client import Client

_NUMPYS_OWN = frozenset(["broadcast_shapes", "e", "inf", "isdtype", "nan", "newaxis", "pi"]) | {
    dtype.name for dtype in DTYPES
}


class Namespace:
    """What is not defined here is NumPy's function of that name, run on the client."""

    def __init__(self, client: Client, module: Any = np) -> None:
        self._client, self._module = client, module
        self.__name__ = module.__name__.replace("numpy", "cxclient.xp")

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._module, name)
        if name not in _NUMPYS_OWN:
            if name.startswith("_") or isinstance(found, type) or not callable(found):
                raise AttributeError(f"{self.__name__} has no attribute {name!r}")
            found = self._bound(found)
        setattr(self, name, found)
        return found

    def _bound(self, function: Any) -> Any:
        client = self._client

        @functools.wraps(function, updated=())
        def bound(*arguments: Any, **options: Any) -> Any:
            if not isinstance(function, np.ufunc):
                return _functions.function(client, function, arguments, options)
            if not any(isinstance(each, Array) for each in arguments):
                arguments = (client.asarray(arguments[0]), *arguments[1:])
            is_plain = not options and len(arguments) == function.nin
            return (
                apply(client, function, arguments) if is_plain else function(*arguments, **options)
            )

        return bound


class _Fft(Namespace):
    def fftfreq(self, n: int, /, d: float = 1.0, *, dtype: Any = None, device: Any = None) -> Any:
        return self._bound(np.fft.fftfreq)(n, d, device=device).astype(dtype or float, copy=False)

    def rfftfreq(self, n: int, /, d: float = 1.0, *, dtype: Any = None, device: Any = None) -> Any:
        return self._bound(np.fft.rfftfreq)(n, d, device=device).astype(dtype or float, copy=False)


class MainNamespace(Namespace):
    __array_api_version__ = API_VERSIONS[-1]

    def __init__(self, client: Client) -> None:
        super().__init__(client)
        self.asarray, self.random = client.asarray, _Random(client)
        self.fft, self.linalg = _Fft(client, np.fft), Namespace(client, np.linalg)

    def clip(self, x: Array, /, min: Any = None, max: Any = None) -> Any:
        return np.clip(x, min, max)

    def from_dlpack(
        self, x: Any, /, *, device: str | None = None, copy: bool | None = None
    ) -> Array:
        if copy is False and not isinstance(x, Array):
            raise BufferError("another library's memory is always copied into the daemon")
        return self._client.asarray(x, device=device, copy=copy)

    def finfo(self, type: Any, /) -> Any:
        return _Limits(np.finfo(type.dtype if isinstance(type, Array) else type))

    def iinfo(self, type: Any, /) -> Any:
        return np.iinfo(type.dtype if isinstance(type, Array) else type)

    def sort(
        self, x: Array, /, axis: int = -1, *, descending: bool = False, stable: bool = True
    ) -> Any:
        return np.flip(np.sort(np.flip(x, axis), axis), axis) if descending else np.sort(x, axis)

    def argsort(
        self, x: Array, /, axis: int = -1, *, descending: bool = False, stable: bool = True
    ) -> Any:
        if not descending:
            return np.argsort(x, axis)
        return x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis), axis)

    def __array_namespace_info__(self) -> _Info:
        return _Info(self._client)


class _Limits:
    """The standard wants Python's numbers."""

    def __init__(self, limits: Any) -> None:
        self.bits, self.dtype = limits.bits, limits.dtype
        for name in ("eps", "max", "min", "smallest_normal"):
            setattr(self, name, float(getattr(limits, name)))


class _Info:
    def __init__(self, client: Client) -> None:
        self._client = client

    def capabilities(self) -> dict[str, Any]:
        axes = self._client.hello()["limits"]["axes"]
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": axes}

    def default_device(self) -> str:
        return self.devices()[0]

    def devices(self) -> tuple[str, ...]:
        return tuple(device["name"] for device in self._client.hello()["devices"])

    def default_dtypes(self, *, device: str | None = None) -> dict[str, Any]:
        return dict(np.__array_namespace_info__().default_dtypes())

    def dtypes(self, *, device: str | None = None, kind: Any = None) -> dict[str, Any]:
        return {each.name: each for each in DTYPES if kind is None or np.isdtype(each, kind)}


def call(client: Client, name: str, /, *arguments: Any, **options: Any) -> Array:
    """Of a function that only the daemon has, so that its refusal stands."""
    try:
        return _functions.call(client, name, *arguments, **options)
    except RefusedError as refusal:
        raise refusal.args[0] from None


class _Random:
    """The daemon's counter-based generators."""

    def __init__(self, client: Client) -> None:
        for name in ("normal", "uniform", "integers"):
            setattr(self, name, functools.partial(call, client, f"random.{name}"))
