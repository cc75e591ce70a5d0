/* Python's arithmetic, for an operator whose operands are all Python numbers. */
#pragma once

#include "kernels/compiler/ir/context.h"

/* A unary operator ignores `y`. Fails where Python would, and where an integer passes int64. */
derivation numbers_operate;

/* Pins, and gives, a test's answer about numbers. The test cannot fail. */
bool number_test(struct context *context, derivation *test, int detail, struct scalar x,
                 struct scalar y);
bool number_is_negative(struct context *context, struct scalar x);
