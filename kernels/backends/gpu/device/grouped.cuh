/* ROUTE_GROUPED: updates are counted and then copied by range of cells, and deposited in that
 * order, so that the part of the target being updated stays in cache. `counts` holds each range's
 * count and then its cursor. */
#pragma once

#include "kernels/backends/gpu/device/updates.cuh"

/* Dropped updates travel with the last range. */
DEVICE unsigned range_of(const arguments &a, index_t cell) {
    return (unsigned)at_most<index_t>(cell >> a.shift, a.width - 1);
}

DEVICE void count_ranges(const arguments &a) {
    __shared__ unsigned counts[MAX_RANGES];
    counts[threadIdx.x] = 0;
    __syncthreads();
    fault noted;
    index_t begin = block_index(a) * (index_t)a.chunk;
    index_t end = at_most(begin + (index_t)a.chunk, (index_t)a.count);
    for (index_t first = begin + threadIdx.x; first < end; first += BLOCK_THREADS * KEY_ITEMS) {
        index_t cells[KEY_ITEMS];
        FOR_ITEMS(k, KEY_ITEMS) {
            cells[k] = load_cell(a, first + k * BLOCK_THREADS, noted);
        }
        FOR_ITEMS(k, KEY_ITEMS) {
            if (first + k * BLOCK_THREADS < end)
                atomicAdd(&counts[range_of(a, cells[k])], 1U);
        }
    }
    __syncthreads();
    if (counts[threadIdx.x])
        atomicAdd((index_t *)a.counts + threadIdx.x, (index_t)counts[threadIdx.x]);
    report_fault(a, noted);
}

/* A tile is put in order in shared memory first, so that it leaves in long runs. */
DEVICE void group_updates(const arguments &a) {
    constexpr int items = GROUP_BYTES_OF_CELLS / sizeof(index_t), tile = BLOCK_THREADS * items;
    __shared__ item_t staged_items[tile];
    __shared__ index_t staged_cells[tile], destinations[MAX_RANGES];
    __shared__ unsigned starts[MAX_RANGES];
    index_t *totals = (index_t *)a.counts, *cursors = totals + MAX_RANGES;
    index_t first = first_item(a, items), count = (index_t)a.count;
    unsigned range = threadIdx.x;

    fault ignored;
    update mine[items];
    FOR_ITEMS(k, items) {
        mine[k] = load_update(a, first + k * BLOCK_THREADS, ignored);
    }
    starts[range] = 0;
    index_t range_start = sum_of_earlier_threads(totals[range]);

    unsigned ranks[items];
    FOR_ITEMS(k, items) {
        if (first + k * BLOCK_THREADS < count)
            ranks[k] = atomicAdd(&starts[range_of(a, mine[k].cell)], 1U);
    }
    __syncthreads();
    unsigned in_range = starts[range], in_tile;
    index_t taken = in_range ? atomicAdd(&cursors[range], (index_t)in_range) : 0;
    unsigned start = sum_of_earlier_threads(in_range, &in_tile);
    starts[range] = start;
    __syncthreads();

    FOR_ITEMS(k, items) {
        if (first + k * BLOCK_THREADS < count) {
            unsigned slot = starts[range_of(a, mine[k].cell)] + ranks[k];
            staged_cells[slot] = mine[k].cell;
            staged_items[slot] = mine[k].item;
        }
    }
    destinations[range] = range_start + taken - start;
    __syncthreads();
    FOR_ITEMS(k, items) {
        unsigned slot = k * BLOCK_THREADS + threadIdx.x;
        if (slot < in_tile) {
            index_t destination = destinations[range_of(a, staged_cells[slot])] + slot;
            ((index_t *)a.keys_out)[destination] = staged_cells[slot];
            ((item_t *)a.items_out)[destination] = staged_items[slot];
        }
    }
}

DEVICE void deposit_groups(const arguments &a) {
    index_t first = first_item(a, THREAD_ITEMS), count = (index_t)a.count;
    update mine[THREAD_ITEMS];
    FOR_ITEMS(k, THREAD_ITEMS) {
        index_t n = first + k * BLOCK_THREADS, safe = at_most(n, count - 1);
        index_t cell = load_once((const index_t *)a.keys + safe);
        mine[k] = {n < count ? cell : NO_CELL, load_once((const item_t *)a.items + safe)};
    }
    FOR_ITEMS(k, THREAD_ITEMS) {
        deposit(a, join_neighbours(mine[k]));
    }
}
