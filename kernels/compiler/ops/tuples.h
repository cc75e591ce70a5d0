/* Python's tuples, from which shapes are made, and its rules for indexing any sequence. */
#pragma once

#include "kernels/compiler/ops/value.h"

const struct value *tuple_of_shape(struct context *context, const struct shape *shape);
const struct value *tuples_join(struct context *context, const struct value *a,
                                const struct value *b);
const struct value *tuple_repeat(struct context *context, const struct value *tuple, int64_t times);
const struct value *tuple_subscript(struct context *context, const struct value *tuple,
                                    const struct value *index);

/* Of a tuple that `_axes` has given. */
axis_set tuple_to_axes(const struct value *tuple);

/* The items that a slice takes of a sequence. `step` is 1 unless there are several. */
struct run {
    struct scalar start;
    int64_t step, count;
};

bool slice_resolve(struct context *context, const struct value *slice, int64_t length,
                   struct run *run);
/* Counts a negative index from the end. Returns whether it is within the sequence. */
bool index_resolve(int64_t index, int64_t length, int64_t *resolved);

/* Takes the variable of a start that has one. */
static inline struct axis_map axis_map_of(int axis, struct scalar start, int64_t step) {
    return (struct axis_map){axis, start.variable, start.variable ? 0 : start.integer, step};
}

static inline struct scalar scalar_of(int64_t integer) {
    return (struct scalar){KIND_INTEGER, .integer = integer};
}
