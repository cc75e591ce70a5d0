/* The envelope of msgpack-RPC: opens requests and notifications, and packs what answers them. */
#include "daemon/exec/session.h"

#include <errno.h>
#include <msgpack/unpack_define.h>

#include "daemon/exec/cancel.h"
#include "daemon/exec/naming.h"
#include "daemon/methods/methods.h"

enum { ZONE_BYTES = 4 << 10 }; /* a usual request unpacks without allocating */

void shared_note_error(struct shared_state *shared, int device, const struct error *error) {
    if (error->kind != ERROR_DEVICE || shared->loss.kind != ERROR_NONE)
        return;
    error_set(&shared->loss, ERROR_DEVICE, "%s is lost: %s",
              devices_name(shared->store.devices, device), error->message);
    shared->on_loss(shared);
}

bool session_init(struct session *session, struct shared_state *shared,
                  struct credentials credentials, void (*on_idle)(struct session *session),
                  struct error *error) {
    if (!msgpack_zone_init(&session->zone, ZONE_BYTES)) {
        credentials_release(&credentials);
        error_set_no_host_memory(error);
        return false;
    }
    session->user = store_user(&shared->store, credentials.user, error);
    if (!session->user) {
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

bool session_oversees(const struct session *session, const struct user *user) {
    return user == session->user || session->credentials.is_administrator;
}

struct names *session_names(struct session *session, struct text name) {
    return name.start[0] == '_' ? &session->own_names : &session->user->names;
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
    const struct method *method =
        method_find((struct text){call[0].via.str.ptr, call[0].via.str.size}, error);
    if (!method)
        return false;
    request->method = method->name;
    if (!request_check_wanted(request, error))
        return false;
    const msgpack_object_array *params = &call[1].via.array;
    if (params->size > 1 || (params->size == 1 && params->ptr->type != MSGPACK_OBJECT_MAP))
        return FAIL(error, ERROR_INVALID, "params must hold one map of named fields");
    msgpack_object_map map = params->size ? params->ptr->via.map : (msgpack_object_map){0};
    /* Only a scatter can join the session's riders. Any other request must see them done. */
    if (request->session->batched && method->handler != handle_scatter)
        return batching_await_drained(request, dispatch, error);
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
    session->request = (struct request){.session = session, .state = state};
    session->request.descriptor = descriptor;
    session->busy = session->is_starting = true;
    request_start(&session->request, first);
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

void pack_error_notification(msgpack_packer *packer, const struct error *error,
                             uint64_t message_number) {
    msgpack_pack_array(packer, 3);
    msgpack_pack_int(packer, MESSAGE_NOTIFICATION);
    pack_string(packer, "error");
    msgpack_pack_array(packer, 1);
    msgpack_pack_map(packer, 3);
    pack_string_field(packer, "kind", error_kind_names[error->kind]);
    pack_string_field(packer, "message", error->message);
    pack_integer_field(packer, "request", (int64_t)message_number);
}

void session_notify(struct session *session, const struct error *error) {
    session_answer(session, (struct envelope){.number = session->envelope.number}, NULL, error);
}

static void pack_reply(struct session *session, uint64_t id, answer_function *answer,
                       const struct error *error) {
    msgpack_packer *packer = &session->output.packer;
    msgpack_pack_array(packer, 4);
    msgpack_pack_int(packer, MESSAGE_REPLY);
    msgpack_pack_uint64(packer, id);
    if (error) {
        msgpack_pack_array(packer, 2);
        pack_string(packer, error_kind_names[error->kind]);
        pack_string(packer, error->message);
    } else {
        msgpack_pack_nil(packer);
    }
    if (!error && answer)
        answer(&session->request, packer);
    else
        msgpack_pack_nil(packer);
}

void session_answer(struct session *session, struct envelope envelope, answer_function *answer,
                    const struct error *error) {
    static const struct error unsent = {
        ERROR_NO_MEMORY, "the request was done, but the daemon has no memory for its result"};
    struct writer *output = &session->output;
    if (session->outcome) {
        *session->outcome = error ? *error : (struct error){ERROR_NONE};
        return;
    }
    session->shared->errors += error != NULL;
    if (error && !envelope.wants_reply)
        pack_error_notification(&output->packer, error, envelope.number);
    if (!envelope.wants_reply || output->failed)
        return;
    size_t start = output->buffer.size;
    pack_reply(session, envelope.id, answer, error);
    if (output->failed && !error) {
        output->buffer.size = start;
        output->failed = false;
        pack_reply(session, envelope.id, NULL, &unsent);
    }
}

void session_continue(struct session *session) {
    msgpack_zone_clear(&session->zone);
    session->envelope.number++;
    session->busy = false;
    if (!session->is_starting)
        session->on_idle(session);
}
