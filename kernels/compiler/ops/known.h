/* Integers that came with the request as small arrays, such as NumPy's integers and tuples. */
#pragma once

#include "kernels/compiler/ir/node.h"

/* Works out an element of a node of at most one axis, and pins it. Fails if only the device knows.
 */
bool node_known_integer(struct context *context, const struct node *node, int64_t place,
                        int64_t *integer);
