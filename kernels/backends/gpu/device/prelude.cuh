/* What generated programs and all kernels build on. The generated source defines, before this:
 *   LANES, THREADS, index_t (counts elements), sort_key_t, rows, joining, claiming, in_sections,
 * streaming, checking, is_short, in_stages, PROGRAM (how programs are inlined) and WORDS (the
 * member that holds their words), key_result_t, input_t, value_t, result_t (what the target takes)
 * and target_spacing, and after it the functions that are declared here.
 *
 * A thread evaluates all its items before it stores any, and past the end repeats one rather than
 * branch, so that its loads are in flight together. */
#pragma once

#define FOR_ITEMS(k, items) _Pragma("unroll") for (int k = 0; k < (items); k++)

#include "kernels/backends/gpu/device/vendor.cuh"
#include "kernels/math/math.h"

#include "kernels/backends/gpu/device/access.cuh"
#include "kernels/backends/gpu/device/lanes.cuh"

struct arguments : fixed_arguments {
    WORDS;
};

/* An index out of bounds, noted without a branch and reported afterwards. */
struct fault {
    bool found = false;
    cx_int64 site = 0, index = 0, position = 0;
};

typedef stored<result_t, target_spacing> target_t;

PROGRAM key_result_t key_of(const arguments &a, index_t outer, index_t inner, fault &noted,
                            input_t input = {});
PROGRAM value_t value_of(const arguments &a, index_t outer, index_t inner, fault &noted);
PROGRAM cx_int64 position_of(const arguments &a, index_t outer, index_t inner, fault &noted);
DEVICE target_t target_of(const arguments &a);
DEVICE value_t join(value_t earlier, value_t later);
DEVICE value_t apply(value_t target, value_t update);

template <class T> DEVICE T constant(word low, word high) {
    cx_int64 words[2] = {low.integer, high.integer};
    T value;
    memcpy(&value, words, sizeof value);
    return value;
}

template <class T> DEVICE T at_most(T value, T most) {
    return value < most ? value : most;
}

/* Leaves the quotient in `flat`, and returns the remainder. */
DEVICE index_t divide_down(index_t &flat, word extent, word reciprocal) {
    index_t dividend = flat;
    if constexpr (sizeof(index_t) == 4)
        flat = (unsigned long long)dividend * (unsigned)reciprocal.integer >>
               (int)(reciprocal.integer >> 32);
    else
        flat /= (index_t)extent.integer;
    return dividend - flat * (index_t)extent.integer;
}

template <class Stored, class T> DEVICE T store_and_give(Stored to, cx_int64 position, T value) {
    to.store(position, value);
    return value;
}

DEVICE cx_int64 bound_drop(cx_int64 index, cx_int64 extent) {
    return (unsigned long long)index < (unsigned long long)extent ? index : -1;
}

DEVICE cx_int64 bound_clip(cx_int64 index, cx_int64 extent) {
    return index < 0 ? 0 : at_most(index, extent - 1);
}

DEVICE cx_int64 bound_wrap(cx_int64 index, cx_int64 extent) {
    if (bound_drop(index, extent) < 0)
        index %= extent;
    return index < 0 ? index + extent : index;
}

DEVICE cx_int64 bound_raise(cx_int64 index, cx_int64 extent, cx_int64 site, cx_int64 position,
                            fault &noted) {
    cx_int64 bounded = bound_drop(index < 0 ? index + extent : index, extent);
    bool first = bounded < 0 && !noted.found;
    noted.site = first ? site : noted.site;
    noted.index = first ? index : noted.index;
    noted.position = first ? position : noted.position;
    noted.found |= first;
    return bounded;
}

DEVICE cx_int64 extend_key(cx_int64 key, cx_int64 extent, cx_int64 index) {
    return (key | index) < 0 ? -1 : key * extent + index;
}

/* The same for every thread of a launch. */
DEVICE bool was_refused(const arguments &a) {
    if (a.guard == a.serial)
        return false;
    unsigned long long refuser = a.tallies->refuser;
    return refuser >= a.guard && refuser < a.serial;
}

DEVICE void report_fault(const arguments &a, const fault &noted) {
    if (!noted.found)
        return;
    if constexpr (in_stages) {
        atomicOr(&a.tallies->finished, (unsigned)STAGE_REFUSED);
        __threadfence();
    }
    /* Reading first spares the atomic when every index is bad. */
    if (*(volatile unsigned long long *)&a.tallies->refuser == a.serial ||
        atomicMax(&a.tallies->refuser, a.serial) == a.serial)
        return;
    a.report->refused = 1;
    a.report->site = noted.site;
    a.report->index = noted.index;
    a.report->position = noted.position;
}

/* Sets the flag in pinned memory, which the host sees sooner than the driver's event. Not after a
 * bounds error, since only the driver knows that the report has arrived. */
DEVICE void flag_completion(const arguments &a) {
    if (!a.completion_flag && !in_stages)
        return;
    __syncthreads();
    if (threadIdx.x > 0)
        return;
    __threadfence();
    if (gridDim.x > 1) {
        if (atomicInc(&a.tallies->ended, gridDim.x - 1) != gridDim.x - 1)
            return;
        __threadfence();
    }
    if constexpr (in_stages)
        a.tallies->finished = 0;
    if (a.completion_flag &&
        *(volatile unsigned long long *)&a.tallies->refuser <= a.serial_at_start)
        *(volatile unsigned long long *)a.completion_flag = a.serial;
}

/* Kernels use this and `a.blocks`, since `blockIdx` and `gridDim` are those of a slice. */
DEVICE unsigned block_index(const arguments &a) {
    return a.first_block + blockIdx.x;
}

DEVICE unsigned this_block(const arguments &a) {
    return a.backwards ? a.blocks - 1 - block_index(a) : block_index(a);
}

/* The first of a thread's items, which lie THREADS apart. */
DEVICE index_t first_item(const arguments &a, int items) {
    return (index_t)block_index(a) * (THREADS * items) + threadIdx.x;
}

/* An element of an array of `height` rows, counted in the order that `rows` gives. */
struct element {
    index_t row, column;
};

DEVICE element element_at(const arguments &a, index_t flat, cx_int64 height) {
    if constexpr (rows == ROWS_FASTEST)
        return {flat / (index_t)a.row_length, flat % (index_t)a.row_length};
    else if constexpr (rows == ROWS_SLOWEST)
        return {flat % (index_t)height, flat / (index_t)height};
    else
        return {flat, 0};
}

DEVICE index_t flat_index(const arguments &a, element at, cx_int64 height) {
    if constexpr (rows == ROWS_FASTEST)
        return at.row * (index_t)a.row_length + at.column;
    else
        return at.column * (index_t)height + at.row;
}
