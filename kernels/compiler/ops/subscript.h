/* NumPy's subscripts, taken apart so that one analysis serves gathers and scatters. */
#pragma once

#include "kernels/compiler/ops/value.h"

struct selection {
    const struct node *source; /* a view: the axes under index arrays first, then the row's */
    const struct node *keys;   /* NULL if there is no index array */
    bool is_unique;            /* masks gave all the keys */
    int key_rank;              /* the number of index arrays */
    int keys_place;            /* in NumPy's result, this many axes of the row come first */
};

/* `index` is a tuple, with no masks or lists. */
bool select_elements(struct context *context, const struct node *node, const struct value *index,
                     struct selection *selection);
/* The axes of the keys, then the row's. */
const struct shape *selection_shape(struct context *context, const struct selection *selection);
/* What NumPy reads. */
const struct node *selection_gather(struct context *context, const struct selection *selection);
