/* Loops over dense blocks, one for each function and dtype. */
#pragma once

#include "kernels/math/functions.h"

/* Of the three `operands`, those that the operation takes must not overlap `result`. */
typedef void loop_function(void *result, const void *const *operands, int count);

/* By the operands' dtype. NULL outside a function's domain. */
extern loop_function *const function_loops[FUNCTION_COUNT][DTYPE_COUNT];
/* From, to. */
extern loop_function *const cast_loops[DTYPE_COUNT][DTYPE_COUNT];
extern loop_function *const select_loops[DTYPE_COUNT];
/* Repeats one value, which need not be aligned. */
extern loop_function *const fill_loops[DTYPE_COUNT];
