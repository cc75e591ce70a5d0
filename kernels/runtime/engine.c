/* Ties a device's memory account, scratch and plans together. */
#include "kernels/runtime/engine.h"

void engine_init(struct engine *engine, struct device *device, size_t memory_cap,
                 enum strategy forced_strategy) {
    *engine = (struct engine){
        .device = device,
        .memory = {.cap = memory_cap ? memory_cap : device->memory_bytes, .grain = device->grain},
        .forced_strategy = forced_strategy,
    };
    pool_open(&engine->scratch, &engine->memory, NULL);
}

void engine_release(struct engine *engine, struct buffer *buffer) {
    if (!buffer)
        return;
    plans_forget(&engine->plans, buffer);
    buffer_free(buffer);
}
