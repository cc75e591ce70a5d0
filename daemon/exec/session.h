/* A connection as requests see it: messages in, replies out, and what it owns. It runs one request
 * at a time, apart from those that ride in batches, and knows no socket. */
#pragma once

#include "daemon/exec/attachments.h"
#include "daemon/exec/batching.h"
#include "daemon/exec/shortcuts.h"
#include "daemon/exec/trace.h"
#include "daemon/persist/fd_store.h"

/* What all sessions share. */
struct shared_state {
    struct store store;
    struct fd_store fd_store;
    struct directory directory;
    struct pinning pinning;
    struct tracers tracers;
    struct batching batching;
    uint64_t start; /* as uv_hrtime */
    int64_t connections, requests, errors;
    int64_t last_session_number;
    struct session *sessions; /* of clients, the oldest first */
    int64_t cancelled_writes; /* by the stop */
    struct error loss;        /* of a device; from then on it is the answer to every request */
    void (*on_loss)(struct shared_state *shared);
};

/* Takes note of an error from a device's queue, which may mean that the device is lost. */
void shared_note_error(struct shared_state *shared, int device, const struct error *error);

/* How a message is answered. */
struct envelope {
    bool wants_reply;
    uint64_t id;
    uint64_t number; /* among the connection's messages */
};

/* What `jobs`, `cancel` and the session's connection tell one another. */
struct activity {
    char peer[32];    /* the abstract address of the client's socket; empty for none */
    bool is_unwanted; /* the client has gone or the daemon is stopping, so no read is run */
    uint64_t cancelled_messages; /* those with lower numbers */
    bool cancels_input;          /* all that has arrived when the present request ends */

    /* Of the present message. */
    int64_t id;
    uint64_t start_milliseconds; /* as uv_now */
    enum cancellation cancels_message;
};

struct session {
    struct shared_state *shared;
    int64_t number;
    struct credentials credentials;
    struct user *user;
    struct tracer *tracer; /* while it traces */
    struct names own_names;
    struct attachments attachments;
    struct activity activity;
    struct session *prev, *next;
    struct writer output; /* the owner sends and empties it; `failed` means that a reply is lost */

    struct error *outcome; /* if set, it is given each request's, in place of an answer */

    bool busy;
    /* Called when a request ends that had left the session busy, or had ridden in a batch. */
    void (*on_idle)(struct session *session);

    struct shortcuts shortcuts;
    int batched, batch_device;
    bool was_answered; /* by the batch that is ending */
    struct session *next_answered;

    /* Of the present message. */
    struct message_bytes frame;
    struct envelope envelope;
    bool is_starting;
    msgpack_zone zone;
    struct request request;
};

/* Takes a zeroed session, which must not move afterwards, and the credentials, even on failure. */
bool session_init(struct session *session, struct shared_state *shared,
                  struct credentials credentials, void (*on_idle)(struct session *session),
                  struct error *error);
/* For a session that is not busy, and has nothing in a batch. */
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
/* Sends an error notification about the present message. */
void session_notify(struct session *session, const struct error *error);
void pack_error_notification(msgpack_packer *packer, const struct error *error,
                             uint64_t message_number);

/* The rest is for requests. */
/* Whether the session may see what that user has and does. */
bool session_oversees(const struct session *session, const struct user *user);
struct names *session_names(struct session *session, struct text name);
/* `error` is NULL for success, and `answer` for a result of nil. */
void session_answer(struct session *session, struct envelope envelope, answer_function *answer,
                    const struct error *error);
void session_continue(struct session *session);
