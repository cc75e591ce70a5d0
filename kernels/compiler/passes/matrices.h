/* The axes of a sum of products, grouped as those of a batch of matrices. */
#pragma once

#include "kernels/compiler/ir/node.h"
#include "kernels/compiler/ir/step.h"

/* Some axes, the slowest first. */
struct group {
    int count, axis[MAX_RANK];
    int64_t size;
};

/* Its nodes have all the axes, with length 1 where they lack one. */
struct contraction {
    const struct node *left, *right, *target;
    struct group batch, rows, columns, depth;
};

/* A view with just these groups' axes. One of a view is made one, so that equal ones are seen to
 * be. */
const struct node *node_of_groups(struct context *context, const struct node *node,
                                  const struct group *batch, const struct group *outer,
                                  const struct group *inner);

/* Of a node whose axes are a batch's, then the outer ones, and from `inner` on the inner ones. */
struct matrices matrices_describe(const struct node *node, int outer, int inner);

/* The nodes are left, right and target, with their axes as for `matrices_describe`. */
bool lower_product_step(struct context *context, struct step step,
                        const struct node *const nodes[3]);
