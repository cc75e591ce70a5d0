/* The CPU works on blocks of elements: enough to pay for interpreting an instruction, and few
 * enough that its operands stay in the first-level cache. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "kernels/math/numbers.h"
#include "proto/integers.h"

enum {
    BLOCK = 512,
    CACHE_LINE = 64,
    LOOKAHEAD = 64, /* scattered memory is asked for this many elements early */
    LONG_RUN = 48,  /* this many neighbours are worth a block of their own */
};

/* Into the second-level cache, which can have more misses open than the first. */
static inline void prefetch(const void *address) {
    __builtin_prefetch(address, 0, 2);
}

/* If an element lies in an array, asks for its like in the next block. The processor does not keep
 * ahead in an array that is read only a block at a time. */
static inline void prefetch_next_block(const void *element, size_t size) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it may be past the end of any object
    prefetch((const void *)((uintptr_t)element + size * BLOCK));
}

/* Room for a block of any dtype. */
union room {
    cx_complex128 widest[BLOCK];
    int64_t integers[BLOCK];
};

/* Integers that need not be written out: start + step * list[i], or with no list start + step * i.
 * The arithmetic wraps. */
struct series {
    int64_t start, step;
    const int64_t *list;
};

static inline struct series series_from(int64_t start) {
    return (struct series){.start = start, .step = 1};
}

static inline struct series series_of(const int64_t *list) {
    return (struct series){.step = 1, .list = list};
}

static inline int64_t series_at(struct series series, int i) {
    return wrapping_sum(series.start, series.step, series.list ? series.list[i] : i);
}

/* The series start + step * series. */
static inline struct series series_scaled(struct series series, int64_t start, int64_t step) {
    return (struct series){wrapping_sum(start, step, series.start),
                           wrapping_sum(0, step, series.step), series.list};
}

/* Some of a program's axes, with their coefficients in one affine instruction. */
struct axes {
    int rank;
    const int64_t *extent, *stride;
};

static inline int64_t axes_offset(struct axes axes, int64_t start, int64_t index) {
    for (int axis = axes.rank - 1; axis > 0; axis--) {
        start = wrapping_sum(start, axes.stride[axis], index % axes.extent[axis]);
        index /= axes.extent[axis];
    }
    return axes.rank ? wrapping_sum(start, axes.stride[0], index) : start;
}

/* Elements of a program that have one of their two indices in common. */
struct block {
    bool along_inner; /* the inner index varies and the outer one is fixed, or the reverse */
    int count;
    int64_t fixed;
    struct series varying; /* its step is 1 */
};

static inline struct block block_from(int64_t first, int64_t count) {
    return (struct block){.count = (int)count, .varying = series_from(first)};
}
