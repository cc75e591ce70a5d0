/* Part of the template complexes.h: roots, exponentials, logarithms and powers. */

MATH_FUNCTION T OF(sqrt)(T z) {
    PART scale = OF_PART(squaring_scale)(z.re, z.im);
    PART x = LIBM(fabs)(z.re) * scale, y = LIBM(fabs)(z.im) * scale;
    PART root = LIBM(sqrt)(SQUARE_SCALE), undoing = scale > 1 ? 1 / root : scale < 1 ? root : 1;
    PART larger = LIBM(sqrt)((x + LIBM(sqrt)(x * x + y * y)) / 2) * undoing;
    larger = isinf(x) ? x : larger;
    PART smaller = LIBM(fabs)(z.im) / (larger == 0 ? 1 : 2 * larger);
    PART re = z.re < 0 ? smaller : larger, im = z.re < 0 ? larger : smaller;
    return OF(make)(isinf(y) ? y : re, LIBM(copysign)(isinf(y) ? y : im, z.im));
}

/* The point of the unit circle at this angle. */
MATH_FUNCTION T OF(unit)(PART angle) {
    PART sine, cosine;
    LIBM(sincos)(angle, &sine, &cosine);
    return OF(make)(cosine, sine);
}

/* z * weight * exp(x), for an exponential that is out of range. A part may still fit, even one that
 * starts as the least subnormal number, so it is applied as four factors. */
MATH_FUNCTION T OF(grow)(T z, PART weight, PART x) {
    PART factor = LIBM(exp)(x / 4);
    z = OF(scale)(z, factor * weight);
    for (int i = 1; i < 4; i++)
        z = OF(scale)(z, factor);
    return z;
}

/* Whether exp(z) is simply exp(z.re) * unit(z.im). */
MATH_FUNCTION cx_bool OF(has_plain_exp)(T z) {
    return (LIBM(fabs)(z.re) <= EXP_LIMIT) & (isfinite(z.im) != 0);
}

MATH_CALLED_FUNCTION T OF(rare_exp)(T z) {
    if (z.im == 0)
        return OF(make)(LIBM(exp)(z.re), z.im);
    if (isinf(z.re) && !isfinite(z.im))
        return z.re < 0 ? OF(make)(0, 0) : OF(make)(z.re, z.im * 0);
    return OF(grow)(OF(unit)(z.im), 1, z.re);
}

/* With the branch first, CUDA's assembler spills a register. */
MATH_FUNCTION T OF(exp)(T z) {
    T plain = OF(scale)(OF(unit)(z.im), LIBM(exp)(z.re));
    return OF(has_plain_exp)(z) ? plain : OF(rare_exp)(z);
}

MATH_CALLED_FUNCTION T OF(expm1)(T z) {
    if (z.im == 0)
        return OF(make)(LIBM(expm1)(z.re), z.im);
    T power = OF(exp)(z);
    if (!(LIBM(fabs)(z.re) < 1))
        return OF(make)(power.re - 1, power.im);
    PART half_sine = LIBM(sin)(z.im / 2);
    return OF(make)(-(2 * half_sine * half_sine - LIBM(expm1)(z.re) * LIBM(cos)(z.im)), power.im);
}

/* What rounding took from `sum`, which is a + b. */
MATH_FUNCTION PART OF(sum_error)(PART a, PART b, PART sum) {
    PART from_b = sum - a;
    return (a - (sum - from_b)) + (b - from_b);
}

/* term + x² + y², with all its digits even where the three cancel. */
MATH_FUNCTION PART OF(add_squares)(PART term, PART x, PART y) {
    PART xx = x * x, xx_error = LIBM(fma)(x, x, -xx);
    PART yy = y * y, yy_error = LIBM(fma)(y, y, -yy);
    PART first = term + xx, second = first + yy, errors = xx_error + yy_error;
    PART least = OF(sum_error)(first, yy, second) + OF(sum_error)(xx_error, yy_error, errors);
    return second + OF(sum_error)(term, xx, first) + errors + least;
}

/* There, rounding |z| would cost its logarithm digits. */
MATH_FUNCTION cx_bool OF(is_near_circle)(T z) {
    PART square = z.re * z.re + z.im * z.im;
    return square > (PART)0.5 && square < 2;
}

MATH_CALLED_FUNCTION PART OF(log_abs)(T z) {
    if (OF(is_near_circle)(z))
        return LIBM(log1p)(OF(add_squares)(-1, z.re, z.im)) / 2;
    if (OF(isinf)(z))
        return OF(abs)(z);
    PART scale = OF_PART(squaring_scale)(z.re, z.im);
    z = OF(scale)(z, scale);
    PART logarithm = LIBM(log)(z.re * z.re + z.im * z.im) / 2;
    return scale == 1 ? logarithm : logarithm - LIBM(log)(scale);
}

MATH_CALLED_FUNCTION T OF(log)(T z) {
    return OF(make)(OF(log_abs)(z), OF(angle)(z));
}

MATH_FUNCTION T OF(log10)(T z) {
    /* log10(e) in two terms. The second also makes up for what a double lacks of pi, so that angles
     * on the axes and the diagonals are rounded correctly. */
    const PART high = (PART)0.4342944819032518, low = (PART)2.79e-17;
    z = OF(log)(z);
    return OF(make)(LIBM(fma)(z.re, high, z.re * low), LIBM(fma)(z.im, high, z.im * low));
}

MATH_FUNCTION T OF(log2)(T z) {
    return OF(scale)(OF(log)(z), (PART)1.44269504088896340736);
}

MATH_CALLED_FUNCTION T OF(log1p)(T z) {
    T sum = {1 + z.re, z.im};
    if (!OF(is_near_circle)(sum))
        return OF(log)(sum);
    return OF(make)(LIBM(log1p)(OF(add_squares)(2 * z.re, z.re, z.im)) / 2, OF(angle)(sum));
}

/* For an exponent above 0. It never multiplies by one, which would make NaN of an infinity. */
MATH_FUNCTION T OF(whole_power)(T base, int exponent) {
    for (; exponent % 2 == 0; exponent /= 2)
        base = OF(multiply)(base, base);
    T result = base;
    for (exponent /= 2; exponent > 0; exponent /= 2) {
        base = OF(multiply)(base, base);
        if (exponent % 2)
            result = OF(multiply)(result, base);
    }
    return result;
}

MATH_CALLED_FUNCTION T OF(power)(T base, T exponent) {
    T zero = {0, 0}, one = {1, 0};
    if (OF(equal)(exponent, zero))
        return one;
    if (OF(equal)(base, zero))
        return exponent.re > 0 ? zero : OF(plain_divide)(base, base, 0);
    PART size = LIBM(fabs)(exponent.re);
    if (exponent.im == 0 && size < 100 && size == (PART)(int)size) {
        T product = OF(whole_power)(base, (int)size);
        return exponent.re > 0 ? product : OF(divide)(one, product);
    }
    return OF(exp)(OF(multiply)(exponent, OF(log)(base)));
}
