/* Running totals over the tiles of one launch, by decoupled look-back (Merrill and Garland, 2016).
 * Each tile has a status word, at first 0. It then holds 1 more than the tile's own count, and at
 * last the total through the tile, with the top bit set. One word needs no fence. */
#pragma once

/* Tiles go to blocks in the order in which those start. So a block waits only for ones that are
 * running or done, however the device or the slices of a launch order them. */
DEVICE unsigned take_tile(const arguments &a, unsigned *taken) {
    __shared__ unsigned tile;
    if (threadIdx.x == 0)
        tile = a.blocks > 1 ? atomicAdd(taken, 1U) : 0;
    __syncthreads();
    return tile;
}

/* Tiles' words lie `apart`, and as many before the first as are seen at once must be readable. */
template <class T, int apart> struct tile_status {
    static constexpr T is_total = (T)1 << (8 * sizeof(T) - 1);
    volatile T *own;

    __device__ void give_count(T count) const {
        *own = count + 1;
    }

    __device__ void give_total(T total) const {
        *own = total | is_total;
    }

    /* Not for the first tile, which gives only its total. */
    __device__ T total_before() const {
        T sum = 0;
        for (const volatile T *last = own;;) {
            T seen[LOOK_BACK_TILES];
            FOR_ITEMS(k, LOOK_BACK_TILES) {
                seen[k] = last[-(k + 1) * apart];
            }
            FOR_ITEMS(k, LOOK_BACK_TILES) {
                if (seen[k] >= is_total)
                    return sum + (seen[k] - is_total);
                if (seen[k] == 0)
                    break;
                sum += seen[k] - 1;
                last -= apart;
            }
        }
    }

    /* The same for a whole warp, which sees as many tiles at once as it has lanes. */
    __device__ T total_before_by_warp() const {
        T sum = 0;
        const volatile T *next = own - (this_lane() + 1) * apart;
        for (bool has_met_total = false; !has_met_total;) {
            T seen = *next;
            lane_mask stops = ballot(seen == 0 || seen >= is_total);
            int passed = stops ? highest_lane(stops & -stops) : LANES;
            bool meets_total = this_lane() == passed && seen != 0;
            sum += meets_total ? seen - is_total : this_lane() < passed ? seen - 1 : 0;
            has_met_total = ballot(meets_total);
            next -= passed * apart;
        }
        for (int step = LANES / 2; step > 0; step /= 2)
            sum += shuffle(sum, this_lane() ^ step);
        return sum;
    }
};
