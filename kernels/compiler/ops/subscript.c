/* Splits a subscript into a view and index arrays, and remembers where each array stood so that
 * an index out of bounds can be explained. */
#include "kernels/compiler/ops/subscript.h"

#include <inttypes.h>
#include <stdio.h>
#include <utlist.h>

#include "kernels/compiler/ops/tuples.h"

#define OUT_OF_BOUNDS "is out of bounds for axis %d with size %" PRId64

struct index_site {
    int number, statement, axis;
    int64_t extent;
    const struct shape *shape; /* of the subscript's index arrays, broadcast together */
    struct index_site *next;
};

/* A subscript, part of the way through its items. */
struct walk {
    const struct shape *shape;
    int axis;        /* the next one of `shape` */
    int ellipsis;    /* the number of axes that no item names */
    int array_count; /* of all the items */
    int arrays_seen; /* they take the view's first axes */
    int view_axis;   /* the next one for the row */
    struct shape view;
    struct axis_map maps[MAX_RANK];
    struct index *indices;
    int indexed_axes[MAX_RANK];
};

static bool check_item(struct context *context, const struct value *item) {
    enum dtype dtype = DTYPE_INT64;
    if (item->kind == VALUE_ARRAY || item->kind == VALUE_SCALAR)
        values_promote(context, &item, 1, &dtype);
    if (dtype == DTYPE_BOOL)
        return FAIL(context->error, ERROR_INVALID,
                    "a boolean mask cannot be a subscript: index with the integers that nonzero "
                    "gives, or use where");
    if (item->kind == VALUE_ARRAY && dtype_kind(dtype) != KIND_INTEGER)
        return FAIL(context->error, ERROR_INVALID,
                    "an index array must hold integers, not %s: use astype(int64)",
                    dtype_names[dtype]);
    if (dtype_kind(dtype) != KIND_INTEGER || item->kind == VALUE_TUPLE || item->kind == VALUE_WORD)
        return value_expected(context, item, "an integer, a slice, None, ... or an index array");
    return true;
}

static bool survey(struct context *context, const struct value *const *items, int count,
                   struct walk *walk) {
    int of_kind[VALUE_ELLIPSIS + 1] = {0};
    for (int i = 0; i < count; i++) {
        if (!check_item(context, items[i]))
            return false;
        of_kind[items[i]->kind]++;
    }
    int named = of_kind[VALUE_ARRAY] + of_kind[VALUE_SCALAR] + of_kind[VALUE_SLICE];
    if (of_kind[VALUE_ELLIPSIS] > 1)
        return FAIL(context->error, ERROR_INVALID, "a subscript can have only one '...'");
    if (named > walk->shape->rank)
        return FAIL(context->error, ERROR_INVALID, "too many indices: %d for an array of shape %s",
                    named, shape_format(walk->shape).string);
    walk->ellipsis = walk->shape->rank - named;
    walk->view_axis = walk->array_count = of_kind[VALUE_ARRAY];
    walk->view.rank = walk->shape->rank - of_kind[VALUE_SCALAR] + of_kind[VALUE_NONE];
    walk->indices = arena_take(context->arena, (size_t)walk->array_count, sizeof *walk->indices,
                               context->error);
    return walk->indices && rank_check(walk->view.rank, context->error);
}

static void take_run(struct walk *walk, int view_axis, struct run run) {
    walk->view.extent[view_axis] = run.count;
    walk->maps[walk->axis++] = (struct axis_map){view_axis, run.start, run.step};
}

static void take_whole_axes(struct walk *walk, int count) {
    for (int i = 0; i < count; i++)
        take_run(walk, walk->view_axis++, (struct run){0, 1, walk->shape->extent[walk->axis]});
}

static bool take_integer(struct context *context, struct walk *walk, int64_t index) {
    int64_t extent = walk->shape->extent[walk->axis], resolved;
    if (!index_resolve(index, extent, &resolved))
        return FAIL(context->error, ERROR_BOUNDS, "index %" PRId64 " " OUT_OF_BOUNDS, index,
                    walk->axis, extent);
    walk->maps[walk->axis++] = (struct axis_map){NO_AXIS, resolved, 0};
    return true;
}

static bool take_array(struct context *context, struct walk *walk, const struct value *array) {
    struct index *index = &walk->indices[walk->arrays_seen];
    index->node = value_to_node(context, array, DTYPE_INT64);
    index->extent = walk->shape->extent[walk->axis];
    /* An empty axis has nothing to clip or wrap to. */
    enum bounds bounds = context->typing->bounds;
    index->bounds = index->extent == 0 && bounds != BOUNDS_DROP ? BOUNDS_RAISE : bounds;
    walk->indexed_axes[walk->arrays_seen] = walk->axis;
    take_run(walk, walk->arrays_seen++, (struct run){0, 1, index->extent});
    return index->node != NULL;
}

static bool take_item(struct context *context, struct walk *walk, const struct value *item) {
    struct run run;
    switch (item->kind) {
    case VALUE_ARRAY:
        return take_array(context, walk, item);
    case VALUE_SCALAR:
        return take_integer(context, walk, item->scalar.integer);
    case VALUE_SLICE:
        if (!slice_resolve(context, item, walk->shape->extent[walk->axis], &run))
            return false;
        take_run(walk, walk->view_axis++, run);
        return true;
    case VALUE_ELLIPSIS:
        take_whole_axes(walk, walk->ellipsis);
        return true;
    default:
        walk->view.extent[walk->view_axis++] = 1;
        return true;
    }
}

/* NumPy leaves the axes of the index arrays where those stood if they, and any integers, are all
 * neighbours, and else puts them first. Even a `...` that stands for no axis parts them. */
static bool take_items(struct context *context, const struct value *const *items, int count,
                       struct walk *walk, int *keys_place) {
    int last_index = -1;
    for (int i = 0; i < count; i++) {
        if (items[i]->kind == VALUE_ARRAY || items[i]->kind == VALUE_SCALAR) {
            if (last_index < 0)
                *keys_place = walk->view_axis - walk->array_count;
            else if (last_index != i - 1)
                *keys_place = 0;
            last_index = i;
        }
        if (!take_item(context, walk, items[i]))
            return false;
    }
    take_whole_axes(walk, walk->shape->rank - walk->axis);
    return true;
}

static bool add_site(struct context *context, struct index *index, int axis,
                     const struct shape *shape) {
    struct typing *typing = context->typing;
    struct index_site *site = ARENA_NEW(context->arena, struct index_site, context->error);
    if (!site)
        return false;
    index->site = typing->site_count++;
    *site = (struct index_site){index->site, typing->statement, axis, index->extent, shape, NULL};
    LL_PREPEND(typing->sites, site);
    return true;
}

static bool make_keys(struct context *context, const struct walk *walk,
                      struct selection *selection) {
    const struct shape *shape = &no_axes;
    for (int i = 0; i < walk->array_count; i++)
        shape =
            shape_broadcast(context->arena, shape, walk->indices[i].node->shape, context->error);
    if (!shape)
        return false;
    for (int i = 0; i < walk->array_count; i++) {
        struct index *index = &walk->indices[i];
        selection->may_drop |= index->bounds == BOUNDS_DROP;
        selection->may_refuse |= index->bounds == BOUNDS_RAISE;
        if (index->bounds == BOUNDS_RAISE &&
            !add_site(context, index, walk->indexed_axes[i], shape))
            return false;
    }
    struct node keys = {NODE_KEYS, DTYPE_INT64, shape, .indices = walk->indices,
                        .index_count = walk->array_count};
    selection->keys = node_new(context->arena, keys, context->error);
    return selection->keys != NULL;
}

bool select_elements(struct context *context, const struct node *node, const struct value *index,
                     struct selection *selection) {
    const struct value *const *items = index->kind == VALUE_TUPLE ? index->items : &index;
    int count = index->kind == VALUE_TUPLE ? index->count : 1;
    struct walk walk = {.shape = node->shape};
    *selection = (struct selection){0};
    if (!survey(context, items, count, &walk) ||
        !take_items(context, items, count, &walk, &selection->keys_place))
        return false;
    selection->source = node_view(context->arena, node, &walk.view, walk.maps, context->error);
    selection->key_rank = walk.array_count;
    if (walk.array_count == 0)
        selection->keys_place = 0;
    return selection->source && (walk.array_count == 0 || make_keys(context, &walk, selection));
}

const struct shape *selection_shape(struct context *context, const struct selection *selection) {
    const struct shape *source = selection->source->shape;
    if (!selection->keys)
        return source;
    const struct shape *keys = selection->keys->shape;
    if (source->rank == selection->key_rank)
        return keys;
    if (!rank_check(keys->rank + source->rank - selection->key_rank, context->error))
        return NULL;
    struct shape shape = *keys;
    for (int axis = selection->key_rank; axis < source->rank; axis++)
        shape.extent[shape.rank++] = source->extent[axis];
    return shape_keep(context->arena, &shape, context->error);
}

static bool add_check(struct context *context, const struct node *keys) {
    struct index_check *check = ARENA_NEW(context->arena, struct index_check, context->error);
    if (!check)
        return false;
    check->keys = keys;
    struct typing *typing = context->typing;
    *(typing->checks ? &typing->last_check->next : &typing->checks) = check;
    typing->last_check = check;
    return true;
}

const struct node *selection_gather(struct context *context, const struct selection *selection) {
    const struct node *source = selection->source, *keys = selection->keys;
    if (!keys)
        return source;
    if (selection->may_refuse && shape_size(keys->shape) > 0 && !add_check(context, keys))
        return NULL;
    const struct shape *shape = selection_shape(context, selection);
    /* Every index into an empty axis is dropped or refused, and nothing may be loaded. */
    const struct node *gather =
        shape_size(source->shape) == 0
            ? node_zeros(context->arena, source->dtype, shape, context->error)
            : node_new(context->arena,
                       (struct node){NODE_GATHER, source->dtype, shape, .operand = {source, keys}},
                       context->error);
    int key_axes = keys->shape->rank;
    return node_rotate(context->arena, gather, key_axes, key_axes + selection->keys_place,
                       context->error);
}

int bounds_error_to_error(const struct typing *typing, const struct bounds_error *bounds_error,
                          struct error *error) {
    const struct index_site *site;
    LL_SEARCH_SCALAR(typing->sites, site, number, bounds_error->site);
    if (!site) {
        error_set(error, ERROR_BOUNDS, "index %" PRId64 " is out of bounds", bounds_error->index);
        return typing->statement;
    }
    struct shape position = {.rank = site->shape->rank};
    int64_t rest = bounds_error->position;
    for (int axis = position.rank - 1; axis >= 0; rest /= site->shape->extent[axis--])
        position.extent[axis] = rest % site->shape->extent[axis];
    struct shape_text where = shape_format(&position);
    if (position.rank == 1)
        snprintf(where.string, sizeof where.string, "%" PRId64, bounds_error->position);
    error_set(error, ERROR_BOUNDS, "index %" PRId64 " at position %s " OUT_OF_BOUNDS,
              bounds_error->index, where.string, site->axis, site->extent);
    return site->statement;
}
