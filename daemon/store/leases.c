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
    struct fd_share *share;   /* the holder's, which outlasts it */
    struct fd_name stored_as; /* empty unless it is in the fd store */
    struct work_item removal;
    struct lease *prev, *next;
};

struct lease *lease_new(struct user *holder, int socket, struct error *error) {
    struct lease *lease = or_no_memory(malloc(sizeof *lease), error);
    if (lease && quota_take_one(&holder->exports, MAX_EXPORTS, "exports", error)) {
        *lease = (struct lease){.socket = socket,
                                .store = holder->names.store,
                                .holder = holder,
                                .share = holder->fd_share};
        int status = uv_poll_init(lease->store->lease_work_queue.loop, &lease->poll, socket);
        if (status == 0)
            return lease;
        error_set(error, ERROR_NO_MEMORY, "%s", uv_strerror(status));
        holder->exports--;
    }
    free(lease);
    close(socket);
    return NULL;
}

bool lease_keep(struct lease *lease, const struct buffer *buffer, struct error *error) {
    return fd_store_keep_lease(lease->holder->fd_share, buffer_placement(buffer).slab,
                               lease->holder->principal.id, lease->socket, &lease->stored_as,
                               error);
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
    if (entry)
        DL_APPEND(entry->leases, lease);
    else
        DL_APPEND(lease->store->orphans, lease);
    uv_poll_start(&lease->poll, UV_READABLE, on_lease_over);
}

bool lease_recover(struct inherited *inherited, struct entry *entry, struct error *error) {
    struct user *holder = store_user(entry->names->store, inherited->holder, error);
    if (!holder)
        return false;
    struct lease *lease = lease_new(holder, inherited->descriptor, error);
    inherited->descriptor = -1;
    inherited->is_wanted = true;
    if (!lease)
        return false;
    lease->stored_as = inherited->name;
    lease->share->count++;
    lease_begin(lease, entry, entry->array.buffer, entry->device);
    return true;
}

/* The orphans of one buffer are neighbours in the list. */
static void end_orphan(struct lease *lease) {
    DL_DELETE(lease->store->orphans, lease);
    if ((lease->prev != lease && lease->prev->buffer == lease->buffer) ||
        (lease->next && lease->next->buffer == lease->buffer))
        return;
    store_free_buffer(lease->store, lease->device, lease->buffer);
}

static struct lease *lease_of(struct work_item *removal) {
    return (struct lease *)((char *)removal - offsetof(struct lease, removal));
}

static void remove_from_fd_store(struct work_item *removal) {
    const struct lease *lease = lease_of(removal);
    fd_share_drop(lease->share, lease->stored_as.string);
}

static void on_removed(struct work_item *removal) {
    free(lease_of(removal));
}

static void on_closed(uv_handle_t *poll) {
    struct lease *lease = (struct lease *)poll;
    lease->removal = (struct work_item){.run = remove_from_fd_store, .then = on_removed};
    if (lease->stored_as.string[0])
        work_queue_submit(&lease->store->lease_work_queue, &lease->removal);
    else
        free(lease);
}

void lease_end(struct lease *lease) {
    if (lease->entry)
        DL_DELETE(lease->entry->leases, lease);
    else if (lease->buffer)
        end_orphan(lease);
    lease->holder->exports--;
    uv_close((uv_handle_t *)&lease->poll, on_closed);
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

static bool may_write(const struct entry *entry, const struct user *holder,
                      const struct principal *revoked) {
    id_t id = holder->principal.id;
    bool may = holder == entry->names->owner;
    for (const struct grant *grant = entry->grants; grant; grant = grant->next)
        may |= grant->access == ACCESS_WRITE &&
               (grant->to.is_group ? revoked->is_group || revoked->id != id : grant->to.id == id);
    return may;
}

bool leases_have_writer(struct entry *entry, const struct principal *revoked) {
    const struct lease *lease = leases_review(entry) ? entry->leases : NULL;
    while (lease && !may_write(entry, lease->holder, revoked))
        lease = lease->next;
    return lease != NULL;
}

bool leases_orphan(struct entry *entry) {
    while (entry->leases && !entry->array.buffer) /* it waits for its device */
        lease_end(entry->leases);
    if (!entry->leases)
        return false;
    for (struct lease *lease = entry->leases; lease; lease = lease->next)
        lease->entry = NULL;
    DL_CONCAT(entry->names->store->orphans, entry->leases);
    entry->leases = NULL;
    return true;
}
