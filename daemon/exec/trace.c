/* Each tracer keeps the events that it may see, already packed. */
#include "daemon/exec/trace.h"

#include <utlist.h>

#include "daemon/exec/session.h"

enum { TRACE_BYTES = 8 << 20, COMMON_KEYS = 4 };

struct event {
    const char *name;
    uint64_t start, end;
    const struct session *session; /* NULL for a batch */
    const struct span *span;       /* NULL for a request, which has the rest */
    const struct lock *locks;
    const struct error *error;
};

static void pack_common(msgpack_packer *packer, const struct event *event, const char *kind,
                        size_t more_keys) {
    msgpack_pack_map(packer, COMMON_KEYS + more_keys);
    pack_string_field(packer, "kind", kind);
    pack_string_field(packer, "name", event->name);
    pack_integer_field(packer, "start_ns", (int64_t)event->start);
    pack_integer_field(packer, "duration_ns", (int64_t)(event->end - event->start));
}

static void pack_request(msgpack_packer *packer, const struct event *event) {
    const struct user *user = event->session->user;
    const struct lock *lock;
    size_t count;
    pack_common(packer, event, "request", 4);
    pack_integer_field(packer, "connection", event->session->number);
    pack_string_field(packer, "user", user->principal.name);
    LL_COUNT2(event->locks, lock, count, next_of_owner);
    pack_array_field(packer, "arrays", count);
    for (lock = event->locks; lock; lock = lock->next_of_owner)
        pack_string(packer, entry_spelling(lock->entry, user).string);
    pack_string(packer, "error");
    if (event->error)
        pack_string(packer, error_kind_names[event->error->kind]);
    else
        msgpack_pack_nil(packer);
}

static void pack_span(msgpack_packer *packer, const struct event *event) {
    pack_common(packer, event, event->session ? "kernel" : "batch", 3);
    pack_string_field(packer, "device", event->span->device->name);
    pack_string_field(packer, "stream", event->span->stream);
    if (event->session)
        pack_integer_field(packer, "connection", event->session->number);
    else
        pack_integer_field(packer, "requests", event->span->batched_requests);
}

static bool keep(struct writer *events, const struct event *event) {
    size_t size = events->buffer.size;
    if (size >= TRACE_BYTES)
        return false;
    (event->span ? pack_span : pack_request)(&events->packer, event);
    if (!events->failed)
        return true;
    events->buffer.size = size;
    events->failed = false;
    return false;
}

static void record(const struct shared_state *shared, const struct event *event) {
    for (struct tracer *tracer = shared->tracers; tracer; tracer = tracer->next) {
        if (event->session && !session_oversees(tracer->session, event->session->user))
            continue;
        if (keep(&tracer->events, event))
            tracer->count++;
        else
            tracer->lost++;
    }
}

void trace_request(const struct session *session, const char *method, uint64_t start,
                   const struct lock *locks, const struct error *error) {
    record(session->shared,
           &(struct event){method, start, uv_hrtime(), session, NULL, locks, error});
}

static void record_span(void *shared, const struct span *span) {
    const struct session *session = span->job ? REQUEST_OF(span->job, job)->session : NULL;
    record(shared, &(struct event){span->name, span->start, span->end, session, span, NULL, NULL});
}

static void observe_devices(struct shared_state *shared) {
    const struct devices *devices = shared->store.devices;
    for (int i = 0; i < devices->count; i++)
        devices->queues[i]->observer =
            (struct observer){shared->tracers ? record_span : NULL, shared};
}

bool trace_start(struct session *session, struct error *error) {
    int count = 0;
    for (const struct tracer *other = session->shared->tracers; other; other = other->next)
        count += other->session->user == session->user;
    if (count == MAX_TRACERS)
        return FAIL(error, ERROR_LIMIT, "past the user's limit of %d connections that trace",
                    MAX_TRACERS);
    struct tracer *tracer = or_no_memory(calloc(1, sizeof *tracer), error);
    if (!tracer)
        return false;
    tracer->session = session;
    writer_init(&tracer->events);
    DL_APPEND(session->shared->tracers, tracer);
    session->tracer = tracer;
    observe_devices(session->shared);
    return true;
}

void trace_stop(struct session *session) {
    if (!session->tracer)
        return;
    DL_DELETE(session->shared->tracers, session->tracer);
    writer_release(&session->tracer->events);
    free(session->tracer);
    session->tracer = NULL;
    observe_devices(session->shared);
}
