/* Takes a task from phase to phase, and to its end. */
#pragma once

#include "kernels/runtime/task.h"

/* Gives the present phase its steps, unless it has them. */
bool task_plan(struct task *task, struct error *error);

/* Readies the next phase, after the run of the last, if any. If that leaves no steps, the task is
 * done. */
bool task_next_phase(struct task *task, const struct run *last, struct error *error);

/* After a shortage of memory, frees some or plans with less. Returns whether it could. */
bool task_reduce_memory(struct task *task, enum error_kind shortage);

/* Releases all that the task holds, whether or not it ran. */
void task_release(struct task *task);
