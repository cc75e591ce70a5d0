/* How non-uniform points meet a periodic grid: through a Kaiser-Bessel window, in the order of
 * their bins. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#include "kernels/math/gridding.h"
#include "proto/integers.h"

enum { MAX_GRID_AXES = 3, MAX_GRID_EXTENT = 1 << 30 };

/* A frame is a set of points, with a grid for each member of the batch.
 *
 * A point's bin holds the first cell of its window. Its key counts frames, then the bins of the
 * axes from 1 on, and last those of axis 0, so that a column of bins is one run of sorted points.
 */
struct gridding {
    int rank, width;
    int extent[MAX_GRID_AXES], bin_bits[MAX_GRID_AXES];
    int order;              /* the number of the STEP_BIN that sorts the points */
    bool adds;              /* to the grid, which is otherwise replaced */
    int64_t frames, points; /* of each */
    const struct buffer *sorted_keys, *sorted_points; /* once it is scheduled; int32_t */
};

static inline int64_t gridding_bins(const struct gridding *gridding, int axis) {
    return ((gridding->extent[axis] - 1) >> gridding->bin_bits[axis]) + 1;
}

static inline int64_t gridding_keys(const struct gridding *gridding) {
    int64_t keys = gridding->frames;
    for (int axis = 0; axis < gridding->rank; axis++)
        keys *= gridding_bins(gridding, axis);
    return keys;
}

static inline int64_t gridding_cells(const struct gridding *gridding) {
    int64_t cells = 1;
    for (int axis = 0; axis < gridding->rank; axis++)
        cells *= gridding->extent[axis];
    return cells;
}

/* In the units of cost.h, for each member of the batch. */
static inline double gridding_work(const struct gridding *gridding) {
    return (double)gridding->frames *
           ((double)gridding->points * (20 + pow(gridding->width, gridding->rank) / 4) +
            (double)gridding_cells(gridding) / 2);
}

/* Stored grids have been spread with the window that these two give, so neither may change. */
int window_width(float eps, bool is_single);
double window_beta(int width);

static inline int window_terms(int width) {
    return width < 7 ? width + 1 : width;
}

/* The window is I0(beta sqrt(1 - t^2)) / exp(beta), for t from -1 to 1 across its width. Its value
 * in cell j is the sum of `terms[j][i] * offset^i`, and in cell width - 1 - j that of `-offset`. */
struct polynomials {
    double terms[MAX_WINDOW_WIDTH][MAX_WINDOW_WIDTH];
};
void window_polynomials(int width, struct polynomials *polynomials);
