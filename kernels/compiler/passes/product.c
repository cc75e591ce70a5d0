/* Lowers a sum of products as a batch of matrix products. Large ones go to the device's BLAS, with
 * no copy where strides allow. The device's own kernel takes the others, and computes their
 * operands as it reads them. What is no matrix is a reduction. */
#include "kernels/compiler/passes/product.h"

#include "kernels/compiler/ir/cost.h"
#include "kernels/compiler/passes/blas.h"
#include "kernels/compiler/passes/lower.h"
#include "proto/integers.h"

enum {
    MIN_LONGER_SIDE = 4,
    TERMS_IN_A_VISIT = 64,
    /* A long sum is cut into a batch of shorter ones, so that it fills the device, and no tile
       takes long. */
    ENOUGH_RESULTS = 1 << 20,
    MIN_CUT_DEPTH = 512,
    MAX_UNCUT_DEPTH = 1 << 15,
    MIN_CUTS = 4,
};

static axis_set long_axes(const struct node *node) {
    axis_set axes = 0;
    for (int axis = 0; axis < node->shape->rank; axis++)
        axes |= node->shape->extent[axis] > 1 ? axis_bit(axis) : 0;
    return axes;
}

static int64_t size_along(const struct node *node, axis_set axes) {
    struct shape shape = shape_reduced(node->shape, ~axes, false);
    return shape_size(&shape);
}

static struct group group_as_in(const struct node *node, axis_set axes) {
    struct group group = {.size = size_along(node, axes)};
    int order[MAX_RANK];
    node_memory_order(node, order);
    for (int i = 0; i < node->shape->rank; i++) {
        if (axes & axis_bit(order[i]))
            group.axis[group.count++] = order[i];
    }
    return group;
}

/* The axes that `summed` leaves are the result's. */
static void find_groups(struct contraction *c, axis_set summed) {
    axis_set left = long_axes(c->left) & ~summed, right = long_axes(c->right) & ~summed;
    c->batch = group_as_in(c->right, left & right);
    c->rows = group_as_in(c->left, left & ~right);
    c->columns = group_as_in(c->right, right & ~left);
    c->depth = group_as_in(c->rows.size > c->columns.size ? c->left : c->right, summed);
}

static void swap_operands(struct contraction *c) {
    struct contraction old = *c;
    c->left = old.right;
    c->right = old.left;
    c->rows = old.columns;
    c->columns = old.rows;
}

static const struct node *lower_to_kernel(struct context *context, struct contraction *c,
                                          const struct shape *shape) {
    int64_t rows = c->rows.size;
    /* Each tile computes its part of an operand again. */
    if (c->left->cost >= COSTLY && !c->left->stored && c->columns.size > MAX_IN_PLACE_ROWS)
        c->left = lower_like(context, c->left, c->left);
    if (c->right->cost >= COSTLY && !c->right->stored && rows > MAX_IN_PLACE_ROWS)
        c->right = lower_like(context, c->right, c->right);
    const struct node *right = node_of_groups(context, c->right, &c->batch, &c->columns, &c->depth),
                      *target = NULL;
    if (!c->left || !right)
        return NULL;
    for (int tries = 0; !target && tries < 2; tries++) {
        if (tries > 0)
            c->target = node_temporary(context, right->dtype, shape, NULL);
        if (!c->target || node_reads(c->left, node_buffer(c->target)))
            continue;
        c->rows = group_as_in(c->target, long_axes(c->target) & ~long_axes(c->right));
        target = node_of_groups(context, c->target, &c->batch, &c->columns, &c->rows);
        if (target && node_reads(right, node_buffer(target)) &&
            (rows > MAX_IN_PLACE_ROWS || target->shape != right->shape ||
             writes_overlap(&(struct write){target, right}, 1)))
            target = NULL;
    }
    const struct node *left = node_of_groups(context, c->left, &c->batch, &c->rows, &c->depth);
    if (!target || !left)
        return NULL;
    int outer = c->batch.count, inner = outer + c->columns.count;
    struct step step = {STEP_PRODUCT,
                        .product = {c->batch.size, rows, c->columns.size, c->depth.size,
                                    matrices_describe(left, outer, outer + c->rows.count),
                                    matrices_describe(right, outer, inner),
                                    matrices_describe(target, outer, inner)}};
    return lower_product_step(context, step, (const struct node *[]){left, right, target})
               ? c->target
               : NULL;
}

/* The sum of `cuts` products of equal depth, and of one for what is left. */
static const struct node *lower_in_cuts(struct context *context, const struct node *node,
                                        const struct contraction *c, int64_t cuts) {
    int rank = node->shape->rank;
    int64_t depth = c->depth.size, even = depth / cuts * cuts;
    const struct node *operands[] = {c->left, c->right}, *cut[2], *rest[2];
    struct group outer = {rank, .size = 0};
    if (!rank_check(rank + 2, context->error))
        return NULL;
    for (int axis = 0; axis < rank; axis++)
        outer.axis[axis] = axis;
    for (int i = 0; i < 2; i++) {
        struct shape shape = *operands[i]->shape;
        int order[MAX_RANK];
        shape.rank = rank + 1;
        shape.extent[rank] = depth;
        const struct node *flat = node_reshape(
            context, node_of_groups(context, operands[i], &(struct group){0}, &outer, &c->depth),
            &shape);
        shape.rank = rank + 2;
        shape.extent[rank] = cuts;
        shape.extent[rank + 1] = depth / cuts;
        for (int axis = 0; axis < shape.rank; axis++)
            order[axis] = axis > rank ? axis : (axis + rank) % (rank + 1);
        cut[i] = node_transpose(
            context, node_reshape(context, node_cropped(context, flat, rank, 0, even), &shape),
            order);
        rest[i] = even < depth ? node_cropped(context, flat, rank, even, depth - even) : NULL;
    }
    const struct node *sum =
        node_sum(context, node_product(context, cut[0], cut[1], rank + 1), axis_bit(0));
    if (even < depth)
        sum =
            node_binary(context, FUNCTION_ADD, sum, node_product(context, rest[0], rest[1], rank));
    return sum && lower_stages(context, sum, shape_size(node->shape))
               ? lower_like(context, sum, sum)
               : NULL;
}

/* Adds or drops last axes of length 1. Unlike a reshape, this keeps the order of memory known. */
static const struct node *with_shape(struct context *context, const struct node *node,
                                     const struct shape *shape) {
    struct axis_map maps[MAX_RANK];
    for (int axis = 0; axis < MAX_RANK; axis++)
        maps[axis] = (struct axis_map){axis < shape->rank ? axis : NO_AXIS, .step = 1};
    return node_view(context, node, shape, maps);
}

static const struct node *lower(struct context *context, const struct node *node,
                                const struct node *target) {
    const struct stage *stage = node->stage;
    struct contraction *c = CONTEXT_NEW(context, struct contraction);
    struct shape shape = *node->shape;
    while (shape.rank < stage->operands[0]->shape->rank)
        shape.extent[shape.rank++] = 1;
    if (!c)
        return NULL;
    *c = (struct contraction){stage->operands[0], stage->operands[1],
                              .target = with_shape(context, target, &shape)};
    if (target && !c->target)
        return NULL;
    find_groups(c, stage->axes);
    int64_t results = shape_size(&shape),
            cuts = greater(lesser(ENOUGH_RESULTS / results, c->depth.size / MIN_CUT_DEPTH),
                           c->depth.size / MAX_UNCUT_DEPTH);
    if (cuts >= MIN_CUTS)
        return lower_in_cuts(context, node, c, cuts);
    if (!context_visit(context, results, divide_up(c->depth.size, TERMS_IN_A_VISIT)))
        return NULL;
    int fastest = target ? fastest_axis(c->target) : 63 - __builtin_clzll(long_axes(node));
    if (c->right->shape->extent[fastest] == 1)
        swap_operands(c);
    bool calls = suits_blas(context, c);
    if (!calls && c->rows.size > c->columns.size)
        swap_operands(c);
    const struct node *result = (calls ? lower_to_blas : lower_to_kernel)(context, c, &shape);
    return target && result && node_buffer(result) == node_buffer(target)
               ? target
               : with_shape(context, result, node->shape);
}

const struct node *node_product(struct context *context, const struct node *x, const struct node *y,
                                int rank) {
    if (!x || !y)
        return NULL;
    axis_set summed = axis_bit(x->shape->rank) - axis_bit(rank);
    int64_t rows = size_along(x, ~long_axes(y)), columns = size_along(y, ~long_axes(x));
    if (size_along(x, summed) == 1 || lesser(rows, columns) == 1 ||
        greater(rows, columns) < MIN_LONGER_SIDE)
        return node_sum(context, node_binary(context, FUNCTION_MULTIPLY, x, y), summed);
    struct shape shape = {.rank = rank};
    for (int axis = 0; axis < rank; axis++)
        shape.extent[axis] = greater(x->shape->extent[axis], y->shape->extent[axis]);
    struct stage stage = {lower,
                          {x, y},
                          summed & long_axes(x),
                          .work =
                              (double)shape_size(x->shape) * (double)columns * term_cost(x->dtype)};
    return node_stage(context, &stage, sizeof stage, x->dtype, &shape);
}
