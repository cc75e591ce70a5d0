/* The service manager's store of descriptors, which it hands to the daemon's next process. */
#pragma once

#include <stdatomic.h>
#include <sys/types.h>

#include "kernels/runtime/pool.h"

/* What a descriptor is stored under. */
struct fd_name {
    char string[48];
};

/* A slab's descriptor, or the daemon's end of a lease on it, as an earlier process left it. */
struct inherited {
    struct fd_name name;
    uint64_t slab;
    bool is_lease;
    uid_t holder;   /* of a lease */
    int descriptor; /* -1 once it is taken */
    bool is_wanted; /* by an array, even if that cannot be served now */
};

/* One user's part of the store. */
struct fd_share {
    struct fd_holder fd_holder; /* first, for its callbacks */
    struct fd_store *store;
    atomic_int count;
    struct fd_share *next;
};

struct fd_store {
    int capacity;
    atomic_bool keeps_reserve; /* of each user, for the others */
    struct fd_share *shares;
    atomic_int count;
    _Atomic uint64_t last_id;
    atomic_bool is_sealed; /* from then on, what the daemon releases stays in the store */

    /* What was passed to this process; -1 for none. */
    int socket, catalog;
    struct inherited *inherited; /* the slabs by their ids, and then the leases */
    size_t inherited_count, inherited_slabs;
};

/* Takes the descriptors that were passed. The store must not move afterwards. */
bool fd_store_open(struct fd_store *store, int capacity, struct error *error);
bool fd_store_keep_catalog(struct fd_store *store, int descriptor, struct error *error);
/* It lasts until `fd_store_close`, since slabs are dropped after their user has gone. */
struct fd_share *fd_share_new(struct fd_store *store);
/* These two block, and any thread may call them. */
bool fd_store_keep_lease(struct fd_share *share, uint64_t slab, uid_t holder, int socket,
                         struct fd_name *name, struct error *error);
void fd_share_drop(struct fd_share *share, const char *name);
struct inherited *fd_store_find(const struct fd_store *store, uint64_t id);
/* Closes what was not taken, the socket aside, and drops it unless it is wanted. */
void fd_store_close_unused(struct fd_store *store);
/* Drops nothing. */
void fd_store_close(struct fd_store *store);
