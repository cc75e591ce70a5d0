/* roll, fftshift and ifftshift. */
#include "kernels/compiler/ops/rolls.h"

#include "kernels/compiler/ops/axes.h"

/* The place in the axis of the element that `shift` brings to the front. */
static const struct node *new_front(struct context *context, const struct value *shift,
                                    int64_t extent) {
    if (value_is_integer(shift)) {
        int64_t front = (extent - shift->scalar.integer % extent) % extent;
        return node_int64(context, front);
    }
    struct arena *arena = context->arena;
    struct error *error = context->error;
    const struct node *length = node_int64(context, extent);
    const struct node *within = node_binary(
        arena, FUNCTION_REMAINDER, value_to_node(context, shift, DTYPE_INT64), length, error);
    return node_binary(arena, FUNCTION_SUBTRACT, length, within, error);
}

static const struct node *roll_axis(struct context *context, const struct node *node, int axis,
                                    const struct value *shift) {
    if (!node || !shift)
        return NULL;
    bool is_computed = shift->kind == VALUE_ARRAY && shift->node->shape->rank == 0 &&
                       dtype_kind(shift->node->dtype) == KIND_INTEGER;
    if (!is_computed && !value_is_integer(shift)) {
        value_expected(context, shift, "one integer as a shift");
        return NULL;
    }
    if (node->shape->extent[axis] <= 1)
        return node;
    const struct node *front = new_front(context, shift, node->shape->extent[axis]);
    struct node roll = {NODE_ROLL, node->dtype, node->shape, .operand = {node, front},
                        .rolled_axis = axis};
    return front ? node_new(context->arena, roll, context->error) : NULL;
}

const struct value *roll_by(struct context *context, const struct value *const *arguments) {
    const struct node *whole = value_to_array(context, arguments[0]);
    const struct node *node =
        arguments[2] ? whole : node_flatten(context->arena, whole, context->error);
    struct axis_list axes;
    if (!node || !value_to_axes(context, arguments[2], node->shape->rank, &axes))
        return NULL;
    bool is_tuple = arguments[1]->kind == VALUE_TUPLE;
    const struct value *const *shifts = is_tuple ? arguments[1]->items : arguments + 1;
    int shift_count = is_tuple ? arguments[1]->count : 1;
    int count = shift_count == 1 ? axes.count : shift_count;
    if (axes.count != 1 && axes.count != count) {
        error_set(context->error, ERROR_INVALID, "%d shifts do not match %d axes", shift_count,
                  axes.count);
        return NULL;
    }
    for (int i = 0; i < count; i++)
        node = roll_axis(context, node, axes.axis[i % axes.count], shifts[i % shift_count]);
    return value_of_node(context, node_reshape(context->arena, node, whole->shape, context->error));
}

static const struct value *roll_by_halves(struct context *context,
                                          const struct value *const *arguments, int direction) {
    const struct node *node = value_to_array(context, arguments[0]);
    struct axis_list axes;
    if (!node || !value_to_axes(context, arguments[1], node->shape->rank, &axes))
        return NULL;
    if (node->shape->rank == 0) {
        error_set(context->error, ERROR_INVALID, "an array of 0 axes cannot be shifted");
        return NULL;
    }
    for (int i = 0; node && i < axes.count; i++) {
        int64_t shift = direction * (node->shape->extent[axes.axis[i]] / 2);
        node = roll_axis(context, node, axes.axis[i], value_of_integer(context, shift));
    }
    return value_of_node(context, node);
}

const struct value *roll_fftshift(struct context *context, const struct value *const *arguments) {
    return roll_by_halves(context, arguments, 1);
}

const struct value *roll_ifftshift(struct context *context, const struct value *const *arguments) {
    return roll_by_halves(context, arguments, -1);
}
