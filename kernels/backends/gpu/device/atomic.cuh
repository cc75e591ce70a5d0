/* ROUTE_ATOMIC: updates go straight to device memory. */
#pragma once

#include "kernels/backends/gpu/device/updates.cuh"

DEVICE void deposit_updates(const arguments &a) {
    constexpr int items = DEPOSIT_ITEMS(is_short, claiming);
    index_t first = first_item(a, items);
    fault noted;
    update mine[items];
    FOR_ITEMS(k, items) {
        mine[k] = load_update(a, first + k * BLOCK_THREADS, noted);
    }
    FOR_ITEMS(k, items) {
        mine[k] = join_neighbours(mine[k]);
    }
    if (await_earlier_stages(a))
        deposit_all(a, mine);
    if constexpr (checking)
        report_among(a, noted.found, first, first + items * THREADS);
}
