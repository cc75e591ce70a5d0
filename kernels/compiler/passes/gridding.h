/* Spreading and interpolation. Points are (frames, count, axes) in float64, and finite; values are
 * (frames, batch, count); grids are (frames, batch, cells…). None is empty. */
#pragma once

#include "kernels/compiler/ir/node.h"

/* `grids` is the result's shape. */
const struct node *node_spread(struct context *context, const struct node *points,
                               const struct node *values, const struct shape *grids, int width);

const struct node *node_interpolated(struct context *context, const struct node *points,
                                     const struct node *grids, int width);

/* Adds a `node_spread` to a view of an array. */
bool lower_spread_onto(struct context *context, const struct node *spread,
                       const struct node *grids);
