/* What a task knows of the keys of each scatter and check, and makes of them. */
#pragma once

#include "kernels/runtime/task.h"

/* Gives a bound STEP_SCATTER, STEP_CHECK or STEP_BIN its planner. `keys_last` if the task does
 * not write what they come from. */
bool planner_open(struct task *task, struct step *step, bool keys_last, struct error *error);

/* Whether the keys are known to be within bounds. */
bool planner_has_plan(const struct planner *planner);
const struct scatter *planner_scatter(const struct planner *planner);

/* Schedules a scatter's strategy, or else a sample of its keys, which ends the phase. */
bool planner_schedule(struct task *task, struct step *step, struct error *error);

/* Gives it the sorted points of a STEP_BIN that has been scheduled. */
void planners_lend_order(const struct task *task, struct gridding *gridding);

/* After a phase has run. The last one's findings are kept as plans. */
void planners_conclude(struct task *task);
void planners_release(struct task *task);
