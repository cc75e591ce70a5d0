/* The functions that join an array's elements along axes. Any associative function of kernels/math
 * can do the joining. */

#include "kernels/compiler/ops/op.h"
#include "kernels/compiler/ops/tuples.h"
#include "kernels/compiler/passes/lower.h"
#include "kernels/compiler/passes/product.h"

/* A reduction's result has fewer elements than its operand. One with an interval gives places. */
static const struct node *lower_rows(struct context *context, const struct node *node,
                                     const struct node *target) {
    const struct stage *stage = node->stage;
    const struct node *operand = stage->operands[0];
    bool reduces = node->shape != operand->shape;
    struct shape shape = shape_reduced(operand->shape, reduces ? stage->axes : 0, true);
    int in_memory[MAX_RANK], order[MAX_RANK];
    node_memory_order(operand, in_memory);
    int outer_rank = order_with_axes_last(operand, stage->axes, order);
    bool locates = stage->interval.high > 0;
    for (int axis = 0, late = outer_rank; locates && axis < shape.rank; axis++) {
        if (stage->axes & axis_bit(axis))
            order[late++] = axis; /* places count in C order */
    }
    target = stage_safe_target(node, target);
    const struct node *room = target ? node_reshape(context, target, &shape)
                                     : node_temporary(context, node->dtype, &shape, in_memory);
    struct step step = {reduces ? STEP_REDUCE : STEP_SCAN,
                        .row_is_fastest = stage->axes & axis_bit(fastest_axis(operand)),
                        .locates = locates, .join = stage->option};
    if (!lower_rows_step(context, step, operand, room, order, outer_rank))
        return NULL;
    return target ? target : node_reshape(context, room, node->shape);
}

struct reduction {
    enum function join;
    const struct node *operand;
    axis_set axes;
    bool keeps_axes;
};

/* How many elements are joined into each of the result's. */
static int64_t row_length(struct reduction reduction) {
    struct shape row = shape_reduced(reduction.operand->shape, ~reduction.axes, false);
    return shape_size(&row);
}

static const struct node *reduce(struct context *context, struct reduction reduction,
                                 bool locates) {
    const struct node *operand = reduction.operand;
    if (!operand)
        return NULL;
    struct shape shape = shape_reduced(operand->shape, reduction.axes, reduction.keeps_axes);
    if (row_length(reduction) == 0 && reduction.join != FUNCTION_ADD &&
        reduction.join != FUNCTION_MULTIPLY)
        return REFUSE(context, "an empty axis of shape %s has no %s element",
                      shape_format(operand->shape).string,
                      reduction.join == FUNCTION_MINIMUM ? "least" : "greatest");
    if (locates && (shape_size(operand->shape) == 0 || row_length(reduction) == 1))
        return node_zeros(context, DTYPE_INT64, &shape);
    if (shape_size(operand->shape) == 0)
        return node_broadcast(
            context,
            node_constant(context, scalar_of(reduction.join == FUNCTION_MULTIPLY), operand->dtype),
            &shape);
    if (row_length(reduction) == 1)
        return node_reshape(context, operand, &shape);
    struct stage stage = {lower_rows,
                          {operand},
                          .option = reduction.join,
                          .interval = {0, locates ? row_length(reduction) - 1 : 0}};
    for (int axis = 0; axis < operand->shape->rank; axis++)
        stage.axes |= operand->shape->extent[axis] > 1 ? reduction.axes & axis_bit(axis) : 0;
    return node_stage(context, &stage, sizeof stage, locates ? DTYPE_INT64 : operand->dtype,
                      &shape);
}

const struct node *node_sum(struct context *context, const struct node *node, axis_set axes) {
    return reduce(context, (struct reduction){FUNCTION_ADD, node, axes, false}, false);
}

/* (function, a, axes), with `a` brought to the function's dtype. No operand on an error. */
static struct reduction read_reduction(struct context *context,
                                       const struct value *const *arguments) {
    enum function join = FIRST_CALLABLE_FUNCTION;
    while (!text_is(arguments[0]->word, function_facts[join].name))
        join++;
    enum dtype dtype;
    bool takes = function_dtype(join, arguments[1]->node->dtype, &dtype, context->error);
    return (struct reduction){join, takes ? node_cast(context, arguments[1]->node, dtype) : NULL,
                              .axes = tuple_to_axes(arguments[2])};
}

OP_FUNCTION(reduce_by) {
    struct reduction reduction = read_reduction(context, arguments);
    return value_to_bool(context, arguments[3], &reduction.keeps_axes)
               ? value_of_node(context, reduce(context, reduction, arguments[4]->scalar.integer))
               : NULL;
}

OP_FUNCTION(scan_by) {
    struct reduction scan = read_reduction(context, arguments);
    if (!scan.operand || shape_size(scan.operand->shape) == 0 || row_length(scan) == 1)
        return value_of_node(context, scan.operand);
    struct stage stage = {lower_rows, {scan.operand}, scan.axes, .option = scan.join};
    return value_of_node(context, node_stage(context, &stage, sizeof stage, scan.operand->dtype,
                                             scan.operand->shape));
}

#define JOINED "a, axis=None, out=None, keepdims=False", OP_METHOD
#define ACCUMULATED "a, axis=None, dtype=None, out=None, keepdims=False", OP_METHOD

// clang-format off
struct op reduction_ops[] = {
    {"sum", ACCUMULATED, .definition = "_reduce('add', _widen(a, dtype, int64), axis, keepdims)"},
    {"prod", ACCUMULATED, .definition = "_reduce('multiply', _widen(a, dtype, int64), axis, keepdims)"},
    {"mean", ACCUMULATED, .definition =
     "total = _reduce('add', _widen(a, dtype, float64), axis, keepdims);"
     "(total / asarray(_product((a.shape[k] for k in _axes(axis, a.ndim))))).astype(total.dtype)"},
    {"min", JOINED, .definition = "_reduce('minimum', a, axis, keepdims)"},
    {"max", JOINED, .definition = "_reduce('maximum', a, axis, keepdims)"},
    {"any", JOINED, .definition = "_reduce('add', a.astype(bool), axis, keepdims)"},
    {"all", JOINED, .definition = "_reduce('multiply', a.astype(bool), axis, keepdims)"},
    {"argmin", JOINED, .definition =
     "_reduce('minimum', a, None if axis == None else _integer(axis), keepdims, locates=True)"},
    {"argmax", JOINED, .definition =
     "_reduce('maximum', a, None if axis == None else _integer(axis), keepdims, locates=True)"},
    {"vdot", "a, b, /", 0, .definition =
     "_require(a.size == b.size, 'the operands of vdot differ in size'); a = asarray(a);"
     "_reduce('add', a.astype(_result_type(a, asarray(b))).conj() * b.reshape(a.shape), None, False)"},
    {"cumsum", "a, axis=None, dtype=None, out=None", OP_METHOD, .definition =
     "_accumulate('add', a, axis, dtype)"},

    {"_widen", "a, dtype, for_integers", .definition =
     "a.astype(_computed(dtype) if dtype != None else for_integers if _kind(a) <= 1 else a.dtype)"},
    /* NumPy lets a 0-d array have an axis 0 or -1. */
    {"_reduce", "function, a, axis, keepdims, locates=False", .definition =
     "a = asarray(a); axis = _as_numbers(axis);"
     "axes = _distinct(axis, 1 if (a.ndim == 0) & _is_number(axis) else a.ndim);"
     "_reduce_axes(function, a, axes, False if keepdims == None else keepdims, locates)"},
    {"_accumulate", "function, a, axis, dtype", .definition =
     "a = _widen(a.reshape(-1) if (axis == None) | (a.ndim == 0) else a, dtype, int64);"
     "_scan(function, a, (0 if axis == None else _axis(axis, a.ndim),))"},
    {"_reduce_axes", "function, a, axes, keepdims, locates", .apply = reduce_by},
    {"_scan", "function, a, axes", .apply = scan_by}, /* by add or multiply */
    {0},
};
// clang-format on
