/* Ties a device's memory account, scratch and plans together. */
#include "kernels/runtime/engine.h"

#include "proto/integers.h"

enum { MIN_PIECE_BYTES = 64 << 10, MAX_PIECE_BYTES = 64 << 20, PIECES_IN_THE_CAP = 64 };

void engine_init(struct engine *engine, struct device *device, struct cache *cache,
                 size_t memory_cap, enum strategy forced_strategy) {
    *engine = (struct engine){
        .device = device,
        .cache = cache,
        .memory = {.cap = memory_cap ? memory_cap : device->memory_bytes, .grain = device->grain},
        .forced_strategy = forced_strategy,
    };
    device->traits.forces_strategy =
        forced_strategy != STRATEGY_AUTO && forced_strategy != STRATEGY_BATCH;
    device->traits.piece_bytes = (size_t)power_of_two_at_most(
        greater(MIN_PIECE_BYTES,
                lesser(MAX_PIECE_BYTES, (int64_t)(engine->memory.cap / PIECES_IN_THE_CAP))));
    pool_open(&engine->scratch, &engine->memory, NULL);
}

void engine_release(struct engine *engine, struct buffer *buffer) {
    if (!buffer)
        return;
    plans_forget(&engine->plans, buffer);
    buffer_free(buffer);
}
