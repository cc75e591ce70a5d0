/* Lowers a sum of products as a batch of matrix products. Large ones go to the device's BLAS, with
 * no copy where strides allow. The device's own kernel takes the others, and computes their
 * operands as it reads them. What is no matrix is a reduction. */
#include "kernels/compiler/passes/product.h"

#include "kernels/compiler/ir/cost.h"
#include "kernels/compiler/passes/lower.h"
#include "proto/integers.h"

enum {
    MIN_LONGER_SIDE = 4,
    MIN_GATE_COLUMNS = 256,
    MAX_UNCOPIED_SIDE = 64,
    TERMS_IN_A_VISIT = 64,
    /* A long sum is cut into a batch of shorter ones, so that it fills the device, and no tile
       takes long. */
    ENOUGH_RESULTS = 1 << 20,
    MIN_CUT_DEPTH = 512,
    MAX_UNCUT_DEPTH = 1 << 15,
    MIN_CUTS = 4,
    SLICES_IN_A_CALL = 10,
    /* of the library, which cannot pause */
};

/* Some axes, the slowest first. */
struct group {
    int count, axis[MAX_RANK];
    int64_t size;
};

/* Its nodes have all the axes, with length 1 where they lack one. */
struct contraction {
    const struct node *left, *right, *target;
    struct group batch, rows, columns, depth;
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

/* A view with just these groups' axes. */
static const struct node *arranged(struct context *context, const struct node *node,
                                   const struct group *batch, const struct group *outer,
                                   const struct group *inner) {
    const struct group *groups[] = {batch, outer, inner};
    struct shape shape = {0};
    struct axis_map maps[MAX_RANK];
    if (!node)
        return NULL;
    for (int axis = 0; axis < node->shape->rank; axis++)
        maps[axis] = (struct axis_map){NO_AXIS, .step = 1};
    for (int g = 0; g < 3; g++) {
        for (int i = 0; i < groups[g]->count; i++) {
            maps[groups[g]->axis[i]].axis = shape.rank;
            shape.extent[shape.rank++] = node->shape->extent[groups[g]->axis[i]];
        }
    }
    return node_view(context, node, &shape, maps);
}

static const struct node *stacked(struct context *context, const struct node *node,
                                  const struct group *batch, const struct group *outer,
                                  const struct group *inner) {
    return node_reshape(context, arranged(context, node, batch, outer, inner),
                        &(struct shape){3, {batch->size, outer->size, inner->size}});
}

/* Of a node whose axes are a batch's, then the outer ones, and from `inner` on the inner ones. */
static struct matrices describe(const struct node *node, int outer, int inner) {
    struct matrices matrices = {.run = 1, .batch_is_fastest = fastest_axis(node) < outer};
    int order[MAX_RANK];
    node_memory_order(node, order);
    for (int i = node->shape->rank - 1; i >= 0 && order[i] < inner; i--) {
        if (order[i] >= outer)
            matrices.run = (int)lesser(MAX_RUN, matrices.run * node->shape->extent[order[i]]);
    }
    return matrices;
}

/* The nodes are left, right and target, with their axes as for `describe`. */
static bool add_step(struct context *context, struct step step, const struct node *const nodes[3]) {
    struct product *product = &step.product;
    int outer_ranks[3];
    int64_t inner_sizes[] = {product->depth, product->depth, product->rows};
    for (int i = 0; i < 3; i++) {
        if (!nodes[i])
            return false;
        for (outer_ranks[i] = nodes[i]->shape->rank;
             shape_span(nodes[i]->shape, outer_ranks[i], nodes[i]->shape->rank) < inner_sizes[i];)
            outer_ranks[i]--;
    }
    step.count = product->batch * product->rows * product->columns;
    step.keys = program_build(context, nodes[0], outer_ranks[0]);
    step.values = step.keys ? program_build(context, nodes[1], outer_ranks[1]) : NULL;
    step.target = step.values ? place_build(context, nodes[2], outer_ranks[2]) : NULL;
    return step.target && lower_step(context, step);
}

static const struct node *lower_to_kernel(struct context *context, struct contraction *c,
                                          const struct shape *shape) {
    int64_t rows = c->rows.size;
    /* Each tile computes its part of an operand again. */
    if (c->left->cost >= COSTLY && !c->left->stored && c->columns.size > MAX_IN_PLACE_ROWS)
        c->left = lower_like(context, c->left, c->left);
    if (c->right->cost >= COSTLY && !c->right->stored && rows > MAX_IN_PLACE_ROWS)
        c->right = lower_like(context, c->right, c->right);
    const struct node *right = arranged(context, c->right, &c->batch, &c->columns, &c->depth),
                      *target = NULL;
    if (!c->left || !right)
        return NULL;
    for (int tries = 0; !target && tries < 2; tries++) {
        if (tries > 0)
            c->target = node_temporary(context, right->dtype, shape, NULL);
        if (!c->target || node_reads(c->left, node_buffer(c->target)))
            continue;
        c->rows = group_as_in(c->target, long_axes(c->target) & ~long_axes(c->right));
        target = arranged(context, c->target, &c->batch, &c->columns, &c->rows);
        if (target && node_reads(right, node_buffer(target)) &&
            (rows > MAX_IN_PLACE_ROWS || target->shape != right->shape ||
             writes_overlap(&(struct write){target, right}, 1)))
            target = NULL;
    }
    const struct node *left = arranged(context, c->left, &c->batch, &c->rows, &c->depth);
    if (!target || !left)
        return NULL;
    int outer = c->batch.count, inner = outer + c->columns.count;
    struct step step = {STEP_PRODUCT,
                        .product = {c->batch.size, rows, c->columns.size, c->depth.size,
                                    describe(left, outer, outer + c->rows.count),
                                    describe(right, outer, inner), describe(target, outer, inner)}};
    return add_step(context, step, (const struct node *[]){left, right, target}) ? c->target : NULL;
}

/* The node less any conjugates at its top, which are counted. */
static const struct node *plain(struct context *context, const struct node *node,
                                bool *is_conjugate) {
    if (!node || node->stored)
        return node;
    if (node->kind == NODE_FUNCTION && node->function == FUNCTION_CONJ) {
        *is_conjugate ^= dtype_kind(node->dtype) == KIND_COMPLEX;
        return plain(context, node->operand[0], is_conjugate);
    }
    if (node->kind != NODE_VIEW && node->kind != NODE_RESHAPE)
        return node;
    const struct node *under = plain(context, node->operand[0], is_conjugate);
    return node->kind == NODE_VIEW ? node_view(context, under, node->shape, node->maps)
                                   : node_reshape(context, under, node->shape);
}

enum part_played { LEFT, RIGHT, TARGET };

/* Whether the library takes a stack of matrices as it lies. */
static bool suits(struct context *context, const struct node *stack, enum part_played part,
                  struct matrices *matrices) {
    bool is_conjugate = false;
    int64_t strides[MAX_RANK];
    stack = plain(context, stack, &is_conjugate);
    if (!stack || !node_is_strided(stack, strides) || strides[0] < 0)
        return false;
    bool by_outer = strides[1] == 1 && strides[2] >= stack->shape->extent[1],
         by_inner = strides[2] == 1 && strides[1] >= stack->shape->extent[2];
    *matrices = (struct matrices){
        by_outer ? MAX_RUN : 1, false, is_conjugate, strides[0], strides[1], strides[2]};
    if (part == TARGET)
        return by_outer;
    if (is_conjugate && context->options.traits->has_tiled_products)
        return part == LEFT ? by_outer : by_inner;
    return by_outer || by_inner;
}

static const struct node *part_along(struct context *context, const struct node *node, int axis,
                                     int64_t first, int64_t end) {
    if (!node || axis == NO_AXIS)
        return node;
    struct shape shape = *node->shape;
    struct axis_map maps[MAX_RANK];
    for (int i = 0; i < shape.rank; i++)
        maps[i] = (struct axis_map){i, .start = i == axis ? first : 0, .step = 1};
    shape.extent[axis] = end - first;
    return node_view(context, node, &shape, maps);
}

/* A long product on a GPU is several calls, each on a half of the batch or of the longer side. */
static bool add_calls(struct context *context, const struct node *const stacks[3]) {
    static const int halved[3][3] = {{0, 0, 0}, {1, NO_AXIS, 2}, {NO_AXIS, 1, 1}};
    const struct device_traits *traits = context->options.traits;
    if (!stacks[LEFT] || !stacks[RIGHT] || !stacks[TARGET])
        return false;
    const int64_t *left = stacks[LEFT]->shape->extent,
                  lengths[] = {left[0], left[1], stacks[RIGHT]->shape->extent[1]};
    double work = (double)shape_size(stacks[LEFT]->shape) * (double)lengths[2] *
                  term_cost(stacks[LEFT]->dtype);
    int way = lengths[0] > 1 ? 0 : lengths[1] >= lengths[2] ? 1 : 2;
    if (traits->has_tiled_products && work > SLICES_IN_A_CALL * traits->slice_work &&
        (way == 0 || lengths[way] > 2 * MIN_GATE_COLUMNS)) {
        int64_t cuts[] = {0, round_up(lengths[way] / 2, way == 0 ? 1 : MIN_GATE_COLUMNS),
                          lengths[way]};
        for (int half = 0; half < 2; half++) {
            const struct node *parts[3];
            for (int i = 0; i < 3; i++)
                parts[i] =
                    part_along(context, stacks[i], halved[way][i], cuts[half], cuts[half + 1]);
            if (!add_calls(context, parts))
                return false;
        }
        return true;
    }
    struct step step = {STEP_PRODUCT, .product = {lengths[0], lengths[1], lengths[2], left[2]}};
    struct matrices *layouts[] = {&step.product.left, &step.product.right, &step.product.target};
    for (int i = 0; i < 3; i++) {
        bool is_conjugate = false;
        if (!suits(context, stacks[i], i, layouts[i]) ||
            (i != TARGET && !(step.operands[i] = place_build(
                                  context, plain(context, stacks[i], &is_conjugate), 0)))) {
            error_set_no_host_memory(
                context->error); /* they always suit, given memory to find out */
            return false;
        }
    }
    return add_step(context, step, stacks);
}

/* An operand as a stack that the library takes. A copy keeps the faster of its two groups. */
static const struct node *stack_for_library(struct context *context, const struct contraction *c,
                                            enum part_played part) {
    const struct group *outer = part == LEFT ? &c->rows : &c->columns;
    const struct node *node = part == LEFT ? c->left : c->right;
    const struct node *stack = stacked(context, node, &c->batch, outer, &c->depth);
    struct matrices matrices;
    if (suits(context, stack, part, &matrices))
        return stack;
    node = arranged(context, node, &c->batch, outer, &c->depth);
    if (!stack || !node)
        return NULL;
    bool by_outer = describe(node, c->batch.count, c->batch.count + outer->count).run > 1;
    const struct node *room = node_temporary(context, node->dtype, stack->shape,
                                             by_outer ? (const int[]){0, 2, 1} : NULL);
    return lower_write(context, node_reshape(context, room, node->shape), node) ? room : NULL;
}

static const struct node *lower_to_library(struct context *context, struct contraction *c,
                                           const struct shape *shape) {
    const struct node *stacks[] = {stack_for_library(context, c, LEFT),
                                   stack_for_library(context, c, RIGHT),
                                   stacked(context, c->target, &c->batch, &c->columns, &c->rows)};
    struct matrices matrices;
    if (!suits(context, stacks[TARGET], TARGET, &matrices) ||
        node_reads(stacks[LEFT], node_buffer(c->target)) ||
        node_reads(stacks[RIGHT], node_buffer(c->target))) {
        const struct group *groups[] = {&c->batch, &c->rows, &c->columns};
        int order[MAX_RANK], count = 0;
        for (int axis = 0; axis < shape->rank; axis++) {
            if (shape->extent[axis] == 1)
                order[count++] = axis;
        }
        for (int g = 0; g < 3; g++) {
            for (int i = 0; i < groups[g]->count; i++)
                order[count++] = groups[g]->axis[i];
        }
        c->target = node_temporary(context, c->left->dtype, shape, order);
        stacks[TARGET] = stacked(context, c->target, &c->batch, &c->columns, &c->rows);
    }
    return add_calls(context, stacks) ? c->target : NULL;
}

/* For columns that are the target's fastest axes. */
static bool prefers_library(struct context *context, const struct contraction *c) {
    const struct device_traits *traits = context->options.traits;
    struct matrices matrices;
    int64_t shorter = lesser(c->rows.size, c->columns.size),
            longer = greater(c->rows.size, c->columns.size);
    bool is_gate =
        greater(shorter, c->depth.size) <= MAX_IN_PLACE_ROWS && longer >= MIN_GATE_COLUMNS;
    if (!traits->least_library_side || is_gate || dtype_kind(c->left->dtype) < KIND_REAL ||
        lesser(shorter, c->depth.size) < traits->least_library_side)
        return false;
    return !traits->has_tiled_products || shorter > MAX_UNCOPIED_SIDE ||
           (suits(context, stacked(context, c->left, &c->batch, &c->rows, &c->depth), LEFT,
                  &matrices) &&
            suits(context, stacked(context, c->right, &c->batch, &c->columns, &c->depth), RIGHT,
                  &matrices));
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
            context, arranged(context, operands[i], &(struct group){0}, &outer, &c->depth), &shape);
        shape.rank = rank + 2;
        shape.extent[rank] = cuts;
        shape.extent[rank + 1] = depth / cuts;
        for (int axis = 0; axis < shape.rank; axis++)
            order[axis] = axis > rank ? axis : (axis + rank) % (rank + 1);
        cut[i] = node_transpose(
            context, node_reshape(context, part_along(context, flat, rank, 0, even), &shape),
            order);
        rest[i] = even < depth ? part_along(context, flat, rank, even, depth) : NULL;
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
    bool calls = prefers_library(context, c);
    if (!calls && c->rows.size > c->columns.size)
        swap_operands(c);
    const struct node *result = (calls ? lower_to_library : lower_to_kernel)(context, c, &shape);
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
