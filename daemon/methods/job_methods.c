/* The methods about other connections' present requests: jobs and cancel. */
#include <ctype.h>
#include <inttypes.h>

#include "daemon/exec/cancel.h"
#include "daemon/methods/methods.h"

enum { SHOWN_TEXT_BYTES = 200 };

/* A client's bytes need not be UTF-8, which a reply's must. */
static void pack_job_text(msgpack_packer *packer, const struct fields *fields) {
    static const enum field parts[] = {FIELD_OP,   FIELD_TARGET, FIELD_VALUES,
                                       FIELD_TEXT, FIELD_EXPR,   FIELD_NAME};
    char shown[SHOWN_TEXT_BYTES];
    size_t length = 0;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        struct text text = fields->of[parts[i]] ? field_text(fields, parts[i]) : (struct text){0};
        if (length > 0 && text.length > 0 && length < sizeof shown)
            shown[length++] = ' ';
        for (size_t at = 0; at < text.length && length < sizeof shown; at++) {
            unsigned char byte = (unsigned char)text.start[at];
            shown[length++] = (char)(isprint(byte) ? byte : isspace(byte) ? ' ' : '?');
        }
    }
    pack_text(packer, (struct text){shown, length});
}

static void pack_job(msgpack_packer *packer, const struct session *session) {
    const struct request *job = session->request;
    msgpack_pack_map(packer, 8);
    pack_integer_field(packer, "id", session->activity.id);
    pack_string_field(packer, "user", session->user->principal.name);
    pack_integer_field(packer, "connection", session->number);
    pack_string_field(packer, "state",
                      job->lock_set.waiting > 0 ? "waiting"
                      : request_is_writing(job) ? "writing"
                                                : "running");
    pack_integer_field(packer, "elapsed_ns",
                       (int64_t)(uv_hrtime() - session->activity.start_milliseconds * 1000000));
    pack_string(packer, "done");
    msgpack_pack_double(packer, job->is_queued ? job_progress(&job->job) : 0);
    pack_string_field(packer, "method", job->method ? job->method->name : "");
    pack_string(packer, "text");
    pack_job_text(packer, job->fields);
}

/* Another user could give a socket the same name, in a network namespace of their own. */
static bool is_selected(const struct request *request, const struct session *session) {
    const struct fields *fields = request->fields;
    if (session == request->session || !session_oversees(request->session, session->user))
        return false;
    if (fields->of[FIELD_PEER])
        return session->user == request->session->user && session->activity.peer[0] &&
               text_is(field_text(fields, FIELD_PEER), session->activity.peer);
    return session->busy &&
           field_integer(fields, FIELD_ID, session->activity.id) == session->activity.id;
}

void answer_jobs(const struct request *request, msgpack_packer *packer) {
    const struct session *sessions = request->session->shared->sessions;
    size_t count = 0;
    for (const struct session *session = sessions; session; session = session->next)
        count += session->busy && is_selected(request, session);
    msgpack_pack_array(packer, count);
    for (const struct session *session = sessions; session; session = session->next) {
        if (session->busy && is_selected(request, session))
            pack_job(packer, session);
    }
}

static void answer_cancel(const struct request *request, msgpack_packer *packer) {
    msgpack_pack_map(packer, 1);
    pack_bool_field(packer, "ended", *(const bool *)request->state);
}

bool handle_cancel(struct request *request, struct error *error) {
    const struct fields *fields = request->fields;
    if (!fields->of[FIELD_ID] == !fields->of[FIELD_PEER] ||
        !fields->of[FIELD_PEER] != !fields->of[FIELD_MESSAGES])
        return FAIL(error, ERROR_INVALID, "give either id, or peer and messages");
    struct session *session = request->session->shared->sessions;
    while (session && !is_selected(request, session))
        session = session->next;
    if (!session && fields->of[FIELD_PEER])
        return FAIL(error, ERROR_NOT_FOUND, "you have no other connection from that peer");
    if (!session)
        return FAIL(error, ERROR_NOT_FOUND,
                    "there is no job %" PRId64 " that you may cancel: it may have ended",
                    field_integer(fields, FIELD_ID, 0));
    bool *ended = request_new_state(request, sizeof *ended, error);
    if (!ended)
        return false;
    uint64_t messages =
        (uint64_t)field_integer(fields, FIELD_MESSAGES, (int64_t)session->envelope.number + 1);
    if (messages > session->activity.cancelled_messages)
        session->activity.cancelled_messages = messages;
    session->activity.cancels_input |= fields->of[FIELD_ID] != NULL;
    *ended =
        !session->busy || session->envelope.number >= messages ||
        request_cancel(session->request, CANCELLED_BY_USER, field_flag(fields, FIELD_FORCE, false));
    request->answer = answer_cancel;
    return true;
}
