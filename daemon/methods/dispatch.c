/* Opens the envelope of msgpack-RPC. */
#include "daemon/methods/dispatch.h"

#include <errno.h>
#include <msgpack/unpack_define.h>

#include "daemon/exec/cancellation.h"
#include "daemon/exec/shortcuts.h"
#include "daemon/exec/trace.h"
#include "daemon/methods/methods.h"

enum { ZONE_BYTES = 4 << 10 }; /* a usual request unpacks without allocating */

bool session_init(struct session *session, struct shared_state *shared,
                  struct credentials credentials, void (*on_idle)(struct session *session),
                  struct error *error) {
    if (!msgpack_zone_init(&session->zone, ZONE_BYTES)) {
        credentials_release(&credentials);
        error_set_no_host_memory(error);
        return false;
    }
    session->user = store_user(&shared->store, credentials.user, error);
    session->request =
        session->user ? or_no_memory(calloc(1, sizeof *session->request), error) : NULL;
    if (!session->request) {
        credentials_release(&credentials);
        msgpack_zone_destroy(&session->zone);
        return false;
    }
    session->shared = shared;
    session->number = ++shared->last_session_number;
    session->credentials = credentials;
    session->own_names = (struct names){.store = &shared->store, .owner = session->user};
    session->attachments.pinning = &shared->pinning;
    session->attachments.account = &session->user->account;
    session->on_idle = on_idle;
    writer_init(&session->output);
    return true;
}

void session_release(struct session *session) {
    trace_stop(session);
    free(session->request);
    shortcuts_release(&session->shortcuts);
    names_release(&session->own_names);
    attachments_release(&session->attachments);
    writer_release(&session->output);
    msgpack_zone_destroy(&session->zone);
    credentials_release(&session->credentials);
}

static void count_request(struct session *session) {
    session->user->requests++;
    session->shared->requests++;
}

static bool is_number(const msgpack_object *object) {
    return object->type == MSGPACK_OBJECT_POSITIVE_INTEGER;
}

/* Returns the message's last two items, the method's name and its params. */
static const msgpack_object *open_envelope(struct session *session, const msgpack_object *message) {
    if (message->type != MSGPACK_OBJECT_ARRAY)
        return NULL;
    const msgpack_object *items = message->via.array.ptr;
    uint32_t count = message->via.array.size;
    session->envelope.wants_reply = count == 4;
    if (count < 3 || count > 4 || !is_number(&items[0]) ||
        items[0].via.u64 !=
            (session->envelope.wants_reply ? MESSAGE_REQUEST : MESSAGE_NOTIFICATION))
        return NULL;
    if (session->envelope.wants_reply && !is_number(&items[1]))
        return NULL;
    session->envelope.id = session->envelope.wants_reply ? items[1].via.u64 : 0;
    const msgpack_object *call = &items[count - 2];
    return call[0].type == MSGPACK_OBJECT_STR && call[1].type == MSGPACK_OBJECT_ARRAY ? call : NULL;
}

/* The first continuation of every request. `state` holds the call. */
static bool dispatch(struct request *request, struct error *error) {
    const struct error *loss = &request->session->shared->loss;
    if (loss->kind != ERROR_NONE) {
        *error = *loss;
        return false;
    }
    const msgpack_object *call = request->state;
    const struct method *method = method_find(text_in(call), error);
    if (!method)
        return false;
    request->method = method->name;
    if (!request_check_wanted(request, error))
        return false;
    const msgpack_object_array *params = &call[1].via.array;
    if (params->size > 1 || (params->size == 1 && params->ptr->type != MSGPACK_OBJECT_MAP))
        return FAIL(error, ERROR_INVALID, "params must hold one map of named fields");
    msgpack_object_map map = params->size ? params->ptr->via.map : (msgpack_object_map){0};
    /* Only a scatter can join the session's batched requests, and only it or an eval can follow its
     * streamed ones. Any other request must see them done. */
    bool is_scatter = method->handler == handle_scatter;
    request->may_stream = is_scatter || method->handler == handle_eval;
    if ((request->session->batched && !is_scatter) ||
        (request->session->streamed && !request->may_stream))
        return request_await_drained(request, dispatch, error);
    return fields_read(&map, method->required, method->optional, &request->fields, error) &&
           naming_await_logins(request, method->handler, error);
}

/* msgpack-c has one result for too little memory and for too much nesting. */
static bool unpack_frame(struct session *session, msgpack_object *message, struct error *error) {
    errno = 0;
    if (msgpack_unpack((const char *)session->frame.start, session->frame.length, NULL,
                       &session->zone, message) == MSGPACK_UNPACK_SUCCESS)
        return true;
    if (errno != ENOMEM)
        return FAIL(error, ERROR_LIMIT, "the message is nested past the limit of %d",
                    MSGPACK_EMBED_STACK_SIZE);
    error_set_no_host_memory(error);
    return false;
}

size_t session_accept_known(struct session *session, const uint8_t *input, size_t length) {
    size_t taken = shortcuts_take(session, (struct message_bytes){input, length});
    if (taken) {
        count_request(session);
        session->envelope.number++;
    }
    return taken;
}

static void start_request(struct session *session, continuation *first, void *state,
                          int *descriptor) {
    *session->request = (struct request){session, session->envelope, .state = state};
    session->request->descriptor = descriptor;
    session->request->start = trace_now(session->shared);
    session->busy = session->is_starting = true;
    request_run(session->request, first);
    session->is_starting = false;
}

void session_start(struct session *session, continuation *first, void *state) {
    start_request(session, first, state, NULL);
}

bool session_accept(struct session *session, const uint8_t *frame, size_t length, int *descriptor,
                    struct error *error) {
    session->frame = (struct message_bytes){frame, length};
    msgpack_object message;
    if (!unpack_frame(session, &message, error))
        return false;
    const msgpack_object *call = open_envelope(session, &message);
    if (!call)
        return FAIL(error, ERROR_INVALID,
                    "not msgpack-RPC: expected [0, id, method, params] or [2, method, params]");
    count_request(session);
    start_request(session, dispatch, (void *)call, descriptor);
    return true;
}
