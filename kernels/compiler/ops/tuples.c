/* Tuples and slices, which are worked out on the host. */
#include "kernels/compiler/ops/tuples.h"

#include <inttypes.h>

#include "proto/integers.h"

/* Arithmetic on tuples serves to make shapes, so it makes none longer than one. */
static const struct value **new_items(struct context *context, int64_t count) {
    if (count <= MAX_RANK)
        return arena_take(context->arena, (size_t)count, sizeof(struct value *), context->error);
    error_set(context->error, ERROR_LIMIT, "this tuple is past the limit of %d items", MAX_RANK);
    return NULL;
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
    return value_of_items(context, VALUE_TUPLE, items, a->count + b->count);
}

const struct value *tuple_repeat(struct context *context, const struct value *tuple,
                                 int64_t times) {
    int count = tuple->count * (int)greater(0, lesser(times, MAX_RANK + 1));
    const struct value **items = new_items(context, count);
    for (int i = 0; items && i < count; i++)
        items[i] = tuple->items[i % tuple->count];
    return value_of_items(context, VALUE_TUPLE, items, count);
}

static const struct value *tuple_slice(struct context *context, const struct value *tuple,
                                       const struct value *slice) {
    struct run run;
    if (!slice_resolve(context, slice, tuple->count, &run))
        return NULL;
    const struct value **items = new_items(context, run.count);
    for (int i = 0; items && i < run.count; i++)
        items[i] = tuple->items[run.start + i * run.step];
    return value_of_items(context, VALUE_TUPLE, items, (int)run.count);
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
    error_set(context->error, ERROR_INVALID, "a tuple of %d items has no item %" PRId64,
              tuple->count, given);
    return NULL;
}

/* Leaves `end` as it is for None. */
static bool slice_end(struct context *context, const struct value *given, int64_t length,
                      bool backwards, int64_t *end) {
    if (given->kind == VALUE_NONE)
        return true;
    if (!value_to_integer(context, given, end))
        return false;
    *end = *end < 0 ? greater(*end + length, -backwards) : lesser(*end, length - backwards);
    return true;
}

bool slice_resolve(struct context *context, const struct value *slice, int64_t length,
                   struct run *run) {
    int64_t step = 1;
    if (slice->items[2]->kind != VALUE_NONE && !value_to_integer(context, slice->items[2], &step))
        return false;
    if (step == 0)
        return FAIL(context->error, ERROR_INVALID, "a slice's step cannot be zero");
    bool backwards = step < 0;
    int64_t start = backwards ? length - 1 : 0, stop = backwards ? -1 : length;
    if (!slice_end(context, slice->items[0], length, backwards, &start) ||
        !slice_end(context, slice->items[1], length, backwards, &stop))
        return false;
    bool is_empty = backwards ? stop >= start : stop <= start;
    int64_t count = is_empty ? 0 : (stop - start + (backwards ? 1 : -1)) / step + 1;
    *run = (struct run){is_empty ? 0 : start, count > 1 ? step : 1, count};
    return true;
}

bool index_resolve(int64_t index, int64_t length, int64_t *resolved) {
    *resolved = index < 0 ? index + length : index;
    return *resolved >= 0 && *resolved < length;
}
