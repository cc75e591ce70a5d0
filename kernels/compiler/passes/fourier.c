/* Lowers a Fourier transform to one pass of the device's own kernel for each axis. The first pass
 * computes the operand as it reads, and all of them take any view or layout, so there are none of
 * the copies that a library needs. */
#include "kernels/compiler/ir/transposition.h"
#include "kernels/compiler/passes/transforms.h"

enum {
    SHORTEST_ROW = 32,
    LONGEST_ROW = 4096,
    /* A block holds LONGEST_ROW elements. Of rows that lie side by side, it needs enough to fill
     * the pieces that memory brings. */
    SECTOR_BYTES = 32,
};

/* Each length needs a kernel compiled, which a small transform would not repay. */
bool suits_fourier_passes(struct context *context, const struct node *node) {
    if (!context->options.traits->runs_fourier || shape_size(node->shape) < MIN_VECTORISED_ELEMENTS)
        return false;
    int fastest = fastest_axis(node->stage->operands[0]);
    int64_t longest_slow_row = LONGEST_ROW * (int64_t)dtype_size(node->dtype) / SECTOR_BYTES;
    for (int axis = 0; axis < node->shape->rank; axis++) {
        int64_t length = node->shape->extent[axis];
        if (node->stage->axes & axis_bit(axis) &&
            (length & (length - 1) || length < SHORTEST_ROW ||
             length > (axis == fastest ? LONGEST_ROW : longest_slow_row)))
            return false;
    }
    return true;
}

static bool add_pass(struct context *context, const struct stage *stage, int axis,
                     const struct node *value, const struct node *target) {
    int order[MAX_RANK];
    int outer_rank = order_with_axes_last(target, axis_bit(axis), order);
    struct step step = {STEP_FOURIER, .row_is_fastest = axis == fastest_axis(target),
                        .inverse = stage->option};
    return lower_rows_step(context, step, value, target, order, outer_rank);
}

const struct node *lower_fourier_passes(struct context *context, const struct node *node,
                                        const struct node *target) {
    const struct stage *stage = node->stage;
    const struct node *value = stage->operands[0];
    int in_memory[MAX_RANK];
    node_memory_order(value, in_memory);
    if (!target || node_is_half(target) || writes_overlap(&(struct write){target, value}, 1) ||
        fastest_axis(target) != fastest_axis(value))
        target = node_temporary(context, node->dtype, node->shape, in_memory);
    if (stage->operands[1])
        value = node_binary(context, FUNCTION_MULTIPLY, value, stage->operands[1]);
    if (!target || !value)
        return NULL;
    for (int i = node->shape->rank - 1; i >= 0; i--) {
        if (!(stage->axes & axis_bit(in_memory[i])))
            continue;
        if (!add_pass(context, stage, in_memory[i], value, target))
            return NULL;
        value = target;
    }
    return target;
}
