/* The stage of a Fourier transform over a few distinct axes. */
#pragma once

#include "kernels/compiler/passes/transforms.h"

/* `fourier` has the operand, the axes and their lines, none of them shorter than 2 or than the
 * operand's or the result's axis. A real operand gives a complex result only as a real transform.
 */
const struct node *node_fourier(struct context *context, struct fourier_stage fourier,
                                enum dtype dtype, const struct shape *shape);
