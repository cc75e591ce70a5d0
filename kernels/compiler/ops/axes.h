/* The `axis` and `axes` arguments of NumPy's functions. */
#pragma once

#include "kernels/compiler/ir/node.h"
#include "kernels/compiler/ops/value.h"

/* In the order given, and counted from the first. */
struct axis_list {
    int count;
    int axis[MAX_RANK];
};

bool value_to_axis(struct context *context, const struct value *value, int rank, int *axis);
/* From an integer or a tuple, which may repeat an axis. None stands for all. */
bool value_to_axes(struct context *context, const struct value *value, int rank,
                   struct axis_list *axes);
