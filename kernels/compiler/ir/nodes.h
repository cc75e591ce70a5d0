/* The inside of a node, and the ways to make one. As in node.h, NULL in gives NULL out. */
#pragma once

#include "kernels/compiler/ir/node.h"
#include "kernels/math/functions.h"
#include "proto/options.h"

enum node_kind {
    NODE_ARRAY,
    NODE_CONSTANT,
    NODE_RANGE, /* int64, of one axis */
    NODE_STAGE,
    /* Elementwise: their operands broadcast. */
    NODE_CAST,
    NODE_FUNCTION,
    NODE_SELECT,
    NODE_KEYS, /* int64: `indices`, brought within bounds and joined in C order */
    /* The elements of operand[0], found in another way. */
    NODE_VIEW,
    NODE_RESHAPE,
    NODE_GATHER, /* the keys in operand[1] replace its first axes */
    NODE_ROLL,   /* `rolled_axis` starts at operand[1], an int64 from 0 to its length, and wraps */
};

enum { NO_AXIS = -1 };

/* An operand's coordinate is `start` plus `step` times the view's own on `axis`, if any. */
struct axis_map {
    int axis;
    int64_t start, step;
};

/* An index array, and the axis that it indexes. */
struct index {
    const struct node *node; /* int64 */
    int64_t extent;
    enum bounds bounds;
    int site;
};

/* Nodes may share operands. A walk must take an operand that a node has twice in a row once, as in
 * a square, and stop at stages. It then meets `weight` nodes, which is limited. */
struct node {
    enum node_kind kind;
    enum dtype dtype;
    const struct shape *shape; /* shared with others where it is equal */
    const struct node *operand[3];
    union {
        struct {
            struct access access;
            const int64_t *strides;
        };
        int64_t words[2]; /* a constant's bytes */
        struct axis_map range;
        enum function function;
        struct {
            const struct index *indices;
            int index_count;
        };
        const struct axis_map *maps; /* one for each axis of the operand */
        int rolled_axis;
        struct stage *stage;
    };
    /* Set by `node_new`. */
    int weight;
    bool has_stages;
};

extern const struct shape no_axes;

const struct node *node_new(struct arena *arena, struct node node, struct error *error);
/* A checked copy. */
const struct shape *shape_keep(struct arena *arena, const struct shape *shape, struct error *error);
/* Refuses a shape of this many axes if it is too many. */
bool rank_check(int rank, struct error *error);
const struct node *node_zeros(struct arena *arena, enum dtype dtype, const struct shape *shape,
                              struct error *error);

/* NumPy's rules, in elementwise.c. */
enum dtype dtype_promote(enum dtype a, enum dtype b);
/* The dtype in which a function works on operands that promote to `common`. */
bool function_dtype(enum function function, enum dtype common, enum dtype *dtype,
                    struct error *error);
const struct shape *shape_broadcast(struct arena *arena, const struct shape *a,
                                    const struct shape *b, struct error *error);
/* The node, such that a cast to single precision and then a store in half precision round once. */
const struct node *node_ready_for_half(struct arena *arena, const struct node *node,
                                       struct error *error);
/* To half precision it gives complex64, rounded. */
const struct node *node_cast(struct arena *arena, const struct node *node, enum dtype dtype,
                             struct error *error);
/* The operands have one dtype, which is in the function's domain. */
const struct node *node_unary(struct arena *arena, enum function function, const struct node *x,
                              struct error *error);
const struct node *node_binary(struct arena *arena, enum function function, const struct node *x,
                               const struct node *y, struct error *error);
const struct node *node_select(struct arena *arena, const struct node *condition,
                               const struct node *x, const struct node *y, struct error *error);

/* Views, in views.c. They copy the shapes and maps that they are given. */
const struct node *node_view(struct arena *arena, const struct node *node,
                             const struct shape *shape, const struct axis_map *maps,
                             struct error *error);
/* Axis i of the result is the node's axis order[i]. */
const struct node *node_transpose(struct arena *arena, const struct node *node, const int *order,
                                  struct error *error);
/* Moves the axes from `middle` up to `end` before those that precede them. */
const struct node *node_rotate(struct arena *arena, const struct node *node, int middle, int end,
                               struct error *error);
/* As an assignment does: leading axes of length 1 may be dropped. */
const struct node *node_broadcast(struct arena *arena, const struct node *node,
                                  const struct shape *shape, struct error *error);
/* To a shape of the same size. */
const struct node *node_reshape(struct arena *arena, const struct node *node,
                                const struct shape *shape, struct error *error);
const struct node *node_flatten(struct arena *arena, const struct node *node, struct error *error);
