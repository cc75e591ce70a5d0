/* Estimates of work, in rough nanoseconds on one core. They choose threads and slices, and what is
 * worth a temporary. No result depends on them. */
#pragma once

#include "kernels/compiler/ir/step.h"

#define SIMPLE_COST 0.5
#define COSTLY 8.0

/* For one element. */
double function_cost(enum function function, enum dtype dtype);
/* For one term of a matrix product. */
static inline double term_cost(enum dtype dtype) {
    return (double)dtype_size(dtype) / 32;
}

double step_work(const struct step *step);
