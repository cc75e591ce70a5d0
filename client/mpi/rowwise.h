/* Decides whether text means the same on each block as on the logical arrays: whether every row of
 * its results needs only that row of the sharded arrays. */
#pragma once

#include "client/mpi/call.h"

/* An array that the text names. */
struct operand {
    struct operand *next;
    const char *name;
    bool is_new; /* the text makes it */
    int axes;
    int64_t rows;
    bool is_written;
};

/* Both have the ranks agree on the text, the arguments and the arrays' types. The list lasts for
 * the call, and is NULL after a failure. */
const struct operand *rowwise_expression(cx_mpi *group, const char *text,
                                         const cx_field *arguments);
const struct operand *rowwise_statements(cx_mpi *group, const char *text,
                                         const cx_field *arguments);
