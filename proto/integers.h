/* Small arithmetic on counts and sizes. */
#pragma once

#include <stdint.h>

static inline int64_t lesser(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t greater(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t divide_up(int64_t count, int64_t unit) {
    return (count + unit - 1) / unit;
}

static inline int64_t round_up(int64_t count, int64_t unit) {
    return divide_up(count, unit) * unit;
}

static inline int64_t wrapping_sum(int64_t start, int64_t step, int64_t times) {
    return (int64_t)((uint64_t)start + (uint64_t)step * (uint64_t)times);
}

/* For a positive value: what is left of it without its factors up to `largest`. */
static inline int64_t without_small_factors(int64_t value, int largest) {
    for (int factor = 2; factor <= largest; factor++) {
        while (value % factor == 0)
            value /= factor;
    }
    return value;
}

/* The bits needed to write `value`; 0 for 0. */
static inline int bit_length(int64_t value) {
    return value ? 64 - __builtin_clzll((uint64_t)value) : 0;
}

/* For a positive value. */
static inline int64_t power_of_two_at_most(int64_t value) {
    return INT64_C(1) << bit_length(value / 2);
}

static inline int64_t power_of_two_at_least(int64_t value) {
    return INT64_C(1) << bit_length(value - 1);
}
