/* Copies an executable's steps, with real buffers for its slots and this request's numbers in its
 * words. */
#include "kernels/runtime/bind.h"

#include <utlist.h>

#include "kernels/runtime/planner.h"
#include "proto/integers.h"

enum { SIGNALLED_BYTES = 32 << 20 };

struct held_executable {
    struct source *source;
    struct executable *executable;
    struct held_executable *next;
    struct buffer *slots[];
};

bool task_compile(struct task *task, struct source *source, const struct operands *operands,
                  struct compile_options options, struct bindings *bindings, struct error *error) {
    options.traits = &task->engine->device->traits;
    options.may_guess = !task->engine->device->backend;
    size_t cap = task->engine->memory.cap, quota = task->account->byte_limit;
    options.memory_bytes = quota && quota < cap ? quota : cap;
    struct executable *executable = cache_executable(
        task->engine->cache, source, operands, &options, task->arena, &bindings->values, error);
    if (!executable)
        return false;
    struct held_executable *held =
        arena_take(task->arena, 1,
                   sizeof *held + (size_t)executable->slot_count * sizeof(struct buffer *), error);
    if (!held) {
        cache_let_go(task->engine->cache, NULL, executable);
        return false;
    }
    held->source = source;
    source->users++;
    bindings->executable = held->executable = executable;
    bindings->slots = held->slots;
    LL_PREPEND(task->executables, held);
    return true;
}

void task_release_executables(struct task *task) {
    for (; task->executables; task->executables = task->executables->next)
        cache_let_go(task->engine->cache, task->executables->source, task->executables->executable);
}

size_t program_binding_bytes(const struct program *program) {
    return (size_t)program->access_count * sizeof(struct access) +
           (program->patch_count ? (size_t)program->word_count * sizeof(int64_t) : 0);
}

void program_bind(struct program *bound, const struct program *program,
                  const struct bindings *bindings, void *room) {
    /* Most of a program is extents that it does not have. */
    size_t tail = offsetof(struct program, instructions);
    memcpy(bound, program,
           offsetof(struct program, extent) + (size_t)program->rank * sizeof(int64_t));
    memcpy((char *)bound + tail, (const char *)program + tail, sizeof *program - tail);
    struct access *accesses = room;
    for (int i = 0; i < program->access_count; i++) {
        accesses[i] = program->accesses[i];
        accesses[i].buffer = bindings->slots[accesses[i].buffer->slot];
    }
    bound->accesses = accesses;
    if (program->patch_count == 0)
        return;
    int64_t *words = memcpy(accesses + program->access_count, program->words,
                            (size_t)program->word_count * sizeof *words);
    for (int i = 0; i < program->patch_count; i++) {
        struct patch patch = program->patches[i];
        struct scalar value = bindings->values[patch.variable];
        if (patch.factor)
            words[patch.word] = wrapping_sum(words[patch.word], patch.factor, value.integer);
        else
            scalar_store(value, patch.dtype, words + patch.word);
    }
    bound->words = words;
    bound->patch_count = 0;
}

struct binder {
    struct task *task;
    const struct bindings *bindings;
    struct error *error;
    bool failed;
};

/* Returns `bytes` that start with the bound program. */
static void *bind_copy(struct binder *binder, const struct program *program, size_t bytes) {
    char *copy =
        arena_take(binder->task->arena, 1, bytes + program_binding_bytes(program), binder->error);
    binder->failed |= !copy;
    if (copy)
        program_bind((struct program *)copy, program, binder->bindings, copy + bytes);
    return copy;
}

static const struct program *bind_program(struct binder *binder, const struct program *program) {
    return program ? bind_copy(binder, program, sizeof *program) : NULL;
}

static const struct place *bind_place(struct binder *binder, const struct place *place) {
    struct place *bound = place ? bind_copy(binder, &place->position, sizeof *place) : NULL;
    if (bound) {
        bound->access = place->access;
        bound->access.buffer = binder->bindings->slots[place->access.buffer->slot];
    }
    return bound;
}

/* With a progress counter, the copy goes in pieces, each followed by a signal. */
bool task_download(struct task *task, struct buffer *buffer, size_t offset, size_t bytes,
                   void *data, size_t landed, struct error *error) {
    size_t piece = task->progress ? SIGNALLED_BYTES : bytes;
    for (size_t done = 0; done < bytes && task->trial != TRIAL_TIMED; done += piece) {
        piece = piece < bytes - done ? piece : bytes - done;
        struct step copy = {STEP_DOWNLOAD, .copy = {buffer, offset + done, piece,
                                                    data ? (char *)data + landed + done : NULL}};
        struct step signal = {STEP_SIGNAL,
                              .copy = {.bytes = landed + done + piece, .host = task->progress}};
        if (!task_add(task, copy, error) ||
            (task->progress && piece == SIGNALLED_BYTES && !task_add(task, signal, error)))
            return false;
    }
    return true;
}

/* After a bounds error the downloads still run, and must not show what the scratch last held. */
static bool add_fetch(struct task *task, struct step fetch, bool may_refuse, char *data,
                      struct error *error) {
    const struct place *place = fetch.target ? fetch.target : fetch.operands[0];
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a fetch has one or the other
    struct buffer *buffer = place->access.buffer;
    int64_t size = access_bytes(&place->access);
    if (!fetch.target)
        return task_download(task, buffer, (size_t)(place->position.words[0] * size),
                             (size_t)(fetch.count * size), data, 0, error);
    if (may_refuse &&
        !task_add(task, (struct step){STEP_ZERO, .copy = {buffer, .bytes = buffer->bytes}}, error))
        return false;
    for (int64_t first = 0; first < fetch.count; first += fetch.row_length) {
        struct step map = {STEP_MAP, first, lesser(fetch.row_length, fetch.count - first),
                           .values = fetch.values, .target = place};
        if (!task_add(task, map, error) ||
            !task_download(task, buffer, 0, (size_t)(map.count * size), data,
                           (size_t)(first * size), error))
            return false;
    }
    return true;
}

static void note_write(struct buffer *buffer, bool is_written, void *writes_in_place) {
    *(bool *)writes_in_place |= is_written && buffer->resident;
}

static bool reads_written_slot(const struct executable *executable, const struct program *program) {
    for (int i = 0; i < program->access_count; i++) {
        if (executable->slots[program->accesses[i].buffer->slot].is_written)
            return true;
    }
    return false;
}

static bool add_sort(struct binder *binder, struct step step) {
    // NOLINTBEGIN(clang-analyzer-core.NullDereference): the compiler has set them
    struct scatter scatter = {
        .keys = *step.keys, .update_count = step.count, .row_length = 1, .key_bits = step.key_bits};
    step.kind = STEP_SORT;
    step.scatter = ARENA_COPY(binder->task->arena, &scatter, 1, binder->error);
    step.sorted_keys = (step.operands[0] ? step.operands[0] : step.target)->access.buffer;
    step.sorted_updates = step.operands[0] ? step.target->access.buffer : NULL;
    // NOLINTEND(clang-analyzer-core.NullDereference)
    return step.scatter && task_add(binder->task, step, binder->error);
}

static bool bind_step(struct binder *binder, const struct step *compiled, void *destination) {
    const struct executable *executable = binder->bindings->executable;
    struct task *task = binder->task;
    struct step step = *compiled;
    step.keys = bind_program(binder, step.keys);
    step.values = bind_program(binder, step.values);
    step.target = bind_place(binder, step.target);
    for (int i = 0; i < MAX_STEP_OPERANDS; i++)
        step.operands[i] = bind_place(binder, step.operands[i]);
    if (binder->failed)
        return false;
    if (step.kind == STEP_FETCH)
        return add_fetch(task, step, executable->sites, destination, binder->error);
    step_visit_buffers(&step, note_write, &step.writes_in_place);
    if (step.kind == STEP_ORDER)
        return add_sort(binder, step);
    if ((step.kind == STEP_SCATTER || step.kind == STEP_CHECK || step.kind == STEP_BIN) &&
        !planner_open(task, &step, !reads_written_slot(executable, compiled->keys), binder->error))
        return false;
    return (step.kind == STEP_CHECK && planner_has_plan(step.planner)) ||
           task_add(task, step, binder->error);
}

static struct buffer *operand_buffer(struct task *task, const struct operand *operand,
                                     bool is_written, struct error *error) {
    if (operand->buffer)
        return is_written ? task_expect_write(task, operand->buffer, error) : operand->buffer;
    struct buffer *sent = task_scratch(task, description_bytes(operand->description), error);
    return sent && task_add(task,
                            (struct step){STEP_UPLOAD,
                                          .copy = {sent, 0, sent->bytes, (void *)operand->data}},
                            error)
               ? sent
               : NULL;
}

bool task_bind(struct task *task, const struct bindings *bindings, const struct source *source,
               const struct operand *operands, void *destination, struct error *error) {
    const struct executable *executable = bindings->executable;
    task->visited += executable->visited;
    for (int i = 0; i < executable->slot_count; i++) {
        struct executable_slot slot = executable->slots[i];
        if (!slot.is_used || bindings->slots[i])
            continue;
        if (i >= source->name_count && slot.bytes > task->engine->memory.cap)
            return FAIL(error, ERROR_NO_MEMORY,
                        "a temporary of %zu bytes cannot fit in the %zu of %s", slot.bytes,
                        task->engine->memory.cap, task->engine->device->name);
        bindings->slots[i] = i < source->name_count
                                 ? operand_buffer(task, &operands[i], slot.is_written, error)
                                 : task_scratch(task, slot.bytes, error);
        if (!bindings->slots[i])
            return false;
    }
    struct binder binder = {task, bindings, error, false};
    for (const struct step *step = executable->steps; step; step = step->next) {
        if (!bind_step(&binder, step, destination))
            return false;
    }
    return true;
}
