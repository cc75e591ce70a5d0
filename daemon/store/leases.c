/* Watches leases, and keeps their memory alive. */
#include "daemon/store/leases.h"

#include <poll.h>
#include <unistd.h>
#include <utlist.h>

struct lease {
    uv_poll_t poll; /* first, for its callbacks */
    int socket;
    struct store *store;
    struct user *holder;
    struct entry *entry;   /* NULL for an orphan */
    struct buffer *buffer; /* NULL until it has begun */
    int device;
    struct lease *prev, *next;
};

static bool watch_lease(uv_loop_t *loop, struct lease *lease, struct error *error) {
    int status = uv_poll_init(loop, &lease->poll, lease->socket);
    return status == 0 || FAIL(error, ERROR_NO_MEMORY, "%s", uv_strerror(status));
}

struct lease *lease_new(uv_loop_t *loop, struct user *holder, int socket, struct error *error) {
    struct lease *lease = malloc(sizeof *lease);
    if (!lease) {
        error_set_no_host_memory(error);
    } else if (quota_take_one(&holder->exports, MAX_EXPORTS, "exports", error)) {
        *lease = (struct lease){.socket = socket, .store = holder->names.store, .holder = holder};
        if (watch_lease(loop, lease, error))
            return lease;
        holder->exports--;
    }
    free(lease);
    close(socket);
    return NULL;
}

static void on_lease_over(uv_poll_t *poll, int status, int events) {
    (void)status;
    (void)events;
    lease_end((struct lease *)poll);
}

void lease_begin(struct lease *lease, struct entry *entry, struct buffer *buffer, int device) {
    lease->entry = entry;
    lease->buffer = buffer;
    lease->device = device;
    if (entry) {
        DL_APPEND(entry->leases, lease);
        entry_begin_write(entry);
    } else {
        DL_APPEND(lease->store->orphans, lease);
    }
    uv_poll_start(&lease->poll, UV_READABLE, on_lease_over);
}

/* The orphans of one buffer are neighbours in the list. */
static void end_orphan(struct lease *lease) {
    DL_DELETE(lease->store->orphans, lease);
    if ((lease->prev != lease && lease->prev->buffer == lease->buffer) ||
        (lease->next && lease->next->buffer == lease->buffer))
        return;
    store_free_buffer(lease->store, lease->device, lease->buffer);
}

static void free_lease(uv_handle_t *poll) {
    free(poll);
}

void lease_end(struct lease *lease) {
    if (lease->entry) {
        DL_DELETE(lease->entry->leases, lease);
        entry_finish_write(lease->entry);
    } else if (lease->buffer) {
        end_orphan(lease);
    }
    lease->holder->exports--;
    uv_close((uv_handle_t *)&lease->poll, free_lease);
    close(lease->socket);
}

bool leases_review(struct entry *entry) {
    struct lease *lease, *next;
    DL_FOREACH_SAFE (entry->leases, lease, next) {
        if (poll(&(struct pollfd){lease->socket, POLLIN, 0}, 1, 0) > 0)
            lease_end(lease);
    }
    return entry->leases != NULL;
}

/* The catalog is left alone: it must show the write until the name's cell has gone. */
bool leases_orphan(struct entry *entry) {
    if (!entry->leases)
        return false;
    for (struct lease *lease = entry->leases; lease; lease = lease->next) {
        lease->entry = NULL;
        entry->unfinished_writes--;
    }
    DL_CONCAT(entry->names->store->orphans, entry->leases);
    entry->leases = NULL;
    return true;
}

void leases_end_orphans(struct store *store) {
    while (store->orphans)
        lease_end(store->orphans);
}
