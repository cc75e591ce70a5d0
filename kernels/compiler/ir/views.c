/* Nodes that rearrange another's elements: slices, transposes, broadcasts and reshapes. */

#include "kernels/compiler/ir/node.h"

static bool changes_nothing(const struct node *node, const struct shape *shape,
                            const struct axis_map *maps) {
    for (int axis = 0; axis < node->shape->rank; axis++) {
        if (maps[axis].axis != axis || maps[axis].variable || maps[axis].start != 0 ||
            maps[axis].step != 1)
            return false;
    }
    return shape_equal(node->shape, shape);
}

const struct node *node_view(struct context *context, const struct node *node,
                             const struct shape *shape, const struct axis_map *maps) {
    if (!node || changes_nothing(node, shape, maps))
        return node;
    size_t bytes = (size_t)node->shape->rank * sizeof *maps;
    const struct axis_map *kept = context_intern(context, maps, bytes, bytes);
    if (!kept)
        return NULL;
    struct node view = {NODE_VIEW, node->dtype, shape_keep(context, shape), .operand = {node},
                        .maps = kept};
    return node_new(context, view);
}

const struct node *node_cropped(struct context *context, const struct node *node, int axis,
                                int64_t start, int64_t count) {
    if (!node || axis == NO_AXIS)
        return node;
    struct shape shape = *node->shape;
    struct axis_map maps[MAX_RANK] = {0};
    for (int i = 0; i < shape.rank; i++)
        maps[i] = (struct axis_map){i, .start = i == axis ? start : 0, .step = 1};
    shape.extent[axis] = count;
    return node_view(context, node, &shape, maps);
}

const struct node *node_transpose(struct context *context, const struct node *node,
                                  const int *order) {
    if (!node)
        return NULL;
    struct shape shape = {.rank = node->shape->rank};
    struct axis_map maps[MAX_RANK] = {{0}};
    for (int axis = 0; axis < shape.rank; axis++) {
        shape.extent[axis] = node->shape->extent[order[axis]];
        maps[order[axis]] = (struct axis_map){axis, .step = 1};
    }
    return node_view(context, node, &shape, maps);
}

const struct node *node_rotate(struct context *context, const struct node *node, int middle,
                               int end) {
    if (middle == 0 || middle == end)
        return node;
    int order[MAX_RANK];
    for (int axis = 0; axis < MAX_RANK; axis++)
        order[axis] = axis < end ? (axis + middle) % end : axis;
    return node_transpose(context, node, order);
}

const struct node *node_broadcast(struct context *context, const struct node *node,
                                  const struct shape *shape) {
    if (!node || shape_equal(node->shape, shape))
        return node;
    struct axis_map maps[MAX_RANK];
    for (int axis = 0; axis < node->shape->rank; axis++) {
        int own = axis + shape->rank - node->shape->rank;
        int64_t extent = node->shape->extent[axis];
        if (extent != 1 && (own < 0 || extent != shape->extent[own]))
            return REFUSE(context, "cannot broadcast shape %s to the target's shape %s",
                          shape_format(node->shape).string, shape_format(shape).string);
        maps[axis] = (struct axis_map){extent == 1 ? NO_AXIS : own, .step = 1};
    }
    return node_view(context, node, shape, maps);
}

const struct node *node_reshape(struct context *context, const struct node *node,
                                const struct shape *shape) {
    if (node && node->kind == NODE_RESHAPE)
        node = node->operand[0];
    if (!node || shape_equal(node->shape, shape))
        return node;
    struct node reshape = {NODE_RESHAPE, node->dtype, shape_keep(context, shape),
                           .operand = {node}};
    return node_new(context, reshape);
}

const struct node *node_merge_axes(struct context *context, const struct node *node, int first,
                                   int end) {
    if (!node || !rank_check(node->shape->rank + 1 + first - end, context->error))
        return NULL;
    struct shape shape = *node->shape;
    shape.rank = first;
    shape.extent[shape.rank++] = shape_span(node->shape, first, end);
    for (int axis = end; axis < node->shape->rank; axis++)
        shape.extent[shape.rank++] = node->shape->extent[axis];
    return node_reshape(context, node, &shape);
}

const struct node *node_roll(struct context *context, const struct node *node, int axis,
                             const struct node *front) {
    return node && front
               ? node_new(context, (struct node){NODE_ROLL, node->dtype, node->shape,
                                                 .operand = {node, front}, .rolled_axis = axis})
               : NULL;
}

const struct node *node_keys(struct context *context, const struct index *indices, int count) {
    const struct shape *shape = &no_axes;
    struct index *kept[MAX_RANK];
    for (int i = 0; i < count; i++) {
        kept[i] = indices[i].node ? context_intern(context, &indices[i],
                                                   offsetof(struct index, site), sizeof *indices)
                                  : NULL;
        shape = kept[i] ? shape_broadcast(context, shape, indices[i].node->shape) : NULL;
        if (!shape)
            return NULL;
    }
    size_t bytes = (size_t)count * sizeof(struct index *);
    struct node keys = {NODE_KEYS, DTYPE_INT64, shape,
                        .indices = context_intern(context, kept, bytes, bytes),
                        .index_count = count};
    return keys.indices ? node_new(context, keys) : NULL;
}
