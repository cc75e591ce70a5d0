/* Checks the keys of a map, and the types of a request's fields. */
#include "daemon/exec/fields.h"

const char *const field_names[FIELD_COUNT] = {
#define X(ID, name, type) name,
    FIELDS(X)
#undef X
};

static const msgpack_object_type field_types[FIELD_COUNT] = {
#define X(ID, name, type) MSGPACK_OBJECT_##type,
    FIELDS(X)
#undef X
};

/* Finds a key among the names, and marks it as seen. */
static bool match_key(const msgpack_object *key, const char *const *names, int count,
                      field_set *seen, int *index, struct error *error) {
    struct text text;
    if (!read_text(key, "a field's name", &text, error))
        return false;
    if (count == 0)
        return FAIL(error, ERROR_INVALID, "unknown field %s: expected none", quote(text).string);
    if (!choice_parse(text, "field", names, count, index, error))
        return false;
    if (*seen >> *index & 1)
        return FAIL(error, ERROR_INVALID, "the field '%s' is given twice", names[*index]);
    *seen |= (field_set)1 << *index;
    return true;
}

bool keys_check(const msgpack_object_map *map, const char *const *names, int count,
                struct error *error) {
    field_set seen = 0;
    for (uint32_t i = 0; i < map->size; i++) {
        int index;
        if (!match_key(&map->ptr[i].key, names, count, &seen, &index, error))
            return false;
    }
    return true;
}

static bool check_value(enum field field, const msgpack_object *value, struct error *error) {
    int64_t integer;
    if (field_types[field] == MSGPACK_OBJECT_NIL)
        return true;
    return expect_type(value, field_types[field], field_names[field], error) &&
           (value->type != MSGPACK_OBJECT_POSITIVE_INTEGER ||
            read_integer(value, field_names[field], &integer, error));
}

bool fields_read(const msgpack_object_map *map, field_set required, field_set optional,
                 struct fields *fields, struct error *error) {
    enum field allowed[FIELD_COUNT];
    const char *names[FIELD_COUNT];
    int count = 0;
    for (field_set rest = required | optional; rest; rest &= rest - 1) {
        allowed[count] = (enum field)__builtin_ctzll(rest);
        names[count] = field_names[allowed[count]];
        count++;
    }
    field_set seen = 0;
    for (uint32_t i = 0; i < map->size; i++) {
        int index;
        if (!match_key(&map->ptr[i].key, names, count, &seen, &index, error))
            return false;
        if (map->ptr[i].val.type != MSGPACK_OBJECT_NIL)
            fields->of[allowed[index]] = &map->ptr[i].val;
    }
    for (int i = 0; i < count; i++) {
        const msgpack_object *value = fields->of[allowed[i]];
        if (!value && required >> allowed[i] & 1)
            return FAIL(error, ERROR_INVALID, "the field '%s' is missing", names[i]);
        if (value && !check_value(allowed[i], value, error))
            return false;
    }
    return true;
}

bool read_data_strictly(const msgpack_object *object, struct data *data, struct error *error) {
    static const char *const keys[] = {"dtype", "shape", "data", "buffer", "offset", "bytes"};
    return keys_check(&object->via.map, keys, sizeof keys / sizeof *keys, error) &&
           read_data(object, data, error);
}

struct text field_text(const struct fields *fields, enum field field) {
    return text_in(fields->of[field]);
}

bool field_flag(const struct fields *fields, enum field field, bool absent) {
    return fields->of[field] ? fields->of[field]->via.boolean : absent;
}

int64_t field_integer(const struct fields *fields, enum field field, int64_t absent) {
    return fields->of[field] ? fields->of[field]->via.i64 : absent;
}
