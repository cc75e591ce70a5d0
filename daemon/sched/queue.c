/* Opens a device's lanes, gives its services their turns on the loop, and keeps its counts. */
#include <stdlib.h>
#include <utlist.h>

#include "daemon/sched/queue_parts.h"
#include "kernels/runtime/phases.h"

enum { SPARE_SLAB_MILLISECONDS = 2000, ROUNDS_IN_A_TURN = 32 };

static const char *const lane_names[LANE_COUNT] = {
    "batches", "small", "compute 1", "compute 2", "compute 3", "transfer 1", "transfer 2",
};

static void take_turn(uv_idle_t *idle);

void queue_wake(void *queue) {
    uv_idle_start(&((struct queue *)queue)->idle, take_turn);
}

static struct job *job_of(const struct queue *queue, const struct run *run) {
    return run == &queue->batch_run ? NULL
                                    : (struct job *)((char *)run - offsetof(struct job, run));
}

static bool is_observed(const struct queue *queue, const struct run *runs) {
    for (const struct run *run = runs; run && run != &queue->batch_run; run = run->next) {
        if (job_of(queue, run)->observer)
            return true;
    }
    return queue->observer != NULL;
}

void queue_start_runs(struct queue *queue, struct lane *lane, struct run *runs, bool quick) {
    lane_start(lane, runs, quick, is_observed(queue, runs));
    if (queue->busy_lanes++ == 0)
        queue->busy_since = lane->started;
}

static void report_spans(const struct queue *queue, const struct lane *lane) {
    for (int i = 0; i < lane->timeline.count; i++) {
        const struct timing *timing = &lane->timeline.timings[i];
        struct span span = {
            .device = lane->device,
            .stream = lane->name,
            .name = timing->name,
            .job = job_of(queue, timing->run),
            .start = timing->start,
            .end = timing->end,
        };
        span.batched_requests = span.job ? 0 : queue->batch_step.batch->requests;
        if (queue->observer)
            queue->observer(queue->observer_context, &span);
        if (span.job && span.job->observer)
            span.job->observer(span.job->observer_context, &span);
    }
}

void queue_end_runs(struct queue *queue, struct lane *lane) {
    uint64_t now = uv_hrtime();
    lane->state = LANE_FREE;
    if (--queue->busy_lanes == 0)
        queue->counters.busy_nanoseconds += now - queue->busy_since;
    if (!lane->succeeded) {
        queue->loss = queue->loss.kind == ERROR_NONE ? lane->error : queue->loss;
        return;
    }
    report_spans(queue, lane);
    if (lane->runs == &queue->batch_run)
        return;
    queue->counters.completions++;
    uint64_t sharers = 0;
    for (const struct run *run = lane->runs; run; run = run->next)
        sharers++;
    for (const struct run *run = lane->runs; run; run = run->next)
        job_of(queue, run)->task.account->device_nanoseconds += (now - lane->started) / sharers;
}

void job_end(struct queue *queue, struct job *job, const struct error *error) {
    queue->length--;
    queue->counters.jobs++;
    if (!error) {
        queue->counters.uploaded_bytes += job->task.uploaded_bytes;
        queue->counters.downloaded_bytes += job->task.downloaded_bytes;
    }
    relieve_starved(queue);
    struct error copy; /* the job, and an error in it, may be gone before `done` returns */
    if (error)
        copy = *error;
    job->done(job, error ? &copy : NULL);
}

static bool plan_phase(struct queue *queue, struct job *job, const struct run *last) {
    job->has_begun = true;
    job->run.next = NULL;
    bool planned = task_next_phase(&job->task, last, &job->run.error);
    if (planned && (!last || job->task.steps))
        return true;
    job_end(queue, job, planned ? NULL : &job->run.error);
    return false;
}

bool job_begin(struct queue *queue, struct job *job) {
    if (queue->loss.kind == ERROR_NONE)
        return job->has_begun || plan_phase(queue, job, NULL);
    job_end(queue, job, &queue->loss);
    return false;
}

bool job_continue(struct queue *queue, struct job *job) {
    if (!job->run.failed)
        return plan_phase(queue, job, &job->run);
    job_end(queue, job, &job->run.error);
    return false;
}

static bool serve_unmapping(struct queue *queue) {
    struct lane *lane = &queue->lanes[UNMAPPING_LANE];
    if (lane->state == LANE_MAPPED) {
        lane->state = LANE_FREE;
        relieve_starved(queue);
        return true;
    }
    if (lane->state == LANE_FREE && queue->engine.memory.retired)
        lane_map(lane, &queue->engine.memory, 0, NULL);
    return false;
}

static void age_spare_slabs(uv_timer_t *aging) {
    struct queue *queue = aging->data;
    memory_age(&queue->engine.memory);
    queue_wake(queue);
}

static void release(struct queue *queue) {
    struct device *device = queue->engine.device;
    for (int i = 0; i < BATCH_SLOTS; i++)
        batch_close(&queue->batches[i], device);
    for (int i = 0; i < LANE_COUNT && queue->lanes[i].stream; i++)
        device->backend->close_stream(queue->lanes[i].stream);
    device->backend->close(device);
    free(queue);
}

static void release_when_closed(uv_handle_t *handle) {
    struct queue *queue = handle->data;
    if (--queue->open_handles == 0)
        release(queue);
}

static bool has_lane_in(const struct queue *queue, enum lane_state state) {
    for (int i = 0; i < LANE_COUNT; i++) {
        if (queue->lanes[i].state == state)
            return true;
    }
    return false;
}

static void rest(struct queue *queue) {
    uv_idle_stop(&queue->idle);
    if (queue->closing && !has_lane_in(queue, LANE_AWAY)) {
        uv_close((uv_handle_t *)&queue->idle, release_when_closed);
        uv_close((uv_handle_t *)&queue->aging, release_when_closed);
    }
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
    if (!moved && !has_lane_in(queue, LANE_POLLING))
        rest(queue);
}

static bool open_lanes(struct queue *queue, uv_loop_t *loop, struct error *error) {
    struct device *device = queue->engine.device;
    for (int i = 0; i < LANE_COUNT; i++) {
        struct lane *lane = &queue->lanes[i];
        *lane = (struct lane){.name = lane_names[i],
                              .device = device,
                              .on_return = queue_wake,
                              .context = queue,
                              .loop = loop};
        if (i == UNMAPPING_LANE)
            continue;
        enum stream_kind kind = i == BATCH_LANE   ? STREAM_BATCHES
                                : i == SMALL_LANE ? STREAM_SMALL
                                                  : STREAM_BULK;
        lane->stream = device->backend->open_stream(device, kind, error);
        if (!lane->stream)
            return false;
    }
    return batch_open(&queue->batches[0], &queue->chain_ends, device, error) &&
           batch_open(&queue->batches[1], &queue->chain_ends, device, error);
}

struct queue *queue_open(uv_loop_t *loop, struct device *device, struct cache *cache,
                         size_t memory_cap, enum strategy forced_strategy, struct error *error) {
    struct queue *queue = calloc(1, sizeof *queue);
    if (!queue) {
        error_set_no_host_memory(error);
        device->backend->close(device);
        return NULL;
    }
    engine_init(&queue->engine, device, cache, memory_cap, forced_strategy);
    if (!open_lanes(queue, loop, error)) {
        release(queue);
        return NULL;
    }
    uv_idle_init(loop, &queue->idle);
    uv_timer_init(loop, &queue->aging);
    queue->open_handles = 2;
    queue->idle.data = queue->aging.data = queue;
    return queue;
}

void queue_close(struct queue *queue) {
    queue->closing = true;
    memory_trim(&queue->engine.memory);
    queue_wake(queue);
}

struct engine *queue_engine(struct queue *queue) {
    return &queue->engine;
}

int queue_length(const struct queue *queue) {
    return queue->length + queue->batches[0].requests + queue->batches[1].requests;
}

uint64_t queue_longest_wait(const struct queue *queue) {
    uint64_t longest = 0;
    for (const struct lane *lane = queue->lanes; lane < queue->lanes + LANE_COUNT; lane++) {
        uint64_t wait = lane->state == LANE_AWAY ? uv_now(lane->loop) - lane->sent_away : 0;
        longest = wait > longest ? wait : longest;
    }
    return longest;
}

void queue_submit(struct queue *queue, struct job *job) {
    job->has_begun = job->run.has_written = false;
    if (job_is_small(job))
        DL_APPEND(queue->small_waiting, job);
    else
        DL_APPEND(queue->bulk_waiting, job);
    queue->length++;
    queue_wake(queue);
}

bool queue_cancel(struct queue *queue, struct job *job, bool force) {
    (void)force;
    if (job->has_begun)
        return false;
    if (job_is_small(job))
        DL_DELETE(queue->small_waiting, job);
    else
        DL_DELETE(queue->bulk_waiting, job);
    job_end(queue, job, &(struct error){ERROR_ABORTED, "the request was cancelled"});
    return true;
}

double job_progress(const struct job *job) {
    (void)job;
    return 0;
}

void queue_tidy(struct queue *queue) {
    const struct memory *memory = &queue->engine.memory;
    if (memory->retired || (memory->spare && !uv_is_active((uv_handle_t *)&queue->aging)))
        queue_wake(queue);
}

void queue_on_batch(struct queue *queue, batch_function *on_batch, void *context) {
    queue->on_batch = on_batch;
    queue->batch_context = context;
}

struct batch *queue_filling_batch(struct queue *queue, int *slot) {
    *slot = queue->filling;
    return &queue->batches[queue->filling];
}

struct queue_counters queue_counters(const struct queue *queue) {
    struct queue_counters counters = queue->counters;
    counters.busy_nanoseconds += queue->busy_lanes ? uv_hrtime() - queue->busy_since : 0;
    return counters;
}

void queue_observe(struct queue *queue, span_observer *observer, void *context) {
    queue->observer = observer;
    queue->observer_context = context;
}
