/* Calls libmvec's AVX2 functions by name. If the compiler were left to call them, the last elements
 * of a block would go to the scalar functions, which round differently. */
#include "kernels/backends/cpu/vector_math.h"

#include <stddef.h>

#ifdef HAVE_LIBMVEC

#include <immintrin.h>
#include <string.h>

#include "kernels/backends/cpu/block.h"
#include "kernels/backends/cpu/vectors.h"
#include "kernels/math/math.h"

/* Ours, and the C library's name. Its log10 is left out, for missing some powers of ten. */
// clang-format off
#define UNARY_FUNCTIONS(X)                                  \
    X(EXP, exp) X(EXPM1, expm1) X(LOG, log) X(LOG1P, log1p) \
    X(SIN, sin) X(COS, cos) X(TAN, tan)                     \
    X(SINH, sinh) X(COSH, cosh) X(TANH, tanh)               \
    X(ARCSIN, asin) X(ARCCOS, acos) X(ARCTAN, atan)         \
    X(ARCSINH, asinh) X(ARCCOSH, acosh) X(ARCTANH, atanh)
// clang-format on

typedef __m256 vector_float32;
typedef __m256d vector_float64;

/* The result may replace the operand. */
#define APPLY(real)                                                                    \
    AVX2 static void apply_##real(vector_##real function(vector_##real), void *result, \
                                  const void *operand, int count) {                    \
        size_t bytes = (size_t)count * sizeof(cx_##real), done = 0;                    \
        vector_##real lanes;                                                           \
        for (; done + sizeof lanes <= bytes; done += sizeof lanes) {                   \
            vector_##real whole;                                                       \
            memcpy(&whole, (const char *)operand + done, sizeof whole);                \
            whole = function(whole);                                                   \
            memcpy((char *)result + done, &whole, sizeof whole);                       \
        }                                                                              \
        if (done == bytes)                                                             \
            return;                                                                    \
        lanes = (vector_##real){0};                                                    \
        memcpy(&lanes, (const char *)operand + done, bytes - done);                    \
        lanes = function(lanes);                                                       \
        memcpy((char *)result + done, &lanes, bytes - done);                           \
    }

APPLY(float32)
APPLY(float64)

#define REAL_LOOP(name, real, symbol)                                                        \
    AVX2 vector_##real libmvec_##name##_##real(vector_##real) __asm__(symbol);               \
    static void loop_##name##_##real(void *result, const void *const *operands, int count) { \
        apply_##real(libmvec_##name##_##real, result, operands[0], count);                   \
    }
#define REAL_LOOPS(ID, name)                        \
    REAL_LOOP(name, float32, "_ZGVdN8v_" #name "f") \
    REAL_LOOP(name, float64, "_ZGVdN4v_" #name)

UNARY_FUNCTIONS(REAL_LOOPS)

/* These take every element as plain, with its parts apart, and then redo any that was not. */
#define FINISH(dtype, plain, is_plain, rare)      \
    int64_t found_rare = 0;                       \
    for (int i = 0; i < count; i++)               \
        ((cx_##dtype *)result)[i] = (plain);      \
    for (int i = 0; i < count; i++)               \
        found_rare |= !(is_plain);                \
    for (int i = 0; found_rare && i < count; i++) \
        if (!(is_plain))                          \
            ((cx_##dtype *)result)[i] = (rare);

#define COMPLEX_LOOPS(dtype, real)                                                           \
    AVX2 static void loop_exp_##dtype(void *restrict result, const void *const *operands,    \
                                      int count) {                                           \
        const cx_##dtype *z = operands[0];                                                   \
        cx_##real moduli[BLOCK], sines[BLOCK], cosines[BLOCK];                               \
        if (count < 1) /* or GCC warns that these may be read unset */                       \
            return;                                                                          \
        for (int i = 0; i < count; i++) {                                                    \
            moduli[i] = z[i].re;                                                             \
            sines[i] = z[i].im;                                                              \
        }                                                                                    \
        apply_##real(libmvec_exp_##real, moduli, moduli, count);                             \
        apply_##real(libmvec_cos_##real, cosines, sines, count);                             \
        apply_##real(libmvec_sin_##real, sines, sines, count);                               \
        FINISH(dtype, scale_##dtype(make_##dtype(cosines[i], sines[i]), moduli[i]),          \
               has_plain_exp_##dtype(z[i]), rare_exp_##dtype(z[i]))                          \
    }                                                                                        \
    AVX2 static void loop_divide_##dtype(void *restrict result, const void *const *operands, \
                                         int count) {                                        \
        const cx_##dtype *a = operands[0], *b = operands[1];                                 \
        cx_##real re[BLOCK], im[BLOCK];                                                      \
        for (int i = 0; i < count; i++) {                                                    \
            cx_##dtype quotient = plain_divide_##dtype(a[i], b[i], false);                   \
            re[i] = quotient.re;                                                             \
            im[i] = quotient.im;                                                             \
        }                                                                                    \
        FINISH(dtype, make_##dtype(re[i], im[i]), has_plain_divide_##dtype(a[i], b[i]),      \
               divide_##dtype(a[i], b[i]))                                                   \
    }

COMPLEX_LOOPS(complex64, float32)
COMPLEX_LOOPS(complex128, float64)

#define REMAINDER_LOOP(real)                                                          \
    __attribute__((target("avx2,fma"))) static void loop_remainder_##real(            \
        void *restrict result, const void *const *operands, int count) {              \
        const cx_##real *a = operands[0], *b = operands[1];                           \
        FINISH(real, remainder_from_fmod_##real(plain_fmod_##real(a[i], b[i]), b[i]), \
               has_plain_fmod_##real(a[i], b[i]), remainder_##real(a[i], b[i]))       \
    }

REMAINDER_LOOP(float32)
REMAINDER_LOOP(float64)

enum { ABS_STRIP = 64 }; /* between requests for the next block */

/* Plain unless the square overflows, or is so small as to have lost digits. */
#define ABS_LOOP(dtype, real, f, least)                                                           \
    __attribute__((target("avx2,fma"))) static void loop_abs_##dtype(                             \
        void *restrict result, const void *const *operands, int count) {                          \
        const cx_##dtype *z = operands[0];                                                        \
        cx_##real *moduli = result;                                                               \
        int found_rare = 0;                                                                       \
        for (int first = 0; first < count; first += ABS_STRIP) {                                  \
            int end = count - first < ABS_STRIP ? count : first + ABS_STRIP;                      \
            for (int i = first; i < end; i += CACHE_LINE / sizeof *z)                             \
                prefetch_next_block(z + i, sizeof *z);                                            \
            for (int i = first; i < end; i++) {                                                   \
                moduli[i] = sqrt##f(fma##f(z[i].re, z[i].re, z[i].im * z[i].im));                 \
                found_rare |= !((moduli[i] > (least)) & (moduli[i] < INFINITY));                  \
            }                                                                                     \
        }                                                                                         \
        for (int i = 0; found_rare && i < count; i++)                                             \
            if (!(moduli[i] > (least) && moduli[i] < INFINITY) && (z[i].re != 0 || z[i].im != 0)) \
                moduli[i] = abs_##dtype(z[i]);                                                    \
    }
ABS_LOOP(complex64, float32, f, 0x1p-50F)
ABS_LOOP(complex128, float64, , 0x1p-480)

/* Neighbouring places share their work, so a stretch of one stream is drawn a group of four at a
 * time, and then picked from. */
#define DRAW_LOOP(ID, name, dtype, real)                                                          \
    AVX2 static void loop_##name(void *restrict result, const void *const *operands, int count) { \
        enum { GROUP = 4, MAX_PLACES = 2 * BLOCK + GROUP };                                       \
        const cx_int64 *places = operands[0], *keys = operands[1];                                \
        uint64_t first = (uint64_t)places[0] / GROUP,                                             \
                 span = (uint64_t)places[count - 1] / GROUP - first;                              \
        int64_t is_scattered = span >= MAX_PLACES / GROUP;                                        \
        for (int i = 0; i < count; i++)                                                           \
            is_scattered |= ((uint64_t)places[i] / GROUP - first > span) | (keys[i] != keys[0]);  \
        if (is_scattered) {                                                                       \
            function_loops[FUNCTION_##ID][DTYPE_INT64](result, operands, count);                  \
            return;                                                                               \
        }                                                                                         \
        cx_##real numbers[MAX_PLACES];                                                            \
        for (uint64_t group = 0; group <= span; group++) {                                        \
            cx_##dtype low = name##_int64((cx_int64)((first + group) * GROUP), keys[0]),          \
                       high = name##_int64((cx_int64)((first + group) * GROUP | 2), keys[0]);     \
            numbers[GROUP * group] = low.re;                                                      \
            numbers[GROUP * group + 1] = low.im;                                                  \
            numbers[GROUP * group + 2] = high.re;                                                 \
            numbers[GROUP * group + 3] = high.im;                                                 \
        }                                                                                         \
        for (int i = 0; i < count; i++) {                                                         \
            uint64_t at = (uint64_t)places[i] - first * GROUP;                                    \
            ((cx_##dtype *)result)[i] = make_##dtype(numbers[at], numbers[at ^ 1]);               \
        }                                                                                         \
    }
#define DRAWS(X)                                 \
    X(UNIFORM32, uniform32, complex64, float32)  \
    X(UNIFORM64, uniform64, complex128, float64) \
    X(NORMAL32, normal32, complex64, float32) X(NORMAL64, normal64, complex128, float64)
#define DRAW_ENTRY(ID, name, ...) [FUNCTION_##ID][DTYPE_INT64] = loop_##name,

DRAWS(DRAW_LOOP)

#define ENTRIES(ID, name)                                   \
    [FUNCTION_##ID][DTYPE_FLOAT32] = loop_##name##_float32, \
    [FUNCTION_##ID][DTYPE_FLOAT64] = loop_##name##_float64,

loop_function *vector_math_loop(enum function function, enum dtype dtype) {
    static loop_function *const loops[FUNCTION_COUNT][DTYPE_COUNT] = {
        [FUNCTION_ABS][DTYPE_COMPLEX64] = loop_abs_complex64,
        [FUNCTION_ABS][DTYPE_COMPLEX128] = loop_abs_complex128,
        [FUNCTION_DIVIDE][DTYPE_COMPLEX64] = loop_divide_complex64,
        [FUNCTION_DIVIDE][DTYPE_COMPLEX128] = loop_divide_complex128,
        [FUNCTION_EXP][DTYPE_COMPLEX64] = loop_exp_complex64,
        [FUNCTION_EXP][DTYPE_COMPLEX128] = loop_exp_complex128,
        ENTRIES(REMAINDER, remainder) UNARY_FUNCTIONS(ENTRIES) DRAWS(DRAW_ENTRY)};
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? loops[function][dtype]
                                                                           : NULL;
}

#else

loop_function *vector_math_loop(enum function function, enum dtype dtype) {
    (void)function;
    (void)dtype;
    return NULL;
}

#endif
