/* The method `fetch`: sends a value or stored bytes, in the reply or into an attached buffer. Its
 * state is the result, whose `length` is set even if it is attached. */
#include "daemon/exec/scope.h"
#include "daemon/methods/methods.h"

static void answer_data(const struct request *request, msgpack_packer *packer) {
    pack_data(packer, request->state);
}

static void answer_size(const struct request *request, msgpack_packer *packer) {
    const struct data *result = request->state;
    msgpack_pack_map(packer, 3);
    pack_string_field(packer, "dtype", dtype_names[result->dtype]);
    pack_string(packer, "shape");
    pack_shape(packer, &result->shape);
    pack_integer_field(packer, "bytes", (int64_t)result->length);
}

static bool find_destination(struct request *request, struct data *result, void **destination,
                             struct error *error) {
    const struct fields *fields = request->fields;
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
    result->bytes = *destination = request->host_memory
                                       ? request->host_memory
                                       : request_host_memory(request, result->length, error);
    return *destination != NULL;
}

static bool expect_result(struct request *request, const struct description *description,
                          void **destination, struct error *error) {
    struct data *result = request->state;
    *result = (struct data){.dtype = description->dtype,
                            .shape = description->shape,
                            .length = description_bytes(description)};
    request->answer =
        result->length > (size_t)field_integer(request->fields, FIELD_AT_MOST, INT64_MAX)
            ? answer_size
            : answer_data;
    return request->answer == answer_size || request->trial ||
           find_destination(request, result, destination, error);
}

static bool wants_data(const struct request *request) {
    return request->answer != answer_size || request->trial;
}

static bool fetch_value(struct request *request, struct error *error) {
    void *destination = NULL;
    if (!scope_compile(request, error))
        return false;
    const struct executable *executable = request->scope->bindings.executable;
    if (!executable->needs_count &&
        !expect_result(request, &executable->result, &destination, error))
        return false;
    return !wants_data(request) || scope_await(request, destination, fetch_value, error);
}

static bool fetch_storage(struct request *request, struct error *error) {
    const struct entry *entry = request->entry;
    void *destination = NULL;
    if (!entry_array(entry))
        return fail_to_read(entry, text_of(entry->name), error);
    struct task *task = request_new_task(request, entry->device);
    struct buffer *buffer = entry->array.buffer;
    return expect_result(request, &entry->array.description, &destination, error) &&
           (!wants_data(request) ||
            (task_download(task, buffer, 0, buffer->bytes, destination, 0, error) &&
             request_await_task(request, NULL, error)));
}

static bool lock_stored(struct request *request, struct error *error) {
    struct text name = field_text(request->fields, FIELD_EXPR);
    struct error ignored;
    if (text_has_owner(name))
        request->entry = request_lock_field(request, FIELD_EXPR, ACCESS_READ, error);
    else if (!scope_open(request, (struct source_text){SOURCE_EXPRESSION, .text = name}, error))
        return false;
    else if (!name_check(name, &ignored) || request->source->name_count != 1 ||
             !(request->entry = request->scope->names->entry))
        error_set(error, ERROR_INVALID,
                  "with storage, expr must be the name of a resident array, not %s",
                  quote(name).string);
    return request->entry != NULL;
}

bool handle_fetch(struct request *request, struct error *error) {
    const msgpack_object *const *fields = request->fields->of;
    if ((fields[FIELD_OFFSET] || fields[FIELD_PROGRESS]) && !fields[FIELD_BUFFER])
        return FAIL(error, ERROR_INVALID, "%s needs a buffer",
                    fields[FIELD_OFFSET] ? "offset" : "progress");
    if (!request_new_state(request, sizeof(struct data), error))
        return false;
    if (field_flag(request->fields, FIELD_STORAGE, false))
        return lock_stored(request, error) && request_await_locks(request, fetch_storage, error);
    return scope_open(request,
                      (struct source_text){SOURCE_EXPRESSION,
                                           .text = field_text(request->fields, FIELD_EXPR)},
                      error) &&
           request_await_locks(request, fetch_value, error);
}
