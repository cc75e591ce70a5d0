/* Rewrites an expression so that the daemon computes one range of its rows. */
#include "client/mpi/source.h"

#include <inttypes.h>

#include "client/mpi/tokens.h"

/* A larger argument, and any tensor, is sent once, instead of with every range. */
enum { LARGEST_RESENT_BYTES = 64 << 10, SPARE_FIELDS = 8 };

static bool is_fused_call(struct token name, bool is_member) {
    static const char *const fused_methods[] = {"astype", "conj", "reshape", "transpose", NULL};
    return is_member ? token_among(name, fused_methods)
                     : names_elementwise_function(name) || names_generator(name);
}

/* Whether a range would see this call's own writes, or cost as much as the whole. */
static bool must_be_stored(const struct source *source) {
    const struct context *context = source->context;
    bool is_member = false;
    for (struct token token = token_first(source->text); token.kind != TOKEN_END;
         is_member = token_is(token, "."), token = token_after(token)) {
        if (token.kind != TOKEN_NAME)
            continue;
        if (token_is(token_after(token), "(") && !is_fused_call(token, is_member))
            return true;
        const cx_field *argument = field_named(context->arguments, token.text);
        if (is_member || !context->written)
            continue;
        if (!argument ? text_is(token.text, context->written)
                      : argument->kind == CX_FIELD_TEXT && argument->value.text &&
                            names_may_alias(argument->value.text, context->written))
            return true;
    }
    return false;
}

static bool collect_fields(cx_mpi *group, struct source *source) {
    const cx_field *arguments = source->context->arguments;
    int count = 0;
    while (arguments && arguments[count].name)
        count++;
    if (count > MAX_ARGUMENTS - SPARE_FIELDS)
        return REFUSE(group, CX_LIMIT, "past the limit of %d arguments",
                      MAX_ARGUMENTS - SPARE_FIELDS);
    source->fields = call_memory(group, (size_t)count + SPARE_FIELDS, sizeof *source->fields);
    if (!source->fields)
        return false;
    for (struct token token = token_first(source->text); token.kind != TOKEN_END;
         token = token_after(token)) {
        const cx_field *argument = field_named(arguments, token.text);
        if (argument && !field_named(source->fields, token.text))
            source->fields[source->field_count++] = *argument;
    }
    return true;
}

static bool upload_array(cx_mpi *group, const struct source *source, cx_field *field) {
    struct type type;
    if (!type_of_array(group, &field->value.array, &type))
        return false;
    const char *name = call_temporary(group);
    const char *device = local_device(group, source->context->beside);
    const cx_field *options = CX_FIELDS(cx_text("dtype", dtype_names[type.dtype]),
                                        device ? cx_text("device", device) : cx_end());
    if (!going(group) ||
        !served(group, cx_alloc(group->connection, name, type.shape.rank, type.shape.extent,
                                options, CX_REPLACE)) ||
        !local_write(group, name, &type, field->value.array.data))
        return false;
    *field = cx_text(field->name, name);
    return true;
}

static void upload_tensor(cx_mpi *group, const struct source *source, cx_field *field) {
    const char *name = call_temporary(group);
    const char *device = local_device(group, source->context->beside);
    const cx_field *options = CX_FIELDS(device ? cx_text("device", device) : cx_end());
    if (going(group) &&
        served(group, cx_put_tensor(group->connection, name, field->value.tensor, options, 0)))
        *field = cx_text(field->name, name);
}

static bool upload_large_arguments(cx_mpi *group, const struct source *source) {
    for (cx_field *field = source->fields; field->name && going(group); field++) {
        if (field->kind == CX_FIELD_ARRAY && field->value.array.bytes > LARGEST_RESENT_BYTES)
            upload_array(group, source, field);
        else if (field->kind == CX_FIELD_TENSOR)
            upload_tensor(group, source, field);
    }
    return going(group);
}

static bool store(cx_mpi *group, struct source *source) {
    const char *name = call_temporary(group);
    if (!local_eval(group, call_format(group, "%s = (%s\n)", name, source->text), source->fields,
                    source->bounds))
        return false;
    source->text = name;
    source->fields[source->field_count = 0] = cx_end();
    return true;
}

/* Under `raise` each request checks all of a gather's indices. Once one has, `wrap` reads the same
 * elements with no check. */
static bool check_gathers(cx_mpi *group, struct source *source) {
    if (!strchr(source->text, '[') || source->bounds == CX_DROP)
        return true;
    int64_t count = shape_size(&source->type.shape) > 0;
    max_align_t element[2];
    bool checked = local_fetch(
        group, call_format(group, "where(True, (%s\n), False).reshape(-1)[:1]", source->text),
        source->fields, source->bounds, element, (size_t)count * dtype_size(source->type.dtype));
    source->bounds = source->bounds ? source->bounds : CX_WRAP;
    return checked;
}

bool source_open(cx_mpi *group, struct source *source, const char *text,
                 const struct context *context) {
    *source = (struct source){.text = text, .bounds = context->bounds, .context = context};
    if (!text_check(group, text, "the expression") || !collect_fields(group, source))
        return false;
    if (source->fields[0].kind == CX_FIELD_ARRAY &&
        token_after(token_first(text)).kind == TOKEN_END) {
        source->host = &field_named(context->arguments, token_first(text).text)->value.array;
        return type_of_array(group, source->host, &source->type);
    }
    return upload_large_arguments(group, source) &&
           local_type(group, text, source->fields, &source->type) &&
           (must_be_stored(source) ? store(group, source) : check_gathers(group, source));
}

static bool broadcasts_to(const struct shape *from, const struct shape *to) {
    for (int back = 1; back <= from->rank; back++) {
        int64_t extent = from->extent[from->rank - back];
        if (extent != 1 && (back > to->rank || extent != to->extent[to->rank - back]))
            return false;
    }
    return true;
}

bool source_spread(cx_mpi *group, struct source *source, const struct shape *shape, int axes,
                   enum dtype dtype) {
    if (!going(group))
        return false;
    if (!broadcasts_to(&source->type.shape, shape))
        return REFUSE(group, CX_INVALID, "shape %s does not broadcast to %s",
                      shape_format(&source->type.shape).string, shape_format(shape).string);
    source->width = shape_span(shape, axes, shape->rank);
    bool repeats = shape_size(&source->type.shape) != shape_size(shape);
    if (source->host && !repeats) {
        source->range = call_format(group, "_mpi_rows.astype(%s)", dtype_names[dtype]);
        return going(group);
    }
    source->host = NULL;
    /* A number has no members until `where` has made it an array. */
    const char *whole = repeats || source->type.shape.rank == 0
                            ? call_format(group, "where(ones(%s, bool), (%s\n), False)",
                                          shape_format(shape).string, source->text)
                            : source->text;
    source->range = call_format(
        group, "(%s\n).reshape(%" PRId64 ", %" PRId64 ")[_mpi_first:_mpi_end].astype(%s)", whole,
        shape_span(shape, 0, axes), source->width, dtype_names[dtype]);
    source->type.dtype = dtype;
    return upload_large_arguments(group, source);
}

static const void *host_rows(const struct source *source, int64_t first) {
    return (const char *)source->host->data +
           (size_t)(first * source->width) * dtype_size(source->type.dtype);
}

const cx_field *source_range(struct source *source, int64_t first, int64_t count,
                             const cx_field *more) {
    cx_field *field = source->fields;
    if (source->host) {
        source->range_shape[0] = count;
        source->range_shape[1] = source->width;
        *field++ = cx_data("_mpi_rows", rows_of(source->type.dtype, host_rows(source, first),
                                                source->range_shape));
    } else {
        field += source->field_count;
        *field++ = cx_integer("_mpi_first", first);
        *field++ = cx_integer("_mpi_end", first + count);
    }
    while (more && more->name)
        *field++ = *more++;
    *field = cx_end();
    return source->fields;
}

const void *source_read(cx_mpi *group, struct source *source, int64_t first, int64_t count,
                        void *memory) {
    if (!going(group))
        return NULL;
    if (source->host)
        return host_rows(source, first);
    size_t bytes = (size_t)(count * source->width) * dtype_size(source->type.dtype);
    return local_fetch(group, source->range, source_range(source, first, count, NULL),
                       source->bounds, memory, bytes)
               ? memory
               : NULL;
}
