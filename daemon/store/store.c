/* The tables of users and of names. */
#include "daemon/store/store.h"

#include "daemon/core/log.h"

enum { UNCHECKED_HOST_BYTES = 256 << 10 };

_Static_assert(MAX_MEMORIES == MAX_DEVICES + 1, "an account has a holding for each memory");

void store_find_memories(struct store *store, size_t cap) {
    store->memory_without_device =
        (struct memory){.cap = cap ? cap : uv_get_total_memory(), .number = MAX_DEVICES};
    store->host_memory = &store->memory_without_device;
    for (int i = 0; i < store->devices->count; i++) {
        struct memory *memory = &devices_engine(store->devices, i)->memory;
        memory->number = i;
        if (strcmp(devices_name(store->devices, i), "cpu") == 0)
            store->host_memory = memory;
    }
}

void store_keep_reserve(struct store *store) {
    store->keeps_reserve = true;
    if (store->fd_store)
        store->fd_store->keeps_reserve = true;
    for (struct user *user = store->users; user; user = user->hh.next)
        user->account.keeps_reserve = true;
}

void user_hold(struct user *user, size_t *held, size_t bytes) {
    struct memory *memory = user->names.store->host_memory;
    memory->host += bytes - *held;
    user->account.holdings[memory->number].host += bytes - *held;
    *held = bytes;
}

bool user_has_room(struct user *user, size_t bytes, struct error *error) {
    const struct store *store = user->names.store;
    bool fits = memory_admit(store->host_memory, &user->account, bytes, error);
    if (store->host_memory->retired)
        queue_tidy(store->devices->queues[store->host_memory->number]);
    return fits;
}

bool user_try_to_hold(struct user *user, size_t *held, size_t bytes, struct error *error) {
    if (bytes > UNCHECKED_HOST_BYTES && bytes > *held && !user_has_room(user, bytes - *held, error))
        return false;
    user_hold(user, held, bytes);
    return true;
}

void store_set_quotas(struct store *store, struct quotas quotas) {
    store->quotas = quotas;
    for (struct user *user = store->users; user; user = user->hh.next)
        user->account.byte_limit = quotas.bytes;
}

struct user *store_find_user(const struct store *store, uid_t id) {
    struct user *user;
    HASH_FIND(hh, store->users, &id, sizeof id, user);
    return user;
}

static struct user *add_user(struct store *store, uid_t id) {
    struct user *user =
        calloc(1, sizeof *user + (size_t)store->devices->count * sizeof *user->pools);
    if (!user)
        return NULL;
    user->principal = principal_of_id(false, id);
    user->names = user->files = (struct names){.store = store, .owner = user};
    user->account.byte_limit = store->quotas.bytes;
    user->account.keeps_reserve = store->keeps_reserve;
    user->fd_share = store->fd_store ? fd_share_new(store->fd_store) : NULL;
    if (user->fd_share || !store->fd_store)
        HASH_ADD(hh, store->users, principal.id, sizeof id, user);
    if (!user->hh.tbl) {
        free(user);
        return NULL;
    }
    for (int i = 0; i < store->devices->count; i++) {
        struct engine *engine = devices_engine(store->devices, i);
        pool_open(&user->pools[i], &engine->memory, &user->account);
        if (store->fd_store && device_exports(engine->device))
            user->pools[i].fd_holder = &user->fd_share->fd_holder;
    }
    return user;
}

struct user *store_user(struct store *store, uid_t id, struct error *error) {
    struct user *user = store_find_user(store, id);
    return user ? user : or_no_memory(add_user(store, id), error);
}

bool quota_take_one(int64_t *count, int limit, const char *what, struct error *error) {
    if (limit && *count >= limit)
        return FAIL(error, ERROR_LIMIT, "past the user's limit of %d %s", limit, what);
    ++*count;
    return true;
}

void store_report_loss(struct store *store, const struct record *record, const char *fate,
                       const struct error *why) {
    struct text name = {record->name, strnlen(record->name, sizeof record->name)};
    store->lost_arrays++;
    log_event(LOG_ERR, "array-lost", "the array %s of uid %u %s: %s", quote(name).string,
              record->owner, fate, why->message);
}

void store_free_buffer(const struct store *store, int device, struct buffer *buffer) {
    struct queue *queue = store->devices->queues[device];
    engine_release(&queue->engine, buffer);
    queue_tidy(queue);
}

struct entry *names_find(const struct names *names, struct text name) {
    struct entry *entry;
    HASH_FIND(hh, names->entries, name.start, name.length, entry);
    return entry;
}

struct entry *names_enter(struct names *names, struct text name, struct error *error) {
    struct entry *entry = names_find(names, name);
    if (entry)
        return entry;
    entry = calloc(1, sizeof *entry + name.length + 1);
    if (entry) {
        entry->names = names;
        memcpy(entry->name, name.start, name.length);
        HASH_ADD_KEYPTR(hh, names->entries, entry->name, name.length, entry);
        if (entry->hh.tbl)
            return entry;
    }
    free(entry);
    error_set_no_host_memory(error);
    return NULL;
}
