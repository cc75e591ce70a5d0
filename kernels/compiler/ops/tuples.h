/* Python's tuples, from which shapes are made, and its rules for indexing any sequence. */
#pragma once

#include "kernels/compiler/ops/value.h"

const struct value *tuple_of_shape(struct context *context, const struct shape *shape);
const struct value *tuples_join(struct context *context, const struct value *a,
                                const struct value *b);
const struct value *tuple_repeat(struct context *context, const struct value *tuple, int64_t times);
const struct value *tuple_subscript(struct context *context, const struct value *tuple,
                                    const struct value *index);

/* The items that a slice takes of a sequence. `step` is 1 unless there are several. */
struct run {
    int64_t start, step, count;
};

bool slice_resolve(struct context *context, const struct value *slice, int64_t length,
                   struct run *run);
/* Counts a negative index from the end. Returns whether it is within the sequence. */
bool index_resolve(int64_t index, int64_t length, int64_t *resolved);
