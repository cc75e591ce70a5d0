/* Lets a program outlive the arena that it was built in. */
#include <string.h>

#include "kernels/compiler/ir/program.h"
#include "proto/integers.h"

static size_t words_bytes(const struct program *program) {
    return (size_t)program->word_count * sizeof *program->words;
}

static size_t accesses_bytes(const struct program *program) {
    return (size_t)program->access_count * sizeof *program->accesses;
}

static size_t instructions_bytes(const struct program *program) {
    return (size_t)program->instruction_count * sizeof *program->instructions;
}

size_t program_bytes(const struct program *program) {
    size_t bytes = words_bytes(program) + accesses_bytes(program) + instructions_bytes(program);
    return (size_t)round_up((int64_t)bytes, sizeof(int64_t));
}

struct access *program_move(struct program *program, void *storage) {
    char *words = storage, *accesses = words + words_bytes(program);
    char *instructions = accesses + accesses_bytes(program);
    program->words = memcpy(words, program->words, words_bytes(program));
    program->accesses = memcpy(accesses, program->accesses, accesses_bytes(program));
    program->instructions =
        memcpy(instructions, program->instructions, instructions_bytes(program));
    return (struct access *)accesses;
}
