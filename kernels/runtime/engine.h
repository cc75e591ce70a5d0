/* All that cxd keeps about one device between requests: memory in use, scratch and index plans.
 * Only the event loop's thread touches it. */
#pragma once

#include "kernels/compiler/cache.h"
#include "kernels/runtime/backend.h"
#include "kernels/runtime/plan.h"
#include "kernels/runtime/pool.h"
#include "kernels/runtime/strategy.h"

struct engine {
    struct device *device;
    struct cache *cache; /* that all devices share */
    struct memory memory;
    struct pool scratch;
    struct plans plans;
    enum strategy forced_strategy;
};

/* `memory_cap` of 0 takes the device's own. */
void engine_init(struct engine *engine, struct device *device, struct cache *cache,
                 size_t memory_cap, enum strategy forced_strategy);
/* Releases a buffer that no task uses, and the plans that rest on it. */
void engine_release(struct engine *engine, struct buffer *buffer);
