/* ROUTE_TABLE: a block joins its chunk of updates in shared memory. A slot belongs to the first
 * cell that comes to it, which is most likely a busy one. A cell that finds none in a few tries
 * goes to device memory. Updates are shared out among `width` replicas of each cell, so that they
 * seldom meet in one slot. With one replica, a sum first tries a few slots that belong to its lane:
 * floats are added by compare-and-swap there, which is slow where many lanes meet.
 *
 * If `shift` is set, a chunk is one round, and a block first looks whether it needs its table. */
#pragma once

#include "kernels/backends/gpu/device/updates.cuh"

/* One busy cell that is left out costs more than all the further tries. */
constexpr int TRIES = 3;
/* So many neighbouring cells get neighbouring slots, and reach device memory in one request. */
constexpr unsigned NEIGHBOURS = 8;
constexpr unsigned SCRAMBLER = 0x9E3779B1U;
constexpr int ITEM_PARTS = parts_of<item_t>::count;

/* These come after the common slots. With wide cells there is no room for them. */
constexpr unsigned LANE_SLOTS = claiming || sizeof(index_t) > 4 ? 0 : 256;
constexpr unsigned NO_SLOT = TABLE_SLOTS + LANE_SLOTS;

struct table {
    index_t cells[NO_SLOT];
    item_part_t parts[ITEM_PARTS][NO_SLOT];
};

/* Each update's cell, and for each hash of a cell, one of the updates that have it. */
struct repeat_check {
    index_t cells[TABLE_ROUND];
    unsigned witnesses[TABLE_SLOTS];
    unsigned repeats;
};

/* So few of a block's updates may meet in device memory, even if all blocks' meet in one cell. */
constexpr unsigned HARMLESS_REPEATS = 6;

DEVICE unsigned slot_of_hash(unsigned hash) {
    return hash / (~0U / TABLE_SLOTS + 1);
}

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

DEVICE bool has_or_takes(table &shared, unsigned slot, index_t cell) {
    index_t holder = *(volatile index_t *)&shared.cells[slot];
    if (holder == NO_CELL)
        holder = atomicCAS(&shared.cells[slot], NO_CELL, cell);
    return holder == NO_CELL || holder == cell;
}

DEVICE unsigned find_slot(const arguments &a, table &shared, index_t cell, bool of_lane) {
    if (LANE_SLOTS && of_lane) {
        unsigned home = slot_of_hash(((unsigned)cell + 1) * SCRAMBLER) * LANE_SLOTS / TABLE_SLOTS;
        unsigned slot = TABLE_SLOTS + home / LANES * LANES + this_lane();
        if (has_or_takes(shared, slot, cell))
            return slot;
    }
    bool all_fit = a.key_count * a.row_length * a.width <= TABLE_SLOTS;
    unsigned nth = rows == ROWS_FASTEST ? threadIdx.x / (unsigned)a.row_length : threadIdx.x;
    unsigned within = (unsigned)cell % NEIGHBOURS * a.width + (nth & (a.width - 1));
    unsigned group = (unsigned)cell / NEIGHBOURS, scrambled = group + 1;
    FOR_ITEMS(attempt, TRIES) {
        scrambled *= SCRAMBLER;
        unsigned home = all_fit ? group * NEIGHBOURS * a.width : slot_of_hash(scrambled);
        unsigned slot = (home + within) % TABLE_SLOTS;
        if (has_or_takes(shared, slot, cell))
            return slot;
        scrambled ^= scrambled >> 15;
    }
    return NO_SLOT;
}

template <class Item> DEVICE bool is_outbid(const table &shared, unsigned slot, Item item) {
    if constexpr (claiming)
        return *(const volatile Item *)&shared.parts[0][slot] > item;
    return false;
}

/* Returns the update's cell if the table has no room for it, else NO_CELL. */
DEVICE index_t offer(const arguments &a, table &shared, update mine, bool of_lane) {
    unsigned slot = mine.cell == NO_CELL ? NO_SLOT : find_slot(a, shared, mine.cell, of_lane);
    if (slot == NO_SLOT)
        return mine.cell;
    if (is_outbid(shared, slot, mine.item))
        return NO_CELL;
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

/* Returns whether the warp has an update that still matters. */
DEVICE bool load_round(const arguments &a, const table &shared, bool is_first, index_t first,
                       index_t end, update (&mine)[THREAD_ITEMS], fault &noted) {
    FOR_ITEMS(k, THREAD_ITEMS) {
        mine[k] = load_update(a, first + k * TABLE_THREADS + threadIdx.x, noted);
    }
    /* Where each cell is its own slot, most claims see at once that they have lost. */
    if (claiming && !is_first && a.key_count <= TABLE_SLOTS) {
        bool all_lost = true;
        FOR_ITEMS(k, THREAD_ITEMS) {
            all_lost &= mine[k].cell == NO_CELL || is_outbid(shared, mine[k].cell, mine[k].item);
        }
        if (!ballot(!all_lost))
            return false;
    }
    FOR_ITEMS(k, THREAD_ITEMS) {
        if (first + k * TABLE_THREADS < end)
            mine[k] = join_neighbours(mine[k]);
        else
            mine[k].cell = NO_CELL; /* it is the next block's */
    }
    return true;
}

/* The same for all of a block's threads. A cell whose witness has another goes unnoticed, but a
 * busy cell nearly always has its own. */
DEVICE bool seldom_meet(repeat_check &shared, const update (&mine)[THREAD_ITEMS]) {
    if (threadIdx.x == 0)
        shared.repeats = 0;
    FOR_ITEMS(k, THREAD_ITEMS) {
        unsigned me = k * TABLE_THREADS + threadIdx.x;
        shared.cells[me] = mine[k].cell;
        if (mine[k].cell != NO_CELL)
            atomicExch(&shared.witnesses[slot_of_hash((unsigned)mine[k].cell * SCRAMBLER)], me);
    }
    __syncthreads();
    unsigned repeats = 0;
    FOR_ITEMS(k, THREAD_ITEMS) {
        unsigned me = k * TABLE_THREADS + threadIdx.x;
        unsigned witness = mine[k].cell == NO_CELL
                               ? me
                               : shared.witnesses[slot_of_hash((unsigned)mine[k].cell * SCRAMBLER)];
        repeats += count_lanes(ballot(witness != me && shared.cells[witness] == mine[k].cell));
    }
    if (repeats && this_lane() == 0)
        atomicAdd(&shared.repeats, repeats);
    __syncthreads();
    return shared.repeats <= HARMLESS_REPEATS;
}

DEVICE void empty(table &shared) {
    __syncthreads(); /* a repeat check may still be reading */
    for (int slot = threadIdx.x; slot < (int)NO_SLOT; slot += TABLE_THREADS) {
        shared.cells[slot] = NO_CELL;
        FOR_ITEMS(part, ITEM_PARTS) {
            shared.parts[part][slot] = identity<item_part_t>();
        }
    }
    __syncthreads();
}

/* A cell's slots are neighbours, so they reach memory as one update. */
DEVICE void deposit_table(const arguments &a, table &shared) {
    __syncthreads();
    if (LANE_SLOTS && a.width == 1) {
        if (threadIdx.x < LANE_SLOTS) {
            update mine = join_neighbours(take(shared, TABLE_SLOTS + threadIdx.x));
            deposit(a, update{offer(a, shared, mine, false), mine.item});
        }
        __syncthreads();
    }
    update held[TABLE_SLOTS / TABLE_THREADS];
    FOR_ITEMS(k, TABLE_SLOTS / TABLE_THREADS) {
        held[k] = join_neighbours(take(shared, k * TABLE_THREADS + threadIdx.x));
    }
    deposit_all(a, held);
}

DEVICE void tabulate_updates(const arguments &a) {
    __shared__ union {
        repeat_check check;
        table slots;
    } shared;
    fault noted;
    index_t begin = block_index(a) * (index_t)a.chunk;
    index_t end = at_most(begin + (index_t)a.chunk, (index_t)a.count);
    bool has_table = true;
    for (index_t first = begin; first < end; first += TABLE_ROUND) {
        update mine[THREAD_ITEMS];
        if (!load_round(a, shared.slots, first == begin, first, end, mine, noted))
            continue;
        if (a.shift)
            has_table = !seldom_meet(shared.check, mine);
        if (has_table && first == begin)
            empty(shared.slots);
        bool missed = false;
        FOR_ITEMS(k, THREAD_ITEMS) {
            mine[k].cell = has_table ? offer(a, shared.slots, mine[k], a.width == 1) : mine[k].cell;
            missed |= mine[k].cell != NO_CELL;
        }
        if (first == begin && !await_earlier_stages(a))
            return;
        if (ballot(missed))
            deposit_all(a, mine);
    }
    if (has_table)
        deposit_table(a, shared.slots);
    if constexpr (checking)
        report_among(a, noted.found, begin + threadIdx.x, end);
}
