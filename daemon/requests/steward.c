/* Runs the daemon's own requests, one after another, in a session that has no socket. */
#include "daemon/requests/steward.h"

#include <unistd.h>

#include "daemon/requests/durability.h"
#include "daemon/requests/methods.h"
#include "daemon/store/recall.h"
#include "daemon/support/log.h"

/* Returns false, having called back, if there is nothing to do or no way to do it. */
static bool begin(struct steward *steward, void (*on_idle)(struct session *session),
                  void (*on_done)(bool succeeded)) {
    struct credentials ours = {.user = geteuid(), .is_administrator = true};
    struct error error;
    steward->session = (struct session){0};
    steward->on_done = on_done;
    if (!steward->commons->store.folder.listing) {
        on_done(true);
        return false;
    }
    if (session_init(&steward->session, steward->commons, ours, on_idle, &error)) {
        steward->session.outcome = &steward->outcome;
        return true;
    }
    log_event(LOG_ERR, "failed", "cannot see to the durable arrays: %s", error.message);
    on_done(false);
    return false;
}

static void end(struct steward *steward, bool succeeded) {
    session_release(&steward->session);
    steward->on_done(succeeded);
}

static void on_saved(struct session *session) {
    const struct error *outcome = &((struct steward *)session)->outcome;
    /* The file of an interrupted array is as good as it can be. */
    bool succeeded = outcome->kind == ERROR_NONE || outcome->kind == ERROR_INTERRUPTED;
    if (!succeeded)
        log_event(LOG_ERR, "failed", "not all durable arrays were saved: %s", outcome->message);
    end((struct steward *)session, succeeded);
}

void steward_save(struct steward *steward, void (*on_done)(bool succeeded)) {
    if (steward->commons->loss.kind != ERROR_NONE) {
        on_done(false);
    } else if (begin(steward, on_saved, on_done)) {
        session_start(&steward->session, handle_checkpoint, NULL);
        if (!steward->session.busy)
            on_saved(&steward->session);
    }
}

/* A file of another format stays, for the release that wrote it, unless its name is needed. */
static void report_unreadable(struct steward *steward, const struct error *why) {
    struct error error;
    steward->commons->store.folder.damaged_files++;
    if (why->kind != ERROR_INVALID || !array_file_set_aside(&steward->found, why->message, &error))
        log_event(LOG_ERR, "file-unread", "%s in the state folder was not loaded: %s",
                  steward->found.name.string, why->message);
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
static bool examine(struct steward *steward) {
    struct store *store = &steward->commons->store;
    struct array_file *file = &steward->found;
    const struct record *record = &file->header.body.record;
    struct error error;
    if (!array_file_open(file, &error)) {
        report_unreadable(steward, &error);
        return false;
    }
    const struct user *owner = store_find_user(store, record->owner);
    const struct entry *survivor = owner ? names_find(&owner->names, text_of(record->name)) : NULL;
    if (survivor && !survivor->is_durable && file->header.body.has_data)
        array_file_set_aside(file, "an array that is not durable has its name", &error);
    else if (survivor && !survivor->is_durable)
        array_file_remove(file, &error);
    if (!devices_find(store->devices, text_of(record->device), &steward->first_device, &error))
        steward->first_device = 0;
    return !survivor || (survivor->is_waiting && survivor->saved_as);
}

static bool find_next_file(struct steward *steward) {
    steward->attempts = 0;
    do {
        array_file_close(&steward->found);
        if (steward->is_hurried ||
            !state_folder_next(&steward->commons->store.folder, &steward->found))
            return false;
    } while (!examine(steward));
    return true;
}

static bool claim_name(struct request *request, struct error *error) {
    struct steward *steward = (struct steward *)request->session;
    struct store *store = &steward->commons->store;
    struct entry *entry = recall_entry(store, &steward->found.header.body.record, error);
    if (!entry)
        return false;
    request->on_end = restoring_release;
    steward->restoring.entry = claims_add(&request->claimant, &request->arena, entry->names,
                                          text_of(entry->name), ACCESS_OWN, error);
    return steward->restoring.entry && request_await_claims(request, restore_at_start, error);
}

/* Returns whether the file is to be tried on the next device. */
static bool review_attempt(struct steward *steward) {
    struct store *store = &steward->commons->store;
    const struct record *record = &steward->found.header.body.record;
    const struct error *outcome = &steward->outcome;
    const char *device = devices_name(store->devices, steward->restoring.device);
    if (outcome->kind == ERROR_NO_MEMORY && steward->attempts < store->devices->count)
        return true;
    if (outcome->kind == ERROR_INVALID)
        report_unreadable(steward, outcome);
    if (outcome->kind != ERROR_NONE)
        store_report_loss(store, record, "was not loaded, and its file is kept", outcome);
    else if (strcmp(device, record->device) != 0)
        log_event(LOG_NOTICE, "array-moved", "the array '%s' of uid %u is now on %s", record->name,
                  record->owner, device);
    return false;
}

static void load_more(struct session *session) {
    struct steward *steward = (struct steward *)session;
    while (!session->busy) {
        bool tries_again = steward->attempts > 0 && review_attempt(steward);
        if (!tries_again && !find_next_file(steward)) {
            end(steward, true);
            return;
        }
        int device =
            (steward->first_device + steward->attempts++) % steward->commons->store.devices->count;
        steward->restoring = (struct restoring){.device = device};
        session_start(session, claim_name, &steward->restoring);
    }
}

void steward_load(struct steward *steward, void (*on_done)(bool succeeded)) {
    if (!begin(steward, load_more, on_done))
        return;
    reconcile_survivors(&steward->commons->store);
    load_more(&steward->session);
}
