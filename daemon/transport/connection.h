/* One client's socket: feeds its session with frames, and sends what the session answers. */
#pragma once

#include "daemon/exec/session.h"

/* Set the first four members, and zero the last. */
struct connections {
    uv_loop_t *loop;
    struct shared_state *shared;
    void (*on_closed)(struct connections *connections); /* after each one has left the list */
    void (*on_sent)(struct connections *connections);   /* after replies have gone out */
    struct connection *list;
};

/* Takes the non-blocking socket, unless it fails. */
bool connection_open(struct connections *connections, int socket, struct error *error);
/* Lets no client send more. Each connection closes once it has run what was sent. */
void connections_stop(struct connections *connections);
