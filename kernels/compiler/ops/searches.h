/* The functions that find places: searchsorted, flatnonzero and nonzero. */
#pragma once

#include "kernels/compiler/ops/value.h"

/* (a, v, side), with None as it is given. */
call_function search_sorted;

/* For a call of nonzero or flatnonzero: the bools in which it looks. */
const struct node *nonzero_mask(struct context *context, const struct syntax *call);
/* What that call gives, if `count` of them are true. */
const struct value *nonzero_places(struct context *context, const struct syntax *call,
                                   int64_t count);
