/* Lowers a Fourier transform to one pass for each axis. The first pass computes the operand as it
 * reads, all of them take any view or layout, and each pads, shifts and crops its own axis. So
 * there are none of the copies that a library needs, and no line of zeros is transformed. */
#include "kernels/compiler/passes/transforms.h"

/* What a GPU's kernel takes. */
enum {
    MIN_ELEMENTS = 4096, /* each length needs a kernel compiled, which fewer would not repay */
    SHORTEST_ROW = 16,
    LONGEST_ROW = 4096,
    LARGEST_FACTOR = 7,
    /* A block holds LONGEST_ROW elements. Of rows that lie side by side, it needs enough to fill
     * the pieces that memory brings. */
    SECTOR_BYTES = 32,
};

bool suits_fourier_passes(struct context *context, const struct node *node) {
    const struct fourier_stage *fourier = (const struct fourier_stage *)node->stage;
    const struct node *operand = node->stage->operands[0];
    if (!context->options.traits->has_fft_library)
        return true;
    int fastest = fastest_axis(operand);
    int64_t elements = 1;
    int64_t longest_slow_row =
        LONGEST_ROW * (2 * (int64_t)dtype_part_size(operand->dtype)) / SECTOR_BYTES;
    for (int axis = 0; axis < node->shape->rank; axis++) {
        int64_t length = fourier->lines[axis].length;
        if (length &&
            (length < SHORTEST_ROW || length > (axis == fastest ? LONGEST_ROW : longest_slow_row) ||
             without_small_factors(length, LARGEST_FACTOR) > 1))
            return false;
        elements *= length ? length : node->shape->extent[axis];
    }
    return elements >= MIN_ELEMENTS;
}

static bool add_pass(struct context *context, const struct fourier_stage *fourier, int axis,
                     const struct node *value, const struct node *epilogue,
                     const struct node *target) {
    int order[MAX_RANK];
    int outer_rank = order_with_axes_last(target, axis_bit(axis), order);
    struct step step = {STEP_FOURIER, .row_length = fourier->lines[axis].length,
                        .row_is_fastest = axis == fastest_axis(target),
                        .inverse = fourier->stage.option,
                        .fourier = {{fourier->lines[axis].given_start, value->shape->extent[axis]},
                                    {fourier->lines[axis].kept_start, target->shape->extent[axis]},
                                    (enum scaling)fourier->scaling,
                                    (enum dtype)fourier->dtype}};
    if (epilogue) {
        step.keys = program_build(context, node_transpose(context, epilogue, order), outer_rank);
        if (!step.keys)
            return false;
    }
    return lower_rows_step(context, step, value, target, order, outer_rank);
}

/* A line is read whole before any of it is written. */
static bool can_write(const struct node *target, const struct node *value) {
    return shape_equal(target->shape, value->shape)
               ? !writes_overlap(&(struct write){target, value}, 1)
               : !node_reads(value, node_buffer(target));
}

const struct node *lower_fourier_passes(struct context *context, const struct node *node,
                                        const struct node *target) {
    const struct fourier_stage *fourier = (const struct fourier_stage *)node->stage;
    const struct node *operand = node->stage->operands[0], *value = operand;
    axis_set left = node->stage->axes;
    int in_memory[MAX_RANK];
    node_memory_order(operand, in_memory);
    if (target && (node_is_half(target) || fastest_axis(target) != fastest_axis(operand)))
        target = NULL;
    for (int i = node->shape->rank - 1; i >= 0; i--) {
        int axis = in_memory[i];
        if (!(left & axis_bit(axis)))
            continue;
        left &= ~axis_bit(axis);
        struct shape shape = *value->shape;
        shape.extent[axis] = node->shape->extent[axis];
        const struct node *epilogue = left ? NULL : node->stage->operands[1];
        bool fits = target && epilogue == node->stage->operands[1] &&
                    shape_equal(&shape, target->shape) && can_write(target, value) &&
                    (!epilogue || can_write(target, epilogue));
        const struct node *room =
            fits ? target
            : !epilogue && value != operand && shape_equal(&shape, value->shape)
                ? value
                : node_temporary(context, left ? (enum dtype)fourier->dtype : node->dtype, &shape,
                                 in_memory);
        if (!room || !add_pass(context, fourier, axis, value, epilogue, room))
            return NULL;
        value = room;
    }
    return value;
}
