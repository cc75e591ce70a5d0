/* ROUTE_TABLE: a block joins its chunk of updates in shared memory. A slot belongs to the first
 * cell that comes to it, which is most likely a busy one. A cell that finds none in a few tries
 * goes to device memory. Updates are shared out among `width` replicas of each cell, so that they
 * seldom meet in one slot. */
#pragma once

#include "kernels/device/updates.cuh"

/* One busy cell that is left out costs more than all the further tries. */
constexpr int TRIES = 3;
/* So many neighbouring cells get neighbouring slots, and reach device memory in one request. */
constexpr unsigned NEIGHBOURS = 8;
constexpr int ITEM_PARTS = parts_of<item_t>::count;

struct table {
    index_t cells[TABLE_SLOTS];
    item_part_t parts[ITEM_PARTS][TABLE_SLOTS];
};

template <class T> DEVICE T identity() {
    if constexpr (claiming)
        return 0;
    else if constexpr (sizeof(T) == 1)
        return neutral_bool;
    else if constexpr (joining == JOINING_ADD)
        return -(T)0; /* adding +0 would lose the sign of a zero */
    else
        return (T)((1ULL << (8 * sizeof(T) - 1)) - (joining == JOINING_MINIMUM));
}

/* The slot that the cell has or takes, or TABLE_SLOTS. */
DEVICE unsigned find_slot(const arguments &a, table &shared, index_t cell) {
    bool all_fit = a.key_count * a.row_length * a.width <= TABLE_SLOTS;
    unsigned nth = rows == ROWS_FASTEST ? threadIdx.x / (unsigned)a.row_length : threadIdx.x;
    unsigned within = (unsigned)cell % NEIGHBOURS * a.width + (nth & (a.width - 1));
    unsigned group = (unsigned)cell / NEIGHBOURS, scrambled = group + 1;
    FOR_ITEMS(attempt, TRIES) {
        scrambled *= 0x9E3779B1U;
        unsigned home =
            all_fit ? group * NEIGHBOURS * a.width : scrambled / (~0U / TABLE_SLOTS + 1);
        unsigned slot = (home + within) % TABLE_SLOTS;
        index_t holder = *(volatile index_t *)&shared.cells[slot];
        if (holder == NO_CELL)
            holder = atomicCAS(&shared.cells[slot], NO_CELL, cell);
        if (holder == NO_CELL || holder == cell)
            return slot;
        scrambled ^= scrambled >> 15;
    }
    return TABLE_SLOTS;
}

/* Returns the update's cell if the table has no room for it, else NO_CELL. */
DEVICE index_t offer(const arguments &a, table &shared, update mine) {
    unsigned slot = mine.cell == NO_CELL ? TABLE_SLOTS : find_slot(a, shared, mine.cell);
    if (slot == TABLE_SLOTS)
        return mine.cell;
    item_part_t parts[ITEM_PARTS];
    memcpy(parts, &mine.item, sizeof parts);
    FOR_ITEMS(part, ITEM_PARTS) {
        join_atomically(&shared.parts[part][slot], parts[part]);
    }
    return NO_CELL;
}

DEVICE update take(const table &shared, int slot) {
    item_part_t parts[ITEM_PARTS];
    FOR_ITEMS(part, ITEM_PARTS) {
        parts[part] = shared.parts[part][slot];
    }
    update taken = {shared.cells[slot]};
    memcpy(&taken.item, parts, sizeof parts);
    return taken;
}

DEVICE void tabulate_updates(const arguments &a) {
    __shared__ table shared;
    for (int slot = threadIdx.x; slot < TABLE_SLOTS; slot += TABLE_THREADS) {
        shared.cells[slot] = NO_CELL;
        FOR_ITEMS(part, ITEM_PARTS) {
            shared.parts[part][slot] = identity<item_part_t>();
        }
    }
    __syncthreads();

    fault noted;
    index_t begin = blockIdx.x * (index_t)a.chunk;
    index_t end = at_most(begin + (index_t)a.chunk, (index_t)a.count);
    for (index_t first = begin; first < end; first += TABLE_THREADS * THREAD_ITEMS) {
        update mine[THREAD_ITEMS];
        FOR_ITEMS(k, THREAD_ITEMS) {
            mine[k] = load_update(a, first + k * TABLE_THREADS + threadIdx.x, noted);
        }
        bool missed = false;
        FOR_ITEMS(k, THREAD_ITEMS) {
            if (first + k * TABLE_THREADS >= end) {
                mine[k].cell = NO_CELL; /* it is the next block's */
                continue;
            }
            mine[k] = join_neighbours(mine[k]);
            mine[k].cell = offer(a, shared, mine[k]);
            missed |= mine[k].cell != NO_CELL;
        }
        if (ballot(missed))
            deposit_all(a, mine);
    }
    __syncthreads();

    /* A cell's slots are neighbours, so they reach memory as one update. */
    update held[TABLE_SLOTS / TABLE_THREADS];
    FOR_ITEMS(k, TABLE_SLOTS / TABLE_THREADS) {
        held[k] = join_neighbours(take(shared, k * TABLE_THREADS + threadIdx.x));
    }
    deposit_all(a, held);
    if constexpr (claiming)
        report_fault(a, noted);
}
