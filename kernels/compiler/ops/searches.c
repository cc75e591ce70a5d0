/* Types a search, and finds the k-th true element by searching for k in a running count. */
#include "kernels/compiler/ops/searches.h"

#include "kernels/compiler/ir/stages.h"
#include "kernels/compiler/ops/evaluate.h"
#include "kernels/compiler/ops/generators.h"
#include "kernels/compiler/ops/reductions.h"

static const struct node *search(struct context *context, const struct node *sorted,
                                 const struct node *sought, bool after_equals) {
    if (!sorted || !sought)
        return NULL;
    if (shape_size(sorted->shape) == 0 || shape_size(sought->shape) == 0)
        return node_zeros(context->arena, DTYPE_INT64, sought->shape, context->error);
    struct stage stage = {STAGE_SEARCH, sought, .sorted = sorted, .after_equals = after_equals};
    return node_stage(context->arena, stage, DTYPE_INT64, sought->shape, context->error);
}

const struct value *search_sorted(struct context *context, const struct value *const *arguments) {
    static const char *const sides[] = {"left", "right"};
    int side = 0;
    const struct node *sorted = value_to_array(context, arguments[0]);
    const struct node *sought = sorted ? value_to_array(context, arguments[1]) : NULL;
    if (!sought ||
        (arguments[2] && !value_to_choice(context, arguments[2], "side", sides, 2, &side)))
        return NULL;
    if (sorted->shape->rank != 1) {
        error_set(context->error, ERROR_INVALID,
                  "the sorted array must have one axis, not shape %s",
                  shape_format(sorted->shape).string);
        return NULL;
    }
    enum dtype dtype = dtype_promote(sorted->dtype, sought->dtype);
    sorted = node_cast(context->arena, sorted, dtype, context->error);
    sought = node_cast(context->arena, sought, dtype, context->error);
    return value_of_node(context, search(context, sorted, sought, side));
}

bool statement_needs_count(const struct syntax *statement) {
    const struct syntax *call = statement->last_child;
    return call->kind == SYNTAX_CALL &&
           (text_is(call->text, "nonzero") || text_is(call->text, "flatnonzero"));
}

const struct node *nonzero_mask(struct context *context, const struct syntax *call) {
    const struct syntax *argument = call->children;
    struct error *error = context->error;
    if (call->child_count != 1 || (argument->keyword.length && !text_is(argument->keyword, "a"))) {
        error_set(error, ERROR_INVALID, "%s takes 1 argument, 'a'", quote(call->text).string);
        error_locate(error, call->location);
        return NULL;
    }
    const struct value *value = evaluate(context, argument);
    if (!value)
        return NULL;
    const struct node *mask = value_to_node(context, value, DTYPE_BOOL);
    if (mask && (mask->shape->rank > 0 || !text_is(call->text, "nonzero")))
        return mask;
    if (mask)
        error_set(error, ERROR_INVALID, "nonzero needs an array with an axis: use flatnonzero");
    error_locate(error, call->location);
    return NULL;
}

static const struct node *flat_places(struct context *context, const struct node *mask,
                                      int64_t count) {
    struct arena *arena = context->arena;
    struct error *error = context->error;
    enum dtype counter = shape_size(mask->shape) <= INT32_MAX ? DTYPE_INT32 : DTYPE_INT64;
    const struct node *ones = node_cast(arena, node_flatten(arena, mask, error), counter, error);
    const struct node *ordinals =
        node_cast(arena, node_range(context, count, 1, 1), counter, error);
    return search(context, node_running_sum(context, ones, 0), ordinals, false);
}

static const struct node *with_integer(struct context *context, enum function function,
                                       const struct node *node, int64_t integer) {
    return node_binary(context->arena, function, node, node_int64(context, integer),
                       context->error);
}

const struct value *nonzero_places(struct context *context, const struct syntax *call,
                                   int64_t count) {
    const struct node *mask = nonzero_mask(context, call);
    const struct node *flat = mask ? flat_places(context, mask, count) : NULL;
    if (!flat || !text_is(call->text, "nonzero"))
        return value_of_node(context, flat);
    const struct shape *shape = mask->shape;
    const struct value **items =
        arena_take(context->arena, (size_t)shape->rank, sizeof(struct value *), context->error);
    for (int axis = 0; items && axis < shape->rank; axis++) {
        const struct node *places = flat;
        if (axis + 1 < shape->rank)
            places = with_integer(context, FUNCTION_FLOOR_DIVIDE, places,
                                  shape_span(shape, axis + 1, shape->rank));
        if (axis > 0)
            places = with_integer(context, FUNCTION_REMAINDER, places, shape->extent[axis]);
        items[axis] = value_of_node(context, places);
        if (!items[axis])
            return NULL;
    }
    return value_of_items(context, VALUE_TUPLE, items, shape->rank);
}
