/* Turns typed nodes into a task's steps. Functions that take a `typing` run its pending index
 * checks first, and then the stages of their nodes. Host memory must stay valid until the task has
 * run. */
#pragma once

#include "kernels/runtime/task.h"

/* Copies data in the wire's form to scratch, as an operand. */
bool lower_argument(struct task *task, const struct description *description, const void *data,
                    struct array *array, struct error *error);

/* Writes data in the wire's form, with the array's shape, over all of the array. */
bool lower_put(struct task *task, const struct array *array, enum dtype dtype, const void *data,
               struct error *error);
/* Writes the node's elements to `data` in the wire's form. */
bool lower_fetch(struct task *task, struct typing *typing, const struct node *value, void *data,
                 struct error *error);

/* Writes an array of the same shape, on a device that this one reaches, over all of the array. */
bool lower_peer_copy(struct task *task, const struct array *array, struct device *from,
                     const struct array *source, struct error *error);

/* The bytes exactly as stored. Padding is zeroed, whatever `data` holds there. */
bool lower_put_storage(struct task *task, const struct array *array, const void *data,
                       struct error *error);
bool lower_fetch_storage(struct task *task, const struct array *array, void *data,
                         struct error *error);

/* target[...] = value, of one dtype and shape, as if the value had been computed first.
 * `typing` may be NULL. */
bool lower_assign(struct task *task, struct typing *typing, const struct node *target,
                  const struct node *value, struct error *error);

struct scatter_options {
    bool reproducible;
    /* Nothing is lowered after it and no earlier step writes an array, so it may look at its
     * indices before it picks a strategy, and use plans. */
    bool stands_alone;
};

bool lower_scatter(struct task *task, struct typing *typing, const struct scatter_nodes *nodes,
                   struct scatter_options options, struct error *error);

/* The pieces that those share. */

bool lower_check(struct task *task, const struct node *keys, struct error *error);
bool lower_pending_checks(struct task *task, struct typing *typing, struct error *error);
/* These two need the stages of their nodes to be lowered, and the nodes not to be empty. */
bool lower_write(struct task *task, const struct node *target, const struct node *value,
                 struct error *error);
/* Computes a node into a temporary, and returns that. */
const struct node *lower_to_temporary(struct task *task, const struct node *node,
                                      struct error *error);
