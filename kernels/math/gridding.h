/* Finds the cells of a periodic grid that a point's window covers. Sorting, spreading and
 * interpolation all ask here, so they cannot disagree. */
#pragma once

#include "kernels/math/numbers.h"

enum { MAX_WINDOW_WIDTH = 16 };

struct window_place {
    int first;     /* cell, within the grid */
    double offset; /* of the point, from -1 to 1: see `window_polynomials` */
};

MATH_CALLED_FUNCTION double principal_angle(double radians) {
    return atan2(sin(radians), cos(radians));
}

/* The point is finite. Where the two products' rounding would show, it is carried along. */
MATH_FUNCTION struct window_place window_place_of(double radians, int cells, int width) {
    const double turns_high = 0x1.45f306dc9c883p-3, turns_low = -0x1.6b01ec5417056p-57;
    if (fabs(radians) > 0x1p40)
        radians = principal_angle(radians);
    double turns = radians * turns_high, fraction = turns - rint(turns), at = fraction * cells,
           rest = 0;
    if (width > 8 || fabs(radians) > 64)
        rest = fma(fraction, (double)cells, -at) +
               (fma(radians, turns_high, -turns) + radians * turns_low) * cells;
    double before = floor(at - 0.5 * width + rest);
    struct window_place place = {(int)before + 1, 2 * (at - (before + 0.5 * width) + rest) - 1};
    place.first += cells & -(place.first < 0); /* a branch could not be predicted */
    while (cells < width && place.first < 0)
        place.first += cells;
    return place;
}

/* `axis` is cells * MAX_WINDOW_WIDTH + width, as a function has two operands at most. */
MATH_FUNCTION cx_float64 first_cell_float64(cx_float64 radians, cx_float64 axis) {
    cx_int64 both = (cx_int64)axis;
    return window_place_of(radians, (int)(both / MAX_WINDOW_WIDTH), (int)(both % MAX_WINDOW_WIDTH))
        .first;
}
