/* A call is a message's method and params. The cache keeps what was made of one that has a text, so
 * that a call that differs only in its arguments' values is not unpacked and checked again. */
#pragma once

#include "daemon/exec/arguments.h"

struct call {
    struct cached_call cached; /* first, for the cache */
    const uint8_t *bytes;      /* as it first came; all its texts point into these */
    size_t length;
    struct hole *holes, *holes_end; /* in order */
    uint64_t expiry;                /* as uv_now, since a login may come to mean another user */
    const struct method *method;
    size_t argument_count;
    /* While it has an executable, that is a small scatter for such a target on this device. */
    int device;
    struct description target;
    struct fields fields;
    msgpack_object values[FIELD_COUNT];
    struct argument arguments[];
};

/* Of the session's present call. */
uint64_t call_hash(const struct session *session);
/* The call with the session's `call_hash` that its `call` starts with, or NULL. */
struct call *call_find(const struct session *session);
/* Gives a new request the call's method, fields, arguments and source. */
void call_apply(struct call *call, struct request *request);
/* For a request that has just got those the long way. It may keep nothing. */
void call_keep(struct request *request);
