/* A few neighbouring lanes take a point, one for each cell of a row of its window, so that they
 * load neighbours. A block takes BLOCK_THREADS sorted points, and `chunk` members of the batch. */
#include "kernels/backends/gpu/device/window.cuh"

constexpr int TEAM = WIDTH <= 4 ? 4 : WIDTH <= 8 ? 8 : 16;
constexpr int ROWS = AXES > 1 ? WIDTH : 1, PLANES = AXES > 2 ? WIDTH : 1;

constexpr int PLANES_AT_ONCE = WIDTH > 8 ? 1 : 2; /* whose loads fit in the registers */

DEVICE int next_cell(int cell, int extent) {
    return cell + 1 == extent ? 0 : cell + 1;
}

DEVICE value_t team_sum(value_t sum) {
#pragma unroll
    for (int step = 1; step < TEAM; step *= 2) {
        value_t other = shuffle(sum, this_lane() ^ step);
        sum = {sum.re + other.re, sum.im + other.im};
    }
    return sum;
}

/* `weights` are those of the lane's own place in the team, along each axis. */
DEVICE void interpolate_point(const arguments &a, unsigned point, bool exists, index_t frame,
                              const int (&first)[AXES], const real_t (&weights)[AXES],
                              index_t member, index_t end) {
    constexpr int row_axis = AXES > 1 ? AXES - 2 : 0;
    int place = this_lane() % TEAM, leader = this_lane() - place;
    int columns = a.extent[AXES - 1], height = AXES > 1 ? a.extent[row_axis] : 1,
        depth = AXES > 2 ? a.extent[0] : 1;
    int x = first[AXES - 1] + at_most(place, WIDTH - 1), y = AXES > 1 ? first[row_axis] : 0;
    x -= x >= columns ? columns : 0;
    index_t in_plane[ROWS];
    real_t row_weights[ROWS];
    fault ignored;
    FOR_ITEMS(row, ROWS) {
        in_plane[row] = (index_t)y * columns + x;
        row_weights[row] = AXES > 1 ? shuffle(weights[row_axis], leader + row) : 1;
        y = next_cell(y, height);
    }
    for (; member < end; member++) {
        value_t sum = {};
#pragma unroll PLANES_AT_ONCE
        for (int plane = 0, z = AXES > 2 ? first[0] : 0; plane < PLANES;
             plane++, z = next_cell(z, depth)) {
            index_t start = (frame * depth + z) * height * columns;
            value_t cells[ROWS], of_plane = {};
            FOR_ITEMS(row, ROWS) {
                cells[row] = value_of(a, start + in_plane[row], member, ignored);
            }
            FOR_ITEMS(row, ROWS) {
                add_weighted(of_plane, row_weights[row], cells[row]);
            }
            if constexpr (AXES > 2)
                add_weighted(sum, shuffle(weights[0], leader + plane), of_plane);
            else
                sum = of_plane;
        }
        sum = team_sum({sum.re * weights[AXES - 1], sum.im * weights[AXES - 1]});
        if (exists && place == 0)
            target_of(a).store(position_of(a, point, member, ignored), sum);
    }
}

/* Each lane finds the windows of one point. In each turn the block's teams then take neighbouring
 * points, which share their cells in the cache. A grid is no shorter than a window. */
DEVICE void interpolate(const arguments &a) {
    constexpr unsigned teams = BLOCK_THREADS / TEAM;
    unsigned count = (unsigned)a.count, runs = (count + BLOCK_THREADS - 1) / BLOCK_THREADS,
             begin = block_index(a) % runs * BLOCK_THREADS;
    index_t member = (index_t)(block_index(a) / runs) * (index_t)a.chunk,
            end = at_most(member + (index_t)a.chunk, (index_t)a.row_length);
    int place = this_lane() % TEAM, leader = this_lane() - place;
    unsigned point = ((const unsigned *)
                          a.items)[at_most(begin + place * teams + threadIdx.x / TEAM, count - 1)],
             frame = point / (unsigned)a.update_count;
    windows own = windows_of(a, point);
    real_t terms[TERMS];
    FOR_ITEMS(i, TERMS) {
        terms[i] = place < WIDTH ? POLYNOMIALS[at_most(place, WIDTH - 1)][i] : 0;
    }
#pragma unroll 1
    for (unsigned turn = 0; turn < TEAM && begin + turn * teams < count; turn++) {
        int first[AXES];
        real_t weights[AXES];
        FOR_ITEMS(axis, AXES) {
            real_t offset = shuffle(own.offset[axis], leader + turn);
            first[axis] = shuffle(own.first[axis], leader + turn);
            weights[axis] = terms[TERMS - 1];
            FOR_ITEMS(i, TERMS - 1) {
                weights[axis] = multiply_add(weights[axis], offset, terms[TERMS - 2 - i]);
            }
        }
        interpolate_point(a, shuffle(point, leader + turn),
                          begin + turn * teams + threadIdx.x / TEAM < count,
                          shuffle(frame, leader + turn), first, weights, member, end);
    }
}
