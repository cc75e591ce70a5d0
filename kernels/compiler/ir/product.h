/* A batch of matrix products, whose operands are read through programs. For matrix b,
 * target(b * columns + j, i) is the sum over k of
 *   left(b * rows + i, k) * right(b * columns + j, k). */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* With up to so many rows, one thread or block reads all of a column of the right operand before it
 * writes any of that column of the target. So the two may be the same elements. */
enum { MAX_IN_PLACE_ROWS = 16 };

/* With so few rows and this many columns, a product is like a quantum gate: it waits for memory. */
enum { MIN_GATE_COLUMNS = 256 };

/* How one operand, or the target, lies in memory. No padding, so that it can be hashed. */
struct matrices {
    int run; /* so many outer indices are closer than the next inner one; at most MAX_RUN */
    short batch_is_fastest;
    /* For a library, in elements. Of the last two one is 1, and the other leaves room for its axis.
     * The target's outer stride is 1. */
    short is_conjugate;
    int64_t batch, outer, inner;
};

enum { MAX_RUN = 16 };

struct product {
    int64_t batch, rows, columns, depth;
    struct matrices left, right, target;
};
