/* Tuples and slices, which are worked out on the host. */
#include "kernels/compiler/ops/tuples.h"

#include "kernels/compiler/ops/numbers.h"

#include <inttypes.h>

#include "proto/integers.h"

/* Arithmetic on tuples serves to make shapes, so it makes none longer than one. */
static const struct value **new_items(struct context *context, int64_t count) {
    if (count <= MAX_RANK)
        return context_take(context, (size_t)count, sizeof(struct value *));
    return REFUSE_AS(context, ERROR_LIMIT, "this tuple is past the limit of %d items", MAX_RANK);
}

/* A list if the model is one. */
static const struct value *like(struct context *context, const struct value *model,
                                const struct value *const *items, int count) {
    return items ? value_new(context, (struct value){VALUE_TUPLE, .items = items, .count = count,
                                                     .is_list = model->is_list})
                 : NULL;
}

const struct value *tuple_of_shape(struct context *context, const struct shape *shape) {
    const struct value **items = new_items(context, shape->rank);
    for (int axis = 0; items && axis < shape->rank; axis++) {
        items[axis] = value_of_integer(context, shape->extent[axis]);
        if (!items[axis])
            return NULL;
    }
    return value_of_items(context, VALUE_TUPLE, items, shape->rank);
}

const struct value *tuples_join(struct context *context, const struct value *a,
                                const struct value *b) {
    const struct value **items = new_items(context, a->count + b->count);
    for (int i = 0; items && i < a->count + b->count; i++)
        items[i] = i < a->count ? a->items[i] : b->items[i - a->count];
    return like(context, a, items, a->count + b->count);
}

const struct value *tuple_repeat(struct context *context, const struct value *tuple,
                                 int64_t times) {
    int count = tuple->count * (int)greater(0, lesser(times, MAX_RANK + 1));
    const struct value **items = new_items(context, count);
    for (int i = 0; items && i < count; i++)
        items[i] = tuple->items[i % tuple->count];
    return like(context, tuple, items, count);
}

static const struct value *tuple_slice(struct context *context, const struct value *tuple,
                                       const struct value *slice) {
    struct run run;
    if (!slice_resolve(context, slice, tuple->count, &run))
        return NULL;
    const struct value **items = new_items(context, run.count);
    for (int i = 0; items && i < run.count; i++)
        items[i] = tuple->items[number_pin(context, run.start).integer + i * run.step];
    return like(context, tuple, items, (int)run.count);
}

const struct value *tuple_subscript(struct context *context, const struct value *tuple,
                                    const struct value *index) {
    if (index->kind == VALUE_SLICE)
        return tuple_slice(context, tuple, index);
    int64_t given, resolved;
    if (!value_to_integer(context, index, &given))
        return NULL;
    if (index_resolve(given, tuple->count, &resolved))
        return tuple->items[resolved];
    return REFUSE_AS(context, ERROR_BOUNDS, "a tuple of %d items has no item %" PRId64,
                     tuple->count, given);
}

axis_set tuple_to_axes(const struct value *tuple) {
    axis_set axes = 0;
    for (int i = 0; i < tuple->count; i++)
        axes |= axis_bit((int)tuple->items[i]->scalar.integer);
    return axes;
}

static bool clamp_end(int backwards, struct scalar end, struct scalar length, struct scalar *result,
                      struct error *error) {
    (void)error;
    *result = scalar_of(end.integer < 0 ? greater(end.integer + length.integer, -backwards)
                                        : lesser(end.integer, length.integer - backwards));
    return true;
}

/* Leaves `end` as it is for None. */
static bool slice_end(struct context *context, const struct value *given, int64_t length,
                      bool backwards, struct scalar *end) {
    int64_t refused;
    given = value_known(context, given);
    if (!value_is_integer(given))
        return given->kind == VALUE_NONE || value_to_integer(context, given, &refused);
    return number_derive(context, clamp_end, backwards, given->scalar, scalar_of(length), end);
}

static bool count_items(int unused, struct scalar distance, struct scalar step,
                        struct scalar *count, struct error *error) {
    (void)unused, (void)error;
    bool is_empty = step.integer < 0 ? distance.integer >= 0 : distance.integer <= 0;
    *count = scalar_of(
        is_empty ? 0 : (distance.integer + (step.integer < 0 ? 1 : -1)) / step.integer + 1);
    return true;
}

/* The start decides no shape, and so is not pinned. */
bool slice_resolve(struct context *context, const struct value *slice, int64_t length,
                   struct run *run) {
    int64_t step = 1;
    if (slice->items[2]->kind != VALUE_NONE && !value_to_integer(context, slice->items[2], &step))
        return false;
    if (step == 0)
        return FAIL(context->error, ERROR_INVALID, "a slice's step cannot be zero");
    bool backwards = step < 0;
    struct scalar start = scalar_of(backwards ? length - 1 : 0),
                  stop = scalar_of(backwards ? -1 : length), counted;
    if (!slice_end(context, slice->items[0], length, backwards, &start) ||
        !slice_end(context, slice->items[1], length, backwards, &stop) ||
        !number_derive(context, numbers_operate, FUNCTION_SUBTRACT, stop, start, &counted) ||
        !number_derive(context, count_items, 0, counted, scalar_of(step), &counted))
        return false;
    int64_t count = number_pin(context, counted).integer;
    *run = (struct run){count ? start : scalar_of(0), count > 1 ? step : 1, count};
    return true;
}

bool index_resolve(int64_t index, int64_t length, int64_t *resolved) {
    *resolved = index < 0 ? index + length : index;
    return *resolved >= 0 && *resolved < length;
}
