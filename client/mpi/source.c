/* Rewrites an expression so that the daemon computes one range of its rows. */
#include "client/mpi/source.h"

#include <inttypes.h>

#include "client/mpi/text.h"

/* A larger argument, and any tensor, is sent once, instead of with every range. */
enum { LARGEST_RESENT_BYTES = 64 << 10, SPARE_FIELDS = 8 };

static bool is_fused(cx_mpi *group, struct text name) {
    static const char *const others[] = {"arange", "fftfreq", "ones",
                                         "zeros",  "reshape", "transpose"};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++) {
        if (text_is(name, others[i]))
            return true;
    }
    return names_elementwise(group, name);
}

/* Whether a range would cost as much as the whole. */
static bool has_stage(cx_mpi *group, const struct syntax *syntax, const cx_field *arguments) {
    if (((syntax->kind == SYNTAX_CALL || syntax->kind == SYNTAX_METHOD) &&
         !is_fused(group, syntax->text)) ||
        (syntax->operation && !names_elementwise(group, text_of(syntax->operation->function))))
        return true;
    for (const struct syntax *child = syntax->children; child; child = child->next) {
        if (has_stage(group, child, arguments))
            return true;
    }
    for (const struct syntax *item = syntax->kind == SYNTAX_SUBSCRIPT ? first_item(syntax) : NULL;
         item; item = item->next) {
        if (item->kind != SYNTAX_SLICE && item->kind != SYNTAX_ELLIPSIS && !is_new_axis(item) &&
            is_boolean(group, item, arguments))
            return true;
    }
    return false;
}

/* Whether a range would see this call's own writes. */
static bool reads_written(const struct context *context, const struct mention *mention) {
    for (; mention && context->written; mention = mention->next) {
        const cx_field *argument = field_named(context->arguments, mention->name);
        if (!argument ? text_is(mention->name, context->written)
                      : argument->kind == CX_FIELD_TEXT && argument->value.text &&
                            names_may_alias(argument->value.text, context->written))
            return true;
    }
    return false;
}

static bool collect_fields(cx_mpi *group, struct source *source, const struct mention *mention) {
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
    for (; mention; mention = mention->next) {
        const cx_field *argument = field_named(arguments, mention->name);
        if (argument && !field_named(source->fields, mention->name))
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
    struct parsed parsed;
    if (!text_parse(group, text, "the expression", GRAMMAR_EXPRESSION, &parsed) ||
        !collect_fields(group, source, parsed.mentions))
        return false;
    if (source->fields[0].kind == CX_FIELD_ARRAY && parsed.items[0]->kind == SYNTAX_NAME) {
        source->host = &field_named(context->arguments, parsed.items[0]->text)->value.array;
        return type_of_array(group, source->host, &source->type);
    }
    return upload_large_arguments(group, source) &&
           local_type(group, text, source->fields, &source->type) &&
           (reads_written(context, parsed.mentions) ||
                    has_stage(group, parsed.items[0], source->fields)
                ? store(group, source)
                : check_gathers(group, source));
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
        group, "asarray(%s\n).reshape(%" PRId64 ", %" PRId64 ")[_mpi_first:_mpi_end].astype(%s)",
        whole, shape_span(shape, 0, axes), source->width, dtype_names[dtype]);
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
