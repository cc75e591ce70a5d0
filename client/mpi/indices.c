/* Splits a subscript into its indices, and applies the bounds modes against the logical array. */
#include "client/mpi/indices.h"

#include <inttypes.h>

#include "client/mpi/text.h"

struct subscript {
    const char *name;
    int axes;
    const char *items[MAX_RANK]; /* NULL for `:` */
};

static bool append_axes(cx_mpi *group, struct shape *shape, const int64_t *extents, int count) {
    struct error error;
    if (shape->rank + count > MAX_RANK)
        return REFUSE(group, CX_LIMIT, "the selection is past the limit of %d axes", MAX_RANK);
    memcpy(shape->extent + shape->rank, extents, (size_t)count * sizeof *extents);
    shape->rank += count;
    return shape_check(shape, &error) || invalid(group, &error);
}

bool selection_shape(cx_mpi *group, const struct sharding *sharding, const struct shape *indices,
                     struct shape *shape) {
    const struct shape *block = &sharding->block.shape;
    *shape = *indices;
    return going(group) &&
           append_axes(group, shape, block->extent + sharding->axes, block->rank - sharding->axes);
}

static bool refuse_form(cx_mpi *group, const char *text) {
    return REFUSE(group, CX_UNSUPPORTED,
                  "expected a name under adjacent indices, such as a[i, j] or a[:, i], found %s",
                  quote(text_of(text)).string);
}

static bool split(cx_mpi *group, const char *text, const cx_field *arguments,
                  struct subscript *subscript) {
    struct parsed parsed;
    if (!text_parse(group, text, "the subscript", GRAMMAR_EXPRESSION, &parsed))
        return false;
    const struct syntax *whole = parsed.items[0];
    if (whole->kind != SYNTAX_SUBSCRIPT || whole->children->kind != SYNTAX_NAME)
        return refuse_form(group, text);
    bool has_ellipsis = false;
    int count = 0;
    for (const struct syntax *item = first_item(whole); item; item = item->next, count++) {
        has_ellipsis = has_ellipsis || item->kind == SYNTAX_ELLIPSIS;
        if (item->kind == SYNTAX_ELLIPSIS || is_whole_slice(item))
            continue;
        if (item->kind == SYNTAX_SLICE || is_new_axis(item) || has_ellipsis || count >= MAX_RANK ||
            (subscript->axes > 0 && subscript->axes < count))
            return refuse_form(group, text);
        subscript->items[count] = text_of_item(group, item);
        subscript->axes = count + 1;
    }
    subscript->name = resident_name(group, whole->children->text, arguments);
    return (subscript->axes > 0 && subscript->name) || refuse_form(group, text);
}

static bool broadcast(cx_mpi *group, struct shape *shape, const struct shape *other) {
    struct shape result = shape->rank >= other->rank ? *shape : *other;
    const struct shape *shorter = shape->rank >= other->rank ? other : shape;
    for (int back = 1; back <= shorter->rank; back++) {
        int64_t *extent = &result.extent[result.rank - back];
        int64_t second = shorter->extent[shorter->rank - back];
        if (*extent != second && *extent != 1 && second != 1)
            return REFUSE(group, CX_INVALID,
                          "indices of shapes %s and %s do not broadcast together",
                          shape_format(shape).string, shape_format(other).string);
        *extent = *extent == 1 ? second : *extent;
    }
    *shape = result;
    return true;
}

/* A number takes the precision of what it meets, and an array without axes does not. */
static bool is_number(cx_mpi *group, const struct source *source) {
    struct type type;
    return !source->host && source->type.shape.rank == 0 &&
           local_type(group, call_format(group, "(%s\n) + zeros((), float32)", source->text),
                      source->fields, &type) &&
           type.dtype == DTYPE_FLOAT32;
}

static bool open_index(cx_mpi *group, struct indices *indices, int axis, const char *text,
                       struct shape *shape) {
    struct source *source = &indices->sources[axis];
    if (!source_open(group, source, text, &indices->context))
        return false;
    if (dtype_kind(source->type.dtype) != KIND_INTEGER)
        return REFUSE(group, CX_INVALID, "the index of axis %d must be integers, not %s", axis,
                      dtype_names[source->type.dtype]);
    indices->is_plain[axis] = is_number(group, source);
    return broadcast(group, shape, &source->type.shape);
}

/* A leading `:` is the index array that counts along its axis. */
static bool open_whole_axis(cx_mpi *group, struct indices *indices, int axis) {
    struct shape column = {indices->shape.rank - axis, {indices->shape.extent[axis]}};
    for (int later = 1; later < column.rank; later++)
        column.extent[later] = 1;
    return source_open(group, &indices->sources[axis],
                       call_format(group, "arange(%" PRId64 ").reshape(%s)", column.extent[0],
                                   shape_format(&column).string),
                       &indices->context);
}

bool indices_open(cx_mpi *group, struct indices *indices, struct sharding *sharding,
                  const char *text, const cx_field *arguments, unsigned flags, const char *into) {
    struct subscript subscript = {0};
    if (given(group, text, "the subscript"))
        split(group, text, arguments, &subscript);
    if (!sharding_find(group, subscript.name, subscript.axes, sharding))
        return false;
    *indices = (struct indices){
        .context = {arguments, flags & BOUNDS_MODES, subscript.name, into ? into : subscript.name},
        .sources = call_memory(group, (size_t)subscript.axes, sizeof *indices->sources)};
    while (!subscript.items[indices->whole_axes] && indices->whole_axes < subscript.axes - 1)
        indices->whole_axes++;
    struct shape common = {0};
    for (int axis = indices->whole_axes; axis < subscript.axes && going(group); axis++)
        open_index(group, indices, axis, subscript.items[axis], &common);
    append_axes(group, &indices->shape, sharding->extent, indices->whole_axes);
    append_axes(group, &indices->shape, common.extent, common.rank);
    for (int axis = 0; axis < subscript.axes && going(group); axis++) {
        struct source *source = &indices->sources[axis];
        if (axis >= indices->whole_axes || open_whole_axis(group, indices, axis))
            source_spread(group, source, &indices->shape, indices->shape.rank, source->type.dtype);
    }
    return true;
}

static bool refuse_index(cx_mpi *group, const struct indices *indices, int axis, int64_t extent,
                         int64_t index, int64_t place) {
    struct shape position = {.rank = indices->shape.rank - indices->whole_axes};
    for (int n = position.rank - 1; n >= 0; n--) {
        position.extent[n] = place % indices->shape.extent[indices->whole_axes + n];
        place /= indices->shape.extent[indices->whole_axes + n];
    }
    return REFUSE(group, CX_BOUNDS,
                  "index %" PRId64
                  " at position %s is out of bounds for axis %d with size %" PRId64,
                  index, shape_format(&position).string, axis, extent);
}

/* Where an index outside its axis goes. Negative if nowhere. */
static int64_t bring_within(int64_t index, int64_t extent, unsigned bounds) {
    if (extent == 0 || bounds == CX_DROP)
        return DROPPED;
    if (bounds == CX_CLIP)
        return index < 0 ? 0 : extent - 1;
    if (bounds == CX_WRAP)
        return (index % extent + extent) % extent;
    return index < 0 ? index + extent : DROPPED;
}

bool indices_read(cx_mpi *group, const struct indices *indices, const struct sharding *sharding,
                  int64_t first, int count, void *staging, int64_t *keys) {
    for (int axis = 0; axis < sharding->axes && count > 0; axis++) {
        struct source *source = &indices->sources[axis];
        const void *items = source_read(group, source, first, count, staging);
        if (!items)
            return false;
        unsigned bounds = indices->is_plain[axis] ? 0 : indices->context.bounds;
        int64_t extent = sharding->extent[axis];
        bool is_narrow = source->type.dtype == DTYPE_INT32;
        for (int n = 0; n < count; n++) {
            int64_t index = is_narrow ? ((const int32_t *)items)[n] : ((const int64_t *)items)[n];
            int64_t within =
                index >= 0 && index < extent ? index : bring_within(index, extent, bounds);
            if (within < 0 && bounds != CX_DROP)
                return refuse_index(group, indices, axis, extent, index, first + n);
            int64_t before = axis == 0 ? 0 : keys[n];
            keys[n] = within < 0 || before == DROPPED ? DROPPED : before * extent + within;
        }
    }
    return going(group);
}

bool indices_may_fail(const struct indices *indices, const struct sharding *sharding) {
    bool may_fail = !indices->context.bounds;
    for (int axis = 0; axis < sharding->axes; axis++)
        may_fail = may_fail || indices->is_plain[axis] || sharding->extent[axis] == 0;
    return may_fail;
}
