/* One pass of a stable radix sort of keys with their updates' numbers. `counts` holds, for each
 * digit, a count for each tile, and after them all each section's total of each digit. Keys stay
 * in their section. Thread d speaks for digit d. */
#pragma once

static_assert(RADIX == BLOCK_THREADS, "a thread for each digit");
#define OVERLOAD_SORT_KEY(dtype)                  \
    DEVICE sort_key_t sort_key_of(cx_##dtype x) { \
        return (sort_key_t)sort_key_##dtype(x);   \
    }
OVERLOAD_SORT_KEY(int32)
OVERLOAD_SORT_KEY(int64)
OVERLOAD_SORT_KEY(float32)
OVERLOAD_SORT_KEY(float64)

/* With `sorts_values`, the keys are the bits of values, and have no updates. */
DEVICE unsigned digit_of(const arguments &a, sort_key_t key) {
    if constexpr (sorts_values) {
        value_t value;
        memcpy(&value, &key, sizeof value);
        key = sort_key_of(value);
    }
    return (unsigned)(key >> a.shift) & ((1U << a.width) - 1);
}

DEVICE unsigned tile_count(const arguments &a) {
    return ((unsigned)a.count + SORT_TILE - 1) / SORT_TILE;
}

DEVICE unsigned *counts_of_digit(const arguments &a, unsigned digit) {
    return (unsigned *)a.counts + digit * tile_count(a);
}

DEVICE unsigned tiles_of_section(const arguments &a) {
    return (1U << a.section_bits) / SORT_TILE;
}

DEVICE unsigned *totals_of_section(const arguments &a, unsigned section) {
    return counts_of_digit(a, RADIX) + section * RADIX;
}

DEVICE void count_digits(const arguments &a) {
    __shared__ unsigned counts[RADIX];
    counts[threadIdx.x] = 0;
    unsigned first = (unsigned)first_item(a, SORT_ITEMS), count = (unsigned)a.count;
    sort_key_t keys[SORT_ITEMS];
    FOR_ITEMS(k, SORT_ITEMS) {
        keys[k] = ((const sort_key_t *)a.keys)[at_most(first + k * BLOCK_THREADS, count - 1)];
    }
    __syncthreads();
    FOR_ITEMS(k, SORT_ITEMS) {
        if (first + k * BLOCK_THREADS < count)
            atomicAdd(&counts[digit_of(a, keys[k])], 1U);
    }
    __syncthreads();
    if (threadIdx.x < 1U << a.width)
        counts_of_digit(a, threadIdx.x)[block_index(a)] = counts[threadIdx.x];
}

/* A block for each digit of each section turns its counts into those of all earlier tiles. */
DEVICE void scan_digits(const arguments &a) {
    unsigned section = block_index(a) >> a.width, digit = block_index(a) - (section << a.width);
    unsigned passed = section * tiles_of_section(a), *counts = counts_of_digit(a, digit) + passed;
    unsigned tiles = at_most(tile_count(a) - passed, tiles_of_section(a)), sum = 0;
    for (unsigned begin = 0; begin < tiles; begin += BLOCK_THREADS * KEY_ITEMS) {
        unsigned first = begin + threadIdx.x * KEY_ITEMS, mine[KEY_ITEMS], my_sum = 0, round_sum;
        FOR_ITEMS(k, KEY_ITEMS) {
            mine[k] = first + k < tiles ? counts[first + k] : 0;
            my_sum += mine[k];
        }
        unsigned earlier = sum + sum_of_earlier_threads(my_sum, &round_sum);
        FOR_ITEMS(k, KEY_ITEMS) {
            if (first + k < tiles)
                counts[first + k] = earlier;
            earlier += mine[k];
        }
        sum += round_sum;
    }
    if (threadIdx.x == 0)
        totals_of_section(a, section)[digit] = sum;
}

DEVICE lane_mask lanes_with_digit(unsigned digit) {
    lane_mask same = ALL_LANES;
    FOR_ITEMS(bit, RADIX_BITS) {
        bool set = digit & 1U << bit;
        lane_mask votes = ballot(set);
        same &= set ? votes : ~votes;
    }
    return same;
}

/* How many of the warp's earlier keys have this digit. */
DEVICE unsigned rank_in_warp(unsigned digit, unsigned *warp_counts) {
    lane_mask same = lanes_with_digit(digit);
    unsigned through = warp_counts[digit] + count_lanes(same & lanes_through(this_lane()));
    sync_lanes();
    if (this_lane() == highest_lane(same))
        warp_counts[digit] = through;
    sync_lanes();
    return through - 1;
}

/* Where the tile's first key with this thread's digit goes. A lone tile has no counts. */
DEVICE unsigned digit_destination(const arguments &a, unsigned start_in_tile) {
    if (a.blocks == 1)
        return start_in_tile;
    bool exists = threadIdx.x < 1U << a.width;
    unsigned section = block_index(a) * SORT_TILE >> a.section_bits;
    unsigned total = exists ? totals_of_section(a, section)[threadIdx.x] : 0;
    unsigned in_earlier_tiles = exists ? counts_of_digit(a, threadIdx.x)[block_index(a)] : 0;
    return (section << a.section_bits) + sum_of_earlier_threads(total) + in_earlier_tiles;
}

/* Without `items`, a key's update is its own position. */
DEVICE void move_by_digit(const arguments &a) {
    constexpr int warps = BLOCK_THREADS / LANES;
    __shared__ sort_key_t staged_keys[SORT_TILE];
    /* Beside wide keys there is no room for updates, which then take their place afterwards. */
    constexpr bool together = !sorts_values && sizeof(sort_key_t) == sizeof(unsigned);
    __shared__ unsigned staged_updates[together ? SORT_TILE : 1], starts[warps][RADIX],
        destinations[RADIX];
    unsigned warp = threadIdx.x / LANES, count = (unsigned)a.count,
             begin = block_index(a) * SORT_TILE;
    unsigned first = begin + warp * LANES * SORT_ITEMS + this_lane();

    /* Past the end come the greatest keys, which stay last. */
    sort_key_t keys[SORT_ITEMS];
    FOR_ITEMS(k, SORT_ITEMS) {
        unsigned i = first + k * LANES;
        keys[k] = i < count ? ((const sort_key_t *)a.keys)[i] : ~(sort_key_t)0 >> sorts_values;
    }
    FOR_ITEMS(w, warps) {
        starts[w][threadIdx.x] = 0;
    }
    __syncthreads();
    unsigned slots[SORT_ITEMS];
    FOR_ITEMS(k, SORT_ITEMS) {
        slots[k] = rank_in_warp(digit_of(a, keys[k]), starts[warp]);
    }
    __syncthreads();

    unsigned in_digit = 0;
    FOR_ITEMS(w, warps) {
        in_digit += starts[w][threadIdx.x];
    }
    unsigned start = sum_of_earlier_threads(in_digit);
    destinations[threadIdx.x] = digit_destination(a, start) - start;
    FOR_ITEMS(w, warps) {
        unsigned in_warp = starts[w][threadIdx.x];
        starts[w][threadIdx.x] = start;
        start += in_warp;
    }
    __syncthreads();

    FOR_ITEMS(k, SORT_ITEMS) {
        slots[k] += starts[warp][digit_of(a, keys[k])];
        staged_keys[slots[k]] = keys[k];
    }
    unsigned updates[SORT_ITEMS];
    FOR_ITEMS(k, SORT_ITEMS) {
        unsigned i = first + k * LANES;
        updates[k] = !sorts_values && a.items && i < count ? ((const unsigned *)a.items)[i] : i;
    }
    FOR_ITEMS(k, together ? SORT_ITEMS : 0) {
        staged_updates[slots[k]] = updates[k];
    }
    __syncthreads();

    unsigned places[SORT_ITEMS];
    FOR_ITEMS(k, SORT_ITEMS) {
        unsigned slot = k * BLOCK_THREADS + threadIdx.x;
        places[k] = destinations[digit_of(a, staged_keys[slot])] + slot;
        if (begin + slot < count) {
            ((sort_key_t *)a.keys_out)[places[k]] = staged_keys[slot];
            if constexpr (together)
                ((unsigned *)a.items_out)[places[k]] = staged_updates[slot];
        }
    }
    if constexpr (together || sorts_values)
        return;

    __syncthreads();
    FOR_ITEMS(k, SORT_ITEMS) {
        staged_keys[slots[k]] = updates[k];
    }
    __syncthreads();
    FOR_ITEMS(k, SORT_ITEMS) {
        unsigned slot = k * BLOCK_THREADS + threadIdx.x;
        if (begin + slot < count)
            ((unsigned *)a.items_out)[places[k]] = (unsigned)staged_keys[slot];
    }
}
