/* Loads checkpoints, at the start and for the method `accept`, which undoes `interrupt`. */
#include "daemon/methods/restore.h"

#include "daemon/exec/durability.h"
#include "daemon/methods/methods.h"
#include "daemon/store/recovery.h"

void restoring_release(struct request *request, const struct error *error) {
    (void)error;
    array_file_close(&((struct restoring *)request->state)->file);
}

static bool read_piece(struct request *request, struct error *error) {
    struct restoring *restoring = request->state;
    return array_file_read(&restoring->file, request->host_memory, restoring->piece, error);
}

static continuation load_next_piece;

static bool upload_piece(struct request *request, struct error *error) {
    struct restoring *restoring = request->state;
    struct step copy = {
        .kind = STEP_UPLOAD,
        .copy = {restoring->array.buffer, restoring->done, restoring->piece, request->host_memory}};
    restoring->done += restoring->piece;
    return request_await_copy(request, restoring->device, copy, load_next_piece, error);
}

static bool load_next_piece(struct request *request, struct error *error) {
    struct restoring *restoring = request->state;
    const struct array_file *file = &restoring->file;
    size_t left = file->header.body.has_data ? restoring->array.buffer->bytes - restoring->done : 0;
    restoring->piece = left < FILE_PIECE_BYTES ? left : FILE_PIECE_BYTES;
    if (left > 0)
        return durability_await_transfer(request, read_piece, upload_piece);
    return array_file_verify(file, error) && restoring->when_loaded(request, error);
}

static bool load_pieces(struct request *request, struct error *error) {
    request->host_memory = or_no_memory(malloc(FILE_PIECE_BYTES), error);
    return request->host_memory && load_next_piece(request, error);
}

static bool on_allocated(struct request *request, struct error *error) {
    struct restoring *restoring = request->state;
    request_keep(request, restoring->array.buffer);
    return load_pieces(request, error);
}

static bool load(struct request *request, continuation *when_loaded, struct error *error) {
    struct restoring *restoring = request->state;
    const struct array_file *file = &restoring->file;
    restoring->when_loaded = when_loaded;
    request_new_task(request, restoring->device);
    return request_new_array(request, request->entry, &file->description,
                             !file->header.body.has_data, &restoring->array, error) &&
           request_await_task(request, on_allocated, error);
}

static bool commit(struct request *request, struct error *error) {
    (void)error;
    struct restoring *restoring = request->state;
    request_give(request, restoring->array.buffer);
    entry_set(request->entry, &restoring->array, restoring->device);
    return true;
}

/* A grant may have been taken back since a file was marked for its grants. */
static bool load_grants(struct entry *entry, const struct array_header *header,
                        struct error *error) {
    if (array_header_staleness(header) == STALE_GRANTS ||
        entry_load_grants(entry, &header->body.record, error))
        return true;
    grants_clear(&entry->grants);
    return false;
}

bool restore_later(struct store *store, const struct array_header *header, int device,
                   struct error *error) {
    struct entry *entry = entry_from_record(store, &header->body.record, error);
    if (!entry || entry->is_waiting)
        return entry != NULL;
    bool is_named = load_grants(entry, header, error);
    entry->is_waiting = entry->did_not_fit = entry->is_durable = is_named;
    entry->device = device;
    entry_drop_if_unused(entry);
    return is_named;
}

static bool commit_at_start(struct request *request, struct error *error) {
    struct restoring *restoring = request->state;
    struct entry *entry = request->entry;
    const struct array_header *header = &restoring->file.header;
    enum staleness staleness = array_header_staleness(header);
    if (!load_grants(entry, header, error))
        return false;
    entry->is_durable = true;
    entry->saved_as = staleness == STALE_NOTHING ? header->checksum : 0;
    entry_begin_write(entry); /* or a crash just here would pass old data for current */
    commit(request, error);
    entry_set_interrupted(entry, !entry->saved_as);
    entry_finish_write(entry);
    return true;
}

static bool open_file(struct request *request, struct error *error) {
    struct restoring *restoring = request->state;
    restoring->file = entry_file(request->entry);
    return array_file_open(&restoring->file, error);
}

bool restore_at_start(struct request *request, struct error *error) {
    request->effect = EFFECT_RESTORES;
    return open_file(request, error) && load(request, commit_at_start, error);
}

/* An interrupted array has nothing to lose, and one that fills its device has no other way back. */
static bool must_overwrite(const struct request *request) {
    const struct restoring *restoring = request->state;
    const struct entry *entry = request->entry;
    if (!entry->is_interrupted ||
        !description_equal(&entry->array.description, &restoring->file.description))
        return false;
    const struct buffer *buffer = entry->array.buffer;
    const struct memory *memory = buffer->pool->memory;
    const struct account *account = buffer->account;
    size_t held = account->holdings[memory->number].used;
    return buffer->bytes > fair_share(memory->cap, memory->used, held, account->keeps_reserve) ||
           (account->byte_limit && account->bytes + buffer->bytes > account->byte_limit);
}

static bool end_interruption(struct request *request, struct error *error) {
    (void)error;
    entry_set_interrupted(request->entry, false);
    return true;
}

static bool restore_checkpoint(struct request *request, struct error *error) {
    struct restoring *restoring = request->state;
    if (!restoring->file.header.body.has_data)
        return FAIL(error, ERROR_NOT_FOUND, "'%s' has had no checkpoint", request->entry->name);
    if (!must_overwrite(request))
        return load(request, commit, error);
    restoring->array = request->entry->array;
    restoring->when_loaded = end_interruption;
    return load_pieces(request, error);
}

static bool run_accept(struct request *request, struct error *error) {
    struct restoring *restoring = request->state;
    struct entry *entry = request->entry;
    bool restores = field_flag(request->fields, FIELD_RESTORE, false);
    if (!entry->array.buffer && !(restores && entry->is_waiting))
        return fail_to_read(entry, text_of(entry->name), error);
    if (!restores)
        return end_interruption(request, error);
    if (!entry->is_durable)
        return FAIL(error, ERROR_INVALID, "'%s' is not durable, and so has no checkpoint",
                    entry->name);
    entry_set_saved(entry, 0); /* the file may prove damaged */
    request->effect = EFFECT_RESTORES;
    restoring->device = entry->device;
    return durability_await_transfer(request, open_file, restore_checkpoint);
}

bool handle_accept(struct request *request, struct error *error) {
    struct restoring *restoring = request_new_state(request, sizeof *restoring, error);
    if (!restoring)
        return false;
    request->on_end = restoring_release;
    request->answer = answer_entry;
    return request_await_entry(request, FIELD_NAME, ACCESS_WRITE, run_accept, error);
}

static bool run_interrupt(struct request *request, struct error *error) {
    struct entry *entry = request->entry;
    if (!entry->array.buffer)
        return fail_to_read(entry, text_of(entry->name), error);
    entry_set_interrupted(entry, true);
    return true;
}

bool handle_interrupt(struct request *request, struct error *error) {
    request->answer = answer_entry;
    return request_await_entry(request, FIELD_NAME, ACCESS_WRITE, run_interrupt, error);
}
