/* Names, and the arrays that they own. Each user has a set of names, and so has each connection. */
#pragma once

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#include "daemon/persist/catalog.h"
#include "daemon/persist/fd_store.h"
#include "daemon/persist/state_folder.h"
#include "daemon/sched/devices.h"

/* A name that has an array, or locks on it, or both. */
struct entry {
    struct array array; /* no buffer if there is none */
    int device;
    size_t planned_bytes; /* the largest storage that the holder of the write lock has planned */
    struct lock *locks;   /* the oldest first */
    struct grant *grants; /* none without an array */
    int batched;          /* scatters into it that are in batches; they keep the entry */
    bool is_counted;      /* among its owner's arrays */

    size_t cell; /* in the catalog, from when it is counted; NO_CELL if it will not survive */
    int unfinished_writes;
    struct lease *leases; /* by consumers of its exports */
    bool was_lent;        /* another user may have mapped its present memory */
    bool is_waiting;      /* for a later start that can map its memory; it has no buffer */
    bool did_not_fit;     /* it waits for memory instead, and only its file holds it */
    bool is_interrupted;
    bool is_durable;
    uint64_t saved_as;        /* the checksum of the file that holds it as it is; 0 if none does */
    enum staleness staleness; /* that its file is known to be marked with */

    size_t disk_room; /* the size of file for which its next checkpoint is known to have room */

    int readers;       /* listings that will go on from here; they keep the entry */
    size_t host_bytes; /* that its owner is charged with */
    struct names *names;
    UT_hash_handle hh;
    char name[];
};

struct names {
    struct store *store;
    struct user *owner;
    struct entry *entries;
};

struct user {
    struct principal principal;
    bool was_looked_up;
    struct names names;
    struct names files; /* no arrays: a lock here keeps two checkpoints from writing one file */
    struct account account;
    struct fd_share *fd_share; /* NULL if the store has no fd store */
    int64_t connections, requests, exports;
    int64_t arrays; /* with those that are being made */
    UT_hash_handle hh;
    struct pool pools[]; /* one for each device */
};

/* For each user; 0 for no limit. */
struct quotas {
    size_t bytes;
    int arrays, connections;
};

/* Set `devices` and the work queues' loops, and zero the rest. */
struct store {
    struct devices *devices;
    struct user *users;
    struct quotas quotas;
    struct catalog catalog;
    struct fd_store *fd_store; /* NULL if arrays go with the process */
    struct work_queue lease_work_queue, listing_work_queue;
    bool keeps_reserve;         /* other users can connect */
    struct memory *host_memory; /* the CPU's, if that is a device; or else the following */
    struct memory memory_without_device;
    struct state_folder folder;
    int64_t array_count, interrupted_arrays, lost_arrays;
    struct lease *orphans;  /* leases on memory that no name has */
    struct lock_set *woken; /* granted, but not yet told */
    bool waking;
};

/* Adds one to `*count`, unless that has reached a limit on `what`. */
bool quota_take_one(int64_t *count, int limit, const char *what, struct error *error);

/* Once the devices are open, and before there is any user. `cap` is the setting, or 0. */
void store_find_memories(struct store *store, size_t cap);
/* From now on, no user may take all of anything. */
void store_keep_reserve(struct store *store);

/* Changes `*held`, one of the charges for host memory that the daemon holds on a user's behalf. */
void user_hold(struct user *user, size_t *held, size_t bytes);
/* The same, if it fits under the cap. A little always does, so that a full daemon still answers. */
bool user_try_to_hold(struct user *user, size_t *held, size_t bytes, struct error *error);
/* Whether that many more bytes would fit. Fails with ERROR_NO_MEMORY. */
bool user_has_room(struct user *user, size_t bytes, struct error *error);

/* What users hold beyond a new quota stays. */
void store_set_quotas(struct store *store, struct quotas quotas);
/* Finds or adds the user, who lasts as long as the store. */
struct user *store_user(struct store *store, uid_t id, struct error *error);
/* NULL unless the user has connected, or has arrays. */
struct user *store_find_user(const struct store *store, uid_t id);
/* Counts and logs an array that did not come back. Its `fate` ends "the array …". */
void store_report_loss(struct store *store, const struct record *record, const char *fate,
                       const struct error *why);
/* Gives a buffer that no task holds back to its device. */
void store_free_buffer(const struct store *store, int device, struct buffer *buffer);

struct entry *names_find(const struct names *names, struct text name);
/* Finds the entry or adds it. Follow it with a lock, or with `entry_drop_if_unused`. */
struct entry *names_enter(struct names *names, struct text name, struct error *error);
