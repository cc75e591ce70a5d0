/* A box of a grid that holds the windows of a run of sorted points, and fits in the cache. It has
 * three axes, of which the grid's are the last, and does not wrap. */
#pragma once

#include "kernels/compiler/ir/gridding.h"

enum {
    MAX_SUBGRID_POINTS = 4096,
    GROUP = 4, /* members of a batch whose cells lie side by side, and share their weights */
    SUBGRID_SLACK_BYTES = 64, /* that vectors may reach beyond the last cell */
};

struct subgrid {
    int64_t first; /* among the sorted points */
    int count;
    int64_t member;      /* of the batch: the first of `members` */
    int members, stride; /* elements to a cell: 1 or GROUP */
    int low[MAX_GRID_AXES], size[MAX_GRID_AXES];
    bool is_double;
    void *cells;
};

/* Where the windows of a subgrid's points lie. */
struct windows {
    int first[MAX_GRID_AXES][MAX_SUBGRID_POINTS];
    double offset[MAX_GRID_AXES][MAX_SUBGRID_POINTS];
};

/* The points from `first` of a subgrid, each with `stride` values of the subgrid's precision. */
struct points {
    const struct gridding *gridding;
    const struct subgrid *subgrid;
    const struct windows *windows;
    int first, count;
    void *values;
};

/* Of one axis, from `first`. */
void windows_place(struct windows *windows, const struct gridding *gridding, int axis, int first,
                   int count, const double *radians);

void subgrid_spread(const struct points *points);
void subgrid_interpolate(const struct points *points);
