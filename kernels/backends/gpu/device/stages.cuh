/* A short scatter in one launch. A block takes a ticket, which gives it a part of one stage: check
 * and then accumulate, or clear, claim and pull. It waits for the blocks of the earlier stages,
 * which have their tickets already. So no block waits for one that has not started. */
#pragma once

#include "kernels/backends/gpu/device/elementwise.cuh"

/* For all of a block's threads. False if an index was out of bounds. */
DEVICE bool await_earlier_stages(const arguments &a) {
    if constexpr (!in_stages)
        return true;
    __shared__ unsigned finished;
    if (threadIdx.x == 0) {
        do
            finished = *(volatile unsigned *)&a.tallies->finished;
        while (finished % STAGE_REFUSED < a.stage_starts[0]);
        if constexpr (claiming)
            __threadfence();
    }
    __syncthreads();
    return finished < STAGE_REFUSED;
}

template <void route(const arguments &)> DEVICE void run_stages(const arguments &launch) {
    __shared__ unsigned ticket;
    if (threadIdx.x == 0)
        ticket = atomicInc(&launch.tallies->tickets, launch.blocks - 1);
    __syncthreads();
    int stage = (ticket >= launch.stage_starts[0]) + (ticket >= launch.stage_starts[1]);
    arguments a = launch;
    a.stage_starts[0] = stage == 2 ? launch.stage_starts[1] : stage ? launch.stage_starts[0] : 0;
    a.first_block = ticket - a.stage_starts[0] - blockIdx.x;
    if (stage == 1) {
        a.row_length = claiming ? 1 : a.row_length;
        route(a);
    } else if constexpr (!claiming) {
        a.count = a.update_count;
        check(a);
    } else if (stage == 0) {
        a.count = a.key_count;
        clear(a);
    } else if (await_earlier_stages(a)) {
        a.count = a.key_count * a.row_length;
        pull(a);
    }
    if (stage > claiming)
        return;
    __syncthreads();
    if (threadIdx.x > 0)
        return;
    if constexpr (claiming)
        __threadfence();
    atomicAdd(&a.tallies->finished, 1U);
}
