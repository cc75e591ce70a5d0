/* The typed graph of an expression. Equal expressions are one node. */
#pragma once

#include "kernels/compiler/ir/context.h"

enum node_kind {
    NODE_ARRAY,
    NODE_CONSTANT,
    NODE_RANGE, /* int64, of one axis: maps[0] of its coordinate */
    NODE_INPUT, /* stands for a stage's result, in what is computed from it as it is stored */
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

/* A bit for each axis. */
typedef uint64_t axis_set;

static inline axis_set axis_bit(int axis) {
    return (axis_set)1 << axis;
}

/* An operand's coordinate is `start`, plus any variable, plus `step` times the view's own on
 * `axis`. */
struct axis_map {
    int axis, variable;
    int64_t start, step;
};

/* Between which an integer node's elements are known to lie. */
struct interval {
    int64_t low, high;
};

#define ANY_INTEGER ((struct interval){INT64_MIN, INT64_MAX})

struct stored_array {
    struct access access;
    uint64_t version;
    struct interval interval;
    int64_t strides[MAX_RANK];
};

struct constant {
    int64_t words[2], variable;
};

/* An index array, and the axis that it indexes. */
struct index {
    const struct node *node; /* int64 */
    const struct precondition *precondition;
    int64_t extent;
    enum bounds bounds;
    int axis;
    /* No part of what it is. */
    int site;
    bool is_checked, is_within; /* by a step; from 0 to its extent, whatever the data */
};

/* What cannot be fused into the expression that reads it, because each element of its result
 * depends on many of its operands'. It is computed first, and then read like an array. Neither its
 * first operand nor its result is empty. A kind may put this at the start of a larger structure. */
struct stage {
    /* Adds the steps, once the operands' stages have theirs. They may write `target`, which is NULL
     * or has the stage's dtype and shape. Returns the result. */
    const struct node *(*lower)(struct context *context, const struct node *node,
                                const struct node *target);
    const struct node *operands[3];
    axis_set axes; /* of the first operand, each longer than 1 */
    int64_t option;
    const struct node *const
        *pieces; /* if any, the true operands, whose stages it computes itself */
    int64_t piece_count;
    double work;              /* beyond reading its first operand, if that is much */
    struct interval interval; /* or 0 to 0 if none is known */
    /* May be NULL. Gives a stage that computes `reader`, or else NULL. That is a view or a roll of
     * the node; or, once the operands' stages are computed, elementwise work on it. */
    const struct node *(*absorb)(struct context *context, const struct node *node,
                                 const struct node *reader);
};

/* A walk must take an operand that a node has twice in a row once, as in a square, and stop at
 * stages. It then meets `weight` nodes, which is limited. */
struct node {
    enum node_kind kind;
    enum dtype dtype;
    const struct shape *shape;
    const struct node *operand[3];
    union {
        const struct stored_array *array;
        const struct constant *constant;
        const struct axis_map *maps; /* one for each axis of the operand */
        struct index *const *indices;
        const struct stage *stage;
    };
    union {
        int64_t detail, function, index_count, rolled_axis;
    };

    /* Set by `node_new`. */
    int weight, depth;
    double cost;    /* of one element, once its stages are computed */
    uint64_t reads; /* the `buffer_bit` of all that it or its stages read */
    int readers;    /* the nodes made so far that have it as an operand */
    bool has_stages, is_counted;
    bool is_volatile;          /* it reads memory that a client can write */
    const struct node *stored; /* where it has been computed to, if anywhere */
};

static inline uint64_t buffer_bit(const struct buffer *buffer) {
    return UINT64_C(1) << (buffer->slot & 63);
}

extern const struct shape no_axes;

/* Its shape and what its union points to come from `context_intern`. */
const struct node *node_new(struct context *context, struct node node);
/* A checked copy. */
const struct shape *shape_keep(struct context *context, const struct shape *shape);
/* Refuses a shape of this many axes if it is too many. */
bool rank_check(int rank, struct error *error);
/* With `axes` reduced to length 1, or else left out. */
struct shape shape_reduced(const struct shape *shape, axis_set axes, bool keeps_axes);

/* All of an array, as it is now; writable. */
const struct node *node_array(struct context *context, const struct array *array,
                              struct interval interval);
const struct node *node_constant(struct context *context, struct scalar number, enum dtype dtype);
const struct node *node_int64(struct context *context, int64_t integer);
const struct node *node_zeros(struct context *context, enum dtype dtype, const struct shape *shape);
const struct node *node_range(struct context *context, int64_t count, struct axis_map map);
/* `stage` has `bytes`, and no padding. */
const struct node *node_stage(struct context *context, const struct stage *stage, size_t bytes,
                              enum dtype dtype, const struct shape *shape);

/* The dtype of an array that is to hold it: its own, unless it has just been cast to half
 * precision. */
enum dtype node_stored_dtype(const struct node *node);
/* Once its stages are computed. Accepts NULL. */
bool node_reads(const struct node *node, const struct buffer *buffer);
/* The array under a node that is a view of one, or of a stage's result; else NULL. */
const struct access *node_access(const struct node *node);

static inline struct buffer *node_buffer(const struct node *target) {
    return node_access(target)->buffer;
}

static inline bool node_is_half(const struct node *target) {
    return dtype_is_half(node_access(target)->dtype);
}

/* interval.c */
struct interval node_interval(const struct context *context, const struct node *node);

/* elementwise.c: NumPy's rules. */

enum dtype dtype_promote(enum dtype a, enum dtype b);
/* The dtype in which a function works on operands that promote to `common`. */
bool function_dtype(enum function function, enum dtype common, enum dtype *dtype,
                    struct error *error);
const struct shape *shape_broadcast(struct context *context, const struct shape *a,
                                    const struct shape *b);
/* The node, such that a cast to single precision and then a store in half precision round once. */
const struct node *node_ready_for_half(struct context *context, const struct node *node);
/* To half precision it gives complex64, rounded. */
const struct node *node_cast(struct context *context, const struct node *node, enum dtype dtype);
/* Refuses a cast that is not `same_kind`. For half precision it gives complex64, which the store
 * rounds. */
const struct node *node_cast_for_write(struct context *context, const struct node *node,
                                       enum dtype dtype);
/* The operands have one dtype, which is in the function's domain. */
const struct node *node_unary(struct context *context, enum function function,
                              const struct node *x);
const struct node *node_binary(struct context *context, enum function function,
                               const struct node *x, const struct node *y);
const struct node *node_select(struct context *context, const struct node *condition,
                               const struct node *x, const struct node *y);

/* views.c */

const struct node *node_view(struct context *context, const struct node *node,
                             const struct shape *shape, const struct axis_map *maps);
/* `count` elements of the axis, from `start`. NO_AXIS leaves the node whole. */
const struct node *node_cropped(struct context *context, const struct node *node, int axis,
                                int64_t start, int64_t count);
/* Axis i of the result is the node's axis order[i]. */
const struct node *node_transpose(struct context *context, const struct node *node,
                                  const int *order);
/* Moves the axes from `middle` up to `end` before those that precede them. */
const struct node *node_rotate(struct context *context, const struct node *node, int middle,
                               int end);
/* As an assignment does: leading axes of length 1 may be dropped. */
const struct node *node_broadcast(struct context *context, const struct node *node,
                                  const struct shape *shape);
/* To a shape of the same size. */
const struct node *node_reshape(struct context *context, const struct node *node,
                                const struct shape *shape);
/* Makes one axis of those from `first` up to `end`. Of none, it has length 1. */
const struct node *node_merge_axes(struct context *context, const struct node *node, int first,
                                   int end);
/* The axis starts at `front`, as for NODE_ROLL. */
const struct node *node_roll(struct context *context, const struct node *node, int axis,
                             const struct node *front);
/* Of index arrays that broadcast together. */
const struct node *node_keys(struct context *context, const struct index *indices, int count);

/* memory_order.c */

/* The node's axes, from the slowest to the fastest in the memory of the largest array that it
 * reads. Pads and layouts have no say in it. */
void node_memory_order(const struct node *node, int order[MAX_RANK]);
/* The same, but with `axes` after all others. Returns how many those are. */
int order_with_axes_last(const struct node *node, axis_set axes, int order[MAX_RANK]);
bool node_is_in_c_order(const struct node *node);
/* Of a node with more than one element. */
int fastest_axis(const struct node *node);
/* A temporary, with its axes lying in `order`, the slowest first; or with NULL in C order. */
const struct node *node_temporary(struct context *context, enum dtype dtype,
                                  const struct shape *shape, const int *order);

/* build.c, for nodes that are not empty and whose stages are computed. */

/* The node's first `outer_rank` axes become the outer ones. */
const struct program *program_build(struct context *context, const struct node *node,
                                    int outer_rank);
const struct place *place_build(struct context *context, const struct node *target, int outer_rank);
/* Gives the last one's value, and stores the others'. */
const struct program *program_of_writes(struct context *context, const struct write *writes,
                                        int count);
/* Whether, of these writes of one shape, one element's might change what another element reads or
 * writes. False for `a = a * 2` and `a[::2] += b`. */
bool writes_overlap(const struct write *writes, int count);
/* Whether the node is interleaved elements of its dtype, at even distances. An axis of length 1
 * gets 0. */
bool node_is_strided(const struct node *node, int64_t strides[MAX_RANK]);
/* Whether it is one run of stored bytes, in the wire's form. */
bool node_is_plain(const struct node *node);
