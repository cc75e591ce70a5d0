/* A GPU as the module's files share it. */
#pragma once

#include "kernels/backends/gpu/kernel_cache.h"
#include "kernels/backends/gpu/library_calls.h"
#include "kernels/backends/gpu/results.h"

struct gpu {
    struct device device;
    gpu_handle handle;
    gpu_context context;
    bool has_dependent_launch;
    struct compiler compiler;
    struct kernel_cache kernels;
    struct work_areas work_areas;
    _Atomic unsigned passes; /* large launches that could go either way */
};

static inline struct gpu *gpu_of(const struct device *device) {
    return (struct gpu *)device;
}

/* Each thread needs this before its first call for the device. */
static inline bool gpu_enter(const struct gpu *gpu, struct error *error) {
    return gpu_check(gpu_context_enter(gpu->context), "enter its context", error);
}

bool gpu_map_memory(struct device *device, size_t bytes, struct mapping *mapping,
                    struct error *error);
void gpu_unmap_memory(struct device *device, const struct mapping *mapping);
bool gpu_pin_memory(struct device *device, void *host, size_t bytes, struct error *error);
void gpu_unpin_memory(struct device *device, void *host);
bool gpu_reaches(const struct device *device, const struct device *other);

enum { USUAL_GRAIN = 2 << 20 };

/* Sets the device's `grain` and `lacks_descriptors`. */
void gpu_choose_memory(struct gpu *gpu, enum virtual_memory setting);

/* The rest is for a device of which this holds, and exists only where it can. */
#define gpu_exports(device) (GPU_HAS_VIRTUAL_MEMORY && device_exports(device))

bool gpu_map_exportable(const struct gpu *gpu, struct mapping *mapping, struct error *error);
bool gpu_adopt_memory(struct device *device, struct mapping *mapping, struct error *error);
void gpu_unmap_exportable(const struct mapping *mapping);
/* Blocks. Lets the GPU read the mapping that holds another's `address`. */
bool gpu_open_peer_memory(const struct gpu *gpu, const char *address, struct error *error);
