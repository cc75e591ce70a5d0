/* Instructions while a program is being built: equal ones are one, and some will prove dead. */
#pragma once

#include "kernels/compiler/ir/node.h"

enum { MAX_INSTRUCTIONS = 16384 };

/* Up to `serial` it has no padding, and says what the instruction is. */
struct draft {
    enum opcode opcode;
    enum dtype dtype;
    int detail, word_count;
    struct draft *operand[3];
    struct access access; /* of a load or a store */
    const int64_t *words;
    const struct constant *origin; /* of a user's scalar */

    int serial; /* counts from 1; operands have lower ones */
    struct draft *earlier;
    bool live;
    int number; /* in the finished program */
};

/* Set `error`, zero the rest, and release `scratch` at the end. After a failure every function
 * that takes a builder returns NULL, whatever it is given, so that callers need not check. */
struct builder {
    struct arena scratch;
    struct error *error;
    bool failed;
    int outer_rank, rank; /* the axes of the iteration, less those of extent 1 */
    int64_t extent[MAX_RANK];
    struct draft *latest;
    int count;
    struct draft *stores[MAX_FUSED_WRITES];
    int store_count;
    struct intern_table interned;
};

void *builder_take(struct builder *builder, size_t count, size_t size);

/* An int64 that follows from shapes. */
struct draft *draft_integer(struct builder *builder, int64_t value);
/* A user's scalar, whose value must not change the program's structure. */
struct draft *draft_constant(struct builder *builder, enum dtype dtype,
                             const struct constant *constant);
/* `words` holds the constant, a stride for each of the builder's axes, and then a variable and its
 * factor for each of `variable_count`. */
struct draft *draft_affine(struct builder *builder, const int64_t *words, int variable_count);
/* Later loads of the element give the value. */
struct draft *draft_store(struct builder *builder, const struct access *access,
                          struct draft *position, struct draft *value);
struct draft *draft_load(struct builder *builder, const struct access *access,
                         struct draft *position);
struct draft *draft_bound(struct builder *builder, const struct index *index, int site,
                          struct draft *value, struct draft *key);
/* OP_INPUT, OP_CAST or OP_SELECT, with NULL for the operands that it lacks. */
struct draft *draft_operation(struct builder *builder, enum opcode opcode, enum dtype dtype,
                              struct draft *x, struct draft *y, struct draft *z);
/* One that comes after all others. */
struct draft *draft_copy(struct builder *builder, struct draft *x);

struct draft *draft_function(struct builder *builder, enum function function, enum dtype dtype,
                             struct draft *x, struct draft *y);

/* Writes the stores, and what `result` needs, as a program in `arena`. */
bool drafts_finish(struct builder *builder, struct draft *result, struct arena *arena,
                   struct program *program);
