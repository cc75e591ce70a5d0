/* Cooperation within a warp and a block. Every lane of the warp must make these calls. */
#pragma once

static_assert(sizeof(lane_mask) * 8 == LANES, "a bit for each lane");

DEVICE int this_lane() {
    return threadIdx.x % LANES;
}

DEVICE lane_mask lanes_through(int lane) {
    return ALL_LANES >> (LANES - 1 - lane);
}

/* The value that lane `source`, taken modulo the lane count, holds. */
template <class T> DEVICE T shuffle(T value, int source) {
    unsigned pieces[(sizeof(T) + 3) / 4] = {};
    memcpy(pieces, &value, sizeof value);
#pragma unroll
    for (unsigned &piece : pieces)
        piece = shuffle_word(piece, source & (LANES - 1));
    memcpy(&value, pieces, sizeof value);
    return value;
}

/* The warp is a sequence of entries, `width` lanes each, cut into runs that start at the entries
 * in `heads`. Joins each lane's value with those above it in its column and run. It takes only as
 * many steps as the longest run needs. */
template <class T, T join(T, T)> DEVICE T scan_runs(T value, lane_mask heads, int width) {
    int lane = this_lane();
    int behind = (lane | (width - 1)) - highest_lane(heads & lanes_through(lane | (width - 1)));
    for (int step = width; ballot(behind >= step); step *= 2) {
        T earlier = shuffle(value, lane - step);
        if (behind >= step)
            value = join(earlier, value);
    }
    return value;
}

/* The sum of `value` over the block's earlier threads. */
template <class T> DEVICE T sum_of_earlier_threads(T value, T *total = nullptr) {
    __shared__ T warp_sums[BLOCK_THREADS / LANES];
    T through = value;
#pragma unroll
    for (int step = 1; step < LANES; step *= 2) {
        T earlier = shuffle(through, this_lane() - step);
        through += this_lane() >= step ? earlier : 0;
    }
    __syncthreads(); /* an earlier call may still be reading */
    if (this_lane() == LANES - 1)
        warp_sums[threadIdx.x / LANES] = through;
    __syncthreads();
    T before = through - value, all = 0;
#pragma unroll
    for (unsigned warp = 0; warp < BLOCK_THREADS / LANES; warp++) {
        before += warp < threadIdx.x / LANES ? warp_sums[warp] : 0;
        all += warp_sums[warp];
    }
    if (total)
        *total = all;
    return before;
}
