/* Converts msgpack to Jansson's trees. */
#include "client/cxctl/json.h"

#include "proto/wire.h"

static json_t *json_from(const msgpack_object *object);

static json_t *json_from_array(const msgpack_object_array *array) {
    json_t *json = json_array();
    for (uint32_t i = 0; i < array->size; i++) {
        if (json_array_append_new(json, json_from(&array->ptr[i])) != 0) {
            json_decref(json);
            return NULL;
        }
    }
    return json;
}

static json_t *json_from_map(const msgpack_object_map *map) {
    json_t *json = json_object();
    for (uint32_t i = 0; i < map->size; i++) {
        const msgpack_object *key = &map->ptr[i].key;
        char *name =
            key->type == MSGPACK_OBJECT_STR ? strndup(key->via.str.ptr, key->via.str.size) : NULL;
        bool added = name && json_object_set_new(json, name, json_from(&map->ptr[i].val)) == 0;
        free(name);
        if (!added) {
            json_decref(json);
            return NULL;
        }
    }
    return json;
}

/* A login need not be UTF-8. */
static json_t *json_from_text(struct text text) {
    json_t *json = json_stringn(text.start, text.length);
    return json ? json : json_string(quote(text).string);
}

/* NULL without memory, or for what JSON cannot hold. */
static json_t *json_from(const msgpack_object *object) {
    switch (object->type) {
    case MSGPACK_OBJECT_NIL:
        return json_null();
    case MSGPACK_OBJECT_BOOLEAN:
        return json_boolean(object->via.boolean);
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
    case MSGPACK_OBJECT_NEGATIVE_INTEGER:
        return json_integer(object->via.i64);
    case MSGPACK_OBJECT_FLOAT32:
    case MSGPACK_OBJECT_FLOAT64:
        return json_real(object->via.f64);
    case MSGPACK_OBJECT_STR:
        return json_from_text((struct text){object->via.str.ptr, object->via.str.size});
    case MSGPACK_OBJECT_ARRAY:
        return json_from_array(&object->via.array);
    case MSGPACK_OBJECT_MAP:
        return json_from_map(&object->via.map);
    default:
        return NULL;
    }
}

enum outcome reply_json(const struct session *session, cx_status status, json_t **json) {
    *json = NULL;
    enum outcome outcome = session_check(session, status);
    if (outcome != DONE)
        return outcome;
    size_t length;
    const char *bytes = cx_reply_msgpack(session->connection, &length);
    msgpack_unpacked unpacked;
    msgpack_unpacked_init(&unpacked);
    if (msgpack_unpack_next(&unpacked, bytes, length, NULL) == MSGPACK_UNPACK_SUCCESS)
        *json = json_from(&unpacked.data);
    msgpack_unpacked_destroy(&unpacked);
    return *json ? DONE
                 : complain(session, REFUSED,
                            "the request was done, but its reply cannot be printed");
}

void write_json(FILE *file, const json_t *json) {
    json_dumpf(json, file, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
}

int64_t integer_at(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

const char *text_at(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}
