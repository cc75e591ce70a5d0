/* Sums, and sums of products. */
#pragma once

#include "kernels/compiler/ir/node.h"

/* Pairwise, over axes that the result lacks. */
const struct node *node_sum(struct context *context, const struct node *node, axis_set axes);

/* The sum of x * y over all but the first `rank` axes. The two have one dtype and rank, are not
 * empty, and broadcast on those first axes alone. */
const struct node *node_product(struct context *context, const struct node *x, const struct node *y,
                                int rank);
