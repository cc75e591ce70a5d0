/* The functions that join an array's elements along axes. */
#pragma once

#include "kernels/compiler/ops/value.h"

/* (a, axis, dtype, out, keepdims) */
call_function reduce_sum, reduce_prod, reduce_mean;
/* (a, axis, out, keepdims) */
call_function reduce_min, reduce_max, reduce_argmin, reduce_argmax, reduce_any, reduce_all;
/* (a, b) */
call_function reduce_vdot;
/* (a, axis, dtype) */
call_function scan_cumsum;

const struct node *node_total(struct context *context, const struct node *node);
const struct node *node_running_sum(struct context *context, const struct node *node, int axis);
