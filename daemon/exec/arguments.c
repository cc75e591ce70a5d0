/* Reads and checks arguments. */
#include "daemon/exec/arguments.h"

static void add_part(const struct request *request, struct argument *argument, const char *start) {
    argument->parts[argument->part_count++] =
        (size_t)((const uint8_t *)start - request->session->call.start);
}

/* In the message, a map's value follows the last byte of its key. */
static bool read_number(const struct request *request, const msgpack_object *value,
                        struct argument *argument, struct error *error) {
    const msgpack_object_kv *pair =
        (const msgpack_object_kv *)((const char *)value - offsetof(msgpack_object_kv, val));
    int64_t integer;
    add_part(request, argument, pair->key.via.str.ptr + pair->key.via.str.size);
    switch (value->type) {
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
        return read_integer(value, "the integer", &integer, error);
    case MSGPACK_OBJECT_BOOLEAN:
    case MSGPACK_OBJECT_NEGATIVE_INTEGER:
    case MSGPACK_OBJECT_FLOAT32:
    case MSGPACK_OBJECT_FLOAT64:
        return true;
    default:
        return FAIL(error, ERROR_INVALID,
                    "expected a number, a map of re and im, array data, or an array's name");
    }
}

static bool read_complex(const struct request *request, const msgpack_object *map,
                         struct argument *argument, struct error *error) {
    static const char *const keys[] = {"re", "im"};
    if (!keys_check(&map->via.map, keys, 2, error))
        return false;
    for (int i = 0; i < 2; i++) {
        const msgpack_object *part = map_find(map, keys[i]);
        if (!part || part->type == MSGPACK_OBJECT_BOOLEAN ||
            !read_number(request, part, argument, error))
            return FAIL(error, ERROR_INVALID, "%s must be a real number", keys[i]);
    }
    return true;
}

static bool read_sent(const struct request *request, const msgpack_object *map,
                      struct argument *argument, struct error *error) {
    struct data data;
    const void *bytes;
    if (!read_data_strictly(map, &data, error))
        return false;
    argument->kind = ARGUMENT_DATA;
    argument->description = description_like(NULL, data.dtype, &data.shape);
    argument->buffer = data.buffer;
    argument->offset = data.offset;
    if (!data.attached)
        add_part(request, argument, data.bytes);
    return attachments_locate(&request->session->attachments, &data,
                              description_bytes(&argument->description), &bytes, error);
}

static bool read_value(struct request *request, const msgpack_object *value,
                       struct argument *argument, struct error *error) {
    if (value->type == MSGPACK_OBJECT_MAP)
        return map_find(value, "re") || map_find(value, "im")
                   ? read_complex(request, value, argument, error)
                   : read_sent(request, value, argument, error);
    if (value->type != MSGPACK_OBJECT_STR)
        return read_number(request, value, argument, error);
    argument->kind = ARGUMENT_RESIDENT;
    if (!reference_read(request, text_before_type(text_in(value), &argument->assumed),
                        &argument->resident, error))
        return false;
    argument->is_own =
        argument->resident.names && argument->resident.names->owner == request->session->user;
    return true;
}

static bool fail_in_argument(const struct argument *argument, struct error *error) {
    return FAIL(error, error->kind, "argument %s: %s", quote(argument->name).string,
                error->message);
}

static int compare_names(const void *first, const void *second) {
    struct text a = *(const struct text *)first, b = *(const struct text *)second;
    if (a.length != b.length)
        return a.length < b.length ? -1 : 1;
    return memcmp(a.start, b.start, a.length);
}

bool arguments_read(struct request *request, struct source_text text, struct error *error) {
    const msgpack_object *field = request->fields->of[FIELD_ARGS];
    size_t count = field ? field->via.map.size : 0;
    if (count > MAX_ARGUMENTS)
        return FAIL(error, ERROR_LIMIT, "%zu arguments are past the limit of %d", count,
                    MAX_ARGUMENTS);
    struct argument *items = arena_take(&request->arena, count, sizeof *items, error);
    if (!items)
        return false;
    for (size_t i = 0; i < count; i++) {
        const msgpack_object_kv *pair = &field->via.map.ptr[i];
        items[i].number = -1;
        if (!read_text(&pair->key, "an argument's name", &items[i].name, error) ||
            !name_check(items[i].name, error))
            return false;
        if (!read_value(request, &pair->val, &items[i], error))
            return fail_in_argument(&items[i], error);
    }
    qsort(items, count, sizeof *items, compare_names);
    for (size_t i = 1; i < count; i++) {
        if (compare_names(&items[i - 1], &items[i]) == 0)
            return FAIL(error, ERROR_INVALID, "the argument %s is given twice",
                        quote(items[i].name).string);
    }
    request->arguments = items;
    request->argument_count = count;
    text.values = text.values.start ? text.values : text_of("");
    const struct source *source = request->source = cache_source(
        session_cache(request->session), &request->session->user->account, text, error);
    for (int name = 0; source && name < source->name_count; name++) {
        struct argument *argument =
            bsearch(&source->names[name].text, items, count, sizeof *items, compare_names);
        if (argument && !source->names[name].is_local)
            argument->number = name;
    }
    return source != NULL;
}

static struct scalar number_at(const uint8_t *bytes) {
    msgpack_object object;
    unpack_header(bytes, &object);
    if (object.type == MSGPACK_OBJECT_FLOAT64)
        return (struct scalar){KIND_REAL, .real = object.via.f64};
    return object.type == MSGPACK_OBJECT_BOOLEAN
               ? (struct scalar){KIND_BOOL, .integer = object.via.boolean}
               : (struct scalar){KIND_INTEGER, .integer = object.via.i64};
}

bool argument_bind(const struct argument *argument, const struct session *session,
                   struct operand *operands, struct error *error) {
    if (argument->kind == ARGUMENT_RESIDENT)
        return true;
    struct operand unused, *operand = argument->number < 0 ? &unused : &operands[argument->number];
    const uint8_t *call = session->call.start;
    operand->is_argument = true;
    if (argument->kind == ARGUMENT_SCALAR) {
        operand->is_number = true;
        operand->number = number_at(call + argument->parts[0]);
        if (argument->part_count == 2)
            operand->number =
                (struct scalar){KIND_COMPLEX, .real = scalar_real(operand->number),
                                .imaginary = scalar_real(number_at(call + argument->parts[1]))};
        return true;
    }
    operand->is_readable = true;
    operand->description = &argument->description;
    operand->data = call + argument->parts[0];
    return argument->part_count == 1 ||
           attachments_span(&session->attachments, argument->buffer, argument->offset,
                            description_bytes(&argument->description), ERROR_INVALID,
                            (void **)&operand->data, error) ||
           fail_in_argument(argument, error);
}

struct reference argument_reference(const struct argument *argument, struct session *session,
                                    struct text name) {
    if (argument && !argument->is_own)
        return argument->resident;
    return reference_to_own(session, argument ? argument->resident.name : name);
}
