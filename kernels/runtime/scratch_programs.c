/* Writes the few instructions that each of them needs. */
#include "kernels/runtime/scratch_programs.h"

#include <string.h>

static const struct instruction affine = {OP_AFFINE, DTYPE_INT64,
                                          .operand = {NO_OPERAND, NO_OPERAND, NO_OPERAND}};

static struct program indices(int64_t count) {
    static const int64_t start_and_stride[] = {0, 1};
    return (struct program){1, 1, {count}, &affine, 1, start_and_stride, .word_count = 2};
}

/* With one more instruction, whose operand is the last. */
static const struct program *extended(struct arena *arena, struct program program,
                                      enum opcode opcode, enum dtype dtype, struct error *error) {
    int count = program.instruction_count++;
    struct instruction *all = arena_take(arena, (size_t)count + 1, sizeof *all, error);
    if (!all)
        return NULL;
    if (count)
        memcpy(all, program.instructions, (size_t)count * sizeof *all);
    all[count] =
        (struct instruction){opcode, dtype, .operand = {count - 1, NO_OPERAND, NO_OPERAND}};
    program.instructions = all;
    return ARENA_COPY(arena, &program, 1, error);
}

const struct program *program_of_zeros(struct arena *arena, int64_t count, enum dtype dtype,
                                       struct error *error) {
    static const int64_t whole[2], doubles[] = {INT64_MIN, INT64_MIN},
                                   singles[2] = {INT64_MIN + (INT64_C(1) << 31)};
    const int64_t *words = dtype_kind(dtype) < KIND_REAL             ? whole
                           : dtype_part_size(dtype) == sizeof(float) ? singles
                                                                     : doubles;
    return extended(arena, (struct program){1, 1, {count}, .words = words, .word_count = 2},
                    OP_CONSTANT, dtype, error);
}

const struct program *program_casting(struct arena *arena, const struct program *program,
                                      enum dtype dtype, struct error *error) {
    return extended(arena, *program, OP_CAST, dtype, error);
}

const struct place *place_of_buffer(struct arena *arena, struct buffer *buffer, enum dtype dtype,
                                    struct error *error) {
    struct place place = {indices((int64_t)(buffer->bytes / dtype_size(dtype))),
                          {buffer, 1, dtype, LAYOUT_INTERLEAVED, PART_WHOLE}};
    return ARENA_COPY(arena, &place, 1, error);
}

const struct program *program_loading(struct arena *arena, const struct place *place,
                                      struct error *error) {
    if (!place)
        return NULL;
    struct program program = place->position;
    program.accesses = &place->access;
    program.access_count = 1;
    return extended(arena, program, OP_LOAD, place->access.dtype, error);
}
