/* Random numbers, as functions of a place and a key. They have no branch, so that a compiler can
 * vectorise them, and can do once what neighbouring places share. */
#pragma once

#include "kernels/math/numbers.h"

#if MATH_ON_DEVICE && defined(__CUDACC_VER_MAJOR__)
#define UPPER_PRODUCT __umulhi
#define MULTIPLY_ADD fma
#else
#define UPPER_PRODUCT(a, b) (unsigned)((unsigned long long)(a) * (b) >> 32)
#define MULTIPLY_ADD(a, b, c) ((a) * (b) + (c))
#endif

/* Half of the block of Philox4x32-10 (Salmon et al., 2011) for a counter whose upper half is 0. */
MATH_INLINED_FUNCTION unsigned long long philox(cx_int64 counter, cx_int64 key, int high) {
    unsigned x0 = (unsigned)counter, x1 = (unsigned)((unsigned long long)counter >> 32), x2 = 0,
             x3 = 0;
    unsigned k0 = (unsigned)key, k1 = (unsigned)((unsigned long long)key >> 32);
    MATH_UNROLLED
    for (int round = 0; round < 10; round++, k0 += 0x9E3779B9U, k1 += 0xBB67AE85U) {
        unsigned first = x0, third = x2;
        x0 = UPPER_PRODUCT(0xCD9E8D57U, third) ^ x1 ^ k0;
        x1 = 0xCD9E8D57U * third;
        x2 = UPPER_PRODUCT(0xD2511F53U, first) ^ x3 ^ k1;
        x3 = 0xD2511F53U * first;
    }
    return (unsigned long long)(high ? x3 : x1) << 32 | (high ? x2 : x0);
}

MATH_FUNCTION cx_int64 philox_low_int64(cx_int64 counter, cx_int64 key) {
    return (cx_int64)philox(counter, key, 0);
}

MATH_FUNCTION cx_int64 philox_high_int64(cx_int64 counter, cx_int64 key) {
    return (cx_int64)philox(counter, key, 1);
}

/* Fractions of the top 24 or 53 bits. Vector units convert only 32-bit integers. */
MATH_FUNCTION cx_float32 fraction32(unsigned bits) {
    return (cx_float32)(int)(bits >> 8) * 0x1p-24F;
}

MATH_FUNCTION cx_float64 fraction64(unsigned long long bits) {
    return (int)(bits >> 37) * 0x1p-27 + (int)(bits >> 11 & 0x3FFFFFF) * 0x1p-53;
}

/* The coefficient of a series' k-th term. Late terms need only 21 bits, which fit in a GPU's
 * instruction. */
MATH_INLINED_FUNCTION double series_coefficient(int k, double exact) {
    double split = exact * (0x1p32 + 1);
    return k < 6 ? exact : split - (split - exact);
}

/* Box and Muller's method, for `u` in (0, 1]. `turn`, in [0, 1), gives an angle within π/4 of 0,
 * which the lowest two bits of `quadrant` reflect. The logarithm is 2 artanh((m - 1) / (m + 1)),
 * of an `m` that is doubled until it is within a factor of √2 of 1. */
#define BOX_MULLER(name, T, PART, BITS, digits, terms, root)                                     \
    MATH_INLINED_FUNCTION T name(PART u, PART turn, unsigned quadrant) {                         \
        const double inverse_factorials[] = {1,                                                  \
                                             1,                                                  \
                                             1. / 2,                                             \
                                             1. / 6,                                             \
                                             1. / 24,                                            \
                                             1. / 120,                                           \
                                             1. / 720,                                           \
                                             1. / 5040,                                          \
                                             1. / 40320,                                         \
                                             1. / 362880,                                        \
                                             1. / 3628800,                                       \
                                             1. / 39916800,                                      \
                                             1. / 479001600,                                     \
                                             1. / 6227020800,                                    \
                                             1. / 87178291200,                                   \
                                             1. / 1307674368000,                                 \
                                             1. / 20922789888000,                                \
                                             1. / 355687428096000};                              \
        union {                                                                                  \
            PART real;                                                                           \
            BITS bits;                                                                           \
        } m = {u}, most = {(PART)1.4142135623730951};                                            \
        BITS doublings = (most.bits - m.bits) >> (digits);                                       \
        m.bits += doublings << (digits);                                                         \
        PART s = (m.real - 1) / (m.real + 1), x = (turn - (PART)0.5) * (PART)1.5707963267948966; \
        PART artanh = (PART)series_coefficient(terms, 1. / (2 * (terms) + 1)), cosine = 0,       \
             sine = 0;                                                                           \
        MATH_UNROLLED                                                                            \
        for (int k = (terms)-1; k >= 0; k--) {                                                   \
            PART even = (PART)series_coefficient(k, inverse_factorials[2 * k]),                  \
                 odd = (PART)series_coefficient(k, inverse_factorials[2 * k + 1]);               \
            artanh = MULTIPLY_ADD(s * s, artanh, (PART)series_coefficient(k, 1. / (2 * k + 1))); \
            cosine = k == (terms)-1 ? even : MULTIPLY_ADD(-x * x, cosine, even);                 \
            sine = k == (terms)-1 ? odd : MULTIPLY_ADD(-x * x, sine, odd);                       \
        }                                                                                        \
        PART radius = root((PART)(int)doublings * (PART)1.3862943611198906 - 4 * s * artanh);    \
        radius = quadrant & 2 ? -radius : radius;                                                \
        T z = {radius * (quadrant & 1 ? sine * x : cosine),                                      \
               radius * (quadrant & 1 ? cosine : sine * x)};                                     \
        return z;                                                                                \
    }

BOX_MULLER(box_muller32, cx_complex64, cx_float32, unsigned, 23, 5, sqrtf)
BOX_MULLER(box_muller64, cx_complex128, cx_float64, unsigned long long, 52, 9, sqrt)

#undef BOX_MULLER
#undef UPPER_PRODUCT
#undef MULTIPLY_ADD

/* A block gives four numbers in single precision, or two in double. They come in pairs, and these
 * give the number at `place` and then the other of its pair. */
#define DRAW(name, T, pair)                                                       \
    MATH_INLINED_FUNCTION T name##_int64(cx_int64 place, cx_int64 key) {          \
        T z = pair((cx_int64)((unsigned long long)place >> 1), key);              \
        T ordered = {(int)place & 1 ? z.im : z.re, (int)place & 1 ? z.re : z.im}; \
        return ordered;                                                           \
    }

MATH_INLINED_FUNCTION cx_complex64 uniform_pair32(cx_int64 pair, cx_int64 key) {
    unsigned long long x = philox((cx_int64)((unsigned long long)pair >> 1), key, (int)pair & 1);
    cx_complex64 z = {fraction32((unsigned)x), fraction32((unsigned)(x >> 32))};
    return z;
}

MATH_INLINED_FUNCTION cx_complex128 uniform_pair64(cx_int64 pair, cx_int64 key) {
    cx_complex128 z = {fraction64(philox(pair, key, 0)), fraction64(philox(pair, key, 1))};
    return z;
}

MATH_INLINED_FUNCTION cx_complex64 normal_pair32(cx_int64 pair, cx_int64 key) {
    unsigned long long x = philox((cx_int64)((unsigned long long)pair >> 1), key, (int)pair & 1);
    unsigned turn = (unsigned)(x >> 32);
    return box_muller32((cx_float32)(int)((unsigned)x >> 1) * 0x1p-31F + 0x1p-32F, fraction32(turn),
                        turn);
}

MATH_INLINED_FUNCTION cx_complex128 normal_pair64(cx_int64 pair, cx_int64 key) {
    cx_complex128 z = uniform_pair64(pair, key);
    return box_muller64(z.re + 0x1p-54, z.im, (unsigned)philox(pair, key, 1));
}

DRAW(uniform32, cx_complex64, uniform_pair32)
DRAW(uniform64, cx_complex128, uniform_pair64)
DRAW(normal32, cx_complex64, normal_pair32)
DRAW(normal64, cx_complex128, normal_pair64)

#undef DRAW
