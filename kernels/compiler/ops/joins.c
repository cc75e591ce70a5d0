/* The functions that put arrays together, and repeat and pad them. */
#include "kernels/compiler/ops/op.h"
#include "kernels/compiler/passes/concatenate.h"

/* (arrays, axis, dtype, work) */
OP_FUNCTION(concatenate) {
    const struct value *arrays = arguments[0];
    const struct node **pieces =
        context_take(context, (size_t)arrays->count, sizeof(struct node *));
    enum dtype dtype;
    if (!pieces || !value_to_dtype(context, arguments[2], &dtype))
        return NULL;
    for (int i = 0; i < arrays->count; i++) {
        pieces[i] = node_cast_for_write(context, arrays->items[i]->node, dtype);
        if (!pieces[i])
            return NULL;
    }
    return value_of_node(context, node_concatenate(context, pieces, arrays->count,
                                                   (int)arguments[1]->scalar.integer,
                                                   arguments[3]->scalar.real));
}

#define JOINED "arrays, /, axis=0, out=None, *, dtype=None", 0

// clang-format off
struct op join_ops[] = {
    {"concatenate", JOINED, .definition =
     "_concatenate((ravel(a) if axis == None else asarray(a) for a in _items(arrays)),"
     "             0 if axis == None else axis, dtype)"},
    {"concat", JOINED, .definition = "concatenate(arrays, axis, dtype=dtype)"},
    {"stack", JOINED, .definition =
     "_concatenate((expand_dims(a, _integer(axis)) for a in _items(arrays)), axis, dtype)"},
    {"hstack", "tup", 0, .definition =
     "tup = (atleast_1d(a) for a in _items(tup)); concatenate(tup, 1 if tup[0].ndim > 1 else 0)"},
    {"vstack", "tup", 0, .definition = "concatenate((atleast_2d(a) for a in _items(tup)))"},
    {"append", "arr, values, axis=None", 0, .definition = "concatenate((arr, values), axis)"},
    {"unstack", "x, /, *, axis=0", 0, .definition =
     "x = moveaxis(x, _integer(axis), 0); (x[k] for k in _range(x.shape[0]))"},
    {"tile", "A, reps", 0, .definition =
     "reps = _integers(reps); A = A.reshape((1,) * (_len(reps) - A.ndim) + A.shape);"
     "_tile(A, reps, A.ndim - 1)"},
    {"repeat", "a, repeats, axis=None", OP_METHOD, .definition =
     "k = 0 if axis == None else _axis(axis, a.ndim + (a.ndim == 0));"
     "a = ravel(a) if (axis == None) | (a.ndim == 0) else asarray(a);"
     "_spread(a, k, k + 1, repeats) if _is_number(repeats) else _repeat(a, k, _index(repeats))"},
    {"pad", "array, pad_width, mode='constant', *, constant_values=0", 0, .definition =
     "_require((mode == 'constant') | (mode == 'edge') | (mode == 'wrap') | (mode == 'reflect') |"
     "  (mode == 'symmetric'), 'the modes of pad are constant, edge, wrap, reflect and symmetric');"
     "_pad(asarray(array), pad_width if _len(pad_width) >= 0 else _integers(pad_width), mode,"
     "     constant_values, 0)"},

    {"_concatenate", "arrays, axis, dtype", .definition =
     "_require(_len(arrays) > 0, 'there are no arrays to join');"
     "_join(arrays, _axis(axis, arrays[0].ndim), _promoted(arrays) if dtype == None else dtype)"},
    {"_join", "arrays, axis, dtype, work=0.0", .apply = concatenate},
    {"_items", "arrays", .definition = "arrays if _len(arrays) >= 0 else unstack(arrays)"},
    {"_resized", "a, k, length", .definition = "a.shape[:k] + (length,) + a.shape[k + 1:]"},
    /* Axis k grows n times, by a new one at `place`. */
    {"_spread", "a, k, place, n", .definition =
     "b = expand_dims(a, place); a if _integer(n) == 1 else"
     " broadcast_to(b, _resized(b, place, n)).reshape(_resized(a, k, a.shape[k] * n))"},
    {"_tile", "a, reps, k", .definition =
     "a if _len(reps) == 0 else _tile(_spread(a, k, k, reps[-1]), reps[:-1], k - 1)"},
    {"_repeat", "a, k, repeats", .definition =
     "repeats = broadcast_to(_counts(repeats), a.shape[k]);"
     "places = searchsorted(cumsum(repeats), arange(_known(sum(repeats), a.shape[k])), 'right');"
     "_along(a, k, minimum(places, a.shape[k] - 1))"},
    /* What goes before and after axis k. */
    {"_pair", "x, k, ndim", .definition =
     "nests = False if _len(x) < 1 else _len(x[0]) >= 0;"
     "_require((_len(x) == 1) | (_len(x) == ndim) if nests else True, 'pad needs a pair an axis');"
     "x = x[k % _len(x)] if nests else x; x = x if _len(x) >= 0 else (x,);"
     "_require((_len(x) <= 2) & (x.ndim == 1), 'pad takes numbers or pairs of them');"
     "(x[0], x[-1])"},
    {"_pad", "a, widths, mode, values, k", .definition =
     "a if k == a.ndim else _pad(_pad_axis(a, k, _integers(_pair(widths, k, a.ndim)), mode,"
     "                                     _pair(values, k, a.ndim)), widths, mode, values, k + 1)"},
    {"_pad_axis", "a, k, width, mode, value", .definition =
     "_require((width[0] >= 0) & (width[1] >= 0), 'pad cannot take a negative width');"
     "n = a.shape[k]; i = arange(-width[0], n + width[1]);"
     "_require((mode == 'constant') | (n > 0) | (i.size == 0), 'an empty axis has no edge');"
     "a if i.size == n else"
     " concatenate((full(_resized(a, k, width[0]), value[0], a.dtype), a,"
     "              full(_resized(a, k, width[1]), value[1], a.dtype)), k) if mode == 'constant'"
     " else _along(a, k, clip(i, 0, n - 1) if (mode == 'edge') | (n == 1) else"
     "                   i % n if mode == 'wrap' else"
     "                   n - 1 - abs(i % (2 * n - 2) - (n - 1)) if mode == 'reflect' else"
     "                   minimum(i % (2 * n), 2 * n - 1 - i % (2 * n)))"},
    {0},
};
// clang-format on
