/* The numbers that follow from a request's scalar arguments. The compiler works with their present
 * values, and records how each came about, so that an executable can work them out for other
 * arguments. One whose value has decided anything is pinned: the executable needs it to be the
 * same. */
#pragma once

#include "proto/syntax/syntax.h"

typedef bool derivation(int detail, struct scalar x, struct scalar y, struct scalar *result,
                        struct error *error);

struct variable {
    derivation
        *derive; /* NULL for the argument whose name has the number `detail`, or its element `x` */
    int detail;
    struct scalar x, y, value;
    bool is_pinned;
};

/* Zero at first. They count from 1. */
struct variables {
    struct variable *items;
    int count;
};

/* Sets the `variable` of its value, and returns that. */
bool variables_add(struct variables *variables, struct arena *arena, struct variable variable,
                   struct scalar *value, struct error *error);
/* Whether it is a constant, pinned, or a few steps from such numbers alone. */
bool variables_is_fixed(const struct variables *variables, int variable);
/* Given the arguments in `values`, fills in the rest. Fails if one does not come about as it did.
 */
bool variables_evaluate(const struct variables *variables, struct scalar *values);

static inline double scalar_real(struct scalar scalar) {
    return scalar.kind <= KIND_INTEGER ? (double)scalar.integer : scalar.real;
}

/* As an element of a dtype that is computed in. */
void scalar_store(struct scalar scalar, enum dtype dtype, int64_t words[2]);
