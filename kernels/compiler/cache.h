/* The one cache of parsed texts, with the calls that carry each and the executables that it has
 * become. Only one thread may use it. */
#pragma once

#include "kernels/compiler/compile.h"

enum { CACHE_BUCKETS = 1024 };

/* The start of what the daemon has made of a message, in one block from malloc. */
struct cached_call {
    struct source *source;
    uint64_t hash;
    size_t bytes;
    const struct executable *executable; /* one of the source's, or NULL once that has gone */
    struct cached_call *prev, *next, *same_bucket;
};

/* Set `byte_limit`, and zero the rest. What is in use stays, even past that. */
struct cache {
    size_t bytes, byte_limit;
    uint64_t hits, misses; /* of executables */
    struct source *by_use; /* the one used longest ago first */
    struct source *buckets[CACHE_BUCKETS];
    struct cached_call *calls[CACHE_BUCKETS]; /* by hash */
};

/* Each owner has their own, so that none learns of another's texts. The caller lets go of it. */
struct source *cache_source(struct cache *cache, const void *owner, struct source_text text,
                            struct error *error);
/* Makes the caller one more user of a source. */
struct source *cache_hold(struct cache *cache, struct source *source);
/* Takes a call whose source the caller holds, unless there is no room. A call lasts while
 * its source is held by anyone but the next who adds one. */
bool cache_add_call(struct cache *cache, struct cached_call *call);
/* The caller lets go of it. `*values` become those of its variables, in `arena`. */
struct executable *cache_executable(struct cache *cache, struct source *source,
                                    const struct operands *operands,
                                    const struct compile_options *options, struct arena *arena,
                                    struct scalar **values, struct error *error);
/* For the call's executable, and operands of the types that it has had: sets the values of its
 * variables, unless a number has changed that it depends on. */
bool cache_reuse(struct cache *cache, const struct cached_call *call,
                 const struct operand *operands, struct scalar *values);
/* Either may be NULL. An executable goes no later than its source. */
void cache_let_go(struct cache *cache, struct source *source, struct executable *executable);
void cache_clear(struct cache *cache);
