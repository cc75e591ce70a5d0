/* Memory that lives as long as one request and is released at once. */
#pragma once

#include <stddef.h>

#include "proto/error.h"

/* Zero is an empty arena. */
struct arena {
    struct arena_block *blocks;
    size_t left;
};

/* Returns `count` zeroed items, aligned for any type, or NULL with ERROR_NO_MEMORY. */
void *arena_take(struct arena *arena, size_t count, size_t size, struct error *error);
void arena_release(struct arena *arena);

#define ARENA_NEW(arena, type, error) ((type *)arena_take(arena, 1, sizeof(type), error))
