/* Watches leases, and keeps their memory alive. */
#include "daemon/store/holds.h"

#include <poll.h>
#include <unistd.h>
#include <utlist.h>

struct hold {
    uv_poll_t poll; /* first, for its callbacks */
    int lease;
    struct store *store;
    struct user *holder;
    struct entry *entry;   /* NULL for an orphan */
    struct buffer *buffer; /* NULL until it has begun */
    int device;
    struct hold *prev, *next;
};

static bool watch_lease(uv_loop_t *loop, struct hold *hold, struct error *error) {
    int status = uv_poll_init(loop, &hold->poll, hold->lease);
    return status == 0 || FAIL(error, ERROR_NO_MEMORY, "%s", uv_strerror(status));
}

struct hold *hold_new(uv_loop_t *loop, struct user *holder, int lease, struct error *error) {
    struct hold *hold = malloc(sizeof *hold);
    if (!hold) {
        error_set_no_host_memory(error);
    } else if (quota_take_one(&holder->exports, MAX_EXPORTS, "exports", error)) {
        *hold = (struct hold){.lease = lease, .store = holder->names.store, .holder = holder};
        if (watch_lease(loop, hold, error))
            return hold;
        holder->exports--;
    }
    free(hold);
    close(lease);
    return NULL;
}

static void on_lease_over(uv_poll_t *poll, int status, int events) {
    (void)status;
    (void)events;
    hold_end((struct hold *)poll);
}

void hold_begin(struct hold *hold, struct entry *entry, struct buffer *buffer, int device) {
    hold->entry = entry;
    hold->buffer = buffer;
    hold->device = device;
    if (entry) {
        DL_APPEND(entry->holds, hold);
        entry_begin_write(entry);
    } else {
        DL_APPEND(hold->store->orphans, hold);
    }
    uv_poll_start(&hold->poll, UV_READABLE, on_lease_over);
}

/* The orphans of one buffer are neighbours in the list. */
static void end_orphan(struct hold *hold) {
    DL_DELETE(hold->store->orphans, hold);
    if ((hold->prev != hold && hold->prev->buffer == hold->buffer) ||
        (hold->next && hold->next->buffer == hold->buffer))
        return;
    store_free_buffer(hold->store, hold->device, hold->buffer);
}

static void free_hold(uv_handle_t *poll) {
    free(poll);
}

void hold_end(struct hold *hold) {
    if (hold->entry) {
        DL_DELETE(hold->entry->holds, hold);
        entry_finish_write(hold->entry);
    } else if (hold->buffer) {
        end_orphan(hold);
    }
    hold->holder->exports--;
    uv_close((uv_handle_t *)&hold->poll, free_hold);
    close(hold->lease);
}

bool holds_review(struct entry *entry) {
    struct hold *hold, *next;
    DL_FOREACH_SAFE (entry->holds, hold, next) {
        if (poll(&(struct pollfd){hold->lease, POLLIN, 0}, 1, 0) > 0)
            hold_end(hold);
    }
    return entry->holds != NULL;
}

/* The catalog is left alone: it must show the write until the name's cell has gone. */
bool holds_orphan(struct entry *entry) {
    if (!entry->holds)
        return false;
    for (struct hold *hold = entry->holds; hold; hold = hold->next) {
        hold->entry = NULL;
        entry->unfinished_writes--;
    }
    DL_CONCAT(entry->names->store->orphans, entry->holds);
    entry->holds = NULL;
    return true;
}

void holds_end_orphans(struct store *store) {
    while (store->orphans)
        hold_end(store->orphans);
}
