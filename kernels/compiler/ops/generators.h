/* Arrays that are computed from their coordinates, and take no memory. */
#pragma once

#include "kernels/compiler/ops/value.h"

/* (start, stop, step, dtype) */
call_function generate_arange;
/* (shape, dtype) */
call_function generate_zeros, generate_ones;
/* (n, d), with None as it is given. */
call_function generate_fftfreq;

/* Of int64. */
const struct node *node_range(struct context *context, int64_t count, int64_t start, int64_t step);
