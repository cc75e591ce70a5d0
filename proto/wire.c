/* Packs and reads the forms that both sides use. */
#include "proto/wire.h"

#include <endian.h>

/* The first bytes of msgpack's forms. Each width follows the one of half its size. */
enum {
    FIXED_ARRAY = 0x90,
    FIXED_STRING = 0xa0,
    BOOLEAN_FALSE = 0xc2,
    FLOAT_32 = 0xca,
    UINT_8 = 0xcc,
    INT_8 = 0xd0,
    ARRAY_16 = 0xdc
};
enum { MIN_FIXED_INTEGER = -32, MAX_FIXED_STRING = 31 };

static int write_bytes(void *context, const char *bytes, size_t length) {
    struct writer *writer = context;
    if (!writer->failed && length > 0)
        writer->failed = msgpack_sbuffer_write(&writer->buffer, bytes, length) != 0;
    return writer->failed ? -1 : 0;
}

void writer_init(struct writer *writer) {
    *writer = (struct writer){0};
    msgpack_packer_init(&writer->packer, writer, write_bytes);
}

void writer_release(struct writer *writer) {
    msgpack_sbuffer_destroy(&writer->buffer);
    writer_init(writer);
}

void pack_bool(msgpack_packer *packer, bool value) {
    (value ? msgpack_pack_true : msgpack_pack_false)(packer);
}

void pack_text(msgpack_packer *packer, struct text text) {
    struct writer *writer = packer->data;
    msgpack_sbuffer *buffer = &writer->buffer;
    if (text.length == 0 || text.length > MAX_FIXED_STRING ||
        buffer->alloc - buffer->size <= text.length || writer->failed) {
        msgpack_pack_str_with_body(packer, text.start, text.length);
        return;
    }
    /* Most of a message is short words, and each would cost two calls of the packer. */
    char *end = buffer->data + buffer->size;
    buffer->size += 1 + text.length;
    *end = (char)(FIXED_STRING + text.length);
    memcpy(end + 1, text.start, text.length);
}

void pack_string(msgpack_packer *packer, const char *string) {
    pack_text(packer, text_of(string));
}

void pack_string_field(msgpack_packer *packer, const char *key, const char *value) {
    pack_string(packer, key);
    pack_string(packer, value);
}

void pack_integer_field(msgpack_packer *packer, const char *key, int64_t value) {
    pack_string(packer, key);
    msgpack_pack_int64(packer, value);
}

void pack_bool_field(msgpack_packer *packer, const char *key, bool value) {
    pack_string(packer, key);
    pack_bool(packer, value);
}

void pack_array_field(msgpack_packer *packer, const char *key, size_t count) {
    pack_string(packer, key);
    msgpack_pack_array(packer, count);
}

void pack_shape(msgpack_packer *packer, const struct shape *shape) {
    msgpack_pack_array(packer, (size_t)shape->rank);
    for (int axis = 0; axis < shape->rank; axis++)
        msgpack_pack_int64(packer, shape->extent[axis]);
}

/* All but the `length` bytes of inline data, which come last. */
static void pack_data_header(msgpack_packer *packer, const struct data *data) {
    msgpack_pack_map(packer, data->attached ? 4 + data->sized : 3);
    pack_string_field(packer, "dtype", dtype_names[data->dtype]);
    pack_string(packer, "shape");
    pack_shape(packer, &data->shape);
    if (data->attached) {
        pack_integer_field(packer, "buffer", data->buffer);
        pack_integer_field(packer, "offset", data->offset);
        if (data->sized)
            pack_integer_field(packer, "bytes", (int64_t)data->length);
        return;
    }
    pack_string(packer, "data");
    msgpack_pack_bin(packer, data->length);
}

void pack_data(msgpack_packer *packer, const struct data *data) {
    pack_data_header(packer, data);
    if (!data->attached)
        msgpack_pack_bin_body(packer, data->bytes, data->length);
}

static uint64_t big_endian(const uint8_t *bytes, size_t width) {
    uint64_t bits = 0;
    if (width == sizeof bits)
        return be64toh(*(uint64_t *)memcpy(&bits, bytes, sizeof bits));
    for (size_t i = 0; i < width; i++)
        bits = bits << 8 | bytes[i];
    return bits;
}

static void set_signed(msgpack_object *object, int64_t value) {
    object->type = value < 0 ? MSGPACK_OBJECT_NEGATIVE_INTEGER : MSGPACK_OBJECT_POSITIVE_INTEGER;
    object->via.i64 = value;
}

static void set_float(msgpack_object *object, uint64_t bits, size_t width) {
    float narrow;
    memcpy(&narrow, &(uint32_t){(uint32_t)bits}, sizeof narrow);
    object->type = MSGPACK_OBJECT_FLOAT64;
    object->via.u64 = bits;
    if (width == sizeof narrow)
        object->via.f64 = narrow;
}

size_t unpack_header(const uint8_t *bytes, msgpack_object *object) {
    unsigned tag = *bytes++;
    size_t width = 0;
    if ((int8_t)tag >= MIN_FIXED_INTEGER) {
        set_signed(object, (int8_t)tag);
    } else if (tag - FIXED_ARRAY < 16 || tag - ARRAY_16 < 2) {
        width = tag < ARRAY_16 ? 0 : (size_t)2 << (tag - ARRAY_16);
        object->type = MSGPACK_OBJECT_ARRAY;
        object->via.array.size = width ? (uint32_t)big_endian(bytes, width) : tag - FIXED_ARRAY;
    } else if (tag - FLOAT_32 < 2) {
        width = sizeof(float) << (tag - FLOAT_32);
        set_float(object, big_endian(bytes, width), width);
    } else if (tag - UINT_8 < 4) {
        width = (size_t)1 << (tag - UINT_8);
        object->type = MSGPACK_OBJECT_POSITIVE_INTEGER;
        object->via.u64 = big_endian(bytes, width);
    } else if (tag - INT_8 < 4) {
        width = (size_t)1 << (tag - INT_8);
        uint64_t sign = UINT64_C(1) << (8 * width - 1);
        set_signed(object, (int64_t)((big_endian(bytes, width) ^ sign) - sign));
    } else if (tag - BOOLEAN_FALSE < 2) {
        object->type = MSGPACK_OBJECT_BOOLEAN;
        object->via.boolean = tag != BOOLEAN_FALSE;
    } else {
        *object = (msgpack_object){.type = MSGPACK_OBJECT_NIL};
        return 0;
    }
    return 1 + width;
}

struct text text_in(const msgpack_object *string) {
    return (struct text){string->via.str.ptr, string->via.str.size};
}

const msgpack_object *map_find(const msgpack_object *map, const char *key) {
    if (!map || map->type != MSGPACK_OBJECT_MAP)
        return NULL;
    for (uint32_t i = 0; i < map->via.map.size; i++) {
        const msgpack_object_kv *pair = &map->via.map.ptr[i];
        if (pair->key.type == MSGPACK_OBJECT_STR && text_is(text_in(&pair->key), key))
            return pair->val.type == MSGPACK_OBJECT_NIL ? NULL : &pair->val;
    }
    return NULL;
}

bool expect_type(const msgpack_object *object, msgpack_object_type type, const char *what,
                 struct error *error) {
    static const char *const names[] = {
        [MSGPACK_OBJECT_NIL] = "nil",
        [MSGPACK_OBJECT_BOOLEAN] = "a boolean",
        [MSGPACK_OBJECT_POSITIVE_INTEGER] = "a whole number",
        [MSGPACK_OBJECT_NEGATIVE_INTEGER] = "a negative number",
        [MSGPACK_OBJECT_FLOAT32] = "a float",
        [MSGPACK_OBJECT_FLOAT64] = "a float",
        [MSGPACK_OBJECT_STR] = "a string",
        [MSGPACK_OBJECT_ARRAY] = "an array",
        [MSGPACK_OBJECT_MAP] = "a map",
        [MSGPACK_OBJECT_BIN] = "binary data",
        [MSGPACK_OBJECT_EXT] = "an extension value",
    };
    if (!object)
        return FAIL(error, ERROR_INVALID, "%s is missing", what);
    if (object->type != type)
        return FAIL(error, ERROR_INVALID, "%s must be %s, not %s", what, names[type],
                    names[object->type]);
    return true;
}

bool read_text(const msgpack_object *object, const char *what, struct text *text,
               struct error *error) {
    if (!expect_type(object, MSGPACK_OBJECT_STR, what, error))
        return false;
    *text = text_in(object);
    return true;
}

bool read_integer(const msgpack_object *object, const char *what, int64_t *integer,
                  struct error *error) {
    if (!object || object->type != MSGPACK_OBJECT_NEGATIVE_INTEGER) {
        if (!expect_type(object, MSGPACK_OBJECT_POSITIVE_INTEGER, what, error))
            return false;
        if (object->via.u64 > INT64_MAX)
            return FAIL(error, ERROR_LIMIT, "%s is past the limit of 2^63 - 1", what);
    }
    *integer = object->via.i64;
    return true;
}

bool read_shape(const msgpack_object *object, struct shape *shape, struct error *error) {
    if (!expect_type(object, MSGPACK_OBJECT_ARRAY, "shape", error))
        return false;
    if (object->via.array.size > MAX_RANK)
        return FAIL(error, ERROR_LIMIT, "a shape of %u axes is past the limit of %d",
                    object->via.array.size, MAX_RANK);
    shape->rank = (int)object->via.array.size;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (!read_integer(&object->via.array.ptr[axis], "an extent of shape", &shape->extent[axis],
                          error))
            return false;
    }
    return shape_check(shape, error);
}

static bool read_dtype_and_shape(const msgpack_object *map, enum dtype *dtype, struct shape *shape,
                                 struct error *error) {
    struct text name;
    return read_text(map_find(map, "dtype"), "dtype", &name, error) &&
           dtype_parse(name, dtype, error) && read_shape(map_find(map, "shape"), shape, error);
}

static bool read_size(const msgpack_object *size, struct data *data, struct error *error) {
    int64_t length;
    if (!expect_type(size, MSGPACK_OBJECT_POSITIVE_INTEGER, "bytes", error) ||
        !read_integer(size, "bytes", &length, error))
        return false;
    data->length = (size_t)length;
    data->sized = true;
    return true;
}

bool read_data(const msgpack_object *object, struct data *data, struct error *error) {
    *data = (struct data){0};
    if (!expect_type(object, MSGPACK_OBJECT_MAP, "array data", error) ||
        !read_dtype_and_shape(object, &data->dtype, &data->shape, error))
        return false;
    const msgpack_object *bytes = map_find(object, "data");
    const msgpack_object *buffer = map_find(object, "buffer");
    const msgpack_object *offset = map_find(object, "offset");
    const msgpack_object *size = map_find(object, "bytes");
    if (bytes && (buffer || offset || size))
        return FAIL(error, ERROR_INVALID, "give either data, or buffer and offset");
    if (buffer) {
        data->attached = true;
        return read_integer(buffer, "buffer", &data->buffer, error) &&
               (!offset || read_integer(offset, "offset", &data->offset, error)) &&
               (!size || read_size(size, data, error));
    }
    if (!expect_type(bytes, MSGPACK_OBJECT_BIN, "data", error))
        return false;
    data->bytes = bytes->via.bin.ptr;
    data->length = bytes->via.bin.size;
    return true;
}
