/* Finds loaded kernels by their launch's fingerprint. */
#include "kernels/backends/gpu/kernel_cache.h"

#include <stdlib.h>
#include <sys/random.h>
#define HASH_NONFATAL_OOM 1
#include <uthash.h>
#include <utlist.h>

#include "kernels/backends/gpu/generate.h"
#include "kernels/backends/gpu/results.h"

enum { MAX_KERNELS = 1024 };

struct loaded_kernel {
    XXH128_hash_t fingerprint;
    gpu_module module;
    gpu_function function;
    uint64_t last_use;
    struct loaded_kernel *prev, *next;
    UT_hash_handle hh;
};

void kernel_cache_init(struct kernel_cache *cache) {
    *cache = (struct kernel_cache){.lock = PTHREAD_MUTEX_INITIALIZER};
    if (getrandom(&cache->seed, sizeof cache->seed, 0) < 0)
        cache->seed = (uintptr_t)cache;
}

void kernel_cache_begin_lease(struct kernel_cache *cache, struct lease *lease) {
    pthread_mutex_lock(&cache->lock);
    lease->since = ++cache->clock;
    DL_APPEND(cache->leases, lease);
    pthread_mutex_unlock(&cache->lock);
}

void kernel_cache_end_lease(struct kernel_cache *cache, struct lease *lease) {
    pthread_mutex_lock(&cache->lock);
    DL_DELETE(cache->leases, lease);
    pthread_mutex_unlock(&cache->lock);
}

static struct loaded_kernel *use_locked(struct kernel_cache *cache, XXH128_hash_t fingerprint) {
    struct loaded_kernel *kernel;
    HASH_FIND_BYHASHVALUE(hh, cache->table, &fingerprint, sizeof fingerprint,
                          (unsigned)fingerprint.low64, kernel);
    if (kernel) {
        kernel->last_use = cache->clock;
        DL_DELETE(cache->by_use, kernel);
        DL_APPEND(cache->by_use, kernel);
    }
    return kernel;
}

gpu_function kernel_cache_find(struct kernel_cache *cache, const struct launch *launch) {
    XXH128_hash_t fingerprint = launch_fingerprint(launch, cache->seed);
    pthread_mutex_lock(&cache->lock);
    const struct loaded_kernel *kernel = use_locked(cache, fingerprint);
    gpu_function function = kernel ? kernel->function : NULL;
    pthread_mutex_unlock(&cache->lock);
    return function;
}

static bool load_module(struct loaded_kernel *kernel, struct compiler *compiler,
                        const struct launch *launch, int lanes, struct error *error) {
    char *source = or_no_memory(launch_source(launch, lanes), error);
    char *binary = source ? compiler_compile(compiler, source, error) : NULL;
    char entry[64];
    snprintf(entry, sizeof entry, KERNEL_ENTRY_PREFIX "%s",
             kernel_facts[launch->variant.kernel].function);
    bool loaded = binary &&
                  gpu_check(gpu_module_load(&kernel->module, binary), "load a kernel", error) &&
                  gpu_check(gpu_module_function(&kernel->function, kernel->module, entry),
                            "find a kernel", error);
    free(source);
    free(binary);
    /* One kernel that the driver rejects is no reason to give up the device. */
    if (!loaded && error->kind == ERROR_DEVICE)
        error->kind = ERROR_UNSUPPORTED;
    return loaded;
}

static void unload(struct loaded_kernel *kernel) {
    if (kernel->module)
        gpu_module_unload(kernel->module);
    free(kernel);
}

/* Takes the kernel, unless another thread was quicker or the host has no memory. */
static bool insert(struct kernel_cache *cache, struct loaded_kernel *kernel) {
    pthread_mutex_lock(&cache->lock);
    if (!use_locked(cache, kernel->fingerprint))
        HASH_ADD_BYHASHVALUE(hh, cache->table, fingerprint, sizeof kernel->fingerprint,
                             (unsigned)kernel->fingerprint.low64, kernel);
    bool taken = kernel->hh.tbl != NULL;
    if (taken) {
        kernel->last_use = cache->clock;
        DL_APPEND(cache->by_use, kernel);
    }
    pthread_mutex_unlock(&cache->lock);
    return taken;
}

static struct loaded_kernel *take_surplus(struct kernel_cache *cache, unsigned kept) {
    pthread_mutex_lock(&cache->lock);
    struct loaded_kernel *oldest = HASH_COUNT(cache->table) > kept ? cache->by_use : NULL;
    if (oldest && cache->leases && oldest->last_use >= cache->leases->since)
        oldest = NULL;
    if (oldest) {
        DL_DELETE(cache->by_use, oldest);
        HASH_DELETE(hh, cache->table, oldest);
        cache->unloads++;
    }
    pthread_mutex_unlock(&cache->lock);
    return oldest;
}

static void trim(struct kernel_cache *cache, unsigned kept) {
    for (struct loaded_kernel *surplus; (surplus = take_surplus(cache, kept));)
        unload(surplus);
}

void kernel_cache_clear(struct kernel_cache *cache) {
    trim(cache, 0);
}

bool kernel_cache_load(struct kernel_cache *cache, struct compiler *compiler,
                       const struct launch *launch, int lanes, struct error *error) {
    if (kernel_cache_find(cache, launch))
        return true;
    trim(cache, MAX_KERNELS);
    error_set_no_host_memory(error); /* unless loading says otherwise */
    struct loaded_kernel *kernel = calloc(1, sizeof *kernel);
    if (!kernel)
        return false;
    kernel->fingerprint = launch_fingerprint(launch, cache->seed);
    if (!load_module(kernel, compiler, launch, lanes, error) || !insert(cache, kernel))
        unload(kernel);
    return kernel_cache_find(cache, launch) != NULL;
}
