/* Tells a client why it cannot have a connection. Its socket stays open for a moment, or else the
 * client's first write would fail before it had read the reason. */
#pragma once

#include <uv.h>

#include "proto/error.h"

enum { LINGERING_SOCKETS = 16 };

struct rejections {
    int sockets[LINGERING_SOCKETS]; /* the oldest first */
    int count;
    uv_timer_t timer;
};

void rejections_open(struct rejections *rejections, uv_loop_t *loop);
/* Takes the socket. */
void rejections_add(struct rejections *rejections, int socket, const struct error *reason);
/* The loop must run on. */
void rejections_close(struct rejections *rejections);
