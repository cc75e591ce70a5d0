/* Makes draft instructions, and finds those that were made before. */
#include "kernels/compiler/ir/drafts.h"

#include <string.h>
#include <xxhash.h>

enum { MAX_SCRATCH_MIB = 64 };

void *builder_take(struct builder *builder, size_t count, size_t size) {
    if (!builder->failed && builder->scratch.bytes > (size_t)MAX_SCRATCH_MIB << 20) {
        error_set(builder->error, ERROR_LIMIT,
                  "compiling this expression is past the limit of %d MiB: split it into statements",
                  MAX_SCRATCH_MIB);
        builder->failed = true;
    }
    void *taken =
        builder->failed ? NULL : arena_take(&builder->scratch, count, size, builder->error);
    builder->failed = !taken;
    return taken;
}

static size_t word_bytes(const struct draft *draft) {
    return (size_t)draft->word_count * sizeof *draft->words;
}

static uint64_t hash_of(const struct draft *draft) {
    uintptr_t fields[] = {draft->opcode,
                          (uintptr_t)draft->detail,
                          (uintptr_t)draft->operand[0],
                          (uintptr_t)draft->operand[1],
                          (uintptr_t)draft->operand[2],
                          (uintptr_t)draft->access.buffer,
                          (uintptr_t)draft->origin};
    return XXH3_64bits(fields, sizeof fields) ^ XXH3_64bits(draft->words, word_bytes(draft));
}

static bool drafts_equal(const struct draft *a, const struct draft *b) {
    return a->hash == b->hash && a->opcode == b->opcode && a->dtype == b->dtype &&
           a->detail == b->detail && a->origin == b->origin &&
           memcmp(a->operand, b->operand, sizeof a->operand) == 0 &&
           access_equal(&a->access, &b->access) && a->word_count == b->word_count &&
           (a->word_count == 0 || memcmp(a->words, b->words, word_bytes(a)) == 0);
}

static struct draft *append(struct builder *builder, const struct draft *wanted) {
    if (builder->count == MAX_INSTRUCTIONS) {
        error_set(builder->error, ERROR_LIMIT,
                  "this expression is past the limit of %d instructions: split it into statements",
                  MAX_INSTRUCTIONS);
        builder->failed = true;
    }
    struct draft *draft = builder_take(builder, 1, sizeof *draft + word_bytes(wanted));
    if (!draft)
        return NULL;
    *draft = *wanted;
    if (wanted->word_count > 0)
        draft->words = memcpy(draft + 1, wanted->words, word_bytes(wanted));
    draft->serial = builder->count++;
    draft->earlier = builder->latest;
    builder->latest = draft;
    return draft;
}

static struct draft *share(struct builder *builder, struct draft wanted) {
    if (builder->failed)
        return NULL;
    wanted.hash = hash_of(&wanted);
    struct draft **bucket = &builder->buckets[wanted.hash % DRAFT_BUCKETS];
    for (struct draft *draft = *bucket; draft; draft = draft->same_bucket) {
        if (drafts_equal(draft, &wanted))
            return draft;
    }
    wanted.same_bucket = *bucket;
    *bucket = append(builder, &wanted);
    return *bucket;
}

struct draft *draft_integer(struct builder *builder, int64_t value) {
    int64_t words[2] = {value, 0};
    return share(builder,
                 (struct draft){OP_CONSTANT, DTYPE_INT64, .words = words, .word_count = 2});
}

struct draft *draft_constant(struct builder *builder, enum dtype dtype,
                             const struct constant *constant) {
    return share(builder, (struct draft){OP_CONSTANT, dtype, .words = constant->words,
                                         .word_count = 2, .origin = constant});
}

struct draft *draft_affine(struct builder *builder, const int64_t *words, int variable_count) {
    return share(builder, (struct draft){OP_AFFINE, DTYPE_INT64, .words = words,
                                         .word_count = 1 + builder->rank + 2 * variable_count});
}

struct draft *draft_store(struct builder *builder, const struct access *access,
                          struct draft *position, struct draft *value) {
    struct draft *store =
        append(builder, &(struct draft){OP_STORE, access_dtype(access),
                                        .operand = {position, value}, .access = *access});
    if (store)
        builder->stores[builder->store_count++] = store;
    return store;
}

struct draft *draft_load(struct builder *builder, const struct access *access,
                         struct draft *position) {
    for (int i = builder->store_count - 1; i >= 0; i--) {
        if (builder->stores[i]->operand[0] == position &&
            access_equal(&builder->stores[i]->access, access))
            return builder->stores[i];
    }
    return share(builder, (struct draft){OP_LOAD, access_dtype(access), .operand = {position},
                                         .access = *access});
}

struct draft *draft_bound(struct builder *builder, const struct index *index, int site,
                          struct draft *value, struct draft *key) {
    int64_t words[2] = {index->extent, site};
    return share(builder, (struct draft){OP_BOUND,
                                         DTYPE_INT64,
                                         (int)index->bounds,
                                         {value, key},
                                         .words = words,
                                         .word_count = 2});
}

struct draft *draft_input(struct builder *builder, enum dtype dtype) {
    return share(builder, (struct draft){OP_INPUT, .dtype = dtype});
}

struct draft *draft_copy(struct builder *builder, struct draft *x) {
    return append(builder, &(struct draft){OP_CAST, x->dtype, .operand = {x}});
}

struct draft *draft_cast(struct builder *builder, enum dtype dtype, struct draft *x) {
    return share(builder, (struct draft){OP_CAST, dtype, .operand = {x}});
}

struct draft *draft_function(struct builder *builder, enum function function, enum dtype dtype,
                             struct draft *x, struct draft *y) {
    bool takes_part = function == FUNCTION_REAL || function == FUNCTION_IMAG;
    if (takes_part && x && x->opcode == OP_LOAD) {
        struct access access = x->access;
        access.part = function == FUNCTION_REAL ? PART_REAL : PART_IMAGINARY;
        return draft_load(builder, &access, x->operand[0]);
    }
    return share(builder, (struct draft){OP_FUNCTION, dtype, (int)function, .operand = {x, y}});
}

struct draft *draft_select(struct builder *builder, enum dtype dtype, struct draft *condition,
                           struct draft *x, struct draft *y) {
    return share(builder, (struct draft){OP_SELECT, dtype, .operand = {condition, x, y}});
}
