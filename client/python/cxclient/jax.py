"""JAX's `x.at[key]`, computed by cxd: also within `jax.jit`, and with NumPy's rule for duplicates.

cxclient.jax.at(x)[i, j].set(v)
"""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.buffer_callback import buffer_callback

from cxclient import _native
from cxclient._client import Client, open_clients
from cxclient._storage import Storage, type_of
from cxclient._transfer import mapped, place_of
from cxclient._values import CPU, subscript

__all__ = ["at"]

_lock = threading.Lock()
_own: dict[str | None, Client] = {}  # a caller's client may be busy, waiting for JAX


def at(x: Any, client: Client | None = None) -> _Indexer:
    """The daemon is `client`'s; else that of the newest open client; else `connect`'s."""
    return _Indexer(jnp.asarray(x), client)


class _Indexer:
    def __init__(self, x: Any, client: Client | None) -> None:
        self._x, self._client = x, client

    def __getitem__(self, key: Any) -> _Updates:
        return _Updates(self._x, key if isinstance(key, tuple) else (key,), self._client)


def _counted_from_start(key: tuple[Any, ...], shape: tuple[int, ...]) -> list[Any]:
    """JAX counts negative indices from the end, and drops what is then outside."""
    items: list[Any] = []
    for item in key:
        if item is None or item is ... or isinstance(item, slice):
            items.append(item)
        elif jnp.asarray(item).dtype == bool:
            items += np.nonzero(item)
        else:
            items.append(jnp.asarray(item))
    spare, axis = len(shape) - sum(item is not None and item is not ... for item in items), 0
    for place, item in enumerate(items):
        if hasattr(item, "dtype"):
            index = item.astype(int) if item.dtype.itemsize < 4 or item.dtype.kind == "u" else item
            items[place] = jnp.where(index < 0, index + shape[axis], index)
        axis += spare if item is ... else item is not None
    return items


class _Updates:
    def __init__(self, x: Any, key: tuple[Any, ...], client: Client | None) -> None:
        self._x, self._key, self._client = x, key, client

    def _scatter(self, op: str, values: Any) -> Any:
        x, key = self._x, self._key
        jax.eval_shape(lambda x, v: x.at[key].set(v), x, values)  # for JAX's own errors
        text, operands = subscript(tuple(_counted_from_start(key, x.shape)))
        text = text.format(*(n if type(n) is int else "{}" for n in operands))
        indices = [each for each in operands if type(each) is not int]
        run = _compiled(op, text, self._client.socket if self._client else ...)
        return run(x, jnp.asarray(values).astype(x.dtype), *indices)

    set = functools.partialmethod(_scatter, "set")
    add = functools.partialmethod(_scatter, "add")
    mul = multiply = functools.partialmethod(_scatter, "mul")
    min = functools.partialmethod(_scatter, "min")
    max = functools.partialmethod(_scatter, "max")


@functools.lru_cache(256)
def _compiled(op: str, text: str, socket: Any) -> Callable[..., Any]:
    def scatter(x: Any, *operands: Any) -> Any:
        callback = functools.partial(_run, op, text, socket)
        result = jax.eval_shape(lambda: x)
        return buffer_callback(callback, result, vmap_method="sequential")(x, *operands)

    return jax.jit(scatter)  # type: ignore[no-any-return]


def _client_at(socket: Any) -> Client:
    """`...` is the default daemon."""
    callers = [client.socket for client in open_clients() if client not in _own.values()]
    for gone in [each for each in _own if each not in callers and each != socket and callers]:
        _own.pop(gone).close()
    key = socket if socket is not ... else callers[0] if callers else None
    if key not in _own:
        _own[key] = Client(key)
    return _own[key]


def _run(op: str, text: str, socket: Any, context: Any, out: Any, *buffers: Any) -> None:
    with _lock:
        client = _client_at(socket)
        try:
            with client._session.lock:
                _scatter(client, op, text, context, out, buffers)
        except ConnectionError:
            _own.pop(next(key for key in _own if _own[key] is client))
            raise


def _scatter(client: Client, op: str, text: str, context: Any, out: Any, buffers: Any) -> None:
    """The operands go into memory that the daemon shares, and the result out, on JAX's stream."""
    session, result = client._session, _capsule(out)
    place = _native.describe_tensor(result)[2]
    device = next((each for each in session.devices() if place_of(session, each) == place), None)
    if device is None:
        raise RuntimeError(
            f"JAX's device is not among the daemon's: {', '.join(session.devices())}"
        )
    stream = 0 if place == CPU else context.stream
    storages: list[Storage] = []
    pairs: list[object] = []
    for buffer in buffers:
        storages.append(mapped(session, type_of(tuple(buffer.shape), buffer.dtype, device)))
        pairs += storages[-1].tensor, _capsule(buffer)
    _native.copy_tensors(tuple(pairs), stream)
    names = [f"a{number}" for number in range(len(storages))]
    fields = {name: storage.name for name, storage in zip(names, storages, strict=True)}
    session.request(
        "scatter", op, f"a0[{text.format(*names[2:])}]", "a1", flags=_native.DROP, **fields
    )
    _native.copy_tensors((result, storages[0].tensor), stream)


def _capsule(buffer: Any) -> object:
    return buffer.__dlpack__(max_version=(1, 0))
