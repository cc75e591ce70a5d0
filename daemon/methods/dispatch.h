/* Opens sessions, and starts each message as a request of its method. */
#pragma once

#include "daemon/exec/session.h"

/* Takes a zeroed session, which must not move afterwards, and the credentials, even on failure. */
bool session_init(struct session *session, struct shared_state *shared,
                  struct credentials credentials, void (*on_idle)(struct session *session),
                  struct error *error);

/* For a session that is not busy, and owes no replies. */
void session_release(struct session *session);

/* Takes the message that unscanned input starts with, if it repeats a small scatter. Returns its
 * length, or else 0. */
size_t session_accept_known(struct session *session, const uint8_t *input, size_t length);

/* Starts the request in a scanned frame, whose bytes must stay while the session is busy. The
 * request may take `*descriptor`, leaving -1. Fails only if the frame is not msgpack-RPC. */
bool session_accept(struct session *session, const uint8_t *frame, size_t length, int *descriptor,
                    struct error *error);

/* Starts a request of the daemon's own, whose first continuation finds `state` in it. */
void session_start(struct session *session, continuation *first, void *state);
