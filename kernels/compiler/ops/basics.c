/* What definitions ask about their arguments. */
#include <inttypes.h>

#include "kernels/compiler/ops/op.h"
#include "kernels/compiler/ops/tuples.h"
#include "kernels/compiler/passes/lower.h"

OP_FUNCTION(as_array) {
    return value_of_node(context, value_to_array(context, arguments[0]));
}

OP_FUNCTION(stored) {
    const struct node *node = arguments[0]->node;
    return (node->kind == NODE_STAGE || node_access(node)) && !node->is_volatile
               ? arguments[0]
               : value_of_node(context, node_copied(context, node));
}

/* (condition, message, *shown): the message has a {} for each of those. */
OP_FUNCTION(require) {
    bool holds;
    if (!value_to_bool(context, arguments[0], &holds) || holds)
        return holds ? arguments[0] : NULL;
    struct error *error = context->error;
    const char *rest = arguments[1]->word.start, *end = rest + arguments[1]->word.length;
    error->message[0] = '\0';
    for (int i = 0; i < arguments[2]->count; i++, rest = strchr(rest, '}') + 1)
        error_set(error, ERROR_INVALID, "%s%.*s%s", error->message, (int)strcspn(rest, "{"), rest,
                  value_format(arguments[2]->items[i]).string);
    return REFUSE(context, "%s%.*s", error->message, (int)(end - rest), rest);
}

OP_FUNCTION(is_number) {
    return value_of_bool(context, arguments[0]->kind == VALUE_SCALAR);
}

OP_FUNCTION(as_numbers) {
    return value_known(context, arguments[0]);
}

OP_FUNCTION(integer) {
    int64_t number;
    return value_to_integer(context, arguments[0], &number) ? value_of_integer(context, number)
                                                            : NULL;
}

OP_FUNCTION(integers) {
    struct shape shape;
    return values_to_shape(context, arguments, 1, &shape) ? tuple_of_shape(context, &shape) : NULL;
}

OP_FUNCTION(length) {
    return value_of_integer(context, arguments[0]->kind == VALUE_TUPLE ? arguments[0]->count : -1);
}

OP_FUNCTION(range) {
    int64_t count;
    if (!value_to_integer(context, arguments[0], &count))
        return NULL;
    if (count > MAX_ARGUMENTS)
        return REFUSE_AS(context, ERROR_LIMIT, "this tuple is past the limit of %d items",
                         MAX_ARGUMENTS);
    const struct value **items = context_take(context, (size_t)count, sizeof(struct value *));
    for (int i = 0; items && i < count; i++) {
        items[i] = value_of_integer(context, i);
        if (!items[i])
            return NULL;
    }
    return value_of_items(context, VALUE_TUPLE, items, (int)count);
}

OP_FUNCTION(slice) {
    return value_of_items(context, VALUE_SLICE, arguments, 3);
}

OP_FUNCTION(axes) {
    int64_t rank;
    if (!value_to_integer(context, arguments[1], &rank) || !rank_check((int)rank, context->error))
        return NULL;
    struct shape list = {.rank = (int)rank};
    for (int axis = 0; axis < rank; axis++)
        list.extent[axis] = axis;
    if (value_unless_none(arguments[0]) && !values_to_shape(context, arguments, 1, &list))
        return NULL;
    for (int i = 0; i < list.rank; i++) {
        int64_t given = list.extent[i];
        if (!index_resolve(given, rank, &list.extent[i]))
            return REFUSE(context, "an array of %d ax%cs has no axis %" PRId64, (int)rank,
                          rank == 1 ? 'i' : 'e', given);
    }
    return tuple_of_shape(context, &list);
}

OP_FUNCTION(product) {
    struct shape shape;
    return values_to_shape(context, arguments, 1, &shape) && shape_check(&shape, context->error)
               ? value_of_integer(context, shape_size(&shape))
               : NULL;
}

// clang-format off
struct op basic_ops[] = {
    {"_as_array", "a", .apply = as_array},
    {"_stored", "a", .apply = stored}, /* computed once, where no client can change it */
    {"_require", "condition, message, *shown", .apply = require},
    {"_is_number", "x", .apply = is_number},
    {"_as_numbers", "x", .apply = as_numbers}, /* a small integer argument; all else stays */
    {"_integer", "n", .apply = integer},
    {"_integers", "n", .apply = integers}, /* a tuple, even of one integer */
    {"_len", "items", .apply = length},    /* -1 for what is no tuple or list */
    {"_range", "n", .apply = range},
    {"_count", "items, n", .definition = "_len((k for k in items if k == n))"},
    {"_slice", "start=None, stop=None, step=None", .apply = slice},
    {"_axes", "axes, ndim", .apply = axes}, /* a tuple that counts from 0; all for None */
    {"_axis", "axis, ndim", .definition = "_axes(_integer(axis), ndim)[0]"},
    {"_distinct", "axes, ndim", .definition =
     "axes = _axes(axes, ndim);"
     "(_require(_count(axes, k) == 1, 'axis {} is given twice', k) for k in axes); axes"},
    {"_others", "axes, ndim", .definition = "(k for k in _range(ndim) if _count(axes, k) == 0)"},
    {"_product", "shape", .apply = product},
    {0},
};
// clang-format on
