/* Stages: what cannot be fused into the expression that reads it, because each element of its
 * result depends on many of its operand's. A stage is computed first, and then read like an array.
 */
#pragma once

#include "kernels/compiler/ir/nodes.h"

enum stage_kind { STAGE_REDUCE, STAGE_SCAN, STAGE_TRANSFORM, STAGE_SEARCH };

enum { MAX_TRANSFORMED_AXES = 3 };

/* A bit for each axis. */
typedef uint64_t axis_set;

static inline axis_set axis_bit(int axis) {
    return (axis_set)1 << axis;
}

/* Neither the operand nor the result is empty. They have one dtype, except in a search. */
struct stage {
    enum stage_kind kind;
    const struct node *operand;
    axis_set axes;             /* of the operand, each longer than 1; none for a search */
    enum scatter_op op;        /* joins two elements of a reduction or a scan */
    bool inverse;              /* of a transform, */
    const struct node *scale;  /* whose result is multiplied by this constant, if any */
    const struct node *sorted; /* a search finds the operand's places in this, */
    bool after_equals;         /* and passes over equal elements or not */

    int readers; /* other stages that are yet to be lowered */
    /* Set when it is lowered. */
    const struct node *result;
    struct buffer *temporary;
};

const struct node *node_stage(struct arena *arena, struct stage stage, enum dtype dtype,
                              const struct shape *shape, struct error *error);

typedef bool stage_visitor(const struct node *stage, void *context);

/* Visit the stages that a node or a stage reads, but not those that these read, until one fails. */
bool node_visit_stages(const struct node *node, stage_visitor *visit, void *context);
bool stage_visit_stages(const struct stage *stage, stage_visitor *visit, void *context);

/* With `axes` reduced to length 1, or else left out. */
struct shape shape_reduced(const struct shape *shape, axis_set axes, bool keeps_axes);
