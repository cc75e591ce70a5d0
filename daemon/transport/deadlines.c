/* Looks over the connections at each tick. */
#include "daemon/transport/deadlines.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "daemon/exec/cancel.h"
#include "daemon/exec/lookahead.h"

/* For a client to read its replies during a stop, for a write in place to end at the end of one,
 * and for an extra connection. */
enum { GRACE_MILLISECONDS = 2000 };

/* A client that has only stopped sending is no hang-up. */
static bool has_hung_up(const struct connection *connection) {
    struct pollfd watch = {.fd = connection->socket};
    return poll(&watch, 1, 0) > 0 && watch.revents & POLLHUP;
}

/* No more can arrive, so what follows the present frame is in the inbox and in the socket. */
static bool feeds_later_write(const struct connection *connection) {
    const struct inbox *inbox = &connection->inbox;
    size_t held = inbox_held(inbox) - inbox->scan.length;
    int unread = 0;
    uint8_t *later = ioctl(connection->socket, FIONREAD, &unread) == 0
                         ? malloc(held + (size_t)unread + 1)
                         : NULL;
    if (!later)
        return true;
    memcpy(later, inbox->bytes + inbox->end - held, held);
    bool feeds = (unread > 0 &&
                  recv(connection->socket, later + held, (size_t)unread, MSG_PEEK) != unread) ||
                 request_feeds_later_write(connection->session.request,
                                           (struct message_bytes){later, held + (size_t)unread});
    free(later);
    return feeds;
}

static bool is_needless(struct connection *connection) {
    struct activity *activity = &connection->session.activity;
    const struct request *request = connection->session.request;
    activity->is_unwanted = activity->is_unwanted || has_hung_up(connection);
    if (!activity->is_unwanted || connection->needed_id == activity->id)
        return false;
    if (request_is_read(request))
        return true;
    if (!request_writes_only_own_names(request))
        return false;
    if (feeds_later_write(connection))
        connection->needed_id = activity->id;
    return connection->needed_id != activity->id;
}

/* A reader that writes its own arrays meanwhile is forced, or it could freeze the owner that way.
 */
static void serve_owner(struct connection *connection) {
    struct request *reader = request_blocking_reader(connection->session.request);
    int seconds = connection->owner->owner_wait_seconds;
    if (!reader || seconds == 0)
        return;
    connection->owner_wait_milliseconds += TICK_MILLISECONDS;
    while (reader && connection->owner_wait_milliseconds / 1000 >= seconds &&
           request_cancel(reader, CANCELLED_BY_OWNER, true))
        reader = request_blocking_reader(connection->session.request);
}

/* Returns whether it needs another look. */
static bool look_over(struct connection *connection, bool forces) {
    const struct connections *owner = connection->owner;
    struct session *session = &connection->session;
    bool is_timed = connection->is_extra || (owner->stopping && connection->blocked);
    if (is_timed && (connection->blocked_milliseconds += TICK_MILLISECONDS) > GRACE_MILLISECONDS)
        connection_cut_off(connection);
    if (!session->busy)
        return is_timed;
    if (is_needless(connection))
        request_cancel(session->request, CANCELLED_UNWANTED, true);
    else if (owner->is_overdue)
        request_cancel(session->request, CANCELLED_BY_STOP, forces);
    else
        serve_owner(connection);
    return true;
}

void deadlines_tick(uv_timer_t *tick) {
    struct connections *connections = tick->data;
    uint64_t end = connections->stop_start + (uint64_t)connections->stop_seconds * 1000,
             now = uv_now(tick->loop);
    bool falls_overdue = connections->stopping && now >= end && !connections->is_overdue;
    connections->is_overdue |= falls_overdue;
    bool goes_on = connections->stopping;
    uv_timer_stop(tick); /* a request that starts meanwhile starts it again */
    for (struct session *session = connections->shared->sessions; session; session = session->next)
        goes_on |= look_over((struct connection *)session, now >= end + GRACE_MILLISECONDS);
    if (falls_overdue && connections->shared->sessions)
        connections->on_overdue();
    if (goes_on)
        uv_timer_start(tick, deadlines_tick, TICK_MILLISECONDS, 0);
}
