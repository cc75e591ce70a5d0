/* Every event changes a connection's state, and then `advance` does all that has become possible.
 */
#include "daemon/transport/connection.h"

#include <sys/socket.h>
#include <unistd.h>
#include <utlist.h>

#include "daemon/transport/inbox.h"

enum {
    REQUESTS_PER_TURN = 128,
    SEND_BYTES = 64 << 10, /* replies are gathered up to this, */
    HOLD_MILLISECONDS = 1, /* but none waits longer for the next */
    PAUSE_BYTES = 1 << 20, /* no request starts until this much has been sent */
    KEPT_OUTPUT_BYTES = 256 << 10,
    GRACE_MILLISECONDS = 2000, /* for a client that does not read while the daemon stops */
};

struct connection {
    struct session session; /* first, for `on_session_idle` */
    struct connections *owner;
    int socket;
    struct inbox inbox;
    size_t sent; /* of the session's output */

    bool hungry;    /* there is no whole frame to run, and none in use */
    bool listening; /* for input; left on during a request, since changing it costs system calls */
    bool ended;     /* no more input will come */
    bool refused;   /* the input made no sense, and the rest of it is thrown away */
    bool told;      /* why */
    bool blocked;   /* the socket takes no more output for now */
    bool deaf;      /* or for ever */
    bool stopping;
    struct error refusal;

    int watched_events;
    uv_poll_t poll;
    uv_idle_t next_turn;
    uv_timer_t timer;
    int open_handles;
    struct connection *prev, *next;
};

static void advance(struct connection *connection);

static size_t unsent_bytes(const struct connection *connection) {
    return connection->session.output.buffer.size - connection->sent;
}

static bool may_start_request(const struct connection *connection) {
    return !connection->session.busy && connection->session.output.buffer.size < PAUSE_BYTES &&
           !batching_is_crowded(&connection->session);
}

/* Closing now would fail a client that is still sending, before it has read why. */
static void refuse_input(struct connection *connection, const struct error *error) {
    if (!connection->refused)
        connection->refusal = *error;
    connection->refused = true;
}

static bool take_known_frame(struct connection *connection) {
    struct inbox *inbox = &connection->inbox;
    const uint8_t *input = inbox_peek(inbox);
    size_t taken = session_accept_known(&connection->session, input, inbox_held(inbox));
    if (taken)
        inbox_skip(inbox, taken);
    return taken > 0;
}

/* Starts the next request, or finds that there is none. */
static void take_frame(struct connection *connection) {
    struct frame frame;
    struct error error;
    enum frame_state state = inbox_next(&connection->inbox, &frame, &error);
    size_t held = inbox_held(&connection->inbox);
    if (state == FRAME_WHOLE &&
        session_accept(&connection->session, frame.bytes, frame.length, frame.descriptor, &error))
        return;
    connection->hungry = true;
    if (state == FRAME_PARTIAL && (held == 0 || !connection->ended))
        return;
    if (state == FRAME_PARTIAL)
        error_set(&error, ERROR_INVALID, "the message was cut off after %zu bytes", held);
    refuse_input(connection, &error);
}

static void run_requests(struct connection *connection) {
    for (int i = 0; i < REQUESTS_PER_TURN; i++) {
        if (connection->refused) {
            inbox_release(&connection->inbox);
            connection->hungry = true;
        }
        if (connection->hungry || !may_start_request(connection))
            return;
        if (!take_known_frame(connection))
            take_frame(connection);
    }
}

static void empty_output(struct connection *connection) {
    struct writer *output = &connection->session.output;
    if (output->failed || output->buffer.alloc > KEPT_OUTPUT_BYTES)
        writer_release(output);
    output->buffer.size = connection->sent = 0;
    connection->blocked = false;
}

static void hang_up(struct connection *connection) {
    shutdown(connection->socket, SHUT_RDWR);
    connection->deaf = true;
}

static void send_output(struct connection *connection) {
    const struct writer *output = &connection->session.output;
    if (output->failed)
        hang_up(connection);
    if (connection->blocked && !connection->deaf)
        return;
    uv_timer_stop(&connection->timer);
    while (!connection->deaf && unsent_bytes(connection) > 0) {
        ssize_t sent = send(connection->socket, output->buffer.data + connection->sent,
                            unsent_bytes(connection), MSG_NOSIGNAL);
        if (sent >= 0) {
            connection->sent += (size_t)sent;
            connection->owner->on_sent(connection->owner);
        } else if (errno == EAGAIN) {
            connection->blocked = true;
            return;
        } else if (errno != EINTR) {
            hang_up(connection);
        }
    }
    empty_output(connection);
    if (connection->told)
        shutdown(connection->socket, SHUT_WR);
}

static void on_hold_over(uv_timer_t *timer) {
    send_output(timer->data);
    advance(timer->data);
}

static void on_grace_over(uv_timer_t *timer) {
    hang_up(timer->data);
    advance(timer->data);
}

static void start_timer(struct connection *connection, uv_timer_cb callback, int milliseconds) {
    if (!uv_is_active((uv_handle_t *)&connection->timer))
        uv_timer_start(&connection->timer, callback, (uint64_t)milliseconds, 0);
}

/* While a request is running, its reply is likely to follow those that are waiting. */
static void send_or_hold(struct connection *connection) {
    size_t unsent = unsent_bytes(connection);
    if (connection->session.busy && !connection->blocked && unsent > 0 && unsent < SEND_BYTES)
        start_timer(connection, on_hold_over, HOLD_MILLISECONDS);
    else
        send_output(connection);
    if (connection->blocked && connection->stopping)
        start_timer(connection, on_grace_over, GRACE_MILLISECONDS);
}

static void receive(struct connection *connection) {
    struct error error;
    enum arrival arrival = inbox_receive(&connection->inbox, connection->socket, &error);
    connection->hungry = false;
    connection->ended = arrival == ARRIVAL_END;
    if (arrival == ARRIVAL_FAILED) {
        connection->ended = connection->refused; /* not even room to throw input away */
        refuse_input(connection, &error);
    }
}

static void on_poll(uv_poll_t *poll, int status, int events) {
    struct connection *connection = poll->data;
    if (status < 0) {
        /* The client has gone and libuv has stopped polling, but requests may be left to read. */
        connection->watched_events = 0;
        events = UV_READABLE | UV_WRITABLE;
    }
    if (events & UV_WRITABLE)
        connection->blocked = false;
    if (events & UV_READABLE) {
        connection->listening = connection->hungry;
        if (connection->hungry)
            receive(connection);
    }
    advance(connection);
}

static void watch(struct connection *connection) {
    connection->listening = (connection->listening || connection->hungry) && !connection->ended;
    int events =
        (connection->listening ? UV_READABLE : 0) | (connection->blocked ? UV_WRITABLE : 0);
    if (events != connection->watched_events)
        uv_poll_start(&connection->poll, events, on_poll);
    connection->watched_events = events;
}

static void on_handle_closed(uv_handle_t *handle) {
    struct connection *connection = handle->data;
    if (--connection->open_handles > 0)
        return;
    struct connections *owner = connection->owner;
    DL_DELETE(owner->list, connection);
    session_release(&connection->session);
    inbox_release(&connection->inbox);
    close(connection->socket);
    free(connection);
    owner->on_closed(owner);
}

static void close_connection(struct connection *connection) {
    connection->open_handles = 3;
    uv_close((uv_handle_t *)&connection->poll, on_handle_closed);
    uv_close((uv_handle_t *)&connection->next_turn, on_handle_closed);
    uv_close((uv_handle_t *)&connection->timer, on_handle_closed);
}

static void on_next_turn(uv_idle_t *idle) {
    advance(idle->data);
}

static void advance(struct connection *connection) {
    run_requests(connection);
    bool has_riders = connection->session.batched > 0;
    if (connection->refused && !connection->told && !has_riders) {
        session_notify(&connection->session, &connection->refusal);
        connection->told = true;
    }
    send_or_hold(connection);
    if (connection->hungry && connection->ended && !has_riders && unsent_bytes(connection) == 0) {
        close_connection(connection);
        return;
    }
    if (!connection->hungry && may_start_request(connection))
        uv_idle_start(&connection->next_turn, on_next_turn);
    else
        uv_idle_stop(&connection->next_turn);
    watch(connection);
}

static void on_session_idle(struct session *session) {
    struct connection *connection = (struct connection *)session;
    if (!uv_is_closing((uv_handle_t *)&connection->poll))
        advance(connection);
}

static bool init_connection(struct connection *connection, struct error *error) {
    struct connections *owner = connection->owner;
    struct credentials credentials;
    if (!credentials_read(&credentials, connection->socket, error) ||
        !session_init(&connection->session, owner->shared, credentials, on_session_idle, error))
        return false;
    int status = uv_poll_init(owner->loop, &connection->poll, connection->socket);
    if (status < 0) {
        session_release(&connection->session);
        return FAIL(error, ERROR_NO_MEMORY, "%s", uv_strerror(status));
    }
    uv_idle_init(owner->loop, &connection->next_turn);
    uv_timer_init(owner->loop, &connection->timer);
    connection->poll.data = connection->next_turn.data = connection->timer.data = connection;
    inbox_init(&connection->inbox);
    return true;
}

bool connection_open(struct connections *connections, int socket, struct error *error) {
    struct connection *connection = malloc(sizeof *connection);
    if (!connection) {
        error_set_no_host_memory(error);
        return false;
    }
    *connection = (struct connection){.owner = connections, .socket = socket, .hungry = true};
    if (!init_connection(connection, error)) {
        free(connection);
        return false;
    }
    DL_APPEND(connections->list, connection);
    watch(connection);
    return true;
}

void connections_stop(struct connections *connections) {
    for (struct connection *connection = connections->list; connection;
         connection = connection->next) {
        if (uv_is_closing((uv_handle_t *)&connection->poll))
            continue;
        connection->stopping = true;
        shutdown(connection->socket, SHUT_RD);
        uv_idle_start(&connection->next_turn, on_next_turn);
    }
}
