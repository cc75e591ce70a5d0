/* Device memory behind a file descriptor, by the driver's calls for virtual memory. */
#include <fcntl.h>
#include <unistd.h>

#include "kernels/backends/gpu/gpu.h"
#include "proto/integers.h"

#if GPU_HAS_VIRTUAL_MEMORY

/* Exports the allocation too, unless the mapping has a descriptor. */
static bool map_allocation(const struct gpu *gpu, gpu_allocation allocation,
                           struct mapping *mapping, struct error *error) {
    gpu_access access = {.location = gpu_exportable_memory(gpu->handle).location,
                         .flags = GPU_READ_WRITE};
    size_t bytes = mapping->bytes;
    gpu_address address;
    if (!gpu_check(gpu_address_reserve(&address, bytes, 0, 0, 0), "reserve addresses", error))
        return false;
    if (gpu_check(gpu_map(address, bytes, 0, allocation, 0), "map memory", error)) {
        if (gpu_check(gpu_set_access(address, bytes, &access, 1), "open memory", error) &&
            (mapping->descriptor >= 0 ||
             gpu_check(gpu_allocation_export(&mapping->descriptor, allocation), "export memory",
                       error))) {
            fcntl(mapping->descriptor, F_SETFD, FD_CLOEXEC);
            mapping->address = gpu_pointer_to(address);
            return true;
        }
        gpu_unmap(address, bytes);
    }
    gpu_address_free(address, bytes);
    return false;
}

static bool map_and_release(const struct gpu *gpu, gpu_allocation allocation,
                            struct mapping *mapping, struct error *error) {
    bool mapped = map_allocation(gpu, allocation, mapping, error);
    gpu_allocation_release(allocation); /* the mapping keeps it alive */
    return mapped;
}

bool gpu_map_exportable(const struct gpu *gpu, struct mapping *mapping, struct error *error) {
    gpu_allocation_properties properties = gpu_exportable_memory(gpu->handle);
    gpu_allocation allocation;
    return gpu_check(gpu_allocation_create(&allocation, mapping->bytes, &properties, 0),
                     "allocate memory", error) &&
           map_and_release(gpu, allocation, mapping, error);
}

bool gpu_adopt_memory(struct device *device, struct mapping *mapping, struct error *error) {
    gpu_allocation allocation;
    return gpu_enter(gpu_of(device), error) &&
           gpu_check(gpu_allocation_import(&allocation, mapping->descriptor), "import memory",
                     error) &&
           map_and_release(gpu_of(device), allocation, mapping, error);
}

void gpu_unmap_exportable(const struct mapping *mapping) {
    gpu_address address = gpu_address_of(mapping->address);
    gpu_unmap(address, mapping->bytes);
    gpu_address_free(address, mapping->bytes);
    close(mapping->descriptor);
}

bool gpu_open_peer_memory(const struct gpu *gpu, const char *address, struct error *error) {
    gpu_access access = {.location = gpu_exportable_memory(gpu->handle).location,
                         .flags = GPU_READ_WRITE};
    gpu_address start;
    size_t bytes;
    if (gpu_check(gpu_mapping_range(&start, &bytes, gpu_address_of(address)),
                  "find its peer's memory", error) &&
        gpu_check(gpu_set_access(start, bytes, &access, 1), "open its peer's memory", error))
        return true;
    error->kind = ERROR_UNSUPPORTED;
    return false;
}

/* An import is tried too, since arrays would be lost without it. */
static bool can_export(struct gpu *gpu, size_t grain) {
    struct error ignored;
    struct mapping first = {.bytes = grain, .descriptor = -1};
    if (!gpu_map_exportable(gpu, &first, &ignored))
        return false;
    struct mapping second = {.bytes = grain,
                             .descriptor = fcntl(first.descriptor, F_DUPFD_CLOEXEC, 0)};
    bool imported = second.descriptor >= 0 && gpu_adopt_memory(&gpu->device, &second, &ignored);
    if (imported)
        gpu_unmap_exportable(&second);
    else if (second.descriptor >= 0)
        close(second.descriptor);
    gpu_unmap_exportable(&first);
    return imported;
}

void gpu_choose_memory(struct gpu *gpu, enum virtual_memory setting) {
    struct device *device = &gpu->device;
    gpu_allocation_properties exportable = gpu_exportable_memory(gpu->handle);
    size_t grain = 0;
    device->grain = USUAL_GRAIN;
    if (setting == VIRTUAL_MEMORY_OFF)
        device->lacks_descriptors = "virtual_memory is false";
    else if (!gpu_offers_export(gpu->handle) || gpu_grain(&grain, &exportable) != GPU_SUCCESS ||
             !grain)
        device->lacks_descriptors = "its driver has no virtual memory to export";
    else if (setting == VIRTUAL_MEMORY_AUTO && !GPU_TRUSTS_VIRTUAL_MEMORY)
        device->lacks_descriptors = "on AMD that needs virtual_memory = true";
    else if (!can_export(gpu, grain = (size_t)round_up(USUAL_GRAIN, (int64_t)grain)))
        device->lacks_descriptors = "its driver failed to export and import virtual memory";
    else
        device->grain = grain;
}

#else

void gpu_choose_memory(struct gpu *gpu, enum virtual_memory setting) {
    (void)setting;
    gpu->device.grain = USUAL_GRAIN;
    gpu->device.lacks_descriptors = "HIP's NVIDIA platform has no virtual memory";
}

#endif
