/* Evaluates a small scatter with the CPU's interpreter. */
#include "kernels/backends/cpu/batch/small_scatter.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/backends/cpu/evaluate.h"
#include "proto/integers.h"

enum {
    MAX_INPUTS = 8,
    INPUT_BYTES = 64 << 10,
    INPUT_ALIGNMENT = 64,
    MAX_INSTRUCTIONS = 256,     /* a program */
    MAX_EVALUATIONS = 16 << 10, /* elements times instructions; the event loop does them */
    BINDING_BYTES = MAX_INSTRUCTIONS * (1 + MAX_RANK) * sizeof(int64_t),
    EVALUATOR_BYTES = (MAX_INSTRUCTIONS + 1) * sizeof(union room),
};

struct small_workspace {
    const struct step *step;
    struct access target;
    struct buffer inputs[MAX_INPUTS];
    struct program programs[ROLE_COUNT];
    struct routine routines[ROLE_COUNT];
    int registers[MAX_INSTRUCTIONS]; /* each instruction has its own */
    alignas(INPUT_ALIGNMENT) char input_bytes[INPUT_BYTES];
    alignas(INPUT_ALIGNMENT) char bindings[ROLE_COUNT][BINDING_BYTES];
    alignas(INPUT_ALIGNMENT) char evaluators[ROLE_COUNT][EVALUATOR_BYTES];
    const int64_t *keys;
    int64_t joined_keys[SMALL_ELEMENTS], rows[SMALL_ELEMENTS], positions[BLOCK];
};

struct small_workspace *small_workspace_new(void) {
    struct small_workspace *workspace =
        aligned_alloc(alignof(struct small_workspace), sizeof *workspace);
    for (int i = 0; workspace && i < MAX_INSTRUCTIONS; i++)
        workspace->registers[i] = i;
    return workspace;
}

static bool program_fits(const struct program *program, const struct source *source,
                         const struct operand *operands) {
    for (int i = 0; i < program->access_count; i++) {
        int slot = program->accesses[i].buffer->slot;
        if (slot >= source->name_count || operands[slot].buffer)
            return false;
    }
    return program->instruction_count <= MAX_INSTRUCTIONS &&
           program_binding_bytes(program) <= BINDING_BYTES;
}

static size_t aligned(size_t bytes) {
    return (bytes + INPUT_ALIGNMENT - 1) / INPUT_ALIGNMENT * INPUT_ALIGNMENT;
}

bool is_small_scatter(const struct executable *executable, const struct source *source,
                      const struct operand *operands) {
    const struct step *step = executable->steps;
    if (!step || step->kind != STEP_SCATTER || step->next || executable->rebindings)
        return false;
    /* The target's program is left out, so that its layout has no say in the order of updates. */
    int64_t elements = step->count * step->row_length;
    int instructions = step->keys->instruction_count + step->values->instruction_count;
    if (elements > SMALL_ELEMENTS || elements * instructions > MAX_EVALUATIONS)
        return false;
    size_t bytes = 0;
    int inputs = 0;
    for (int name = 0; name < source->name_count; name++) {
        if (!executable->slots[name].is_used || operands[name].buffer)
            continue;
        inputs++;
        bytes += aligned(executable->slots[name].bytes);
    }
    return inputs <= MAX_INPUTS && bytes <= INPUT_BYTES &&
           program_fits(step->keys, source, operands) &&
           program_fits(step->values, source, operands) &&
           program_fits(&step->target->position, source, operands);
}

/* The copies are aligned, and keep a client from changing its indices after they were checked. */
static void bind(struct small_workspace *workspace, const struct bindings *bindings,
                 const struct source *source, const struct operand *operands) {
    struct buffer *input = workspace->inputs;
    char *address = workspace->input_bytes;
    for (int name = 0; name < source->name_count; name++) {
        bindings->slots[name] = operands[name].buffer;
        if (!bindings->executable->slots[name].is_used || operands[name].buffer)
            continue;
        size_t bytes = bindings->executable->slots[name].bytes;
        input->address = memcpy(address, operands[name].data, bytes);
        bindings->slots[name] = input++;
        address += aligned(bytes);
    }
    const struct step *step = workspace->step = bindings->executable->steps;
    workspace->target = step->target->access;
    workspace->target.buffer = bindings->slots[step->target->access.buffer->slot];
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        struct program *program = &workspace->programs[role];
        program_bind(program, step_program(step, role), bindings, workspace->bindings[role]);
        workspace->routines[role] =
            (struct routine){program, workspace->registers, program->instruction_count, 0};
    }
}

static struct evaluator evaluator_for(struct small_workspace *workspace, enum role role,
                                      struct verdict *verdict) {
    return (struct evaluator){&workspace->routines[role], workspace->evaluators[role],
                              .verdict = verdict};
}

/* Where updates may be dropped, `rows` are the keys, but 0 for those. */
static void find_keys(struct small_workspace *workspace, struct verdict *verdict) {
    struct evaluator keys = evaluator_for(workspace, ROLE_KEYS, verdict);
    int64_t updates = workspace->step->count;
    for (int64_t first = 0; first < updates; first += BLOCK) {
        struct block block = {.count = (int)lesser(BLOCK, updates - first),
                              .varying = {first, 1, NULL}};
        workspace->keys = evaluate_dense(&keys, &block);
        if (updates <= BLOCK)
            break;
        memcpy(workspace->joined_keys + first, workspace->keys,
               (size_t)block.count * sizeof(int64_t));
        workspace->keys = workspace->joined_keys;
    }
    for (int64_t update = 0; workspace->step->updates.may_drop && update < updates; update++)
        workspace->rows[update] = greater(workspace->keys[update], 0);
}

/* A block of updates in one column, or of columns of one update. */
static void add_block(struct small_workspace *workspace, const struct block *read,
                      struct batch *batch) {
    bool may_drop = workspace->step->updates.may_drop;
    int64_t update = read->along_inner ? read->fixed : read->varying.start;
    const int64_t *rows = may_drop ? workspace->rows : workspace->keys;
    struct block written = {
        read->along_inner,
        read->count,
        read->along_inner ? rows[update] : read->fixed,
        {read->along_inner ? read->varying.start : 0, 1, read->along_inner ? NULL : rows + update}};

    struct verdict unused = {0};
    struct evaluator values = evaluator_for(workspace, ROLE_VALUES, &unused);
    struct evaluator places = evaluator_for(workspace, ROLE_POSITIONS, &unused);
    struct series positions = evaluate_series(&places, &written);
    if (may_drop) {
        for (int i = 0; i < read->count; i++) {
            bool dropped = workspace->keys[update + (read->along_inner ? 0 : i)] < 0;
            workspace->positions[i] = dropped ? -1 : series_at(positions, i);
        }
        positions = series_of(workspace->positions);
    }
    batch_add(batch, &workspace->target, workspace->step->updates.op, &positions,
              evaluate_dense(&values, read), read->count);
}

bool small_scatter_add(struct small_workspace *workspace, const struct bindings *bindings,
                       const struct source *source, const struct operand *operands,
                       struct batch *batch, struct bounds_error *bounds_error) {
    bind(workspace, bindings, source, operands);
    struct verdict verdict = {0};
    find_keys(workspace, &verdict);
    if (verdict.refused) {
        *bounds_error = verdict.bounds_error;
        return false;
    }

    batch_begin_request(batch);
    int64_t updates = workspace->step->count, columns = workspace->step->row_length;
    int64_t length = greater(updates, columns);
    for (int64_t fixed = 0; fixed < lesser(updates, columns); fixed++) {
        for (int64_t first = 0; first < length; first += BLOCK) {
            struct block read = {
                columns > updates, (int)lesser(BLOCK, length - first), fixed, {first, 1, NULL}};
            add_block(workspace, &read, batch);
        }
    }
    return true;
}
