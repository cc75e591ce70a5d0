/* Copies programs. */
#include "kernels/compiler/ir/program.h"

struct access *program_copy(struct arena *arena, struct program *program, struct error *error) {
    program->instructions =
        ARENA_COPY(arena, program->instructions, program->instruction_count, error);
    program->words = ARENA_COPY(arena, program->words, program->word_count, error);
    struct access *accesses = ARENA_COPY(arena, program->accesses, program->access_count, error);
    program->accesses = accesses;
    return program->instructions && program->words ? accesses : NULL;
}
