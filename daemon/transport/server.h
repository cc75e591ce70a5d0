/* Accepts connections until it is stopped. */
#pragma once

#include "daemon/transport/connection.h"
#include "daemon/transport/rejections.h"
#include "daemon/transport/socket_file.h"

struct server {
    struct connections connections; /* first, for its callback */
    struct socket_file file;
    struct rejections rejections;
    uv_poll_t poll;
    uv_timer_t retry;
    bool starved, stopping;
    bool is_private; /* whatever its socket's mode, since its folder is */
    int open_handles;
    void (*on_stopped)(struct server *server);
};

/* Takes the socket, even on failure. Its clients wait until `server_start`. */
bool server_open(struct server *server, uv_loop_t *loop, const struct socket_file *file,
                 struct shared_state *shared, void (*on_stopped)(struct server *server),
                 struct error *error);
void server_start(struct server *server);
/* Removes the socket. `on_stopped` follows from the loop, once every connection has closed. */
void server_stop(struct server *server);
