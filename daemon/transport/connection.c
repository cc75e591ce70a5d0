/* Every event changes a connection's state, and then `advance` does all that has become possible.
 */
#include "daemon/transport/connection.h"

#include "daemon/exec/batching.h"
#include "daemon/methods/dispatch.h"

#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>
#include <utlist.h>

#include "daemon/exec/lookahead.h"
#include "daemon/store/entry.h"

enum {
    REQUESTS_PER_TURN = 128,
    SEND_BYTES = 64 << 10, /* replies are gathered up to this, */
    HOLD_MILLISECONDS = 1, /* but none waits longer for the next */
    PAUSE_BYTES = 1 << 20, /* no request starts until this much has been sent */
    AWAKE_NANOSECONDS = 50 * 1000,
    YIELD_NANOSECONDS = 2000,
    KEPT_OUTPUT_BYTES = 256 << 10,
    /* Short of memory, a user still gets this much, in order to free some. */
    SPARED_FRAME_BYTES = 2 << 20, /* since refusing a frame costs the client its connection */
    SPARED_PASSING_BYTES = 8 << 20,
    SPARED_CONNECTIONS = 16,
    MAX_EXTRA_CONNECTIONS = 16, /* of a user */
};

static void advance(struct connection *connection);

static size_t unsent_bytes(const struct connection *connection) {
    return connection->session.output.buffer.size - connection->sent;
}

static bool may_start_request(const struct connection *connection) {
    const struct session *session = &connection->session;
    size_t waiting = session->output.buffer.size;
    bool is_paused =
        waiting >= PAUSE_BYTES ||
        (waiting >= SEND_BYTES && memory_is_overdrawn(session->shared->store.host_memory));
    return !session->busy && !is_paused && !batching_is_crowded(session);
}

/* Closing now would fail a client that is still sending, before it has read why. */
static void refuse_input(struct connection *connection, const struct error *error) {
    if (!connection->refused)
        connection->input_error = *error;
    connection->refused = true;
}

/* Settles whether the message that comes next was cancelled before its turn. */
static enum cancellation next_cancellation(struct connection *connection) {
    struct activity *activity = &connection->session.activity;
    int unread = 0;
    if (activity->cancels_input && ioctl(connection->socket, FIONREAD, &unread) == 0)
        connection->cancelled_input = connection->received + (uint64_t)unread;
    activity->cancels_input = false;
    inbox_drop_frame(&connection->inbox);
    if (connection->session.envelope.number < activity->cancelled_messages ||
        connection->received - inbox_held(&connection->inbox) < connection->cancelled_input)
        return CANCELLED_BY_USER;
    return connection->owner->is_overdue ? CANCELLED_BY_STOP : NOT_CANCELLED;
}

/* Starts the next request, or finds that there is none. */
static void take_frame(struct connection *connection) {
    struct error error;
    struct inbox *inbox = &connection->inbox;
    size_t held = inbox_held(inbox);
    struct message_bytes bytes = {held ? inbox->bytes + inbox->start : NULL, held};
    enum frame_state state =
        inbox_next(inbox, session_foresee(&connection->session, bytes), &error);
    bytes.length = inbox->scan.length;
    if (state == FRAME_WHOLE && connection->is_extra && !frame_is_about_jobs(bytes)) {
        connection->refused = connection->needs_input = true;
        return;
    }
    connection->session.activity.id = connection->owner->last_id += state == FRAME_WHOLE;
    connection->session.activity.start_milliseconds = uv_now(connection->owner->loop);
    connection->owner_wait_milliseconds = 0;
    if (state == FRAME_WHOLE &&
        session_accept(&connection->session, bytes, inbox_descriptor(inbox), &error))
        return;
    connection->needs_input = true;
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
            connection->needs_input = true;
        }
        if (connection->needs_input || !may_start_request(connection))
            return;
        connection->session.activity.cancels_message = next_cancellation(connection);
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
    connection->output_closed = true;
}

/* A client's next request often follows its reply at once, and sooner than the loop would wake. */
static void stay_awake(struct connection *connection) {
    struct mailboxes *mailboxes = connection->session.attachments.mailboxes;
    if (connection->owner->stopping || connection->ended)
        return;
    connection->awake_until = uv_hrtime() + AWAKE_NANOSECONDS;
    connection->owner->last_yield = 0;
    if (!mailboxes || connection->mailbox)
        return;
    connection->mailbox = &mailboxes->requests;
    mailbox_open(connection->mailbox);
}

static ssize_t send_some(struct connection *connection) {
    struct mailboxes *mailboxes = connection->session.attachments.mailboxes;
    const char *bytes = connection->session.output.buffer.data + connection->sent;
    size_t length = unsent_bytes(connection);
    stay_awake(connection);
    return mailboxes && mailbox_post(&mailboxes->replies, bytes, length)
               ? (ssize_t)length
               : send(connection->socket, bytes, length, MSG_NOSIGNAL);
}

static void send_output(struct connection *connection) {
    const struct writer *output = &connection->session.output;
    if (output->failed)
        hang_up(connection);
    if (connection->blocked && !connection->output_closed)
        return;
    uv_timer_stop(&connection->timer);
    while (!connection->output_closed && unsent_bytes(connection) > 0) {
        ssize_t sent = send_some(connection);
        if (sent >= 0) {
            connection->sent += (size_t)sent;
        } else if (errno == EAGAIN) {
            connection->blocked = true;
            return;
        } else if (errno != EINTR) {
            hang_up(connection);
        }
    }
    empty_output(connection);
    if (connection->has_sent_error)
        shutdown(connection->socket, SHUT_WR);
}

static void on_hold_over(uv_timer_t *timer) {
    send_output(timer->data);
    advance(timer->data);
}

/* While a request is running, its reply is likely to follow those that are waiting. */
static void send_or_hold(struct connection *connection) {
    size_t unsent = unsent_bytes(connection);
    if (!(connection->session.busy || connection->session.streamed) || connection->blocked ||
        unsent == 0 || unsent >= SEND_BYTES)
        send_output(connection);
    else if (!uv_is_active((uv_handle_t *)&connection->timer))
        uv_timer_start(&connection->timer, on_hold_over, HOLD_MILLISECONDS, 0);
}

static bool admit_frame(struct connection *connection, struct error *error) {
    size_t bytes = connection->inbox.scan.length;
    struct user *user = connection->session.user;
    return (bytes <= SPARED_FRAME_BYTES && user_passing_bytes(user) <= SPARED_PASSING_BYTES) ||
           user_try_to_hold(user, &connection->input_bytes, bytes, error);
}

static void charge_buffers(struct connection *connection) {
    struct session *session = &connection->session;
    user_hold(session->user, &connection->input_bytes,
              sizeof *connection + inbox_bytes(&connection->inbox));
    user_hold(session->user, &connection->output_bytes, session->output.buffer.size);
}

static void start_tick(struct connections *connections) {
    if (!uv_is_active((uv_handle_t *)&connections->tick))
        uv_timer_start(&connections->tick, connections->on_tick, TICK_MILLISECONDS, 0);
}

static void receive(struct connection *connection) {
    struct error error;
    size_t held = inbox_held(&connection->inbox);
    enum arrival arrival =
        admit_frame(connection, &error)
            ? inbox_receive(&connection->inbox, connection->socket, connection->mailbox, &error)
            : ARRIVAL_FAILED;
    connection->mailbox = NULL;
    connection->received += inbox_held(&connection->inbox) - held;
    connection->needs_input = false;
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
        connection->listening = connection->needs_input;
        if (connection->needs_input)
            receive(connection);
    }
    advance(connection);
}

static void watch(struct connection *connection) {
    connection->listening =
        (connection->listening || connection->needs_input) && !connection->ended;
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
    struct user *user = connection->session.user;
    DL_DELETE(owner->shared->sessions, &connection->session);
    user->connections -= !connection->is_extra;
    owner->shared->connections -= !connection->is_extra;
    user_hold(user, &connection->input_bytes, 0);
    user_hold(user, &connection->output_bytes, 0);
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

/* Yielding lets a client that shares this core run. */
static void on_next_turn(uv_idle_t *idle) {
    struct connection *connection = idle->data;
    if (connection->needs_input && connection->awake_until) {
        uint64_t now = uv_hrtime();
        connection->awake_until = now < connection->awake_until ? connection->awake_until : 0;
        if (connection->awake_until &&
            (!connection->mailbox || mailbox_is_open(connection->mailbox))) {
            if (now - connection->owner->last_yield > YIELD_NANOSECONDS && sched_yield() == 0)
                connection->owner->last_yield = uv_hrtime();
            return;
        }
        if (connection->mailbox)
            receive(connection);
    }
    advance(connection);
}

static void advance(struct connection *connection) {
    run_requests(connection);
    bool owes_replies = session_owes_replies(&connection->session);
    if (connection->refused && !connection->has_sent_error && !owes_replies) {
        struct envelope unanswerable = {.number = connection->session.envelope.number};
        session_answer(&connection->session, unanswerable, NULL, NULL, &connection->input_error);
        connection->has_sent_error = true;
    }
    send_or_hold(connection);
    charge_buffers(connection);
    if (connection->session.busy)
        start_tick(connection->owner);
    if (connection->needs_input && connection->ended && !owes_replies &&
        unsent_bytes(connection) == 0) {
        close_connection(connection);
        return;
    }
    if (connection->needs_input ? connection->awake_until != 0 : may_start_request(connection))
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

void connection_cut_off(struct connection *connection) {
    if (connection->output_closed || uv_is_closing((uv_handle_t *)&connection->poll))
        return;
    if (connection->is_extra && !connection->session.busy) {
        connection->refused = true;
        advance(connection);
    }
    hang_up(connection);
    on_session_idle(&connection->session);
}

static void read_peer(struct connection *connection) {
    struct sockaddr_un address = {0};
    char *peer = connection->session.activity.peer;
    getpeername(connection->socket, (struct sockaddr *)&address, &(socklen_t){sizeof address - 1});
    if (address.sun_path[0] == '\0')
        memcpy(peer, address.sun_path + 1, sizeof connection->session.activity.peer - 1);
}

static bool admit(struct connection *connection, struct error *error) {
    struct shared_state *shared = connection->owner->shared;
    struct user *user = connection->session.user;
    size_t capacity = connection->owner->capacity;
    if (shared->store.keeps_reserve &&
        fair_share(capacity, (size_t)shared->connections, (size_t)user->connections, true) == 0)
        return FAIL(error, ERROR_LIMIT,
                    "past the user's share of the daemon's %zu connections, since the rest is kept "
                    "for other users",
                    capacity);
    if (user->connections >= SPARED_CONNECTIONS && !user_has_room(user, sizeof *connection, error))
        return false;
    if (!quota_take_one(&user->connections, shared->store.quotas.connections, "connections", error))
        return false;
    shared->connections++;
    return true;
}

/* No limit may refuse a cancel, so a new connection always gets in, and an old one may have to go.
 */
static void make_extra(struct connection *connection) {
    struct connection *oldest = NULL;
    int count = 0;
    for (struct session *session = connection->owner->shared->sessions; session;
         session = session->next) {
        struct connection *other = (struct connection *)session;
        if (session->user == connection->session.user && other->is_extra && !other->output_closed &&
            count++ == 0)
            oldest = other;
    }
    if (count >= MAX_EXTRA_CONNECTIONS)
        connection_cut_off(oldest);
    connection->is_extra = true;
    start_tick(connection->owner);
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
    struct connection *connection = or_no_memory(malloc(sizeof *connection), error);
    if (!connection)
        return false;
    *connection = (struct connection){.owner = connections, .socket = socket, .needs_input = true};
    if (!init_connection(connection, error)) {
        free(connection);
        return false;
    }
    read_peer(connection);
    if (!admit(connection, &connection->input_error))
        make_extra(connection);
    DL_APPEND(connections->shared->sessions, &connection->session);
    charge_buffers(connection);
    watch(connection);
    return true;
}

void connections_stop(struct connections *connections) {
    connections->stopping = true;
    connections->stop_start = uv_now(connections->loop);
    uv_timer_start(&connections->tick, connections->on_tick, 0, 0);
    for (struct session *session = connections->shared->sessions; session;
         session = session->next) {
        struct connection *connection = (struct connection *)session;
        if (uv_is_closing((uv_handle_t *)&connection->poll))
            continue;
        session->activity.is_unwanted = true;
        shutdown(connection->socket, SHUT_RD);
        uv_idle_start(&connection->next_turn, on_next_turn);
    }
}
