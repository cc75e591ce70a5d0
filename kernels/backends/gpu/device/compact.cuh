/* Keeps the elements that a mask picks, in one pass. `counts` starts with how many tiles are taken,
 * and their status words follow. The target has `key_count` elements. */
#pragma once

#include "kernels/backends/gpu/device/look_back.cuh"

/* What the tiles before this one keep, given what it keeps itself. */
DEVICE index_t kept_before(const arguments &a, unsigned tile, unsigned kept) {
    __shared__ index_t before;
    if (threadIdx.x < LANES) {
        tile_status<index_t, 1> status = {(index_t *)a.counts + MAX_LANES + tile};
        if (tile > 0 && threadIdx.x == 0)
            status.give_count(kept);
        index_t total = tile > 0 ? status.total_before_by_warp() : 0;
        if (threadIdx.x == 0)
            status.give_total((before = total) + kept);
    }
    __syncthreads();
    return before;
}

DEVICE void compact(const arguments &a) {
    unsigned tile = take_tile(a, (unsigned *)a.counts), in_warp = 0, in_tile, ranks[KEY_ITEMS];
    index_t count = (index_t)a.count, room = (index_t)a.key_count;
    index_t begin = (index_t)tile * (BLOCK_THREADS * KEY_ITEMS),
            first = begin + threadIdx.x / LANES * (LANES * KEY_ITEMS) + this_lane();
    fault ignored;
    bool is_kept[KEY_ITEMS];
    FOR_ITEMS(k, KEY_ITEMS) {
        index_t i = first + k * LANES;
        is_kept[k] = key_of(a, at_most(i, count - 1), 0, ignored) & (i < count);
    }
    value_t values[KEY_ITEMS];
    FOR_ITEMS(k, KEY_ITEMS) {
        values[k] = value_of(a, is_kept[k] ? first + k * LANES : begin, 0, ignored);
        lane_mask kept = ballot(is_kept[k]);
        ranks[k] = in_warp + count_lanes(kept & lanes_through(this_lane())) - 1;
        in_warp += count_lanes(kept);
    }
    unsigned in_earlier_warps =
        sum_of_earlier_threads(this_lane() == LANES - 1 ? in_warp : 0, &in_tile);
    index_t before = kept_before(a, tile, in_tile);
    FOR_ITEMS(k, KEY_ITEMS) {
        index_t j = before + (in_earlier_warps + ranks[k]);
        if (is_kept[k] && j < room)
            target_of(a).store(position_of(a, j, 0, ignored), values[k]);
    }
    for (index_t j = before + in_tile + threadIdx.x; tile == a.blocks - 1 && j < room;
         j += BLOCK_THREADS)
        target_of(a).store(position_of(a, j, 0, ignored), {});
}
