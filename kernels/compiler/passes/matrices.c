/* Arranges operands as matrices, and makes their step. */
#include "kernels/compiler/passes/matrices.h"

#include "kernels/compiler/passes/lower.h"
#include "proto/integers.h"

const struct node *node_of_groups(struct context *context, const struct node *node,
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
    if (node->kind != NODE_VIEW || node->stored)
        return node_view(context, node, &shape, maps);
    struct axis_map joined[MAX_RANK];
    for (int axis = 0; axis < node->operand[0]->shape->rank; axis++) {
        joined[axis] = node->maps[axis];
        joined[axis].axis = joined[axis].axis == NO_AXIS ? NO_AXIS : maps[joined[axis].axis].axis;
    }
    return node_view(context, node->operand[0], &shape, joined);
}

struct matrices matrices_describe(const struct node *node, int outer, int inner) {
    struct matrices matrices = {.run = 1, .batch_is_fastest = (bool)(fastest_axis(node) < outer)};
    int order[MAX_RANK];
    node_memory_order(node, order);
    for (int i = node->shape->rank - 1; i >= 0 && order[i] < inner; i--) {
        if (order[i] >= outer)
            matrices.run = (int)lesser(MAX_RUN, matrices.run * node->shape->extent[order[i]]);
    }
    return matrices;
}

bool lower_product_step(struct context *context, struct step step,
                        const struct node *const nodes[3]) {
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
