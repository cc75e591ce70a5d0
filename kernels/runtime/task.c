/* Keeps a task's steps and buffers from its binding to its release. */
#include "kernels/runtime/task.h"

#include "kernels/compiler/ir/cost.h"

#include <utlist.h>

#include "proto/integers.h"

enum { MAX_SCRATCH_TRIES = 4096 };

void task_init(struct task *task, struct engine *engine, struct account *account,
               struct arena *arena) {
    *task = (struct task){
        .engine = engine, .account = account, .arena = arena, .last_bound = &task->bound};
}

static struct buffer *hold_new(struct task *task, struct pool *pool, size_t bytes,
                               struct error *error) {
    struct buffer *buffer =
        buffer_new(pool, pool->account ? pool->account : task->account, bytes, error);
    if (buffer)
        DL_PREPEND(task->buffers, buffer);
    return buffer;
}

void task_release_until(struct task *task, const struct buffer *end) {
    while (task->buffers != end)
        engine_release(task->engine, task_keep(task, task->buffers));
}

struct buffer *task_keep(struct task *task, struct buffer *buffer) {
    if (buffer)
        DL_DELETE(task->buffers, buffer);
    return buffer;
}

struct step *task_add(struct task *task, struct step step, struct error *error) {
    struct step *added = ARENA_COPY(task->arena, &step, 1, error);
    if (!added)
        return NULL;
    task->uploaded_bytes += step.kind == STEP_UPLOAD ? step.copy.bytes : 0;
    task->downloaded_bytes += step.kind == STEP_DOWNLOAD ? step.copy.bytes : 0;
    task->work += step.keys || step.target ? step_work(added) : 0;
    added->writes_in_place |= (step.kind == STEP_UPLOAD && step.copy.buffer->resident) ||
                              (step.kind == STEP_PEER_COPY && step.peer.target->resident);
    *task->last_bound = added;
    task->last_bound = &added->next_bound;
    return added;
}

void task_schedule(struct task *task, struct step *step) {
    task->writes_in_place |= step->writes_in_place;
    step->work = task->work > task->engine->device->traits.slice_work ? step_work(step) : 0;
    step->next = NULL;
    *task->last_step = step;
    task->last_step = &step->next;
}

struct buffer *task_expect_write(struct task *task, struct buffer *buffer, struct error *error) {
    if (task->trial == TRIAL_NONE)
        plans_forget(&task->engine->plans, buffer);
    if (task->trial != TRIAL_TIMED || !buffer->resident)
        return buffer;
    struct buffer *copy = task_scratch(task, buffer->bytes, error);
    return copy && (copy->bytes == 0 ||
                    task_add(
                        task,
                        (struct step){STEP_PEER_COPY, .peer = {task->engine->device, buffer, copy}},
                        error))
               ? copy
               : NULL;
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
    return array->buffer &&
           (!(zeroed || padded) || bytes == 0 ||
            task_add(task, (struct step){STEP_ZERO, .copy = {array->buffer, .bytes = bytes}},
                     error));
}

struct buffer *task_scratch(struct task *task, size_t bytes, struct error *error) {
    return hold_new(task, &task->engine->scratch, bytes, error);
}

/* A zero step is always the first to touch its buffer. */
static void skip_needless_zeroing(struct task *task) {
    for (struct step **link = &task->steps; *link;) {
        if ((*link)->kind == STEP_ZERO && buffer_is_zeroed((*link)->copy.buffer) &&
            !(*link)->copy.buffer->is_inherited)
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

void task_take_scratch(struct task *task, struct task *earlier) {
    int tries = MAX_SCRATCH_TRIES;
    for (struct buffer *buffer = task->buffers; buffer; buffer = buffer->next) {
        for (struct buffer *given = earlier->buffers; given && !buffer->charged && tries > 0;
             given = given->next, tries--) {
            if (!given->extent || given->is_for_plan || buffer->bytes != given->bytes ||
                buffer->pool != given->pool)
                continue;
            buffer->extent = given->extent;
            buffer->address = given->address;
            buffer->charged = buffer->is_inherited = true;
            given->extent = NULL;
            given->charged = false;
        }
    }
}
