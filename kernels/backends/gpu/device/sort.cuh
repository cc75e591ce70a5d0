/* A stable radix sort of keys with their updates' numbers, after Onesweep (Adinets and Merrill,
 * 2022). Keys stay in their section. Thread d speaks for digit d.
 *
 * `counts` has, for each pass, how many tiles are taken; and from its next row of RADIX, each
 * section's totals of the digits of each pass. `subtotals` has two rows of status words for each
 * tile, which the passes use in turn. A lone tile has neither. */
#pragma once

#include "kernels/backends/gpu/device/look_back.cuh"

static_assert(RADIX == BLOCK_THREADS, "a thread for each digit");
#define OVERLOAD_SORT_KEY(dtype)                  \
    DEVICE sort_key_t sort_key_of(cx_##dtype x) { \
        return (sort_key_t)sort_key_##dtype(x);   \
    }
OVERLOAD_SORT_KEY(int32)
OVERLOAD_SORT_KEY(int64)
OVERLOAD_SORT_KEY(float32)
OVERLOAD_SORT_KEY(float64)

constexpr int MAX_PASSES = sizeof(sort_key_t);

/* With `sorts_values`, the keys are the bits of values, and have no updates. */
DEVICE unsigned digit_of(const arguments &a, sort_key_t key, int shift) {
    if constexpr (sorts_values) {
        value_t value;
        memcpy(&value, &key, sizeof value);
        return (unsigned)(sort_key_of(value) >> shift) % RADIX;
    }
    return (unsigned)(key >> shift) & ((1U << a.width) - 1);
}

DEVICE unsigned *digit_total(const arguments &a, unsigned position, int pass) {
    return (unsigned *)a.counts + (1 + (position >> a.section_bits) * MAX_PASSES + pass) * RADIX +
           threadIdx.x;
}

/* A block takes a `chunk`, and counts its digits for all the passes, of which there are `shift`. */
DEVICE void list_keys(const arguments &a) {
    __shared__ unsigned counts[MAX_PASSES][RADIX];
    FOR_ITEMS(pass, MAX_PASSES) {
        counts[pass][threadIdx.x] = 0;
    }
    __syncthreads();
    unsigned begin = block_index(a) * (unsigned)a.chunk,
             end = at_most(begin + (unsigned)a.chunk, (unsigned)a.count);
    fault noted;
#pragma unroll 1
    for (unsigned first = begin + threadIdx.x; first < end; first += BLOCK_THREADS * KEY_ITEMS) {
        key_result_t keys[KEY_ITEMS];
        FOR_ITEMS(k, KEY_ITEMS) {
            index_t i = at_most(first + k * BLOCK_THREADS, end - 1);
            keys[k] = key_of(a, (index_t)a.first + i, 0, noted);
        }
        FOR_ITEMS(k, KEY_ITEMS) {
            sort_key_t key;
            if constexpr (sorts_values)
                memcpy(&key, &keys[k], sizeof key);
            else
                key = (sort_key_t)(keys[k] < 0 && a.key_count ? a.key_count : keys[k]);
            if (first + k * BLOCK_THREADS >= end)
                break;
            ((sort_key_t *)a.keys_out)[first + k * BLOCK_THREADS] = key;
            FOR_ITEMS(pass, MAX_PASSES) {
                int shift = pass * (sorts_values ? RADIX_BITS : a.width);
                if (sorts_values || pass < a.shift)
                    atomicAdd(&counts[pass][digit_of(a, key, shift)], 1U);
            }
        }
    }
    report_fault(a, noted);
    __syncthreads();
    FOR_ITEMS(pass, MAX_PASSES) {
        if (a.counts && counts[pass][threadIdx.x])
            atomicAdd(digit_total(a, begin, pass), counts[pass][threadIdx.x]);
    }
}

/* From C++, NVIDIA's compiler makes twice the instructions, and they are most of a pass. */
DEVICE lane_mask lanes_with_digit(unsigned digit) {
    lane_mask same = ALL_LANES;
    FOR_ITEMS(bit, RADIX_BITS) {
#if PTX_ARCH
        asm volatile("{ .reg .pred set; .reg .b32 votes;"
                     "and.b32 votes, %1, %2; setp.ne.u32 set, votes, 0;"
                     "vote.ballot.sync.b32 votes, set, 0xffffffff;"
                     "@!set not.b32 votes, votes; and.b32 %0, %0, votes; }"
                     : "+r"(same)
                     : "r"(digit), "r"(1U << bit));
#else
        bool set = digit & 1U << bit;
        lane_mask votes = ballot(set);
        same &= set ? votes : ~votes;
#endif
    }
    return same;
}

/* How many of the warp's earlier keys have this digit. */
DEVICE unsigned rank_in_warp(unsigned digit, unsigned *warp_counts) {
    lane_mask same = lanes_with_digit(digit);
    unsigned through = warp_counts[digit] + count_lanes(same & lanes_through(this_lane()));
    sync_lanes();
    if (!(same & ~lanes_through(this_lane())))
        warp_counts[digit] = through;
    sync_lanes();
    return through - 1;
}

/* Pass number `chunk`. Without `items`, a key's update is its own position. */
DEVICE void move_by_digit(const arguments &a) {
    constexpr int warps = BLOCK_THREADS / LANES;
    __shared__ sort_key_t staged_keys[SORT_TILE];
    /* Beside wide keys there is no room for updates, which then take their place afterwards. */
    constexpr bool together = !sorts_values && sizeof(sort_key_t) == sizeof(unsigned);
    __shared__ unsigned staged_updates[together ? SORT_TILE : 1], starts[warps][RADIX],
        destinations[RADIX];
    FOR_ITEMS(w, warps) {
        starts[w][threadIdx.x] = 0;
    }
    int pass = (int)a.chunk;
    unsigned tile = take_tile(a, (unsigned *)a.counts + pass), begin = tile * SORT_TILE;
    unsigned warp = threadIdx.x / LANES, first = begin + warp * LANES * SORT_ITEMS + this_lane();
    int left = (int)((unsigned)a.count - first);

    /* Past the end come the greatest keys, which stay last. */
    sort_key_t keys[SORT_ITEMS];
    FOR_ITEMS(k, SORT_ITEMS) {
        keys[k] = k * LANES < left ? ((const sort_key_t *)a.keys + first)[k * LANES]
                                   : ~(sort_key_t)0 >> sorts_values;
    }
    unsigned slots[SORT_ITEMS];
    FOR_ITEMS(k, SORT_ITEMS) {
        unsigned digit = digit_of(a, keys[k], a.shift);
        slots[k] = rank_in_warp(digit, starts[warp]) * RADIX + digit;
#if PTX_ARCH
        asm("" : "+r"(slots[k])); /* or the two keep a register each */
#endif
    }
    __syncthreads();

    unsigned in_digit = 0, before = begin;
    FOR_ITEMS(w, warps) {
        in_digit += starts[w][threadIdx.x];
    }
    bool leads = begin >> a.section_bits << a.section_bits == begin,
         has_status = a.blocks > 1 && threadIdx.x < 1U << a.width;
    unsigned *words = (unsigned *)a.subtotals + tile * RADIX + threadIdx.x;
    tile_status<unsigned, RADIX> status = {words + pass % 2 * a.blocks * RADIX};
    if (has_status && !leads)
        status.give_count(in_digit);
    if (leads)
        before += sum_of_earlier_threads(a.blocks > 1 ? *digit_total(a, begin, pass) : in_digit);
    if (has_status && leads)
        status.give_total(before + in_digit);
    unsigned start = sum_of_earlier_threads(in_digit), next = start;
    FOR_ITEMS(w, warps) {
        unsigned in_warp = starts[w][threadIdx.x];
        starts[w][threadIdx.x] = next;
        next += in_warp;
    }
    __syncthreads();

    FOR_ITEMS(k, SORT_ITEMS) {
        slots[k] = slots[k] / RADIX + starts[warp][slots[k] % RADIX];
        staged_keys[slots[k]] = keys[k];
    }
    unsigned updates[SORT_ITEMS];
    FOR_ITEMS(k, SORT_ITEMS) {
        updates[k] = !sorts_values && a.items && k * LANES < left
                         ? ((const unsigned *)a.items + first)[k * LANES]
                         : first + k * LANES;
    }
    if (has_status && !leads) {
        before = status.total_before();
        status.give_total(before + in_digit);
    }
    if (has_status)
        words[(pass + 1) % 2 * a.blocks * RADIX] = 0;
    destinations[threadIdx.x] = before - start;
    FOR_ITEMS(k, together ? SORT_ITEMS : 0) {
        staged_updates[slots[k]] = updates[k];
    }
    __syncthreads();

    /* Past the end a thread repeats the last key, since a branch would hold back the next loads. */
    unsigned last = (unsigned)a.count - 1 - begin, places[SORT_ITEMS];
    FOR_ITEMS(k, SORT_ITEMS) {
        unsigned slot = at_most(k * BLOCK_THREADS + threadIdx.x, last);
        sort_key_t key = staged_keys[slot];
        places[k] = destinations[digit_of(a, key, a.shift)] + slot;
        ((sort_key_t *)a.keys_out)[places[k]] = key;
        if constexpr (together)
            ((unsigned *)a.items_out)[places[k]] = staged_updates[slot];
    }
    if constexpr (together || sorts_values)
        return;

    __syncthreads();
    FOR_ITEMS(k, SORT_ITEMS) {
        ((unsigned *)staged_keys)[slots[k]] = updates[k];
    }
    __syncthreads();
    FOR_ITEMS(k, SORT_ITEMS) {
        ((unsigned *)a.items_out)[places[k]] =
            ((unsigned *)staged_keys)[at_most(k * BLOCK_THREADS + threadIdx.x, last)];
    }
}
