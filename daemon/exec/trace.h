/* Records requests and the devices' work, for the connections that have asked. */
#pragma once

#include "daemon/exec/state.h"

/* The `start` of a request that begins now. It is 0 unless someone is tracing, and a request with
 * that start is not recorded. */
static inline uint64_t trace_now(const struct shared_state *shared) {
    return shared->tracers ? uv_hrtime() : 0;
}

/* For a request that ends now, and whose start is not 0. `error` is NULL for success. */
void trace_request(const struct session *session, const char *method, uint64_t start,
                   const struct lock *locks, const struct error *error);
bool trace_start(struct session *session, struct error *error);
/* Ends the session's own recording, if it has one. */
void trace_stop(struct session *session);

struct tracer {
    const struct session *session;
    struct writer events;
    size_t count;
    int64_t lost;
    struct tracer *prev, *next;
};
