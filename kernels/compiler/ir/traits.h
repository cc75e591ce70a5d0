/* What the compiler and the choice of a scatter's strategy know of a device. */
#pragma once

#include "proto/options.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct device_traits {
    /* For each op, a bit for each dtype that has a native atomic. */
    unsigned atomic_dtypes[SCATTER_OP_COUNT];
    /* Threads are few and caches private: there is ROUTE_OWNED for every op, ROUTE_TABLE for every
     * op but set on up to `table_elements` elements, and no other route. */
    bool owns_ranges;
    /* Its FFT library takes only complex transforms whose elements are packed. */
    bool dense_transforms;
    bool has_fft_library; /* for the transforms that its STEP_FOURIER does not take */
    bool forces_strategy; /* by a setting */
    /* Its BLAS takes products whose sides are all at least this long; 0 if it has none. Like
     * cuBLAS, it may conjugate only what it also transposes, and be no quicker than a kernel that
     * saves a copy. */
    int least_library_side;
    bool has_tiled_products;
    int64_t table_elements;
    size_t cache_bytes; /* of the last level */
    size_t piece_bytes; /* in which a computed result goes to the host; a power of two */
    double speed;       /* the work that it does in a nanosecond: see cost.h */
    double slice_work;  /* a task with more is long, and takes turns with others */
};
