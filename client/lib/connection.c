/* Opens and closes connections, and their batches. */
#include "client/lib/connection.h"

#include <inttypes.h>
#include <stdlib.h>

static bool open_link(cx_connection *connection) {
    if (link_open(&connection->link, connection->path, &connection->patience, &connection->loss))
        return true;
    connection->error = connection->loss;
    return false;
}

cx_status cx_connect(const char *socket, cx_connection **connection) {
    const char *variable = getenv(SOCKET_VARIABLE);
    const char *path = socket ? socket : variable && *variable ? variable : NULL;
    cx_connection *made = calloc(1, sizeof *made);
    *connection = NULL;
    if (!made)
        return CX_NO_MEMORY;
    made->path = path ? strdup(path) : NULL;
    if (path && !made->path) {
        free(made);
        return CX_NO_MEMORY;
    }
    writer_init(&made->output);
    *connection = made;
    return open_link(made) ? CX_OK : CX_DISCONNECTED;
}

/* Gives up all that belongs to one link. What is known of lost writes stays, to be reported. */
static void hang_up(cx_connection *connection) {
    link_close(&connection->link);
    writer_release(&connection->output);
    region_release(&connection->regions[OUTGOING_BUFFER]);
    region_release(&connection->regions[INCOMING_BUFFER]);
    region_release(&connection->retired);
    for (int id = FIRST_CALLERS_BUFFER; id < MAX_ATTACHED_BUFFERS; id++)
        connection->regions[id].attached = false;
    connection->is_quiet = false;
    connection->result_is_staged = connection->limited = connection->frugal = false;
    connection->outgoing_used = connection->output_sent = 0;
    connection->leftovers = (struct leftovers){0};
    connection->messages = connection->replies = connection->mailbox_offer = 0;
    connection->first_unwaited = 0;
    connection->result = NULL;
    connection->late = (struct late_failures){0};
}

static cx_status settle(cx_connection *connection) {
    bool owed = connection->unconfirmed > 0 || connection->late.count > 0;
    cx_status status = owed ? cx_sync(connection) : CX_OK;
    if (connection->unconfirmed > 0) {
        error_set(&connection->error, ERROR_INTERRUPTED,
                  "%" PRIu64 " %s not confirmed, and may or may not have taken effect: %s",
                  connection->unconfirmed,
                  connection->unconfirmed == 1 ? "write was" : "writes were",
                  connection->error.message);
        connection->unconfirmed = 0;
        return CX_UNCONFIRMED;
    }
    return status == CX_DISCONNECTED ? CX_UNCONFIRMED : status;
}

void cx_on_wait(cx_connection *connection, bool (*keep_waiting)(void *context), void *context) {
    connection->patience = (struct patience){.keep_waiting = keep_waiting, .context = context};
}

void cx_discard(cx_connection *connection) {
    if (!connection)
        return;
    hang_up(connection);
    for (int id = FIRST_CALLERS_BUFFER; id < MAX_ATTACHED_BUFFERS; id++)
        region_release(&connection->regions[id]);
    free(connection->small_result);
    free(connection->path);
    free(connection);
}

cx_status cx_close(cx_connection *connection) {
    if (!connection)
        return CX_OK;
    cx_status status = settle(connection);
    if (status == CX_OK)
        status = connection->unreported_status;
    cx_discard(connection);
    return status;
}

cx_status cx_reconnect(cx_connection *connection) {
    cx_status status = settle(connection);
    if (status != CX_OK) {
        connection->unreported_status = status;
        connection->unreported = connection->error;
    }
    hang_up(connection);
    if (!open_link(connection))
        return CX_DISCONNECTED;
    status = connection->unreported_status;
    connection->error = connection->unreported;
    connection->unreported_status = CX_OK;
    connection->unreported = (struct error){0};
    return status;
}

cx_status cx_batch_begin(cx_connection *connection) {
    bool ready = connection_ready(connection);
    connection->batch_depth++;
    return connection_conclude(connection, ready);
}

/* A caller who has cancelled a wait is not made to wait again on the way out. */
static bool end_batch(cx_connection *connection) {
    bool ready = !connection->patience.ran_out && connection_ready(connection);
    if (connection->batch_depth == 0)
        return ready && FAIL(&connection->error, ERROR_INVALID, "no batch has begun");
    connection->batch_depth--;
    return ready && (connection->batch_depth > 0 || connection_flush(connection));
}

cx_status cx_batch_end(cx_connection *connection) {
    return connection_conclude(connection, end_batch(connection));
}

const char *cx_error(const cx_connection *connection) {
    return connection ? connection->error.message : "no memory for a connection";
}

const char *cx_status_name(cx_status status) {
    if (status >= CX_INVALID && status <= CX_ABORTED)
        return error_kind_names[status];
    if (status == CX_DISCONNECTED)
        return "disconnected";
    if (status == CX_UNCONFIRMED)
        return "unconfirmed";
    if (status == CX_CANCELLED)
        return "cancelled";
    return status == CX_OK ? "ok" : "unknown";
}
