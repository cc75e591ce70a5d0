/* A request's `args`: names bound to numbers, to array data, or to resident arrays. */
#pragma once

#include "daemon/exec/naming.h"

enum argument_kind { ARGUMENT_SCALAR, ARGUMENT_DATA, ARGUMENT_RESIDENT };

/* It holds no value but says where that lies, and so serves every call of the same form. */
struct argument {
    struct text name; /* first, for sorting */
    int number;       /* among the text's names, or -1 */
    enum argument_kind kind;
    size_t parts[2]; /* offsets in the call: of inline data, of a number, or of its re and im */
    int part_count;
    int64_t buffer, offset; /* of data that is not inline */
    struct reference resident;
    bool is_own;         /* so that `resident.names` depends on the connection */
    struct text assumed; /* a resident array's dtype and shape, as in `:int64(2, 3)`; or empty */
    struct description description; /* of data */
};

/* Sets the request's `arguments`, and its `source` to the text in which they are used. */
bool arguments_read(struct request *request, struct source_text text, struct error *error);
/* Gives its operand the value that a number or data has in the session's present message. */
bool argument_bind(const struct argument *argument, const struct session *session,
                   struct operand *operands, struct error *error);
/* The resident array that a name means, given its argument or NULL. */
struct reference argument_reference(const struct argument *argument, struct session *session,
                                    struct text name);
