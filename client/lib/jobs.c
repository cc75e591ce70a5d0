/* Lists and cancels requests. A connection that waits cannot ask about itself, so a second does. */
#include "client/lib/request.h"

/* A signal makes the library ask too, so this is an upper bound of 5 s. */
enum { MAX_WAITS = 50 };

static cx_status call(cx_connection *connection, const char *method, const cx_field *fields,
                      unsigned flags) {
    struct request request = {
        .method = method, .fields = fields, .flags = flags, .allowed_flags = CX_FORCE};
    return connection_conclude(connection,
                               connection_ready(connection) && request_send(connection, &request));
}

cx_status cx_jobs(cx_connection *connection) {
    return call(connection, "jobs", NULL, 0);
}

cx_status cx_cancel(cx_connection *connection, int64_t id, unsigned flags) {
    return call(connection, "cancel", CX_FIELDS(cx_integer("id", id)), flags);
}

static bool has_waits_left(void *waits) {
    return ++*(int *)waits < MAX_WAITS;
}

/* Discard `*second` whatever the outcome. */
static cx_status call_aside(const cx_connection *connection, cx_connection **second,
                            const char *method, const cx_field *fields, unsigned flags) {
    int waits = 0;
    cx_status status = connection->link.socket < 0
                           ? CX_DISCONNECTED
                           : cx_connect(connection->link.address.sun_path, second);
    if (status != CX_OK)
        return status;
    cx_on_wait(*second, has_waits_left, &waits);
    return call(*second, method, fields, flags);
}

cx_status cx_cancel_own(const cx_connection *connection, unsigned flags, bool *ended) {
    cx_connection *second = NULL;
    cx_status status = call_aside(connection, &second, "cancel",
                                  CX_FIELDS(cx_text("peer", connection->link.name),
                                            cx_integer("messages", (int64_t)connection->messages)),
                                  flags);
    if (ended)
        *ended = status == CX_OK && cx_node_integer(cx_node_get(cx_reply(second), "ended"));
    cx_discard(second);
    return status;
}

double cx_progress(const cx_connection *connection) {
    cx_connection *second = NULL;
    cx_status status = call_aside(connection, &second, "jobs",
                                  CX_FIELDS(cx_text("peer", connection->link.name)), 0);
    const cx_node *job = status == CX_OK ? cx_node_at(cx_reply(second), 0) : NULL;
    double done = job ? cx_node_real(cx_node_get(job, "done")) : -1;
    cx_discard(second);
    return done;
}
