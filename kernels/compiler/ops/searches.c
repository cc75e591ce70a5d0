/* The functions that find places, and that pick elements by a mask. */
#include "kernels/compiler/ops/op.h"
#include "kernels/compiler/passes/lower.h"

static const struct node *lower_search(struct context *context, const struct node *node,
                                       const struct node *target) {
    const struct node *sought = node->stage->operands[0], *sorted = node->stage->operands[1];
    struct step step = {STEP_SEARCH, .row_length = shape_size(sorted->shape),
                        .after_equals = node->stage->option};
    if (!node_is_plain(sorted))
        sorted = context_visit(context, step.row_length, 1)
                     ? lower_to_temporary(context, sorted, NULL)
                     : NULL;
    step.operands[0] = place_build(context, sorted, 0);
    int order[MAX_RANK];
    node_memory_order(sought, order);
    target = stage_safe_target(node, target)
                 ? target
                 : node_temporary(context, DTYPE_INT64, node->shape, order);
    return step.operands[0] &&
                   lower_rows_step(context, step, sought, target, order, node->shape->rank)
               ? target
               : NULL;
}

OP_FUNCTION(search_sorted) {
    static const char *const sides[] = {"left", "right"};
    int side = 0;
    const struct node *sorted = value_to_array(context, arguments[0]),
                      *sought = sorted ? value_to_array(context, arguments[1]) : NULL;
    if (!sought || !value_to_choice(context, arguments[2], "side", sides, 2, &side))
        return NULL;
    if (sorted->shape->rank != 1)
        return REFUSE(context, "the sorted array must have one axis, not shape %s",
                      shape_format(sorted->shape).string);
    if (shape_size(sorted->shape) == 0 || shape_size(sought->shape) == 0)
        return value_of_node(context, node_zeros(context, DTYPE_INT64, sought->shape));
    enum dtype dtype = dtype_promote(sorted->dtype, sought->dtype);
    struct stage stage = {lower_search,
                          {node_cast(context, sought, dtype), node_cast(context, sorted, dtype)},
                          .option = side,
                          .interval = {0, sorted->shape->extent[0]}};
    return stage.operands[1] ? value_of_node(context, node_stage(context, &stage, sizeof stage,
                                                                 DTYPE_INT64, sought->shape))
                             : NULL;
}

static const struct node *lower_permutation(struct context *context, const struct node *node,
                                            const struct node *target) {
    target = node_temporary(context, node->dtype, node->shape, NULL);
    struct index index = {node->stage->operands[1], .extent = node->shape->extent[0],
                          .bounds = BOUNDS_DROP};
    const struct node *keys = target ? node_keys(context, &index, 1) : NULL;
    if (!keys)
        return NULL;
    keys->indices[0]->is_within = true;
    const struct node *places = node_new(
        context, (struct node){NODE_GATHER, node->dtype, node->shape, .operand = {target, keys}});
    struct step step = {STEP_MAP, .count = index.extent,
                        .values = program_build(context, node->stage->operands[0], 1),
                        .target = place_build(context, places, 1)};
    return step.values && step.target && lower_step(context, step) ? target : NULL;
}

/* (values, places): the vector in which each value is at its place. Nothing checks that the places
 * are a permutation. */
OP_FUNCTION(permuted) {
    const struct node *values = arguments[0]->node;
    struct stage stage = {lower_permutation,
                          {values, value_to_node(context, arguments[1], DTYPE_INT64)},
                          .interval = node_interval(context, values)};
    if (!stage.operands[1])
        return NULL;
    return shape_size(values->shape) < 2
               ? arguments[0]
               : value_of_node(context, node_stage(context, &stage, sizeof stage, values->dtype,
                                                   values->shape));
}

static const struct node *lower_compaction(struct context *context, const struct node *node,
                                           const struct node *target) {
    const struct node *mask = node->stage->operands[0];
    if (!stage_safe_target(node, target))
        target = node_temporary(context, node->dtype, node->shape, NULL);
    struct step step = {STEP_COMPACT,
                        .count = shape_size(mask->shape),
                        .keys = program_build(context, mask, mask->shape->rank),
                        .values =
                            program_build(context, node->stage->operands[1], mask->shape->rank),
                        .target = place_build(context, target, 1),
                        .kept_count = shape_size(node->shape)};
    return step.keys && step.values && step.target && lower_step(context, step) ? target : NULL;
}

/* (mask, values, count): the values where a mask of their shape is true, as `count` of it are. */
OP_FUNCTION(compacted) {
    const struct node *values = arguments[1]->node;
    struct shape shape = {1, {arguments[2]->scalar.integer}};
    struct interval within = dtype_kind(values->dtype) == KIND_INTEGER
                                 ? node_interval(context, values)
                                 : (struct interval){0, 0};
    struct stage stage = {lower_compaction,
                          {arguments[0]->node, values},
                          .work = (double)shape_size(values->shape) * values->cost,
                          .interval = {lesser(within.low, 0), greater(within.high, 0)}};
    return value_of_node(context, shape.extent[0] == 0 ? node_zeros(context, values->dtype, &shape)
                                                       : node_stage(context, &stage, sizeof stage,
                                                                    values->dtype, &shape));
}

/* (count, most): a 0-d int64 array's value, as an integer that may decide a shape. Unless that is
 * known, typing stops here, and comes again once the device has told it. */
OP_FUNCTION(known) {
    const struct compile_options *options = &context->options;
    int64_t most;
    if (!value_to_integer(context, arguments[1], &most))
        return NULL;
    for (int i = 0; context->statement == options->first_statement && i < options->count_count;
         i++) {
        if (i == context->counts_used)
            context->counts_of[context->counts_used++] = arguments[0]->node;
        if (context->counts_of[i] == arguments[0]->node)
            return value_of_integer(context, options->counts[i]);
    }
    if (context->guess != GUESS_NONE || most == 0)
        return value_of_integer(context, context->guess == GUESS_MOST ? most : most > 0);
    if (context->counts_used < MAX_COUNTS)
        context->counted = arguments[0]->node;
    error_set(context->error, ERROR_LIMIT,
              "this statement is past the limit of %d shapes that depend on data", MAX_COUNTS);
    return NULL;
}

// clang-format off
struct op search_ops[] = {
    {"searchsorted", "a, v, side='left', sorter=None", OP_METHOD, .definition =
     "_require(True if sorter == None else (_kind(sorter) == 1) & (sorter.size == a.size),"
     "         'the sorter needs an integer for each element');"
     "_search(a if sorter == None else asarray(a)[asarray(sorter)], v, side)"},
    {"flatnonzero", "a", 0, .definition = "_masked(arange(a.size).reshape(a.shape), a.astype(bool))"},
    {"nonzero", "a", OP_METHOD, .definition =
     "_require(a.ndim > 0, 'nonzero needs an array with an axis: use flatnonzero');"
     "flat = flatnonzero(a);"
     "(flat,) if a.ndim == 1 else (flat // _product(a.shape[k + 1:]) % a.shape[k] for k in _range(a.ndim))"},
    {"argwhere", "a", 0, .definition =
     "stack(nonzero(a), 1) if a.ndim else zeros((flatnonzero(a).size, 0), int64)"},

    {"_masked", "a, mask", .definition = "_compacted(mask, a, _known(sum(mask), mask.size))"},
    {"_compacted", "mask, values, count", .apply = compacted},
    {"_search", "a, v, side", .apply = search_sorted},
    {"_permuted", "values, places", .apply = permuted},
    {"_known", "count, most", .apply = known},
    {0},
};
// clang-format on
