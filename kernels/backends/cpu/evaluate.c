/* Assigns registers, and runs instructions. */
#include "kernels/backends/cpu/evaluate.h"

#include <string.h>

#include "kernels/backends/cpu/cells.h"
#include "kernels/backends/cpu/loops.h"
#include "kernels/backends/cpu/vector_math.h"
#include "kernels/backends/cpu/vectors.h"
#include "proto/integers.h"

enum { MAX_KEPT_CONSTANTS = 4 };

/* An instruction's result: a dense block, or while that is NULL a series. */
struct value {
    const void *dense;
    struct series series;
};

/* An evaluation under way. */
struct frame {
    const struct program *program;
    const struct block *block;
    const int *registers;
    int kept_count, last_count;
    union room *rooms;
    struct value *values;
    struct verdict *verdict;
};

bool routine_prepare(struct routine *routine, const struct program *program, struct arena *arena,
                     struct error *error) {
    size_t count = (size_t)program->instruction_count;
    int *registers = arena_take(arena, 3 * count, sizeof(int), error);
    if (!registers)
        return false;
    int *uses = registers + count, *vacant = uses + count, vacant_count = 0;
    *routine = (struct routine){.program = program, .registers = registers};

    for (size_t i = 0; i < count; i++)
        for (int k = 0; k < 3; k++)
            if (program->instructions[i].operand[k] != NO_OPERAND)
                uses[program->instructions[i].operand[k]]++;

    /* The first few constants have registers of their own, which stay filled from block to block.
     */
    for (size_t i = 0; i < count; i++) {
        bool kept = program->instructions[i].opcode == OP_CONSTANT &&
                    routine->kept_count < MAX_KEPT_CONSTANTS;
        registers[i] = kept ? routine->kept_count++ : -1;
        uses[i] += kept;
    }
    routine->register_count = routine->kept_count;

    /* The result gets its register before the operands give theirs up, so they never overlap. */
    for (size_t i = 0; i < count; i++) {
        if (registers[i] < 0)
            registers[i] = vacant_count ? vacant[--vacant_count] : routine->register_count++;
        for (int k = 0; k < 3; k++) {
            int operand = program->instructions[i].operand[k];
            if (operand != NO_OPERAND && --uses[operand] == 0)
                vacant[vacant_count++] = registers[operand];
        }
    }
    return true;
}

size_t routine_bytes(const struct routine *routine) {
    int64_t values = routine->program->instruction_count * (int64_t)sizeof(struct value);
    return (size_t)routine->register_count * sizeof(union room) + (size_t)round_up(values, 64);
}

void verdict_note(struct verdict *verdict, struct bounds_error bounds_error) {
    if (!verdict->refused || bounds_error.position < verdict->bounds_error.position)
        *verdict = (struct verdict){true, bounds_error};
}

int block_length(const struct program *program, int64_t first, int64_t most) {
    int64_t run = program->outer_rank > 1 ? program->extent[program->outer_rank - 1] : 0;
    return (int)lesser(lesser(most, BLOCK), run >= LONG_RUN ? run - first % run : BLOCK);
}

static union room *room_of(const struct frame *frame, int instruction) {
    return &frame->rooms[frame->registers[instruction]];
}

static void write_out(struct series series, int count, int64_t *integers) {
    for (int i = 0; i < count; i++)
        integers[i] = series_at(series, i);
}

static const void *as_dense(const struct frame *frame, int instruction) {
    struct value *value = &frame->values[instruction];
    if (!value->dense) {
        write_out(value->series, frame->block->count, room_of(frame, instruction)->integers);
        value->dense = room_of(frame, instruction);
    }
    return value->dense;
}

static struct series as_series(const struct frame *frame, int instruction) {
    const struct value *value = &frame->values[instruction];
    return value->dense ? series_of(value->dense) : value->series;
}

static bool axes_are_linear(struct axes axes) {
    for (int axis = 1; axis < axes.rank; axis++)
        if (axes.stride[axis - 1] != wrapping_sum(0, axes.stride[axis], axes.extent[axis]))
            return false;
    return true;
}

/* For consecutive indices from `first`, which need unravelling once in each run of the last axis.
 */
static struct value run_offsets(struct axes axes, int64_t start, int64_t first, int count,
                                union room *room) {
    int64_t run = axes.extent[axes.rank - 1], left = run - first % run;
    for (int done = 0; done < count; left = run) {
        struct series series = {axes_offset(axes, start, first + done), axes.stride[axes.rank - 1],
                                NULL};
        int length = (int)lesser(left, count - done);
        if (length == count)
            return (struct value){.series = series};
        write_out(series, length, room->integers + done);
        done += length;
    }
    return (struct value){.dense = room};
}

static struct value run_affine(const struct frame *frame, const int64_t *words, union room *room) {
    const struct program *program = frame->program;
    const struct block *block = frame->block;
    int split = program->outer_rank;
    struct axes outer = {split, program->extent, words + 1};
    struct axes inner = {program->rank - split, program->extent + split, words + 1 + split};
    struct axes varying = block->along_inner ? inner : outer;
    int64_t start = axes_offset(block->along_inner ? outer : inner, words[0], block->fixed);

    if (varying.rank == 0)
        return (struct value){.series = {.start = start}};
    if (axes_are_linear(varying))
        return (struct value){
            .series = series_scaled(block->varying, start, varying.stride[varying.rank - 1])};
    if (!block->varying.list)
        return run_offsets(varying, start, block->varying.start, block->count, room);
    for (int i = 0; i < block->count; i++)
        room->integers[i] = axes_offset(varying, start, series_at(block->varying, i));
    return (struct value){.dense = room};
}

/* Without comparisons, which the baseline vector instructions lack for 64 bits. */
VECTORISED static bool all_within(const int64_t *indices, int count, int64_t extent) {
    uint64_t signs = 0;
    for (int i = 0; i < count; i++)
        signs |= (uint64_t)indices[i] | ((uint64_t)extent - 1 - (uint64_t)indices[i]);
    return signs >> 63 == 0;
}

static int64_t bring_within(int64_t index, int64_t extent, enum bounds bounds) {
    if (index >= 0 && index < extent)
        return index;
    if (bounds == BOUNDS_CLIP)
        return index < 0 ? 0 : extent - 1;
    if (bounds == BOUNDS_WRAP)
        return index % extent + (index % extent < 0 ? extent : 0);
    return bounds == BOUNDS_RAISE && index < 0 && index >= -extent ? index + extent : -1;
}

static const void *run_bound(const struct frame *frame, const struct instruction *instruction,
                             const void *const *operands, union room *room) {
    const struct block *block = frame->block;
    const int64_t *words = frame->program->words + instruction->word;
    const int64_t *indices = operands[0], *keys = operands[1], extent = words[0];
    int count = block->count;

    if (all_within(indices, count, extent)) {
        if (keys) {
            for (int i = 0; i < count; i++)
                room->integers[i] = keys[i] < 0 ? -1 : keys[i] * extent + indices[i];
            return room;
        }
        /* Indices that lie in an array can be passed on; a register is about to be reused. */
        bool in_register = operands[0] == room_of(frame, instruction->operand[0]);
        return in_register ? memcpy(room, indices, (size_t)count * sizeof *indices) : indices;
    }

    for (int i = 0; i < count; i++) {
        int64_t index = bring_within(indices[i], extent, (enum bounds)instruction->detail);
        if (index < 0 && instruction->detail == BOUNDS_RAISE) {
            int64_t position = block->along_inner ? block->fixed : series_at(block->varying, i);
            verdict_note(frame->verdict, (struct bounds_error){words[1], indices[i], position});
        }
        int64_t key = keys ? keys[i] : 0;
        room->integers[i] = key < 0 || index < 0 ? -1 : key * extent + index;
    }
    return room;
}

loop_function *dense_loop(const struct program *program, const struct instruction *instruction) {
    enum dtype from = program->instructions[instruction->operand[0]].dtype;
    if (instruction->opcode == OP_SELECT)
        return select_loops[instruction->dtype];
    if (instruction->opcode == OP_CAST)
        return cast_loops[from][instruction->dtype];
    loop_function *loop = vector_math_loop(instruction->detail, from);
    return loop ? loop : function_loops[instruction->detail][from];
}

/* For the instructions that take dense operands and give a dense result. */
static const void *run_dense(const struct frame *frame, const struct instruction *instruction,
                             union room *room) {
    const void *operands[3] = {as_dense(frame, instruction->operand[0])};
    for (int k = 1; k < 3; k++)
        if (instruction->operand[k] != NO_OPERAND)
            operands[k] = as_dense(frame, instruction->operand[k]);
    if (instruction->opcode == OP_BOUND)
        return run_bound(frame, instruction, operands, room);
    dense_loop(frame->program, instruction)(room, operands, frame->block->count);
    return room;
}

static struct value run_instruction(const struct frame *frame, int index) {
    const struct program *program = frame->program;
    const struct instruction *instruction = &program->instructions[index];
    union room *room = room_of(frame, index);
    int count = frame->block->count;

    switch (instruction->opcode) {
    case OP_CONSTANT:
        if (frame->registers[index] >= frame->kept_count || count > frame->last_count)
            fill_loops[instruction->dtype](
                room, (const void *[3]){program->words + instruction->word}, count);
        return (struct value){.dense = room};
    case OP_AFFINE:
        return run_affine(frame, program->words + instruction->word, room);
    case OP_LOAD:
        return (struct value){.dense = cells_load(&program->accesses[instruction->detail],
                                                  as_series(frame, instruction->operand[0]), count,
                                                  room)};
    case OP_STORE: /* from a copy, since the value may lie in an array that a later store changes */
        memcpy(room, as_dense(frame, instruction->operand[1]),
               (size_t)count * dtype_size(instruction->dtype));
        cells_update(&program->accesses[instruction->detail],
                     as_series(frame, instruction->operand[0]), count, REPLACE, room);
        return (struct value){.dense = room};
    default:
        return (struct value){.dense = run_dense(frame, instruction, room)};
    }
}

static struct frame run_program(const struct evaluator *evaluator, const struct block *block,
                                int last_count) {
    const struct routine *routine = evaluator->routine;
    union room *rooms = evaluator->memory;
    struct frame frame = {
        .program = routine->program,
        .block = block,
        .registers = routine->registers,
        .kept_count = routine->kept_count,
        .last_count = last_count,
        .rooms = rooms,
        .values = (struct value *)(rooms + routine->register_count),
        .verdict = evaluator->verdict,
    };
    if (evaluator->pacer)
        pacer_count_block(evaluator->pacer, evaluator->element_work * block->count);
    for (int i = 0; i < frame.program->instruction_count; i++)
        frame.values[i] = run_instruction(&frame, i);
    return frame;
}

const void *evaluate_dense(const struct evaluator *evaluator, const struct block *block) {
    return evaluate_next(evaluator, block, 0);
}

const void *evaluate_next(const struct evaluator *evaluator, const struct block *block,
                          int last_count) {
    struct frame frame = run_program(evaluator, block, last_count);
    return as_dense(&frame, frame.program->instruction_count - 1);
}

struct series evaluate_series(const struct evaluator *evaluator, const struct block *block) {
    struct frame frame = run_program(evaluator, block, 0);
    return as_series(&frame, frame.program->instruction_count - 1);
}
