/* Lowers a sum of products. */
#include "kernels/compiler/passes/product.h"

const struct node *node_product(struct context *context, const struct node *x, const struct node *y,
                                int rank) {
    const struct node *terms = node_binary(context, FUNCTION_MULTIPLY, x, y);
    return terms ? node_sum(context, terms, axis_bit(terms->shape->rank) - axis_bit(rank)) : NULL;
}
