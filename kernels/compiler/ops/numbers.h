/* Python's arithmetic, for an operator whose operands are all Python numbers. */
#pragma once

#include "kernels/compiler/ops/value.h"

/* A unary operator ignores `y`. Fails where Python would, and where an integer passes int64. */
bool numbers_operate(enum function function, struct scalar x, struct scalar y,
                     struct scalar *result, struct error *error);
