/* Device memory, and the host's and peers' memory as a GPU sees it. */
#include "kernels/backends/gpu/gpu.h"

static bool map_plain(struct mapping *mapping, struct error *error) {
    gpu_address address;
    if (!gpu_check(gpu_allocate(&address, mapping->bytes), "allocate memory", error))
        return false;
    mapping->address = gpu_pointer_to(address);
    return true;
}

bool gpu_map_memory(struct device *device, size_t bytes, struct mapping *mapping,
                    struct error *error) {
    *mapping = (struct mapping){.bytes = bytes, .descriptor = -1};
    if (gpu_enter(gpu_of(device), error) &&
        (gpu_exports(device) ? gpu_map_exportable(gpu_of(device), mapping, error)
                             : map_plain(mapping, error)))
        return true;
    /* Running out of descriptors or addresses is no reason to give up the device. If it is lost,
     * the next launch says so. */
    error->kind = ERROR_NO_MEMORY;
    return false;
}

void gpu_unmap_memory(struct device *device, const struct mapping *mapping) {
    gpu_context_enter(gpu_of(device)->context);
    if (GPU_HAS_VIRTUAL_MEMORY && mapping->descriptor >= 0)
        gpu_unmap_exportable(mapping);
    else
        gpu_free(gpu_address_of(mapping->address));
}

bool gpu_pin_memory(struct device *device, void *host, size_t bytes, struct error *error) {
    if (gpu_enter(gpu_of(device), error) && gpu_check(gpu_pin(host, bytes), "pin memory", error))
        return true;
    error->kind = ERROR_NO_MEMORY;
    return false;
}

void gpu_unpin_memory(struct device *device, void *host) {
    gpu_context_enter(gpu_of(device)->context);
    gpu_unpin(host);
}

bool gpu_reaches(const struct device *device, const struct device *other) {
    int can = 0;
    return gpu_exports(device) && gpu_exports(other) &&
           gpu_can_reach(&can, gpu_of(device)->handle, gpu_of(other)->handle) == GPU_SUCCESS && can;
}
