/* The work that the loop launches itself. Each `serve` returns whether it got anywhere. */
#pragma once

#include "daemon/sched/queue_state.h"

bool serve_batches(struct queue *queue);
bool serve_small_jobs(struct queue *queue);

/* Starts the batch that is filling, if it is full and the stream is free. */
void start_full_batch(struct queue *queue);

/* Starts a job that has begun, unless it would have to wait for anything. */
bool start_at_once(struct queue *queue, struct slot *slot, struct job *job);
