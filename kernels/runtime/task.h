/* One request's work on one device: bound steps, and the buffers that they need. The device's queue
 * runs it in phases, and places buffers before each. A phase ends early only for a sample of a
 * scatter's keys. */
#pragma once

#include "kernels/runtime/engine.h"

enum trial {
    TRIAL_NONE,
    TRIAL_DESCRIBED, /* it stops after each phase, and its last is never run */
    TRIAL_TIMED,     /* it runs on copies of its targets, and sends the host nothing */
};

struct task {
    struct engine *engine;
    struct account *account; /* pays for scratch and plans, and takes turns with the others */
    struct arena *arena;
    uint64_t
        *progress; /* if set before a fetch is bound, counts the bytes that have reached the host */
    enum trial trial; /* which leaves the plans as they are */

    /* The outcome. */
    bool refused; /* an index was out of bounds */
    struct bounds_error bounds_error;
    enum strategy strategy; /* of its last scatter; STRATEGY_AUTO if there was nothing to do */
    bool used_plan;

    struct step *bound, **last_bound; /* all of them, by `next_bound` */
    struct held_executable *executables;
    struct planner *planners;
    struct buffer *buffers; /* the newest first */
    int64_t visited;
    double work; /* see cost.h; without that of copies */
    size_t uploaded_bytes, downloaded_bytes;
    bool has_scatter;
    bool adds_to_plans; /* so that the next task had better wait for it */

    /* The present phase: the bound steps from `first` up to `later`, as the back end takes them. */
    struct step *first, *later;
    struct step *steps, **last_step;
    bool is_planned, writes_in_place;
    bool takes_sample;                /* one at most */
    struct buffer *unplanned_buffers; /* where its own buffers begin */
    int fallback;                     /* how often its scratch could not be had */
    bool is_leaner;                   /* than at the last fallback */
};

/* The task must not move afterwards. */
void task_init(struct task *task, struct engine *engine, struct account *account,
               struct arena *arena);

/* A new array in `pool`, whose padding is zeroed, and with `zeroed` its elements too. The task owns
 * the buffer until `task_keep`. Fails at once if the device could never hold it. */
bool task_new_array(struct task *task, struct pool *pool, const struct description *description,
                    bool zeroed, struct array *array, struct error *error);
struct buffer *task_scratch(struct task *task, size_t bytes, struct error *error);

/* Hands a buffer of a task that has run to the caller, who ends it with `engine_release`. Accepts
 * NULL, and returns its argument. */
struct buffer *task_keep(struct task *task, struct buffer *buffer);

/* Releases the buffers that are newer than `end`. */
void task_release_until(struct task *task, const struct buffer *end);

/* Binds a copy of `step`, and returns that. */
struct step *task_add(struct task *task, struct step step, struct error *error);

/* Appends a step to the present phase. */
void task_schedule(struct task *task, struct step *step);

/* Comes before steps that write a buffer. Returns the one that they are to write. */
struct buffer *task_expect_write(struct task *task, struct buffer *buffer, struct error *error);

/* Charges all of its buffers or none, so that two tasks cannot each hold what the other waits for.
 */
bool task_charge(struct task *task, struct error *error);

/* Of its buffers that are charged, or of the others; at most 2^62. */
size_t task_bytes(const struct task *task, bool charged);

/* Places charged buffers. Returns 0, or the size of the slab that `waiting` needs. */
size_t task_place(struct task *task, struct buffer **waiting);

/* For a task that follows `earlier` on its stream. It takes what suits it of the scratch that will
 * not become a plan, so that a loop's steps keep to the same memory. */
void task_take_scratch(struct task *task, struct task *earlier);
