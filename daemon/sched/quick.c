/* The work that the loop launches itself, on urgent streams: batches and small jobs. There are no
 * timers: whatever arrives while a launch is in flight goes into the next. */
#include <utlist.h>

#include "daemon/sched/queue_parts.h"
#include "kernels/backends/cpu/batch/small_scatter.h"

enum { SMALL_JOB_ELEMENTS = 1 << 19 };

static void end_batch(struct queue *queue, int slot, const struct error *error) {
    queue->counters.batches++;
    queue->counters.batched_requests += (uint64_t)queue->batches[slot].requests;
    batch_clear(&queue->batches[slot]);
    queue->on_batch(queue->batch_context, slot, error);
}

static void start_batch(struct queue *queue) {
    int slot = queue->filling;
    const struct batch *batch = &queue->batches[slot];
    queue->filling = (slot + 1) % BATCH_SLOTS;
    if (queue->loss.kind != ERROR_NONE) {
        end_batch(queue, slot, &queue->loss);
        return;
    }
    struct device *device = queue->engine.device;
    queue->batch_step = (struct step){.kind = STEP_BATCH, .count = batch->count, .batch = batch};
    queue->batch_run.steps = batch->count ? &queue->batch_step : NULL;
    queue_start_runs(queue, &queue->lanes[BATCH_LANE], &queue->batch_run,
                     device->backend->is_quick(device, queue->batch_run.steps));
}

/* A full batch would hold up every sender, so it does not wait for the loop. */
void queue_launch_batch(struct queue *queue) {
    if (!batch_has_room(&queue->batches[queue->filling], SMALL_ELEMENTS) &&
        queue->lanes[BATCH_LANE].state == LANE_FREE && queue->loss.kind == ERROR_NONE)
        start_batch(queue);
    queue_wake(queue);
}

/* The next batch starts before this one is answered, to keep the device busy and make room. */
static void follow_batch(struct queue *queue, struct lane *lane) {
    int slot = (queue->filling + 1) % BATCH_SLOTS;
    queue_end_runs(queue, lane);
    if (!lane->succeeded || queue->batch_run.failed) {
        end_batch(queue, slot, lane->succeeded ? &queue->batch_run.error : &queue->loss);
        return;
    }
    if (queue->loss.kind == ERROR_NONE && queue->batches[queue->filling].requests > 0)
        start_batch(queue);
    end_batch(queue, slot, NULL);
}

bool serve_batches(struct queue *queue) {
    struct lane *lane = &queue->lanes[BATCH_LANE];
    if (lane_poll(lane)) {
        follow_batch(queue, lane);
        return true;
    }
    if (lane->state != LANE_FREE || queue->batches[queue->filling].requests == 0)
        return false;
    start_batch(queue);
    return true;
}

bool job_is_small(const struct job *job) {
    return job->task.visited <= SMALL_JOB_ELEMENTS && !job_is_transfer(job);
}

/* A job that would have to wait for anything is left to the bulk lanes. */
static bool can_start_at_once(struct queue *queue, struct job *job) {
    struct device *device = queue->engine.device;
    struct buffer *waiting;
    return task_charge(&job->task, &job->run.error) && task_place(&job->task, &waiting) == 0 &&
           device->backend->is_quick(device, job->task.steps);
}

static void start_small_jobs(struct queue *queue) {
    struct run *runs = NULL, **last = &runs;
    for (int taken = 0; taken < MAX_RUNS && queue->small_waiting; taken++) {
        struct job *job = queue->small_waiting;
        DL_DELETE(queue->small_waiting, job);
        if (!job_begin(queue, job))
            continue;
        if (!can_start_at_once(queue, job)) {
            DL_APPEND(queue->bulk_waiting, job);
            continue;
        }
        DL_APPEND(queue->small_running, job);
        job->run.steps = job->task.steps;
        *last = &job->run;
        last = &job->run.next;
    }
    if (runs)
        queue_start_runs(queue, &queue->lanes[SMALL_LANE], runs, true);
}

bool serve_small_jobs(struct queue *queue) {
    struct lane *lane = &queue->lanes[SMALL_LANE];
    if (lane_poll(lane)) {
        queue_end_runs(queue, lane);
        while (queue->small_running) {
            struct job *job = queue->small_running;
            DL_DELETE(queue->small_running, job);
            if (!lane->succeeded)
                job_end(queue, job, &queue->loss);
            else if (job_continue(queue, job))
                DL_APPEND(queue->bulk_waiting, job);
        }
        /* One that goes on needs a bulk lane, which a job that waited for it would keep from it. */
        relieve_starved(queue);
        return true;
    }
    if (lane->state != LANE_FREE || !queue->small_waiting)
        return false;
    start_small_jobs(queue);
    return true;
}
