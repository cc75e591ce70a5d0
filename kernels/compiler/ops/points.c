/* Checks points, lines their frames up with a batch, and cuts that into parts. */
#include "kernels/compiler/ops/points.h"

#include <inttypes.h>

#include "kernels/compiler/passes/checks.h"
#include "kernels/compiler/passes/lower.h"

enum { PARTS_IN_THE_MEMORY = 16, MAX_PARTS = 1024 };

const struct node *value_to_points(struct context *context, const struct value *value) {
    static const struct demand finite = {ERROR_BOUNDS, "the points' coordinate", "is not finite"};
    const struct node *points = value_to_array(context, value);
    if (!points)
        return NULL;
    const struct shape *shape = points->shape;
    if (dtype_kind(points->dtype) == KIND_COMPLEX)
        return REFUSE(context, "points must be real, with a column for each axis");
    if (shape->rank == 0 ||
        (shape->rank > 1 && (points_axes(points) < 1 || points_axes(points) > MAX_GRID_AXES)))
        return REFUSE(context,
                      "points must have shape (M,) or (..., M, d), where d is 1, 2 or 3, not %s",
                      shape_format(shape).string);
    /* They are read again after their check and their sort. */
    points = node_cast(context, points->is_volatile ? node_copied(context, points) : points,
                       DTYPE_FLOAT64);
    const struct node *wrong =
        node_unary(context, FUNCTION_INVERT, node_unary(context, FUNCTION_ISFINITE, points));
    if (!wrong || !checks_forbid(context, wrong, &finite))
        return NULL;
    return shape->rank > 1
               ? points
               : node_reshape(context, points, &(struct shape){2, {shape->extent[0], 1}});
}

const struct node *value_to_complex(struct context *context, const struct value *value) {
    const struct node *node = value_to_array(context, value);
    return node ? node_cast(context, node,
                            node->dtype == DTYPE_BOOL ? DTYPE_COMPLEX128
                                                      : dtype_promote(node->dtype, DTYPE_COMPLEX64))
                : NULL;
}

const struct node *value_to_strengths(struct context *context, const struct value *value,
                                      const struct node *points) {
    const struct node *node = value_to_complex(context, value);
    if (node && (node->shape->rank == 0 ||
                 node->shape->extent[node->shape->rank - 1] != points_count(points)))
        return REFUSE(context,
                      "c has shape %s, but its last axis must match the %" PRId64 " points",
                      shape_format(node->shape).string, points_count(points));
    return node;
}

static struct shape joined(struct shape shape, const int64_t *extents, int count) {
    for (int i = 0; i < count; i++)
        shape.extent[shape.rank++] = extents[i];
    return shape;
}

struct shape shape_of_batch(const struct node *node, const struct shape *each) {
    return joined(joined(no_axes, node->shape->extent, 2), each->extent, each->rank);
}

bool batches_arrange(struct context *context, const struct node *points, const struct node *data,
                     int rank, struct batches *batches) {
    if (data->shape->rank < rank)
        return FAIL(context->error, ERROR_INVALID,
                    "an array of shape %s has too few axes for a transform along %d",
                    shape_format(data->shape).string, rank);
    struct shape frames = points ? joined(no_axes, points->shape->extent, points->shape->rank - 2)
                                 : no_axes,
                 batch = joined(no_axes, data->shape->extent, data->shape->rank - rank);
    const int64_t *each = data->shape->extent + batch.rank;
    const struct shape *kept[] = {shape_keep(context, &frames), shape_keep(context, &batch)},
                       *leading =
                           kept[0] && kept[1] ? shape_broadcast(context, kept[0], kept[1]) : NULL;
    if (!leading || !rank_check(leading->rank + MAX_GRID_AXES, context->error))
        return false;
    struct shape two = {2, {1, 1}}, whole = joined(*leading, each, rank);
    batches->leading.rank = 0;
    for (int axis = 0; axis < MAX_RANK; axis++)
        batches->order[axis] = axis;
    for (int group = 0; group < 2; group++) {
        for (int axis = 0, own = frames.rank - leading->rank; axis < leading->rank; axis++, own++) {
            if ((own < 0 || frames.extent[own] == 1) != group)
                continue;
            two.extent[group] *= leading->extent[axis];
            batches->order[batches->leading.rank] = axis;
            batches->leading.extent[batches->leading.rank++] = leading->extent[axis];
        }
    }
    two = joined(two, each, rank);
    batches->data = node_reshape(
        context, node_transpose(context, node_broadcast(context, data, &whole), batches->order),
        &two);
    batches->points =
        points ? node_reshape(
                     context, points,
                     &(struct shape){3, {two.extent[0], points_count(points), points_axes(points)}})
               : NULL;
    return batches->data && (!points || batches->points);
}

/* Its operands are the data and the points, which only its parts read. */
struct parts {
    struct stage stage;
    int64_t size[2], count[2]; /* along the frames, and the batch */
    const struct node **results;
};

/* Cuts the node's first `rank` axes. */
static const struct node *part_of(struct context *context, const struct parts *parts,
                                  const struct node *node, int rank, int64_t part) {
    if (!node)
        return NULL;
    struct shape shape = *node->shape;
    struct axis_map maps[MAX_RANK];
    int64_t first[] = {part / parts->count[1] * parts->size[0],
                       part % parts->count[1] * parts->size[1]};
    for (int axis = 0; axis < shape.rank; axis++)
        maps[axis] = (struct axis_map){axis, .step = 1};
    for (int axis = 0; axis < rank; axis++) {
        maps[axis].start = first[axis];
        shape.extent[axis] = lesser(parts->size[axis], shape.extent[axis] - first[axis]);
    }
    return node_view(context, node, &shape, maps);
}

static const struct node *lower_parts(struct context *context, const struct node *node,
                                      const struct node *target) {
    const struct parts *parts = (const struct parts *)node->stage;
    struct shape shape = *parts->results[0]->shape;
    memcpy(shape.extent, parts->stage.operands[0]->shape->extent, 2 * sizeof *shape.extent);
    target = stage_safe_target(node, target)
                 ? target
                 : node_temporary(context, node->dtype, node->shape, NULL);
    const struct node *whole = node_reshape(context, target, &shape);
    for (int64_t i = 0; i < parts->count[0] * parts->count[1]; i++) {
        if (!lower_assign(context, part_of(context, parts, whole, 2, i), parts->results[i]) ||
            !lower_held_writes(context))
            return NULL;
    }
    return target;
}

static const struct node *apply_in_parts(struct context *context, const struct batches *batches,
                                         batch_function *function, const struct shape *each,
                                         int64_t cells) {
    const struct node *data = batches->data;
    const int64_t *extent = data->shape->extent;
    int64_t most =
        (int64_t)(context->options.memory_bytes / PARTS_IN_THE_MEMORY / dtype_size(data->dtype)) /
        cells;
    most = greater(most, divide_up(extent[0] * extent[1], MAX_PARTS));
    if (most >= extent[0] * extent[1])
        return function(context, batches, batches->points, data);
    /* The parts' own stages do most of the work, and it is enough to know that it is much. */
    struct parts parts = {
        {lower_parts,
         {data, batches->points},
         .work =
             32 *
             (double)(cells + shape_span(data->shape, 2, data->shape->rank) + shape_size(each)) *
             (double)(extent[0] * extent[1])},
        {greater(1, most / extent[1]), divide_up(extent[1], divide_up(extent[1], most))},
        {0},
        NULL};
    for (int axis = 0; axis < 2; axis++)
        parts.count[axis] = divide_up(extent[axis], parts.size[axis]);
    parts.results =
        context_take(context, (size_t)(parts.count[0] * parts.count[1]), sizeof(struct node *));
    for (int64_t i = 0; i < parts.count[0] * parts.count[1]; i++) {
        const struct node *points = part_of(context, &parts, batches->points, 1, i),
                          *part = part_of(context, &parts, data, 2, i);
        if (!parts.results || !part || (batches->points && !points))
            return NULL;
        parts.results[i] = function(context, batches, points, part);
        if (!parts.results[i])
            return NULL;
    }
    struct shape shape = shape_of_batch(data, each);
    return node_stage(context, &parts.stage, sizeof parts, data->dtype, &shape);
}

/* Both kinds of stage that come here take any shape of their size, and can then write a target. */
static const struct node *reshaped(struct context *context, const struct node *node,
                                   const struct shape *shape) {
    return node && node->kind == NODE_STAGE
               ? node_new(context, (struct node){NODE_STAGE, node->dtype,
                                                 shape_keep(context, shape), .stage = node->stage})
               : node_reshape(context, node, shape);
}

const struct node *batches_apply(struct context *context, const struct batches *batches,
                                 batch_function *function, const struct shape *each,
                                 int64_t cells) {
    struct shape shape = joined(batches->leading, each->extent, each->rank);
    int back[MAX_RANK];
    for (int axis = 0; axis < MAX_RANK; axis++)
        back[batches->order[axis]] = axis;
    if (!shape_check(&shape, context->error))
        return NULL;
    bool is_empty = shape_size(&shape) == 0 || shape_size(batches->data->shape) == 0;
    return node_transpose(
        context,
        is_empty
            ? node_zeros(context, batches->data->dtype, &shape)
            : reshaped(context, apply_in_parts(context, batches, function, each, cells), &shape),
        back);
}
