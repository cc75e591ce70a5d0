/* The method `trace`. */
#include "daemon/exec/trace.h"
#include "daemon/methods/methods.h"

/* Its state is the tracer as the call found it. */
static void answer_trace(const struct request *request, msgpack_packer *packer) {
    const struct tracer *state = request->state;
    msgpack_pack_map(packer, 2);
    pack_array_field(packer, "events", state->count);
    packer->callback(packer->data, state->events.buffer.data, state->events.buffer.size);
    pack_integer_field(packer, "lost", state->lost);
}

static void take_events(struct request *request, struct tracer *tracer) {
    *(struct tracer *)request->state = *tracer;
    request->host_memory = msgpack_sbuffer_release(&tracer->events.buffer);
    tracer->count = 0;
    tracer->lost = 0;
}

bool handle_trace(struct request *request, struct error *error) {
    struct session *session = request->session;
    request->start = 0; /* a trace leaves itself out */
    request->answer = answer_trace;
    if (!request_new_state(request, sizeof(struct tracer), error))
        return false;
    if (session->tracer)
        take_events(request, session->tracer);
    if (field_flag(request->fields, FIELD_ENABLE, false))
        return session->tracer || trace_start(session, error);
    trace_stop(session);
    return true;
}
