/* Evaluates a small scatter with the CPU's interpreter. */
#include "kernels/backends/cpu/batch/small_scatter.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/backends/cpu/evaluate.h"
#include "proto/integers.h"

enum {
    INPUT_BYTES = 64 << 10,
    INPUT_ALIGNMENT = 64,
    MAX_INSTRUCTIONS = 256,     /* a program */
    MAX_EVALUATIONS = 16 << 10, /* elements times instructions; the event loop does them */
    EVALUATOR_BYTES = (MAX_INSTRUCTIONS + 1) * sizeof(union room),
};

struct small_workspace {
    alignas(INPUT_ALIGNMENT) char inputs[INPUT_BYTES];
    alignas(INPUT_ALIGNMENT) char evaluators[ROLE_COUNT][EVALUATOR_BYTES];
    int64_t keys[SMALL_ELEMENTS], rows[SMALL_ELEMENTS], positions[BLOCK];
};

/* Follows its `struct small_scatter` in one allocation, and the programs' arrays follow it. */
struct small_programs {
    struct small_workspace *workspace;
    struct scatter scatter;
    struct routine routines[ROLE_COUNT];
    struct buffer buffers[SMALL_INPUTS]; /* in the workspace */
};

struct small_workspace *small_workspace_new(void) {
    return aligned_alloc(alignof(struct small_workspace), sizeof(struct small_workspace));
}

static int upload_index(const struct task *task, const struct buffer *buffer) {
    int index = 0;
    for (const struct step *step = task->steps; step; step = step->next, index++) {
        if (step->copy.buffer == buffer)
            return index;
    }
    return -1;
}

static bool program_fits(const struct task *task, const struct program *program) {
    for (int i = 0; i < program->access_count; i++) {
        if (upload_index(task, program->accesses[i].buffer) < 0)
            return false;
    }
    return program->instruction_count <= MAX_INSTRUCTIONS;
}

static size_t aligned(size_t bytes) {
    return (size_t)round_up((int64_t)bytes, INPUT_ALIGNMENT);
}

bool small_scatter_fits(const struct task *task) {
    const struct scatter *scatter = task->scatter;
    enum strategy forced = task->engine->forced_strategy;
    if (!scatter || (forced != STRATEGY_AUTO && forced != STRATEGY_BATCH))
        return false;
    /* The target's program is left out, so that its layout has no say in the order of updates. */
    int64_t elements = scatter->update_count * scatter->row_length;
    int instructions = scatter->keys.instruction_count + scatter->values.instruction_count;
    if (elements > SMALL_ELEMENTS || elements * instructions > MAX_EVALUATIONS)
        return false;
    size_t bytes = 0;
    int inputs = 0;
    for (const struct step *step = task->steps; step; step = step->next) {
        if (step->kind != STEP_UPLOAD)
            return false;
        bytes += aligned(step->copy.bytes);
        inputs++;
    }
    return inputs <= SMALL_INPUTS && bytes <= INPUT_BYTES && program_fits(task, &scatter->keys) &&
           program_fits(task, &scatter->values) && program_fits(task, &scatter->target.position);
}

static void take_inputs(struct small_scatter *small, const struct task *task) {
    char *address = small->programs->workspace->inputs;
    for (const struct step *step = task->steps; step; step = step->next) {
        small->programs->buffers[small->input_count].address = address;
        small->inputs[small->input_count++] =
            (struct small_input){step->copy.host, step->copy.bytes};
        address += aligned(step->copy.bytes);
    }
}

static size_t registers_bytes(const struct program *program) {
    return (size_t)program->instruction_count * sizeof(int);
}

static size_t adopted_bytes(const struct program *program) {
    return program_bytes(program) + aligned(registers_bytes(program));
}

/* Moves the program's arrays to `*storage`, and its loads to the workspace. */
static bool adopt(struct small_programs *programs, const struct task *task, enum role role,
                  struct program *program, char **storage, struct error *error) {
    struct access *accesses = program_move(program, *storage);
    char *registers = *storage + program_bytes(program);
    *storage += adopted_bytes(program);
    for (int i = 0; i < program->access_count; i++)
        accesses[i].buffer = &programs->buffers[upload_index(task, accesses[i].buffer)];
    struct routine *routine = &programs->routines[role];
    if (!routine_prepare(routine, program, task->arena, error))
        return false;
    routine->registers = memcpy(registers, routine->registers, registers_bytes(program));
    return true;
}

struct small_scatter *small_scatter_new(const struct task *task, struct small_workspace *workspace,
                                        struct error *error) {
    const struct scatter *given = task->scatter;
    struct whole {
        struct small_scatter small;
        struct small_programs programs;
        int64_t storage[];
    } *whole = malloc(sizeof *whole + adopted_bytes(&given->keys) + adopted_bytes(&given->values) +
                      adopted_bytes(&given->target.position));
    if (!whole) {
        error_set_no_host_memory(error);
        return NULL;
    }
    struct small_programs *programs = &whole->programs;
    *programs = (struct small_programs){.workspace = workspace, .scatter = *given};
    whole->small = (struct small_scatter){.elements = given->update_count * given->row_length,
                                          .programs = programs};
    take_inputs(&whole->small, task);
    struct scatter *scatter = &programs->scatter;
    char *storage = (char *)whole->storage;
    if (adopt(programs, task, ROLE_KEYS, &scatter->keys, &storage, error) &&
        adopt(programs, task, ROLE_VALUES, &scatter->values, &storage, error) &&
        adopt(programs, task, ROLE_POSITIONS, &scatter->target.position, &storage, error))
        return &whole->small;
    free(whole);
    return NULL;
}

static struct evaluator evaluator_for(const struct small_programs *programs, enum role role,
                                      struct verdict *verdict) {
    return (struct evaluator){&programs->routines[role], programs->workspace->evaluators[role],
                              verdict};
}

/* Where updates may be dropped, `rows` are the keys, but 0 for those. */
static void find_keys(const struct small_programs *programs, struct verdict *verdict) {
    struct small_workspace *workspace = programs->workspace;
    struct evaluator keys = evaluator_for(programs, ROLE_KEYS, verdict);
    int64_t updates = programs->scatter.update_count;
    for (int64_t first = 0; first < updates; first += BLOCK) {
        struct block block = block_from(first, lesser(BLOCK, updates - first));
        memcpy(workspace->keys + first, evaluate_dense(&keys, &block),
               (size_t)block.count * sizeof(int64_t));
    }
    for (int64_t update = 0; update < updates && programs->scatter.may_drop; update++)
        workspace->rows[update] = greater(workspace->keys[update], 0);
}

/* A block of updates in one column, or of columns of one update. */
static void add_block(const struct small_programs *programs, const struct block *read,
                      struct batch *batch) {
    struct small_workspace *workspace = programs->workspace;
    int64_t update = read->along_inner ? read->fixed : read->varying.start;
    const int64_t *rows = programs->scatter.may_drop ? workspace->rows : workspace->keys;
    struct block written = *read;
    if (read->along_inner)
        written.fixed = rows[update];
    else
        written.varying = series_of(rows + update);

    struct verdict unused = {0};
    struct evaluator values = evaluator_for(programs, ROLE_VALUES, &unused);
    struct evaluator places = evaluator_for(programs, ROLE_POSITIONS, &unused);
    struct series positions = evaluate_series(&places, &written);
    if (programs->scatter.may_drop) {
        for (int i = 0; i < read->count; i++) {
            bool dropped = workspace->keys[update + (read->along_inner ? 0 : i)] < 0;
            workspace->positions[i] = dropped ? -1 : series_at(positions, i);
        }
        positions = series_of(workspace->positions);
    }
    batch_add(batch, &programs->scatter.target.access, programs->scatter.op, positions,
              evaluate_dense(&values, read), read->count);
}

bool small_scatter_add(const struct small_scatter *small, struct batch *batch,
                       struct bounds_error *bounds_error) {
    const struct small_programs *programs = small->programs;
    /* The copy also keeps a client from changing its indices after they were checked. */
    for (int i = 0; i < small->input_count; i++)
        memcpy(programs->buffers[i].address, small->inputs[i].host, small->inputs[i].bytes);
    struct verdict verdict = {0};
    find_keys(programs, &verdict);
    *bounds_error = verdict.bounds_error;
    if (verdict.refused)
        return false;

    batch_begin_request(batch);
    int64_t updates = programs->scatter.update_count, columns = programs->scatter.row_length;
    int64_t length = greater(updates, columns);
    for (int64_t fixed = 0; fixed < lesser(updates, columns); fixed++) {
        for (int64_t first = 0; first < length; first += BLOCK) {
            struct block read = block_from(first, lesser(BLOCK, length - first));
            read.along_inner = columns > updates;
            read.fixed = fixed;
            add_block(programs, &read, batch);
        }
    }
    return true;
}
