/* Schedules bound steps, with each scatter's strategy in its place. */
#include "kernels/runtime/phases.h"

#include "kernels/runtime/bind.h"
#include "kernels/runtime/planner.h"

/* Nothing is written in place before the last phase, so that a shortage of memory changes nothing.
 */
bool task_plan(struct task *task, struct error *error) {
    if (task->is_planned)
        return true;
    task->writes_in_place = task->takes_sample = false;
    task->first = task->first ? task->first : task->bound;
    task->steps = task->later = NULL;
    task->last_step = &task->steps;
    task->unplanned_buffers = task->buffers;
    for (struct step *step = task->first; step && !task->later; step = step->next_bound) {
        if (step_is_gridding(step))
            planners_lend_order(task, &step->gridding);
        if (step->kind != STEP_SCATTER && step->kind != STEP_BIN)
            task_schedule(task, step);
        else if (!planner_schedule(task, step, error))
            return false;
    }
    task->is_planned = true;
    return true;
}

/* Steps run one after another, so one workspace serves them all. */
static bool reserve_workspace(struct task *task, size_t least, struct error *error) {
    const struct device *device = task->engine->device;
    size_t most = least;
    for (const struct step *step = task->steps; step; step = step->next) {
        size_t bytes = device->backend->workspace_bytes(device, step);
        most = bytes > most ? bytes : most;
    }
    struct buffer *workspace = most ? task_scratch(task, most, error) : NULL;
    for (struct step *step = task->steps; step; step = step->next)
        step->workspace = workspace;
    return workspace || most == 0;
}

bool task_next_phase(struct task *task, const struct run *last, struct error *error) {
    if (last && last->wanted_workspace) {
        engine_release(task->engine, task_keep(task, task->steps->workspace));
        return reserve_workspace(task, last->wanted_workspace, error);
    }
    if (last) {
        task->refused = last->refused;
        task->bounds_error = last->bounds_error;
        task->steps = NULL;
        if (task->refused)
            return true;
        planners_conclude(task);
        if (!task->later)
            return true;
        task->first = task->later;
        task->is_planned = false;
        if (task->trial == TRIAL_DESCRIBED)
            return true;
    }
    return task_plan(task, error) && reserve_workspace(task, 0, error);
}

bool task_reduce_memory(struct task *task, enum error_kind shortage) {
    struct engine *engine = task->engine;
    bool is_quota = shortage == ERROR_LIMIT;
    bool had_plans = plans_clear(&engine->plans, is_quota ? task->account : NULL);
    if ((!is_quota && memory_trim(&engine->memory)) || had_plans)
        return true;
    if (!task->has_scatter)
        return false;
    task_release_until(task, task->unplanned_buffers);
    task->is_planned = task->is_leaner = false;
    task->fallback++;
    struct error ignored;
    return task_next_phase(task, NULL, &ignored) && task->is_leaner;
}

void task_release(struct task *task) {
    planners_release(task);
    task_release_until(task, NULL);
    task_release_executables(task);
}
