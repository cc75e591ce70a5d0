/* Makes draft instructions, and finds those that were made before. */
#include "kernels/compiler/ir/drafts.h"

#include <string.h>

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

static struct draft *append(struct builder *builder, struct draft *draft) {
    if (builder->count == MAX_INSTRUCTIONS) {
        builder->failed = true;
        return REFUSE_AS(
            builder, ERROR_LIMIT,
            "this expression is past the limit of %d instructions: split it into statements",
            MAX_INSTRUCTIONS);
    }
    draft->serial = ++builder->count;
    draft->earlier = builder->latest;
    return builder->latest = draft;
}

static struct draft *append_copy(struct builder *builder, struct draft wanted) {
    struct draft *draft = builder_take(builder, 1, sizeof wanted);
    return draft ? append(builder, memcpy(draft, &wanted, sizeof wanted)) : NULL;
}

static void *keep(struct builder *builder, const void *item, size_t key_bytes, size_t bytes) {
    void *kept = builder->failed ? NULL
                                 : intern(&builder->interned, &builder->scratch, item, key_bytes,
                                          bytes, builder->error);
    builder->failed = !kept;
    return kept;
}

static struct draft *share(struct builder *builder, struct draft wanted) {
    size_t bytes = (size_t)wanted.word_count * sizeof *wanted.words;
    wanted.words = bytes ? keep(builder, wanted.words, bytes, bytes) : NULL;
    struct draft *draft = keep(builder, &wanted, offsetof(struct draft, serial), sizeof wanted);
    return draft && !draft->serial ? append(builder, draft) : draft;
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
        append_copy(builder, (struct draft){OP_STORE, access_dtype(access),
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
    return share(builder, (struct draft){OP_BOUND, DTYPE_INT64, (int)index->bounds,
                                         .operand = {value, key}, .words = words, .word_count = 2});
}

struct draft *draft_operation(struct builder *builder, enum opcode opcode, enum dtype dtype,
                              struct draft *x, struct draft *y, struct draft *z) {
    return share(builder, (struct draft){opcode, dtype, .operand = {x, y, z}});
}

struct draft *draft_copy(struct builder *builder, struct draft *x) {
    return append_copy(builder, (struct draft){OP_CAST, x->dtype, .operand = {x}});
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
