/* where and clip. */
#include "kernels/compiler/ops/choices.h"

const struct value *choose_where(struct context *context, const struct value *const *arguments) {
    enum dtype dtype;
    if (!values_promote(context, arguments + 1, 2, &dtype))
        return NULL;
    const struct node *condition = value_to_node(context, arguments[0], DTYPE_BOOL);
    const struct node *x = value_to_node(context, arguments[1], dtype);
    const struct node *y = value_to_node(context, arguments[2], dtype);
    return value_of_node(context, node_select(context->arena, condition, x, y, context->error));
}

/* NULL for a limit that is left out. So is one that no int32 could pass. */
static const struct value *binding_limit(const struct value *limit, enum dtype clipped,
                                         bool is_lower) {
    if (!value_unless_none(limit))
        return NULL;
    bool is_idle = value_is_integer(limit) && !scalar_fits(limit->scalar, clipped) &&
                   (limit->scalar.integer < 0) == is_lower;
    return is_idle ? NULL : limit;
}

const struct value *choose_clip(struct context *context, const struct value *const *arguments) {
    bool by_position = arguments[1] || arguments[2];
    if (by_position && (!arguments[1] || !arguments[2] || arguments[3] || arguments[4])) {
        error_set(context->error, ERROR_INVALID,
                  "clip takes both 'a_min' and 'a_max', or else the keywords 'min' and 'max'");
        return NULL;
    }
    const struct value *array = value_of_node(context, value_to_array(context, arguments[0]));
    if (!array)
        return NULL;
    const struct value *const *limits = arguments + (by_position ? 1 : 3);
    const struct value *lower = binding_limit(limits[0], array->node->dtype, true);
    const struct value *upper = binding_limit(limits[1], array->node->dtype, false);
    const struct value *operands[] = {array, lower ? lower : array, upper ? upper : array};
    enum dtype dtype;
    if (!values_promote(context, operands, 3, &dtype))
        return NULL;
    if (!lower && !upper && dtype == DTYPE_BOOL) {
        error_set(context->error, ERROR_INVALID, "clip needs a limit for bools");
        return NULL;
    }
    const struct node *node = value_to_node(context, array, dtype);
    if (lower)
        node = node_binary(context->arena, FUNCTION_MAXIMUM, node,
                           value_to_node(context, lower, dtype), context->error);
    if (upper)
        node = node_binary(context->arena, FUNCTION_MINIMUM, node,
                           value_to_node(context, upper, dtype), context->error);
    return value_of_node(context, node);
}
