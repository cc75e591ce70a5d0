/* Finds a source by its text, and among its executables one with the same key whose pinned numbers
 * come about again. */
#include "kernels/compiler/cache.h"

#include <stdlib.h>
#include <utlist.h>
#include <xxhash.h>

enum { MAX_EXECUTABLES = 32, MAX_CALLS = 32 }; /* of a source */

static void release_arena(struct cache *cache, struct arena *arena) {
    cache->bytes -= arena->bytes;
    arena_release(arena);
}

static void keep_executables(struct cache *cache, struct source *source, int count) {
    struct executable *executable, *next;
    DL_FOREACH_SAFE (source->executables, executable, next) {
        if (count-- > 0 || executable->users > 0)
            continue;
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is in the list
        DL_DELETE(source->executables, executable);
        for (struct cached_call *call = source->calls; call; call = call->next)
            call->executable = call->executable == executable ? NULL : call->executable;
        release_arena(cache, &executable->arena);
    }
}

static void drop_oldest_call(struct cache *cache, struct source *source) {
    struct cached_call *call = source->calls->prev;
    DL_DELETE(source->calls, call);
    LL_DELETE2(cache->calls[call->hash % CACHE_BUCKETS], call, same_bucket);
    cache->bytes -= call->bytes;
    free(call);
}

static void trim(struct cache *cache, size_t bytes) {
    for (struct source *source = cache->by_use, *next; source && cache->bytes > bytes;
         source = next) {
        next = source->next;
        keep_executables(cache, source, 0);
        if (source->users > 0)
            continue;
        while (source->calls)
            drop_oldest_call(cache, source);
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is in the list
        DL_DELETE(cache->by_use, source);
        LL_DELETE2(cache->buckets[source->hash % CACHE_BUCKETS], source, same_bucket);
        release_arena(cache, &source->arena);
    }
}

static bool texts_equal(struct source_text a, struct source_text b) {
    return a.form == b.form && a.op == b.op && text_equal(a.text, b.text) &&
           (a.form != SOURCE_SCATTER || text_equal(a.values, b.values));
}

struct source *cache_source(struct cache *cache, const void *owner, struct source_text text,
                            struct error *error) {
    uint64_t hash = XXH3_64bits_withSeed(
        text.values.start, text.values.length,
        XXH3_64bits_withSeed(text.text.start, text.text.length, (uintptr_t)owner));
    struct source **bucket = &cache->buckets[hash % CACHE_BUCKETS], *source = *bucket;
    while (source &&
           (source->owner != owner || source->hash != hash || !texts_equal(source->text, text)))
        source = source->same_bucket;
    if (!source) {
        source = source_new(text, error);
        if (!source)
            return NULL;
        source->owner = owner;
        source->hash = hash;
        cache->bytes += source->arena.bytes;
        LL_PREPEND2(*bucket, source, same_bucket);
        DL_APPEND(cache->by_use, source);
    }
    return cache_hold(cache, source);
}

struct source *cache_hold(struct cache *cache, struct source *source) {
    if (source->next) {
        DL_DELETE(cache->by_use, source);
        DL_APPEND(cache->by_use, source);
    }
    source->users++;
    return source;
}

bool cache_add_call(struct cache *cache, struct cached_call *call) {
    struct source *source = call->source;
    const struct cached_call *other;
    int count;
    DL_COUNT(source->calls, other, count);
    if (count == MAX_CALLS && source->users > 1) /* any of them may be in use */
        return false;
    if (count == MAX_CALLS)
        drop_oldest_call(cache, source);
    DL_PREPEND(source->calls, call);
    LL_PREPEND2(cache->calls[call->hash % CACHE_BUCKETS], call, same_bucket);
    cache->bytes += call->bytes;
    return true;
}

enum {
    OPTION_WORDS = 5 + sizeof(struct device_traits) / sizeof(int64_t) + MAX_COUNTS,
    OPERAND_WORDS = 4 + MAX_RANK, /* at most */
    USUAL_NAMES = 32,
};

/* All that compiling depends on, but for the text and the numbers' values. Returns its end. */
static int64_t *write_key(int64_t *key, int name_count, const struct operand *operands,
                          const struct compile_options *options) {
    key = mempcpy(key, options->traits, sizeof *options->traits);
    *key++ = options->bounds << 3 | options->may_guess << 2 | options->reproducible << 1 |
             options->is_frugal;
    *key++ = options->first_statement;
    *key++ = options->visited;
    *key++ = (int64_t)options->memory_bytes;
    *key++ = options->count_count;
    for (int i = 0; i < options->count_count; i++)
        *key++ = options->counts[i];
    for (const struct operand *operand = operands; operand < operands + name_count; operand++) {
        const struct description *description = operand->description;
        *key++ = (int64_t)operand->same_as << 6 | operand->is_number << 5 |
                 operand->is_readable << 4 | operand->is_writable << 3 | operand->is_exposed << 2 |
                 operand->is_argument << 1 | (description != NULL);
        if (!description)
            continue;
        *key++ = (int64_t)description->layout.tile << 32 | description->layout.kind << 24 |
                 description->order << 16 | description->dtype << 8 | description->shape.rank;
        *key++ = description->pad;
        memcpy(key++, &(double){description->eps}, sizeof *key);
        for (int axis = 0; axis < description->shape.rank; axis++)
            *key++ = description->shape.extent[axis];
    }
    return key;
}

static bool evaluate_into(const struct variables *variables, const struct operand *operands,
                          struct scalar *values) {
    for (int i = 1; i <= variables->count; i++) {
        const struct variable *variable = &variables->items[i];
        if (!variable->derive &&
            !operand_integer(&operands[variable->detail], variable->x.integer, values + i))
            values[i] = operands[variable->detail].number;
    }
    return variables->count == 0 || variables_evaluate(variables, values);
}

static bool evaluate(const struct executable *executable, const struct operand *operands,
                     struct arena *arena, struct scalar **values, struct error *error) {
    const struct variables *variables = &executable->variables;
    if (variables->count == 0)
        return true;
    *values = arena_take(arena, 1 + (size_t)variables->count, sizeof **values, error);
    return *values &&
           (evaluate_into(variables, operands, *values) ||
            FAIL(error, ERROR_INVALID, "an argument changed while the request was read"));
}

bool cache_reuse(struct cache *cache, const struct cached_call *call,
                 const struct operand *operands, struct scalar *values) {
    if (!evaluate_into(&call->executable->variables, operands, values))
        return false;
    cache_hold(cache, call->source)->users--;
    cache->hits++;
    return true;
}

static struct executable *add(struct cache *cache, struct source *source,
                              struct executable *executable, const int64_t *key, size_t key_bytes,
                              struct error *error) {
    if (!executable)
        return NULL;
    executable->key = arena_copy(&executable->arena, key, key_bytes, error);
    executable->key_bytes = executable->key ? key_bytes : 0;
    cache->bytes += executable->arena.bytes;
    keep_executables(cache, source, MAX_EXECUTABLES - 1);
    DL_PREPEND(source->executables, executable);
    return executable->key ? executable : NULL;
}

struct executable *cache_executable(struct cache *cache, struct source *source,
                                    const struct operands *operands,
                                    const struct compile_options *options, struct arena *arena,
                                    struct scalar **values, struct error *error) {
    int64_t room[OPTION_WORDS + USUAL_NAMES * OPERAND_WORDS];
    int64_t *key =
        source->name_count <= USUAL_NAMES
            ? room
            : arena_take(arena, OPTION_WORDS + (size_t)source->name_count * OPERAND_WORDS,
                         sizeof *key, error);
    if (!key)
        return NULL;
    size_t key_bytes =
        (size_t)(write_key(key, source->name_count, operands->of, options) - key) * sizeof *key;
    struct executable *executable;
    DL_FOREACH (source->executables, executable) {
        if (executable->key_bytes == key_bytes && memcmp(executable->key, key, key_bytes) == 0 &&
            evaluate(executable, operands->of, arena, values, error))
            break;
    }
    if (executable) {
        cache->hits++;
        DL_DELETE(source->executables, executable);
        DL_PREPEND(source->executables, executable);
    } else {
        cache->misses++;
        executable =
            add(cache, source, compile(source, operands, options, error), key, key_bytes, error);
        if (!executable || !evaluate(executable, operands->of, arena, values, error))
            return NULL;
    }
    executable->users++;
    return executable;
}

void cache_let_go(struct cache *cache, struct source *source, struct executable *executable) {
    if (source)
        source->users--;
    if (executable)
        executable->users--;
    if (cache->bytes > cache->byte_limit)
        trim(cache, cache->byte_limit);
}

void cache_clear(struct cache *cache) {
    trim(cache, 0);
}
