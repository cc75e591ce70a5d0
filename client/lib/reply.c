/* Lets callers read a reply without a msgpack library. A node is a msgpack object. */
#include "client/lib/connection.h"

static const msgpack_object *object_if(const cx_node *node, msgpack_object_type type) {
    const msgpack_object *object = (const msgpack_object *)node;
    return object && object->type == type ? object : NULL;
}

const cx_node *cx_reply(const cx_connection *connection) {
    return (const cx_node *)connection->result;
}

const void *cx_reply_msgpack(const cx_connection *connection, size_t *bytes) {
    *bytes = 0;
    if (!connection->result)
        return NULL;
    const struct message *reply = &connection->reply;
    size_t start = 1; /* past the array's header; the type, the id and the nil error follow */
    for (int i = 0; i < 3; i++) {
        struct frame_scan scan = {0};
        struct error ignored;
        if (frame_scan(&scan, reply->bytes + start, reply->length - start, reply->length,
                       reply->length, &ignored) != FRAME_WHOLE)
            return NULL;
        start += scan.length;
    }
    *bytes = reply->length - start;
    return reply->bytes + start;
}

const cx_node *cx_node_get(const cx_node *map, const char *key) {
    return key ? (const cx_node *)map_find((const msgpack_object *)map, key) : NULL;
}

size_t cx_node_count(const cx_node *list) {
    const msgpack_object *array = object_if(list, MSGPACK_OBJECT_ARRAY);
    return array ? array->via.array.size : 0;
}

const cx_node *cx_node_at(const cx_node *list, size_t index) {
    const msgpack_object *array = object_if(list, MSGPACK_OBJECT_ARRAY);
    if (!array || index >= array->via.array.size)
        return NULL;
    return (const cx_node *)&array->via.array.ptr[index];
}

const char *cx_node_text(const cx_node *node) {
    const msgpack_object *string = object_if(node, MSGPACK_OBJECT_STR);
    return string ? string->via.str.ptr : NULL;
}

int64_t cx_node_integer(const cx_node *node) {
    const msgpack_object *object = (const msgpack_object *)node;
    if (object_if(node, MSGPACK_OBJECT_BOOLEAN))
        return object->via.boolean;
    bool integer = object_if(node, MSGPACK_OBJECT_POSITIVE_INTEGER) ||
                   object_if(node, MSGPACK_OBJECT_NEGATIVE_INTEGER);
    return integer ? object->via.i64 : 0;
}

double cx_node_real(const cx_node *node) {
    const msgpack_object *real = object_if(node, MSGPACK_OBJECT_FLOAT64);
    return real ? real->via.f64 : 0;
}
