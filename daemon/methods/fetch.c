/* The method `fetch`: sends a value or stored bytes, in the reply or into an attached buffer. */
#include "daemon/exec/scope.h"
#include "daemon/exec/session.h"
#include "daemon/methods/methods.h"
#include "kernels/compiler/passes/lower.h"

struct fetch_state {
    struct scope scope;
    struct parsed expression;
    const struct entry *named;  /* in its place, by `name@user` */
    const struct node *value;   /* what is fetched, */
    const struct array *stored; /* unless it is an array's storage */
    struct data result;         /* whose `length` is set even if it is attached */
};

static void answer_data(const struct request *request, msgpack_packer *packer) {
    const struct fetch_state *state = request->state;
    pack_data(packer, &state->result);
}

static void answer_size(const struct request *request, msgpack_packer *packer) {
    const struct fetch_state *state = request->state;
    msgpack_pack_map(packer, 3);
    pack_string_field(packer, "dtype", dtype_names[state->result.dtype]);
    pack_string(packer, "shape");
    pack_shape(packer, &state->result.shape);
    pack_integer_field(packer, "bytes", (int64_t)state->result.length);
}

static bool end_fetch(struct request *request, struct error *error) {
    struct fetch_state *state = request->state;
    request->answer = answer_data;
    return scope_check_outcome(&state->scope, error);
}

static bool type_value(struct fetch_state *state, struct error *error) {
    state->value = type_expression(&state->scope.typing, state->expression.items[0], error);
    if (!state->value)
        return false;
    struct data *result = &state->result;
    result->dtype = node_dtype(state->value);
    result->shape = *node_shape(state->value);
    result->length = (size_t)shape_size(&result->shape) * dtype_size(result->dtype);
    return true;
}

static bool find_stored(struct fetch_state *state, struct text name, struct error *error) {
    const struct entry *entry = state->named;
    if (!entry && name_check(name, error))
        entry = scope_entry(&state->scope, name);
    if (!entry)
        return FAIL(error, ERROR_INVALID,
                    "with storage, expr must be the name of a resident array, not %s",
                    quote(name).string);
    state->stored = entry_array(entry);
    if (!state->stored)
        return fail_to_read(entry, text_of(entry->name), error);
    const struct description *description = &state->stored->description;
    state->result.dtype = description->dtype;
    state->result.shape = description->shape;
    state->result.length = description_bytes(description);
    return true;
}

static bool find_destination(struct request *request, struct data *result, void **destination,
                             struct error *error) {
    const struct fields *fields = &request->fields;
    const struct attachments *attachments = &request->session->attachments;
    result->attached = result->sized = fields->of[FIELD_BUFFER] != NULL;
    if (result->attached) {
        result->buffer = field_integer(fields, FIELD_BUFFER, 0);
        result->offset = field_integer(fields, FIELD_OFFSET, 0);
        return attachments_span(attachments, result->buffer, result->offset, result->length,
                                ERROR_LIMIT, destination, error) &&
               (!fields->of[FIELD_PROGRESS] ||
                attachments_progress(attachments, result, field_integer(fields, FIELD_PROGRESS, 0),
                                     &request->job.task.progress, error));
    }
    if (result->length > MAX_MESSAGE_BYTES)
        return FAIL(error, ERROR_LIMIT,
                    "a result of %zu bytes is past the limit of %d MiB for a message: fetch it "
                    "into an attached buffer",
                    result->length, MAX_MESSAGE_BYTES >> 20);
    result->bytes = *destination = request_host_memory(request, result->length, error);
    return *destination != NULL;
}

static bool run_fetch(struct request *request, struct error *error) {
    struct fetch_state *state = request->state;
    const struct fields *fields = &request->fields;
    struct task *task = scope_new_task(&state->scope, error);
    if (!task)
        return false;
    bool as_stored = field_flag(fields, FIELD_STORAGE, false);
    if (as_stored ? !find_stored(state, field_text(fields, FIELD_EXPR), error)
                  : !type_value(state, error))
        return false;
    if (state->result.length > (size_t)field_integer(fields, FIELD_AT_MOST, INT64_MAX)) {
        request->answer = answer_size;
        return true;
    }
    void *destination = state; /* a dry run copies nothing to the host */
    if (!request->dry_run && !find_destination(request, &state->result, &destination, error))
        return false;
    bool lowered = as_stored
                       ? lower_fetch_storage(task, state->stored, destination, error)
                       : lower_fetch(task, &state->scope.typing, state->value, destination, error);
    return lowered && request_await_task(request, end_fetch);
}

static bool lock_fetched(struct request *request, struct error *error) {
    struct fetch_state *state = request->state;
    const struct fields *fields = &request->fields;
    if (!field_flag(fields, FIELD_STORAGE, false) ||
        !text_has_owner(field_text(fields, FIELD_EXPR)))
        return scope_parse(&state->scope, FIELD_EXPR, GRAMMAR_EXPRESSION, &state->expression,
                           error);
    state->named = request_lock_field(request, FIELD_EXPR, ACCESS_READ, error);
    return state->named != NULL;
}

bool handle_fetch(struct request *request, struct error *error) {
    const msgpack_object *const *fields = request->fields.of;
    if ((fields[FIELD_OFFSET] || fields[FIELD_PROGRESS]) && !fields[FIELD_BUFFER])
        return FAIL(error, ERROR_INVALID, "%s needs a buffer",
                    fields[FIELD_OFFSET] ? "offset" : "progress");
    struct fetch_state *state = request_new_state(request, sizeof *state, error);
    return state && scope_init(&state->scope, request, error) && lock_fetched(request, error) &&
           request_await_locks(request, run_fetch, error);
}
