/* Sorts keys by owner, and merges equal ones where that halves what travels. */
#include "client/mpi/route.h"

#include "client/mpi/sharding.h"

enum { FEWEST_SAMPLED = 4096, SAMPLE_BITS = 5, EMPTY = -1 };

static uint64_t mix(int64_t key) {
    uint64_t product = (uint64_t)key * UINT64_C(0x9e3779b97f4a7c15);
    return (product ^ product >> 32) * UINT64_C(0xd6e8feb86659fd93);
}

size_t route_table_size(int count) {
    size_t size = 2;
    while (size < (size_t)count + (size_t)count / 2 + 1)
        size *= 2;
    return size;
}

/* The entry that has, or will have, the place of an index with this key. */
static int32_t *look_up(int32_t *table, size_t size, const int64_t *keys, int64_t key) {
    size_t place = (mix(key) >> 24) & (size - 1);
    while (table[place] != EMPTY && keys[table[place]] != key)
        place = (place + 1) & (size - 1);
    return &table[place];
}

/* Samples by key and not by place, since only that tells how many keys are distinct. */
static bool combining_pays(const struct router *router, const int64_t *keys, int count) {
    int bits = count < FEWEST_SAMPLED ? 0 : SAMPLE_BITS, kept = 0, sampled = 0;
    int32_t *sample = router->owners;
    for (int n = 0; n < count; n++) {
        sample[sampled] = n;
        kept += keys[n] != DROPPED;
        sampled += keys[n] != DROPPED && mix(keys[n]) <= UINT64_MAX >> bits;
    }
    size_t size = route_table_size(sampled);
    int64_t distinct = 0;
    memset(router->table, EMPTY, size * sizeof *router->table);
    for (int n = 0; n < sampled; n++) {
        int32_t *entry = look_up(router->table, size, keys, keys[sample[n]]);
        distinct += *entry == EMPTY;
        *entry = sample[n];
    }
    return kept > 0 && (distinct << bits) * 2 <= kept;
}

/* The last rank whose block starts at or before the key, which passes over empty blocks. */
static int owner_of(const struct router *router, int64_t key) {
    int low = 0;
    for (int span = router->ranks; span > 1; span -= span / 2)
        low += router->first_keys[low + span / 2] <= key ? span / 2 : 0;
    return low;
}

/* Leaves in `slot_of` the last index that shares each one's slot, which has the slot's owner. */
static void find_owners(struct route *route, const struct router *router, const int64_t *keys) {
    size_t size = route_table_size(route->count);
    if (route->is_combined)
        memset(router->table, EMPTY, size * sizeof *router->table);
    memset(route->slots_to, 0, (size_t)router->ranks * sizeof *route->slots_to);
    for (int n = route->count - 1; n >= 0; n--) {
        int32_t last = keys[n] == DROPPED ? DROPPED : n;
        if (route->is_combined && last != DROPPED) {
            int32_t *entry = look_up(router->table, size, keys, keys[n]);
            last = *entry = *entry == EMPTY ? n : *entry;
        }
        route->slot_of[n] = last;
        if (last == n) {
            router->owners[n] = owner_of(router, keys[n]);
            route->slots_to[router->owners[n]]++;
        }
    }
}

void route_build(struct route *route, const struct router *router, const int64_t *keys,
                 void *slot_keys) {
    route->is_combined = router->ranks > 1 && combining_pays(router, keys, route->count);
    find_owners(route, router, keys);
    route->slot_count = 0;
    for (int rank = 0; rank < router->ranks; rank++)
        router->cursors[rank] = route->slot_count += route->slots_to[rank];
    for (int n = route->count - 1; n >= 0; n--) {
        int32_t last = route->slot_of[n];
        if (last == n) {
            int owner = router->owners[n], slot = --router->cursors[owner];
            route->slot_of[n] = slot;
            route->last_in[slot] = n;
            key_store(router->key_dtype, slot_keys, slot, keys[n] - router->first_keys[owner]);
        } else if (last != DROPPED) {
            route->slot_of[n] = route->slot_of[last];
        }
    }
}
