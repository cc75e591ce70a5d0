/* The interpreter: runs a program on a block of elements, one instruction at a time. */
#pragma once

#include "kernels/backends/cpu/block.h"
#include "kernels/backends/cpu/loops.h"
#include "kernels/backends/cpu/pacer.h"
#include "kernels/compiler/ir/program.h"

/* A program whose instructions have each been given a register. Threads share it. */
struct routine {
    const struct program *program;
    int *registers;
    int register_count;
    int kept_count; /* the first registers, which hold constants */
};

bool routine_prepare(struct routine *routine, const struct program *program, struct arena *arena,
                     struct error *error);
/* The memory that one evaluator needs: a multiple of 64. */
size_t routine_bytes(const struct routine *routine);

/* Of the bounds errors noted, the one at the first position. */
struct verdict {
    bool refused;
    struct bounds_error bounds_error;
};

void verdict_note(struct verdict *verdict, struct bounds_error bounds_error);

/* One thread's means to run one routine. */
struct evaluator {
    const struct routine *routine;
    void *memory;
    struct verdict *verdict;
    struct pacer *pacer; /* of a long run, or NULL */
    double element_work;
};

/* A result lasts until the evaluator's next, and may lie in an array or in the block's list. */
const void *evaluate_dense(const struct evaluator *evaluator, const struct block *block);
/* The same, but quicker if the evaluator's memory is as a block of `last_count` elements left it.
 */
const void *evaluate_next(const struct evaluator *evaluator, const struct block *block,
                          int last_count);
/* For a program that gives int64. */
struct series evaluate_series(const struct evaluator *evaluator, const struct block *block);

/* For a cast, a function or a selection. */
loop_function *dense_loop(const struct program *program, const struct instruction *instruction);

/* How many elements, of `most`, a block along the outer axes from `first` had best have. */
int block_length(const struct program *program, int64_t first, int64_t most);
