/* Reads and checks arguments. */
#include "daemon/exec/arguments.h"

static bool read_scalar(const msgpack_object *object, struct scalar *scalar, struct error *error) {
    switch (object->type) {
    case MSGPACK_OBJECT_BOOLEAN:
        *scalar = (struct scalar){.kind = KIND_BOOL, .integer = object->via.boolean};
        return true;
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
    case MSGPACK_OBJECT_NEGATIVE_INTEGER:
        *scalar = (struct scalar){.kind = KIND_INTEGER};
        return read_integer(object, "the integer", &scalar->integer, error);
    case MSGPACK_OBJECT_FLOAT32:
    case MSGPACK_OBJECT_FLOAT64:
        *scalar = (struct scalar){.kind = KIND_REAL, .real = object->via.f64};
        return true;
    default:
        return FAIL(error, ERROR_INVALID,
                    "expected a number, a map of re and im, array data, or an array's name");
    }
}

static bool read_part(const msgpack_object *map, const char *key, double *part,
                      struct error *error) {
    const msgpack_object *object = map_find(map, key);
    struct scalar scalar;
    if (!object || !read_scalar(object, &scalar, error) || scalar.kind == KIND_BOOL)
        return FAIL(error, ERROR_INVALID, "%s must be a real number", key);
    *part = scalar.kind == KIND_REAL ? scalar.real : (double)scalar.integer;
    return true;
}

static bool read_complex(const msgpack_object *map, struct scalar *scalar, struct error *error) {
    static const char *const keys[] = {"re", "im"};
    *scalar = (struct scalar){.kind = KIND_COMPLEX};
    return keys_check(&map->via.map, keys, 2, error) &&
           read_part(map, "re", &scalar->real, error) &&
           read_part(map, "im", &scalar->imaginary, error);
}

static struct sent_array *read_sent(struct request *request, const msgpack_object *map,
                                    struct error *error) {
    struct data data;
    struct sent_array *sent = ARENA_NEW(&request->arena, struct sent_array, error);
    if (!sent || !read_data_strictly(map, &data, error))
        return NULL;
    struct description *description = &sent->description;
    description->dtype = data.dtype;
    description->shape = data.shape;
    return attachments_locate(&request->session->attachments, &data, description_bytes(description),
                              &sent->bytes, error)
               ? sent
               : NULL;
}

static bool read_value(struct request *request, const msgpack_object *value,
                       struct argument *argument, struct error *error) {
    if (value->type == MSGPACK_OBJECT_STR) {
        argument->kind = ARGUMENT_RESIDENT;
        return reference_read(request, text_before_type(text_in(value), &argument->assumed),
                              &argument->resident, error);
    }
    argument->kind = ARGUMENT_SCALAR;
    if (value->type != MSGPACK_OBJECT_MAP)
        return read_scalar(value, &argument->scalar, error);
    if (map_find(value, "re") || map_find(value, "im"))
        return read_complex(value, &argument->scalar, error);
    argument->kind = ARGUMENT_DATA;
    argument->sent = read_sent(request, value, error);
    return argument->sent != NULL;
}

static int compare_names(const void *first, const void *second) {
    struct text a = ((const struct argument *)first)->name;
    struct text b = ((const struct argument *)second)->name;
    if (a.length != b.length)
        return a.length < b.length ? -1 : 1;
    return memcmp(a.start, b.start, a.length);
}

bool arguments_read(struct request *request, struct arguments *arguments, struct error *error) {
    const msgpack_object *field = request->fields.of[FIELD_ARGS];
    size_t count = field ? field->via.map.size : 0;
    if (count > MAX_ARGUMENTS)
        return FAIL(error, ERROR_LIMIT, "%zu arguments are past the limit of %d", count,
                    MAX_ARGUMENTS);
    struct argument *items = arena_take(&request->arena, count, sizeof *items, error);
    if (!items)
        return false;
    for (size_t i = 0; i < count; i++) {
        const msgpack_object_kv *pair = &field->via.map.ptr[i];
        if (!read_text(&pair->key, "an argument's name", &items[i].name, error) ||
            !name_check(items[i].name, error))
            return false;
        if (!read_value(request, &pair->val, &items[i], error))
            return FAIL(error, error->kind, "argument %s: %s", quote(items[i].name).string,
                        error->message);
    }
    qsort(items, count, sizeof *items, compare_names);
    for (size_t i = 1; i < count; i++) {
        if (compare_names(&items[i - 1], &items[i]) == 0)
            return FAIL(error, ERROR_INVALID, "the argument %s is given twice",
                        quote(items[i].name).string);
    }
    *arguments = (struct arguments){items, count};
    return true;
}

const struct argument *arguments_find(const struct arguments *arguments, struct text name) {
    struct argument key = {.name = name};
    return bsearch(&key, arguments->items, arguments->count, sizeof key, compare_names);
}
