/* Lowers the stages of kernels/compiler/ir/stages.h. */
#pragma once

#include "kernels/compiler/ir/stages.h"
#include "kernels/runtime/task.h"

/* Computes the stages that the node reads, each into a temporary. */
bool lower_stages(struct task *task, const struct node *node, struct error *error);
/* Likewise, but a node that is itself a stage may go straight to `target`, of its dtype and shape.
 * Returns what is left to write there, which is `target` if nothing is. */
const struct node *lower_stages_into(struct task *task, const struct node *value,
                                     const struct node *target, struct error *error);

/* For each kind of stage, once those that it reads are lowered. `target` may be NULL. They return
 * the result. */

const struct node *lower_transform(struct task *task, const struct node *node,
                                   const struct node *target, struct error *error);
/* For a transform that the device runs without its library. */
bool suits_fourier_passes(const struct task *task, const struct node *node);
const struct node *lower_fourier_passes(struct task *task, const struct node *node,
                                        const struct node *target, struct error *error);

/* Gives the step its programs, over the axes in `order`, and adds it. */
bool stage_add_step(struct task *task, struct step step, const struct node *operand,
                    const struct node *target, const int *order, int outer_rank,
                    struct error *error);
/* In memory, of a node with more than one element. */
int fastest_axis(const struct node *node);
/* Room for the stage's result, with the axes of `shape` lying in `order`, the slowest first. */
const struct node *stage_room(struct task *task, const struct node *node, const struct shape *shape,
                              const int *order, struct error *error);
/* The node's order in memory, but with `axes` after all others. Returns how many those are. */
int order_with_axes_last(const struct node *node, axis_set axes, int order[MAX_RANK]);
/* A plain array with the shape's axes in `order`. Transposing it by `back` gives the shape. */
struct description description_in_order(enum dtype dtype, const struct shape *shape,
                                        const int *order, int back[MAX_RANK]);
