/* The method `checkpoint`. It reads one array at a time, so only writes to that one wait for it. */
#include <utlist.h>

#include "daemon/core/log.h"
#include "daemon/exec/durability.h"
#include "daemon/exec/naming.h"
#include "daemon/exec/session.h"
#include "daemon/methods/methods.h"
#include "daemon/store/leases.h"

/* By name, since the entry may go before its turn comes. */
struct wanted {
    struct names *names;
    bool lacks_file; /* as when somebody has removed it */
    bool was_put_off;
    struct wanted *prev, *next;
    char name[];
};

struct checkpoint {
    struct wanted *wanted;
    int64_t written, failures;
    struct error worst; /* the other arrays are still written */

    /* Of the present array. */
    struct entry *entry;
    struct record record;
    struct array_file file;
    size_t done, piece;
    bool is_held; /* by a consumer, whose writes nobody sees: so the new file is outdated at once */
    uint64_t checksum;
    bool disk_failed;
    struct error disk_error;
};

static bool can_be_saved(const struct entry *entry) {
    return entry && entry->is_durable && entry->array.buffer;
}

static bool needs_saving(const struct entry *entry) {
    return can_be_saved(entry) && (!entry->saved_as || entry->is_interrupted);
}

static void note_failure(struct request *request, const struct entry *entry,
                         const struct error *error) {
    struct checkpoint *checkpoint = request->state;
    log_event(LOG_ERR, "checkpoint-failed", "the array '%s' of uid %u was not saved: %s",
              entry->name, entry->names->owner->principal.id, error->message);
    if (checkpoint->failures++ == 0 || checkpoint->worst.kind == ERROR_INTERRUPTED)
        error_set(&checkpoint->worst, error->kind, "'%s' was not saved: %s",
                  entry_spelling(entry, request->session->user).string, error->message);
}

static bool commit_file(struct checkpoint *checkpoint, struct error *error) {
    checkpoint->file.header.marks[STALE_ELEMENTS] = checkpoint->is_held;
    return array_file_commit(&checkpoint->file, true, error);
}

static bool write_piece(struct request *request, struct error *error) {
    (void)error;
    struct checkpoint *checkpoint = request->state;
    struct array_file *file = &checkpoint->file;
    struct error *failure = &checkpoint->disk_error;
    checkpoint->done += checkpoint->piece;
    bool is_last = checkpoint->done == checkpoint->entry->array.buffer->bytes;
    checkpoint->disk_failed =
        (!file->is_open && !array_file_begin(file, &checkpoint->record, failure)) ||
        !array_file_append(file, request->host_memory, checkpoint->piece, failure) ||
        (is_last && !commit_file(checkpoint, failure));
    checkpoint->checksum = file->header.checksum;
    if (is_last || checkpoint->disk_failed)
        array_file_close(file);
    return true;
}

static continuation save_next_array, download_piece;

static bool on_piece_written(struct request *request, struct error *error) {
    struct checkpoint *checkpoint = request->state;
    if (checkpoint->file.is_open)
        return download_piece(request, error);
    if (checkpoint->disk_failed) {
        note_failure(request, checkpoint->entry, &checkpoint->disk_error);
    } else {
        entry_set_saved(checkpoint->entry, checkpoint->is_held ? 0 : checkpoint->checksum);
        checkpoint->written++;
    }
    return save_next_array(request, error);
}

static bool on_piece_downloaded(struct request *request, struct error *error) {
    (void)error;
    return request_await_work_item(request, &request->session->shared->store.folder.long_work_queue,
                                   write_piece, on_piece_written);
}

static bool download_piece(struct request *request, struct error *error) {
    struct checkpoint *checkpoint = request->state;
    struct buffer *buffer = checkpoint->entry->array.buffer;
    size_t left = buffer->bytes - checkpoint->done;
    checkpoint->piece = left < FILE_PIECE_BYTES ? left : FILE_PIECE_BYTES;
    if (left == 0)
        return on_piece_downloaded(request, error);
    struct step copy = {
        .kind = STEP_DOWNLOAD,
        .copy = {buffer, checkpoint->done, checkpoint->piece, request->host_memory}};
    return request_await_copy(request, checkpoint->entry->device, copy, on_piece_downloaded, error);
}

/* The lock may have waited for anything, a `free` included. */
static bool save_array(struct request *request, struct error *error) {
    struct checkpoint *checkpoint = request->state;
    struct entry *entry = checkpoint->entry;
    if (!needs_saving(entry))
        return save_next_array(request, error);
    checkpoint->record = entry_record(entry);
    checkpoint->file = entry_file(entry);
    checkpoint->done = 0;
    checkpoint->is_held = leases_review(entry);
    entry_expect_new_file(entry);
    return download_piece(request, error);
}

static void answer_checkpoint(const struct request *request, msgpack_packer *packer) {
    const struct checkpoint *checkpoint = request->state;
    msgpack_pack_map(packer, 1);
    pack_integer_field(packer, "written", checkpoint->written);
}

static bool conclude(struct request *request, struct error *error) {
    const struct checkpoint *checkpoint = request->state;
    const struct error *worst = &checkpoint->worst;
    request->answer = answer_checkpoint;
    if (checkpoint->failures > 1)
        return FAIL(error, worst->kind, "%s; nor were %lld more", worst->message,
                    (long long)checkpoint->failures - 1);
    return checkpoint->failures == 0 || FAIL(error, worst->kind, "%s", worst->message);
}

static bool save_next_array(struct request *request, struct error *error) {
    static const struct error interrupted = {ERROR_INTERRUPTED, "it is interrupted"};
    struct checkpoint *checkpoint = request->state;
    request_start_over(request);
    while (checkpoint->wanted) {
        struct wanted *wanted = checkpoint->wanted;
        struct entry *entry = names_find(wanted->names, text_of(wanted->name));
        DL_DELETE(checkpoint->wanted, wanted);
        if (can_be_saved(entry) && wanted->lacks_file)
            entry_set_saved(entry, 0);
        if (!needs_saving(entry))
            continue;
        if (entry->locks && !wanted->was_put_off) { /* a long request must not hold up the rest */
            wanted->was_put_off = true;
            DL_APPEND(checkpoint->wanted, wanted);
            continue;
        }
        if (entry->is_interrupted) {
            note_failure(request, entry, &interrupted);
            continue;
        }
        checkpoint->entry = locks_add(&request->lock_set, &request->arena, wanted->names,
                                      text_of(wanted->name), ACCESS_READ, error);
        return checkpoint->entry && request_await_locks(request, save_array, error);
    }
    return conclude(request, error);
}

static bool want(struct request *request, const struct entry *entry, struct error *error) {
    struct checkpoint *checkpoint = request->state;
    size_t name_bytes = strlen(entry->name) + 1;
    struct wanted *wanted = arena_take(&request->arena, 1, sizeof *wanted + name_bytes, error);
    if (!wanted)
        return false;
    wanted->names = entry->names;
    memcpy(wanted->name, entry->name, name_bytes);
    DL_APPEND(checkpoint->wanted, wanted);
    return true;
}

static bool want_all(struct request *request, struct error *error) {
    const struct session *session = request->session;
    for (const struct user *user = session->shared->store.users; user; user = user->hh.next) {
        const struct entry *entry = session_oversees(session, user) ? user->names.entries : NULL;
        for (; entry; entry = entry->hh.next) {
            if (can_be_saved(entry) && !want(request, entry, error))
                return false;
        }
    }
    return true;
}

static bool want_named(struct request *request, struct error *error) {
    const struct session *session = request->session;
    enum access_level access = session->credentials.is_administrator ? ACCESS_FREE : ACCESS_WRITE;
    struct reference reference;
    if (!reference_read(request, field_text(&request->fields, FIELD_NAME), &reference, error) ||
        !reference_check(session, &reference, access, error))
        return false;
    const struct entry *entry = names_find(reference.names, reference.name);
    if (!entry || !entry->array.buffer)
        return fail_to_read(entry, reference.spelling, error);
    if (!entry->is_durable)
        return FAIL(error, ERROR_INVALID, "%s is not durable: convert it with durable",
                    quote(reference.spelling).string);
    return want(request, entry, error);
}

static bool look_for_files(struct request *request, struct error *error) {
    (void)error;
    const struct checkpoint *checkpoint = request->state;
    for (struct wanted *wanted = checkpoint->wanted; wanted; wanted = wanted->next) {
        const struct names *names = wanted->names;
        struct array_file file =
            state_folder_file(&names->store->folder, names->owner->principal.id, wanted->name);
        wanted->lacks_file = !array_file_exists(&file);
    }
    return true;
}

static void close_file(struct request *request, const struct error *error) {
    (void)error;
    array_file_close(&((struct checkpoint *)request->state)->file);
}

bool handle_checkpoint(struct request *request, struct error *error) {
    if (!request_new_state(request, sizeof(struct checkpoint), error))
        return false;
    request->on_end = close_file;
    request->is_vetted = true;
    if (!(request->fields.of[FIELD_NAME] ? want_named : want_all)(request, error))
        return false;
    if (!((struct checkpoint *)request->state)->wanted)
        return conclude(request, error);
    return request_host_memory(request, FILE_PIECE_BYTES, error) &&
           request_await_work_item(request, &request->session->shared->store.folder.long_work_queue,
                                   look_for_files, save_next_array);
}
