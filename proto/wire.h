/* The msgpack forms that requests and replies share. Readers pass over keys that they do not know,
 * so that a client can talk to a later daemon; the daemon refuses such keys before it reads. */
#pragma once

#include <msgpack.h>

#include "proto/description.h"

enum message_type { MESSAGE_REQUEST, MESSAGE_REPLY, MESSAGE_NOTIFICATION };

/* DATA. Its bytes travel with it, or lie at `offset` in the attached buffer `buffer`. */
struct data {
    enum dtype dtype;
    struct shape shape;
    bool attached;
    const void *bytes; /* unless attached; not aligned */
    size_t length;     /* unless attached and not `sized` */
    bool sized;        /* attached, with the key `bytes` */
    int64_t buffer, offset;
};

/* Packs into memory. A failed allocation sticks, so it is enough to look once, at the end. */
struct writer {
    msgpack_packer packer;
    msgpack_sbuffer buffer;
    bool failed;
};

/* The writer must not move afterwards. */
void writer_init(struct writer *writer);
/* Leaves it empty and fit for use. */
void writer_release(struct writer *writer);

void pack_bool(msgpack_packer *packer, bool value);
void pack_text(msgpack_packer *packer, struct text text);
void pack_string(msgpack_packer *packer, const char *string);
/* A key and its value. */
void pack_string_field(msgpack_packer *packer, const char *key, const char *value);
void pack_integer_field(msgpack_packer *packer, const char *key, int64_t value);
void pack_bool_field(msgpack_packer *packer, const char *key, bool value);
/* The items follow. */
void pack_array_field(msgpack_packer *packer, const char *key, size_t count);
void pack_shape(msgpack_packer *packer, const struct shape *shape);
void pack_data(msgpack_packer *packer, const struct data *data);

/* Reads a number, a boolean or an array's count where a value starts in a scanned frame. Returns
 * the bytes that it took, or 0 for any other value. */
size_t unpack_header(const uint8_t *bytes, msgpack_object *object);

/* For an object that is a string. */
struct text text_in(const msgpack_object *string);
/* NULL if `map` is not a map, or the key is absent or nil. */
const msgpack_object *map_find(const msgpack_object *map, const char *key);

/* These fail with ERROR_INVALID for NULL or another type, calling the value `what`. Their results
 * point into the message. */
bool expect_type(const msgpack_object *object, msgpack_object_type type, const char *what,
                 struct error *error);
bool read_text(const msgpack_object *object, const char *what, struct text *text,
               struct error *error);
bool read_integer(const msgpack_object *object, const char *what, int64_t *integer,
                  struct error *error);
/* The shape has passed shape_check. */
bool read_shape(const msgpack_object *object, struct shape *shape, struct error *error);
/* Leaves the caller to compare `length` with the shape, since stored bytes may have padding. */
bool read_data(const msgpack_object *object, struct data *data, struct error *error);
