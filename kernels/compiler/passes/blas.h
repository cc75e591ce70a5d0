/* Matrix products that go to a device's BLAS. */
#pragma once

#include "kernels/compiler/passes/matrices.h"

/* For columns that are the target's fastest axes. */
bool suits_blas(struct context *context, const struct contraction *c);

const struct node *lower_to_blas(struct context *context, struct contraction *c,
                                 const struct shape *shape);
