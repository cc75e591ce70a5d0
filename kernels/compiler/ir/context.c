/* A compilation's shared copies, buffers and numbers. */
#include "kernels/compiler/ir/context.h"

#include <stdalign.h>
#include <utlist.h>
#include <xxhash.h>

enum { MIN_BUCKETS = 64 };

struct interned {
    struct interned *next;
    size_t hash, key_bytes, bytes;
    alignas(int64_t) char item[];
};

static bool grow(struct intern_table *table, struct arena *arena, struct error *error) {
    size_t count = table->bucket_count ? 4 * table->bucket_count : MIN_BUCKETS;
    struct interned **buckets = arena_take(arena, count, sizeof(struct interned *), error), *item,
                    *next;
    if (!buckets)
        return false;
    for (size_t i = 0; i < table->bucket_count; i++) {
        LL_FOREACH_SAFE (table->buckets[i], item, next)
            LL_PREPEND(buckets[item->hash % count], item);
    }
    *table = (struct intern_table){buckets, count, table->count};
    return true;
}

void *intern(struct intern_table *table, struct arena *arena, const void *item, size_t key_bytes,
             size_t bytes, struct error *error) {
    if (table->count == table->bucket_count && !grow(table, arena, error))
        return NULL;
    size_t hash = XXH3_64bits(item, key_bytes);
    struct interned **bucket = &table->buckets[hash % table->bucket_count], *found;
    LL_FOREACH (*bucket, found) {
        if (found->key_bytes == key_bytes && found->bytes == bytes &&
            memcmp(found->item, item, key_bytes) == 0)
            return found->item;
    }
    found = arena_take(arena, 1, sizeof *found + bytes, error);
    if (!found)
        return NULL;
    *found = (struct interned){*bucket, hash, key_bytes, bytes};
    *bucket = found;
    table->count++;
    return memcpy(found->item, item, bytes);
}

void *context_intern(struct context *context, const void *item, size_t key_bytes, size_t bytes) {
    return intern(&context->interned, &context->arena, item, key_bytes, bytes, context->error);
}

struct buffer *context_buffer(struct context *context, size_t bytes) {
    struct buffer *buffer = context_keep(context, 1, sizeof *buffer);
    if (buffer)
        *buffer = (struct buffer){.bytes = bytes, .slot = context->buffer_count++};
    return buffer;
}

struct buffer *context_temporary(struct context *context, size_t bytes) {
    struct temporary *temporary = context_keep(context, 1, sizeof *temporary);
    if (!temporary)
        return NULL;
    temporary->buffer = (struct buffer){.bytes = bytes, .slot = -++context->temporary_count};
    return &temporary->buffer;
}

bool context_visit(struct context *context, int64_t count, int64_t each) {
    int64_t *visited = &context->executable->visited;
    if (each > 0 && count > (MAX_VISITED_ELEMENTS - context->options.visited - *visited) / each)
        return FAIL(context->error, ERROR_LIMIT,
                    "the request would visit more than the limit of 2^40 elements");
    *visited += count * each;
    return true;
}

bool number_derive(struct context *context, derivation *derive, int detail, struct scalar x,
                   struct scalar y, struct scalar *result) {
    struct executable *executable = context->executable;
    if (!derive(detail, x, y, result, context->error))
        return false;
    result->variable = 0;
    return !(x.variable || y.variable) ||
           variables_add(&executable->variables, &executable->arena,
                         (struct variable){derive, detail, x, y, *result, false}, result,
                         context->error);
}

struct scalar number_pin(struct context *context, struct scalar number) {
    if (number.variable)
        context->executable->variables.items[number.variable].is_pinned = true;
    number.variable = 0;
    return number;
}
