/* A request's `args`: names bound to numbers, to array data, or to resident arrays. */
#pragma once

#include "daemon/exec/naming.h"

enum argument_kind { ARGUMENT_SCALAR, ARGUMENT_DATA, ARGUMENT_RESIDENT };

struct sent_array {
    struct description description;
    const void *bytes;
};

struct argument {
    struct text name;
    enum argument_kind kind;
    struct text assumed; /* a resident array's dtype and shape, as in `:int64(2, 3)`; or empty */
    union {
        struct scalar scalar;
        struct sent_array *sent;
        struct reference resident;
    };
};

struct arguments {
    struct argument *items; /* by name */
    size_t count;
};

bool arguments_read(struct request *request, struct arguments *arguments, struct error *error);
const struct argument *arguments_find(const struct arguments *arguments, struct text name);
