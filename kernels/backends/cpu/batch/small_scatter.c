/* Evaluates a small scatter with the CPU's interpreter. */
#include "kernels/backends/cpu/batch/small_scatter.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/backends/cpu/evaluate.h"
#include "kernels/runtime/planner.h"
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
    for (const struct step *step = task->bound; step->kind == STEP_UPLOAD;
         step = step->next_bound, index++) {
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

const struct scatter *small_scatter_of(const struct task *task) {
    enum strategy forced = task->engine->forced_strategy;
    const struct step *step = task->bound;
    size_t bytes = 0;
    int inputs = 0;
    for (; step && step->kind == STEP_UPLOAD; step = step->next_bound, inputs++)
        bytes += aligned(step->copy.bytes);
    if (!step || step->kind != STEP_SCATTER || step->next_bound ||
        (forced != STRATEGY_AUTO && forced != STRATEGY_BATCH))
        return NULL;
    /* The target's program is left out, so that its layout has no say in the order of updates. */
    int64_t elements = step->count * step->row_length;
    int instructions = step->keys->instruction_count + step->values->instruction_count;
    bool fits = elements <= SMALL_ELEMENTS && elements * instructions <= MAX_EVALUATIONS &&
                inputs <= SMALL_INPUTS && bytes <= INPUT_BYTES && program_fits(task, step->keys) &&
                program_fits(task, step->values) && program_fits(task, &step->target->position);
    return fits ? planner_scatter(step->planner) : NULL;
}

void small_scatter_free(struct small_scatter *small) {
    arena_release(&small->arena);
}

static void take_inputs(struct small_scatter *small, const struct task *task) {
    char *address = small->programs->workspace->inputs;
    for (const struct step *step = task->bound; step->kind == STEP_UPLOAD;
         step = step->next_bound) {
        small->programs->buffers[small->input_count].address = address;
        small->inputs[small->input_count++] =
            (struct small_input){step->copy.host, step->copy.bytes};
        address += aligned(step->copy.bytes);
    }
}

/* Copies the program, with its loads in the workspace. */
static bool adopt(struct small_scatter *small, const struct task *task, enum role role,
                  struct program *program, struct error *error) {
    struct access *accesses = program_copy(&small->arena, program, error);
    for (int i = 0; accesses && i < program->access_count; i++)
        accesses[i].buffer = &small->programs->buffers[upload_index(task, accesses[i].buffer)];
    return accesses &&
           routine_prepare(&small->programs->routines[role], program, &small->arena, error);
}

struct small_scatter *small_scatter_new(const struct task *task, struct small_workspace *workspace,
                                        struct error *error) {
    struct arena arena = {0};
    struct whole {
        struct small_scatter small;
        struct small_programs programs;
    } *whole = ARENA_NEW(&arena, struct whole, error);
    if (!whole)
        return NULL;
    struct small_scatter *small = &whole->small;
    struct scatter *scatter = &whole->programs.scatter;
    whole->programs =
        (struct small_programs){.workspace = workspace, .scatter = *small_scatter_of(task)};
    *small = (struct small_scatter){.elements = scatter->update_count * scatter->row_length,
                                    .programs = &whole->programs,
                                    .arena = arena};
    take_inputs(small, task);
    if (adopt(small, task, ROLE_KEYS, &scatter->keys, error) &&
        adopt(small, task, ROLE_VALUES, &scatter->values, error) &&
        adopt(small, task, ROLE_POSITIONS, &scatter->target.position, error))
        return small;
    small_scatter_free(small);
    return NULL;
}

static struct evaluator evaluator_for(const struct small_programs *programs, enum role role,
                                      struct verdict *verdict) {
    return (struct evaluator){&programs->routines[role], programs->workspace->evaluators[role],
                              .verdict = verdict};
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
