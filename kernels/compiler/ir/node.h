/* The typed tree, as the rest of cxd sees it. Nodes never change, and live in an arena. Functions
 * that make one return NULL on an error, and when given NULL. */
#pragma once

#include "kernels/compiler/ir/program.h"
#include "proto/arena.h"

struct array {
    struct description description;
    struct buffer *buffer;
};

struct node;

enum dtype node_dtype(const struct node *node);
/* The dtype of an array that is to hold it: the same, unless it has just been cast to half
 * precision. */
enum dtype node_stored_dtype(const struct node *node);
const struct shape *node_shape(const struct node *node);

/* All of an array; writable. Copies what it needs of `array`. */
const struct node *node_array(struct arena *arena, const struct array *array, struct error *error);
/* Refuses a cast that is not `same_kind`. For half precision it gives complex64, which the store
 * rounds. */
const struct node *node_cast_for_write(struct arena *arena, const struct node *node,
                                       enum dtype dtype, struct error *error);

/* The rest needs the node's stages to have been lowered. */

bool node_reads(const struct node *node, const struct buffer *buffer);
/* The buffer under a writable node. */
struct buffer *node_buffer(const struct node *target);
/* Whether a writable node is in half precision. */
bool node_is_half(const struct node *target);
/* Whether storing one element of `value` in `target`, of the same shape, might change what another
 * element reads. False for `a = a * 2` and `a[::2] += b`. */
bool node_overlaps(const struct node *value, const struct node *target);

/* Interleaved elements of the node's dtype, at even distances. */
struct strided {
    struct buffer *buffer;
    int64_t first;            /* a position */
    int64_t stride[MAX_RANK]; /* 0 for an axis of length 1 */
};

bool node_is_strided(const struct node *node, struct strided *strided);
/* Whether the node is one run of stored bytes in the wire's form, and if so where it starts. */
bool node_is_plain(const struct node *node, struct buffer **buffer, size_t *offset);

/* The node's axes, from the slowest to the fastest in the memory of the largest array that it
 * reads. Pads and layouts have no say in it. */
void node_memory_order(const struct node *node, int order[MAX_RANK]);
/* Transposes both nodes alike, so that C order follows the target's memory. */
bool nodes_follow_memory(struct arena *arena, const struct node **target, const struct node **value,
                         struct error *error);

/* The node's first `outer_rank` axes become the outer ones. The node must not be empty. */
bool program_build(struct arena *arena, const struct node *node, int outer_rank,
                   struct program *program, struct error *error);
bool place_build(struct arena *arena, const struct node *target, int outer_rank,
                 struct place *place, struct error *error);
