/* Executes a scatter that is small, and whose indices and values all come from the host. The host
 * computes and checks its updates and adds them to a batch, which then cannot be refused. */
#pragma once

#include "kernels/backends/cpu/batch/batch.h"
#include "kernels/runtime/bind.h"

/* Room to evaluate in. One serves all scatters; free it with `free`. */
struct small_workspace *small_workspace_new(void);

/* Whether such a scatter is all that the executable does. */
bool is_small_scatter(const struct executable *executable, const struct source *source,
                      const struct operand *operands);

/* Adds its updates to a batch that has room, unless an index is out of bounds. */
bool small_scatter_add(struct small_workspace *workspace, const struct bindings *bindings,
                       const struct source *source, const struct operand *operands,
                       struct batch *batch, struct bounds_error *bounds_error);
