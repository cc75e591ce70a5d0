/* Each such job has a slot from its first phase to its last, and users take turns for the slots. */
#include "daemon/sched/bulk.h"

#include <utlist.h>

#include "daemon/sched/runs.h"
#include "daemon/sched/turns.h"
#include "kernels/runtime/phases.h"

enum {
    LONG_SLOTS_A_USER = 4,
    RESERVED_LONG_SLOTS = 12, /* for users who have none */
    AWAITED_SLICES = 64,      /* a job with more to do is not waited for, for its memory */
};

/* Whether `other` draws on what `starved` is short of. */
static bool competes(const struct job *starved, const struct job *other) {
    return starved->run.error.kind == ERROR_NO_MEMORY ||
           starved->task.account == other->task.account;
}

/* How many slots the job's user has for its like, or -1 if the job may not have this one. */
static int standing(const struct queue *queue, const struct slot *slot, const struct job *job) {
    enum job_class class = job_class(job);
    ptrdiff_t number = slot - queue->slots;
    if ((number >= FIRST_LONG_SLOT       ? JOB_LONG
         : number >= FIRST_TRANSFER_SLOT ? JOB_TRANSFER
                                         : JOB_HEAVY) != (class == JOB_SMALL ? JOB_HEAVY : class))
        return -1;
    int held = 0;
    FOR_BULK_SLOTS (other, queue) {
        if (!other->job)
            continue;
        if (other->starved && competes(other->job, job))
            return -1;
        held += other->job->task.account == job->task.account && job_class(other->job) == class;
    }
    /* Heavy work leaves one compute slot to the other users, and to small jobs that must wait. */
    int most = class == JOB_HEAVY                          ? COMPUTE_SLOTS - 1
               : class != JOB_LONG                         ? INT_MAX
               : number < SLOT_COUNT - RESERVED_LONG_SLOTS ? LONG_SLOTS_A_USER
                                                           : 1;
    return held < most ? held : -1;
}

struct slot *free_bulk_slot(struct queue *queue, const struct job *job) {
    FOR_BULK_SLOTS (slot, queue) {
        if (!slot->job && standing(queue, slot, job) >= 0)
            return slot;
    }
    return NULL;
}

/* The first job of the user who has the fewest slots, and has waited longest for a turn. */
static struct job *whose_turn(const struct queue *queue, const struct slot *slot) {
    struct job *best = NULL, *job;
    int fewest = 0;
    DL_FOREACH (queue->bulk_waiting, job) {
        int held = standing(queue, slot, job);
        if (held < 0 || (best && held > fewest))
            continue;
        if (!best || held < fewest ||
            job->task.account->last_turn < best->task.account->last_turn) {
            best = job;
            fewest = held;
        }
    }
    return best;
}

static bool take_job(struct queue *queue, struct slot *slot) {
    struct job *job = whose_turn(queue, slot);
    if (!job)
        return false;
    DL_DELETE(queue->bulk_waiting, job);
    job->task.account->last_turn = uv_hrtime();
    queue->slots_end += slot + 1 == queue->slots_end && slot + 1 < queue->slots + SLOT_COUNT;
    job->slot = slot;
    job->run.pause = job_class(job) == JOB_LONG ? turns_pause : NULL;
    if (job_begin(queue, job))
        slot->job = job;
    return true;
}

static void fail_job(struct queue *queue, struct slot *slot, const struct error *error) {
    struct job *job = slot->job;
    slot->job = NULL;
    job_end(queue, job, error);
}

/* Whether the job would fit if that many bytes came back. */
static bool would_fit(const struct job *job, size_t returned) {
    const struct task *task = &job->task;
    const struct memory *memory = &task->engine->memory;
    size_t wanted = task_bytes(task, false);
    return job->run.error.kind == ERROR_NO_MEMORY
               ? memory->used + wanted <= memory->cap + returned
               : task->account->bytes + wanted <= task->account->byte_limit + returned;
}

static size_t soon_returned(const struct job *starved, const struct job *other) {
    const struct task *task = &other->task;
    return competes(starved, other) && task->work - (double)other->work_done <
                                           AWAITED_SLICES * task->engine->device->traits.slice_work
               ? task_bytes(task, true)
               : 0;
}

static size_t held_by_runs(const struct slot *slot, const struct job *starved) {
    size_t held = 0;
    for (const struct run *run = slot->runs; run; run = run->next)
        held += soon_returned(starved, JOB_OF(run));
    return held;
}

/* A starved job holds up its competitors, so it must not wait in vain. */
static bool may_be_relieved(const struct queue *queue, const struct slot *slot) {
    const struct job *job = slot->job;
    size_t held = 0;
    FOR_BULK_SLOTS (other, queue) {
        if (other != slot && other->job && !other->starved)
            held += other->runs ? held_by_runs(other, job) : soon_returned(job, other->job);
    }
    /* Nothing holds up small jobs. A charge is tried again before the next of them start, but a
     * mapping takes longer, and might always find one running. */
    if (task_bytes(&job->task, false) > 0)
        held += held_by_runs(&queue->slots[SMALL_SLOT], job);
    bool is_unmapping =
        job->run.error.kind == ERROR_NO_MEMORY && queue->slots[UNMAPPING_SLOT].state != SLOT_FREE;
    return (held > 0 || is_unmapping) && would_fit(job, held);
}

/* The shortage is in the job's `run.error`. Running jobs will give their scratch back. */
static void meet_shortage(struct queue *queue, struct slot *slot) {
    struct job *job = slot->job;
    slot->starved = may_be_relieved(queue, slot);
    if (!slot->starved && !task_reduce_memory(&job->task, job->run.error.kind))
        fail_job(queue, slot, &job->run.error);
}

static void place_and_start(struct queue *queue, struct slot *slot) {
    struct job *job = slot->job;
    if (!task_charge(&job->task, &job->run.error)) {
        meet_shortage(queue, slot);
        return;
    }
    size_t slab_bytes = task_place(&job->task, &slot->waiting);
    if (slab_bytes == 0) {
        queue_start_run(queue, slot, job, false);
        turns_review(queue);
    } else if (buffer_reserve_slab(slot->waiting, &slab_bytes, &job->run.error)) {
        slot_map(slot, &queue->engine.memory, slab_bytes, slot->waiting->pool->fd_holder);
    } else {
        meet_shortage(queue, slot);
    }
}

static void take_slab(struct queue *queue, struct slot *slot) {
    slot->state = SLOT_FREE;
    if (slot->mapped) {
        buffer_place_in(slot->waiting, slot->mapped);
    } else if (slot->error.kind == ERROR_LIMIT) { /* the fd holder's, which no fallback can meet */
        fail_job(queue, slot, &slot->error);
    } else {
        slot->job->run.error = slot->error;
        meet_shortage(queue, slot);
    }
}

/* A job that others follow has one phase, and leaves the slot to the next of them. */
static void end_phase(struct queue *queue, struct slot *slot) {
    struct job *job = JOB_OF(queue_end_run(queue, slot));
    if (job->run.pause)
        turns_review(queue);
    queue->counters.completions++;
    slot->job = slot->runs ? JOB_OF(slot->runs) : NULL;
    if (job_continue(queue, job))
        slot->job = job;
}

static bool serve_slot(struct queue *queue, struct slot *slot) {
    if (!slot->job)
        return false;
    if (slot_poll(slot))
        end_phase(queue, slot);
    else if (slot->state == SLOT_MAPPED)
        take_slab(queue, slot);
    else if (slot->state == SLOT_FREE && slot->job->is_cancelled) {
        slot->starved = false;
        fail_job(queue, slot, &job_cancelled);
    } else if (slot->state != SLOT_FREE || slot->starved)
        return false;
    else if (queue->loss.kind != ERROR_NONE)
        fail_job(queue, slot, &queue->loss);
    else
        place_and_start(queue, slot);
    return true;
}

/* Jobs that were starved try again before any new one starts. */
bool serve_bulk_jobs(struct queue *queue) {
    bool moved = false;
    FOR_BULK_SLOTS (slot, queue)
        moved |= serve_slot(queue, slot);
    FOR_BULK_SLOTS (slot, queue)
        moved = moved || (queue->bulk_waiting && !slot->job && take_job(queue, slot));
    return moved;
}
