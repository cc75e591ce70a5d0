/* The two ways to lower a Fourier transform's stage. Its option is whether it is the inverse, and
 * its second operand, if any, is a constant that multiplies the result. */
#pragma once

#include "kernels/compiler/passes/lower.h"

/* For a transform that the device runs without its library. */
bool suits_fourier_passes(struct context *context, const struct node *node);
const struct node *lower_fourier_passes(struct context *context, const struct node *node,
                                        const struct node *target);
const struct node *lower_transform(struct context *context, const struct node *node,
                                   const struct node *target);
