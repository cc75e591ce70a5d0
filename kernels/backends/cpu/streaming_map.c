/* Turns a map's program into a list of calls, and makes them for each strip of each run. */
#include "kernels/backends/cpu/streaming_map.h"

#include "kernels/backends/cpu/cells.h"
#include "kernels/backends/cpu/runs.h"
#include "kernels/backends/cpu/streaming.h"
#include "kernels/compiler/ir/transposition.h"
#include "proto/integers.h"

enum {
    STRIP = 64,
    AHEAD = 6 * STRIP, /* runs are asked for this many elements early */
    MAX_INSTRUCTIONS = 32,
};

/* A load, or else a loop. */
struct call {
    union room *room;
    const void **result;

    const struct access *access;
    const int64_t *affine;
    struct series positions; /* of the current run */
    bool reads_run;
    struct runs runs;

    loop_function *loop;
    const void *const *operands[3];
};

struct call_list {
    int count;
    struct call calls[MAX_INSTRUCTIONS];
    const void *values[MAX_INSTRUCTIONS]; /* each instruction's, for the current strip */
    _Alignas(64) cx_complex128 repeated[MAX_INSTRUCTIONS][STRIP]; /* loads that a run repeats */
};

static bool is_plain(const struct routine *routine, int index) {
    const struct program *program = routine->program;
    const struct instruction *instruction = &program->instructions[index];
    if (instruction->opcode == OP_CONSTANT)
        return routine->registers[index] < routine->kept_count;
    if (instruction->opcode == OP_LOAD)
        return load_affine(program, instruction);
    for (int k = 0; k < 3; k++) {
        int operand = instruction->operand[k];
        if (operand != NO_OPERAND && program->instructions[operand].opcode == OP_AFFINE)
            return false;
    }
    return true;
}

static bool has_long_runs(const struct program *program) {
    return program->rank > 0 && program->extent[program->rank - 1] >= STRIP;
}

static struct series run_positions(const struct program *program, const int64_t *affine,
                                   int64_t flat) {
    struct axes axes = {program->rank, program->extent, affine + 1};
    return (struct series){.start = axes_offset(axes, affine[0], flat),
                           .step = affine[program->rank]};
}

static int64_t left_in_run(const struct program *program, int64_t flat) {
    int64_t run = program->extent[program->rank - 1];
    return run - flat % run;
}

bool streaming_map_suits(const struct worker *worker) {
    const struct step *step = worker->step;
    const struct program *values = step->values, *places = &step->target->position;
    int count = values->instruction_count;
    if (!step_suits_vector_map(step) || program_has(values, OP_STORE) || count > MAX_INSTRUCTIONS ||
        values->instructions[count - 1].opcode == OP_AFFINE || !has_long_runs(values) ||
        !has_long_runs(places))
        return false;
    for (int i = 0; i < count; i++)
        if (!is_plain(worker->evaluators[ROLE_VALUES].routine, i))
            return false;
    return is_run(&step->target->access, run_positions(places, places->words, 0));
}

static void list_calls(const struct evaluator *evaluator, struct call_list *list) {
    const struct routine *routine = evaluator->routine;
    const struct program *program = routine->program;
    list->count = 0;
    for (int i = 0; i < program->instruction_count; i++) {
        const struct instruction *instruction = &program->instructions[i];
        /* Registers are packed, or all would compete for the same few sets of the cache. */
        union room *room =
            (void *)((cx_complex128 *)evaluator->memory + STRIP * routine->registers[i]);
        struct call call = {.room = room, .result = &list->values[i]};
        list->values[i] = room;
        if (instruction->opcode == OP_AFFINE)
            continue;
        if (instruction->opcode == OP_CONSTANT) {
            const void *constant[3] = {program->words + instruction->word};
            fill_loops[instruction->dtype](room, constant, STRIP);
            continue;
        }
        if (instruction->opcode == OP_LOAD) {
            call.access = &program->accesses[instruction->detail];
            call.affine = load_affine(program, instruction);
            call.reads_run = is_run(call.access, run_positions(program, call.affine, 0));
            call.runs = runs_of(call.access);
        } else {
            call.loop = dense_loop(program, instruction);
            for (int k = 0; k < 3; k++)
                call.operands[k] = &list->values[greater(0, instruction->operand[k])];
        }
        list->calls[list->count++] = call;
    }
}

static void make_call(const struct call *call, int64_t done, int count) {
    int64_t first = call->positions.start + call->positions.step * done;
    if (call->loop) {
        const void *operands[3] = {*call->operands[0], *call->operands[1], *call->operands[2]};
        call->loop(call->room, operands, count);
    } else if (call->reads_run) {
        run_prefetch(&call->runs, first + AHEAD, count);
        *call->result = run_read(&call->runs, first, count, call->room);
    } else if (call->positions.step) {
        struct series positions = {.start = first, .step = call->positions.step};
        *call->result = cells_load(call->access, positions, count, call->room);
    }
}

void streaming_map(struct worker *worker, struct range range, bool streams) {
    const struct step *step = worker->step;
    const struct program *values = step->values, *places = &step->target->position;
    struct runs target = runs_of(&step->target->access);
    struct call_list list;
    const struct evaluator *evaluator = &worker->evaluators[ROLE_VALUES];
    list_calls(evaluator, &list);
    const void *const *result = &list.values[values->instruction_count - 1];

    for (int64_t length; range.first < range.end; range.first += length) {
        int64_t flat = step->first + range.first;
        length = lesser(range.end - range.first,
                        lesser(left_in_run(values, flat), left_in_run(places, range.first)));
        for (struct call *call = list.calls; call < list.calls + list.count; call++) {
            if (!call->affine)
                continue;
            call->positions = run_positions(values, call->affine, flat);
            if (call->positions.step == 0)
                *call->result = cells_load(call->access, call->positions, STRIP,
                                           (void *)list.repeated[call - list.calls]);
        }
        int64_t start = run_positions(places, places->words, range.first).start;
        /* A line that is written in part must be read. */
        if (streams)
            run_prefetch(&target, start + length, 1);

        /* Strips end on round positions, and so with whole tiles and cache lines. */
        for (int64_t done = 0, count; done < length; done += count) {
            count = lesser(length - done, STRIP - (start + done) % STRIP);
            for (int i = 0; i < list.count; i++)
                make_call(&list.calls[i], done, (int)count);
            (streams ? streaming_write : run_write)(&target, start + done, (int)count, *result);
            if (evaluator->pacer && done % BLOCK < count)
                pacer_count_block(evaluator->pacer,
                                  evaluator->element_work * (double)lesser(length - done, BLOCK));
        }
    }
}
