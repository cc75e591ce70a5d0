/* Reads axes, and checks them against an array's rank. */
#include "kernels/compiler/ops/axes.h"

#include <inttypes.h>

#include "kernels/compiler/ops/tuples.h"

/* Counts a negative axis from the end. */
static bool axis_resolve(int64_t given, int rank, int *axis, struct error *error) {
    int64_t resolved;
    if (!index_resolve(given, rank, &resolved))
        return FAIL(error, ERROR_INVALID, "an array of %d ax%cs has no axis %" PRId64, rank,
                    rank == 1 ? 'i' : 'e', given);
    *axis = (int)resolved;
    return true;
}

bool value_to_axis(struct context *context, const struct value *value, int rank, int *axis) {
    int64_t given;
    return value_to_integer(context, value, &given) &&
           axis_resolve(given, rank, axis, context->error);
}

bool value_to_axes(struct context *context, const struct value *value, int rank,
                   struct axis_list *axes) {
    struct shape given = {.rank = rank};
    for (int axis = 0; axis < rank; axis++)
        given.extent[axis] = axis;
    if (value->kind != VALUE_NONE && !values_to_shape(context, &value, 1, &given))
        return false;
    for (axes->count = 0; axes->count < given.rank; axes->count++) {
        if (!axis_resolve(given.extent[axes->count], rank, &axes->axis[axes->count],
                          context->error))
            return false;
    }
    return true;
}
