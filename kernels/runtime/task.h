/* One request's work on one device: the steps to run and the buffers that they need. Lowering
 * fills a task, and the device's queue runs it in phases, placing buffers before each. */
#pragma once

#include "kernels/runtime/engine.h"

struct task;

/* Appends the steps of the next phase, if there is one. `has_run` is false before the first phase,
 * and when the last call's steps were withdrawn because `fallback` has risen. */
typedef bool planner_function(struct task *task, bool has_run, struct error *error);

struct task {
    struct engine *engine;
    struct account *account; /* pays for scratch and plans, and takes turns with the others */
    struct arena *arena;
    /* Set it before lowering a fetch to have it count the bytes that have reached the host. */
    uint64_t *progress;

    /* The outcome. */
    bool refused; /* an index was out of bounds */
    struct bounds_error bounds_error;
    enum strategy strategy; /* of its last scatter; STRATEGY_AUTO if there was nothing to do */
    bool used_plan;

    /* The rest is private to kernels/ and the queue. */
    struct step *steps, **last_step;
    struct buffer *buffers; /* the newest first */
    struct temporary *temporaries;
    int64_t visited;
    size_t uploaded_bytes, downloaded_bytes;

    const struct scatter *scatter; /* if it stands alone */
    planner_function *planner;
    void *planner_state;
    struct step **planned_steps; /* where the planner's steps and buffers begin */
    struct buffer *unplanned_buffers;
    struct plan *plan;
    int fallback; /* how often this phase's scratch could not be had */
};

/* The task must not move afterwards. */
void task_init(struct task *task, struct engine *engine, struct account *account,
               struct arena *arena);

/* A new array in `pool`, whose padding is zeroed, and with `zeroed` its elements too. The task owns
 * the buffer until `task_keep`. Fails at once if the device could never hold it. */
bool task_new_array(struct task *task, struct pool *pool, const struct description *description,
                    bool zeroed, struct array *array, struct error *error);
/* Hands a buffer of a task that has run to the caller, who ends it with `engine_release`.
 * Accepts NULL, and returns its argument. */
struct buffer *task_keep(struct task *task, struct buffer *buffer);

/* Releases all that the task holds, whether or not it ran. */
void task_release(struct task *task);

/* For lowering. */

/* Appends a copy of `step`. */
bool task_add(struct task *task, struct step step, struct error *error);
/* Zeroes a buffer that no step has touched. */
bool task_zero(struct task *task, struct buffer *buffer, struct error *error);
struct buffer *task_scratch(struct task *task, size_t bytes, struct error *error);
/* Scratch that later steps may have again, once it is returned or its statement has ended. */
bool task_temporary(struct task *task, const struct description *description, struct array *array,
                    struct error *error);
/* Accepts NULL. */
void task_return_temporary(struct task *task, const struct buffer *buffer);
void task_end_statement(struct task *task);
/* Counts `count` times `each` elements against the request's limit. */
bool task_visit(struct task *task, int64_t count, int64_t each, struct error *error);

/* For the queue. */

/* Readies the next phase, after the run of the last, if any. If that leaves no steps, the task is
 * done. */
bool task_next_phase(struct task *task, const struct run *last, struct error *error);
/* Charges all of its buffers or none, so that two tasks cannot each hold what the other waits for.
 */
bool task_charge(struct task *task, struct error *error);
/* Of its buffers that are charged, or of the others; at most 2^62. */
size_t task_bytes(const struct task *task, bool charged);
/* Places charged buffers. Returns 0, or the size of the slab that `waiting` needs. */
size_t task_place(struct task *task, struct buffer **waiting);
/* After a shortage of memory, frees some or plans with less. Returns whether it could. */
bool task_economise(struct task *task, enum error_kind shortage);
