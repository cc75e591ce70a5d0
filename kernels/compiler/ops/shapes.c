/* The functions that tell an array's shape, or rearrange its elements. They store nothing. */

#include "kernels/compiler/ops/op.h"
#include "kernels/compiler/ops/tuples.h"

OP_FUNCTION(shape_of) {
    const struct node *node = value_to_array(context, arguments[0]);
    return node ? tuple_of_shape(context, node->shape) : NULL;
}

OP_FUNCTION(rank_of) {
    const struct node *node = value_to_array(context, arguments[0]);
    return node ? value_of_integer(context, node->shape->rank) : NULL;
}

/* Works out the one extent that may be negative. */
static bool complete_shape(struct shape *shape, const struct shape *old, struct error *error) {
    struct shape known = *shape;
    int unknown = NO_AXIS;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->extent[axis] >= 0)
            continue;
        if (unknown != NO_AXIS)
            return FAIL(error, ERROR_INVALID, "only one extent of a reshape can be -1");
        unknown = axis;
        known.extent[axis] = 1;
    }
    if (!shape_check(&known, error))
        return false;
    int64_t size = shape_size(old), rest = shape_size(&known);
    if (unknown == NO_AXIS ? rest != size : rest == 0 || size % rest != 0)
        return FAIL(error, ERROR_INVALID, "cannot reshape %s into %s", shape_format(old).string,
                    shape_format(shape).string);
    if (unknown != NO_AXIS)
        shape->extent[unknown] = size / rest;
    return true;
}

OP_FUNCTION(reshape) {
    const struct node *node = value_to_array(context, arguments[0]);
    struct shape shape;
    if (arguments[1]->count == 0)
        return REFUSE(context, "reshape needs a shape");
    if (!node || !values_to_shape(context, arguments[1]->items, arguments[1]->count, &shape) ||
        !complete_shape(&shape, node->shape, context->error))
        return NULL;
    return value_of_node(context, node_reshape(context, node, &shape));
}

OP_FUNCTION(transpose) {
    const struct node *node = value_to_array(context, arguments[0]);
    const struct value *given = arguments[1];
    bool reverses = given->count == 0 || (given->count == 1 && given->items[0]->kind == VALUE_NONE);
    struct shape axes = {0};
    if (!node || (!reverses && !values_to_shape(context, given->items, given->count, &axes)))
        return NULL;
    int rank = node->shape->rank, order[MAX_RANK];
    axis_set taken = 0;
    for (int i = 0; i < rank && (reverses || axes.rank == rank); i++) {
        int64_t axis = rank - 1 - i;
        if (reverses || index_resolve(axes.extent[i], rank, &axis))
            taken |= axis_bit(order[i] = (int)axis);
    }
    if (taken != axis_bit(rank) - 1 || (!reverses && axes.rank != rank))
        return REFUSE(context, "expected each of %d axes once, found %s", rank,
                      shape_format(&axes).string);
    return value_of_node(context, node_transpose(context, node, order));
}

OP_FUNCTION(roll) {
    return value_of_node(context,
                         node_roll(context, arguments[0]->node, (int)arguments[1]->scalar.integer,
                                   value_to_node(context, arguments[2], DTYPE_INT64)));
}

// clang-format off
struct op shape_ops[] = {
    {"shape", "a", OP_ATTRIBUTE, .apply = shape_of},
    {"ndim", "a", OP_ATTRIBUTE, .apply = rank_of},
    {"size", "a", OP_ATTRIBUTE, .definition = "_product(a.shape)"},
    {"T", "a", OP_ATTRIBUTE | OP_MEMBER_ONLY, .definition = "a.transpose()"},
    {"reshape", "a, /, *shape", OP_METHOD | OP_MEMBER_ONLY, .apply = reshape},
    {"transpose", "a, /, *axes", OP_METHOD | OP_MEMBER_ONLY, .apply = transpose},
    {"roll", "a, shift, axis=None", 0, .definition =
     "_roll(a.reshape(-1), shift, 0).reshape(a.shape) if axis == None else _roll(a, shift, axis)"},
    {"fftshift", "x, axes=None", 0, .definition = "_roll_halves(x, axes, 1)"},
    {"ifftshift", "x, axes=None", 0, .definition = "_roll_halves(x, axes, -1)"},
    {"reshape", "a, /, shape", 0, .definition = "a.reshape(shape)"},
    {"ravel", "a", OP_METHOD, .definition = "a.reshape(a.size)"},
    {"flatten", "a", OP_METHOD | OP_MEMBER_ONLY, .definition = "ravel(a)"},
    {"transpose", "a, axes=None", 0, .definition = "a.transpose(axes)"},
    {"permute_dims", "a, axes=None", 0, .definition = "a.transpose(axes)"},
    {"swapaxes", "a, axis1, axis2", OP_METHOD, .definition =
     "i = _axis(axis1, a.ndim); j = _axis(axis2, a.ndim);"
     "a.transpose((j if k == i else i if k == j else k for k in _range(a.ndim)))"},
    {"moveaxis", "a, source, destination", 0, .definition =
     "old = _distinct(source, a.ndim); new = _distinct(destination, a.ndim);"
     "_require(_len(old) == _len(new), 'moveaxis needs a destination for each source');"
     "old = old + _others(old, a.ndim); new = new + _others(new, a.ndim); all = _range(a.ndim);"
     "a.transpose(((old[i] for i in all if new[i] == k)[0] for k in all))"},
    {"expand_dims", "a, axis=0", 0, .definition =
     "n = a.ndim + _len(_integers(axis)); axes = _distinct(axis, n);"
     "asarray(a)[None if _count(axes, k) else _slice() for k in _range(n)]"},
    {"squeeze", "a, axis=None", OP_METHOD, .definition =
     "axes = (k for k in _distinct(axis, a.ndim) if (axis != None) | (a.shape[k] == 1));"
     "(_require(a.shape[k] == 1, 'only an axis of length 1 can be squeezed') for k in axes);"
     "asarray(a)[0 if _count(axes, k) else _slice() for k in _range(a.ndim)]"},
    {"atleast_1d", "a, /", 0, .definition = "asarray(a)[(None,) * (1 - a.ndim)]"},
    {"atleast_2d", "a, /", 0, .definition = "asarray(a)[(None,) * (2 - a.ndim)]"},
    {"flip", "m, axis=None", 0, .definition =
     "axes = _distinct(axis, m.ndim);"
     "asarray(m)[_slice(step=-1 if _count(axes, k) else 1) for k in _range(m.ndim)]"},
    {"broadcast_to", "array, shape", 0, .definition =
     "_require(array.ndim <= _len(_integers(shape)), 'broadcasting cannot drop an axis');"
     "full(shape, array)"},
    {"broadcast_shapes", "*shapes", 0, .definition = "_common_shape(shapes)"},
    {"broadcast_arrays", "*arrays", 0, .definition = "_broadcast(arrays)"},

    {"_common_shape", "shapes", .definition =
     "(zeros(_common_shape(shapes[1:])) + zeros(shapes[0])).shape if _len(shapes) else ()"},
    {"_broadcast", "arrays", .definition =
     "shape = _common_shape((a.shape for a in arrays)); (full(shape, a) for a in arrays)"},
    {"_roll", "a, shift, axis", .definition =
     "a = asarray(a); axes = _axes(axis, a.ndim);"
     "shifts = shift if _len(shift) >= 0 else _integers(shift) if ndim(shift) else (shift,);"
     "m = _len(shifts); n = _len(axes);"
     "_require((m == 1) | (n == 1) | (m == n), '{} shifts do not match {} axes', m, n);"
     "_roll_from(a, ((shifts[i % m], axes[i % n]) for i in _range(n if m == 1 else m)), 0)"},
    {"_roll_from", "a, pairs, i", .definition =
     "a if i == _len(pairs) else _roll_from(_roll_axis(a, pairs[i][0], pairs[i][1]), pairs, i + 1)"},
    {"_roll_axis", "a, shift, k", .definition =
     "_require((ndim(shift) == 0) & (_kind(shift) == 1), 'expected one integer as a shift, found {}', shift);"
     "n = a.shape[k]; shift = shift if _is_number(shift) else shift.astype(int64);"
     "_start_at(a, k, n - shift % n) if n > 1 else a"},
    {"_start_at", "a, axis, front", .apply = roll},
    {"_roll_halves", "x, axes, sign", .definition =
     "axes = _axes(axes, x.ndim); _require(x.ndim > 0, 'an array of 0 axes cannot be shifted');"
     "_roll(x, (sign * (x.shape[k] // 2) for k in axes), axes)"},
    {0},
};
// clang-format on
