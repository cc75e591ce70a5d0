/* The part of the CUDA driver that a client uses, over the emulator's memfds. It is built against
 * NVIDIA's header, and counts as a fault each call that breaks a rule there. As on a real GPU, the
 * host cannot read device addresses. It sees the emulator's GPUs in the opposite order. */
#include <cuda.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

enum { DEVICES = 2, EXPORTING_DEVICE = 1, MAX_RANGES = 16 };

/* For the tests. `mock_held` counts contexts, handles, ranges and mappings. If `mock_fuse` is N,
 * the Nth call that takes something fails. */
int64_t mock_faults, mock_held, mock_fuse, mock_downloads, mock_downloaded_bytes, mock_copied_bytes;
void *mock_shadow(CUdeviceptr address);

static bool is_started, is_idle;
static int retains[DEVICES];
static _Thread_local int *current;
static struct range {
    CUdeviceptr start;
    size_t bytes;
    char *shadow; /* NULL unless mapped */
    bool is_open;
} ranges[MAX_RANGES];

#define REQUIRE(condition)                   \
    do {                                     \
        if (!is_started || !(condition)) {   \
            mock_faults++;                   \
            return CUDA_ERROR_INVALID_VALUE; \
        }                                    \
    } while (0)

/* REQUIRE, for a call that the fuse may fail. */
#define ATTEMPT(condition)                     \
    do {                                       \
        REQUIRE(condition);                    \
        if (mock_fuse > 0 && --mock_fuse == 0) \
            return CUDA_ERROR_UNKNOWN;         \
    } while (0)

static CUresult hold(int change) {
    mock_held += change;
    return CUDA_SUCCESS;
}

static struct range *range_of(CUdeviceptr address) {
    for (struct range *range = ranges; range < ranges + MAX_RANGES; range++) {
        if (address - range->start < range->bytes)
            return range;
    }
    return NULL;
}

static bool is_whole(const struct range *range, CUdeviceptr address, size_t bytes) {
    return range && range->start == address && range->bytes == bytes;
}

void *mock_shadow(CUdeviceptr address) {
    const struct range *range = range_of(address);
    return range && range->is_open ? range->shadow + (address - range->start) : NULL;
}

CUresult cuInit(unsigned flags) {
    is_started = true;
    ATTEMPT(flags == 0);
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult result, const char **text) {
    *text = result == CUDA_ERROR_UNKNOWN ? "the mock failed" : "a rule was broken";
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    ATTEMPT(count);
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    *count = visible && strcmp(visible, "1") == 0 ? 1 : DEVICES;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    REQUIRE(ordinal >= 0 && ordinal < DEVICES);
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device) {
    ATTEMPT(uuid);
    *uuid = (CUuuid){{(char)0xE0, (char)(DEVICES - 1 - device)}};
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    ATTEMPT(device == EXPORTING_DEVICE);
    retains[device]++;
    *context = (CUcontext)&retains[device];
    return hold(1);
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
    REQUIRE(retains[device] > (current != NULL));
    retains[device]--;
    return hold(-1);
}

CUresult cuCtxPushCurrent(CUcontext context) {
    ATTEMPT(!current && *(int *)context > 0);
    current = (int *)context;
    is_idle = false;
    return hold(1);
}

CUresult cuCtxPopCurrent(CUcontext *context) {
    REQUIRE(current);
    *context = (CUcontext)current;
    current = NULL;
    return hold(-1);
}

CUresult cuCtxSynchronize(void) {
    REQUIRE(current);
    is_idle = true;
    return CUDA_SUCCESS;
}

CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *allocation, void *descriptor,
                                        CUmemAllocationHandleType type) {
    ATTEMPT(current && type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
    int file = dup((int)(intptr_t)descriptor);
    REQUIRE(file >= 0);
    *allocation = (CUmemGenericAllocationHandle)file;
    return hold(1);
}

CUresult cuMemRelease(CUmemGenericAllocationHandle allocation) {
    REQUIRE(close((int)allocation) == 0);
    return hold(-1);
}

CUresult cuMemAddressReserve(CUdeviceptr *address, size_t bytes, size_t alignment, CUdeviceptr near,
                             unsigned long long flags) {
    struct range *range = ranges;
    while (range < ranges + MAX_RANGES && range->bytes)
        range++;
    ATTEMPT(range < ranges + MAX_RANGES && !alignment && !near && !flags);
    *address = (CUdeviceptr)(range - ranges + 1) << 48; /* no address of the host's */
    *range = (struct range){.start = *address, .bytes = bytes};
    return hold(1);
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t bytes) {
    struct range *range = range_of(address);
    REQUIRE(is_whole(range, address, bytes) && !range->shadow);
    range->bytes = 0;
    return hold(-1);
}

CUresult cuMemMap(CUdeviceptr address, size_t bytes, size_t offset,
                  CUmemGenericAllocationHandle allocation, unsigned long long flags) {
    struct range *range = range_of(address);
    struct stat status;
    ATTEMPT(is_whole(range, address, bytes) && !offset && !flags &&
            fstat((int)allocation, &status) == 0 && (size_t)status.st_size == bytes);
    range->shadow = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, (int)allocation, 0);
    REQUIRE(range->shadow != MAP_FAILED);
    return hold(1);
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t bytes, const CUmemAccessDesc *access,
                        size_t count) {
    struct range *range = range_of(address);
    ATTEMPT(is_whole(range, address, bytes) && range->shadow && count == 1 &&
            access->location.type == CU_MEM_LOCATION_TYPE_DEVICE &&
            access->location.id == EXPORTING_DEVICE &&
            access->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    range->is_open = true;
    return CUDA_SUCCESS;
}

/* A kernel may be using memory that is open. */
CUresult cuMemUnmap(CUdeviceptr address, size_t bytes) {
    struct range *range = range_of(address);
    REQUIRE(is_whole(range, address, bytes) && range->shadow && (is_idle || !range->is_open));
    munmap(range->shadow, bytes);
    *range = (struct range){.start = address, .bytes = bytes};
    return hold(-1);
}

CUresult cuMemcpyDtoH(void *host, CUdeviceptr address, size_t bytes) {
    ATTEMPT(current && mock_shadow(address) && range_of(address + bytes - 1) == range_of(address));
    memcpy(host, mock_shadow(address), bytes);
    mock_downloads++;
    mock_downloaded_bytes += (int64_t)bytes;
    return CUDA_SUCCESS;
}
/* It lands only when its stream is awaited, as the latest moment that a real one may. */
static struct copy {
    void *to, *from;
    size_t bytes;
} queued[MAX_RANGES];
static int queued_count;

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    ATTEMPT(current && !stream && queued_count < MAX_RANGES && mock_shadow(to) &&
            mock_shadow(from) && range_of(to + bytes - 1) == range_of(to) &&
            range_of(from + bytes - 1) == range_of(from));
    queued[queued_count++] = (struct copy){mock_shadow(to), mock_shadow(from), bytes};
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
    REQUIRE(current && !stream);
    for (const struct copy *copy = queued; copy < queued + queued_count; copy++) {
        memcpy(copy->to, copy->from, copy->bytes);
        mock_copied_bytes += (int64_t)copy->bytes;
    }
    queued_count = 0;
    return CUDA_SUCCESS;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
