/* The method `checkpoint`. It locks a whole set of arrays at once, which makes it one moment
 * between requests, and replaces their files together. Without names, each user's are a set. */
#include <utlist.h>

#include "daemon/core/log.h"
#include "daemon/exec/durability.h"
#include "daemon/methods/methods.h"
#include "daemon/persist/file_set.h"
#include "daemon/store/leases.h"

struct member {
    struct entry *entry;
    bool lacks_file; /* as when somebody has removed it */
    bool is_held; /* by a consumer, whose writes nobody sees: so the new file is outdated at once */
    bool is_written;
    uint64_t checksum;
    size_t disk_room;
    struct member *prev, *next;
};

/* A user whose set is still to be saved. */
struct turn {
    struct user *user;
    bool was_put_off;
    struct turn *prev, *next;
};

struct checkpoint {
    bool is_named; /* so one failure is the whole set's */
    struct turn *turns;
    int64_t written, failures;
    struct error worst;

    /* Of the present set. */
    struct member *members, *present;
    struct file_name *files; /* that are written */
    size_t file_count;

    /* Of the present array. */
    struct record record;
    struct array_file file;
    size_t done, piece_bytes;
    bool disk_failed;
    struct error disk_error;
};

static continuation save_next_set, save_next_array, download_piece;

static bool can_be_saved(const struct entry *entry) {
    return entry->is_durable && entry->array.buffer;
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

/* The old files' room is taken again at once. Where that fails, the next write tries again. */
static bool commit_set(struct request *request, struct error *error) {
    struct checkpoint *checkpoint = request->state;
    int folder = dirfd(request->session->shared->store.folder.listing);
    checkpoint->disk_failed = !file_set_commit(folder, checkpoint->files, checkpoint->file_count,
                                               &checkpoint->disk_error);
    for (struct member *member = checkpoint->members; member; member = member->next) {
        struct array_file file = entry_file(member->entry);
        size_t room = member->is_written ? array_file_bytes(member->entry->array.buffer->bytes) : 0;
        member->disk_room = room && array_file_reserve(&file, room, error) ? room : 0;
    }
    return true;
}

static bool on_committed(struct request *request, struct error *error) {
    struct checkpoint *checkpoint = request->state;
    for (const struct member *member = checkpoint->members; member; member = member->next) {
        if (!member->is_written)
            continue;
        member->entry->disk_room = member->disk_room;
        if (checkpoint->disk_failed) {
            note_failure(request, member->entry, &checkpoint->disk_error);
            continue;
        }
        entry_set_saved(member->entry, member->is_held ? 0 : member->checksum);
        checkpoint->written++;
    }
    return save_next_set(request, error);
}

static bool finish_file(struct checkpoint *checkpoint, struct error *error) {
    checkpoint->file.header.marks[STALE_ELEMENTS] = checkpoint->present->is_held;
    return array_file_finish(&checkpoint->file, true, error);
}

static bool write_piece(struct request *request, struct error *error) {
    (void)error;
    struct checkpoint *checkpoint = request->state;
    struct array_file *file = &checkpoint->file;
    struct error *failure = &checkpoint->disk_error;
    checkpoint->done += checkpoint->piece_bytes;
    bool is_last = checkpoint->done == checkpoint->present->entry->array.buffer->bytes;
    checkpoint->disk_failed =
        (!file->is_open && !array_file_begin(file, &checkpoint->record, failure)) ||
        !array_file_append(file, request->host_memory, checkpoint->piece_bytes, failure) ||
        (is_last && !finish_file(checkpoint, failure));
    checkpoint->present->checksum = file->header.checksum;
    if (is_last || checkpoint->disk_failed)
        array_file_close(file);
    if (checkpoint->disk_failed)
        array_file_drop_spare(file); /* it may have filled the disk */
    return true;
}

static bool on_piece_written(struct request *request, struct error *error) {
    struct checkpoint *checkpoint = request->state;
    if (checkpoint->file.is_open)
        return download_piece(request, error);
    checkpoint->present->is_written = !checkpoint->disk_failed;
    if (checkpoint->disk_failed)
        note_failure(request, checkpoint->present->entry, &checkpoint->disk_error);
    else
        checkpoint->files[checkpoint->file_count++] = checkpoint->file.name;
    checkpoint->present = checkpoint->present->next;
    return save_next_array(request, error);
}

static bool on_piece_downloaded(struct request *request, struct error *error) {
    (void)error;
    return durability_await_transfer(request, write_piece, on_piece_written);
}

static bool download_piece(struct request *request, struct error *error) {
    struct checkpoint *checkpoint = request->state;
    const struct entry *entry = checkpoint->present->entry;
    size_t left = entry->array.buffer->bytes - checkpoint->done;
    checkpoint->piece_bytes = left < FILE_PIECE_BYTES ? left : FILE_PIECE_BYTES;
    if (left == 0)
        return on_piece_downloaded(request, error);
    struct step copy = {.kind = STEP_DOWNLOAD,
                        .copy = {entry->array.buffer, checkpoint->done, checkpoint->piece_bytes,
                                 request->host_memory}};
    return request_await_copy(request, entry->device, copy, on_piece_downloaded, error);
}

static bool needs_saving(const struct entry *entry) {
    return can_be_saved(entry) && !entry->saved_as && !entry->is_interrupted;
}

static bool save_next_array(struct request *request, struct error *error) {
    struct checkpoint *checkpoint = request->state;
    if (checkpoint->is_named && checkpoint->failures > 0)
        return save_next_set(request, error);
    while (checkpoint->present && !needs_saving(checkpoint->present->entry))
        checkpoint->present = checkpoint->present->next;
    if (!checkpoint->present)
        return durability_await_transfer(request, commit_set, on_committed);
    struct entry *entry = checkpoint->present->entry;
    checkpoint->present->is_held = leases_review(entry);
    checkpoint->record = entry_record(entry);
    checkpoint->file = entry_file(entry);
    checkpoint->done = entry->disk_room = 0;
    entry->staleness = STALE_NOTHING; /* the next write must mark whichever file it then has */
    return download_piece(request, error);
}

static bool check_named(const struct entry *entry, struct text spelling, struct error *error) {
    if (!entry || !entry->array.buffer)
        return fail_to_read(entry, spelling, error);
    return entry->is_durable ||
           FAIL(error, ERROR_INVALID, "%s is not durable: convert it with durable",
                quote(spelling).string);
}

/* The locks may have waited for anything, a `free` included. */
static bool review_set(struct request *request, struct error *error) {
    static const struct error interrupted = {ERROR_INTERRUPTED, "it is interrupted"};
    struct checkpoint *checkpoint = request->state;
    size_t count = 0;
    for (const struct member *member = checkpoint->members; member;
         member = member->next, count++) {
        struct entry *entry = member->entry;
        if (checkpoint->is_named && !check_named(entry, text_of(entry->name), error))
            return false;
        if (can_be_saved(entry) && member->lacks_file)
            entry_set_saved(entry, 0);
        if (can_be_saved(entry) && entry->is_interrupted)
            note_failure(request, entry, &interrupted);
    }
    checkpoint->present = checkpoint->members;
    checkpoint->file_count = 0;
    checkpoint->files = arena_take(&request->arena, count, sizeof *checkpoint->files, error);
    return checkpoint->files && save_next_array(request, error);
}

static bool look_for_files(struct request *request, struct error *error) {
    (void)error;
    const struct checkpoint *checkpoint = request->state;
    for (struct member *member = checkpoint->members; member; member = member->next) {
        struct array_file file = entry_file(member->entry);
        member->lacks_file = !array_file_exists(&file);
    }
    return true;
}

static bool on_set_locked(struct request *request, struct error *error) {
    if (!request->host_memory)
        request->host_memory = or_no_memory(malloc(FILE_PIECE_BYTES), error);
    return request->host_memory && durability_await_transfer(request, look_for_files, review_set);
}

static bool add_member(struct request *request, struct entry *entry, struct error *error) {
    struct checkpoint *checkpoint = request->state;
    if (entry->locks && entry->locks->prev->owner == &request->lock_set)
        return true; /* it was named twice */
    struct member *member = ARENA_NEW(&request->arena, struct member, error);
    if (!member)
        return false;
    member->entry = entry;
    DL_APPEND(checkpoint->members, member);
    struct text name = text_of(entry->name);
    return locks_add(&request->lock_set, &request->arena, entry->names, name, ACCESS_READ, error) &&
           locks_add(&request->lock_set, &request->arena, &entry->names->owner->files, name,
                     ACCESS_FREE, error);
}

static bool is_in_use(const struct user *user) {
    const struct entry *entry = user->names.entries;
    while (entry && !(can_be_saved(entry) && entry->locks))
        entry = entry->hh.next;
    return entry != NULL;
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
    if (checkpoint->failures == 0)
        return true;
    if (checkpoint->is_named)
        return FAIL(error, worst->kind, "%s; so nothing was", worst->message);
    if (checkpoint->failures == 1)
        return FAIL(error, worst->kind, "%s", worst->message);
    return FAIL(error, worst->kind, "%s; nor were %lld more", worst->message,
                (long long)checkpoint->failures - 1);
}

static bool save_next_set(struct request *request, struct error *error) {
    struct checkpoint *checkpoint = request->state;
    request_start_over(request);
    checkpoint->members = NULL;
    while (checkpoint->turns && !checkpoint->members) {
        struct turn *turn = checkpoint->turns;
        DL_DELETE(checkpoint->turns, turn);
        if (!turn->was_put_off &&
            is_in_use(turn->user)) { /* one user's long request must not hold up the rest */
            turn->was_put_off = true;
            DL_APPEND(checkpoint->turns, turn);
            continue;
        }
        for (struct entry *entry = turn->user->names.entries; entry; entry = entry->hh.next) {
            if (can_be_saved(entry) && !add_member(request, entry, error))
                return false;
        }
    }
    return checkpoint->members ? request_await_locks(request, on_set_locked, error)
                               : conclude(request, error);
}

static bool save_all(struct request *request, struct error *error) {
    struct checkpoint *checkpoint = request->state;
    for (struct user *user = request->session->shared->store.users; user; user = user->hh.next) {
        if (!session_oversees(request->session, user))
            continue;
        struct turn *turn = ARENA_NEW(&request->arena, struct turn, error);
        if (!turn)
            return false;
        turn->user = user;
        DL_APPEND(checkpoint->turns, turn);
    }
    return save_next_set(request, error);
}

static bool add_named(struct request *request, const msgpack_object *name, struct error *error) {
    const struct session *session = request->session;
    enum access_level access = session->credentials.is_administrator ? ACCESS_FREE : ACCESS_WRITE;
    struct text text;
    struct reference reference;
    if (!read_text(name, "each of names", &text, error) ||
        !reference_read(request, text, &reference, error) ||
        !reference_check(session, &reference, access, error))
        return false;
    struct entry *entry = names_find(reference.names, reference.name);
    return check_named(entry, reference.spelling, error) && add_member(request, entry, error);
}

static bool save_named(struct request *request, const msgpack_object *names, uint32_t count,
                       struct error *error) {
    ((struct checkpoint *)request->state)->is_named = true;
    if (count > MAX_ARGUMENTS)
        return FAIL(error, ERROR_LIMIT, "past the limit of %d names: give none, to save all",
                    MAX_ARGUMENTS);
    for (uint32_t i = 0; i < count; i++) {
        if (!add_named(request, &names[i], error))
            return false;
    }
    return count ? request_await_locks(request, on_set_locked, error) : conclude(request, error);
}

static void end_checkpoint(struct request *request, const struct error *error) {
    (void)error;
    struct checkpoint *checkpoint = request->state;
    array_file_close(&checkpoint->file);
}

bool handle_checkpoint(struct request *request, struct error *error) {
    const msgpack_object *name = request->fields->of[FIELD_NAME],
                         *names = request->fields->of[FIELD_NAMES];
    if (name && names)
        return FAIL(error, ERROR_INVALID, "give either name or names");
    if (!request_new_state(request, sizeof(struct checkpoint), error))
        return false;
    request->on_end = end_checkpoint;
    request->is_vetted = true;
    request->effect = EFFECT_RESTORES;
    if (names)
        return save_named(request, names->via.array.ptr, names->via.array.size, error);
    return name ? save_named(request, name, 1, error) : save_all(request, error);
}
