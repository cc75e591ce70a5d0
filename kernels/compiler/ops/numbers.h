/* Python's arithmetic, for an operator whose operands are all Python numbers. */
#pragma once

#include "kernels/compiler/ops/value.h"

/* A unary operator ignores `y`. Fails where Python would, and where an integer passes int64. */
derivation numbers_operate;
/* Makes what that gives, for an operator's function, or for `real`, `imag` or `conj`. */
const struct value *number_apply(struct context *context, enum function function, struct scalar x,
                                 struct scalar y);
/* Pins the answer alone. */
bool number_is_negative(struct context *context, struct scalar x);
