/* Python's arithmetic, for an operator whose operands are all Python numbers. */
#pragma once

#include "kernels/compiler/ir/context.h"

/* A unary operator ignores `y`. Fails where Python would, and where an integer passes int64. */
derivation numbers_operate;
