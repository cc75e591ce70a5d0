/* From nodes to draft instructions. */
#pragma once

#include "kernels/compiler/ir/drafts.h"

/* Makes the axes of a shape that is not empty the builder's, the first `outer_rank` being outer. */
void builder_iterate(struct builder *builder, const struct shape *shape, int outer_rank);
/* The element, at the iteration's coordinates, of a node of that shape. For a writable node it
 * is a load. */
struct draft *lower_node(struct builder *builder, const struct node *node);
