/* The named fields of requests. A field has one type, whichever method takes it. */
#pragma once

#include "proto/wire.h"

/* NIL leaves the type to the method. */
#define FIELDS(X)                             \
    X(NAME, "name", STR)                      \
    X(INTO, "into", STR)                      \
    X(OP, "op", STR)                          \
    X(TARGET, "target", STR)                  \
    X(VALUES, "values", STR)                  \
    X(TEXT, "text", STR)                      \
    X(EXPR, "expr", STR)                      \
    X(ARGS, "args", MAP)                      \
    X(BOUNDS, "bounds", STR)                  \
    X(REPRODUCIBLE, "reproducible", BOOLEAN)  \
    X(DATA, "data", MAP)                      \
    X(SHAPE, "shape", ARRAY)                  \
    X(DTYPE, "dtype", STR)                    \
    X(ORDER, "order", STR)                    \
    X(PAD, "pad", POSITIVE_INTEGER)           \
    X(LAYOUT, "layout", STR)                  \
    X(DEVICE, "device", STR)                  \
    X(DURABLE, "durable", BOOLEAN)            \
    X(REPLACE, "replace", BOOLEAN)            \
    X(STORAGE, "storage", BOOLEAN)            \
    X(BUFFER, "buffer", POSITIVE_INTEGER)     \
    X(OFFSET, "offset", POSITIVE_INTEGER)     \
    X(AT_MOST, "at_most", POSITIVE_INTEGER)   \
    X(PROGRESS, "progress", POSITIVE_INTEGER) \
    X(USER, "user", NIL)                      \
    X(GROUP, "group", NIL)                    \
    X(ACCESS, "access", STR)                  \
    X(ALL, "all", BOOLEAN)                    \
    X(RESTORE, "restore", BOOLEAN)            \
    X(COPY, "copy", BOOLEAN)                  \
    X(NAMES, "names", ARRAY)                  \
    X(ID, "id", POSITIVE_INTEGER)             \
    X(PEER, "peer", STR)                      \
    X(MESSAGES, "messages", POSITIVE_INTEGER) \
    X(FORCE, "force", BOOLEAN)                \
    X(METHOD, "method", STR)                  \
    X(ARCH, "arch", STR)                      \
    X(TIME, "time", BOOLEAN)                  \
    X(SOURCE, "source", BOOLEAN)              \
    X(ASSEMBLY, "assembly", BOOLEAN)          \
    X(ENABLE, "enable", BOOLEAN)

enum field {
#define X(ID, name, type) FIELD_##ID,
    FIELDS(X)
#undef X
        FIELD_COUNT,
};

typedef uint64_t field_set;
#define WITH(ID) ((field_set)1 << FIELD_##ID)

extern const char *const field_names[FIELD_COUNT];

/* NULL where a field is absent or nil. */
struct fields {
    const msgpack_object *of[FIELD_COUNT];
};

/* Fills zeroed `fields`, refusing those that are unknown, repeated, missing or of another type. */
bool fields_read(const msgpack_object_map *map, field_set required, field_set optional,
                 struct fields *fields, struct error *error);
/* Refuses a key that is repeated, or is not one of the `count` names. */
bool keys_check(const msgpack_object_map *map, const char *const *names, int count,
                struct error *error);
/* read_data, refusing unknown keys. */
bool read_data_strictly(const msgpack_object *object, struct data *data, struct error *error);

/* For a field that is present. */
struct text field_text(const struct fields *fields, enum field field);
bool field_flag(const struct fields *fields, enum field field, bool absent);
int64_t field_integer(const struct fields *fields, enum field field, int64_t absent);
