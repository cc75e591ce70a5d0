/* The work that the loop launches itself. Each `serve` returns whether it got anywhere. */
#pragma once

#include "daemon/sched/queue_state.h"

bool serve_batches(struct queue *queue);
bool serve_small_jobs(struct queue *queue);

/* Launches the batch that is filling, with all that it holds by then, once the stream is free. It
 * ends on a later turn of the loop. */
void queue_launch_batch(struct queue *queue);

/* Starts a job that has begun, unless it would have to wait for anything. */
bool start_at_once(struct queue *queue, struct slot *slot, struct job *job);
