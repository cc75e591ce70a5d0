/* The envelope of msgpack-RPC: packs what answers requests and notifications. */
#include "daemon/exec/session.h"

void shared_note_error(struct shared_state *shared, int device, const struct error *error) {
    if (error->kind != ERROR_DEVICE || shared->loss.kind != ERROR_NONE)
        return;
    error_set(&shared->loss, ERROR_DEVICE, "%s is lost: %s",
              devices_name(shared->store.devices, device), error->message);
    shared->on_loss(shared);
}

bool session_oversees(const struct session *session, const struct user *user) {
    return user == session->user || session->credentials.is_administrator;
}

void pack_error_notification(msgpack_packer *packer, const struct error *error,
                             uint64_t message_number) {
    msgpack_pack_array(packer, 3);
    msgpack_pack_int(packer, MESSAGE_NOTIFICATION);
    pack_array_field(packer, "error", 1);
    msgpack_pack_map(packer, 3);
    pack_string_field(packer, "kind", error_kind_names[error->kind]);
    pack_string_field(packer, "message", error->message);
    pack_integer_field(packer, "request", (int64_t)message_number);
}

static void pack_reply(struct session *session, uint64_t id, answer_function *answer,
                       const struct request *request, const struct error *error) {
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
        answer(request, packer);
    else
        msgpack_pack_nil(packer);
}

void session_answer(struct session *session, struct envelope envelope, answer_function *answer,
                    const struct request *request, const struct error *error) {
    static const struct error unsent = {
        ERROR_NO_MEMORY, "the request was done, but the daemon has no memory for its result"};
    struct writer *output = &session->output;
    if (session->outcome) {
        *session->outcome = error ? *error : (struct error){.kind = ERROR_NONE};
        return;
    }
    session->shared->errors += error != NULL;
    if (error && !envelope.wants_reply)
        pack_error_notification(&output->packer, error, envelope.number);
    if (!envelope.wants_reply || output->failed)
        return;
    size_t start = output->buffer.size;
    pack_reply(session, envelope.id, answer, request, error);
    if (output->failed && !error) {
        output->buffer.size = start;
        output->failed = false;
        pack_reply(session, envelope.id, NULL, NULL, &unsent);
    }
}

void session_continue(struct session *session) {
    msgpack_zone_clear(&session->zone);
    session->envelope.number++;
    session->busy = false;
    if (!session->is_starting)
        session->on_idle(session);
}
