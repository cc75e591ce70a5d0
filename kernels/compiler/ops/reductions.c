/* Brings NumPy's reductions down to four ways of joining elements, and cumsum to a scan. */
#include "kernels/compiler/ops/reductions.h"

#include "kernels/compiler/ops/axes.h"
#include "kernels/compiler/ops/generators.h"
#include "kernels/compiler/ops/operations.h"

struct reduction {
    const struct node *operand;
    axis_set axes;
    bool keeps_axes;
};

static axis_set all_axes(const struct node *node) {
    return axis_bit(node->shape->rank) - 1;
}

/* How many elements are joined into each of the result's. */
static int64_t row_length(struct reduction reduction) {
    struct shape row = shape_reduced(reduction.operand->shape, ~reduction.axes, false);
    return shape_size(&row);
}

static const struct node *filled(struct context *context, int64_t number, enum dtype dtype,
                                 const struct shape *shape) {
    const struct node *element = value_to_node(context, value_of_integer(context, number), dtype);
    return node_broadcast(context->arena, element, shape, context->error);
}

static const struct node *reduce(struct context *context, enum scatter_op op,
                                 struct reduction reduction) {
    const struct node *operand = reduction.operand;
    if (!operand)
        return NULL;
    struct shape shape = shape_reduced(operand->shape, reduction.axes, reduction.keeps_axes);
    int64_t length = row_length(reduction);
    if (length == 0 && (op == SCATTER_MIN || op == SCATTER_MAX)) {
        error_set(context->error, ERROR_INVALID, "an empty axis of shape %s has no %s element",
                  shape_format(operand->shape).string, op == SCATTER_MIN ? "least" : "greatest");
        return NULL;
    }
    if (shape_size(operand->shape) == 0)
        return filled(context, op == SCATTER_MUL, operand->dtype, &shape);
    if (length == 1)
        return node_reshape(context->arena, operand, &shape, context->error);
    struct stage stage = {STAGE_REDUCE, operand, .op = op};
    for (int axis = 0; axis < operand->shape->rank; axis++)
        stage.axes |= operand->shape->extent[axis] > 1 ? reduction.axes & axis_bit(axis) : 0;
    return node_stage(context->arena, stage, operand->dtype, &shape, context->error);
}

const struct node *node_total(struct context *context, const struct node *node) {
    return node ? reduce(context, SCATTER_ADD, (struct reduction){node, all_axes(node), false})
                : NULL;
}

static bool read_axis_set(struct context *context, const struct value *given, int rank,
                          axis_set *set) {
    struct axis_list axes;
    /* NumPy lets a 0-d array have an axis 0 or -1. */
    if (!value_to_axes(context, given, rank == 0 && given && value_is_integer(given) ? 1 : rank,
                       &axes))
        return false;
    *set = 0;
    for (int i = 0; i < axes.count; i++) {
        if (*set & axis_bit(axes.axis[i]))
            return FAIL(context->error, ERROR_INVALID, "axis %d is given twice", axes.axis[i]);
        *set |= axis_bit(axes.axis[i]);
    }
    return true;
}

/* `last` points at the arguments `out` and `keepdims`. */
static bool read_reduction(struct context *context, const struct value *const *arguments,
                           const struct value *const *last, struct reduction *reduction) {
    const struct value *out = last[0], *keepdims = last[1];
    reduction->operand = value_to_array(context, arguments[0]);
    if (!reduction->operand)
        return false;
    if (out)
        return FAIL(context->error, ERROR_INVALID, "there is no 'out': assign the result");
    if (keepdims && (keepdims->kind != VALUE_SCALAR || keepdims->scalar.kind > KIND_INTEGER))
        return value_expected(context, keepdims, "True or False");
    reduction->keeps_axes = keepdims && keepdims->scalar.integer;
    return read_axis_set(context, arguments[1], reduction->operand->shape->rank, &reduction->axes);
}

/* To the dtype given, or else bools and integers to `for_integers`. */
static const struct node *widen(struct context *context, const struct node *node,
                                const struct value *given, enum dtype for_integers) {
    enum dtype dtype = dtype_kind(node->dtype) <= KIND_INTEGER ? for_integers : node->dtype;
    if (given && !value_to_dtype(context, given, &dtype))
        return NULL;
    return node_cast(context->arena, node, dtype, context->error);
}

static const struct value *accumulate(struct context *context, enum scatter_op op,
                                      const struct value *const *arguments) {
    struct reduction reduction = {0};
    if (!read_reduction(context, arguments, arguments + 3, &reduction))
        return NULL;
    reduction.operand = widen(context, reduction.operand, arguments[2], DTYPE_INT64);
    return value_of_node(context, reduce(context, op, reduction));
}

const struct value *reduce_sum(struct context *context, const struct value *const *arguments) {
    return accumulate(context, SCATTER_ADD, arguments);
}

const struct value *reduce_prod(struct context *context, const struct value *const *arguments) {
    return accumulate(context, SCATTER_MUL, arguments);
}

const struct value *reduce_mean(struct context *context, const struct value *const *arguments) {
    struct reduction reduction = {0};
    int axis;
    if (!read_reduction(context, arguments, arguments + 3, &reduction))
        return NULL;
    /* NumPy's mean alone allows a 0-d array no axis. */
    if (reduction.axes > all_axes(reduction.operand) &&
        !value_to_axis(context, arguments[1], 0, &axis))
        return NULL;
    const struct node *count = node_int64(context, row_length(reduction));
    reduction.operand = widen(context, reduction.operand, arguments[2], DTYPE_FLOAT64);
    const struct node *sum = reduce(context, SCATTER_ADD, reduction);
    const struct value *terms[] = {value_of_node(context, sum), value_of_node(context, count)};
    if (!terms[0] || !terms[1])
        return NULL;
    const struct value *mean = apply_function(context, FUNCTION_DIVIDE, terms);
    return value_of_node(context, value_to_node(context, mean, sum->dtype));
}

static const struct value *choose(struct context *context, enum scatter_op op, bool of_truths,
                                  const struct value *const *arguments) {
    struct reduction reduction = {0};
    if (!read_reduction(context, arguments, arguments + 2, &reduction))
        return NULL;
    if (of_truths)
        reduction.operand =
            node_cast(context->arena, reduction.operand, DTYPE_BOOL, context->error);
    return value_of_node(context, reduce(context, op, reduction));
}

const struct value *reduce_min(struct context *context, const struct value *const *arguments) {
    return choose(context, SCATTER_MIN, false, arguments);
}

const struct value *reduce_max(struct context *context, const struct value *const *arguments) {
    return choose(context, SCATTER_MAX, false, arguments);
}

const struct value *reduce_any(struct context *context, const struct value *const *arguments) {
    return choose(context, SCATTER_ADD, true, arguments);
}

const struct value *reduce_all(struct context *context, const struct value *const *arguments) {
    return choose(context, SCATTER_MUL, true, arguments);
}

/* The least index of the elements that equal the extreme. A NaN, if there is one, is the extreme
 * and equals nothing. */
static const struct node *locate(struct context *context, enum scatter_op op,
                                 struct reduction reduction) {
    struct arena *arena = context->arena;
    struct error *error = context->error;
    const struct node *x = reduction.operand;
    const struct node *extreme = reduce(context, op, (struct reduction){x, reduction.axes, true});
    const struct node *found = node_binary(arena, FUNCTION_EQUAL, x, extreme, error);
    if (dtype_kind(x->dtype) >= KIND_REAL)
        found = node_binary(arena, FUNCTION_BITWISE_OR, found,
                            node_binary(arena, FUNCTION_NOT_EQUAL, x, x, error), error);
    if (!found)
        return NULL;
    struct shape row = shape_reduced(x->shape, ~reduction.axes, true);
    int64_t length = shape_size(&row);
    const struct node *indices =
        node_reshape(arena, node_range(context, length, 0, 1), &row, error);
    const struct node *last = node_int64(context, length - 1);
    reduction.operand = node_select(arena, found, indices, last, error);
    return reduce(context, SCATTER_MIN, reduction);
}

static const struct value *locate_extreme(struct context *context, enum scatter_op op,
                                          const struct value *const *arguments) {
    struct reduction reduction = {0};
    int64_t axis;
    if ((arguments[1] && !value_to_integer(context, arguments[1], &axis)) ||
        !read_reduction(context, arguments, arguments + 2, &reduction))
        return NULL;
    return value_of_node(context, locate(context, op, reduction));
}

const struct value *reduce_argmin(struct context *context, const struct value *const *arguments) {
    return locate_extreme(context, SCATTER_MIN, arguments);
}

const struct value *reduce_argmax(struct context *context, const struct value *const *arguments) {
    return locate_extreme(context, SCATTER_MAX, arguments);
}

const struct value *reduce_vdot(struct context *context, const struct value *const *arguments) {
    struct arena *arena = context->arena;
    struct error *error = context->error;
    const struct node *x = value_to_array(context, arguments[0]);
    const struct node *y = x ? value_to_array(context, arguments[1]) : NULL;
    if (!y)
        return NULL;
    if (shape_size(x->shape) != shape_size(y->shape)) {
        error_set(error, ERROR_INVALID, "shapes %s and %s differ in size",
                  shape_format(x->shape).string, shape_format(y->shape).string);
        return NULL;
    }
    enum dtype dtype = dtype_promote(x->dtype, y->dtype);
    y = node_reshape(arena, node_cast(arena, y, dtype, error), x->shape, error);
    x = node_cast(arena, x, dtype, error);
    if (dtype_kind(dtype) == KIND_COMPLEX)
        x = node_unary(arena, FUNCTION_CONJ, x, error);
    return value_of_node(context,
                         node_total(context, node_binary(arena, FUNCTION_MULTIPLY, x, y, error)));
}

const struct node *node_running_sum(struct context *context, const struct node *node, int axis) {
    if (!node || shape_size(node->shape) == 0 || node->shape->extent[axis] == 1)
        return node;
    struct stage stage = {STAGE_SCAN, node, axis_bit(axis), .op = SCATTER_ADD};
    return node_stage(context->arena, stage, node->dtype, node->shape, context->error);
}

const struct value *scan_cumsum(struct context *context, const struct value *const *arguments) {
    const struct node *node = value_to_array(context, arguments[0]);
    if (node && (!arguments[1] || node->shape->rank == 0))
        node = node_flatten(context->arena, node, context->error);
    int axis = 0;
    if (!node || (arguments[1] && !value_to_axis(context, arguments[1], node->shape->rank, &axis)))
        return NULL;
    node = widen(context, node, arguments[2], DTYPE_INT64);
    return value_of_node(context, node_running_sum(context, node, axis));
}
