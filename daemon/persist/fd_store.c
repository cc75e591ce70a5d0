/* Stores and drops descriptors by systemd's notify protocol. */
#include "daemon/persist/fd_store.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#define CATALOG_NAME "catalog"
#define SLAB_PREFIX "m"
#define SLAB_NAME SLAB_PREFIX "%" PRIx64
#define LEASE_PREFIX "l"
#define LEASE_NAME LEASE_PREFIX "%" PRIx64 "-%x-%" PRIx64 /* slab, holder, serial */

/* A daemon-reload can keep the manager busy for many seconds. */
enum { BARRIER_MICROSECONDS = 60 * 1000 * 1000 };

/* Each message is followed by a barrier, so it has been acted on when this returns. */
static int notify_manager(const char *message, const int *descriptor) {
    int status = sd_pid_notify_with_fds(0, 0, message, descriptor, descriptor != NULL);
    return status < 0 ? status : sd_notify_barrier(0, BARRIER_MICROSECONDS);
}

static void fd_store_drop(struct fd_store *store, const char *name) {
    if (store->is_sealed)
        return;
    char message[96];
    snprintf(message, sizeof message, "FDSTOREREMOVE=1\nFDNAME=%s", name);
    notify_manager(message, NULL);
    store->count--;
}

/* The manager drops what it has no room for without a word, so the counting is ours. It also drops
 * what polls as an error, as a GPU's memory can, unless it is told not to poll. */
static bool keep_named(struct fd_store *store, const char *name, int descriptor,
                       struct error *error) {
    if (++store->count > store->capacity) {
        store->count--;
        return FAIL(error, ERROR_LIMIT,
                    "past the limit of %d allocations that can outlive a crash: use fewer, larger "
                    "arrays",
                    store->capacity);
    }
    char message[96];
    snprintf(message, sizeof message, "FDSTORE=1\nFDPOLL=0\nFDNAME=%s", name);
    int status = notify_manager(message, &descriptor);
    if (status >= 0)
        return true;
    fd_store_drop(store, name);
    return FAIL(error, ERROR_NO_MEMORY, "the service manager did not take the memory: %s",
                strerror(-status));
}

static struct fd_name slab_name(uint64_t id) {
    struct fd_name name;
    snprintf(name.string, sizeof name.string, SLAB_NAME, id);
    return name;
}

static bool is_full(const struct fd_holder *fd_holder) {
    const struct fd_share *share = (const struct fd_share *)fd_holder;
    const struct fd_store *store = share->store;
    return fair_share((size_t)store->capacity, (size_t)store->count, (size_t)share->count,
                      store->keeps_reserve) == 0;
}

static bool keep_in_share(struct fd_share *share, const char *name, int descriptor,
                          struct error *error) {
    struct fd_store *store = share->store;
    if (is_full(&share->fd_holder) && store->count < store->capacity)
        return FAIL(error, ERROR_LIMIT,
                    "past the user's share of the %d allocations that can outlive a crash, since "
                    "the rest is kept for other users: use fewer, larger arrays",
                    store->capacity);
    bool kept = keep_named(store, name, descriptor, error);
    share->count += kept;
    return kept;
}

void fd_share_drop(struct fd_share *share, const char *name) {
    fd_store_drop(share->store, name);
    share->count--;
}

static uint64_t keep_slab(struct fd_holder *fd_holder, int descriptor, struct error *error) {
    struct fd_share *share = (struct fd_share *)fd_holder;
    uint64_t id = ++share->store->last_id;
    return keep_in_share(share, slab_name(id).string, descriptor, error) ? id : 0;
}

static void drop_slab(struct fd_holder *fd_holder, uint64_t id) {
    fd_share_drop((struct fd_share *)fd_holder, slab_name(id).string);
}

struct fd_share *fd_share_new(struct fd_store *store) {
    struct fd_share *share = malloc(sizeof *share);
    if (!share)
        return NULL;
    *share = (struct fd_share){{keep_slab, drop_slab, is_full}, store, .next = store->shares};
    return store->shares = share;
}

static int compare_inherited(const void *first, const void *second) {
    const struct inherited *a = first, *b = second;
    return a->is_lease != b->is_lease ? a->is_lease - b->is_lease
                                      : (a->slab > b->slab) - (a->slab < b->slab);
}

static void take_passed(struct fd_store *store, int descriptor, const char *name) {
    if (store->socket < 0 && sd_is_socket(descriptor, AF_UNIX, SOCK_STREAM, true) > 0) {
        store->socket = descriptor;
        return;
    }
    char *rest;
    struct inherited found = {
        .slab = strtoull(name + (name[0] != '\0'), &rest, 16), /* either prefix is one letter */
        .is_lease =
            fnmatch(LEASE_PREFIX "+([0-9a-f])-+([0-9a-f])-+([0-9a-f])", name, FNM_EXTMATCH) == 0,
        .descriptor = descriptor};
    found.holder = found.is_lease ? (uid_t)strtoul(rest + 1, NULL, 16) : 0;
    snprintf(found.name.string, sizeof found.name.string, "%s", name);
    if (store->catalog < 0 && strcmp(name, CATALOG_NAME) == 0) {
        store->catalog = descriptor;
    } else if (found.is_lease || strcmp(name, slab_name(found.slab).string) == 0) {
        store->inherited[store->inherited_count++] = found;
        store->inherited_slabs += !found.is_lease;
    } else {
        close(descriptor);
        return;
    }
    store->count++;
}

bool fd_store_open(struct fd_store *store, int capacity, struct error *error) {
    uint32_t epoch = 0; /* so that no name is used twice */
    getrandom(&epoch, sizeof epoch, 0);
    *store = (struct fd_store){
        .capacity = capacity, .last_id = (uint64_t)epoch << 31, .socket = -1, .catalog = -1};
    char **names = NULL;
    int count = sd_listen_fds_with_names(false, &names);
    if (count < 0)
        return FAIL(error, ERROR_INVALID, "cannot take the descriptors that were passed: %s",
                    strerror(-count));
    store->inherited = calloc((size_t)count + 1, sizeof *store->inherited);
    for (int i = 0; i < count; i++) {
        if (store->inherited)
            take_passed(store, SD_LISTEN_FDS_START + i, names[i]);
        free(names[i]);
    }
    free(names);
    if (!or_no_memory(store->inherited, error))
        return false;
    qsort(store->inherited, store->inherited_count, sizeof *store->inherited, compare_inherited);
    return true;
}

bool fd_store_keep_catalog(struct fd_store *store, int descriptor, struct error *error) {
    return keep_named(store, CATALOG_NAME, descriptor, error);
}

bool fd_store_keep_lease(struct fd_share *share, uint64_t slab, uid_t holder, int socket,
                         struct fd_name *name, struct error *error) {
    struct fd_name made;
    snprintf(made.string, sizeof made.string, LEASE_NAME, slab, holder, ++share->store->last_id);
    if (!keep_in_share(share, made.string, socket, error))
        return false;
    *name = made;
    return true;
}

struct inherited *fd_store_find(const struct fd_store *store, uint64_t id) {
    return bsearch(&(struct inherited){.slab = id}, store->inherited, store->inherited_slabs,
                   sizeof *store->inherited, compare_inherited);
}

void fd_store_close_unused(struct fd_store *store) {
    if (store->catalog >= 0) {
        close(store->catalog);
        store->catalog = -1;
        fd_store_drop(store, CATALOG_NAME);
    }
    for (size_t i = 0; i < store->inherited_count; i++) {
        const struct inherited *inherited = &store->inherited[i];
        if (inherited->descriptor >= 0)
            close(inherited->descriptor);
        if (!inherited->is_wanted)
            fd_store_drop(store, inherited->name.string);
    }
    free(store->inherited);
    store->inherited = NULL;
    store->inherited_count = store->inherited_slabs = 0;
}

void fd_store_close(struct fd_store *store) {
    store->is_sealed = true;
    fd_store_close_unused(store);
    while (store->shares) {
        struct fd_share *share = store->shares;
        store->shares = share->next;
        free(share);
    }
}
