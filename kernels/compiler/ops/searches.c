/* The functions that find places. The k-th true element is found by searching for k in a running
 * count. */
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

/* (count, most): a 0-d int64 array's value, as an integer that may decide a shape. Unless that is
 * known, typing stops here, and comes again once the device has told it. */
OP_FUNCTION(known) {
    const struct compile_options *options = &context->options;
    int64_t most;
    if (!value_to_integer(context, arguments[1], &most))
        return NULL;
    if (context->statement == options->first_statement &&
        context->counts_used < options->count_count)
        return value_of_integer(context, options->counts[context->counts_used++]);
    if (context->guess != GUESS_NONE || most == 0)
        return value_of_integer(context, context->guess == GUESS_MOST ? most : most > 0);
    if (context->counts_used < MAX_COUNTS)
        context->counted = arguments[0]->node;
    error_set(context->error, ERROR_LIMIT,
              "this statement is past the limit of %d shapes that depend on data", MAX_COUNTS);
    return NULL;
}

struct op search_ops[] = {
    {"searchsorted", "a, v, side='left'", OP_METHOD, .apply = search_sorted},
    /* A client may write an exported array after it is counted, so the places are kept within it.
     */
    {"flatnonzero", "a", 0,
     .definition = "a = a.astype(bool).reshape(-1); counter = int32 if a.size < 2**31 else int64;"
                   "ordinals = arange(1, _known(sum(a), a.size) + 1, dtype=counter);"
                   "minimum(searchsorted(cumsum(a, dtype=counter), ordinals), a.size - 1)"},
    {"nonzero", "a", OP_METHOD,
     .definition = "_require(a.ndim > 0, 'nonzero needs an array with an axis: use flatnonzero'); "
                   "flat = flatnonzero(a);"
                   "(flat,) if a.ndim == 1 else (flat // _product(a.shape[k + 1:]) % a.shape[k] "
                   "for k in _axes(None, a.ndim))"},
    {"_known", "count, most", .apply = known},
    {0},
};
