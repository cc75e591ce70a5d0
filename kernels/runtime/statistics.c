/* Counts coincidences in a sample of keys. */
#include "kernels/runtime/statistics.h"

#include <stdlib.h>

enum {
    SLOT_BITS = 12,
    SLOTS = 1 << SLOT_BITS,
    LOCAL_DISTANCE = 64,
    CHANCE_REPEATS = 3, /* some key of a spread-out sample comes this often */
};
_Static_assert(SLOTS >= 2 * SAMPLE_PAIRS, "probing needs free slots");

struct key_statistics statistics_of(const int64_t sample[SAMPLE_PAIRS][2]) {
    struct {
        uint16_t pair, count;
    } slots[SLOTS] = {0};
    int64_t local = 0, in_runs = 0, distinct = 0, meetings = 0, busiest = CHANCE_REPEATS;
    for (int pair = 0; pair < SAMPLE_PAIRS; pair++) {
        int64_t key = sample[pair][0];
        /* A dropped update costs no memory traffic either. */
        local += key < 0 || llabs(sample[pair][1] - key) <= LOCAL_DISTANCE;
        if (key < 0)
            continue;
        in_runs += sample[pair][1] == key;
        size_t slot = (uint64_t)key * UINT64_C(0x9E3779B97F4A7C15) >> (64 - SLOT_BITS);
        while (slots[slot].count && sample[slots[slot].pair][0] != key)
            slot = (slot + 1) % SLOTS;
        slots[slot].pair = (uint16_t)pair;
        distinct += !slots[slot].count;
        meetings += slots[slot].count++;
        busiest = slots[slot].count > busiest ? slots[slot].count : busiest;
    }
    return (struct key_statistics){
        .known = true,
        .local_share = (double)local / SAMPLE_PAIRS,
        .run_share = (double)in_runs / SAMPLE_PAIRS,
        .busiest_share = (double)(busiest - CHANCE_REPEATS) / SAMPLE_PAIRS,
        .crowded_keys = meetings ? SAMPLE_PAIRS * (SAMPLE_PAIRS - 1) / 2 / meetings : 0,
        .distinct_keys = distinct,
    };
}
