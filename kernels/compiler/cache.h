/* The one cache of parsed texts and their executables. Only one thread may use it. */
#pragma once

#include "kernels/compiler/compile.h"

enum { SOURCE_BUCKETS = 1024 };

/* Set `byte_limit`, and zero the rest. What is in use stays, even past that. */
struct cache {
    size_t bytes, byte_limit;
    uint64_t hits, misses; /* of executables */
    struct source *by_use; /* the one used longest ago first */
    struct source *buckets[SOURCE_BUCKETS];
};

/* Each owner has their own, so that none learns of another's texts. The caller lets go of it. */
struct source *cache_source(struct cache *cache, const void *owner, struct source_text text,
                            struct error *error);
/* Likewise. `*values` become those of its variables, in `arena`. */
struct executable *cache_executable(struct cache *cache, struct source *source,
                                    const struct operands *operands,
                                    const struct compile_options *options, struct arena *arena,
                                    struct scalar **values, struct error *error);
/* Either may be NULL. An executable goes no later than its source. */
void cache_let_go(struct cache *cache, struct source *source, struct executable *executable);
void cache_clear(struct cache *cache);
