/* A scatter that is small, and whose indices and values all come from the host. The host computes
 * and checks its updates and adds them to a batch, which then cannot be refused. One may serve any
 * number of requests that differ only in their data, while its target keeps its storage. */
#pragma once

#include "kernels/backends/cpu/batch/batch.h"
#include "kernels/runtime/task.h"

enum { SMALL_ELEMENTS = 1024, SMALL_INPUTS = 8 };

struct small_input {
    const void *host; /* need not be aligned; point it at each request's data */
    size_t bytes;
};

struct small_scatter {
    struct small_input inputs[SMALL_INPUTS];
    int input_count;
    int64_t elements;
    struct small_programs *programs;
};

/* Room to evaluate in. One serves all scatters; free it with `free`. */
struct small_workspace *small_workspace_new(void);

/* Whether a task, into which one scatter has been lowered, is such a scatter. */
bool small_scatter_fits(const struct task *task);
/* For a task that fits. The result does not depend on the task; free it with `free`. */
struct small_scatter *small_scatter_new(const struct task *task, struct small_workspace *workspace,
                                        struct error *error);

/* Adds the updates to a batch that has room, unless an index is out of bounds. */
bool small_scatter_add(const struct small_scatter *small, struct batch *batch,
                       struct bounds_error *bounds_error);
