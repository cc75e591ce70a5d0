/* Functions of 64 bits that definitions build on. A text cannot call them. */
#pragma once

#include "kernels/math/numbers.h"

MATH_FUNCTION cx_int64 count_ones_int64(cx_int64 a) {
    unsigned long long x = (unsigned long long)a;
    x -= x >> 1 & 0x5555555555555555ULL;
    x = (x & 0x3333333333333333ULL) + (x >> 2 & 0x3333333333333333ULL);
    return (cx_int64)(((x + (x >> 4)) & 0x0F0F0F0F0F0F0F0FULL) * 0x0101010101010101ULL >> 56);
}

/* The upper half of the product of two unsigned numbers. */
MATH_FUNCTION cx_int64 multiply_high_int64(cx_int64 a, cx_int64 b) {
    unsigned long long a0 = (unsigned)a, a1 = (unsigned long long)a >> 32;
    unsigned long long b0 = (unsigned)b, b1 = (unsigned long long)b >> 32;
    unsigned long long middle = a1 * b0 + (a0 * b0 >> 32), other = a0 * b1 + (unsigned)middle;
    return (cx_int64)(a1 * b1 + (middle >> 32) + (other >> 32));
}

/* Unsigned numbers, of the dtype's bits, that rise in the order in which NumPy sorts. Zeros are
 * equal, and so are NaNs, which come last. */
MATH_FUNCTION cx_int64 sort_key_bool(cx_bool a) {
    return a;
}

MATH_FUNCTION cx_int64 sort_key_int32(cx_int32 a) {
    return (unsigned)a ^ 1U << 31;
}

MATH_FUNCTION cx_int64 sort_key_int64(cx_int64 a) {
    return (cx_int64)((unsigned long long)a ^ 1ULL << 63);
}

MATH_FUNCTION cx_int64 sort_key_float32(cx_float32 a) {
    union {
        cx_float32 real;
        unsigned bits;
    } x = {a};
    return ((x.bits | 1U << 31) ^ -(unsigned)(a < 0)) | -(unsigned)(a != a);
}

MATH_FUNCTION cx_int64 sort_key_float64(cx_float64 a) {
    union {
        cx_float64 real;
        unsigned long long bits;
    } x = {a};
    return (cx_int64)((x.bits | 1ULL << 63) ^ -(unsigned long long)(a < 0)) | -(cx_int64)(a != a);
}
