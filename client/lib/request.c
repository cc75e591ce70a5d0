/* Packs requests, with their large arrays placed in shared memory. */
#include "client/lib/request.h"

#include <stdlib.h>

#include "client/lib/buffers.h"
#include "client/lib/copy.h"
#include "client/lib/tensor.h"
#include "proto/options.h"

enum {
    ARRAY_ALIGNMENT = 256,
    /* The daemon batches only inline operands, so small ones go inline even from a buffer. */
    SMALL_ARRAY_BYTES = 16 << 10,
};

static const struct {
    const char *field;
    unsigned flag;
    enum bounds bounds; /* the field's value; BOUNDS_RAISE stands for `true` */
} flag_fields[] = {
    {"bounds", CX_DROP, BOUNDS_DROP},      {"bounds", CX_CLIP, BOUNDS_CLIP},
    {"bounds", CX_WRAP, BOUNDS_WRAP},      {"reproducible", CX_REPRODUCIBLE, BOUNDS_RAISE},
    {"replace", CX_REPLACE, BOUNDS_RAISE}, {"storage", CX_STORAGE, BOUNDS_RAISE},
    {"all", CX_ALL, BOUNDS_RAISE},         {"restore", CX_RESTORE, BOUNDS_RAISE},
    {"copy", CX_COPY, BOUNDS_RAISE},       {"force", CX_FORCE, BOUNDS_RAISE},
};

/* One request on its way into a connection's output. */
struct packing {
    cx_connection *connection;
    msgpack_packer *packer;
    struct error *error;
    bool stored; /* its array is in storage's form, whose size only the daemon knows */
};

/* The id of the buffer in which the array travels, or NO_BUFFER if it goes inline. */
static int route_of(const struct packing *packing, const cx_array *array) {
    if (array->bytes <= SMALL_ARRAY_BYTES)
        return NO_BUFFER;
    int id = buffer_holding(packing->connection, array->data, array->bytes);
    return id == NO_BUFFER && array->bytes >= LARGE_ARRAY_BYTES ? OUTGOING_BUFFER : id;
}

static bool tensor_data_from(const struct packing *packing, const cx_field *field,
                             struct data *data) {
    if (!tensor_describe(field->value.tensor, data, packing->error))
        return FAIL(packing->error, packing->error->kind, "the tensor %s: %s",
                    quote(text_of(field->name)).string, packing->error->message);
    data->buffer = route_of(packing, &(cx_array){.data = data->bytes, .bytes = data->length});
    data->attached = data->buffer != NO_BUFFER;
    data->sized = packing->stored;
    return true;
}

static bool data_from(const struct packing *packing, const cx_field *field, struct data *data) {
    if (field->kind == CX_FIELD_TENSOR)
        return tensor_data_from(packing, field, data);
    const cx_array *array = &field->value.array;
    if (!array->dtype || (!array->data && array->bytes > 0))
        return FAIL(packing->error, ERROR_INVALID, "the array %s has a NULL dtype or data",
                    quote(text_of(field->name)).string);
    if (!dtype_parse(text_of(array->dtype), &data->dtype, packing->error) ||
        !shape_from(array->rank, array->shape, &data->shape, packing->error))
        return false;
    size_t expected = (size_t)shape_size(&data->shape) * dtype_size(data->dtype);
    if (array->bytes != expected && !(packing->stored && array->bytes > expected))
        return FAIL(packing->error, ERROR_INVALID,
                    "the array %s has %zu bytes, but %s of shape %s takes %zu",
                    quote(text_of(field->name)).string, array->bytes, array->dtype,
                    shape_format(&data->shape).string, expected);
    data->buffer = route_of(packing, array);
    data->attached = data->buffer != NO_BUFFER;
    data->sized = packing->stored;
    data->bytes = array->data;
    data->length = array->bytes;
    return true;
}

static size_t aligned(size_t bytes) {
    return (bytes + ARRAY_ALIGNMENT - 1) / ARRAY_ALIGNMENT * ARRAY_ALIGNMENT;
}

static bool prepare_array(const struct packing *packing, const cx_field *field,
                          size_t *staged_bytes) {
    struct data data;
    if (!data_from(packing, field, &data))
        return false;
    if (data.buffer != OUTGOING_BUFFER)
        return !data.attached || buffer_attach(packing->connection, (int)data.buffer);
    if (data.length > SIZE_MAX / 2 - *staged_bytes)
        return FAIL(packing->error, ERROR_LIMIT, "the arrays are past the limit of 2^63 bytes");
    *staged_bytes += aligned(data.length);
    return true;
}

/* Counts a list's fields, attaches the buffers in which they lie, and adds the room that they need
 * in the outgoing region to `staged_bytes`. */
static bool prepare(const struct packing *packing, const cx_field *fields, size_t *count,
                    size_t *staged_bytes) {
    for (*count = 0; fields && fields[*count].name; ++*count) {
        const cx_field *field = &fields[*count];
        if (*count == MAX_ARGUMENTS)
            return FAIL(packing->error, ERROR_LIMIT,
                        "the request is past the limit of %d arguments", MAX_ARGUMENTS);
        bool may_need_room =
            field->kind == CX_FIELD_TENSOR ||
            (field->kind == CX_FIELD_ARRAY && route_of(packing, &field->value.array) != NO_BUFFER);
        if (may_need_room && !prepare_array(packing, field, staged_bytes))
            return false;
    }
    return true;
}

static bool stage(cx_connection *connection, const cx_field *field, struct data *data) {
    char *place = connection->regions[OUTGOING_BUFFER].bytes + connection->outgoing_used;
    if (data->bytes)
        copy_whole(place, data->bytes, data->length);
    else if (!tensor_gather(field->value.tensor, place, &connection->error))
        return false;
    data->offset = (int64_t)connection->outgoing_used;
    connection->outgoing_used += aligned(data->length);
    return true;
}

static bool pack_gathered(const struct packing *packing, const DLTensor *tensor, struct data data) {
    void *gathered = malloc(data.length);
    if (!gathered)
        return FAIL(packing->error, ERROR_NO_MEMORY, "no memory for the request");
    data.bytes = gathered;
    bool done = tensor_gather(tensor, gathered, packing->error);
    if (done)
        pack_data(packing->packer, &data);
    free(gathered);
    return done;
}

static bool pack_array(const struct packing *packing, const cx_field *field) {
    struct data data;
    if (!data_from(packing, field, &data))
        return false;
    if (!data.attached && !data.bytes && data.length > 0)
        return pack_gathered(packing, field->value.tensor, data);
    if (data.buffer == OUTGOING_BUFFER && !stage(packing->connection, field, &data))
        return false;
    if (data.buffer >= FIRST_CALLERS_BUFFER)
        data.offset = buffer_offset(packing->connection, (int)data.buffer, data.bytes);
    pack_data(packing->packer, &data);
    return true;
}

static void pack_complex(msgpack_packer *packer, const double parts[2]) {
    msgpack_pack_map(packer, 2);
    pack_string(packer, "re");
    msgpack_pack_double(packer, parts[0]);
    pack_string(packer, "im");
    msgpack_pack_double(packer, parts[1]);
}

static bool pack_value(const struct packing *packing, const cx_field *field) {
    switch (field->kind) {
    case CX_FIELD_BOOL:
        pack_bool(packing->packer, field->value.integer != 0);
        return true;
    case CX_FIELD_INTEGER:
        msgpack_pack_int64(packing->packer, field->value.integer);
        return true;
    case CX_FIELD_REAL:
        msgpack_pack_double(packing->packer, field->value.parts[0]);
        return true;
    case CX_FIELD_COMPLEX:
        pack_complex(packing->packer, field->value.parts);
        return true;
    case CX_FIELD_TEXT:
        if (!field->value.text)
            return FAIL(packing->error, ERROR_INVALID, "the text of %s is NULL",
                        quote(text_of(field->name)).string);
        pack_string(packing->packer, field->value.text);
        return true;
    case CX_FIELD_ARRAY:
    case CX_FIELD_TENSOR:
        return pack_array(packing, field);
    }
    return FAIL(packing->error, ERROR_INVALID, "the field %s is of no known kind",
                quote(text_of(field->name)).string);
}

static bool pack_fields(const struct packing *packing, const cx_field *fields) {
    for (const cx_field *field = fields; field && field->name; field++) {
        pack_string(packing->packer, field->name);
        if (!pack_value(packing, field))
            return false;
    }
    return true;
}

static bool check_flags(const struct request *request, struct error *error) {
    unsigned stray =
        request->flags & ~(request->allowed_flags | (request->writes ? CX_NO_WAIT : 0));
    if (stray)
        return FAIL(error, ERROR_INVALID, "the flags %#x do not apply to %s", stray,
                    request->method);
    if (__builtin_popcount(request->flags & BOUNDS_FLAGS) > 1)
        return FAIL(error, ERROR_INVALID, "give only one of CX_DROP, CX_CLIP and CX_WRAP");
    return true;
}

static void pack_flags(msgpack_packer *packer, unsigned flags) {
    for (size_t i = 0; i < sizeof flag_fields / sizeof *flag_fields; i++) {
        if (!(flags & flag_fields[i].flag))
            continue;
        pack_string(packer, flag_fields[i].field);
        if (flag_fields[i].bounds == BOUNDS_RAISE)
            pack_bool(packer, true);
        else
            pack_string(packer, bounds_names[flag_fields[i].bounds]);
    }
}

static bool pack_names(const struct packing *packing, const struct request *request) {
    pack_string(packing->packer, "names");
    msgpack_pack_array(packing->packer, request->name_count);
    bool packed = true;
    for (size_t i = 0; packed && i < request->name_count; i++)
        packed = pack_value(packing, CX_FIELDS(cx_text("a name", request->names[i])));
    return packed;
}

static bool pack_request(const struct packing *packing, const struct request *request,
                         size_t argument_count) {
    pack_flags(packing->packer, request->flags);
    if (request->shape) {
        pack_string(packing->packer, "shape");
        pack_shape(packing->packer, request->shape);
    }
    if ((request->names && !pack_names(packing, request)) ||
        !pack_fields(packing, request->options) || !pack_fields(packing, request->fields))
        return false;
    if (argument_count == 0)
        return true;
    pack_string(packing->packer, "args");
    msgpack_pack_map(packing->packer, argument_count);
    return pack_fields(packing, request->arguments);
}

static enum exchange exchange_of(const struct request *request) {
    if (!request->writes)
        return EXCHANGE_READ;
    return request->flags & CX_NO_WAIT ? EXCHANGE_UNWAITED_WRITE : EXCHANGE_WRITE;
}

bool request_send(cx_connection *connection, const struct request *request) {
    struct packing packing = {connection, &connection->output.packer, &connection->error,
                              request->writes && (request->flags & CX_STORAGE)};
    size_t fields, options, arguments, staged_bytes = 0;
    if (!check_flags(request, packing.error) ||
        !prepare(&packing, request->fields, &fields, &staged_bytes) ||
        !prepare(&packing, request->options, &options, &staged_bytes) ||
        !prepare(&packing, request->arguments, &arguments, &staged_bytes) ||
        !staging_reserve(connection, staged_bytes) ||
        (request->descriptor && !connection_flush(connection)))
        return false;
    size_t count = fields + options + (arguments > 0) + (request->shape != NULL) +
                   (request->names != NULL) +
                   (size_t)__builtin_popcount(request->flags & ~(unsigned)CX_NO_WAIT);
    message_begin(connection, request->method, count, exchange_of(request));
    if (pack_request(&packing, request, arguments))
        return message_send(connection, exchange_of(request),
                            request->descriptor ? *request->descriptor : -1);
    message_withdraw(connection);
    return false;
}

static bool send_once(cx_connection *connection, const void *request) {
    return request_send(connection, request);
}

bool request_call(cx_connection *connection, const struct request *request) {
    return within_quota(connection, send_once, request, !request->stepwise);
}
