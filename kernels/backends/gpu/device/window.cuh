/* What spreading and interpolation share. The generated source defines AXES, WIDTH, TERMS, the
 * window's POLYNOMIALS, BIN_BITS, DEPTH and GROUP: see ir/gridding.h and `struct grid_variant`.
 * `items` has the sorted points' numbers, and there are `update_count` points to a frame. */
#pragma once

#include "kernels/backends/gpu/device/lanes.cuh"

typedef parts_of<value_t>::type real_t;

DEVICE float multiply_add(float x, float y, float z) {
    return fmaf(x, y, z);
}

DEVICE double multiply_add(double x, double y, double z) {
    return fma(x, y, z);
}

DEVICE void add_weighted(value_t &sum, real_t weight, value_t value) {
    sum = {multiply_add(weight, value.re, sum.re), multiply_add(weight, value.im, sum.im)};
}

struct windows {
    int first[AXES];
    real_t offset[AXES];
};

DEVICE windows windows_of(const arguments &a, unsigned point) {
    fault ignored;
    double radians[AXES];
    windows found;
    FOR_ITEMS(axis, AXES) {
        radians[axis] = key_of(a, point, axis, ignored);
    }
    FOR_ITEMS(axis, AXES) {
        window_place place = window_place_of(radians[axis], a.extent[axis], WIDTH);
        found.first[axis] = place.first;
        found.offset[axis] = (real_t)place.offset;
    }
    return found;
}
