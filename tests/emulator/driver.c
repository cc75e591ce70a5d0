/* The part of the CUDA driver that the module uses, for two small GPUs that the host plays.
 * streams.c has the rest. */
#include <dlfcn.h>
#include <elf.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "kernels/backends/gpu/vendor.h"
#include "proto/integers.h"
#include "tests/emulator/calls.h"
#include "tests/emulator/threads.h"

// NOLINTBEGIN(misc-unused-parameters,readability-inconsistent-declaration-parameter-name)

enum {
    MEMORY_BYTES = 1 << 30,
    GRAIN = 2 << 20,
    PAGE = 4096,
    CACHE_BYTES = 256 << 10, /* so that small targets have several ranges */
    MULTIPROCESSORS = 2,
    GARBAGE = 0xA5, /* new device memory is not zero */
};

typedef CUresult emulated_result;

static char some_object;

/* clang-format off */
SUCCEEDS(cuInit, unsigned flags)
SUCCEEDS(cuDevicePrimaryCtxRelease, CUdevice device)
SUCCEEDS(cuCtxSetCurrent, CUcontext context)
SUCCEEDS(cuMemSetAccess, CUdeviceptr address, size_t size, const CUmemAccessDesc *how, size_t count)
SUCCEEDS(cuMemUnmap, CUdeviceptr address, size_t size)
GIVES(12040, cuDriverGetVersion, int *out)
GIVES("the emulator failed", cuGetErrorString, CUresult result, const char **out)
GIVES(2, cuDeviceGetCount, int *out)
GIVES(1, cuDeviceCanAccessPeer, int *out, CUdevice device, CUdevice peer)
GIVES(*highest = 0, cuCtxGetStreamPriorityRange, int *out, int *highest)
GIVES(gpu_address_of(host), cuMemHostGetDevicePointer, CUdeviceptr *out, void *host, unsigned flags)
GIVES((*size = 1, address), cuMemGetAddressRange, CUdeviceptr *out, size_t *size, CUdeviceptr address)
GIVES(ordinal, cuDeviceGet, CUdevice *out, int ordinal)
GIVES(((CUuuid){{(char)0xE0, (char)(device ^ ordered("swap", 0))}}), cuDeviceGetUuid_v2, CUuuid *out, CUdevice device)
GIVES((CUcontext)&some_object, cuDevicePrimaryCtxRetain, CUcontext *out, CUdevice device)
GIVES(*total = MEMORY_BYTES, cuMemGetInfo, size_t *out, size_t *total)
GIVES(GRAIN, cuMemGetAllocationGranularity, size_t *out, const CUmemAllocationProp *properties,
      CUmemAllocationGranularity_flags option)
GIVES(dlsym(module, "emulate"), cuModuleGetFunction, CUfunction *out, CUmodule module,
      const char *name)

/* HIP's NVIDIA platform calls these too. */
GIVES((*minor = 0, 9), cuDeviceComputeCapability, int *out, int *minor, CUdevice device)
DOES(cuModuleLoadData(module, image), cuModuleLoadDataEx, CUmodule *module, const void *image,
     unsigned count, CUjit_option *options, void **values)
/* clang-format on */

static CUresult result_of(bool succeeded, CUresult failure) {
    return succeeded ? CUDA_SUCCESS : failure;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
    snprintf(name, (size_t)size, "emulated GPU");
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    const int values[CU_DEVICE_ATTRIBUTE_MAX] = {
        [GPU_MULTIPROCESSORS] = MULTIPROCESSORS,
        [GPU_LANES] = EMULATED_LANES,
        [GPU_CACHE_BYTES] = CACHE_BYTES,
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = ordered("arch", 90) / 10,
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR] = ordered("arch", 90) % 10,
        [CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED] = 1,
        [CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED] =
            ordered("no-export", 0) != 1,
    };
    *value = values[attribute];
    return CUDA_SUCCESS;
}

CUresult cuMemAddressReserve(CUdeviceptr *address, size_t size, size_t alignment, CUdeviceptr near,
                             unsigned long long flags) {
    void *start = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *address = gpu_address_of(start);
    return result_of(start != MAP_FAILED, CUDA_ERROR_OUT_OF_MEMORY);
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t size) {
    return result_of(munmap(gpu_pointer_to(address), size) == 0, CUDA_ERROR_INVALID_VALUE);
}

/* It ends at an inaccessible page, and its first page holds its size. */
CUresult cuMemAlloc(CUdeviceptr *address, size_t size) {
    size_t usable = PAGE + (size_t)round_up((int64_t)size, PAGE);
    CUdeviceptr start;
    if (cuMemAddressReserve(&start, usable + PAGE, 0, 0, 0) != CUDA_SUCCESS ||
        mprotect(gpu_pointer_to(start), usable, PROT_READ | PROT_WRITE) != 0)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *(size_t *)memset(gpu_pointer_to(start), GARBAGE, usable) = usable + PAGE;
    *address = start + usable - size;
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address) {
    CUdeviceptr start = address / PAGE * PAGE - PAGE;
    return cuMemAddressFree(start, *(size_t *)gpu_pointer_to(start));
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *allocation, size_t size,
                     const CUmemAllocationProp *properties, unsigned long long flags) {
    int file = memfd_create("emulated", MFD_CLOEXEC);
    *allocation = (CUmemGenericAllocationHandle)file;
    if (size % GRAIN != 0 || ftruncate(file, (off_t)size) != 0)
        return CUDA_ERROR_OUT_OF_MEMORY;
    void *start = mmap(NULL, size, PROT_WRITE, MAP_SHARED, file, 0);
    return result_of(start != MAP_FAILED && munmap(memset(start, GARBAGE, size), size) == 0,
                     CUDA_ERROR_OUT_OF_MEMORY);
}

CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *allocation, void *descriptor,
                                        CUmemAllocationHandleType type) {
    int file = dup((int)gpu_address_of(descriptor));
    *allocation = (CUmemGenericAllocationHandle)file;
    return result_of(file >= 0, CUDA_ERROR_OPERATING_SYSTEM);
}

CUresult cuMemRelease(CUmemGenericAllocationHandle allocation) {
    return result_of(close((int)allocation) == 0, CUDA_ERROR_INVALID_VALUE);
}

CUresult cuMemMap(CUdeviceptr address, size_t size, size_t offset,
                  CUmemGenericAllocationHandle allocation, unsigned long long flags) {
    void *start = mmap(gpu_pointer_to(address), size, PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_FIXED, (int)allocation, (off_t)offset);
    return result_of(start != MAP_FAILED, CUDA_ERROR_OUT_OF_MEMORY);
}

CUresult cuMemExportToShareableHandle(void *descriptor, CUmemGenericAllocationHandle allocation,
                                      CUmemAllocationHandleType type, unsigned long long flags) {
    if (ordered("no-export", 0) == 2)
        return CUDA_ERROR_NOT_SUPPORTED;
    *(int *)descriptor = dup((int)allocation);
    return result_of(*(int *)descriptor >= 0, CUDA_ERROR_OPERATING_SYSTEM);
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    if (ordered("old-driver", 0))
        return CUDA_ERROR_INVALID_IMAGE;
    const Elf64_Ehdr *header = image;
    ssize_t size = (ssize_t)header->e_shoff + (ssize_t)header->e_shnum * header->e_shentsize;
    char path[] = P_tmpdir "/cxd-module-XXXXXX";
    int file = mkstemp(path);
    *module = write(file, image, (size_t)size) == size ? dlopen(path, RTLD_NOW) : NULL;
    close(file);
    unlink(path);
    return result_of(*module, CUDA_ERROR_INVALID_IMAGE);
}

CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *size, CUmodule module, const char *name) {
    *address = gpu_address_of(dlsym(module, name));
    return result_of(*address, CUDA_ERROR_NOT_FOUND);
}

CUresult cuModuleUnload(CUmodule module) {
    return result_of(dlclose(module) == 0, CUDA_ERROR_INVALID_VALUE);
}

// NOLINTEND(misc-unused-parameters,readability-inconsistent-declaration-parameter-name)
