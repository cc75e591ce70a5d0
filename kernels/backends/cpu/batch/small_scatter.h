/* A scatter that is small, and whose indices and values all come from the host. The host computes
 * and checks its updates and adds them to a batch, which then cannot be refused. One may serve any
 * number of requests that differ only in their data, while its target keeps its storage. */
#pragma once

#include "kernels/backends/cpu/batch/batch.h"
#include "kernels/runtime/task.h"

enum { SMALL_INPUTS = 8 };

struct small_input {
    const void *host; /* need not be aligned; point it at each request's data */
    size_t bytes;
};

struct small_scatter {
    struct small_input inputs[SMALL_INPUTS];
    int input_count;
    int64_t elements;
    struct small_programs *programs;
    struct arena arena; /* holds all of it */
};

/* Room to evaluate in. One serves all scatters; free it with `free`. */
struct small_workspace *small_workspace_new(void);

/* A task's scatter if that is all that it does, and is such a scatter; else NULL. */
const struct scatter *small_scatter_of(const struct task *task);
void small_scatter_free(struct small_scatter *small);
/* For a task that has one. The result does not depend on the task. */
struct small_scatter *small_scatter_new(const struct task *task, struct small_workspace *workspace,
                                        struct error *error);

/* Adds the updates to a batch that has room, unless an index is out of bounds. */
bool small_scatter_add(const struct small_scatter *small, struct batch *batch,
                       struct bounds_error *bounds_error);
