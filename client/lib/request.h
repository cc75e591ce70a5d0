/* Checks a caller's request and turns it into a message. */
#pragma once

#include "client/lib/connection.h"

enum { BOUNDS_FLAGS = CX_DROP | CX_CLIP | CX_WRAP };

/* An array of this many bytes or more goes through shared memory. Even the most arguments that a
 * request may have fit one message when they are smaller. */
enum { LARGE_ARRAY_BYTES = 128 << 10 };

struct request {
    const char *method;
    bool writes;
    bool stepwise; /* a refusal may leave part of it done, so it must not be sent again */
    const struct shape *shape; /* the field `shape`, unless NULL */
    const char *const *names;  /* the field `names`, unless NULL */
    size_t name_count;
    const cx_field *fields;
    const cx_field *options;   /* further fields */
    const cx_field *arguments; /* the map in the field `args` */
    unsigned flags, allowed_flags;
    const int *descriptor; /* that travels with it, unless NULL */
};

/* Returns after the reply, or with CX_NO_WAIT, once the request is on its way. */
bool request_send(cx_connection *connection, const struct request *request);
/* The same, but tried again if staging was what passed the quota. */
bool request_call(cx_connection *connection, const struct request *request);
