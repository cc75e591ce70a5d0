/* The listening socket on the loop. */
#include "daemon/transport/server.h"

#include <unistd.h>

#include "daemon/core/log.h"
#include "daemon/transport/deadlines.h"

enum { ACCEPTS_PER_TURN = 64, RETRY_MILLISECONDS = 50 };

static void on_readable(uv_poll_t *poll, int status, int events);

static void on_retry(uv_timer_t *timer) {
    server_start(timer->data);
}

/* Out of descriptors or memory, the socket stays readable. Clients wait in its backlog. */
static void pause_accepting(struct server *server) {
    if (!server->starved)
        log_event(LOG_WARNING, "accept-paused", "new connections must wait: %s", strerror(errno));
    server->starved = true;
    uv_poll_stop(&server->poll);
    uv_timer_start(&server->retry, on_retry, RETRY_MILLISECONDS, 0);
}

static void on_readable(uv_poll_t *poll, int status, int events) {
    (void)status;
    (void)events;
    struct server *server = poll->data;
    struct store *store = &server->connections.shared->store;
    if (!store->keeps_reserve && !server->is_private && socket_file_is_shared(&server->file))
        store_keep_reserve(store);
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        struct error error;
        int socket = accept4(server->file.socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (socket >= 0) {
            if (!connection_open(&server->connections, socket, &error))
                rejections_add(&server->rejections, socket, &error);
        } else if (errno == EAGAIN) {
            server->starved = false;
            return;
        } else if (errno != EINTR && errno != ECONNABORTED) {
            pause_accepting(server);
            return;
        }
    }
}

static void on_tick_closed(uv_handle_t *tick) {
    struct server *server = tick->data;
    server->on_stopped(server);
}

static void check_stopped(struct connections *connections) {
    struct server *server = (struct server *)connections;
    if (server->open_handles == 0 && !connections->shared->sessions)
        uv_close((uv_handle_t *)&connections->tick, on_tick_closed);
}

static void close_socket(struct server *server) {
    socket_file_remove(&server->file);
    close(server->file.socket);
}

bool server_open(struct server *server, uv_loop_t *loop, const struct socket_file *file,
                 struct shared_state *shared, void (*on_stopped)(struct server *server),
                 struct error *error) {
    *server =
        (struct server){.connections = {loop, shared, check_stopped, .on_tick = deadlines_tick},
                        .file = *file,
                        .on_stopped = on_stopped};
    int status = uv_poll_init(loop, &server->poll, server->file.socket);
    if (status < 0) {
        close_socket(server);
        return FAIL(error, ERROR_NO_MEMORY, "cannot poll the socket: %s", uv_strerror(status));
    }
    rejections_open(&server->rejections, loop);
    uv_timer_init(loop, &server->retry);
    uv_timer_init(loop, &server->connections.tick);
    server->connections.tick.data = server;
    server->poll.data = server->retry.data = server;
    server->open_handles = 2;
    return true;
}

void server_start(struct server *server) {
    uv_poll_start(&server->poll, UV_READABLE, on_readable);
}

static void on_handle_closed(uv_handle_t *handle) {
    struct server *server = handle->data;
    server->open_handles--;
    check_stopped(&server->connections);
}

void server_stop(struct server *server) {
    if (server->stopping)
        return;
    server->stopping = true;
    uv_close((uv_handle_t *)&server->poll, on_handle_closed);
    uv_close((uv_handle_t *)&server->retry, on_handle_closed);
    rejections_close(&server->rejections);
    close_socket(server);
    connections_stop(&server->connections);
}
