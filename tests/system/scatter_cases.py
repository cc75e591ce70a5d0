"""Draws whole scatters with Hypothesis: it picks the structure, and a seed fills the arrays."""

import math

import numpy as np
from hypothesis import strategies as st

import scatter_data as data
from scatter_model import BOUNDS, Scatter
from storages import DTYPES, PLAIN, storages

# Each side of the sizes of warps, blocks, tiles and 16-bit counts.
COUNTS = [257, 33, 0, 1, 2, 31, 32, 255, 256, 1000, 2047, 2048, 2049, 4095, 4096, 4097, 20_011]
COUNTS += [65_535, 65_536, 65_537]
EXTENTS = [7, 1, 2, 32, 255, 256, 257, 1000, 4099, 65_537]
ROW_LENGTHS = [3, 1, 2, 8, 33, 256]
MAX_CELLS = 70_000
MAX_WRITES = 200_000

# i, j and k are index arrays. A trailing `_` is an axis of the row that the text leaves unsaid.
SUBSCRIPTS = [
    *["i"] * 4,
    *["i _", ": i", ": i :", "... i", "i ::-1", "None i", "i None :", "-1 i", "i : 0"],
    *["i j", "i j", "i j _", ": i j", "i : j", "i ... j", ": i : j", "i j k", "i j : k"],
]
INDEX_NAMES = ("i", "j", "k")


def draw_at_most(draw, choices, limit):
    return draw(st.sampled_from([choice for choice in choices if choice <= max(limit, 1)]))


def draw_extents(draw, items):
    """The extents of the axes that a subscript's items take, and the length of the row."""
    extents, row = {}, 1
    for place, item in enumerate(items):
        if item in ("_", ":", "...", "::-1"):
            extents[place] = draw_at_most(draw, ROW_LENGTHS, 768 // row)
            row *= extents[place]
        elif item in ("0", "-1"):
            extents[place] = 2
    for place, item in enumerate(items):
        if item in INDEX_NAMES:
            extents[place] = draw_at_most(draw, EXTENTS, MAX_CELLS // math.prod(extents.values()))
    return dict(sorted(extents.items())), row


# Each view_* returns a view's text and the shape of an array whose view has the given shape.


def view_slice(draw, shape):
    axis = draw(st.integers(0, len(shape) - 1))
    step = draw(st.sampled_from([2, 1, -1, 3, -2]))
    before, after = draw(st.integers(0, 3)), draw(st.integers(0, 2))
    span = (shape[axis] - 1) * abs(step) + 1
    if step > 0:
        text = f"{before}:{before + span}:{step}"
    else:
        text = f"{before + span - 1}:{before - 1 if before else ''}:{step}"
    return f"[{':, ' * axis}{text}]", (*shape[:axis], before + span + after, *shape[axis + 1 :])


def view_integer(draw, shape):
    axis = draw(st.integers(0, len(shape)))
    return f"[{':, ' * axis}{draw(st.integers(-2, 1))}]", (*shape[:axis], 2, *shape[axis:])


def view_transpose(draw, shape):
    if len(shape) < 3:
        return ".T", shape[::-1]
    axes = tuple(draw(st.permutations(range(len(shape)))))
    return f".transpose{axes}", tuple(shape[axes.index(axis)] for axis in range(len(shape)))


def view_reshape(draw, shape):
    size = math.prod(shape)
    splits = [(size // factor, factor) for factor in (2, 3, 5, 8, 17) if size % factor == 0]
    return f".reshape{shape}", draw(st.sampled_from([*splits, shape[::-1], (size,)]))


def draw_view(draw, shape, dtype, parts):
    """The text of a view with this shape and dtype, and the shape and dtype of its array."""
    text = ""
    kinds = st.sampled_from([view_slice, view_transpose, view_reshape, view_integer])
    for _ in range(draw(st.sampled_from([0, 0, 1, 1, 2, 3]))):
        step, shape = draw(kinds)(draw, shape)
        text = step + text
        if math.prod(shape) > 2 * MAX_CELLS:
            break
    if np.dtype(dtype).kind == "f" and (part := draw(st.sampled_from(parts))):
        text = part + text if draw(st.booleans()) else text + part
        dtype = np.result_type(dtype, np.complex64)
    return "a" + text, shape, dtype


def draw_indices(draw, rng, extents, count):
    """In-bounds index arrays that broadcast to about `count` updates."""
    pattern = draw(st.sampled_from(data.PATTERNS))
    form = draw(st.sampled_from(["flat", "flat", "matrix", "outer"]))
    rows = 1 if form == "flat" else draw(st.sampled_from([3, 1, 16]))
    columns = math.ceil(count / rows)
    if form == "outer":
        shapes = [(rows, 1), (columns,), (1, 1)][: len(extents)]
        return [
            data.indices(rng, pattern, math.prod(shape), extent).reshape(shape)
            for shape, extent in zip(shapes, extents, strict=True)
        ]
    keys = data.indices(rng, pattern, rows * columns, math.prod(extents))
    shape = (count,) if form == "flat" else (rows, columns)
    return [index.reshape(shape) for index in np.unravel_index(keys, extents)]


def draw_strays(draw, rng, index, extent, bounds):
    """Moves some indices outside 0…extent − 1, as far as the mode accepts."""
    moved = rng.random(index.shape) < draw(st.sampled_from([0.2, 0, 0.9]))
    if bounds == "raise":
        strays = index - extent
    else:
        strays = rng.integers(-2 * extent - 1, 3 * extent + 1, index.shape)
    return np.where(moved, strays, index).astype(draw(st.sampled_from(["int64", "int32"])))


def draw_broadcastable(draw, shape):
    kept = shape[draw(st.integers(0, len(shape))) :]
    return tuple(1 if draw(st.booleans()) else extent for extent in kept)


def draw_value_dtype(draw, op, dtype):
    """Mostly the target's, else any that may be cast to it."""
    castable = [other for other in DTYPES if np.can_cast(other, dtype, "same_kind")]
    if op in ("mul", "div") and dtype != "bool":
        castable.remove("bool")  # as factors they would change nothing, or everything
    return draw(st.sampled_from([dtype] * 2 * len(castable) + castable))


def draw_values(draw, rng, op, dtype, shape, bounds):
    """The text of values that broadcast to `shape`, and its arguments."""
    source = draw_value_dtype(draw, op, dtype)
    form = draw(st.sampled_from(["whole", "whole", "broadcast", "scalar", "fused", "gather"]))
    writes = math.prod(shape)
    if form == "scalar":
        return "v", {"v": data.exact_values(rng, op, (), source, dtype, writes).item()}
    if form == "gather":
        length = draw(st.sampled_from([50, 1, 3000]))
        index = rng.integers(length, size=draw(st.sampled_from([shape, shape[-1:]])))
        if (op, bounds) != ("div", "drop"):  # that would divide by the zero of a dropped index
            index = draw_strays(draw, rng, index, length, bounds)
        return "v[g]", {
            "v": data.exact_values(rng, op, (length,), source, dtype, writes),
            "g": index,
        }
    own_shape = draw_broadcastable(draw, shape) if form == "broadcast" else shape
    uses = writes // max(math.prod(own_shape), 1)
    args = {"v": data.exact_values(rng, op, own_shape, source, dtype, uses)}
    if form != "fused":
        return "v", args
    texts = ["w * v"] if source == "bool" else ["w * v", "conj(v) * w", "-v * w * w"]
    weights = data.units(rng, draw_broadcastable(draw, shape), source)
    return draw(st.sampled_from(texts)), args | {"w": weights}


def draw_residents(draw, args):
    """Index arrays are mostly all resident or all sent along, as only the former are planned."""
    indices_stay = draw(st.booleans())
    resident = {}
    for name, value in args.items():
        odds = [indices_stay] * 7 + [not indices_stay] if name in INDEX_NAMES else [False, True]
        if isinstance(value, np.ndarray) and draw(st.sampled_from(odds)):
            resident[name] = draw(st.just(PLAIN) | storages)
    return resident


@st.composite
def scatters(
    draw,
    op,
    dtypes,
    *,
    subscripts=SUBSCRIPTS,
    parts=("", ".real", ".imag"),
    bounds_modes=BOUNDS,
    reproducible=(False, False, True),
):
    """A scatter with an exact result, into a view that has one of the dtypes."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    dtype = draw(st.sampled_from(dtypes))
    bounds = draw(st.sampled_from(bounds_modes))
    items = draw(st.sampled_from(subscripts)).split()
    extents, row = draw_extents(draw, items)
    view, shape, array_dtype = draw_view(draw, tuple(extents.values()), dtype, parts)

    indexed = {items[place]: n for place, n in extents.items() if items[place] in INDEX_NAMES}
    count = draw_at_most(draw, COUNTS, MAX_WRITES // row)
    in_bounds = draw_indices(draw, rng, list(indexed.values()), count)
    scatter = Scatter(
        op,
        data.exact_target(rng, op, shape, array_dtype),
        args={
            name: draw_strays(draw, rng, index, extent, bounds)
            for (name, extent), index in zip(indexed.items(), in_bounds, strict=True)
        },
        target=f"{view}[{', '.join(item for item in items if item != '_')}]",
        bounds=bounds,
        reproducible=draw(st.sampled_from(reproducible)),
        storage=draw(storages),
    )
    scatter.values, args = draw_values(draw, rng, op, dtype, scatter.cells().shape, bounds)
    scatter.args |= args
    scatter.resident = draw_residents(draw, scatter.args)
    return scatter
