/* Template: the functions of a complex dtype, whose parts are PART, with functions OF_PART(name).
 * Where it can, a function chooses between values rather than paths, so that it can be vectorised
 * and a GPU's lanes stay together. */

MATH_FUNCTION T OF(make)(PART re, PART im) {
    T z = {re, im};
    return z;
}

MATH_FUNCTION PART OF(real)(T z) {
    return z.re;
}

MATH_FUNCTION PART OF(imag)(T z) {
    return z.im;
}

MATH_FUNCTION T OF(join_parts)(T a, T b) {
    return OF(make)(a.re, b.re);
}

MATH_FUNCTION T OF(conj)(T z) {
    return OF(make)(z.re, -z.im);
}

MATH_FUNCTION T OF(negative)(T z) {
    return OF(make)(-z.re, -z.im);
}

MATH_FUNCTION PART OF(abs)(T z) {
    return OF_PART(hypot)(z.re, z.im);
}

MATH_FUNCTION PART OF(angle)(T z) {
    return LIBM(atan2)(z.im, z.re);
}

MATH_FUNCTION T OF(rint)(T z) {
    return OF(make)(LIBM(rint)(z.re), LIBM(rint)(z.im));
}

MATH_FUNCTION T OF(add)(T a, T b) {
    return OF(make)(a.re + b.re, a.im + b.im);
}

MATH_FUNCTION T OF(subtract)(T a, T b) {
    return OF(make)(a.re - b.re, a.im - b.im);
}

/* A device fuses the same two steps that NumPy does on processors that can. */
MATH_FUNCTION T OF(multiply)(T a, T b) {
    if (MATH_ON_DEVICE)
        return OF(make)(LIBM(fma)(a.re, b.re, -(a.im * b.im)), LIBM(fma)(a.re, b.im, a.im * b.re));
    return OF(make)(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

MATH_FUNCTION T OF(scale)(T z, PART factor) {
    return OF(make)(z.re * factor, z.im * factor);
}

/* A power of two that brings the larger part into the safe range; 1 if it is there. */
MATH_FUNCTION PART OF(safe_scale)(T z) {
    PART re = LIBM(fabs)(z.re), im = LIBM(fabs)(z.im);
    PART larger = re > im ? re : im;
    return larger > SAFE_RANGE ? (PART)0x1p-8 : larger < 1 / SAFE_RANGE ? (PART)0x1p60 : 1;
}

MATH_FUNCTION PART OF(reciprocal)(PART x, cx_bool is_safe) {
    return is_safe ? OF_PART(normal_reciprocal)(x) : 1 / x;
}

/* For a `larger` in the safe range, or not finite. A device's general division has a rare path that
 * takes some twenty registers, so there a reciprocal is corrected by the exact remainder. */
MATH_FUNCTION PART OF(ratio)(PART smaller, PART larger, cx_bool is_safe) {
    if (!MATH_ON_DEVICE)
        return smaller / larger;
    PART inverse = OF(reciprocal)(larger, is_safe), rough = smaller * inverse;
    PART remainder = LIBM(fma)(-rough, larger, smaller);
    return LIBM(fabs)(remainder) > 0 ? LIBM(fma)(remainder, inverse, rough) : rough;
}

/* Smith's method, rounded step by step as in NumPy. `is_safe` promises `b` is in the safe range. */
MATH_FUNCTION T OF(plain_divide)(T a, T b, cx_bool is_safe) {
    cx_bool flat = LIBM(fabs)(b.re) >= LIBM(fabs)(b.im);
    PART larger = flat ? b.re : b.im, smaller = flat ? b.im : b.re;
    PART along = flat ? a.re : a.im, across = flat ? a.im : a.re;
    PART ratio = OF(ratio)(smaller, larger, is_safe), turned = along * ratio;
    T numerator = {along + across * ratio, flat ? across - turned : turned - across};
    return OF(scale)(numerator, OF(reciprocal)(larger + smaller * ratio, is_safe));
}

MATH_FUNCTION cx_bool OF(has_plain_divide)(T a, T b) {
    PART above = LIBM(fabs)(a.re) + LIBM(fabs)(a.im), below = LIBM(fabs)(b.re) + LIBM(fabs)(b.im);
    return (above + below < SAFE_RANGE) & (below > 1 / SAFE_RANGE) &
           ((above > 1 / SAFE_RANGE) | (above == 0));
}

/* Rare operands are scaled in line: a call would cost a kernel more registers. */
MATH_FUNCTION T OF(divide)(T a, T b) {
    if (OF(has_plain_divide)(a, b))
        return OF(plain_divide)(a, b, 1);
    if (b.re == 0 && b.im == 0)
        return OF(scale)(a, SAFE_RANGE * SAFE_RANGE); /* which is infinite */
    PART a_scale = OF(safe_scale)(a), b_scale = OF(safe_scale)(b);
    PART undoing = b_scale * (a_scale > 1 ? (PART)0x1p-60 : a_scale < 1 ? (PART)0x1p8 : 1);
    return OF(scale)(OF(plain_divide)(OF(scale)(a, a_scale), OF(scale)(b, b_scale), 0), undoing);
}

/* z / |z|, and along the axis if one part is infinite. */
MATH_FUNCTION T OF(sign)(T z) {
    cx_bool far_re = isinf(z.re) != 0, far_im = isinf(z.im) != 0;
    if (far_re != far_im)
        return far_re ? OF(make)(OF_PART(sign)(z.re), 0) : OF(make)(0, OF_PART(sign)(z.im));
    z = OF(scale)(z, OF(safe_scale)(z));
    PART modulus = OF(abs)(z);
    return modulus == 0 ? OF(make)(0, 0) : OF(make)(z.re / modulus, z.im / modulus);
}

MATH_FUNCTION cx_bool OF(isnan)(T z) {
    return isnan(z.re) || isnan(z.im);
}

MATH_FUNCTION cx_bool OF(isinf)(T z) {
    return isinf(z.re) || isinf(z.im);
}

MATH_FUNCTION cx_bool OF(isfinite)(T z) {
    return isfinite(z.re) && isfinite(z.im);
}

MATH_FUNCTION cx_bool OF(equal)(T a, T b) {
    return a.re == b.re && a.im == b.im;
}

MATH_FUNCTION cx_bool OF(not_equal)(T a, T b) {
    return !OF(equal)(a, b);
}

MATH_FUNCTION cx_bool OF(less)(T a, T b) {
    return a.re == b.re ? a.im < b.im : a.re < b.re && !isnan(a.im) && !isnan(b.im);
}

MATH_FUNCTION cx_bool OF(less_equal)(T a, T b) {
    return OF(less)(a, b) || OF(equal)(a, b);
}

MATH_FUNCTION T OF(minimum)(T a, T b) {
    return OF(isnan)(a) || OF(less_equal)(a, b) ? a : b;
}

MATH_FUNCTION T OF(maximum)(T a, T b) {
    return OF(isnan)(a) || OF(less_equal)(b, a) ? a : b;
}

#include "kernels/math/complex_powers.h"
#include "kernels/math/complex_trigonometry.h"

#undef T
#undef OF
#undef PART
#undef OF_PART
#undef LIBM
#undef SAFE_RANGE
#undef SQUARE_RANGE
#undef SQUARE_SCALE
#undef EXP_LIMIT
