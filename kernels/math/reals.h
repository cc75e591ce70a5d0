/* Template: the functions of a real floating dtype. */
#include "kernels/math/ordered.h"

MATH_FUNCTION T OF(add)(T a, T b) {
    return a + b;
}

MATH_FUNCTION T OF(subtract)(T a, T b) {
    return a - b;
}

MATH_FUNCTION T OF(multiply)(T a, T b) {
    return a * b;
}

MATH_FUNCTION T OF(divide)(T a, T b) {
    return a / b;
}

MATH_FUNCTION T OF(negative)(T a) {
    return -a;
}

/* Whether the quotient's whole part is exact, or at worst rounded up by one. */
MATH_FUNCTION cx_bool OF(has_plain_fmod)(T a, T b) {
    return (LIBM(fabs)(a / b) < (T)(sizeof(T) == 4 ? 0x1p23 : 0x1p52)) & (isfinite(b) != 0);
}

/* Exact. The C library's takes a step for each bit of the quotient. */
MATH_FUNCTION T OF(plain_fmod)(T a, T b) {
    T size = LIBM(fabs)(b), rest = LIBM(fma)(-LIBM(trunc)(LIBM(fabs)(a / b)), size, LIBM(fabs)(a));
    return LIBM(copysign)(rest < 0 ? rest + size : rest, a);
}

MATH_FUNCTION T OF(fmod)(T a, T b) {
    return !MATH_ON_DEVICE && OF(has_plain_fmod)(a, b) ? OF(plain_fmod)(a, b) : LIBM(fmod)(a, b);
}

/* Not floor(a / b), which the division's rounding can carry past an integer. */
MATH_FUNCTION T OF(floor_divide)(T a, T b) {
    if (b == 0)
        return a / b;
    T rest = OF(fmod)(a, b);
    T quotient = (a - rest) / b;
    if (rest != 0 && (rest < 0) != (b < 0))
        quotient -= 1;
    if (quotient == 0)
        return LIBM(copysign)((T)0, a / b);
    T whole = LIBM(floor)(quotient);
    return quotient - whole > (T)0.5 ? whole + 1 : whole;
}

MATH_FUNCTION T OF(remainder_from_fmod)(T rest, T b) {
    return rest == 0 ? LIBM(copysign)((T)0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

MATH_FUNCTION T OF(remainder)(T a, T b) {
    return OF(remainder_from_fmod)(OF(fmod)(a, b), b);
}

MATH_FUNCTION T OF(copysign)(T a, T b) {
    return LIBM(copysign)(a, b);
}

MATH_FUNCTION T OF(nextafter)(T a, T b) {
    return LIBM(nextafter)(a, b);
}

/* Equal infinities have no difference. */
MATH_FUNCTION T OF(logaddexp)(T a, T b) {
    return (a > b ? a : b) + LIBM(log1p)(LIBM(exp)(a == b ? 0 : -LIBM(fabs)(a - b)));
}

MATH_FUNCTION T OF(power)(T a, T b) {
    return b == 2 ? a * a : LIBM(pow)(a, b);
}

MATH_FUNCTION T OF(minimum)(T a, T b) {
    return a < b || isnan(a) ? a : b;
}

MATH_FUNCTION T OF(maximum)(T a, T b) {
    return a > b || isnan(a) ? a : b;
}

MATH_FUNCTION T OF(conj)(T a) {
    return a;
}

MATH_FUNCTION cx_bool OF(isnan)(T a) {
    return isnan(a) != 0;
}

MATH_FUNCTION cx_bool OF(isinf)(T a) {
    return isinf(a) != 0;
}

MATH_FUNCTION cx_bool OF(isfinite)(T a) {
    return isfinite(a) != 0;
}

MATH_FUNCTION T OF(sign)(T a) {
    return a > 0 ? 1 : a < 0 ? -1 : a == 0 ? 0 : a;
}

MATH_FUNCTION T OF(arctan2)(T y, T x) {
    return LIBM(atan2)(y, x);
}

MATH_FUNCTION T OF(angle)(T a) {
    return OF(arctan2)(0, a);
}

/* An even power of two that brings the larger operand to where its square is a normal number. */
MATH_FUNCTION T OF(squaring_scale)(T a, T b) {
    T x = LIBM(fabs)(a), y = LIBM(fabs)(b), larger = x > y ? x : y;
    return larger > SQUARE_RANGE ? 1 / SQUARE_SCALE : larger < 1 / SQUARE_RANGE ? SQUARE_SCALE : 1;
}

/* The reciprocal of such a scale, with no division. */
MATH_FUNCTION T OF(undoing_scale)(T scale) {
    return scale > 1 ? 1 / SQUARE_SCALE : scale < 1 ? SQUARE_SCALE : 1;
}

/* Unlike the C library's, it can be vectorised, and gives the same bits on every device. */
MATH_FUNCTION T OF(hypot)(T a, T b) {
    T scale = OF(squaring_scale)(a, b), x = a * scale, y = b * scale;
    T length = LIBM(sqrt)(x * x + y * y) * OF(undoing_scale)(scale);
    return isinf(a) ? LIBM(fabs)(a) : isinf(b) ? LIBM(fabs)(b) : length;
}

#define FROM_LIBM(ours, theirs) \
    MATH_FUNCTION T ours(T a) { \
        return theirs(a);       \
    }

FROM_LIBM(OF(abs), LIBM(fabs))
FROM_LIBM(OF(floor), LIBM(floor))
FROM_LIBM(OF(ceil), LIBM(ceil))
FROM_LIBM(OF(trunc), LIBM(trunc))
FROM_LIBM(OF(rint), LIBM(rint))
FROM_LIBM(OF(sqrt), LIBM(sqrt))
FROM_LIBM(OF(exp), LIBM(exp))
FROM_LIBM(OF(expm1), LIBM(expm1))
FROM_LIBM(OF(log), LIBM(log))
FROM_LIBM(OF(log1p), LIBM(log1p))
FROM_LIBM(OF(log10), LIBM(log10))
FROM_LIBM(OF(log2), LIBM(log2))
FROM_LIBM(OF(cbrt), LIBM(cbrt))
FROM_LIBM(OF(sin), LIBM(sin))
FROM_LIBM(OF(cos), LIBM(cos))
FROM_LIBM(OF(tan), LIBM(tan))
FROM_LIBM(OF(sinh), LIBM(sinh))
FROM_LIBM(OF(cosh), LIBM(cosh))
FROM_LIBM(OF(tanh), LIBM(tanh))
FROM_LIBM(OF(arcsin), LIBM(asin))
FROM_LIBM(OF(arccos), LIBM(acos))
FROM_LIBM(OF(arctan), LIBM(atan))
FROM_LIBM(OF(arcsinh), LIBM(asinh))
FROM_LIBM(OF(arccosh), LIBM(acosh))
FROM_LIBM(OF(arctanh), LIBM(atanh))

#include "kernels/math/bessel.h"

#undef FROM_LIBM
#undef T
#undef OF
