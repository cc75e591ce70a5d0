/* Empty arenas that still have their first blocks, so that a usual request allocates nothing. */
#pragma once

#include "proto/arena.h"

enum { POOLED_ARENAS = 40 }; /* two for each request of a full stream, and some */

/* Zero at first. */
struct arena_pool {
    struct arena arenas[POOLED_ARENAS];
    int count;
};

static inline struct arena arena_pool_take(struct arena_pool *pool) {
    struct arena arena = {0};
    struct error met_again_by_its_user;
    if (pool->count > 0)
        return pool->arenas[--pool->count];
    arena_take(&arena, 0, 0, &met_again_by_its_user);
    return arena;
}

/* `empty` is what the arena was when it was taken. */
static inline void arena_pool_return(struct arena_pool *pool, struct arena *arena,
                                     struct arena empty) {
    if (empty.blocks && arena->blocks == empty.blocks && pool->count < POOLED_ARENAS)
        pool->arenas[pool->count++] = empty;
    else
        arena_release(arena);
}

static inline void arena_pool_release(struct arena_pool *pool) {
    while (pool->count > 0)
        arena_release(&pool->arenas[--pool->count]);
}
