/* Opens the envelope of msgpack-RPC. */
#include "daemon/methods/dispatch.h"

#include <errno.h>
#include <msgpack/unpack_define.h>

#include "daemon/exec/batching.h"
#include "daemon/exec/calls.h"
#include "daemon/exec/cancellation.h"
#include "daemon/exec/trace.h"
#include "daemon/methods/methods.h"

enum { MAX_ENVELOPE_BYTES = 5 + 9 + 9 };
enum { ZONE_BYTES = 4 << 10 }; /* a usual request unpacks without allocating */

bool session_init(struct session *session, struct shared_state *shared,
                  struct credentials credentials, void (*on_idle)(struct session *session),
                  struct error *error) {
    session->user = store_user(&shared->store, credentials.user, error);
    session->request = session->user ? calloc(1, sizeof *session->request) : NULL;
    if (!session->request || !msgpack_zone_init(&session->zone, ZONE_BYTES)) {
        free(session->request);
        free(credentials.groups);
        error_set_no_host_memory(error);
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
    free(session->spare);
    names_release(&session->own_names);
    attachments_release(&session->attachments);
    writer_release(&session->output);
    msgpack_zone_destroy(&session->zone);
    free(session->credentials.groups);
}

/* Sets the session's envelope and call, if the frame starts as msgpack-RPC does. */
static bool open_envelope(struct session *session, struct message_bytes frame) {
    msgpack_object items, type, id = {MSGPACK_OBJECT_POSITIVE_INTEGER, .via.u64 = 0};
    size_t used = unpack_header(frame.start, &items);
    if (items.type != MSGPACK_OBJECT_ARRAY || items.via.array.size < 3 || items.via.array.size > 4)
        return false;
    bool wants_reply = items.via.array.size == 4;
    used += unpack_header(frame.start + used, &type);
    if (type.type != MSGPACK_OBJECT_POSITIVE_INTEGER ||
        type.via.u64 != (wants_reply ? MESSAGE_REQUEST : MESSAGE_NOTIFICATION))
        return false;
    used += wants_reply ? unpack_header(frame.start + used, &id) : 0;
    session->envelope = (struct envelope){wants_reply, id.via.u64, session->envelope.number};
    session->call = (struct message_bytes){frame.start + used, frame.length - used};
    return id.type == MSGPACK_OBJECT_POSITIVE_INTEGER;
}

static bool read_params(struct request *request, const msgpack_object_array *params,
                        struct error *error) {
    if (params->size > 1 || (params->size == 1 && params->ptr->type != MSGPACK_OBJECT_MAP))
        return FAIL(error, ERROR_INVALID, "params must hold one map of named fields");
    struct fields *fields = ARENA_NEW(&request->arena, struct fields, error);
    if (!fields ||
        !fields_read(params->size ? &params->ptr->via.map : &(msgpack_object_map){0},
                     request->method->required, request->method->optional, fields, error))
        return false;
    request->fields = fields;
    return true;
}

/* The first continuation of every request. Unless the cache has its call, `state` does. */
static bool dispatch(struct request *request, struct error *error) {
    const struct error *loss = &request->session->shared->loss;
    if (loss->kind != ERROR_NONE) {
        *error = *loss;
        return false;
    }
    const msgpack_object *call = request->state;
    if (!request->method)
        request->method = method_find(text_in(call), error);
    if (!request->method || !request_check_wanted(request, error))
        return false;
    /* Only a scatter can join the session's batched requests, and only it or an eval can follow its
     * streamed ones. Any other request must see them done. */
    continuation *handler = request->method->handler;
    request->answer = request->method->answer;
    request->may_stream = request->method->kind == METHOD_STREAMS;
    if ((request->session->batched && handler != handle_scatter) ||
        (request->session->streamed && !request->may_stream))
        return request_await_drained(request, dispatch, error);
    if (request->call)
        return handler(request, error);
    return read_params(request, &call[1].via.array, error) && naming_await_logins(request, error);
}

/* msgpack-c has one result for too little memory and for too much nesting. */
static bool unpack_frame(struct session *session, struct message_bytes frame,
                         msgpack_object *message, struct error *error) {
    errno = 0;
    if (msgpack_unpack((const char *)frame.start, frame.length, NULL, &session->zone, message) ==
        MSGPACK_UNPACK_SUCCESS)
        return true;
    if (errno != ENOMEM)
        return FAIL(error, ERROR_LIMIT, "the message is nested past the limit of %d",
                    MSGPACK_EMBED_STACK_SIZE);
    error_set_no_host_memory(error);
    return false;
}

static void start_request(struct session *session, continuation *first, void *state,
                          struct call *known, int *descriptor) {
    struct request *request = request_begin(session);
    request->state = state;
    request->descriptor = descriptor;
    if (known)
        call_apply(known, request);
    session->busy = session->is_starting = true;
    request_run(request, first);
    session->is_starting = false;
}

void session_start(struct session *session, continuation *first, void *state) {
    start_request(session, first, state, NULL, NULL);
}

size_t session_foresee(struct session *session, struct message_bytes input) {
    session->known = input.length >= MAX_ENVELOPE_BYTES && open_envelope(session, input)
                         ? call_find(session)
                         : NULL;
    return session->known ? (size_t)(session->call.start - input.start) + session->known->length
                          : 0;
}

bool session_accept(struct session *session, struct message_bytes frame, int *descriptor,
                    struct error *error) {
    bool is_rpc = session->known || open_envelope(session, frame);
    if (is_rpc && !session->known) {
        session->call_hash = call_hash(session);
        session->known = call_find(session);
    }
    struct call *known = session->known;
    msgpack_object message, *call = NULL;
    if (!known) {
        if (!unpack_frame(session, frame, &message, error))
            return false;
        call = is_rpc ? message.via.array.ptr + message.via.array.size - 2 : NULL;
        if (!call || call[0].type != MSGPACK_OBJECT_STR || call[1].type != MSGPACK_OBJECT_ARRAY)
            return FAIL(error, ERROR_INVALID,
                        "not msgpack-RPC: expected [0, id, method, params] or [2, method, params]");
    }
    session->user->requests++;
    session->shared->requests++;
    if (known && batching_repeat(session, known))
        session->envelope.number++;
    else
        start_request(session, dispatch, call, known, descriptor);
    return true;
}
