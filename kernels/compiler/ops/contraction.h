/* Sums of products of arrays whose axes have labels, as in Einstein's notation. */
#pragma once

#include "kernels/compiler/ir/node.h"

enum { MAX_LABELS = 64, MAX_FACTORS = 64 };

struct labels {
    int count;
    unsigned char label[MAX_RANK];
};

/* An array, with a label for each axis. One that is repeated takes the diagonal. */
struct factor {
    const struct node *node;
    struct labels labels;
};

/* The factors have one dtype, and are spoilt. The result's labels are distinct, and each is some
 * factor's. An axis of length 1 broadcasts. */
const struct node *contract(struct context *context, struct factor *factors, int count,
                            const struct labels *result);
