/* Long jobs take turns on their device, user by user, so that none blocks the rest. */
#pragma once

#include "daemon/sched/queue_state.h"

/* The `pause` of a long job's run. */
bool turns_pause(struct run *run, const struct step *step, double work);

/* Follows the start or the end of a long job's run. */
void turns_review(struct queue *queue);

/* As `queue_cancel`, for a job that has a slot. */
bool turns_cancel(struct job *job, bool force);
