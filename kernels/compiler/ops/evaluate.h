/* From syntax to values. */
#pragma once

#include "kernels/compiler/ops/value.h"

/* An error carries the location of the syntax at fault. */
const struct value *evaluate(struct context *context, const struct syntax *syntax);
/* The same, for what stands between a subscript's brackets. */
const struct value *evaluate_index(struct context *context, const struct syntax *syntax);
