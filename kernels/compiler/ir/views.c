/* Nodes that rearrange another's elements: slices, transposes, broadcasts and reshapes. */
#include <string.h>

#include "kernels/compiler/ir/nodes.h"

static bool changes_nothing(const struct node *node, const struct shape *shape,
                            const struct axis_map *maps) {
    for (int axis = 0; axis < node->shape->rank; axis++) {
        if (maps[axis].axis != axis || maps[axis].start != 0 || maps[axis].step != 1)
            return false;
    }
    return shape_equal(node->shape, shape);
}

const struct node *node_view(struct arena *arena, const struct node *node,
                             const struct shape *shape, const struct axis_map *maps,
                             struct error *error) {
    if (!node || changes_nothing(node, shape, maps))
        return node;
    size_t count = (size_t)node->shape->rank;
    struct axis_map *kept = arena_take(arena, count, sizeof *kept, error);
    if (!kept)
        return NULL;
    memcpy(kept, maps, count * sizeof *kept);
    struct node view = {NODE_VIEW, node->dtype, shape_keep(arena, shape, error), .operand = {node},
                        .maps = kept};
    return node_new(arena, view, error);
}

const struct node *node_transpose(struct arena *arena, const struct node *node, const int *order,
                                  struct error *error) {
    if (!node)
        return NULL;
    struct shape shape = {.rank = node->shape->rank};
    struct axis_map maps[MAX_RANK] = {{0}};
    for (int axis = 0; axis < shape.rank; axis++) {
        shape.extent[axis] = node->shape->extent[order[axis]];
        maps[order[axis]] = (struct axis_map){axis, 0, 1};
    }
    return node_view(arena, node, &shape, maps, error);
}

const struct node *node_rotate(struct arena *arena, const struct node *node, int middle, int end,
                               struct error *error) {
    if (middle == 0 || middle == end)
        return node;
    int order[MAX_RANK];
    for (int axis = 0; axis < MAX_RANK; axis++)
        order[axis] = axis < end ? (axis + middle) % end : axis;
    return node_transpose(arena, node, order, error);
}

const struct node *node_broadcast(struct arena *arena, const struct node *node,
                                  const struct shape *shape, struct error *error) {
    if (!node || shape_equal(node->shape, shape))
        return node;
    struct axis_map maps[MAX_RANK];
    for (int axis = 0; axis < node->shape->rank; axis++) {
        int own = axis + shape->rank - node->shape->rank;
        int64_t extent = node->shape->extent[axis];
        if (extent != 1 && (own < 0 || extent != shape->extent[own])) {
            error_set(error, ERROR_INVALID, "cannot broadcast shape %s to the target's shape %s",
                      shape_format(node->shape).string, shape_format(shape).string);
            return NULL;
        }
        maps[axis] = (struct axis_map){extent == 1 ? NO_AXIS : own, 0, 1};
    }
    return node_view(arena, node, shape, maps, error);
}

const struct node *node_reshape(struct arena *arena, const struct node *node,
                                const struct shape *shape, struct error *error) {
    if (node && node->kind == NODE_RESHAPE)
        node = node->operand[0];
    if (!node || shape_equal(node->shape, shape))
        return node;
    struct node reshape = {NODE_RESHAPE, node->dtype, shape_keep(arena, shape, error),
                           .operand = {node}};
    return node_new(arena, reshape, error);
}

const struct node *node_flatten(struct arena *arena, const struct node *node, struct error *error) {
    return node ? node_reshape(arena, node, &(struct shape){1, {shape_size(node->shape)}}, error)
                : NULL;
}
