/* Sorts each set of points once, however many steps of a text use it, and adds those steps. */
#include "kernels/compiler/passes/gridding.h"

#include "kernels/compiler/passes/lower.h"

/* Its operands are the values or the grids, the points, and their order. */
struct gridding_stage {
    struct stage stage;
    struct gridding gridding;
};

/* A bin is as wide as a warp's tile, or as a CPU's subgrid, and thin along axis 0. */
static const int bin_bits[2][MAX_GRID_AXES][MAX_GRID_AXES] = {
    {{3}, {1, 3}, {1, 2, 3}},
    {{6}, {2, 6}, {1, 4, 5}},
};

static const struct node *bins_along(struct context *context, const struct node *points,
                                     const struct gridding *gridding, int axis) {
    struct axis_map maps[] = {{0, .step = 1}, {1, .step = 1}, {NO_AXIS, .start = axis}};
    const struct node *radians =
        node_view(context, points, &(struct shape){2, {gridding->frames, gridding->points}}, maps);
    struct scalar both = {KIND_INTEGER,
                          .integer =
                              (int64_t)gridding->extent[axis] * MAX_WINDOW_WIDTH + gridding->width};
    const struct node *cells = node_binary(context, FUNCTION_FIRST_CELL, radians,
                                           node_constant(context, both, DTYPE_FLOAT64));
    return node_binary(context, FUNCTION_RIGHT_SHIFT, node_cast(context, cells, DTYPE_INT64),
                       node_int64(context, gridding->bin_bits[axis]));
}

static const struct node *keys_of(struct context *context, const struct node *points,
                                  const struct gridding *gridding) {
    const struct node *keys =
        node_reshape(context, node_range(context, gridding->frames, (struct axis_map){.step = 1}),
                     &(struct shape){2, {gridding->frames, 1}});
    for (int i = 1; i <= gridding->rank; i++) {
        int axis = i % gridding->rank;
        keys = node_binary(context, FUNCTION_MULTIPLY, keys,
                           node_int64(context, gridding_bins(gridding, axis)));
        keys =
            node_binary(context, FUNCTION_ADD, keys, bins_along(context, points, gridding, axis));
    }
    return keys;
}

/* Its result is the step's number. */
static const struct node *lower_order(struct context *context, const struct node *node,
                                      const struct node *target) {
    (void)target;
    const struct node *keys = node->stage->operands[0];
    struct step step = {
        STEP_BIN, .count = shape_size(keys->shape), .keys = program_build(context, keys, 2),
        .updates = {.key_count = node->stage->option, .order = ++context->order_count}};
    return step.keys && lower_step(context, step) ? node_int64(context, step.updates.order) : NULL;
}

/* With the batch's axis last, since that is a step's row. */
static const struct node *batch_last(struct context *context, const struct node *node) {
    if (!node)
        return NULL;
    int order[MAX_RANK] = {0}, rank = node->shape->rank;
    for (int axis = 1; axis < rank; axis++)
        order[axis] = axis + 1 < rank ? axis + 1 : 1;
    return node_transpose(context, node, order);
}

static bool add_step(struct context *context, enum step_kind kind, const struct stage *stage,
                     const struct node *target, bool adds) {
    const struct node *values = batch_last(context, stage->operands[0]);
    target = values ? batch_last(context, target) : NULL;
    if (!target)
        return false;
    struct step step = {kind,
                        .count = shape_size(stage->operands[2]->stage->operands[0]->shape),
                        .row_length = stage->operands[0]->shape->extent[1],
                        .keys = program_build(context, stage->operands[1], 2),
                        .values = program_build(context, values, values->shape->rank - 1),
                        .target = place_build(context, target, target->shape->rank - 1),
                        .gridding = ((const struct gridding_stage *)stage)->gridding};
    step.gridding.order = (int)stage->operands[2]->stored->constant->words[0];
    step.gridding.adds = adds;
    return step.keys && step.values && step.target && lower_step(context, step);
}

/* A CPU's threads add their subgrids to the grid, where a GPU's warps can write it outright. */
static const struct node *lower_spread(struct context *context, const struct node *node,
                                       const struct node *target) {
    bool adds = context->options.traits->owns_ranges;
    target = node_temporary(context, node->dtype, node->shape, NULL);
    return target &&
                   (!adds ||
                    lower_write(context, target, node_zeros(context, node->dtype, node->shape))) &&
                   add_step(context, STEP_SPREAD, node->stage, target, adds)
               ? target
               : NULL;
}

static const struct node *lower_interpolation(struct context *context, const struct node *node,
                                              const struct node *target) {

    target = stage_safe_target(node, target)
                 ? target
                 : node_temporary(context, node->dtype, node->shape, NULL);
    return add_step(context, STEP_INTERPOLATE, node->stage, target, false) ? target : NULL;
}

static bool describe(struct context *context, struct gridding_stage *made, const struct node *data,
                     const struct node *points, const struct shape *grids, int width) {
    struct gridding *gridding = &made->gridding;
    memset(made, 0, sizeof *made);
    if (!shape_check(grids, context->error))
        return false;
    gridding->rank = grids->rank - 2;
    gridding->width = width;
    gridding->frames = grids->extent[0];
    gridding->points = points->shape->extent[1];
    for (int axis = 0; axis < gridding->rank; axis++) {
        if (grids->extent[2 + axis] > MAX_GRID_EXTENT)
            return FAIL(context->error, ERROR_LIMIT,
                        "a grid's axis is past the limit of 2^30 cells");
        gridding->extent[axis] = (int)grids->extent[2 + axis];
        gridding->bin_bits[axis] =
            bin_bits[context->options.traits->owns_ranges][gridding->rank - 1][axis];
    }
    if (gridding->frames * gridding->points >= INT32_MAX || gridding_keys(gridding) >= INT32_MAX)
        return FAIL(context->error, ERROR_LIMIT,
                    "the points, or the grids' bins, are past the limit of 2^31");
    struct stage order = {
        lower_order, {keys_of(context, points, gridding)}, .option = gridding_keys(gridding)};
    made->stage = (struct stage){
        .operands = {data, points,
                     node_stage(context, &order, sizeof order, DTYPE_INT64, &no_axes)},
        .work = gridding_work(gridding) * (double)grids->extent[1]};
    return made->stage.operands[2] != NULL;
}

const struct node *node_spread(struct context *context, const struct node *points,
                               const struct node *values, const struct shape *grids, int width) {
    struct gridding_stage made;
    if (!describe(context, &made, values, points, grids, width))
        return NULL;
    made.stage.lower = lower_spread;
    return node_stage(context, &made.stage, sizeof made, values->dtype, grids);
}

const struct node *node_interpolated(struct context *context, const struct node *points,
                                     const struct node *grids, int width) {
    struct gridding_stage made;
    if (!describe(context, &made, grids, points, grids->shape, width))
        return NULL;
    made.stage.lower = lower_interpolation;
    struct shape shape = {3,
                          {grids->shape->extent[0], grids->shape->extent[1], made.gridding.points}};
    return node_stage(context, &made.stage, sizeof made, grids->dtype, &shape);
}

/* A cell is added to several times, so half precision would round each time. */
bool lower_spread_onto(struct context *context, const struct node *spread,
                       const struct node *grids) {
    const struct stage *stage = spread->stage;
    for (int i = 0; i < 3; i++) {
        if (!lower_stages(context, stage->operands[i], shape_size(stage->operands[i]->shape)))
            return false;
    }
    if (!stage_safe_target(spread, grids) || node_is_half(grids) ||
        lower_wants_scratch(context, grids, stage->work))
        return lower_assign(context, grids, node_binary(context, FUNCTION_ADD, grids, spread));
    node_buffer(grids)->version++;
    return context_visit(context, shape_size(stage->operands[0]->shape), 1) &&
           add_step(context, STEP_SPREAD, stage, grids, true);
}
