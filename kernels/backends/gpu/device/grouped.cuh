/* ROUTE_GROUPED: each tile of updates is put in order of ranges of cells. Then they are deposited
 * range by range, so that the part of the target being updated stays in cache. `counts` has a row
 * for each of the `width` ranges, and one for their end: where the range starts in each tile. */
#pragma once

#include "kernels/backends/gpu/device/updates.cuh"

constexpr int GROUP_ITEMS = GROUP_BYTES_OF_CELLS / sizeof(index_t);
constexpr int GROUP_TILE = BLOCK_THREADS * GROUP_ITEMS;

DEVICE index_t tile_count(const arguments &a) {
    return ((index_t)a.count - 1) / GROUP_TILE + 1;
}

DEVICE unsigned short &start_in_tile(const arguments &a, unsigned range, index_t tile) {
    return ((unsigned short *)a.counts)[range * tile_count(a) + tile];
}

DEVICE void group_updates(const arguments &a) {
    __shared__ item_t staged_items[GROUP_TILE];
    __shared__ index_t staged_cells[GROUP_TILE];
    __shared__ unsigned starts[MAX_RANGES];
    index_t first = first_item(a, GROUP_ITEMS);
    unsigned range = threadIdx.x;

    fault noted;
    update mine[GROUP_ITEMS];
    FOR_ITEMS(k, GROUP_ITEMS) {
        mine[k] = load_update(a, first + k * BLOCK_THREADS, noted);
    }
    starts[range] = 0;
    __syncthreads();
    unsigned ranks[GROUP_ITEMS], in_tile;
    FOR_ITEMS(k, GROUP_ITEMS) {
        if (mine[k].cell != NO_CELL)
            ranks[k] = atomicAdd(&starts[mine[k].cell >> a.shift], 1U);
    }
    __syncthreads();
    unsigned start = starts[range] = sum_of_earlier_threads(starts[range], &in_tile);
    if (range < (unsigned)a.width)
        start_in_tile(a, range, block_index(a)) = start;
    if (range == 0)
        start_in_tile(a, a.width, block_index(a)) = in_tile;
    __syncthreads();

    FOR_ITEMS(k, GROUP_ITEMS) {
        if (mine[k].cell != NO_CELL) {
            unsigned slot = starts[mine[k].cell >> a.shift] + ranks[k];
            staged_cells[slot] = mine[k].cell;
            staged_items[slot] = mine[k].item;
        }
    }
    __syncthreads();
    FOR_ITEMS(k, GROUP_ITEMS) {
        unsigned slot = k * BLOCK_THREADS + threadIdx.x;
        if (slot < in_tile) {
            ((index_t *)a.keys_out)[first + k * BLOCK_THREADS] = staged_cells[slot];
            ((item_t *)a.items_out)[first + k * BLOCK_THREADS] = staged_items[slot];
        }
    }
    report_among(a, noted.found, first, first + GROUP_TILE);
}

/* Memory is quicker to give the target in order than as the updates miss it. So a block asks for
 * its share of it, `first` cells ahead, unless few of them will be updated. */
DEVICE void prefetch_cells(const arguments &a, index_t begin, index_t count) {
    index_t cells = (index_t)(a.key_count * a.row_length);
    if (cells / SPARSEST_PREFETCH > (index_t)a.count)
        return;
    constexpr int step = 64 / sizeof(item_t);
    begin += (index_t)a.first;
    for (index_t n = threadIdx.x * step; n < count && begin + n < cells;
         n += BLOCK_THREADS * step) {
        if constexpr (claiming) {
            prefetch(a.winners + begin + n);
        } else {
            auto *part = target_of(a).first_part(position_of_cell(a, begin + n));
            prefetch(part);
            if constexpr (target_t::is_split)
                prefetch(part + target_of(a).gap);
        }
    }
}

/* A block takes one range of `chunk` tiles, whose updates it numbers through. */
DEVICE void deposit_groups(const arguments &a) {
    __shared__ unsigned firsts[BLOCK_THREADS], offsets[BLOCK_THREADS];
    unsigned parts = a.blocks / a.width, range = block_index(a) / parts;
    index_t part = block_index(a) % parts, first_tile = part * (index_t)a.chunk;
    index_t share = ((index_t)1 << a.shift) / parts + 1;
    prefetch_cells(a, ((index_t)range << a.shift) + part * share, share);

    index_t tile = first_tile + threadIdx.x;
    bool has_tile = threadIdx.x < (unsigned)a.chunk && tile < tile_count(a);
    unsigned start = has_tile ? start_in_tile(a, range, tile) : 0, count;
    unsigned end = has_tile ? start_in_tile(a, range + 1, tile) : 0;
    unsigned before = firsts[threadIdx.x] = sum_of_earlier_threads(end - start, &count);
    offsets[threadIdx.x] = threadIdx.x * GROUP_TILE + start - before;
    __syncthreads();

    for (unsigned first = 0; first < count; first += BLOCK_THREADS * THREAD_ITEMS) {
        update mine[THREAD_ITEMS];
        FOR_ITEMS(k, THREAD_ITEMS) {
            unsigned n = first + k * BLOCK_THREADS + threadIdx.x, safe = at_most(n, count - 1);
            unsigned holder = 0;
            FOR_ITEMS(halving, 8) {
                unsigned later = holder + (BLOCK_THREADS / 2 >> halving);
                holder = firsts[later] <= safe ? later : holder;
            }
            index_t at = first_tile * GROUP_TILE + (offsets[holder] + safe);
            index_t cell = load_once((const index_t *)a.keys + at);
            mine[k] = {n < count ? cell : NO_CELL, load_once((const item_t *)a.items + at)};
        }
        FOR_ITEMS(k, THREAD_ITEMS) {
            deposit(a, join_neighbours(mine[k]));
        }
    }
}
