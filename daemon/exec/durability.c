/* Makes, marks and removes files on a request's behalf. */
#include "daemon/exec/durability.h"

bool durability_check_change(const struct request *request, const struct entry *entry,
                             struct error *error) {
    const struct session *session = request->session;
    if (entry->names->owner != session->user)
        return FAIL(error, ERROR_DENIED, "only its owner may change whether '%s' is durable",
                    entry->name);
    if (entry->names == &session->own_names)
        return FAIL(error, ERROR_INVALID, "'%s' belongs to this connection, and cannot be durable",
                    entry->name);
    return session->shared->store.folder.listing ||
           FAIL(error, ERROR_UNSUPPORTED,
                "durable arrays need a state folder: start cxd with --state-dir");
}

struct array_file entry_file(const struct entry *entry) {
    const struct names *names = entry->names;
    return (struct array_file){dirfd(names->store->folder.listing),
                               .name = array_file_name(names->owner->principal.id, entry->name)};
}

static bool await_disk(struct request *request, struct entry *entry, continuation *blocking,
                       continuation *next) {
    request->filed = entry;
    return request_await_work_item(request, &entry->names->store->folder.brief_work_queue, blocking,
                                   next);
}

bool durability_await_transfer(struct request *request, continuation *blocking,
                               continuation *next) {
    return request_await_work_item(request, &request->session->shared->store.folder.long_work_queue,
                                   blocking, next);
}

/* The room that the entry must have before the request changes it. A grant can always be changed.
 */
static size_t room_needed(const struct entry *entry, enum staleness staleness) {
    size_t present = entry->array.buffer ? entry->array.buffer->bytes : 0;
    return staleness == STALE_ELEMENTS
               ? array_file_bytes(present > entry->planned_bytes ? present : entry->planned_bytes)
               : 0;
}

bool durability_is_marked(const struct entry *entry) {
    return !entry->is_durable || (entry->staleness >= STALE_ELEMENTS &&
                                  entry->disk_room >= room_needed(entry, STALE_ELEMENTS));
}

static bool reserve_room(struct request *request, struct error *error) {
    struct array_file file = entry_file(request->filed);
    return array_file_reserve(&file, room_needed(request->filed, request->staleness), error);
}

static bool on_reserved(struct request *request, struct error *error) {
    request->filed->disk_room = room_needed(request->filed, request->staleness);
    return durability_await_marks(request, request->staleness, request->when_marked, error);
}

static bool mark_file(struct request *request, struct error *error) {
    struct array_file file = entry_file(request->filed);
    return array_file_mark(&file, request->staleness, error);
}

static bool on_marked(struct request *request, struct error *error) {
    request->filed->staleness = request->staleness;
    return durability_await_marks(request, request->staleness, request->when_marked, error);
}

bool durability_await_marks(struct request *request, enum staleness staleness, continuation *next,
                            struct error *error) {
    request->staleness = staleness;
    request->when_marked = next;
    for (const struct lock *lock = request->lock_set.locks; lock && staleness != STALE_NOTHING;
         lock = lock->next_of_owner) {
        struct entry *entry = lock->entry;
        if (!entry->is_durable || !lock_is_for_writing(lock))
            continue;
        if (entry->disk_room < room_needed(entry, staleness) &&
            field_flag(request->fields, FIELD_DURABLE, true))
            return await_disk(request, entry, reserve_room, on_reserved);
        if (entry->staleness < staleness) {
            entry_set_saved(entry, 0);
            return await_disk(request, entry, mark_file, on_marked);
        }
    }
    return next(request, error);
}

static bool write_first_file(struct request *request, struct error *error) {
    struct array_file file = entry_file(request->filed);
    struct error ignored;
    if (!array_file_create(&file, request->first_record, error))
        return false;
    if (reserve_room(request, error))
        return true;
    array_file_remove(&file, &ignored);
    return false;
}

bool durability_await_first_file(struct request *request, struct entry *entry,
                                 const struct description *description, int device,
                                 continuation *next, struct error *error) {
    const struct names *names = entry->names;
    request->first_record = ARENA_NEW(&request->arena, struct record, error);
    if (!request->first_record)
        return false;
    *request->first_record = record_of(entry->name, names->owner->principal.id, description,
                                       devices_name(names->store->devices, device));
    record_set_grants(request->first_record, entry->grants);
    request->staleness = STALE_ELEMENTS;
    return await_disk(request, entry, write_first_file, next);
}

static bool remove_file(struct request *request, struct error *error) {
    struct array_file file = entry_file(request->filed);
    return array_file_remove(&file, error);
}

bool durability_await_removal(struct request *request, struct entry *entry, continuation *next) {
    entry_set_saved(entry, 0);
    entry->disk_room = 0;
    return await_disk(request, entry, remove_file, next);
}
