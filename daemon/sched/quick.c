/* Batches and small jobs, on urgent streams. There are no timers: whatever arrives while a batch is
 * in flight goes into the next, and small jobs follow one another on the device. */
#include "daemon/sched/quick.h"

#include <utlist.h>

#include "daemon/sched/runs.h"

static void end_batch(struct queue *queue, int buffer, const struct error *error) {
    queue->counters.batches++;
    queue->counters.batched_requests += (uint64_t)queue->batches[buffer].requests;
    batch_clear(&queue->batches[buffer]);
    queue->on_batch(queue->batch_context, buffer, error);
}

static void start_batch(struct queue *queue) {
    int buffer = queue->filling;
    struct batch *batch = &queue->batches[buffer];
    batch_finish(batch);
    queue->filling = (buffer + 1) % BATCH_BUFFERS;
    if (queue->loss.kind != ERROR_NONE) {
        end_batch(queue, buffer, &queue->loss);
        return;
    }
    queue->batch_step = (struct step){.kind = STEP_BATCH, .count = batch->count, .batch = batch};
    queue->batch_run.steps = batch->count ? &queue->batch_step : NULL;
    queue_start_run(queue, &queue->slots[BATCH_SLOT], NULL, false);
}

/* A full batch would hold up every sender, so it does not wait for the loop. */
void queue_launch_batch(struct queue *queue) {
    if (!batch_has_room(&queue->batches[queue->filling], SMALL_ELEMENTS) &&
        queue->slots[BATCH_SLOT].state == SLOT_FREE && queue->loss.kind == ERROR_NONE)
        start_batch(queue);
    queue_wake(queue);
}

/* The next batch starts before this one is answered, to keep the device busy and make room. */
static void follow_batch(struct queue *queue, struct slot *slot) {
    int buffer = (queue->filling + 1) % BATCH_BUFFERS;
    queue_end_run(queue, slot);
    if (slot->is_lost || queue->batch_run.failed) {
        end_batch(queue, buffer, slot->is_lost ? &queue->loss : &queue->batch_run.error);
        return;
    }
    if (queue->loss.kind == ERROR_NONE && queue->batches[queue->filling].requests > 0)
        start_batch(queue);
    end_batch(queue, buffer, NULL);
}

bool serve_batches(struct queue *queue) {
    struct slot *slot = &queue->slots[BATCH_SLOT];
    if (slot_poll(slot)) {
        follow_batch(queue, slot);
        return true;
    }
    if (slot->state != SLOT_FREE || queue->batches[queue->filling].requests == 0)
        return false;
    start_batch(queue);
    return true;
}

bool start_at_once(struct queue *queue, struct slot *slot, struct job *job) {
    struct buffer *waiting;
    return task_charge(&job->task, &job->run.error) && task_place(&job->task, &waiting) == 0 &&
           queue_start_run(queue, slot, job, true);
}

bool serve_small_jobs(struct queue *queue) {
    struct slot *slot = &queue->slots[SMALL_SLOT];
    int ended = 0, started = 0;
    for (; ended < MAX_RUNS && slot_poll(slot); ended++) {
        struct job *job = JOB_OF(queue_end_run(queue, slot));
        if (job_continue(queue, job))
            job_wait_in(&queue->bulk_waiting, job);
    }
    queue->counters.completions += ended > 0;
    /* One that goes on needs a bulk slot, which a job that waited for it would keep from it. */
    if (ended > 0)
        relieve_starved(queue);
    for (struct job *job; started < MAX_RUNS && (job = queue->small_waiting) &&
                          slot_has_room(slot, queue_is_timed(queue, job));
         started++) {
        DL_DELETE(queue->small_waiting, job);
        if (job_begin(queue, job) && !start_at_once(queue, slot, job))
            job_wait_in(&queue->bulk_waiting, job);
    }
    return ended + started > 0;
}
