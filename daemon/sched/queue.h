/* A device's queue: runs tasks and batches on several streams without ever making the event loop
 * wait. Quick work is launched and polled by the loop; mapping, compiling and long waits go to
 * libuv's workers. The caller sees to it that no two of them touch one array at once. */
#pragma once

#include <uv.h>

#include "kernels/backends/cpu/batch/batch.h"
#include "kernels/runtime/task.h"

#include "daemon/sched/queue_state.h"

/* Takes the device, even on failure. */
struct queue *queue_open(uv_loop_t *loop, struct device *device, struct cache *cache,
                         size_t memory_cap, enum strategy forced_strategy, struct error *error);
/* For an idle queue whose arrays are all released. The loop must run on until it has no work. */
void queue_close(struct queue *queue);

/* Jobs and batched requests, waiting or running. */
int queue_length(const struct queue *queue);
/* The milliseconds for which the device has kept a worker waiting for one run or slice, as of now.
 */
uint64_t queue_longest_wait(const struct queue *queue);
void queue_submit(struct queue *queue, struct job *job);
enum launch_result {
    LAUNCHED,
    LAUNCH_LATER, /* once a job before it is done */
    NOT_LAUNCHED
};

/* Submits a job by putting all of it on a stream within this call, if nothing needs waiting for. It
 * then reads no more of the host's memory. `leader` is NULL, or an unfinished job that was launched
 * so: this one follows it on its stream, and takes over its scratch. */
enum launch_result queue_launch(struct queue *queue, struct job *job, struct job *leader);

/* Has the job end soon, or within this call, with ERROR_ABORTED unless it was all but done. Returns
 * false, and leaves it alone, if it is writing in place and is not forced. */
bool queue_cancel(struct queue *queue, struct job *job, bool force);

/* Starts unmapping what was released outside a job's `done`. */
void queue_tidy(struct queue *queue);

struct queue_counters queue_counters(const struct queue *queue);
