/* The queue of readers and writers on each name. */
#include "daemon/store/locks.h"

#include <utlist.h>

struct entry *locks_add(struct lock_set *lock_set, struct arena *arena, struct names *names,
                        struct text name, enum access_level access, struct error *error) {
    struct entry *entry = names_enter(names, name, error);
    if (!entry)
        return NULL;
    if (entry->locks && entry->locks->prev->owner == lock_set) { /* `prev` is the newest */
        enum access_level *held =
            &entry->locks->prev->access; /* the right to free includes no other */
        *held = access == *held                                 ? access
                : access == ACCESS_FREE || *held == ACCESS_FREE ? ACCESS_OWN
                : access > *held                                ? access
                                                                : *held;
        return entry;
    }
    struct lock *lock = ARENA_NEW(arena, struct lock, error);
    if (!lock) {
        entry_drop_if_unused(entry);
        return NULL;
    }
    *lock = (struct lock){.entry = entry, .owner = lock_set, .access = access};
    DL_APPEND(entry->locks, lock);
    LL_PREPEND2(lock_set->locks, lock, next_of_owner);
    return entry;
}

static bool may_grant(struct lock *lock) {
    lock->is_exclusive = lock->access != ACCESS_READ;
    if (lock == lock->entry->locks)
        return true;
    if (!lock->prev->granted || (!lock->is_exclusive && !lock->prev->is_exclusive))
        return lock->prev->granted;
    /* Before an exclusive one there are only those of its session. */
    const struct lock *earlier = lock;
    do {
        earlier = earlier->prev;
        if (!earlier->owner->is_streamed || earlier->owner->session != lock->owner->session)
            return false;
    } while (earlier != lock->entry->locks && !earlier->is_exclusive);
    lock->is_exclusive = true;
    return true;
}

bool locks_submit(struct lock_set *lock_set) {
    for (struct lock *lock = lock_set->locks; lock; lock = lock->next_of_owner) {
        lock->granted = may_grant(lock);
        lock_set->waiting += !lock->granted;
    }
    return lock_set->waiting == 0;
}

static void grant_from(struct lock *first, struct store *store) {
    for (struct lock *lock = first; lock && !lock->granted && may_grant(lock); lock = lock->next) {
        lock->granted = true;
        if (--lock->owner->waiting == 0)
            DL_APPEND(store->woken, lock->owner);
    }
}

/* Whoever is woken may finish and release at once. Only the outermost call wakes, so that a long
 * queue makes a loop rather than a deep stack. */
static void wake(struct store *store) {
    if (store->waking)
        return;
    store->waking = true;
    while (store->woken) {
        struct lock_set *lock_set = store->woken;
        DL_DELETE(store->woken, lock_set);
        lock_set->on_granted(lock_set);
    }
    store->waking = false;
}

void locks_release(struct lock_set *lock_set, struct store *store) {
    for (struct lock *lock = lock_set->locks; lock; lock = lock->next_of_owner) {
        struct entry *entry = lock->entry;
        if (lock->granted)
            entry_settle(entry);
        DL_DELETE(entry->locks, lock);
        grant_from(lock->granted ? entry->locks : lock->next, store);
        entry_drop_if_unused(entry);
    }
    lock_set->locks = NULL;
    lock_set->waiting = 0;
    wake(store);
}
