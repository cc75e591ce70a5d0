/* Keeps a task's steps and buffers from its lowering to its release. */
#include "kernels/runtime/task.h"

#include <utlist.h>

#include "proto/integers.h"

struct temporary {
    struct buffer *buffer;
    bool is_taken;
    struct temporary *next;
};

void task_init(struct task *task, struct engine *engine, struct account *account,
               struct arena *arena) {
    *task = (struct task){
        .engine = engine, .account = account, .arena = arena, .last_step = &task->steps};
}

static struct buffer *hold_new(struct task *task, struct pool *pool, size_t bytes,
                               struct error *error) {
    struct buffer *buffer =
        buffer_new(pool, pool->account ? pool->account : task->account, bytes, error);
    if (buffer)
        DL_PREPEND(task->buffers, buffer);
    return buffer;
}

static void release_until(struct task *task, const struct buffer *end) {
    while (task->buffers != end)
        engine_release(task->engine, task_keep(task, task->buffers));
}

void task_release(struct task *task) {
    if (task->plan)
        task->plan->users--;
    task->plan = NULL;
    release_until(task, NULL);
}

struct buffer *task_keep(struct task *task, struct buffer *buffer) {
    if (buffer)
        DL_DELETE(task->buffers, buffer);
    return buffer;
}

bool task_add(struct task *task, struct step step, struct error *error) {
    struct step *added = ARENA_NEW(task->arena, struct step, error);
    if (!added)
        return false;
    *added = step;
    task->uploaded_bytes += step.kind == STEP_UPLOAD ? step.copy.bytes : 0;
    task->downloaded_bytes += step.kind == STEP_DOWNLOAD ? step.copy.bytes : 0;
    *task->last_step = added;
    task->last_step = &added->next;
    return true;
}

bool task_zero(struct task *task, struct buffer *buffer, struct error *error) {
    struct step zero = {.kind = STEP_ZERO, .copy = {.buffer = buffer, .bytes = buffer->bytes}};
    return buffer->bytes == 0 || task_add(task, zero, error);
}

bool task_new_array(struct task *task, struct pool *pool, const struct description *description,
                    bool zeroed, struct array *array, struct error *error) {
    size_t bytes = description_bytes(description);
    if (bytes > pool->memory->cap)
        return FAIL(error, ERROR_NO_MEMORY, "an array of %zu bytes cannot fit in the %zu of %s",
                    bytes, pool->memory->cap, task->engine->device->name);
    task->visited += zeroed ? shape_size(&description->shape) : 0;
    bool padded = description_positions(description) != shape_size(&description->shape);
    *array = (struct array){*description, hold_new(task, pool, bytes, error)};
    return array->buffer && (!(zeroed || padded) || task_zero(task, array->buffer, error));
}

struct buffer *task_scratch(struct task *task, size_t bytes, struct error *error) {
    return hold_new(task, &task->engine->scratch, bytes, error);
}

/* The largest that is not more than twice the size, so that a small result that lasts long does
 * not keep a large temporary from those that need it. */
static struct temporary *find_temporary(const struct task *task, size_t bytes) {
    struct temporary *best = NULL, *each;
    LL_FOREACH (task->temporaries, each) {
        if (!each->is_taken && each->buffer->bytes / 2 <= bytes &&
            (!best || each->buffer->bytes > best->buffer->bytes))
            best = each;
    }
    return best;
}

bool task_temporary(struct task *task, const struct description *description, struct array *array,
                    struct error *error) {
    size_t bytes = description_bytes(description), cap = task->engine->memory.cap;
    if (bytes > cap)
        return FAIL(error, ERROR_NO_MEMORY, "a temporary of %zu bytes cannot fit in the %zu of %s",
                    bytes, cap, task->engine->device->name);
    struct temporary *temporary = find_temporary(task, bytes);
    if (!temporary) {
        struct buffer *added = task_scratch(task, bytes, error);
        temporary = added ? ARENA_NEW(task->arena, struct temporary, error) : NULL;
        if (!temporary)
            return false;
        temporary->buffer = added;
        LL_PREPEND(task->temporaries, temporary);
    }
    struct buffer *buffer = temporary->buffer;
    temporary->is_taken = true;
    buffer->bytes = bytes > buffer->bytes ? bytes : buffer->bytes;
    *array = (struct array){*description, buffer};
    return true;
}

void task_return_temporary(struct task *task, const struct buffer *buffer) {
    struct temporary *temporary;
    LL_SEARCH_SCALAR(task->temporaries, temporary, buffer, buffer);
    if (temporary)
        temporary->is_taken = false;
}

void task_end_statement(struct task *task) {
    for (struct temporary *each = task->temporaries; each; each = each->next)
        each->is_taken = false;
}

bool task_visit(struct task *task, int64_t count, int64_t each, struct error *error) {
    if (each > 0 && count > (MAX_VISITED_ELEMENTS - task->visited) / each)
        return FAIL(error, ERROR_LIMIT,
                    "the request would visit more than the limit of 2^40 elements");
    task->visited += count * each;
    return true;
}

/* Steps run one after another, so one workspace serves them all. */
static bool reserve_workspace(struct task *task, size_t least, struct error *error) {
    const struct device *device = task->engine->device;
    size_t most = least;
    for (const struct step *step = task->steps; step; step = step->next) {
        size_t bytes = device->backend->workspace_bytes(device, step);
        most = bytes > most ? bytes : most;
    }
    struct buffer *workspace = most ? task_scratch(task, most, error) : NULL;
    for (struct step *step = task->steps; step; step = step->next)
        step->workspace = workspace;
    return workspace || most == 0;
}

bool task_next_phase(struct task *task, const struct run *last, struct error *error) {
    if (last && last->wanted_workspace) {
        engine_release(task->engine, task_keep(task, task->steps->workspace));
        return reserve_workspace(task, last->wanted_workspace, error);
    }
    if (last) {
        task->steps = NULL;
        task->last_step = &task->steps;
        task->refused = last->refused;
        task->bounds_error = last->bounds_error;
        if (task->refused)
            return true;
    }
    task->planned_steps = task->last_step;
    task->unplanned_buffers = task->buffers;
    return (!task->planner || task->planner(task, last != NULL, error)) &&
           reserve_workspace(task, 0, error);
}

/* A zero step is always the first to touch its buffer. */
static void skip_needless_zeroing(struct task *task) {
    for (struct step **link = &task->steps; *link;) {
        if ((*link)->kind == STEP_ZERO && buffer_is_zeroed((*link)->copy.buffer))
            *link = (*link)->next;
        else
            link = &(*link)->next;
    }
}

static void refund_unplaced(const struct task *task) {
    for (struct buffer *buffer = task->buffers; buffer; buffer = buffer->next) {
        if (!buffer->extent)
            buffer_refund(buffer);
    }
}

bool task_charge(struct task *task, struct error *error) {
    for (struct buffer *buffer = task->buffers; buffer; buffer = buffer->next) {
        if (!buffer_charge(buffer, error)) {
            refund_unplaced(task);
            return false;
        }
    }
    return true;
}

size_t task_bytes(const struct task *task, bool charged) {
    int64_t bytes = 0;
    for (const struct buffer *buffer = task->buffers; buffer; buffer = buffer->next) {
        if (buffer->charged == charged)
            bytes = lesser(bytes + (int64_t)buffer->bytes, INT64_C(1) << 62);
    }
    return (size_t)bytes;
}

size_t task_place(struct task *task, struct buffer **waiting) {
    for (struct buffer *buffer = task->buffers; buffer; buffer = buffer->next) {
        *waiting = buffer;
        size_t slab_bytes = buffer_place(buffer);
        if (slab_bytes)
            return slab_bytes;
    }
    skip_needless_zeroing(task);
    return 0;
}

bool task_economise(struct task *task, enum error_kind shortage) {
    struct engine *engine = task->engine;
    bool is_quota = shortage == ERROR_LIMIT;
    bool had_plans = plans_clear(&engine->plans, is_quota ? task->account : NULL);
    if ((!is_quota && memory_trim(&engine->memory)) || had_plans)
        return true;
    if (!task->planner)
        return false;
    release_until(task, task->unplanned_buffers);
    task->last_step = task->planned_steps;
    *task->last_step = NULL;
    task->fallback++;
    struct error ignored;
    return task_next_phase(task, NULL, &ignored);
}
