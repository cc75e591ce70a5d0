/* Jobs that may wait: for a mapping, a compiler, memory or the device. Each has a lane to itself
 * from its first phase to its last. Users take turns for the lanes. */
#include <utlist.h>

#include "daemon/sched/queue_parts.h"
#include "kernels/runtime/phases.h"

enum { TRANSFER_BYTES = 1 << 20 };

static struct lane *lane_of(struct queue *queue, const struct bulk_turn *turn) {
    return &queue->lanes[FIRST_BULK_LANE + (turn - queue->bulk)];
}

static bool is_transfer_slot(const struct queue *queue, const struct bulk_turn *turn) {
    return turn - queue->bulk >= COMPUTE_LANES;
}

bool job_is_transfer(const struct job *job) {
    return job->task.uploaded_bytes + job->task.downloaded_bytes >= TRANSFER_BYTES &&
           !job->task.has_scatter;
}

/* Whether `other` draws on what `starved` is short of. */
static bool competes(const struct job *starved, const struct job *other) {
    return starved->run.error.kind == ERROR_NO_MEMORY ||
           starved->task.account == other->task.account;
}

/* A user's small jobs, heavy jobs and transfers each take their turns in the order of arrival. */
static bool share_turns(const struct job *job, const struct job *other) {
    return job->task.account == other->task.account && job_is_small(job) == job_is_small(other) &&
           job_is_transfer(job) == job_is_transfer(other);
}

/* How many lanes the job's user has for its like, or -1 if the job may not have the turn. */
static int standing(const struct queue *queue, const struct bulk_turn *turn,
                    const struct job *job) {
    if (job_is_transfer(job) != is_transfer_slot(queue, turn))
        return -1;
    int lanes = 0;
    for (const struct bulk_turn *other = queue->bulk; other < queue->bulk + BULK_LANES; other++) {
        if (other->starved && competes(other->job, job))
            return -1;
        lanes += other->job && share_turns(job, other->job);
    }
    /* Heavy work leaves one compute lane to the other users, and to small jobs that must wait. */
    return lanes < COMPUTE_LANES - 1 || job_is_small(job) ? lanes : -1;
}

/* The first job of the user who has the fewest lanes, and has waited longest for a turn. */
static struct job *whose_turn(const struct queue *queue, const struct bulk_turn *turn) {
    struct job *best = NULL, *job;
    int fewest = 0;
    DL_FOREACH (queue->bulk_waiting, job) {
        int lanes = standing(queue, turn, job);
        if (lanes < 0 || (best && lanes > fewest))
            continue;
        if (!best || lanes < fewest ||
            job->task.account->last_turn < best->task.account->last_turn) {
            best = job;
            fewest = lanes;
        }
    }
    return best;
}

static bool take_job(struct queue *queue, struct bulk_turn *turn) {
    struct job *job = whose_turn(queue, turn);
    if (!job)
        return false;
    DL_DELETE(queue->bulk_waiting, job);
    job->task.account->last_turn = uv_hrtime();
    turn->job = job_begin(queue, job) ? job : NULL;
    return true;
}

static void fail_job(struct queue *queue, struct bulk_turn *turn, const struct error *error) {
    struct job *job = turn->job;
    turn->job = NULL;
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

static size_t held_by_small_jobs(const struct queue *queue, const struct job *starved) {
    size_t held = 0;
    for (const struct job *job = queue->small_running; job; job = job->next)
        held += competes(starved, job) ? task_bytes(&job->task, true) : 0;
    return held;
}

/* A starved job holds up its competitors, so it must not wait in vain. */
static bool may_be_relieved(const struct queue *queue, const struct bulk_turn *turn) {
    const struct job *job = turn->job;
    size_t held = 0;
    for (const struct bulk_turn *other = queue->bulk; other < queue->bulk + BULK_LANES; other++) {
        if (other != turn && other->job && !other->starved && competes(job, other->job))
            held += task_bytes(&other->job->task, true);
    }
    /* Nothing holds up small jobs. A charge is tried again before the next of them start, but a
     * mapping takes longer, and might always find one running. */
    if (task_bytes(&job->task, false) > 0)
        held += held_by_small_jobs(queue, job);
    bool is_unmapping =
        job->run.error.kind == ERROR_NO_MEMORY && queue->lanes[UNMAPPING_LANE].state != LANE_FREE;
    return (held > 0 || is_unmapping) && would_fit(job, held);
}

/* The shortage is in the job's `run.error`. Running jobs will give their scratch back. */
static void meet_shortage(struct queue *queue, struct bulk_turn *turn) {
    struct job *job = turn->job;
    turn->starved = may_be_relieved(queue, turn);
    if (!turn->starved && !task_economise(&job->task, job->run.error.kind))
        fail_job(queue, turn, &job->run.error);
}

void relieve_starved(struct queue *queue) {
    for (int i = 0; i < BULK_LANES; i++)
        queue->bulk[i].starved = false;
}

static void place_and_start(struct queue *queue, struct bulk_turn *turn) {
    struct job *job = turn->job;
    struct memory *memory = &queue->engine.memory;
    struct device *device = queue->engine.device;
    if (!task_charge(&job->task, &job->run.error)) {
        meet_shortage(queue, turn);
        return;
    }
    size_t slab_bytes = task_place(&job->task, &turn->waiting);
    if (slab_bytes) {
        if (buffer_reserve_slab(turn->waiting, &slab_bytes, &job->run.error))
            lane_map(lane_of(queue, turn), memory, slab_bytes, turn->waiting->pool->fd_holder);
        else
            meet_shortage(queue, turn);
        return;
    }
    job->run.steps = job->task.steps;
    queue_start_runs(queue, lane_of(queue, turn), &job->run,
                     device->backend->is_quick(device, job->task.steps));
}

static void take_slab(struct queue *queue, struct bulk_turn *turn, struct lane *lane) {
    lane->state = LANE_FREE;
    if (lane->mapped) {
        buffer_place_in(turn->waiting, lane->mapped);
    } else if (lane->error.kind == ERROR_LIMIT) { /* the fd holder's, which no fallback can meet */
        fail_job(queue, turn, &lane->error);
    } else {
        turn->job->run.error = lane->error;
        meet_shortage(queue, turn);
    }
}

static void end_phase(struct queue *queue, struct bulk_turn *turn, struct lane *lane) {
    struct job *job = turn->job;
    queue_end_runs(queue, lane);
    if (!lane->succeeded)
        fail_job(queue, turn, &queue->loss);
    else if (!job_continue(queue, job))
        turn->job = NULL;
}

static bool serve_slot(struct queue *queue, struct bulk_turn *turn) {
    struct lane *lane = lane_of(queue, turn);
    if (!turn->job)
        return false;
    if (lane_poll(lane))
        end_phase(queue, turn, lane);
    else if (lane->state == LANE_MAPPED)
        take_slab(queue, turn, lane);
    else if (lane->state != LANE_FREE || turn->starved)
        return false;
    else if (queue->loss.kind != ERROR_NONE)
        fail_job(queue, turn, &queue->loss);
    else
        place_and_start(queue, turn);
    return true;
}

/* Jobs that were starved try again before any new one starts. */
bool serve_bulk_jobs(struct queue *queue) {
    bool moved = false;
    for (int i = 0; i < BULK_LANES; i++)
        moved |= serve_slot(queue, &queue->bulk[i]);
    for (int i = 0; i < BULK_LANES && !moved && queue->bulk_waiting; i++)
        moved = !queue->bulk[i].job && take_job(queue, &queue->bulk[i]);
    return moved;
}
