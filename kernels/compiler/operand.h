/* What one of a text's names means to a request. */
#pragma once

#include <string.h>

#include "kernels/compiler/ir/buffer.h"
#include "proto/syntax/syntax.h"

/* The compiler looks at nothing behind `buffer`, and at `data` and `number` only through a
 * variable. */
struct operand {
    const struct description
        *description; /* of its storage, even if that cannot be read; or NULL */
    struct buffer *buffer;
    const void *data; /* on the host, for an array that came with the request */
    struct scalar number;
    int same_as; /* the first name that means the same array */
    bool is_number, is_readable, is_writable, is_exposed;
    bool is_argument; /* with a value of its own */
};

struct operands {
    struct operand *of; /* each name */
    /* Sets the error for a name that cannot be read. NULL if all can be. */
    void (*explain)(const struct operands *operands, int name, struct error *error);
};

/* An element of an integer array that came with the request, and has at most one axis. */
static inline bool operand_integer(const struct operand *operand, int64_t place,
                                   struct scalar *integer) {
    if (!operand->data || operand->buffer)
        return false;
    size_t size = dtype_size(operand->description->dtype);
    union {
        int32_t narrow;
        int64_t wide;
    } element;
    memcpy(&element, (const char *)operand->data + (size_t)place * size, size);
    *integer = (struct scalar){
        KIND_INTEGER, .integer = size == sizeof element.wide ? element.wide : element.narrow};
    return true;
}
