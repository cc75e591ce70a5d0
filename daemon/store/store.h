/* Names, and the arrays that they own. Each user has a set of names, and so has each connection. */
#pragma once

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#include "daemon/persist/catalog.h"
#include "daemon/persist/state_folder.h"
#include "daemon/sched/devices.h"

/* A name that has an array, or locks on it, or both. */
struct entry {
    struct array array; /* no buffer if there is none */
    int device;
    /* Storage that the holder of the write lock has planned for the name, but not yet filled. */
    const struct array *draft;
    const struct array *stand_in; /* for `array`, while a dry run lowers a write to it */
    struct lock *locks;           /* the oldest first */
    struct grant *grants;         /* none without an array */
    /* It is new, in the whole store, whenever the storage or the grants have changed. */
    uint64_t generation;
    int batched;     /* scatters into it that are in batches; they keep the entry */
    bool is_counted; /* among its owner's arrays */

    size_t cell; /* in the catalog, from when it is counted; NO_CELL if it will not survive */
    int unfinished_writes;
    struct lease *leases; /* by consumers of its exports */
    bool is_waiting;      /* for a later start that can map its memory; it has no buffer */
    bool is_interrupted;
    bool is_durable;
    uint64_t saved_as;        /* the checksum of the file that holds it as it is; 0 if none does */
    enum staleness staleness; /* that its file is known to be marked with */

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
    struct account account;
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

/* Set `devices`, and zero the rest. */
struct store {
    struct devices *devices;
    struct user *users;
    struct quotas quotas;
    struct catalog catalog;
    struct fd_holder *fd_holder; /* NULL if arrays go with the process */
    struct state_folder folder;
    int64_t array_count, interrupted_arrays, lost_arrays;
    uint64_t generation;
    struct lease *orphans;  /* holds on memory that no name has */
    struct lock_set *woken; /* granted, but not yet told */
    bool waking;
};

/* Adds one to `*count`, unless that has reached a limit on `what`. */
bool quota_take_one(int64_t *count, int limit, const char *what, struct error *error);

/* What users hold beyond a new quota stays. */
void store_set_quotas(struct store *store, struct quotas quotas);
/* Finds or adds the user, who lasts as long as the store. */
struct user *store_user(struct store *store, uid_t id, struct error *error);
/* Counts a new connection of the user. */
struct user *store_admit(struct store *store, uid_t id, struct error *error);
/* NULL unless the user has connected, or has arrays. */
struct user *store_find_user(const struct store *store, uid_t id);
/* Counts and logs an array that did not come back. Its `fate` ends "the array …". */
void store_report_loss(struct store *store, const struct record *record, const char *fate,
                       const struct error *why);
/* Gives a buffer that no task holds back to its device. */
void store_free_buffer(const struct store *store, int device, struct buffer *buffer);
/* Leaves the catalog and the state folder as they are. */
void store_release(struct store *store);

struct entry *names_find(const struct names *names, struct text name);
/* Finds the entry or adds it. Follow it with a lock, or with `entry_drop_if_unused`. */
struct entry *names_enter(struct names *names, struct text name, struct error *error);
/* Frees every array. No lock may be left. */
void names_release(struct names *names);

/* Whether it has an array, even one that cannot be read. */
bool entry_is_taken(const struct entry *entry);
/* The draft, the stand-in, or else the array unless that is interrupted; NULL if none. */
const struct array *entry_array(const struct entry *entry);
/* Sets ERROR_NOT_FOUND, and returns false. */
bool fail_no_array(struct text name, struct error *error);
/* Says why `entry_array` gave NULL, or there is no entry, and returns false. */
bool fail_to_read(const struct entry *entry, struct text spelling, struct error *error);
/* How the name would store a new value: in the order, pad and layout that it has, if any. */
struct description entry_storage_for(const struct entry *entry, enum dtype dtype,
                                     const struct shape *shape);

bool entry_allows(const struct entry *entry, const struct credentials *client,
                  enum access_level access);
/* For an entry that has an array. */
bool entry_grant(struct entry *entry, const struct principal *to, enum access_level access,
                 struct error *error);

/* Counts the name among its owner's arrays, before storage is made for it. */
bool entry_reserve(struct entry *entry, struct error *error);
/* Ends a lock's draft, and its reservation if no array came of it. */
void entry_settle(struct entry *entry);
/* Takes the array's buffer, and releases the one before it. */
void entry_set(struct entry *entry, const struct array *array, int device);
/* Takes the buffer that a cell describes, in an entry that has nothing. With none, it waits. */
void entry_recover(struct entry *entry, const struct array *array, int device, size_t cell);
/* Frees the array, and its grants. */
void entry_clear(struct entry *entry);
void entry_drop_if_unused(struct entry *entry);

/* Of an entry that has an array. */
struct record entry_record(const struct entry *entry);
/* Brings the catalog up to date, after a change to `is_durable` or `grants`. */
void entry_publish(struct entry *entry);
/* If the daemon dies between these two, the array is interrupted. */
void entry_begin_write(struct entry *entry);
void entry_finish_write(struct entry *entry);
void entry_set_interrupted(struct entry *entry, bool interrupted);
void entry_set_saved(struct entry *entry, uint64_t checksum);
/* Before its file is replaced: the next write must mark that, whichever file it then is. */
void entry_expect_new_file(struct entry *entry);
