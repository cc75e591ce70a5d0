/* Turns typed nodes into an executable's steps. */
#pragma once

#include "kernels/compiler/ir/node.h"

/* Adds the writes that were held back, and then a copy of `step`. */
bool lower_step(struct context *context, struct step step);
bool lower_held_writes(struct context *context);
/* Gives the step its programs, over the axes in `order`, and adds it. */
bool lower_rows_step(struct context *context, struct step step, const struct node *operand,
                     const struct node *target, const int *order, int outer_rank);

/* Computes a stage, after those that it reads. See `lower` in struct stage. */
const struct node *lower_stage(struct context *context, const struct node *node,
                               const struct node *target);
/* Computes the stages that a node reads. If it is to be evaluated `visits` times, also computes
 * once the costly parts that a broadcast would repeat. */
bool lower_stages(struct context *context, const struct node *node, int64_t visits);
/* target[...] = value, of one dtype and shape, as if the value had been computed first. */
bool lower_assign(struct context *context, const struct node *target, const struct node *value);
/* Whether so much work is to go into scratch first, so that it can be cancelled with no harm done.
 */
bool lower_wants_scratch(struct context *context, const struct node *target, double work);

/* These two need the nodes' stages to be computed, and the nodes not to be empty. */
bool lower_write(struct context *context, const struct node *target, const struct node *value);
/* Computes a node into a temporary in `order`, as for `node_temporary`, and returns that. */
const struct node *lower_to_temporary(struct context *context, const struct node *node,
                                      const int *order);

/* The same, in the order of the model's memory. */
const struct node *lower_like(struct context *context, const struct node *node,
                              const struct node *model);

/* `target` if the stage reads none of its buffer, or else NULL. */
const struct node *stage_safe_target(const struct node *stage, const struct node *target);
/* A stage that gives the node's elements, in C order. */
const struct node *node_copied(struct context *context, const struct node *node);
/* That, if a client can write what the node reads; else the node. */
const struct node *node_unshared(struct context *context, const struct node *node);
