/* Finds the strides that a BLAS takes, and copies the operands that have none. */
#include "kernels/compiler/passes/blas.h"

#include "kernels/compiler/ir/cost.h"
#include "kernels/compiler/passes/lower.h"
#include "proto/integers.h"

enum { MAX_UNCOPIED_SIDE = 64, WHOLE_TILES = 256, SLICES_IN_A_CALL = 10, /* which cannot pause */ };

static const struct node *stacked(struct context *context, const struct node *node,
                                  const struct group *batch, const struct group *outer,
                                  const struct group *inner) {
    return node_reshape(context, node_of_groups(context, node, batch, outer, inner),
                        &(struct shape){3, {batch->size, outer->size, inner->size}});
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
        (way == 0 || lengths[way] > 2 * WHOLE_TILES)) {
        int64_t cuts[] = {0, round_up(lengths[way] / 2, way == 0 ? 1 : WHOLE_TILES), lengths[way]};
        for (int half = 0; half < 2; half++) {
            const struct node *parts[3];
            for (int i = 0; i < 3; i++)
                parts[i] = node_cropped(context, stacks[i], halved[way][i], cuts[half],
                                        cuts[half + 1] - cuts[half]);
            if (!add_calls(context, parts))
                return false;
        }
        return true;
    }
    struct step step = {STEP_PRODUCT,
                        .product = {lengths[0], lengths[1], lengths[2], .depth = left[2]}};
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
    return lower_product_step(context, step, stacks);
}

static const struct node *operand_of(struct context *context, const struct contraction *c,
                                     enum part_played part) {
    return node_of_groups(context, part == LEFT ? c->left : c->right, &c->batch,
                          part == LEFT ? &c->rows : &c->columns, &c->depth);
}

static const struct node *stack_of(struct context *context, const struct contraction *c,
                                   enum part_played part) {
    return stacked(context, part == LEFT ? c->left : c->right, &c->batch,
                   part == LEFT ? &c->rows : &c->columns, &c->depth);
}

/* If one operand is the other's conjugate, as in a correlation, the one that is not. Else NULL. */
static const struct node *correlated(struct context *context, const struct contraction *c,
                                     bool *left_is_conjugate) {
    bool right_is_conjugate = *left_is_conjugate = false;
    const struct node *left = plain(context, operand_of(context, c, LEFT), left_is_conjugate);
    return left == plain(context, operand_of(context, c, RIGHT), &right_is_conjugate) &&
                   *left_is_conjugate != right_is_conjugate
               ? left
               : NULL;
}

static const struct node *copied(struct context *context, const struct node *operand,
                                 const struct shape *stack, bool by_outer) {
    const struct node *room =
        node_temporary(context, operand->dtype, stack, by_outer ? (const int[]){0, 2, 1} : NULL);
    return lower_write(context, node_reshape(context, room, operand->shape), operand) ? room : NULL;
}

/* Copies the operands that the library does not take as they lie. A copy keeps the faster of its
 * two groups, unless it serves both. */
static void stack_operands(struct context *context, const struct contraction *c,
                           const struct node **stacks) {
    struct matrices matrices;
    bool left_is_conjugate;
    const struct node *both = correlated(context, c, &left_is_conjugate);
    for (enum part_played part = LEFT; part <= RIGHT; part++) {
        const struct node *operand = operand_of(context, c, part),
                          *stack = operand ? stack_of(context, c, part) : NULL;
        stacks[part] = stack;
        if (!stack || suits(context, stack, part, &matrices))
            continue;
        if (both) {
            stacks[left_is_conjugate ? RIGHT : LEFT] = stack =
                copied(context, both, stack->shape, left_is_conjugate);
            stacks[left_is_conjugate ? LEFT : RIGHT] = node_unary(context, FUNCTION_CONJ, stack);
            return;
        }
        stacks[part] = copied(
            context, operand, stack->shape,
            matrices_describe(operand, c->batch.count, operand->shape->rank - c->depth.count).run >
                1);
    }
}

const struct node *lower_to_blas(struct context *context, struct contraction *c,
                                 const struct shape *shape) {
    const struct node *stacks[] = {
        [TARGET] = stacked(context, c->target, &c->batch, &c->columns, &c->rows)};
    stack_operands(context, c, stacks);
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

bool suits_blas(struct context *context, const struct contraction *c) {
    const struct device_traits *traits = context->options.traits;
    struct matrices matrices;
    int64_t shorter = lesser(c->rows.size, c->columns.size),
            longer = greater(c->rows.size, c->columns.size);
    bool is_gate =
        greater(shorter, c->depth.size) <= MAX_IN_PLACE_ROWS && longer >= MIN_GATE_COLUMNS;
    if (!traits->least_library_side || is_gate || dtype_kind(c->left->dtype) < KIND_REAL ||
        lesser(shorter, c->depth.size) < traits->least_library_side)
        return false;
    bool ignored;
    return !traits->has_tiled_products || shorter > MAX_UNCOPIED_SIDE ||
           correlated(context, c, &ignored) ||
           (suits(context, stack_of(context, c, LEFT), LEFT, &matrices) &&
            suits(context, stack_of(context, c, RIGHT), RIGHT, &matrices));
}
