/* Lowers a scatter as far as that depends on no data. Its strategy is picked when it is bound. */
#pragma once

#include "kernels/compiler/ir/node.h"

/* A scatter, as updates × row. The index arrays broadcast to the shape of `keys`; a key counts
 * through the indexed axes of the target in C order; all its other axes make the row. */
struct scatter_nodes {
    enum scatter_op op;        /* never SCATTER_SUB, which adds negated values */
    const struct node *keys;   /* int64; -1 for an update that is dropped or refused */
    const struct node *values; /* of the target's dtype; the axes of `keys`, then the row's */
    const struct node *target; /* writable; the `key_rank` indexed axes, then the row's */
    int key_rank;
    bool row_is_fastest; /* of the axes longer than 1 in NumPy's order, the last is the row's */
};

bool lower_scatter(struct context *context, struct scatter_nodes nodes);
