/* What definitions ask about their arguments, and the dtypes of arrays. */
#include "kernels/compiler/ops/axes.h"
#include "kernels/compiler/ops/op.h"
#include "kernels/compiler/ops/tuples.h"

OP_FUNCTION(as_array) {
    return value_of_node(context, value_to_array(context, arguments[0]));
}

OP_FUNCTION(astype) {
    enum dtype dtype;
    if (!value_to_stored_dtype(context, arguments[1], &dtype))
        return NULL;
    const struct node *node = node_cast(context, value_to_array(context, arguments[0]), dtype);
    /* A cast back from half precision changes no value, but must leave a trace. */
    if (node && node_stored_dtype(node) != dtype)
        node = node_new(context, (struct node){NODE_CAST, dtype, node->shape, .operand = {node}});
    return value_of_node(context, node);
}

OP_FUNCTION(result_type) {
    enum dtype dtype;
    return values_promote(context, arguments[0]->items, arguments[0]->count, &dtype)
               ? value_of_word(context, text_of(dtype_names[dtype]))
               : NULL;
}

OP_FUNCTION(computed_dtype) {
    enum dtype dtype;
    return value_to_dtype(context, arguments[0], &dtype)
               ? value_of_word(context, text_of(dtype_names[dtype]))
               : NULL;
}

OP_FUNCTION(kind) {
    enum dtype dtype;
    return values_promote(context, arguments, 1, &dtype)
               ? value_of_integer(context, dtype_kind(dtype))
               : NULL;
}

OP_FUNCTION(require) {
    bool holds;
    if (!value_to_bool(context, arguments[0], &holds))
        return NULL;
    return holds
               ? arguments[0]
               : REFUSE(context, "%.*s", (int)arguments[1]->word.length, arguments[1]->word.start);
}

OP_FUNCTION(integer) {
    int64_t number;
    return value_to_integer(context, arguments[0], &number) ? value_of_integer(context, number)
                                                            : NULL;
}

OP_FUNCTION(axes) {
    struct axis_list list;
    int64_t rank;
    if (!value_to_integer(context, arguments[1], &rank) ||
        !value_to_axes(context, arguments[0], (int)rank, &list))
        return NULL;
    struct shape numbers = {.rank = list.count};
    for (int i = 0; i < list.count; i++)
        numbers.extent[i] = list.axis[i];
    return tuple_of_shape(context, &numbers);
}

OP_FUNCTION(product) {
    struct shape shape;
    return values_to_shape(context, arguments, 1, &shape) && shape_check(&shape, context->error)
               ? value_of_integer(context, shape_size(&shape))
               : NULL;
}

struct op basic_ops[] = {
    {"asarray", "a, dtype=None", 0,
     .definition = "_as_array(a) if dtype == None else astype(a, dtype)"},
    {"astype", "x, /, dtype", OP_METHOD | OP_ELEMENTWISE, .apply = astype},
    {"dtype", "a", OP_ATTRIBUTE | OP_MEMBER_ONLY, .definition = "_result_type(a)"},
    {"_as_array", "a", .apply = as_array},
    {"_result_type", "*values", .apply = result_type},
    {"_computed", "dtype", .apply = computed_dtype}, /* refuses half precision */
    {"_kind", "a", .apply = kind},                   /* 0 to 3: bool, integer, real, complex */
    {"_require", "condition, message", .apply = require},
    {"_integer", "n", .apply = integer},
    {"_axes", "axes, ndim", .apply = axes}, /* a tuple that counts from 0; all for None */
    {"_product", "shape", .apply = product},
    {0},
};
