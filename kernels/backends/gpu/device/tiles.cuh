/* A grid's tiles, and the sorted points that may reach each. A tile is DEPTH cells along axis 0,
 * and one bin along the others. `counts` has the number of points before each bin.
 *
 * A tile with more than `chunk` candidates is cut into parts. The first goes to the grid, and each
 * other has one of `key_count` slots. Which slots it gets varies, but no sum depends on that. */
#pragma once

#include "kernels/backends/gpu/device/window.cuh"
#include "kernels/math/sorted.h"

EVERYWHERE constexpr int tile_length(int axis) {
    return axis >= AXES ? 1 : axis == 0 ? DEPTH : 1 << BIN_BITS(axis);
}

constexpr int TILE_PLANE = tile_length(1) * tile_length(2), TILE_CELLS = DEPTH * TILE_PLANE;

struct tile {
    unsigned frame;
    int origin[AXES];
};

struct cut {
    unsigned first_slot, parts;
};

DEVICE cut *cuts(const arguments &a) {
    return (cut *)a.keys_out;
}

DEVICE unsigned &slots_taken(const arguments &a) {
    return a.winners[0];
}

DEVICE unsigned &tile_of_slot(const arguments &a, unsigned slot) {
    return a.winners[1 + slot];
}

DEVICE unsigned group_count(const arguments &a) {
    return (unsigned)((a.row_length + GROUP - 1) / GROUP);
}

DEVICE value_t *slot_cells(const arguments &a, unsigned slot, unsigned group) {
    return (value_t *)a.subtotals +
           ((cx_int64)slot * group_count(a) + group) * (GROUP * TILE_CELLS);
}

DEVICE tile tile_numbered(const arguments &a, unsigned number) {
    tile found;
    FOR_ITEMS(i, AXES) {
        int axis = AXES - 1 - i;
        unsigned tiles = (a.extent[axis] + tile_length(axis) - 1) / tile_length(axis);
        found.origin[axis] = number % tiles * tile_length(axis);
        number /= tiles;
    }
    found.frame = number;
    return found;
}

/* Along an axis, of a cell that is counted through the tile. */
DEVICE int place_in_tile(int cell, int axis) {
    return axis == 0   ? cell / TILE_PLANE
           : axis == 1 ? cell / tile_length(2) % tile_length(1)
                       : cell % tile_length(2);
}

/* False if the cell is beyond the grid. */
DEVICE bool find_cell(const arguments &a, const tile &of, int cell, index_t &index) {
    bool exists = true;
    index = of.frame;
    FOR_ITEMS(axis, AXES) {
        int at = of.origin[axis] + place_in_tile(cell, axis);
        exists &= at < a.extent[axis];
        index = index * a.extent[axis] + at;
    }
    return exists;
}

/* Sorted points, and the tile's origin in the period of the grid from which they reach it. */
struct candidates {
    unsigned first, end;
    int origin[AXES];
};

/* Goes through the cells in which a window that reaches a tile may start, a column of bins at a
 * time. They do not wrap, so on a small grid a point is met once for each period. */
struct walk {
    int at[AXES];
    bool is_done = false;

    __device__ walk(const tile &of) {
        FOR_ITEMS(axis, AXES) {
            at[axis] = of.origin[axis] - (WIDTH - 1);
        }
    }

    __device__ candidates next(const arguments &a, const tile &of) {
        candidates found;
        unsigned key = of.frame, bins = 1;
        int after[AXES], stop[AXES];
        FOR_ITEMS(i, AXES) {
            int axis = (i + 1) % AXES, extent = a.extent[axis], cell = at[axis];
            while (cell < 0)
                cell += extent;
            int periods = cell - at[axis];
            stop[axis] = at_most(of.origin[axis] + tile_length(axis), extent);
            int end = at_most(
                axis == 0 ? stop[axis] + periods : (cell | (tile_length(axis) - 1)) + 1, extent);
            after[axis] = end - periods;
            found.origin[axis] = of.origin[axis] + periods;
            key = key * (((extent - 1) >> BIN_BITS(axis)) + 1) + (cell >> BIN_BITS(axis));
            bins = ((end - 1) >> BIN_BITS(axis)) - (cell >> BIN_BITS(axis)) + 1;
        }
        found.first = ((const unsigned *)a.counts)[key];
        found.end = ((const unsigned *)a.counts)[key + bins];
        is_done = true;
        FOR_ITEMS(axis, AXES) {
            if (is_done) {
                is_done = after[axis] >= stop[axis];
                at[axis] = is_done ? of.origin[axis] - (WIDTH - 1) : after[axis];
            }
        }
        return found;
    }
};

/* A thread for each bin, and one for the end. */
DEVICE void find_bins(const arguments &a) {
    index_t bin = first_item(a, 1);
    if (bin == 0)
        slots_taken(a) = 0;
    if (bin <= (index_t)a.first)
        ((unsigned *)a.counts)[bin] =
            (unsigned)place_int32((const cx_int32 *)a.keys, a.count, (cx_int32)bin, false);
}

/* A thread for each tile. */
DEVICE void cut_tiles(const arguments &a) {
    unsigned number = (unsigned)first_item(a, 1);
    if (number >= a.first)
        return;
    tile own = tile_numbered(a, number);
    cx_int64 count = 0;
    for (walk bins(own); !bins.is_done;) {
        candidates found = bins.next(a, own);
        count += found.end - found.first;
    }
    cut made = {0, count > a.chunk ? (unsigned)((count + a.chunk - 1) / a.chunk) : count > 0};
    if (made.parts > 1)
        made.first_slot = atomicAdd(&slots_taken(a), made.parts - 1);
    for (unsigned part = 1; part < made.parts; part++)
        tile_of_slot(a, made.first_slot + part - 1) = number;
    cuts(a)[number] = made;
}

/* A block for each slot and group. That of a tile's first slot adds them all to the grid. */
DEVICE void join_parts(const arguments &a) {
    unsigned slot = block_index(a) / group_count(a), group = block_index(a) % group_count(a);
    if (slot >= slots_taken(a) || cuts(a)[tile_of_slot(a, slot)].first_slot != slot)
        return;
    unsigned end = slot + cuts(a)[tile_of_slot(a, slot)].parts - 1;
    tile own = tile_numbered(a, tile_of_slot(a, slot));
    fault ignored;
    for (int i = threadIdx.x; i < GROUP * TILE_CELLS; i += BLOCK_THREADS) {
        index_t cell, member = (index_t)group * GROUP + i / TILE_CELLS;
        if (!find_cell(a, own, i % TILE_CELLS, cell) || member >= (index_t)a.row_length)
            continue;
        cx_int64 position = position_of(a, cell, member, ignored);
        value_t first = target_of(a).load(position);
        double re = first.re, im = first.im;
#pragma unroll 8
        for (unsigned part = slot; part < end; part++) {
            value_t more = slot_cells(a, part, group)[i];
            re += more.re;
            im += more.im;
        }
        target_of(a).store(position, {(real_t)re, (real_t)im});
    }
}
