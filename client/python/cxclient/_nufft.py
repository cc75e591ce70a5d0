"""Non-uniform FFTs, with FINUFFT's conventions. One operand at least is a cxclient.Array."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from cxclient._array import Array, wrap
from cxclient._namespace import call
from cxclient._operations import compute, write
from cxclient._operators import operands_of


def _client_of(*operands: Any) -> Any:
    for operand in operands:
        if isinstance(operand, Array):
            return operand.client
    raise TypeError("one operand must be a cxclient.Array, such as client.asarray(points)")


def nufft1(
    points: Any, c: Any, n_modes: Any, eps: float = 1e-6, isign: int = 1, modeord: int = 0
) -> Array:
    """f[k] = Σⱼ c[j] exp(±i k·xⱼ)"""
    options = {"eps": eps, "isign": isign, "modeord": modeord}
    return call(_client_of(points, c), "nufft1", points, c, n_modes, **options)


def nufft2(points: Any, f: Any, eps: float = 1e-6, isign: int = -1, modeord: int = 0) -> Array:
    """c[j] = Σₖ f[k] exp(±i k·xⱼ)"""
    return call(_client_of(points, f), "nufft2", points, f, eps=eps, isign=isign, modeord=modeord)


def nufft_spread(grid: Array, points: Any, c: Any, eps: float = 1e-6) -> None:
    """Adds the points' kernels into `grid`."""
    client = _client_of(grid)
    with client._session.lock:
        operands = operands_of(client, (grid, points, c))
        template = f"nufft_spread({{}}, {{}}, {{}}, eps={float(eps)!r})"
        write(client._session, template, operands, can_fail=True)


def nufft_finish(
    grid: Array, n_modes: Any, eps: float | None = None, isign: int = 1, modeord: int = 0
) -> Array:
    """`nufft1` of all that was spread into `grid`."""
    client = _client_of(grid)
    modes = tuple(map(operator.index, n_modes if np.iterable(n_modes) else [n_modes]))
    options = f"isign={operator.index(isign)}, modeord={operator.index(modeord)}"
    template = f"nufft_finish({{}}, {modes}, eps={eps and float(eps)!r}, {options})"
    with client._session.lock:
        # Only the grid itself knows its `eps`, so the type is asked of another with any.
        blank = client.xp.zeros(grid.shape, grid.dtype, device=grid.device)
        like = call(
            client, "nufft_finish", blank, modes, eps=eps or 1e-3, isign=isign, modeord=modeord
        )
        shape, dtype = like.shape, like.dtype
        del blank, like
        operands = operands_of(client, [grid])
        return wrap(client, compute(client._session, template, operands, shape, dtype, True))
