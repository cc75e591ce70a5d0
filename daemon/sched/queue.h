/* A device's queue: runs tasks and batches on several streams without ever making the event loop
 * wait. Quick work is launched and polled by the loop; mapping, compiling and long waits go to
 * libuv's workers. The caller sees to it that no two of them touch one array at once. */
#pragma once

#include <uv.h>

#include "kernels/backends/cpu/batch/batch.h"
#include "kernels/runtime/task.h"

struct span;

/* Called on the loop, before the job's `done`. */
typedef void span_observer(void *context, const struct span *span);

struct job {
    struct task task;
    /* Called on the loop, never from within `queue_submit`. With no error the task has run, but
     * may have been refused. After ERROR_DEVICE the device is lost, and so is every later job. */
    void (*done)(struct job *job, const struct error *error);
    span_observer *observer; /* of this job alone, or NULL */
    void *observer_context;

    struct run run;
    bool has_begun;
    bool is_writing; /* in place */
    struct job *prev, *next;
};

struct queue;

/* Takes the device, even on failure. */
struct queue *queue_open(uv_loop_t *loop, struct device *device, struct cache *cache,
                         size_t memory_cap, enum strategy forced_strategy, struct error *error);
/* For an idle queue whose arrays are all released. The loop must run on until it has no work. */
void queue_close(struct queue *queue);

struct engine *queue_engine(struct queue *queue);
/* Jobs and batched requests, waiting or running. */
int queue_length(const struct queue *queue);
/* The milliseconds for which the device has kept a worker waiting, as of now. */
uint64_t queue_longest_wait(const struct queue *queue);
void queue_submit(struct queue *queue, struct job *job);
/* Ends a job that is waiting, with ERROR_ABORTED. Returns false for one that is running. */
bool queue_cancel(struct queue *queue, struct job *job, bool force);
/* The share of it that is done, from 0 to 1. */
double job_progress(const struct job *job);
/* Starts unmapping what was released outside a job's `done`. */
void queue_tidy(struct queue *queue);

/* One batch fills while the other runs, and they end in that order. */
enum { BATCH_SLOTS = 2 };

/* After an error, none of the batch has run, unless that is ERROR_DEVICE. */
typedef void batch_function(void *context, int slot, const struct error *error);
void queue_on_batch(struct queue *queue, batch_function *on_batch, void *context);
struct batch *queue_filling_batch(struct queue *queue, int *slot);
/* Launches it, with all that it holds by then, once the stream is free. It ends on a later turn
 * of the loop. */
void queue_launch_batch(struct queue *queue);

/* Since the start. */
struct queue_counters {
    uint64_t jobs, completions; /* small jobs share completions */
    uint64_t batches, batched_requests;
    uint64_t busy_nanoseconds; /* with any stream at work */
    uint64_t uploaded_bytes, downloaded_bytes;
};

struct queue_counters queue_counters(const struct queue *queue);

/* A stretch of work on a stream. Its strings are static. */
struct span {
    const struct device *device;
    const char *stream;
    const char *name;      /* a kernel, a step or a copy */
    const struct job *job; /* NULL for a batch */
    int batched_requests;  /* of all users */
    uint64_t start, end;   /* as uv_hrtime */
};

/* Work is timed only while there is an observer, since that slows it. NULL ends it. */
void queue_observe(struct queue *queue, span_observer *observer, void *context);
