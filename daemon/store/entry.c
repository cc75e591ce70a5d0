/* A name's array, with the catalog kept in step. */
#include "daemon/store/entry.h"

#include "daemon/core/log.h"
#include "daemon/store/leases.h"

/* With its buffer and the allocator's own records. */
enum { ENTRY_BYTES = sizeof(struct entry) + MAX_NAME_LENGTH + 256 };

bool entry_is_taken(const struct entry *entry) {
    return entry->array.buffer || entry->is_waiting;
}

const struct array *entry_array(const struct entry *entry) {
    return entry->array.buffer && !entry->is_interrupted ? &entry->array : NULL;
}

bool fail_to_read(const struct entry *entry, struct text spelling, struct error *error) {
    if (entry && entry->did_not_fit)
        return FAIL(error, ERROR_NO_MEMORY,
                    "%s did not fit in memory when cxd started, and is safe in its file: make room "
                    "and restore its checkpoint, or free it",
                    quote(spelling).string);
    if (entry && entry->is_waiting)
        return FAIL(error, ERROR_NOT_FOUND,
                    "%s is on a device that cxd could not use at its start: have cxd restarted%s",
                    quote(spelling).string,
                    entry->is_durable ? ", or restore the array's checkpoint" : "");
    if (!entry || !entry->is_interrupted)
        return FAIL(error, ERROR_NOT_FOUND, "there is no array %s", quote(spelling).string);
    return FAIL(error, ERROR_INTERRUPTED,
                "writes to %s may have been cut off or lost: accept it as it is%s, free it, or "
                "replace all of it",
                quote(spelling).string, entry->is_durable ? " or restore its checkpoint" : "");
}

bool entry_allows(const struct entry *entry, const struct credentials *client,
                  enum access_level access) {
    return entry->names->owner->principal.id == client->user ||
           (entry->array.buffer && grants_allow(entry->grants, client, access));
}

/* NULL if the entry has no cell there. */
static struct catalog *catalog_of(const struct entry *entry) {
    struct catalog *catalog = &entry->names->store->catalog;
    return entry->cell != NO_CELL && catalog->cells ? catalog : NULL;
}

static uint64_t count_unfinished_writes(const struct entry *entry) {
    return (uint64_t)entry->unfinished_writes + entry->is_interrupted;
}

/* Every batched request comes here twice, and only our own death can intervene: so no fence. */
static void record_unfinished_writes(const struct entry *entry) {
    const struct catalog *catalog = catalog_of(entry);
    if (catalog)
        atomic_store_explicit(&catalog->cells[entry->cell].unfinished_writes,
                              count_unfinished_writes(entry), memory_order_release);
}

void entry_begin_write(struct entry *entry) {
    entry->unfinished_writes++;
    record_unfinished_writes(entry);
}

void entry_finish_write(struct entry *entry) {
    entry->unfinished_writes--;
    record_unfinished_writes(entry);
}

static void count_interruption(struct entry *entry, bool interrupted) {
    entry->names->store->interrupted_arrays += interrupted - entry->is_interrupted;
    entry->is_interrupted = interrupted;
}

void entry_set_interrupted(struct entry *entry, bool interrupted) {
    count_interruption(entry, interrupted);
    record_unfinished_writes(entry);
    if (interrupted)
        log_event(LOG_WARNING, "array-interrupted", "the array '%s' of uid %u is interrupted",
                  entry->name, entry->names->owner->principal.id);
}

void entry_set_saved(struct entry *entry, uint64_t checksum) {
    const struct catalog *catalog = catalog_of(entry);
    entry->saved_as = checksum;
    if (catalog)
        catalog->cells[entry->cell].saved_as = checksum;
}

struct record entry_record(const struct entry *entry) {
    const struct names *names = entry->names;
    struct record record =
        record_of(entry->name, names->owner->principal.id, &entry->array.description,
                  devices_name(names->store->devices, entry->device));
    record.is_durable = entry->is_durable;
    record_set_grants(&record, entry->grants);
    return record;
}

void entry_publish(struct entry *entry) {
    struct catalog *catalog = catalog_of(entry);
    if (!catalog)
        return;
    struct record record = entry_record(entry);
    const struct engine *engine = devices_engine(entry->names->store->devices, entry->device);
    catalog_publish(catalog, &entry->cell, &record, engine->device->uuid.string,
                    buffer_placement(entry->array.buffer), count_unfinished_writes(entry));
    entry_set_saved(entry, entry->saved_as);
}

void entry_set_eps(struct entry *entry, float eps) {
    if (entry->array.description.eps == eps)
        return;
    entry->array.description.eps = eps;
    entry_publish(entry);
}

bool entry_grant(struct entry *entry, const struct principal *to, enum access_level access,
                 struct error *error) {
    if (!grants_set(&entry->grants, to, access, error))
        return false;
    entry_publish(entry);
    return true;
}

static size_t host_bytes(const struct store *store) {
    return ENTRY_BYTES + (store->catalog.cells ? sizeof(struct cell) : 0);
}

size_t user_passing_bytes(const struct user *user) {
    const struct store *store = user->names.store;
    return user->account.holdings[store->host_memory->number].host -
           (size_t)user->arrays * host_bytes(store);
}

bool entry_reserve(struct entry *entry, size_t bytes, struct error *error) {
    const struct names *names = entry->names;
    struct store *store = names->store;
    if (bytes > entry->planned_bytes)
        entry->planned_bytes = bytes;
    if (!entry->is_counted)
        entry->is_counted =
            user_has_room(names->owner, host_bytes(store), error) &&
            quota_take_one(&names->owner->arrays, store->quotas.arrays, "arrays", error);
    if (entry->is_counted)
        user_hold(names->owner, &entry->host_bytes, host_bytes(store));
    bool needs_cell = store->catalog.cells && names == &names->owner->names && !catalog_of(entry);
    return entry->is_counted &&
           (!needs_cell || catalog_reserve(&store->catalog, &entry->cell, error));
}

void entry_settle(struct entry *entry) {
    entry->planned_bytes = 0;
    if (entry_is_taken(entry) || !entry->is_counted)
        return;
    if (catalog_of(entry))
        catalog_remove(catalog_of(entry), entry->cell);
    entry->cell = NO_CELL;
    entry->is_counted = false;
    entry->names->owner->arrays--;
    user_hold(entry->names->owner, &entry->host_bytes, 0);
}

/* Its memory is not used again or unmapped before a later turn of the loop. */
static void release_storage(struct entry *entry) {
    struct store *store = entry->names->store;
    store->lost_arrays -= entry->is_waiting;
    entry->is_waiting = entry->did_not_fit = entry->was_lent = false;
    bool is_leased = leases_orphan(entry);
    if (!entry->array.buffer)
        return;
    if (!is_leased)
        store_free_buffer(store, entry->device, entry->array.buffer);
    entry->array.buffer = NULL;
    store->array_count--;
    count_interruption(entry, false);
}

static void take_storage(struct entry *entry, const struct array *array, int device) {
    release_storage(entry);
    entry->array = *array;
    entry->array.buffer->resident = true;
    entry->device = device;
    entry->names->store->array_count++;
}

void entry_set(struct entry *entry, const struct array *array, int device) {
    take_storage(entry, array, device);
    entry_publish(entry);
}

void entry_recover(struct entry *entry, const struct array *array, int device, size_t cell) {
    struct store *store = entry->names->store;
    const struct cell *found = &store->catalog.cells[cell];
    if (array->buffer)
        take_storage(entry, array, device);
    entry->is_waiting = !array->buffer;
    entry->was_lent = array->buffer && array->buffer->exposed;
    entry->cell = cell;
    entry->is_counted = true;
    entry->names->owner->arrays++;
    user_hold(entry->names->owner, &entry->host_bytes, host_bytes(store));
    entry->is_durable = found->record.is_durable && store->folder.listing;
    entry_set_saved(entry, entry->is_durable ? found->saved_as : 0);
    if (array->buffer)
        entry_set_interrupted(entry, found->unfinished_writes > 0);
}

void entry_clear(struct entry *entry) {
    release_storage(entry);
    grants_clear(&entry->grants);
    entry->is_durable = false;
    entry->saved_as = 0;
    entry_settle(entry);
}

void entry_drop_if_unused(struct entry *entry) {
    if (entry_is_taken(entry) || entry->locks || entry->batched > 0 || entry->readers > 0)
        return;
    HASH_DELETE(hh, entry->names->entries, entry);
    free(entry);
}

void names_release(struct names *names) {
    struct entry *entry = names->entries;
    HASH_CLEAR(hh, names->entries);
    while (entry) {
        struct entry *next = entry->hh.next;
        entry_clear(entry);
        free(entry);
        entry = next;
    }
}

struct spelling entry_spelling(const struct entry *entry, const struct user *user) {
    const struct user *owner = entry->names->owner;
    struct spelling spelling;
    snprintf(spelling.string, sizeof spelling.string, "%s%s%s", entry->name,
             owner == user ? "" : "@", owner == user ? "" : owner->principal.name);
    return spelling;
}
