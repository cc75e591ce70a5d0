/* The methods that make named arrays, or change their storage. */
#include "daemon/exec/durability.h"
#include "daemon/exec/scope.h"
#include "daemon/exec/session.h"
#include "daemon/methods/listing.h"
#include "daemon/methods/methods.h"
#include "daemon/store/leases.h"
#include "kernels/compiler/passes/lower.h"

/* Where an array is to lie. */
struct storage {
    struct description description;
    int device;
};

/* The state of alloc, put and convert. */
struct making {
    struct entry *entry; /* that is written, and described in the reply */
    struct storage storage;
    struct array made;    /* no buffer if the entry keeps its own */
    struct entry *source; /* convert */
    bool reclaims;        /* convert: from clients that once had the memory exported */
    struct data data;     /* put */
    struct scope scope;   /* put with a subscript */
    struct parsed target;
};

static void answer_description(const struct request *request, msgpack_packer *packer) {
    const struct making *making = request->state;
    pack_entry(packer, making->entry, request->session->user);
}

static struct making *begin_making(struct request *request, struct error *error) {
    request->answer = answer_description;
    request->effect = EFFECT_REPLACES;
    return request_new_state(request, sizeof(struct making), error);
}

static bool changes_durability(const struct request *request) {
    const struct entry *entry = ((const struct making *)request->state)->entry;
    return field_flag(&request->fields, FIELD_DURABLE, entry->is_durable) != entry->is_durable;
}

static bool check_durability(const struct request *request, struct error *error) {
    const struct making *making = request->state;
    return !changes_durability(request) || durability_check_change(request, making->entry, error);
}

static bool commit_making(struct request *request, struct error *error) {
    (void)error;
    struct making *making = request->state;
    struct entry *entry = making->entry;
    if (changes_durability(request)) {
        entry->is_durable = !entry->is_durable;
        entry->staleness = STALE_ELEMENTS;
        if (!making->made.buffer)
            entry_publish(entry);
    }
    if (making->made.buffer)
        request_commit(request, entry, &making->made);
    return true;
}

static bool end_making(struct request *request, struct error *error) {
    struct making *making = request->state;
    struct entry *entry = making->entry;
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
    const struct fields *fields = &request->fields;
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
    if (!read_dtype_option(&request->fields, &dtype, error))
        return false;
    storage->description = entry_storage_for(model, dtype, shape);
    storage->device = model->array.buffer ? model->device : 0;
    return apply_options(request, storage, error);
}

static bool keeps_storage(const struct making *making) {
    const struct entry *entry = making->entry;
    return entry->array.buffer && !making->reclaims && entry->device == making->storage.device &&
           description_equal(&entry->array.description, &making->storage.description);
}

/* Starts a task, and returns the array that it must fill: the entry's own, if that will do. */
static const struct array *begin_filling(struct request *request, struct error *error) {
    struct making *making = request->state;
    request_new_task(request, making->storage.device);
    /* A dead process may still be writing an interrupted array, and a disk may yet fail. */
    if (keeps_storage(making) && !making->entry->is_interrupted && !changes_durability(request)) {
        request->effect = EFFECT_WRITES;
        return entry_array(making->entry);
    }
    return request_new_array(request, making->entry, &making->storage.description, false,
                             &making->made, error)
               ? &making->made
               : NULL;
}

static bool check_replace(const struct request *request, bool by_default, struct error *error) {
    const struct making *making = request->state;
    if (entry_is_taken(making->entry) && !field_flag(&request->fields, FIELD_REPLACE, by_default))
        return FAIL(error, ERROR_EXISTS, "the array '%s' exists: free it, or ask to replace it",
                    entry_spelling(making->entry, request->session->user).string);
    return true;
}

static bool run_alloc(struct request *request, struct error *error) {
    struct making *making = request->state;
    if (!check_replace(request, false, error) || !check_durability(request, error))
        return false;
    request_new_task(request, making->storage.device);
    return request_new_array(request, making->entry, &making->storage.description, true,
                             &making->made, error) &&
           request_await_task(request, end_making);
}

bool handle_alloc(struct request *request, struct error *error) {
    struct making *making = begin_making(request, error);
    if (!making)
        return false;
    struct description *description = &making->storage.description;
    description->dtype = DTYPE_COMPLEX128;
    if (!read_shape(request->fields.of[FIELD_SHAPE], &description->shape, error) ||
        !read_dtype_option(&request->fields, &description->dtype, error) ||
        !apply_options(request, &making->storage, error))
        return false;
    making->entry = request_lock_field(request, FIELD_NAME, ACCESS_OWN, error);
    return making->entry && request_await_locks(request, run_alloc, error);
}

static bool run_put_whole(struct request *request, struct error *error) {
    struct making *making = request->state;
    const struct data *data = &making->data;
    if (!check_replace(request, true, error) || !check_durability(request, error) ||
        !choose_storage(request, making->entry, data->dtype, &data->shape, &making->storage, error))
        return false;
    const struct description *stored = &making->storage.description;
    bool as_stored = field_flag(&request->fields, FIELD_STORAGE, false);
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
    struct task *task = &request->job.task;
    bool lowered = as_stored ? lower_put_storage(task, array, bytes, error)
                             : lower_put(task, array, data->dtype, bytes, error);
    return lowered && request_await_task(request, end_making);
}

static bool end_put_part(struct request *request, struct error *error) {
    struct making *making = request->state;
    return scope_check_outcome(&making->scope, error);
}

static bool run_put_part(struct request *request, struct error *error) {
    struct making *making = request->state;
    struct scope *scope = &making->scope;
    for (struct mention *mention = making->target.mentions; mention; mention = mention->next) {
        if (mention->written)
            making->entry = scope_entry(scope, mention->name);
    }
    struct description description = {.dtype = making->data.dtype, .shape = making->data.shape};
    const void *bytes;
    struct array sent;
    struct task *task = scope_new_task(scope, error);
    if (!task ||
        !attachments_locate(&request->session->attachments, &making->data,
                            description_bytes(&description), &bytes, error) ||
        !lower_argument(task, &description, bytes, &sent, error))
        return false;
    const struct node *value = node_array(&request->arena, &sent, error);
    struct assignment assignment;
    return value &&
           type_write(&scope->typing, making->target.items[0], value, &assignment, error) &&
           scope_lower_write(scope, &assignment, true, error) &&
           request_await_task(request, end_put_part);
}

static bool put_part(struct request *request, struct making *making, struct error *error) {
    request->effect = EFFECT_WRITES;
    for (int field = 0; field < FIELD_COUNT; field++) {
        bool asks_for_storage = field == FIELD_STORAGE || field == FIELD_DURABLE
                                    ? field_flag(&request->fields, (enum field)field, false)
                                    : STORAGE_FIELDS >> field & 1 && request->fields.of[field];
        if (asks_for_storage)
            return FAIL(error, ERROR_INVALID, "%s applies to a whole array, not to a part",
                        field_names[field]);
    }
    return scope_init(&making->scope, request, error) &&
           scope_parse(&making->scope, FIELD_NAME, GRAMMAR_TARGET, &making->target, error) &&
           request_await_locks(request, run_put_part, error);
}

bool handle_put(struct request *request, struct error *error) {
    struct making *making = begin_making(request, error);
    if (!making || !read_data_strictly(request->fields.of[FIELD_DATA], &making->data, error))
        return false;
    struct text name = field_text(&request->fields, FIELD_NAME);
    if (memchr(name.start, '[', name.length) ||
        (memchr(name.start, '.', name.length) && !text_has_owner(name)))
        return put_part(request, making, error);
    making->entry = request_lock_field(request, FIELD_NAME, ACCESS_WRITE, error);
    return making->entry && request_await_locks(request, run_put_whole, error);
}

static bool upload_moved(struct request *request, struct error *error) {
    const struct array *array = begin_filling(request, error);
    return array &&
           lower_put(&request->job.task, array, dtype_computed(array->description.dtype),
                     request->host_memory, error) &&
           request_await_task(request, end_making);
}

/* Where no peer can fetch it, an array goes to another device through host memory. */
static bool download_moved(struct request *request, const struct node *value, struct error *error) {
    struct making *making = request->state;
    size_t bytes = (size_t)shape_size(node_shape(value)) * dtype_size(node_dtype(value));
    void *host = request_host_memory(request, bytes, error);
    return host && scope_init(&making->scope, request, error) &&
           lower_fetch(request_new_task(request, making->source->device), &making->scope.typing,
                       value, host, error) &&
           request_await_task(request, upload_moved);
}

static bool move(struct request *request, const struct node *value, struct error *error) {
    const struct making *making = request->state;
    struct queue *const *queues = request->session->shared->store.devices->queues;
    struct device *from = queue_engine(queues[making->source->device])->device;
    const struct device *to = queue_engine(queues[making->storage.device])->device;
    if (to->backend != from->backend || !to->backend->reaches || !to->backend->reaches(to, from))
        return download_moved(request, value, error);
    const struct array *array = begin_filling(request, error);
    return array &&
           lower_peer_copy(&request->job.task, array, from, &making->source->array, error) &&
           request_await_task(request, end_making);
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
    const struct buffer *present = making->entry->array.buffer;
    making->reclaims = present && present->exposed && !leases_review(making->entry);
    if (source == making->entry && keeps_storage(making))
        return end_making(request, error);
    struct arena *arena = &request->arena;
    const struct node *value = node_cast_for_write(arena, node_array(arena, &source->array, error),
                                                   making->storage.description.dtype, error);
    if (!value)
        return false;
    if (making->storage.device != source->device)
        return move(request, value, error);
    const struct array *array = begin_filling(request, error);
    const struct node *target = array ? node_array(arena, array, error) : NULL;
    return target && lower_assign(&request->job.task, NULL, target, value, error) &&
           request_await_task(request, end_making);
}

bool handle_convert(struct request *request, struct error *error) {
    struct making *making = begin_making(request, error);
    if (!making)
        return false;
    making->source = request_lock_field(request, FIELD_NAME, ACCESS_READ, error);
    if (!making->source)
        return false;
    making->entry = request->fields.of[FIELD_INTO]
                        ? request_lock_field(request, FIELD_INTO, ACCESS_OWN, error)
                        : request_lock_field(request, FIELD_NAME, ACCESS_WRITE, error);
    return making->entry && request_await_locks(request, run_convert, error);
}
