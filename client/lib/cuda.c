/* Declares the driver's functions itself, so that building needs no toolkit. Their names are those
 * of the binary interface, which NVIDIA keeps for ever. */
#include "client/lib/cuda.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>

#include "proto/uuid.h"

enum { OUT_OF_MEMORY = 2, HANDLE_IS_DESCRIPTOR = 1, LOCATION_IS_DEVICE = 1, READ_AND_WRITE = 3 };

struct access {
    int location_type, ordinal, flags;
};

/* Each returns a CUresult. A device is an int; addresses and allocations have 64 bits. */
#define FUNCTIONS(X)                                                                            \
    X(init, cuInit, unsigned flags)                                                             \
    X(describe, cuGetErrorString, int result, const char **text)                                \
    X(count, cuDeviceGetCount, int *count)                                                      \
    X(device, cuDeviceGet, int *device, int ordinal)                                            \
    X(uuid, cuDeviceGetUuid_v2, void *uuid, int device)                                         \
    X(retain, cuDevicePrimaryCtxRetain, void **context, int device)                             \
    X(release, cuDevicePrimaryCtxRelease_v2, int device)                                        \
    X(push, cuCtxPushCurrent_v2, void *context)                                                 \
    X(pop, cuCtxPopCurrent_v2, void **context)                                                  \
    X(synchronize, cuCtxSynchronize, void)                                                      \
    X(download, cuMemcpyDtoH_v2, void *host, const void *address, size_t bytes)                 \
    X(copy, cuMemcpyDtoDAsync_v2, void *to, const void *from, size_t bytes, void *stream)       \
    X(wait, cuStreamSynchronize, void *stream)                                                  \
    X(import, cuMemImportFromShareableHandle, uint64_t *allocation, intptr_t handle, int type)  \
    X(drop, cuMemRelease, uint64_t allocation)                                                  \
    X(reserve, cuMemAddressReserve, void **address, size_t bytes, size_t alignment, void *near, \
      uint64_t flags)                                                                           \
    X(unreserve, cuMemAddressFree, void *address, size_t bytes)                                 \
    X(map, cuMemMap, void *address, size_t bytes, size_t offset, uint64_t allocation,           \
      uint64_t flags)                                                                           \
    X(unmap, cuMemUnmap, void *address, size_t bytes)                                           \
    X(permit, cuMemSetAccess, void *address, size_t bytes, const struct access *list, size_t count)

static struct {
#define X(name, symbol, ...) int (*(name))(__VA_ARGS__);
    FUNCTIONS(X)
#undef X
} driver;
static struct error load_failure;

static bool load_driver(void) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
#define X(name, symbol, ...) &&(driver.name = dlsym(library, #symbol))
    return library FUNCTIONS(X);
#undef X
}

static void load_once(void) {
    if (!load_driver())
        error_set(&load_failure, ERROR_UNSUPPORTED, "this process cannot load the CUDA driver: %s",
                  dlerror());
}

/* Never ERROR_DEVICE, which would say that the daemon has lost its GPU. */
static bool check(int result, const char *doing, struct error *error) {
    if (result == 0)
        return true;
    const char *reason = NULL;
    driver.describe(result, &reason);
    return FAIL(error, result == OUT_OF_MEMORY ? ERROR_NO_MEMORY : ERROR_UNSUPPORTED,
                "this process's CUDA driver could not %s: %s (error %d)", doing,
                reason ? reason : "unknown error", result);
}

static bool start(struct error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    if (load_failure.kind == ERROR_NONE)
        return check(driver.init(0), "start", error);
    *error = load_failure;
    return false;
}

bool cuda_find(struct text uuid, int *ordinal, struct error *error) {
    int count, device;
    if (!start(error) || !check(driver.count(&count), "count the GPUs", error))
        return false;
    for (*ordinal = 0; *ordinal < count; ++*ordinal) {
        char bytes[UUID_BYTES];
        if (!check(driver.device(&device, *ordinal), "find a GPU", error) ||
            !check(driver.uuid(bytes, device), "identify a GPU", error))
            return false;
        if (text_is(uuid, uuid_format(bytes).string))
            return true;
    }
    return FAIL(error, ERROR_UNSUPPORTED,
                "this process cannot see the array's GPU, %s: check CUDA_VISIBLE_DEVICES",
                quote(uuid).string);
}

static bool retain(int ordinal, void **context, struct error *error) {
    int device;
    return start(error) && check(driver.device(&device, ordinal), "find the GPU", error) &&
           check(driver.retain(context, device), "make a context", error);
}

static void release(int ordinal) {
    int device;
    if (driver.device(&device, ordinal) == 0)
        driver.release(device);
}

bool cuda_enter(int ordinal, struct error *error) {
    void *context;
    if (!retain(ordinal, &context, error))
        return false;
    if (check(driver.push(context), "enter its context", error))
        return true;
    release(ordinal);
    return false;
}

static void pop(void) {
    void *context;
    driver.pop(&context);
}

void cuda_leave(int ordinal) {
    pop();
    release(ordinal);
}

bool cuda_download(void *host, const void *device, size_t bytes, struct error *error) {
    return check(driver.download(host, device, bytes), "read a tensor", error);
}

bool cuda_copy(void *to, const void *from, size_t bytes, void *stream, struct error *error) {
    return check(driver.copy(to, from, bytes, stream), "copy a tensor", error);
}

bool cuda_wait(void *stream, struct error *error) {
    return check(driver.wait(stream), "finish a copy", error);
}

static bool map_allocation(int ordinal, uint64_t allocation, size_t bytes, void **address,
                           struct error *error) {
    struct access access = {LOCATION_IS_DEVICE, ordinal, READ_AND_WRITE};
    if (!check(driver.reserve(address, bytes, 0, NULL, 0), "reserve addresses", error))
        return false;
    if (check(driver.map(*address, bytes, 0, allocation, 0), "map the array", error)) {
        if (check(driver.permit(*address, bytes, &access, 1), "open the array", error))
            return true;
        driver.unmap(*address, bytes);
    }
    driver.unreserve(*address, bytes);
    return false;
}

/* The mapping keeps the context retained, and the allocation alive. */
bool cuda_map(int ordinal, int descriptor, size_t bytes, void **address, struct error *error) {
    uint64_t allocation;
    if (!cuda_enter(ordinal, error))
        return false;
    bool mapped = check(driver.import(&allocation, descriptor, HANDLE_IS_DESCRIPTOR),
                        "import the array", error);
    if (mapped) {
        mapped = map_allocation(ordinal, allocation, bytes, address, error);
        driver.drop(allocation);
    }
    pop();
    if (!mapped)
        release(ordinal);
    return mapped;
}

/* Entering fails in a forked child, and once the driver has shut down at exit. */
void cuda_unmap(int ordinal, void *address, size_t bytes) {
    struct error ignored;
    if (!cuda_enter(ordinal, &ignored))
        return;
    driver.synchronize();
    driver.unmap(address, bytes);
    driver.unreserve(address, bytes);
    cuda_leave(ordinal);
    release(ordinal);
}
