/* The methods that make and free named arrays, or change their storage. */
#include "daemon/exec/durability.h"
#include "daemon/exec/scope.h"
#include "daemon/methods/methods.h"
#include "daemon/store/leases.h"
#include "kernels/runtime/copies.h"

/* Where an array is to lie. */
struct storage {
    struct description description;
    int device;
};

/* The state of alloc, put and convert. The request's entry is the one that is written. */
struct making {
    struct storage storage;
    struct array made;    /* no buffer if the entry keeps its own */
    struct entry *source; /* convert */
    bool reclaims;        /* convert: from clients that once had the memory exported */
    struct data data;     /* put */
};

static struct making *begin_making(struct request *request, struct error *error) {
    request->answer = answer_entry;
    request->effect = EFFECT_REPLACES;
    return request_new_state(request, sizeof(struct making), error);
}

static bool changes_durability(const struct request *request) {
    const struct entry *entry = request->entry;
    return field_flag(request->fields, FIELD_DURABLE, entry->is_durable) != entry->is_durable;
}

static bool check_durability(const struct request *request, struct error *error) {
    return !changes_durability(request) || durability_check_change(request, request->entry, error);
}

static bool commit_making(struct request *request, struct error *error) {
    (void)error;
    struct making *making = request->state;
    struct entry *entry = request->entry;
    if (changes_durability(request)) {
        entry->is_durable = !entry->is_durable;
        entry->staleness = STALE_ELEMENTS;
        if (!making->made.buffer)
            entry_publish(entry);
    }
    if (making->made.buffer)
        request_commit(request, entry, &making->made);
    else
        entry_set_eps(entry, making->storage.description.eps);
    return true;
}

static bool end_making(struct request *request, struct error *error) {
    struct making *making = request->state;
    struct entry *entry = request->entry;
    if (!changes_durability(request))
        return commit_making(request, error);
    if (entry->is_durable)
        return durability_await_removal(request, entry, commit_making);
    return durability_await_first_file(request, entry, &making->storage.description,
                                       making->storage.device, commit_making, error);
}

/* Leaves `dtype` as it is if the request names none. */
static bool read_dtype_option(const struct fields *fields, enum dtype *dtype, struct error *error) {
    return !fields->of[FIELD_DTYPE] || dtype_parse(field_text(fields, FIELD_DTYPE), dtype, error);
}

/* Overrides `storage` with the request's other options. */
static bool apply_options(const struct request *request, struct storage *storage,
                          struct error *error) {
    const struct fields *fields = request->fields;
    struct description *description = &storage->description;
    description->pad = field_integer(fields, FIELD_PAD, description->pad);
    if (fields->of[FIELD_ORDER] &&
        !order_parse(field_text(fields, FIELD_ORDER), &description->order, error))
        return false;
    if (fields->of[FIELD_LAYOUT] &&
        !layout_parse(field_text(fields, FIELD_LAYOUT), &description->layout, error))
        return false;
    if (fields->of[FIELD_DEVICE] &&
        !devices_find(request->session->shared->store.devices, field_text(fields, FIELD_DEVICE),
                      &storage->device, error))
        return false;
    return description_check(description, error);
}

/* The storage for a value of this dtype and shape: as `model` has it, but for the options. */
static bool choose_storage(const struct request *request, const struct entry *model,
                           enum dtype dtype, const struct shape *shape, struct storage *storage,
                           struct error *error) {
    if (!read_dtype_option(request->fields, &dtype, error))
        return false;
    storage->description =
        description_like(model->array.buffer ? &model->array.description : NULL, dtype, shape);
    storage->device = model->array.buffer ? model->device : 0;
    return apply_options(request, storage, error);
}

static bool keeps_storage(const struct request *request) {
    const struct making *making = request->state;
    const struct entry *entry = request->entry;
    return entry->array.buffer && !making->reclaims && entry->device == making->storage.device &&
           description_equal(&entry->array.description, &making->storage.description);
}

/* Starts a task, and returns the array that it must fill: the entry's own, if that will do. */
static const struct array *begin_filling(struct request *request, struct error *error) {
    struct making *making = request->state;
    request_new_task(request, making->storage.device);
    /* A dead process may still be writing an interrupted array, and a disk may yet fail. */
    if (keeps_storage(request) && !request->entry->is_interrupted && !changes_durability(request)) {
        request->effect = EFFECT_WRITES;
        return entry_array(request->entry);
    }
    return request_new_array(request, request->entry, &making->storage.description, false,
                             &making->made, error)
               ? &making->made
               : NULL;
}

static bool check_replace(const struct request *request, bool by_default, struct error *error) {
    if (entry_is_taken(request->entry) && !field_flag(request->fields, FIELD_REPLACE, by_default))
        return FAIL(error, ERROR_EXISTS, "the array '%s' exists: free it, or ask to replace it",
                    entry_spelling(request->entry, request->session->user).string);
    return true;
}

static bool run_alloc(struct request *request, struct error *error) {
    struct making *making = request->state;
    if (!check_replace(request, false, error) || !check_durability(request, error))
        return false;
    request_new_task(request, making->storage.device);
    return request_new_array(request, request->entry, &making->storage.description, true,
                             &making->made, error) &&
           request_await_task(request, end_making, error);
}

bool handle_alloc(struct request *request, struct error *error) {
    struct making *making = begin_making(request, error);
    if (!making)
        return false;
    struct description *description = &making->storage.description;
    description->dtype = DTYPE_COMPLEX128;
    if (!read_shape(request->fields->of[FIELD_SHAPE], &description->shape, error) ||
        !read_dtype_option(request->fields, &description->dtype, error) ||
        !apply_options(request, &making->storage, error))
        return false;
    return request_await_entry(request, FIELD_NAME, ACCESS_OWN, run_alloc, error);
}

static bool run_put_whole(struct request *request, struct error *error) {
    struct making *making = request->state;
    const struct data *data = &making->data;
    if (!check_replace(request, true, error) || !check_durability(request, error) ||
        !choose_storage(request, request->entry, data->dtype, &data->shape, &making->storage,
                        error))
        return false;
    const struct description *stored = &making->storage.description;
    bool as_stored = field_flag(request->fields, FIELD_STORAGE, false);
    if (as_stored && stored->dtype != data->dtype)
        return FAIL(error, ERROR_INVALID, "stored bytes of %s cannot be put as %s",
                    dtype_names[data->dtype], dtype_names[stored->dtype]);
    struct description sent = {.dtype = data->dtype, .shape = data->shape};
    const void *bytes;
    if (!attachments_locate(&request->session->attachments, data,
                            description_bytes(as_stored ? stored : &sent), &bytes, error))
        return false;
    const struct array *array = begin_filling(request, error);
    if (!array)
        return false;
    return task_upload(&request->job.task, array, as_stored ? stored : &sent, bytes, error) &&
           request_await_task(request, end_making, error);
}

static bool run_put_part(struct request *request, struct error *error) {
    struct making *making = request->state;
    struct scope *scope = request->scope;
    struct description *sent = &making->storage.description;
    for (int name = 0; name < scope->source->name_count; name++) {
        if (scope->source->names[name].is_written)
            request->entry = scope->names[name].entry;
    }
    *sent = description_like(NULL, making->data.dtype, &making->data.shape);
    scope->operands.of[0] = (struct operand){sent, .is_readable = true, .is_argument = true};
    return attachments_locate(&request->session->attachments, &making->data,
                              description_bytes(sent), &scope->operands.of[0].data, error) &&
           scope_compile(request, error) && scope_await(request, NULL, run_put_part, error);
}

static bool put_part(struct request *request, struct error *error) {
    request->effect = EFFECT_WRITES;
    for (int field = 0; field < FIELD_COUNT; field++) {
        bool asks_for_storage = field == FIELD_STORAGE || field == FIELD_DURABLE
                                    ? field_flag(request->fields, (enum field)field, false)
                                    : STORAGE_FIELDS >> field & 1 && request->fields->of[field];
        if (asks_for_storage)
            return FAIL(error, ERROR_INVALID, "%s applies to a whole array, not to a part",
                        field_names[field]);
    }
    return scope_open(
               request,
               (struct source_text){SOURCE_WRITE, .text = field_text(request->fields, FIELD_NAME)},
               error) &&
           request_await_locks(request, run_put_part, error);
}

bool handle_put(struct request *request, struct error *error) {
    struct making *making = begin_making(request, error);
    if (!making || !read_data_strictly(request->fields->of[FIELD_DATA], &making->data, error))
        return false;
    struct text name = field_text(request->fields, FIELD_NAME);
    if (memchr(name.start, '[', name.length) ||
        (memchr(name.start, '.', name.length) && !text_has_owner(name)))
        return put_part(request, error);
    return request_await_entry(request, FIELD_NAME, ACCESS_WRITE, run_put_whole, error);
}

static bool upload_moved(struct request *request, struct error *error) {
    const struct making *making = request->state;
    const struct array *array = begin_filling(request, error);
    return array &&
           task_upload(&request->job.task, array, &making->source->array.description,
                       request->host_memory, error) &&
           request_await_task(request, end_making, error);
}

/* Where no peer can fetch it, an array goes to another device through host memory. */
static bool download_moved(struct request *request, struct error *error) {
    const struct entry *source = ((struct making *)request->state)->source;
    struct buffer *buffer = source->array.buffer;
    void *host = request_host_memory(request, buffer->bytes, error);
    return host &&
           task_download(request_new_task(request, source->device), buffer, 0, buffer->bytes, host,
                         0, error) &&
           request_await_task(request, upload_moved, error);
}

static bool move(struct request *request, struct error *error) {
    const struct making *making = request->state;
    const struct devices *devices = request->session->shared->store.devices;
    struct device *from = devices_engine(devices, making->source->device)->device;
    const struct device *to = devices_engine(devices, making->storage.device)->device;
    if (to->backend != from->backend || !to->backend->reaches || !to->backend->reaches(to, from))
        return download_moved(request, error);
    const struct array *array = begin_filling(request, error);
    return array &&
           task_copy_from_peer(&request->job.task, array, from, &making->source->array, error) &&
           request_await_task(request, end_making, error);
}

static bool run_convert(struct request *request, struct error *error) {
    struct making *making = request->state;
    const struct entry *source = making->source;
    if (!entry_array(source))
        return fail_to_read(source, text_of(source->name), error);
    const struct description *old = &source->array.description;
    if (!check_durability(request, error) ||
        !choose_storage(request, source, old->dtype, &old->shape, &making->storage, error))
        return false;
    making->storage.description.eps = old->eps;
    request_new_task(request, source->device);
    const struct buffer *present = request->entry->array.buffer;
    making->reclaims = present && present->exposed && !leases_review(request->entry);
    if (source == request->entry && keeps_storage(request))
        return request->trial ? request_await_task(request, NULL, error)
                              : end_making(request, error);
    if (making->storage.device != source->device)
        return move(request, error);
    const struct array *array = begin_filling(request, error);
    return array && task_copy(&request->job.task, array, &source->array, error) &&
           request_await_task(request, end_making, error);
}

bool handle_convert(struct request *request, struct error *error) {
    struct making *making = begin_making(request, error);
    if (!making)
        return false;
    making->source = request_lock_field(request, FIELD_NAME, ACCESS_READ, error);
    if (!making->source)
        return false;
    return request->fields->of[FIELD_INTO]
               ? request_await_entry(request, FIELD_INTO, ACCESS_OWN, run_convert, error)
               : request_await_entry(request, FIELD_NAME, ACCESS_WRITE, run_convert, error);
}

static bool end_free(struct request *request, struct error *error) {
    (void)error;
    entry_clear(request->entry);
    return true;
}

static bool run_free(struct request *request, struct error *error) {
    struct entry *entry = request->entry;
    if (!entry_is_taken(entry))
        return fail_to_read(NULL, text_of(entry->name), error);
    return entry->is_durable ? durability_await_removal(request, entry, end_free)
                             : end_free(request, error);
}

bool handle_free(struct request *request, struct error *error) {
    return request_await_entry(request, FIELD_NAME, ACCESS_FREE, run_free, error);
}
