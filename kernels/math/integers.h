/* Template: the functions of an integer dtype. Arithmetic is done in UNSIGNED, where it wraps. */
#include "kernels/math/whole.h"

MATH_FUNCTION T OF(add)(T a, T b) {
    return (T)((UNSIGNED)a + (UNSIGNED)b);
}

MATH_FUNCTION T OF(subtract)(T a, T b) {
    return (T)((UNSIGNED)a - (UNSIGNED)b);
}

MATH_FUNCTION T OF(multiply)(T a, T b) {
    return (T)((UNSIGNED)a * (UNSIGNED)b);
}

MATH_FUNCTION T OF(negative)(T a) {
    return OF(subtract)(0, a);
}

MATH_FUNCTION T OF(floor_divide)(T a, T b) {
    /* The processor traps on the least integer over -1, as it does on zero. */
    if (b == 0 || b == -1)
        return OF(multiply)(a, b);
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

MATH_FUNCTION T OF(fmod)(T a, T b) {
    return b == 0 || b == -1 ? 0 : a % b;
}

MATH_FUNCTION T OF(remainder)(T a, T b) {
    T rest = OF(fmod)(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

MATH_FUNCTION T OF(power)(T base, T exponent) {
    T result = exponent >= 0;
    for (; exponent > 0; exponent >>= 1) {
        if (exponent & 1)
            result = OF(multiply)(result, base);
        base = OF(multiply)(base, base);
    }
    return result;
}

MATH_FUNCTION T OF(bitwise_and)(T a, T b) {
    return a & b;
}

MATH_FUNCTION T OF(bitwise_or)(T a, T b) {
    return a | b;
}

MATH_FUNCTION T OF(bitwise_xor)(T a, T b) {
    return a ^ b;
}

MATH_FUNCTION T OF(invert)(T a) {
    return ~a;
}

/* A negative count is past the width too. */
MATH_FUNCTION T OF(left_shift)(T a, T b) {
    return (UNSIGNED)b < 8 * sizeof(T) ? (T)((UNSIGNED)a << b) : 0;
}

MATH_FUNCTION T OF(right_shift)(T a, T b) {
    return a >> ((UNSIGNED)b < 8 * sizeof(T) ? b : (T)(8 * sizeof(T) - 1));
}

MATH_FUNCTION T OF(minimum)(T a, T b) {
    return a < b ? a : b;
}

MATH_FUNCTION T OF(maximum)(T a, T b) {
    return a > b ? a : b;
}

MATH_FUNCTION T OF(conj)(T a) {
    return a;
}

MATH_FUNCTION T OF(abs)(T a) {
    return a < 0 ? OF(negative)(a) : a;
}

MATH_FUNCTION T OF(sign)(T a) {
    return (a > 0) - (a < 0);
}

#undef T
#undef OF
#undef UNSIGNED
