/* Jobs that may wait: for a mapping, a compiler, memory or the device. */
#pragma once

#include "daemon/sched/queue_state.h"

/* Returns whether it got anywhere. */
bool serve_bulk_jobs(struct queue *queue);

/* A slot that a new job may have now, or NULL. */
struct slot *free_bulk_slot(struct queue *queue, const struct job *job);
