/* A warp owns a tile of GROUP grids, and sums it in registers, so there are no atomics and the
 * order is that of the sorted points. Its lanes first take a candidate each, and put the weights of
 * those that reach the tile in shared memory. Then all lanes add each of those to their own cells.
 */
#include "kernels/backends/gpu/device/tiles.cuh"

/* The lanes make LAYERS planes of the tile. Each has RUN cells along axis 0 in each of its SLABS.
 */
constexpr int LAYERS = LANES / TILE_PLANE, RUN = DEPTH / LAYERS < 4 ? DEPTH / LAYERS : 4,
              SLAB = LAYERS * RUN, SLABS = DEPTH / SLAB;

/* After so many points the sums go to memory, or equal ones would lose single precision's digits.
 */
constexpr int MAX_SUMMED = sizeof(real_t) == sizeof(double) ? 1 << 30 : WIDTH > 6 ? 128 : 1024;

EVERYWHERE constexpr int weights_before(int axis) {
    return axis == 0 ? 0 : weights_before(axis - 1) + tile_length(axis - 1);
}

/* What is read together, in one instruction if it can be. */
template <class T, int n> struct alignas(n * sizeof(T) % 16 == 0 ? 16 : sizeof(T)) packed {
    T of[n];
};

constexpr int WEIGHTS = weights_before(AXES);

/* Its size is an odd multiple of 16 bytes, so that lanes write to different banks. */
struct alignas(16) staged_point {
    packed<real_t, WEIGHTS> weights;
    packed<value_t, GROUP> values;
};

union padded_point {
    staged_point point;
    char bytes[sizeof(staged_point) | 16];
};

typedef value_t tile_sums[SLABS][RUN][GROUP];

/* A polynomial's even and odd terms give two cells' weights. */
DEVICE void stage_weights(staged_point &staged, int axis, int first, real_t offset) {
    real_t square = offset * offset;
    FOR_ITEMS(cell, (WIDTH + 1) / 2) {
        real_t halves[2] = {0, 0};
        FOR_ITEMS(i, TERMS) {
            int term = TERMS - 1 - i;
            halves[term % 2] =
                i < 2 ? POLYNOMIALS[cell][term]
                      : multiply_add(halves[term % 2], square, POLYNOMIALS[cell][term]);
        }
        unsigned near = first + cell, far = first + WIDTH - 1 - cell;
        if (near < tile_length(axis))
            staged.weights.of[weights_before(axis) + near] =
                multiply_add(halves[1], offset, halves[0]);
        if (2 * cell + 1 < WIDTH && far < tile_length(axis))
            staged.weights.of[weights_before(axis) + far] =
                multiply_add(halves[1], -offset, halves[0]);
    }
}

DEVICE void add_point(value_t (&sums)[RUN][GROUP], const staged_point &staged, int slab) {
    auto along =
        ((const packed<real_t, RUN> *)staged.weights.of)[slab * LAYERS + this_lane() / TILE_PLANE];
    auto values = staged.values;
    real_t across = 1;
    FOR_ITEMS(i, AXES - 1) {
        across *= staged.weights.of[weights_before(i + 1) + place_in_tile(this_lane(), i + 1)];
    }
    if constexpr (2 * GROUP < RUN) {
        FOR_ITEMS(member, GROUP) {
            values.of[member] = {values.of[member].re * across, values.of[member].im * across};
        }
    } else {
        FOR_ITEMS(i, RUN) {
            along.of[i] *= across;
        }
    }
    FOR_ITEMS(i, RUN) {
        FOR_ITEMS(member, GROUP) {
            add_weighted(sums[i][member], along.of[i], values.of[member]);
        }
    }
}

DEVICE packed<value_t, GROUP> values_of(const arguments &a, unsigned point, unsigned group) {
    packed<value_t, GROUP> values;
    fault ignored;
    FOR_ITEMS(i, GROUP) {
        values.of[i] = value_of(
            a, point, at_most((index_t)group * GROUP + i, (index_t)a.row_length - 1), ignored);
    }
    return values;
}

/* A lane's, or else the run's last. */
DEVICE unsigned candidate(const arguments &a, unsigned first, unsigned end) {
    return ((const unsigned *)a.items)[at_most(first + this_lane(), end - 1)];
}

/* Takes a candidate for each lane, and returns how many reached the tile. A few values are loaded
 * before it is known whether they are needed, which spares a wait. */
DEVICE int add_candidates(const arguments &a, tile_sums &sums, const candidates &next,
                          unsigned point, unsigned group) {
    __shared__ padded_point staging[SPREAD_THREADS];
    padded_point *points = staging + threadIdx.x / LANES * LANES;
    bool reaches = next.first + this_lane() < next.end;
    packed<value_t, GROUP> values;
    if constexpr (GROUP <= 2)
        values = values_of(a, point, group);
    windows own = windows_of(a, point);
    FOR_ITEMS(axis, AXES) {
        own.first[axis] -= next.origin[axis];
        reaches &= own.first[axis] > -WIDTH && own.first[axis] < tile_length(axis);
    }
    lane_mask reaching = ballot(reaches);
    if (reaches) {
        staged_point &staged = points[count_lanes(reaching & lanes_through(this_lane())) - 1].point;
        if constexpr (GROUP > 2)
            values = values_of(a, point, group);
        staged.weights = {};
        FOR_ITEMS(axis, AXES) {
            stage_weights(staged, axis, own.first[axis], own.offset[axis]);
        }
        staged.values = values;
    }
    sync_lanes();
    /* The points rise along axis 0, so those that reach a slab are nearly a run. */
    FOR_ITEMS(slab, SLABS) {
        lane_mask within = SLABS == 1 ? reaching
                                      : ballot(reaches && own.first[0] + WIDTH > slab * SLAB &&
                                               own.first[0] < (slab + 1) * SLAB);
        int end = within ? count_lanes(reaching & lanes_through(highest_lane(within))) : 0;
#pragma unroll 2
        for (int i = count_lanes(reaching & (within - 1) & ~within); i < end; i++)
            add_point(sums[slab], points[i].point, slab);
    }
    sync_lanes();
    return count_lanes(reaching);
}

/* To a slot's cells, or with NULL to the grid. */
DEVICE void store_sums(const arguments &a, tile_sums &sums, const tile &own, unsigned group,
                       value_t *slot, bool adds) {
    fault ignored;
    FOR_ITEMS(slab, SLABS) {
        FOR_ITEMS(i, RUN) {
            int in_tile = (slab * SLAB + this_lane() / TILE_PLANE * RUN + i) * TILE_PLANE +
                          this_lane() % TILE_PLANE;
            index_t cell;
            if (!find_cell(a, own, in_tile, cell))
                continue;
            value_t earlier[GROUP] = {};
            cx_int64 positions[GROUP];
            FOR_ITEMS(k, GROUP) {
                positions[k] = position_of(
                    a, cell, at_most((index_t)group * GROUP + k, (index_t)a.row_length - 1),
                    ignored);
                if (adds)
                    earlier[k] =
                        slot ? slot[k * TILE_CELLS + in_tile] : target_of(a).load(positions[k]);
            }
            FOR_ITEMS(k, GROUP) {
                value_t sum = {earlier[k].re + sums[slab][i][k].re,
                               earlier[k].im + sums[slab][i][k].im};
                if (slot)
                    slot[k * TILE_CELLS + in_tile] = sum;
                else if ((index_t)group * GROUP + k < (index_t)a.row_length)
                    target_of(a).store(positions[k], sum);
            }
        }
    }
}

/* A warp for each group of each slot, and then of each of the `first` tiles: the slots are the long
 * ones. A part takes its share of every run of candidates. `shift` says whether to add to the grid.
 */
DEVICE void spread(const arguments &a) {
    cx_int64 warp = (cx_int64)block_index(a) * (SPREAD_THREADS / LANES) + threadIdx.x / LANES;
    unsigned group = (unsigned)(warp % group_count(a)), task = (unsigned)(warp / group_count(a)),
             slots = (unsigned)a.key_count;
    if (task < slots ? task >= slots_taken(a) : task - slots >= a.first)
        return;
    unsigned number = task < slots ? tile_of_slot(a, task) : task - slots;
    cut parts = cuts(a)[number];
    unsigned part = task < slots ? task - parts.first_slot + 1 : 0;
    bool adds = a.shift && part == 0;
    if (adds && parts.parts == 0)
        return;
    tile own = tile_numbered(a, number);
    walk bins(own);
    candidates next = {};
    unsigned point = 0;
    bins.is_done = parts.parts == 0;
    do {
        tile_sums sums = {};
        for (int summed = 0; summed < MAX_SUMMED && (next.first < next.end || !bins.is_done);) {
            if (next.first < next.end) {
                unsigned later = candidate(a, next.first + LANES, next.end);
                summed += add_candidates(a, sums, next, point, group);
                next.first += LANES;
                point = later;
                continue;
            }
            next = bins.next(a, own);
            if (parts.parts > 1) {
                unsigned share =
                    ((next.end - next.first + parts.parts - 1) / parts.parts + LANES - 1) / LANES *
                    LANES;
                next.first += at_most((cx_int64)share * part, (cx_int64)(next.end - next.first));
                next.end = at_most(next.end, next.first + share);
            }
            if (next.first < next.end)
                point = candidate(a, next.first, next.end);
        }
        store_sums(a, sums, own, group, part ? slot_cells(a, task, group) : nullptr, adds);
        adds = true;
    } while (next.first < next.end || !bins.is_done);
}
