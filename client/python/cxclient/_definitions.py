"""The NumPy functions that are not one call in the daemon: views, types and several results."""

from __future__ import annotations

import collections
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from cxclient import _layout, _operations
from cxclient._array import Array, _dispatch, wrap
from cxclient._layout import stand_in
from cxclient._operators import operands_of
from cxclient._symbolic import SCALARS, lift, value_of
from cxclient._typing import RefusedError
from cxclient._values import DTYPES, cast

if TYPE_CHECKING:
    from cxclient._client import Client

# Each takes the client, and then the function's own arguments.
DEFINED: dict[str, Callable[..., Any]] = {}


class Operand(NamedTuple):
    """An argument that decides no shape, so that a new value compiles nothing."""

    value: Any


def _defines(*names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(definition: Callable[..., Any]) -> Callable[..., Any]:
        DEFINED.update(dict.fromkeys(names, definition))
        return definition

    return register


def _call(client: Client, name: str, /, *arguments: Any, **options: Any) -> Array:
    return _dispatch().call(client, name, *arguments, **options)  # type: ignore[no-any-return]


def _by_methods(function: Any) -> Callable[..., Any]:
    """NumPy's own code for it uses only an array's methods and subscripts."""
    return lambda client, *arguments, **options: function.__wrapped__(*arguments, **options)


def _by_types(function: Any) -> Callable[..., Any]:
    def blank(value: Any) -> Any:
        return stand_in(value.shape, value.dtype) if isinstance(value, Array) else value_of(value)

    return lambda client, *arguments, **options: function(*map(blank, arguments), **options)


for _name in "array_split dsplit flip hsplit moveaxis rollaxis split unstack vsplit".split():
    DEFINED[_name] = _by_methods(getattr(np, _name))
for _name in "can_cast common_type iscomplexobj isrealobj ndim result_type shape size".split():
    DEFINED[_name] = _by_types(getattr(np, _name))

DEFINED |= {
    "astype": lambda client, x, dtype, /, *, copy=True, device=None: client.asarray(
        x, dtype, device=device, copy=copy or None
    ),
    "asarray": lambda client, *arguments, **options: client.asarray(*arguments, **options),
    "copy": lambda client, a, order=None, subok=False: a.copy(),
    "fliplr": lambda client, m: m[:, ::-1],
    "flipud": lambda client, m: m[::-1],
    "imag": lambda client, val: val.imag,
    "real": lambda client, val: val.real,
    "matrix_transpose": lambda client, x: x.mT,
    "ravel": lambda client, a, order="C": a.ravel(order),
    "reshape": lambda client, a, shape, order="C", copy=None: a.reshape(
        shape, order=order, copy=copy
    ),
    "squeeze": lambda client, a, axis=None: a.squeeze(axis),
    "swapaxes": lambda client, a, axis1, axis2: a.swapaxes(axis1, axis2),
    "transpose": lambda client, a, axes=None: a.transpose(axes),
    "amax": lambda client, *arguments, **options: np.max(*arguments, **options),
    "amin": lambda client, *arguments, **options: np.min(*arguments, **options),
    "empty": lambda client, *arguments, **options: _call(client, "zeros", *arguments, **options),
    "allclose": lambda client, *arguments, **options: bool(np.isclose(*arguments, **options).all()),
}


def read_only(array: Array) -> Array:
    """Where NumPy gives a view, and we a copy, to which a write would be lost."""
    return array._derive(lambda layout: layout._replace(writable=False, parent=None))


@_defines("array_equal")
def _array_equal(client: Client, a1: Any, a2: Any, equal_nan: bool = False) -> bool:
    if np.shape(a1) != np.shape(a2):
        return False
    same = np.equal(a1, a2)
    return bool((same | np.isnan(a1) & np.isnan(a2) if equal_nan else same).all())


@_defines("copyto")
def _copyto(
    client: Client, dst: Any, src: Any, casting: Any = "same_kind", where: Any = True
) -> None:
    dtype = np.result_type(dst.dtype, src) if isinstance(src, SCALARS) else None
    _dispatch()._store(dst, client.asarray(src, dtype), where, casting)


@_defines("expand_dims")
def _expand_dims(client: Client, a: Array, axis: Any = 0) -> Array:
    rank = a.ndim + (len(axis) if isinstance(axis, tuple | list) else 1)
    axes = normalize_axis_tuple(axis, rank)
    return a[(*(None if each in axes else slice(None) for each in range(rank)), ...)]


def _at_least(function: Any) -> Callable[..., Any]:
    def definition(client: Client, *arrays: Any) -> Any:
        made = [a.reshape(function(stand_in(a.shape)).shape) for a in map(client.asarray, arrays)]
        return made[0] if len(made) == 1 else tuple(made)

    return definition


DEFINED |= {
    each.__name__: _at_least(each) for each in (np.atleast_1d, np.atleast_2d, np.atleast_3d)
}


@_defines("broadcast_to")
def _broadcast_to(client: Client, array: Any, shape: Any, subok: bool = False) -> Array:
    def change(layout: _layout.Layout) -> _layout.Layout:
        wide = np.broadcast_to(stand_in(layout.shape), shape).shape
        if wide == layout.shape:
            return layout._replace(writable=False, parent=None)
        return layout.then(f"broadcast_to({{}}, {wide})", wide, (0,) * len(wide), writable=False)

    return client.asarray(array)._derive(change)


@_defines("broadcast_arrays")
def _broadcast_arrays(client: Client, *values: Any, subok: bool = False) -> tuple[Array, ...]:
    arrays = list(map(client.asarray, values))
    shape = np.broadcast_shapes(*(array.shape for array in arrays))
    return tuple(a if a.shape == shape else _broadcast_to(client, a, shape) for a in arrays)


@_defines("diagonal")
def _diagonal(client: Client, a: Array, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    numbers = tuple(map(operator.index, (offset, axis1, axis2)))

    def change(layout: _layout.Layout) -> _layout.Layout:
        shape = stand_in(layout.shape).diagonal(*numbers).shape
        template = "diagonal({{}}, {}, {}, {})".format(*numbers)
        return layout.then(template, shape, (0,) * len(shape), writable=False)

    return a._derive(change)


@_defines("einsum")
def _einsum(
    client: Client, labels: Any, *operands: Any, optimize: Any = False, **options: Any
) -> Any:
    result = _call(client, "einsum", labels, *operands, **options)
    given, arrow, kept = str(labels).partition("->")
    letters = [letter for letter in given if letter.isalpha()]
    sums = set(letters) - set(kept) if arrow else len(letters) != len(set(letters))
    return result if len(operands) > 1 or sums else read_only(result)


@_defines("meshgrid")
def _meshgrid(
    client: Client, *xi: Any, copy: bool = True, sparse: bool = False, indexing: str = "xy"
) -> tuple[Array, ...]:
    arrays = list(map(client.asarray, xi))
    blanks = (stand_in((array.size,)) for array in arrays)
    shapes = np.meshgrid(*blanks, copy=False, sparse=True, indexing=indexing)  # type: ignore[call-overload]
    grids = tuple(a.reshape(blank.shape) for a, blank in zip(arrays, shapes, strict=True))
    grids = grids if sparse else _broadcast_arrays(client, *grids)
    return tuple(grid.copy() for grid in grids) if copy else grids


def _as_element(value: Any, dtype: np.dtype[Any]) -> Any:
    return cast(value, dtype)[()]


@_defines("full")
def _full(client: Client, shape: Any, fill_value: Any, dtype: Any = None, **options: Any) -> Any:
    """Zeros give the shape, and `where` the value."""
    if isinstance(fill_value, SCALARS):
        dtype = np.asarray(value_of(fill_value)).dtype if dtype is None else np.dtype(dtype)
        if dtype not in DTYPES:
            raise RefusedError
        value = lift(_as_element, fill_value, dtype)
    else:
        value = client.asarray(fill_value, dtype, device=options.get("device"))
        np.broadcast_to(stand_in(value.shape), shape)
    return _where(client, _call(client, "zeros", shape, bool, **options), value, value)


def _like(make: Callable[..., Array], values: int = 0) -> Callable[..., Array]:
    def definition(client: Client, a: Array, *arguments: Any, **options: Any) -> Array:
        options |= dict(zip(("fill_value", "dtype")[1 - values :], arguments, strict=False))
        shape = options.get("shape")
        chosen = {
            "dtype": options.get("dtype") or a.dtype,
            "device": options.get("device") or a.device,
        }
        fill = [options["fill_value"]] if values else []
        return make(client, a.shape if shape is None else shape, *fill, **chosen)

    return definition


DEFINED |= {
    "empty_like": _like(DEFINED["empty"]),
    "zeros_like": _like(DEFINED["empty"]),
    "ones_like": _like(lambda client, shape, **options: _call(client, "ones", shape, **options)),
    "full_like": _like(_full, 1),
}


def _elementwise(client: Client, template: str, values: Any) -> Array:
    operands = operands_of(client, values)
    return wrap(client, _operations.elementwise(client._session, template, operands), True)


@_defines("where")
def _where(client: Client, condition: Any, *choices: Any) -> Any:
    if not choices:
        return _nonzero(client, condition)
    result = _elementwise(client, f"where({{}}{', {}' * len(choices)})", (condition, *choices))
    result._is_scalar = False
    return result


@_defines("clip")
def _clip(
    client: Client,
    a: Any,
    a_min: Any = None,
    a_max: Any = None,
    *,
    min: Any = None,
    max: Any = None,
) -> Array:
    limits = [old if old is not None else new for old, new in ((a_min, min), (a_max, max))]
    words = ", ".join("None" if limit is None else "{}" for limit in limits)
    if all(limit is None for limit in limits):
        return client.asarray(a).copy()
    return _elementwise(client, f"clip({{}}, {words})", [a, *(x for x in limits if x is not None)])


@_defines("isclose")
def _isclose(
    client: Client, a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False
) -> Any:
    b = (b if isinstance(b, (Array, *SCALARS)) else np.asarray(b)) * 1.0
    close = (abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b) | (a == b)
    return close | np.isnan(a) & np.isnan(b) if equal_nan else close


@_defines("roll")
def _roll(client: Client, a: Any, shift: Any, axis: Any = None) -> Array:
    shift = tuple(map(Operand, shift)) if isinstance(shift, tuple | list) else Operand(shift)
    return _call(client, "roll", a, shift, axis)


@_defines("nonzero")
def _nonzero(client: Client, a: Any) -> tuple[Array, ...]:
    (array,) = operands_of(client, [client.asarray(a)])
    return tuple(wrap(client, each) for each in _operations.nonzero(client._session, array))


@_defines("argwhere")
def _argwhere(client: Client, a: Array) -> Any:
    return (
        np.stack(_nonzero(client, a), 1)
        if a.ndim
        else np.stack(_nonzero(client, a[None]), 1)[:, :0]
    )


@_defines("unique")
def _unique(
    client: Client,
    ar: Array,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """From a stable sort."""
    if axis is not None:
        raise RefusedError
    flat = ar.reshape(-1)
    order = np.argsort(flat)
    values, is_first = flat[order], np.ones_like(flat, bool)
    is_first[1:] = values[1:] != values[:-1]
    if equal_nan:
        is_first[1:] &= ~np.isnan(values[:-1])
    (starts,) = _nonzero(client, is_first)
    results = [values[starts], *[order[starts]] * return_index]
    if return_inverse:
        inverse = np.zeros_like(order)
        inverse[order] = np.cumsum(is_first) - 1
        results.append(inverse.reshape(ar.shape))
    if return_counts:
        ends = np.full_like(starts, flat.size)
        ends[:-1] = starts[1:]
        results.append(ends - starts)
    return tuple(results) if len(results) > 1 else results[0]


def _unique_with(*fields: str) -> Callable[..., Any]:
    result = collections.namedtuple("UniqueResult", ["values", *fields])  # type: ignore[misc]
    wanted = [name in fields for name in ("indices", "inverse_indices", "counts")]
    return lambda client, x: result(*_unique(client, x, *wanted, equal_nan=False))


DEFINED |= {
    "unique_all": _unique_with("indices", "inverse_indices", "counts"),
    "unique_counts": _unique_with("counts"),
    "unique_inverse": _unique_with("inverse_indices"),
    "unique_values": lambda client, x: _unique(client, x, equal_nan=False),
}
