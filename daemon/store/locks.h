/* Keeps the requests of different connections whole. Each name serves its locks in the order of
 * arrival: one writer, or a run of readers. A request joins all of its queues in one turn of the
 * loop, so the oldest request is first in each of its queues, and there can be no deadlock. */
#pragma once

#include "daemon/store/entry.h"

struct lock {
    struct entry *entry;
    struct lock_set *owner;
    enum access_level access; /* any but ACCESS_READ makes it a writer */
    bool granted;
    bool is_exclusive;             /* it is a writer, or was granted behind one of its session's */
    const struct operand *operand; /* the first of a text's that means this entry */
    struct lock *prev, *next;      /* on the entry */
    struct lock *next_of_owner;
};

static inline bool lock_is_for_writing(const struct lock *lock) {
    return lock->access == ACCESS_WRITE || lock->access == ACCESS_OWN;
}

/* Set `on_granted`, and zero the rest. */
struct lock_set {
    void (*on_granted)(struct lock_set *lock_set);
    struct lock *locks;
    int waiting;
    /* Once its work is on a stream, its session's next request is granted its locks too, unless
     * another waits. The stream keeps the two in order. */
    const void *session;
    bool is_streamed;
    struct lock_set *prev, *next; /* among the store's woken */
};

/* A name that is locked twice has one lock, the stronger. */
struct entry *locks_add(struct lock_set *lock_set, struct arena *arena, struct names *names,
                        struct text name, enum access_level access, struct error *error);
/* Follows the last `locks_add`. Returns true if all are granted now; else `on_granted` follows. */
bool locks_submit(struct lock_set *lock_set);
/* Also withdraws those that are not granted yet. Wakes those who waited for them. */
void locks_release(struct lock_set *lock_set, struct store *store);
