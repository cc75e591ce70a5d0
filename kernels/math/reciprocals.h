/* 1 / x, where both are known to be normal. CUDA's own takes these steps too, behind a test and a
 * call that cost twice as much. */
#pragma once

#include "kernels/math/numbers.h"

#if MATH_ON_DEVICE && defined(__CUDACC_VER_MAJOR__)

MATH_FUNCTION cx_float32 normal_reciprocal_float32(cx_float32 x) {
    cx_float32 inverse;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(x));
    return fmaf(inverse, fmaf(-x, inverse, 1), inverse);
}

MATH_FUNCTION cx_float64 normal_reciprocal_float64(cx_float64 x) {
    cx_float64 inverse;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(x));
    cx_float64 error = fma(-x, inverse, 1.0);
    inverse = fma(inverse, fma(error, error, error), inverse);
    return fma(inverse, fma(-x, inverse, 1.0), inverse);
}

#else

MATH_FUNCTION cx_float32 normal_reciprocal_float32(cx_float32 x) {
    return 1 / x;
}

MATH_FUNCTION cx_float64 normal_reciprocal_float64(cx_float64 x) {
    return 1 / x;
}

#endif
