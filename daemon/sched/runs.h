/* What every service of a queue does with its runs and jobs. */
#pragma once

#include "daemon/sched/queue_state.h"

/* Whether a run of the job, or with NULL of a batch, is to be timed. */
bool queue_is_timed(const struct queue *queue, const struct job *job);

/* Starts the job's present phase, or with NULL the batch. Returns false, having done nothing, if it
 * must be quick and is not. */
bool queue_start_run(struct queue *queue, struct slot *slot, struct job *job, bool must_be_quick);

/* Takes a slot's oldest run, which is done, and accounts for its work. */
struct run *queue_end_run(struct queue *queue, struct slot *slot);

/* These two return false, having ended the job, if it has nothing more to run. The second follows a
 * run. */
bool job_begin(struct queue *queue, struct job *job);
bool job_continue(struct queue *queue, struct job *job);
extern const struct error job_cancelled;
void job_end(struct queue *queue, struct job *job, const struct error *error);

void job_wait_in(struct job **list, struct job *job);

/* Lets starved jobs try again. */
void relieve_starved(struct queue *queue);
