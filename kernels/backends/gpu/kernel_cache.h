/* The kernels that a device has loaded. Any thread may use them. */
#pragma once

#include <pthread.h>

#include "kernels/backends/gpu/compiler.h"
#include "kernels/backends/gpu/launches.h"
#include "kernels/backends/gpu/vendor.h"

struct kernel_cache {
    pthread_mutex_t lock; /* never held over a call to the driver or the compiler */
    struct loaded_kernel *table;
    struct loaded_kernel *by_use; /* the one used longest ago first */
    struct lease *leases;         /* the oldest first */
    uint64_t clock;
    _Atomic uint64_t unloads; /* after which a function's handle may mean another */
    uint64_t seed;            /* secret, so that no one can aim at another's fingerprint */
};

/* While a lease lasts, no kernel that has been used since it began is unloaded. */
struct lease {
    uint64_t since;
    struct lease *prev, *next;
};

void kernel_cache_init(struct kernel_cache *cache);
void kernel_cache_clear(struct kernel_cache *cache);

void kernel_cache_begin_lease(struct kernel_cache *cache, struct lease *lease);
void kernel_cache_end_lease(struct kernel_cache *cache, struct lease *lease);

/* NULL unless loaded. */
gpu_function kernel_cache_find(struct kernel_cache *cache, const struct launch *launch);
/* Blocks, unless it is loaded already. It may unload others. */
bool kernel_cache_load(struct kernel_cache *cache, struct compiler *compiler,
                       const struct launch *launch, int lanes, struct error *error);
