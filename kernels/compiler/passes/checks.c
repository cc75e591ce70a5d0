/* An index array is checked once, at its own shape, however it is broadcast and however often read.
 */
#include "kernels/compiler/passes/checks.h"

#include "kernels/compiler/passes/lower.h"

#include <utlist.h>

struct pending_keys {
    const struct node *keys;
    struct pending_keys *prev, *next;
};

bool checks_add(struct context *context, const struct node *keys) {
    struct pending_keys *pending = keys ? CONTEXT_NEW(context, struct pending_keys) : NULL;
    if (!pending)
        return false;
    pending->keys = keys;
    DL_APPEND(context->checks, pending);
    return true;
}

/* As an index, true is past an axis of one element. */
bool checks_forbid(struct context *context, const struct node *wrong,
                   const struct precondition *precondition) {
    struct index index = {node_cast(context, wrong, DTYPE_INT64), precondition, 1, BOUNDS_RAISE,
                          .axis = 0};
    return checks_add(context, node_keys(context, &index, 1));
}

static bool needs_check(const struct context *context, struct index *index) {
    struct interval interval = node_interval(context, index->node);
    index->is_within |= interval.low >= 0 && interval.high < index->extent;
    return index->bounds == BOUNDS_RAISE && !index->is_within && !index->is_checked;
}

/* Its positions count through `shape`, which is given the rank of all the subscript's arrays. */
static bool add_site(struct context *context, struct index *index, const struct shape *shape,
                     int rank) {
    struct site *site = context_keep(context, 1, sizeof *site);
    if (!site)
        return false;
    *site = (struct site){context->site_count++, context->statement,  index->axis, index->extent,
                          {.rank = rank},        index->precondition, NULL};
    for (int axis = 0, own = shape->rank - rank; axis < rank; axis++, own++)
        site->shape.extent[axis] = own < 0 ? 1 : shape->extent[own];
    index->site = site->number;
    LL_PREPEND(context->executable->sites, site);
    return true;
}

/* One step checks the index `first`, and the later ones of its size. */
static bool check_from(struct context *context, const struct node *keys, int first) {
    int64_t count = shape_size(keys->indices[first]->node->shape);
    struct index flat[MAX_RANK];
    int taken = 0;
    for (int i = first; i < keys->index_count; i++) {
        struct index *index = keys->indices[i];
        if (shape_size(index->node->shape) != count || !needs_check(context, index))
            continue;
        if (!add_site(context, index, index->node->shape, keys->shape->rank))
            return false;
        index->is_checked = true;
        flat[taken] = *index;
        flat[taken].node =
            index->node->shape == keys->indices[first]->node->shape
                ? index->node
                : node_reshape(context, index->node, keys->indices[first]->node->shape);
        taken++;
    }
    keys = node_keys(context, flat, taken);
    for (int i = 0; keys && i < taken; i++)
        keys->indices[i]->site = flat[i].site;
    if (!keys || !context_visit(context, count, 1) || !lower_stages(context, keys, count))
        return false;
    struct step check = {STEP_CHECK, .count = count,
                         .keys = program_build(context, keys, keys->shape->rank)};
    return check.keys && lower_step(context, check);
}

bool checks_lower(struct context *context) {
    for (const struct pending_keys *pending = context->checks; pending; pending = pending->next) {
        const struct node *keys = pending->keys;
        for (int i = 0; i < keys->index_count && shape_size(keys->shape) > 0; i++) {
            if (needs_check(context, keys->indices[i]) && !check_from(context, keys, i))
                return false;
        }
    }
    context->checks = NULL;
    return true;
}

bool checks_delegate(struct context *context, const struct node *keys, bool *may_refuse,
                     bool *may_drop) {
    for (int i = 0; keys->kind == NODE_KEYS && i < keys->index_count; i++) {
        struct index *index = keys->indices[i];
        bool needs = needs_check(context, index);
        *may_refuse |= needs;
        *may_drop |= index->bounds == BOUNDS_DROP;
        if (needs && !add_site(context, index, keys->shape, keys->shape->rank))
            return false;
    }
    return true;
}
