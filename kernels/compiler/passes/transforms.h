/* The two ways to lower a Fourier transform's stage, whose option is whether it is the inverse. */
#pragma once

#include "kernels/compiler/passes/lower.h"

/* On each of the stage's axes, the operand and the result are windows of a line. If one of them is
 * real there is one such axis, and the other has the first half of a Hermitian line. A second
 * operand is an epilogue: what is stored in place of the result, which is its NODE_INPUT. */
struct fourier_stage {
    struct stage stage;
    int64_t scaling, dtype; /* of the result */
    struct line {
        int64_t length, given_start, kept_start;
    } lines[MAX_RANK];
};

/* Whether the device runs a `fourier_stage` without its library. */
bool suits_fourier_passes(struct context *context, const struct node *node);
const struct node *lower_fourier_passes(struct context *context, const struct node *node,
                                        const struct node *target);

/* For a plain stage, of whole lines. Its second operand, if any, multiplies the result. */
const struct node *lower_transform(struct context *context, const struct node *node,
                                   const struct node *target);
