/* A connection as requests see it: replies out, and what it owns. It runs one request at a time,
 * apart from those that are batched or streamed, and knows no socket. */
#pragma once

#include "daemon/exec/state.h"

/* Takes note of an error from a device's queue, which may mean that the device is lost. */
void shared_note_error(struct shared_state *shared, int device, const struct error *error);

void pack_error_notification(msgpack_packer *packer, const struct error *error,
                             uint64_t message_number);

/* Whether it has batched or streamed requests to answer. */
static inline bool session_owes_replies(const struct session *session) {
    return session->batched > 0 || session->streamed;
}
/* Whether the session may see what that user has and does. */
bool session_oversees(const struct session *session, const struct user *user);
/* `error` is NULL for success, and `answer` for a result of nil. */
void session_answer(struct session *session, struct envelope envelope, answer_function *answer,
                    const struct request *request, const struct error *error);
void session_continue(struct session *session);
