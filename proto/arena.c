/* A bump allocator that reports failure, which glibc's obstack cannot do. */
#include "proto/arena.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "proto/integers.h"

#ifdef __SANITIZE_ADDRESS__
enum { BLOCK_BYTES = 0 }; /* a block for each item, so that overruns are seen */
#else
enum { BLOCK_BYTES = 16 << 10 };
#endif

struct arena_block {
    struct arena_block *next;
    alignas(max_align_t) char bytes[];
};

void *arena_take(struct arena *arena, size_t count, size_t size, struct error *error) {
    size_t bytes;
    bool too_large = __builtin_mul_overflow(count, size, &bytes) || bytes > INT64_MAX / 2;
    bytes = too_large ? SIZE_MAX : (size_t)round_up((int64_t)bytes, alignof(max_align_t));
    if (!arena->blocks || bytes > arena->left) {
        size_t capacity = bytes > BLOCK_BYTES ? bytes : BLOCK_BYTES;
        struct arena_block *block = too_large ? NULL : malloc(sizeof *block + capacity);
        if (!block) {
            error_set_no_host_memory(error);
            return NULL;
        }
        block->next = arena->blocks;
        *arena = (struct arena){block, capacity, arena->bytes + capacity};
    }
    arena->left -= bytes;
    return memset(arena->blocks->bytes + arena->left, 0, bytes);
}

void *arena_copy(struct arena *arena, const void *items, size_t bytes, struct error *error) {
    void *copy = arena_take(arena, 1, bytes, error);
    return copy && bytes ? memcpy(copy, items, bytes) : copy;
}

void arena_release(struct arena *arena) {
    struct arena_block *block = arena->blocks;
    *arena = (struct arena){0};
    for (struct arena_block *next; block; block = next) {
        next = block->next;
        free(block);
    }
}
