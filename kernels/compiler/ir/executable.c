/* Tells where in a text a check has failed. */
#include "kernels/compiler/ir/executable.h"

#include <inttypes.h>
#include <stdio.h>
#include <utlist.h>

int executable_explain_bounds_error(const struct executable *executable,
                                    const struct bounds_error *bounds_error, struct error *error) {
    const struct site *site;
    LL_SEARCH_SCALAR(executable->sites, site, number, bounds_error->site);
    if (!site) {
        error_set(error, ERROR_BOUNDS, "index %" PRId64 " is out of bounds", bounds_error->index);
        return 0;
    }
    struct shape position = {.rank = site->shape.rank};
    int64_t rest = bounds_error->position;
    for (int axis = position.rank - 1; axis >= 0; rest /= site->shape.extent[axis--])
        position.extent[axis] = rest % site->shape.extent[axis];
    struct shape_text where = shape_format(&position);
    if (position.rank == 1)
        snprintf(where.string, sizeof where.string, "%" PRId64, bounds_error->position);
    if (site->precondition)
        error_set(error, site->precondition->kind, "%s at position %s %s",
                  site->precondition->before, where.string, site->precondition->after);
    else
        error_set(error, ERROR_BOUNDS,
                  "index %" PRId64
                  " at position %s is out of bounds for axis %d with size %" PRId64,
                  bounds_error->index, where.string, site->axis, site->extent);
    return site->statement;
}
