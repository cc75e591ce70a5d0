/* A batch of Fourier transforms, in the form that every FFT library takes. */
#pragma once

#include "proto/dtype.h"
#include "proto/integers.h"

#include <stdint.h>

enum { MAX_TRANSFORMED_AXES = 3 };

/* What a transform's result is divided by: 1, the root of its length, or its length. */
enum scaling { SCALING_NONE, SCALING_ROOT, SCALING_LENGTH };

/* `count` points of a transform's line, which go round its end. */
struct window {
    int64_t start, count;
};

/* The strides of one side, in elements. Each is positive, and is a multiple of the next axis's
 * that leaves room for that axis. */
struct transform_strides {
    int64_t axis[MAX_TRANSFORMED_AXES];
    int64_t batch;
};

/* A real transform has one axis, and two packed sides that lie apart. The inverse spoils its
 * source. */
enum transform_kind { TRANSFORM_COMPLEX, TRANSFORM_FROM_REAL, TRANSFORM_TO_REAL };

/* All that a plan depends on. No padding, and unused axes are 0, so that it can be hashed. */
struct transform_layout {
    enum dtype dtype; /* complex, and interleaved */
    int16_t rank, kind;
    int64_t length[MAX_TRANSFORMED_AXES]; /* each more than 1 */
    int64_t batch;
    struct transform_strides source, target;
};

/* Plans are kept until they are more than these, or their tables are. */
enum { MAX_KEPT_PLANS = 16, MAX_KEPT_TABLE_BYTES = 64 << 20 };

/* About what a library's plan holds. A length with a large prime factor becomes a convolution,
 * whose tables are several times as long; the others need little. */
static inline size_t transform_table_bytes(int64_t length, enum dtype dtype) {
    return without_small_factors(length, 13) == 1 ? 0 : 8 * (size_t)length * dtype_size(dtype);
}
