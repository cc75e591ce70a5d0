/* Stores and drops descriptors by systemd's notify protocol. */
#include "daemon/persist/fd_store.h"

#include <errno.h>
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

/* A daemon-reload can keep the manager busy for many seconds. */
enum { BARRIER_MICROSECONDS = 60 * 1000 * 1000 };

/* Each message is followed by a barrier, so it has been acted on when this returns. */
static int tell_manager(const char *message, const int *descriptor) {
    int status = sd_pid_notify_with_fds(0, 0, message, descriptor, descriptor != NULL);
    return status < 0 ? status : sd_notify_barrier(0, BARRIER_MICROSECONDS);
}

static void drop_named(struct fd_store *store, const char *name) {
    if (store->is_sealed)
        return;
    char message[64];
    snprintf(message, sizeof message, "FDSTOREREMOVE=1\nFDNAME=%s", name);
    tell_manager(message, NULL);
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
    char message[64];
    snprintf(message, sizeof message, "FDSTORE=1\nFDPOLL=0\nFDNAME=%s", name);
    int status = tell_manager(message, &descriptor);
    if (status >= 0)
        return true;
    drop_named(store, name);
    return FAIL(error, ERROR_NO_MEMORY, "the service manager did not take the memory: %s",
                strerror(-status));
}

struct slab_name {
    char string[20];
};

static struct slab_name slab_name(uint64_t id) {
    struct slab_name name;
    snprintf(name.string, sizeof name.string, SLAB_NAME, id);
    return name;
}

static uint64_t keep_slab(struct fd_holder *fd_holder, int descriptor, struct error *error) {
    struct fd_store *store = (struct fd_store *)fd_holder;
    uint64_t id = ++store->last_id;
    return keep_named(store, slab_name(id).string, descriptor, error) ? id : 0;
}

static void drop_slab(struct fd_holder *fd_holder, uint64_t id) {
    drop_named((struct fd_store *)fd_holder, slab_name(id).string);
}

static bool is_full(const struct fd_holder *fd_holder) {
    const struct fd_store *store = (const struct fd_store *)fd_holder;
    return store->count >= store->capacity;
}

static int compare_heirlooms(const void *first, const void *second) {
    uint64_t a = ((const struct heirloom *)first)->id;
    uint64_t b = ((const struct heirloom *)second)->id;
    return (a > b) - (a < b);
}

static void take_passed(struct fd_store *store, int descriptor, const char *name) {
    if (store->socket < 0 && sd_is_socket(descriptor, AF_UNIX, SOCK_STREAM, true) > 0) {
        store->socket = descriptor;
        return;
    }
    uint64_t id = name[0] ? strtoull(name + strlen(SLAB_PREFIX), NULL, 16) : 0;
    if (store->catalog < 0 && strcmp(name, CATALOG_NAME) == 0) {
        store->catalog = descriptor;
    } else if (strcmp(name, slab_name(id).string) == 0) {
        store->heirlooms[store->heirloom_count++] = (struct heirloom){id, descriptor, false};
    } else {
        close(descriptor);
        return;
    }
    store->count++;
}

bool fd_store_open(struct fd_store *store, int capacity, struct error *error) {
    uint32_t epoch = 0; /* so that no name is used twice */
    getrandom(&epoch, sizeof epoch, 0);
    *store = (struct fd_store){.fd_holder = {keep_slab, drop_slab, is_full},
                               .capacity = capacity,
                               .last_id = (uint64_t)epoch << 31,
                               .socket = -1,
                               .catalog = -1};
    char **names = NULL;
    int count = sd_listen_fds_with_names(false, &names);
    if (count < 0)
        return FAIL(error, ERROR_INVALID, "cannot take the descriptors that were passed: %s",
                    strerror(-count));
    store->heirlooms = calloc((size_t)count + 1, sizeof *store->heirlooms);
    for (int i = 0; i < count; i++) {
        if (store->heirlooms)
            take_passed(store, SD_LISTEN_FDS_START + i, names[i]);
        free(names[i]);
    }
    free(names);
    if (!store->heirlooms) {
        error_set_no_host_memory(error);
        return false;
    }
    qsort(store->heirlooms, store->heirloom_count, sizeof *store->heirlooms, compare_heirlooms);
    return true;
}

bool fd_store_keep_catalog(struct fd_store *store, int descriptor, struct error *error) {
    return keep_named(store, CATALOG_NAME, descriptor, error);
}

struct heirloom *fd_store_find(const struct fd_store *store, uint64_t id) {
    return bsearch(&(struct heirloom){.id = id}, store->heirlooms, store->heirloom_count,
                   sizeof *store->heirlooms, compare_heirlooms);
}

void fd_store_settle(struct fd_store *store) {
    if (store->catalog >= 0) {
        close(store->catalog);
        store->catalog = -1;
        drop_named(store, CATALOG_NAME);
    }
    for (size_t i = 0; i < store->heirloom_count; i++) {
        const struct heirloom *heirloom = &store->heirlooms[i];
        if (heirloom->descriptor >= 0)
            close(heirloom->descriptor);
        if (!heirloom->is_wanted)
            drop_slab(&store->fd_holder, heirloom->id);
    }
    free(store->heirlooms);
    store->heirlooms = NULL;
    store->heirloom_count = 0;
}

void fd_store_seal(struct fd_store *store) {
    store->is_sealed = true;
}
