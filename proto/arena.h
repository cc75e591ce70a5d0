/* Memory that lives as long as one request and is released at once. */
#pragma once

#include <stddef.h>

#include "proto/error.h"

/* Zero is an empty arena. */
struct arena {
    struct arena_block *blocks;
    size_t left, bytes;
};

/* Returns `count` zeroed items, aligned for any type, or NULL with ERROR_NO_MEMORY. */
void *arena_take(struct arena *arena, size_t count, size_t size, struct error *error);
/* The arena may lie in its own memory. */
void arena_release(struct arena *arena);

#define ARENA_NEW(arena, type, error) ((type *)arena_take(arena, 1, sizeof(type), error))

void *arena_copy(struct arena *arena, const void *items, size_t bytes, struct error *error);
#define ARENA_COPY(arena, items, count, error) \
    arena_copy(arena, items, (size_t)(count) * sizeof *(items), error)
