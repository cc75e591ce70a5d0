/* Opens a device's stream slots, takes its jobs, and gives its services their turns on the loop. */
#include "daemon/sched/queue.h"

#include <stdlib.h>
#include <utlist.h>

#include "daemon/sched/bulk.h"
#include "daemon/sched/quick.h"
#include "daemon/sched/runs.h"
#include "daemon/sched/turns.h"
#include "kernels/runtime/phases.h"

enum { SPARE_SLAB_MILLISECONDS = 2000, ROUNDS_IN_A_TURN = 32 };

static const char *const slot_names[FIRST_LONG_SLOT] = {
    "batches", "small", "", "compute 1", "compute 2", "compute 3", "transfer 1", "transfer 2"};

static bool serve_unmapping(struct queue *queue) {
    struct slot *slot = &queue->slots[UNMAPPING_SLOT];
    if (slot->state == SLOT_MAPPED) {
        slot->state = SLOT_FREE;
        relieve_starved(queue);
        return true;
    }
    if (slot->state == SLOT_FREE && queue->engine.memory.retired)
        slot_map(slot, &queue->engine.memory, 0, NULL);
    return false;
}

static void age_spare_slabs(uv_timer_t *aging) {
    struct queue *queue = aging->data;
    memory_age(&queue->engine.memory);
    queue_wake(queue);
}

static void release(struct queue *queue) {
    struct device *device = queue->engine.device;
    for (int i = 0; i < BATCH_BUFFERS; i++)
        batch_close(&queue->batches[i], device);
    for (int i = 0; i < SLOT_COUNT; i++) {
        if (queue->slots[i].stream)
            device->backend->close_stream(queue->slots[i].stream);
    }
    device->backend->close(device);
    free(queue->batch_context);
    free(queue->workspace);
    free(queue);
}

static void release_when_closed(uv_handle_t *handle) {
    struct queue *queue = handle->data;
    if (--queue->open_handles == 0)
        release(queue);
}

static bool has_slot_in(const struct queue *queue, enum slot_state state) {
    for (const struct slot *slot = queue->slots; slot < queue->slots_end; slot++) {
        if (slot->state == state)
            return true;
    }
    return false;
}

static void rest(struct queue *queue) {
    uv_handle_t *handles[] = {(uv_handle_t *)&queue->idle, (uv_handle_t *)&queue->aging,
                              (uv_handle_t *)&queue->rotation, (uv_handle_t *)&queue->wakeup};
    uv_idle_stop(&queue->idle);
    if (!queue->closing || has_slot_in(queue, SLOT_AWAY))
        return;
    queue->open_handles = sizeof handles / sizeof(uv_handle_t *);
    for (int i = 0; i < queue->open_handles; i++)
        uv_close(handles[i], release_when_closed);
}

static void take_turn(uv_idle_t *idle) {
    struct queue *queue = idle->data;
    bool moved = true;
    for (int round = 0; round < ROUNDS_IN_A_TURN && moved; round++) {
        moved = serve_batches(queue);
        moved |= serve_small_jobs(queue);
        moved |= serve_bulk_jobs(queue);
        moved |= serve_unmapping(queue);
    }
    if (queue->engine.memory.spare && !uv_is_active((uv_handle_t *)&queue->aging))
        uv_timer_start(&queue->aging, age_spare_slabs, SPARE_SLAB_MILLISECONDS, 0);
    if (!moved && !has_slot_in(queue, SLOT_POLLING))
        rest(queue);
}

static void wake(uv_async_t *wakeup) {
    uv_idle_start(&((struct queue *)wakeup->data)->idle, take_turn);
}

static bool open_slots(struct queue *queue, struct error *error) {
    struct device *device = queue->engine.device;
    for (int i = 0; i < SLOT_COUNT; i++) {
        struct slot *slot = &queue->slots[i];
        *slot = (struct slot){.name = i < FIRST_LONG_SLOT ? slot_names[i] : "long",
                              .device = device,
                              .wakeup = &queue->wakeup,
                              .work.data = slot,
                              .mutex = PTHREAD_MUTEX_INITIALIZER,
                              .changed = PTHREAD_COND_INITIALIZER};
        if (i == UNMAPPING_SLOT || i >= FIRST_LONG_SLOT)
            continue;
        slot->stream = device->backend->open_stream(device,
                                                    i == BATCH_SLOT           ? STREAM_BATCHES
                                                    : i == SMALL_SLOT         ? STREAM_SMALL
                                                    : i < FIRST_TRANSFER_SLOT ? STREAM_BULK
                                                                              : STREAM_SINGLE,
                                                    error);
        if (!slot->stream)
            return false;
    }
    queue->slots_end = &queue->slots[FIRST_LONG_SLOT + 1];
    return batch_open(&queue->batches[0], &queue->chain_ends, device, error) &&
           batch_open(&queue->batches[1], &queue->chain_ends, device, error);
}

struct queue *queue_open(uv_loop_t *loop, struct device *device, struct cache *cache,
                         size_t memory_cap, enum strategy forced_strategy, struct error *error) {
    struct queue *queue = or_no_memory(calloc(1, sizeof *queue), error);
    if (!queue) {
        device->backend->close(device);
        return NULL;
    }
    engine_init(&queue->engine, device, cache, memory_cap, forced_strategy);
    if (!open_slots(queue, error)) {
        release(queue);
        return NULL;
    }
    uv_idle_init(loop, &queue->idle);
    uv_timer_init(loop, &queue->aging);
    uv_timer_init(loop, &queue->rotation);
    uv_async_init(loop, &queue->wakeup, wake);
    queue->idle.data = queue->aging.data = queue->rotation.data = queue->wakeup.data = queue;
    return queue;
}

void queue_close(struct queue *queue) {
    queue->closing = true;
    memory_trim(&queue->engine.memory);
    queue_wake(queue);
}

int queue_length(const struct queue *queue) {
    return queue->length + queue->batches[0].requests + queue->batches[1].requests;
}

uint64_t queue_longest_wait(const struct queue *queue) {
    uint64_t longest = 0;
    for (const struct slot *slot = queue->slots; slot < queue->slots_end; slot++) {
        uint64_t wait = slot->state == SLOT_AWAY ? uv_now(queue->idle.loop) - slot->sent_away : 0;
        longest = wait > longest ? wait : longest;
    }
    return longest;
}

void queue_submit(struct queue *queue, struct job *job) {
    job_wait_in(job_class(job) == JOB_SMALL ? &queue->small_waiting : &queue->bulk_waiting, job);
    queue->length++;
    queue_wake(queue);
}

/* A stream holds no more than a slice's work, and none is added while others wait for it. */
static enum launch_result may_follow(const struct queue *queue, const struct job *job,
                                     const struct slot *slot) {
    bool is_small = slot == &queue->slots[SMALL_SLOT];
    double work = slot->work_in_runs + job->task.work;
    if (is_small ? queue->small_waiting || job_class(job) != JOB_SMALL
                 : queue->bulk_waiting || job_class(job) > JOB_HEAVY)
        return NOT_LAUNCHED;
    FOR_BULK_SLOTS (other, queue) {
        if (other->starved)
            return NOT_LAUNCHED;
    }
    return slot_has_room(slot, queue_is_timed(queue, job)) &&
                   work <= queue->engine.device->traits.slice_work
               ? LAUNCHED
               : LAUNCH_LATER;
}

static enum launch_result launch_on(struct queue *queue, struct slot *slot, struct job *job,
                                    struct job *leader) {
    if (!slot || slot->device != queue->engine.device || queue->loss.kind != ERROR_NONE)
        return NOT_LAUNCHED;
    enum launch_result result = may_follow(queue, job, slot);
    if (result != LAUNCHED)
        return result;
    job->has_begun = job->has_begun || task_next_phase(&job->task, NULL, &job->run.error);
    if (!job->has_begun || job->task.later)
        return NOT_LAUNCHED;
    if (leader)
        task_take_scratch(&job->task, &leader->task);
    if (!start_at_once(queue, slot, job))
        return NOT_LAUNCHED;
    slot->job = slot == &queue->slots[SMALL_SLOT] ? NULL : JOB_OF(slot->runs);
    queue->length++;
    queue_wake(queue);
    return LAUNCHED;
}

static bool calls_library(const struct job *job) {
    const struct step *step = job->task.steps;
    while (step && !step_is_library_call(step))
        step = step->next;
    return step != NULL;
}

/* Only streams that may wait make a library's plans, so a small job may be quick on those alone. */
enum launch_result queue_launch(struct queue *queue, struct job *job, struct job *leader) {
    if (leader)
        return launch_on(queue, leader->slot, job, leader);
    if (job_class(job) == JOB_SMALL) {
        enum launch_result result = launch_on(queue, &queue->slots[SMALL_SLOT], job, NULL);
        if (result != NOT_LAUNCHED || !calls_library(job))
            return result;
    }
    return launch_on(queue, free_bulk_slot(queue, job), job, NULL);
}

bool queue_cancel(struct queue *queue, struct job *job, bool force) {
    queue_wake(queue);
    if (job->slot)
        return turns_cancel(job, force);
    DL_DELETE(*job->list, job);
    job_end(queue, job, &job_cancelled);
    return true;
}

void queue_tidy(struct queue *queue) {
    const struct memory *memory = &queue->engine.memory;
    if (memory->retired || (memory->spare && !uv_is_active((uv_handle_t *)&queue->aging)))
        queue_wake(queue);
}

struct queue_counters queue_counters(const struct queue *queue) {
    struct queue_counters counters = queue->counters;
    counters.busy_nanoseconds += queue->busy_slots ? uv_hrtime() - queue->busy_since : 0;
    return counters;
}
