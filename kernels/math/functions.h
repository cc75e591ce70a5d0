/* The table of elementwise functions. A row here and a body named `<name>_<dtype>` for each dtype
 * of its domain add a function to the language and to every back end. */
#pragma once

#include "proto/dtype.h"

/* A domain calls X(dtype, DTYPE, …) for each dtype that has a body. */
#define DOMAIN_BOOL(X, ...) X(bool, BOOL, __VA_ARGS__)
#define DOMAIN_INTEGER(X, ...) X(int32, INT32, __VA_ARGS__) X(int64, INT64, __VA_ARGS__)
#define DOMAIN_INT64(X, ...) X(int64, INT64, __VA_ARGS__)
#define DOMAIN_FLOAT64(X, ...) X(float64, FLOAT64, __VA_ARGS__)
#define DOMAIN_REAL(X, ...) X(float32, FLOAT32, __VA_ARGS__) X(float64, FLOAT64, __VA_ARGS__)
#define DOMAIN_COMPLEX(X, ...) \
    X(complex64, COMPLEX64, __VA_ARGS__) X(complex128, COMPLEX128, __VA_ARGS__)
#define DOMAIN_SINGLE_COMPLEX(X, ...) X(complex64, COMPLEX64, __VA_ARGS__)
#define DOMAIN_DOUBLE(X, ...) \
    X(float64, FLOAT64, __VA_ARGS__) X(complex128, COMPLEX128, __VA_ARGS__)
#define DOMAIN_BITS(X, ...) DOMAIN_BOOL(X, __VA_ARGS__) DOMAIN_INTEGER(X, __VA_ARGS__)
#define DOMAIN_INEXACT(X, ...) DOMAIN_REAL(X, __VA_ARGS__) DOMAIN_COMPLEX(X, __VA_ARGS__)
#define DOMAIN_REAL_NUMBER(X, ...) DOMAIN_INTEGER(X, __VA_ARGS__) DOMAIN_REAL(X, __VA_ARGS__)
#define DOMAIN_NUMBER(X, ...) DOMAIN_INTEGER(X, __VA_ARGS__) DOMAIN_INEXACT(X, __VA_ARGS__)
#define DOMAIN_NOT_COMPLEX(X, ...) DOMAIN_BITS(X, __VA_ARGS__) DOMAIN_REAL(X, __VA_ARGS__)
#define DOMAIN_ALL(X, ...) DOMAIN_BITS(X, __VA_ARGS__) DOMAIN_INEXACT(X, __VA_ARGS__)

/* Operands are promoted to one dtype, then to the first of the domain that holds it safely.
 * The last column says what NumPy does instead when that one dtype is bool. */
#define FUNCTIONS(X)                                                                   \
    X(ROUND_TO_ODD, round_to_odd, 1, DOMAIN_DOUBLE, RESULT_SAME, BOOL_USUAL)           \
    X(AS_COMPLEX32, as_complex32, 1, DOMAIN_SINGLE_COMPLEX, RESULT_SAME, BOOL_USUAL)   \
    X(AS_BCOMPLEX32, as_bcomplex32, 1, DOMAIN_SINGLE_COMPLEX, RESULT_SAME, BOOL_USUAL) \
    X(FIRST_CELL, first_cell, 2, DOMAIN_FLOAT64, RESULT_SAME, BOOL_USUAL)              \
    X(COUNT_ONES, count_ones, 1, DOMAIN_INT64, RESULT_SAME, BOOL_USUAL)                \
    X(SORT_KEY, sort_key, 1, DOMAIN_NOT_COMPLEX, RESULT_INT64, BOOL_USUAL)             \
    X(JOIN_PARTS, join_parts, 2, DOMAIN_COMPLEX, RESULT_SAME, BOOL_USUAL)              \
    X(MULTIPLY_HIGH, multiply_high, 2, DOMAIN_INT64, RESULT_SAME, BOOL_USUAL)          \
    X(PHILOX_LOW, philox_low, 2, DOMAIN_INT64, RESULT_SAME, BOOL_USUAL)                \
    X(PHILOX_HIGH, philox_high, 2, DOMAIN_INT64, RESULT_SAME, BOOL_USUAL)              \
    X(UNIFORM32, uniform32, 2, DOMAIN_INT64, RESULT_COMPLEX64, BOOL_USUAL)             \
    X(UNIFORM64, uniform64, 2, DOMAIN_INT64, RESULT_COMPLEX128, BOOL_USUAL)            \
    X(NORMAL32, normal32, 2, DOMAIN_INT64, RESULT_COMPLEX64, BOOL_USUAL)               \
    X(NORMAL64, normal64, 2, DOMAIN_INT64, RESULT_COMPLEX128, BOOL_USUAL)              \
    X(ADD, add, 2, DOMAIN_ALL, RESULT_SAME, BOOL_USUAL)                                \
    X(SUBTRACT, subtract, 2, DOMAIN_NUMBER, RESULT_SAME, BOOL_REFUSED)                 \
    X(MULTIPLY, multiply, 2, DOMAIN_ALL, RESULT_SAME, BOOL_USUAL)                      \
    X(DIVIDE, divide, 2, DOMAIN_INEXACT, RESULT_SAME, BOOL_AS_FLOAT64)                 \
    X(FLOOR_DIVIDE, floor_divide, 2, DOMAIN_REAL_NUMBER, RESULT_SAME, BOOL_USUAL)      \
    X(REMAINDER, remainder, 2, DOMAIN_REAL_NUMBER, RESULT_SAME, BOOL_USUAL)            \
    X(FMOD, fmod, 2, DOMAIN_REAL_NUMBER, RESULT_SAME, BOOL_USUAL)                      \
    X(POWER, power, 2, DOMAIN_NUMBER, RESULT_SAME, BOOL_USUAL)                         \
    X(NEGATIVE, negative, 1, DOMAIN_NUMBER, RESULT_SAME, BOOL_REFUSED)                 \
    X(BITWISE_AND, bitwise_and, 2, DOMAIN_BITS, RESULT_SAME, BOOL_USUAL)               \
    X(BITWISE_OR, bitwise_or, 2, DOMAIN_BITS, RESULT_SAME, BOOL_USUAL)                 \
    X(BITWISE_XOR, bitwise_xor, 2, DOMAIN_BITS, RESULT_SAME, BOOL_USUAL)               \
    X(INVERT, invert, 1, DOMAIN_BITS, RESULT_SAME, BOOL_USUAL)                         \
    X(LEFT_SHIFT, left_shift, 2, DOMAIN_INTEGER, RESULT_SAME, BOOL_USUAL)              \
    X(RIGHT_SHIFT, right_shift, 2, DOMAIN_INTEGER, RESULT_SAME, BOOL_USUAL)            \
    X(EQUAL, equal, 2, DOMAIN_ALL, RESULT_BOOL, BOOL_USUAL)                            \
    X(NOT_EQUAL, not_equal, 2, DOMAIN_ALL, RESULT_BOOL, BOOL_USUAL)                    \
    X(LESS, less, 2, DOMAIN_ALL, RESULT_BOOL, BOOL_USUAL)                              \
    X(LESS_EQUAL, less_equal, 2, DOMAIN_ALL, RESULT_BOOL, BOOL_USUAL)                  \
    X(MINIMUM, minimum, 2, DOMAIN_ALL, RESULT_SAME, BOOL_USUAL)                        \
    X(MAXIMUM, maximum, 2, DOMAIN_ALL, RESULT_SAME, BOOL_USUAL)                        \
    X(REAL, real, 1, DOMAIN_ALL, RESULT_PART, BOOL_USUAL)                              \
    X(IMAG, imag, 1, DOMAIN_ALL, RESULT_PART, BOOL_USUAL)                              \
    X(CONJ, conj, 1, DOMAIN_NUMBER, RESULT_SAME, BOOL_USUAL)                           \
    X(ABS, abs, 1, DOMAIN_ALL, RESULT_PART, BOOL_USUAL)                                \
    X(FLOOR, floor, 1, DOMAIN_NOT_COMPLEX, RESULT_SAME, BOOL_USUAL)                    \
    X(CEIL, ceil, 1, DOMAIN_NOT_COMPLEX, RESULT_SAME, BOOL_USUAL)                      \
    X(TRUNC, trunc, 1, DOMAIN_NOT_COMPLEX, RESULT_SAME, BOOL_USUAL)                    \
    X(COPYSIGN, copysign, 2, DOMAIN_REAL, RESULT_SAME, BOOL_USUAL)                     \
    X(NEXTAFTER, nextafter, 2, DOMAIN_REAL, RESULT_SAME, BOOL_USUAL)                   \
    X(RINT, rint, 1, DOMAIN_INEXACT, RESULT_SAME, BOOL_USUAL)                          \
    X(SIGN, sign, 1, DOMAIN_NUMBER, RESULT_SAME, BOOL_REFUSED)                         \
    X(ANGLE, angle, 1, DOMAIN_INEXACT, RESULT_PART, BOOL_AS_FLOAT64)                   \
    X(ISNAN, isnan, 1, DOMAIN_ALL, RESULT_BOOL, BOOL_USUAL)                            \
    X(ISINF, isinf, 1, DOMAIN_ALL, RESULT_BOOL, BOOL_USUAL)                            \
    X(ISFINITE, isfinite, 1, DOMAIN_ALL, RESULT_BOOL, BOOL_USUAL)                      \
    X(SQRT, sqrt, 1, DOMAIN_INEXACT, RESULT_SAME, BOOL_USUAL)                          \
    X(EXP, exp, 1, DOMAIN_INEXACT, RESULT_SAME, BOOL_USUAL)                            \
    X(EXPM1, expm1, 1, DOMAIN_INEXACT, RESULT_SAME, BOOL_USUAL)                        \
    X(LOG, log, 1, DOMAIN_INEXACT, RESULT_SAME, BOOL_USUAL)                            \
    X(LOG1P, log1p, 1, DOMAIN_INEXACT, RESULT_SAME, BOOL_USUAL)                        \
    X(LOG10, log10, 1, DOMAIN_INEXACT, RESULT_SAME, BOOL_USUAL)                        \
    X(LOG2, log2, 1, DOMAIN_INEXACT, RESULT_SAME, BOOL_USUAL)                          \
    X(LOGADDEXP, logaddexp, 2, DOMAIN_REAL, RESULT_SAME, BOOL_USUAL)                   \
    X(CBRT, cbrt, 1, DOMAIN_REAL, RESULT_SAME, BOOL_USUAL)                             \
    X(SIN, sin, 1, DOMAIN_INEXACT, RESULT_SAME, BOOL_USUAL)                            \
    X(COS, cos, 1, DOMAIN_INEXACT, RESULT_SAME, BOOL_USUAL)                            \
    X(TAN, tan, 1, DOMAIN_INEXACT, RESULT_SAME, BOOL_USUAL)                            \
    X(SINH, sinh, 1, DOMAIN_INEXACT, RESULT_SAME, BOOL_USUAL)                          \
    X(COSH, cosh, 1, DOMAIN_INEXACT, RESULT_SAME, BOOL_USUAL)                          \
    X(TANH, tanh, 1, DOMAIN_INEXACT, RESULT_SAME, BOOL_USUAL)                          \
    X(ARCSIN, arcsin, 1, DOMAIN_INEXACT, RESULT_SAME, BOOL_USUAL)                      \
    X(ARCCOS, arccos, 1, DOMAIN_INEXACT, RESULT_SAME, BOOL_USUAL)                      \
    X(ARCTAN, arctan, 1, DOMAIN_INEXACT, RESULT_SAME, BOOL_USUAL)                      \
    X(ARCSINH, arcsinh, 1, DOMAIN_INEXACT, RESULT_SAME, BOOL_USUAL)                    \
    X(ARCCOSH, arccosh, 1, DOMAIN_INEXACT, RESULT_SAME, BOOL_USUAL)                    \
    X(ARCTANH, arctanh, 1, DOMAIN_INEXACT, RESULT_SAME, BOOL_USUAL)                    \
    X(ARCTAN2, arctan2, 2, DOMAIN_REAL, RESULT_SAME, BOOL_USUAL)                       \
    X(HYPOT, hypot, 2, DOMAIN_REAL, RESULT_SAME, BOOL_USUAL)                           \
    X(I0, i0, 1, DOMAIN_REAL, RESULT_SAME, BOOL_AS_FLOAT64)

/* Those before it serve casts and definitions, and a text cannot call them. */
#define FIRST_CALLABLE_FUNCTION FUNCTION_ADD

enum function {
#define X(ID, ...) FUNCTION_##ID,
    FUNCTIONS(X)
#undef X
        FUNCTION_COUNT,
};

/* Whether its first operand is a place in a stream of random numbers. */
static inline int function_draws(enum function function) {
    return function >= FUNCTION_UNIFORM32 && function <= FUNCTION_NORMAL64;
}

enum result_rule {
    RESULT_SAME,
    RESULT_BOOL,
    RESULT_PART,
    RESULT_INT64,
    RESULT_COMPLEX64,
    RESULT_COMPLEX128
};
enum bool_rule { BOOL_USUAL, BOOL_REFUSED, BOOL_AS_FLOAT64 };

struct function_facts {
    const char *name;
    int arity;
    unsigned domain; /* a bit for each dtype */
    enum result_rule result;
    enum bool_rule on_bool;
};

extern const struct function_facts function_facts[FUNCTION_COUNT];

/* FUNCTION_COUNT if none has the name. */
enum function function_named(const char *name);
/* How a function is written as an operator, or NULL for one that is called by name. */
const char *operator_symbol(enum function function);
