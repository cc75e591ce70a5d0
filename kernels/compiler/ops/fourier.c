/* Takes the shifts before and after a Fourier transform, and the slices after it, into its stage.
 * For a library, which has no such thing, spells them out again. */
#include "kernels/compiler/ops/fourier.h"

#include <math.h>

#include "kernels/compiler/ops/subscript.h"

static const struct node *rolled(struct context *context, const struct node *node, int axis,
                                 int64_t front) {
    return front ? node_roll(context, node, axis, node_int64(context, front)) : node;
}

/* Zero where a place is past the axis. */
static const struct node *take(struct context *context, const struct node *node, int axis,
                               const struct node *places) {
    struct index index = {places, .extent = node->shape->extent[axis], .bounds = BOUNDS_DROP};
    struct selection selection = {.source = node_rotate(context, node, axis, axis + 1),
                                  .keys = node_keys(context, &index, 1),
                                  .key_rank = 1,
                                  .keys_place = axis};
    return selection.source && selection.keys ? selection_gather(context, &selection) : NULL;
}

static const struct node *padded(struct context *context, const struct node *node, int axis,
                                 int64_t length) {
    return !node || node->shape->extent[axis] == length
               ? node
               : take(context, node, axis,
                      node_range(context, length, (struct axis_map){.step = 1}));
}

/* A Hermitian line of `length`, or its first half, from the start of one. */
static const struct node *hermitian(struct context *context, const struct node *start, int axis,
                                    int64_t length, int64_t count) {
    const struct node *up = node_range(context, count, (struct axis_map){.step = 1}),
                      *down = node_range(context, count,
                                         (struct axis_map){.start = length, .step = -1});
    const struct node *line =
        count <= length / 2 + 1
            ? padded(context, start, axis, count)
            : take(context, start, axis, node_binary(context, FUNCTION_MINIMUM, up, down));
    if (!line)
        return NULL;
    struct shape along = shape_reduced(line->shape, ~axis_bit(axis), true);
    const struct node *is_real =
        node_binary(context, FUNCTION_BITWISE_OR,
                    node_binary(context, FUNCTION_EQUAL, up, node_int64(context, 0)),
                    node_binary(context, FUNCTION_EQUAL, up, down));
    if (count > length / 2 + 1)
        line = node_select(
            context, node_reshape(context, node_binary(context, FUNCTION_LESS, down, up), &along),
            node_unary(context, FUNCTION_CONJ, line), line);
    return node_select(context, node_reshape(context, is_real, &along),
                       node_cast(context, node_unary(context, FUNCTION_REAL, line), start->dtype),
                       line);
}

/* The stage of whole lines. A library without real transforms gets a complex one. */
static const struct node *plain_stage(struct context *context, const struct node *node) {
    const struct fourier_stage *fourier = (const struct fourier_stage *)node->stage;
    const struct node *whole = node->stage->operands[0];
    enum dtype complex_dtype = dtype_promote(node->dtype, DTYPE_COMPLEX64);
    bool is_real = whole->dtype != node->dtype && !context->options.traits->dense_transforms;
    double size = 1;
    for (int axis = 0; whole && axis < node->shape->rank; axis++) {
        int64_t length = fourier->lines[axis].length;
        if (!length)
            continue;
        whole = node->dtype == complex_dtype
                    ? padded(context, whole, axis, length)
                    : hermitian(context, whole, axis, length, is_real ? length / 2 + 1 : length);
        whole = rolled(context, whole, axis, (length - fourier->lines[axis].given_start) % length);
        size *= (double)length;
    }
    struct stage plain = {lower_transform,
                          {is_real ? whole : node_cast(context, whole, complex_dtype)},
                          node->stage->axes,
                          .option = node->stage->option};
    struct scalar scale = {KIND_REAL,
                           .real = 1 / (fourier->scaling == SCALING_ROOT ? sqrt(size) : size)};
    plain.operands[1] =
        fourier->scaling == SCALING_NONE ? NULL : node_constant(context, scale, complex_dtype);
    if (!whole || (fourier->scaling != SCALING_NONE && !plain.operands[1]))
        return NULL;
    return node_stage(context, &plain, sizeof plain, is_real ? node->dtype : complex_dtype,
                      is_real ? node->shape : whole->shape);
}

static const struct node *lower_by_library(struct context *context, const struct node *node,
                                           const struct node *target) {
    const struct fourier_stage *fourier = (const struct fourier_stage *)node->stage;
    const struct node *whole = plain_stage(context, node);
    if (!whole)
        return NULL;
    bool is_result = whole->dtype == node->dtype && whole->shape == node->shape;
    for (int axis = 0; axis < node->shape->rank; axis++)
        is_result &= fourier->lines[axis].kept_start == 0;
    whole = lower_transform(context, whole, is_result ? target : NULL);
    for (int axis = 0; axis < node->shape->rank; axis++) {
        int64_t start = fourier->lines[axis].kept_start, count = node->shape->extent[axis];
        bool wraps = start + count > fourier->lines[axis].length;
        whole = node_cropped(context, rolled(context, whole, axis, wraps ? start : 0), axis,
                             wraps ? 0 : start, count);
    }
    return dtype_kind(node->dtype) == KIND_COMPLEX ? whole
                                                   : node_unary(context, FUNCTION_REAL, whole);
}

static const struct node *lower(struct context *context, const struct node *node,
                                const struct node *target) {
    const struct fourier_stage *fourier = (const struct fourier_stage *)node->stage;
    struct shape whole = *node->shape;
    for (int axis = 0; axis < whole.rank; axis++)
        whole.extent[axis] =
            fourier->lines[axis].length ? fourier->lines[axis].length : whole.extent[axis];
    if (!shape_check(&whole, context->error) ||
        !context_visit(context, shape_size(&whole) - shape_size(node->stage->operands[0]->shape),
                       1))
        return NULL;
    return (suits_fourier_passes(context, node) ? lower_fourier_passes
                                                : lower_by_library)(context, node, target);
}

/* Whether the node rolls a whole line by what is known now. */
static bool rolls_line(const struct context *context, const struct fourier_stage *fourier,
                       const struct node *node, int64_t *front) {
    if (node->kind != NODE_ROLL ||
        fourier->lines[node->rolled_axis].length != node->shape->extent[node->rolled_axis])
        return false;
    struct interval known = node_interval(context, node->operand[1]);
    *front = known.low;
    return known.low == known.high;
}

/* On the CPU the last pass takes too few elements at a time to be worth interpreting. */
static const struct node *absorb_epilogue(struct context *context, const struct node *node,
                                          const struct node *epilogue) {
    struct fourier_stage fourier = *(const struct fourier_stage *)node->stage;
    if (!context->options.traits->has_fft_library || !suits_fourier_passes(context, node))
        return NULL;
    fourier.stage.operands[1] = epilogue;
    return node_stage(context, &fourier.stage, sizeof fourier, epilogue->dtype, node->shape);
}

static const struct node *absorb(struct context *context, const struct node *node,
                                 const struct node *view) {
    struct fourier_stage fourier = *(const struct fourier_stage *)node->stage;
    int64_t starts[MAX_RANK] = {0}, front;
    if (view->kind != NODE_VIEW && view->kind != NODE_ROLL)
        return absorb_epilogue(context, node, view);
    if (node->dtype != node->stage->operands[0]->dtype)
        return NULL;
    if (rolls_line(context, &fourier, view, &front))
        starts[view->rolled_axis] = front;
    else if (view->kind != NODE_VIEW || view->shape->rank != node->shape->rank)
        return NULL;
    for (int axis = 0; axis < node->shape->rank; axis++) {
        int64_t length = fourier.lines[axis].length, extent = view->shape->extent[axis];
        struct axis_map map = view->kind == NODE_VIEW
                                  ? view->maps[axis]
                                  : (struct axis_map){axis, .start = starts[axis], .step = 1};
        const struct variables *variables = &context->executable->variables;
        if (map.axis != axis || map.step != 1 || !variables_is_fixed(variables, map.variable) ||
            (extent != node->shape->extent[axis] && (!length || extent < 2)))
            return NULL;
        map.start += map.variable ? variables->items[map.variable].value.integer : 0;
        if (length)
            fourier.lines[axis].kept_start = (fourier.lines[axis].kept_start + map.start) % length;
    }
    return node_stage(context, &fourier.stage, sizeof fourier, node->dtype, view->shape);
}

const struct node *node_fourier(struct context *context, struct fourier_stage fourier,
                                enum dtype dtype, const struct shape *shape) {
    const struct node *operand = fourier.stage.operands[0];
    if (shape_size(operand->shape) == 0)
        return node_zeros(context, dtype, shape);
    bool is_complex = operand->dtype == dtype;
    const struct node *uncast = operand->kind == NODE_CAST ? operand->operand[0] : operand;
    for (int64_t front; is_complex && rolls_line(context, &fourier, uncast, &front);
         uncast = uncast->operand[0]) {
        int64_t length = fourier.lines[uncast->rolled_axis].length,
                *start = &fourier.lines[uncast->rolled_axis].given_start;
        *start = (*start + length - front) % length;
    }
    fourier.stage.operands[0] = node_cast(context, uncast, operand->dtype);
    fourier.stage.lower = lower;
    fourier.stage.absorb = absorb;
    fourier.dtype = dtype;
    return node_stage(context, &fourier.stage, sizeof fourier, dtype, shape);
}
