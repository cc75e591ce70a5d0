/* Runs the daemon's own requests, one after another, in a session that has no socket. */
#include "daemon/service/checkpointer.h"

#include <unistd.h>

#include "daemon/core/log.h"
#include "daemon/exec/durability.h"
#include "daemon/methods/dispatch.h"
#include "daemon/methods/methods.h"
#include "daemon/store/recovery.h"

/* Returns false, having called back, if there is nothing to do or no way to do it. */
static bool begin(struct checkpointer *checkpointer, void (*on_idle)(struct session *session),
                  void (*on_done)(bool succeeded)) {
    struct credentials ours = {.user = geteuid(), .is_administrator = true};
    struct error error;
    checkpointer->session = (struct session){0};
    checkpointer->on_done = on_done;
    if (!checkpointer->shared->store.folder.listing || !checkpointer->shared->store.host_memory) {
        on_done(true);
        return false;
    }
    if (session_init(&checkpointer->session, checkpointer->shared, ours, on_idle, &error)) {
        checkpointer->session.outcome = &checkpointer->outcome;
        return true;
    }
    log_event(LOG_ERR, "failed", "cannot see to the durable arrays: %s", error.message);
    on_done(false);
    return false;
}

static void end(struct checkpointer *checkpointer, bool succeeded) {
    session_release(&checkpointer->session);
    checkpointer->on_done(succeeded);
}

static void on_saved(struct session *session) {
    const struct error *outcome = &((struct checkpointer *)session)->outcome;
    /* The file of an interrupted array is as good as it can be. */
    bool succeeded = outcome->kind == ERROR_NONE || outcome->kind == ERROR_INTERRUPTED;
    if (!succeeded)
        log_event(LOG_ERR, "failed", "not all durable arrays were saved: %s", outcome->message);
    end((struct checkpointer *)session, succeeded);
}

void checkpointer_save(struct checkpointer *checkpointer, void (*on_done)(bool succeeded)) {
    if (checkpointer->shared->loss.kind != ERROR_NONE) {
        on_done(false);
    } else if (begin(checkpointer, on_saved, on_done)) {
        session_start(&checkpointer->session, handle_checkpoint, NULL);
        if (!checkpointer->session.busy)
            on_saved(&checkpointer->session);
    }
}

/* A file of another format stays, for the release that wrote it, unless its name is needed. */
static void report_unreadable(struct checkpointer *checkpointer, const struct error *why) {
    struct error error;
    checkpointer->shared->store.folder.damaged_files++;
    if (why->kind != ERROR_INVALID ||
        !array_file_set_aside(&checkpointer->found, why->message, &error))
        log_event(LOG_ERR, "file-unread", "%s in the state folder was not loaded: %s",
                  checkpointer->found.name.string, why->message);
}

static bool have_same_grants(const struct record *a, const struct record *b) {
    return a->grant_count == b->grant_count &&
           memcmp(a->grants, b->grants, a->grant_count * sizeof *a->grants) == 0;
}

/* The folder may have been changed or put back from a copy, so only the very file that the array
 * was saved as counts as current. A mark that is there may not have reached the disk, so the entry
 * is left to make it again. */
static bool reconcile(struct entry *survivor, struct array_file *file, struct error *error) {
    const struct record *record = &survivor->names->store->catalog.cells[survivor->cell].record;
    bool is_open = array_file_open(file, error);
    enum staleness marked = array_header_staleness(&file->header);
    if (is_open && marked == STALE_NOTHING && file->header.checksum == survivor->saved_as)
        return true;
    entry_set_saved(survivor, 0);
    if (!is_open) {
        survivor->names->store->folder.damaged_files += error->kind != ERROR_NOT_FOUND;
        array_file_close(file);
        return array_file_create(file, record, error);
    }
    enum staleness staleness =
        have_same_grants(record, &file->header.body.record) ? STALE_ELEMENTS : STALE_GRANTS;
    return marked >= staleness || array_file_mark(file, staleness, error);
}

static void reconcile_survivors(struct store *store) {
    for (const struct user *user = store->users; user; user = user->hh.next) {
        for (struct entry *entry = user->names.entries; entry; entry = entry->hh.next) {
            struct array_file file = entry_file(entry);
            struct error error;
            if (entry->is_durable && !reconcile(entry, &file, &error))
                log_event(LOG_ERR, "checkpoint-failed",
                          "the array '%s' of uid %u has no true file: %s", entry->name,
                          user->principal.id, error.message);
            array_file_close(&file);
        }
    }
}

/* Returns whether `found` is to be loaded. An array that waits for its device gives way only to a
 * file that holds all of its writes. */
static bool examine(struct checkpointer *checkpointer) {
    struct store *store = &checkpointer->shared->store;
    struct array_file *file = &checkpointer->found;
    const struct record *record = &file->header.body.record;
    struct error error;
    if (!array_file_open(file, &error)) {
        report_unreadable(checkpointer, &error);
        return false;
    }
    const struct user *owner = store_find_user(store, record->owner);
    const struct entry *survivor = owner ? names_find(&owner->names, text_of(record->name)) : NULL;
    if (survivor && !survivor->is_durable && file->header.body.has_data)
        array_file_set_aside(file, "an array that is not durable has its name", &error);
    else if (survivor && !survivor->is_durable)
        array_file_remove(file, &error);
    if (!devices_find(store->devices, text_of(record->device), &checkpointer->first_device, &error))
        checkpointer->first_device = 0;
    return !survivor || (survivor->is_waiting && survivor->saved_as);
}

static bool find_next_file(struct checkpointer *checkpointer) {
    checkpointer->attempts = 0;
    do {
        array_file_close(&checkpointer->found);
        if (checkpointer->is_hurried ||
            !state_folder_next(&checkpointer->shared->store.folder, &checkpointer->found))
            return false;
    } while (!examine(checkpointer));
    return true;
}

static bool lock_name(struct request *request, struct error *error) {
    struct checkpointer *checkpointer = (struct checkpointer *)request->session;
    struct store *store = &checkpointer->shared->store;
    struct entry *entry = entry_from_record(store, &checkpointer->found.header.body.record, error);
    if (!entry)
        return false;
    request->on_end = restoring_release;
    request->entry = locks_add(&request->lock_set, &request->arena, entry->names,
                               text_of(entry->name), ACCESS_OWN, error);
    return request->entry && request_await_locks(request, restore_at_start, error);
}

/* Returns whether the file is to be tried on the next device. */
static bool review_attempt(struct checkpointer *checkpointer) {
    struct store *store = &checkpointer->shared->store;
    const struct record *record = &checkpointer->found.header.body.record;
    const struct error *outcome = &checkpointer->outcome;
    const char *device = devices_name(store->devices, checkpointer->restoring.device);
    if (outcome->kind == ERROR_NO_MEMORY && checkpointer->attempts < store->devices->count)
        return true;
    struct error error;
    if (outcome->kind == ERROR_NO_MEMORY &&
        !restore_later(store, &checkpointer->found.header, checkpointer->first_device, &error))
        log_event(LOG_ERR, "failed", "cannot keep the name of an array: %s", error.message);
    if (outcome->kind == ERROR_INVALID)
        report_unreadable(checkpointer, outcome);
    if (outcome->kind != ERROR_NONE)
        store_report_loss(store, record, "was not loaded, and its file is kept", outcome);
    else if (strcmp(device, record->device) != 0)
        log_event(LOG_NOTICE, "array-moved", "the array '%s' of uid %u is now on %s", record->name,
                  record->owner, device);
    return false;
}

static void load_more(struct session *session) {
    struct checkpointer *checkpointer = (struct checkpointer *)session;
    while (!session->busy) {
        bool tries_again = checkpointer->attempts > 0 && review_attempt(checkpointer);
        if (!tries_again && !find_next_file(checkpointer)) {
            end(checkpointer, true);
            return;
        }
        int device = (checkpointer->first_device + checkpointer->attempts++) %
                     checkpointer->shared->store.devices->count;
        checkpointer->restoring = (struct restoring){.device = device};
        session_start(session, lock_name, &checkpointer->restoring);
    }
}

void checkpointer_load(struct checkpointer *checkpointer, void (*on_done)(bool succeeded)) {
    if (!begin(checkpointer, load_more, on_done))
        return;
    reconcile_survivors(&checkpointer->shared->store);
    load_more(&checkpointer->session);
}
