/* The points of a non-uniform FFT, and the batch of transforms that share them. */
#pragma once

#include "kernels/compiler/ops/value.h"

/* (…, count, axes) in float64. The request is refused unless all are finite. */
const struct node *value_to_points(struct context *context, const struct value *value);

static inline int points_axes(const struct node *points) {
    return (int)points->shape->extent[points->shape->rank - 1];
}

static inline int64_t points_count(const struct node *points) {
    return points->shape->extent[points->shape->rank - 2];
}

/* In the precision that `fft` would give. */
const struct node *value_to_complex(struct context *context, const struct value *value);

/* The same, with one for each point along its last axis. */
const struct node *value_to_strengths(struct context *context, const struct value *value,
                                      const struct node *points);

/* The leading axes, broadcast and made into two: the frames, along which the points differ, and the
 * batch that shares each frame's. */
struct batches {
    const struct node *points; /* (frames, count, axes), or NULL */
    const struct node *data;   /* (frames, batch, …) */
    struct shape leading;      /* in `order` */
    int order[MAX_RANK];
};

/* The data's last `rank` axes are those of one transform. */
bool batches_arrange(struct context *context, const struct node *points, const struct node *data,
                     int rank, struct batches *batches);

/* The node's first two axes, and then `each`. */
struct shape shape_of_batch(const struct node *node, const struct shape *each);

/* Transforms some of the points and the data, which are not empty. */
typedef const struct node *batch_function(struct context *context, const struct batches *batches,
                                          const struct node *points, const struct node *data);

/* Gives the leading axes as they were, and then `each`. It works in parts if grids of `cells` would
 * together take much of the memory. That does not depend on what is free, so nor do the bits. */
const struct node *batches_apply(struct context *context, const struct batches *batches,
                                 batch_function *function, const struct shape *each, int64_t cells);
