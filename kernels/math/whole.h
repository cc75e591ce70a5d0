/* Template: what bool and the integer dtypes have in common. It leaves T and OF defined. */
#include "kernels/math/ordered.h"

MATH_FUNCTION T OF(floor)(T a) {
    return a;
}

MATH_FUNCTION T OF(ceil)(T a) {
    return a;
}

MATH_FUNCTION T OF(trunc)(T a) {
    return a;
}

MATH_FUNCTION cx_bool OF(isnan)(T a) {
    (void)a;
    return 0;
}

MATH_FUNCTION cx_bool OF(isinf)(T a) {
    (void)a;
    return 0;
}

MATH_FUNCTION cx_bool OF(isfinite)(T a) {
    (void)a;
    return 1;
}
