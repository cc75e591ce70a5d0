/* Splits a subscript into a view and index arrays. */
#include "kernels/compiler/ops/subscript.h"

#include <inttypes.h>

#include "kernels/compiler/ops/tuples.h"
#include "kernels/compiler/passes/checks.h"
#include "kernels/compiler/passes/lower.h"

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
    struct index indices[MAX_RANK];
};

static bool check_item(struct context *context, const struct value *item) {
    enum dtype dtype = DTYPE_INT64;
    if (item->kind == VALUE_ARRAY || item->kind == VALUE_SCALAR)
        values_promote(context, &item, 1, &dtype);
    if (item->kind == VALUE_ARRAY && dtype_kind(dtype) != KIND_INTEGER)
        return FAIL(context->error, ERROR_BOUNDS,
                    "an index array must hold integers, not %s: use astype(int64)",
                    dtype_names[dtype]);
    if (dtype_kind(dtype) == KIND_INTEGER && item->kind != VALUE_WORD)
        return true;
    value_expected(context, item, "an integer, a slice, None, ..., a mask or an index array");
    context->error->kind = ERROR_BOUNDS;
    return false;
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
        return FAIL(context->error, ERROR_BOUNDS, "a subscript can have only one '...'");
    walk->ellipsis = walk->shape->rank - named;
    walk->view_axis = walk->array_count = of_kind[VALUE_ARRAY];
    walk->view.rank = walk->shape->rank - of_kind[VALUE_SCALAR] + of_kind[VALUE_NONE];
    return rank_check(walk->view.rank, context->error);
}

static void take_run(struct walk *walk, int view_axis, struct run run) {
    walk->view.extent[view_axis] = run.count;
    walk->maps[walk->axis++] = axis_map_of(view_axis, run.start, run.step);
}

static void take_whole_axes(struct walk *walk, int count) {
    for (int i = 0; i < count; i++)
        take_run(walk, walk->view_axis++,
                 (struct run){scalar_of(0), 1, walk->shape->extent[walk->axis]});
}

static bool resolve(int axis, struct scalar index, struct scalar extent, struct scalar *resolved,
                    struct error *error) {
    *resolved = scalar_of(0);
    return index_resolve(index.integer, extent.integer, &resolved->integer) ||
           FAIL(error, ERROR_BOUNDS,
                "index %" PRId64 " is out of bounds for axis %d with size %" PRId64, index.integer,
                axis, extent.integer);
}

static bool take_integer(struct context *context, struct walk *walk, struct scalar index) {
    if (!number_derive(context, resolve, walk->axis, index,
                       scalar_of(walk->shape->extent[walk->axis]), &index))
        return false;
    walk->maps[walk->axis++] = axis_map_of(NO_AXIS, index, 0);
    return true;
}

/* Steps read indices again after their check, and plans remember them. Neither is safe where a
 * client can write, so those are copied. */
static bool take_array(struct context *context, struct walk *walk, const struct value *array) {
    struct index *index = &walk->indices[walk->arrays_seen];
    index->node = node_cast(context, node_unshared(context, array->node), DTYPE_INT64);
    index->extent = walk->shape->extent[walk->axis];
    /* An empty axis has nothing to clip or wrap to. */
    enum bounds bounds = context->options.bounds;
    index->bounds = index->extent == 0 && bounds != BOUNDS_DROP ? BOUNDS_RAISE : bounds;
    index->axis = walk->axis;
    take_run(walk, walk->arrays_seen++, (struct run){scalar_of(0), 1, index->extent});
    return index->node != NULL;
}

static bool take_item(struct context *context, struct walk *walk, const struct value *item) {
    struct run run;
    switch (item->kind) {
    case VALUE_ARRAY:
        return take_array(context, walk, item);
    case VALUE_SCALAR:
        return take_integer(context, walk, item->scalar);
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

bool select_elements(struct context *context, const struct node *node, const struct value *index,
                     struct selection *selection) {
    struct walk walk = {.shape = node->shape};
    *selection = (struct selection){0};
    if (!survey(context, index->items, index->count, &walk) ||
        !take_items(context, index->items, index->count, &walk, &selection->keys_place))
        return false;
    selection->source = node_view(context, node, &walk.view, walk.maps);
    selection->key_rank = walk.array_count;
    if (walk.array_count == 0)
        selection->keys_place = 0;
    else
        selection->keys = node_keys(context, walk.indices, walk.array_count);
    if (walk.array_count > 0 && !selection->keys && context->error->kind == ERROR_INVALID)
        context->error->kind = ERROR_BOUNDS; /* they do not broadcast */
    return selection->source && (walk.array_count == 0 || selection->keys);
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
    return shape_keep(context, &shape);
}

const struct node *selection_gather(struct context *context, const struct selection *selection) {
    const struct node *source = selection->source, *keys = selection->keys;
    if (!keys)
        return source;
    if (!checks_add(context, keys))
        return NULL;
    const struct shape *shape = selection_shape(context, selection);
    /* Every index into an empty axis is dropped or refused, and nothing may be loaded. */
    const struct node *gather =
        shape_size(source->shape) == 0
            ? node_zeros(context, source->dtype, shape)
            : node_new(context,
                       (struct node){NODE_GATHER, source->dtype, shape, .operand = {source, keys}});
    int key_axes = keys->shape->rank;
    return node_rotate(context, gather, key_axes, key_axes + selection->keys_place);
}
