/* Joins arrays along an axis. */
#pragma once

#include "kernels/compiler/ir/node.h"

/* There is at least one piece, and all have one dtype and the axis. `pieces` is overwritten. `work`
 * is that of their stages, if it is known to be much. */
const struct node *node_concatenate(struct context *context, const struct node **pieces, int count,
                                    int axis, double work);
