/* Opens sessions, and starts each message as a request of its method. */
#pragma once

#include "daemon/exec/session.h"

/* Takes a zeroed session, which must not move afterwards, and the credentials, even on failure. */
bool session_init(struct session *session, struct shared_state *shared,
                  struct credentials credentials, void (*on_idle)(struct session *session),
                  struct error *error);

/* For a session that is not busy, and owes no replies. */
void session_release(struct session *session);

/* Comes first for each message. Returns its length if it is whole and repeats the last one's call,
 * so that it needs no scan; or else 0. */
size_t session_foresee(struct session *session, struct message_bytes input);

/* Starts the request in a whole frame, whose bytes must stay while the session is busy. The
 * request may take `*descriptor`, leaving -1. Fails only if the frame is not msgpack-RPC. */
bool session_accept(struct session *session, struct message_bytes frame, int *descriptor,
                    struct error *error);

/* Starts a request of the daemon's own, whose first continuation finds `state` in it. */
void session_start(struct session *session, continuation *first, void *state);
