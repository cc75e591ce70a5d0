/* The rest of HIP on AMD, for a gfx90a and a gfx900, which cxd does not know. Both have 64 lanes.
 * The real hipRTC is tested apart, so kernels are compiled only for the host. */
#include <cuda.h>
#include <string.h>

#include "kernels/backends/gpu/vendor.h"
#include "tests/emulator/calls.h"
#include "tests/emulator/host_compiler.h"

// NOLINTBEGIN(misc-unused-parameters,readability-inconsistent-declaration-parameter-name,readability-non-const-parameter)

#define emulated_result hipError_t

hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int device) {
    snprintf(properties->gcnArchName, sizeof properties->gcnArchName, "%s:xnack-",
             device == 0 ? "gfx90a" : "gfx900");
    if (ordered("arch", 0))
        snprintf(properties->gcnArchName, sizeof properties->gcnArchName, "gfx%d",
                 ordered("arch", 0));
    return hipSuccess;
}

/* From ROCm 7.1 it takes the descriptor, and before that its address. */
hipError_t hipMemImportFromShareableHandle(hipMemGenericAllocationHandle_t *allocation, void *given,
                                           hipMemAllocationHandleType type) {
    bool is_address = gpu_release() < 701;
    if (is_address != ((uintptr_t)given > INT_MAX))
        return hipErrorInvalidValue;
    return (hipError_t)cuMemImportFromShareableHandle(
        (CUmemGenericAllocationHandle *)allocation,
        is_address ? (char *)NULL + *(int *)given : given, 0);
}

/* clang-format off */
GIVES(ordered("hip-release", 603) * 100000, hipRuntimeGetVersion, int *out)
GIVES(4096, hipMemGetAllocationGranularity, size_t *out, const hipMemAllocationProp *properties, hipMemAllocationGranularity_flags option)
SUCCEEDS(hipMemSetAccess, void *address, size_t size, const hipMemAccessDesc *how, size_t count)
SUCCEEDS(hipMemUnmap, void *address, size_t size)
DOES(cuMemCreate((CUmemGenericAllocationHandle *)allocation, size, NULL, 0), hipMemCreate, hipMemGenericAllocationHandle_t *allocation, size_t size, const hipMemAllocationProp *properties, unsigned long long flags)
DOES(cuMemRelease((uintptr_t)allocation), hipMemRelease, hipMemGenericAllocationHandle_t allocation)
DOES(cuMemAddressReserve((CUdeviceptr *)address, size, 0, 0, 0), hipMemAddressReserve, void **address, size_t size, size_t alignment, void *near, unsigned long long flags)
DOES(cuMemAddressFree((uintptr_t)address, size), hipMemAddressFree, void *address, size_t size)
DOES(cuMemMap((uintptr_t)address, size, offset, (uintptr_t)allocation, 0), hipMemMap, void *address, size_t size, size_t offset, hipMemGenericAllocationHandle_t allocation, unsigned long long flags)
DOES(cuMemExportToShareableHandle(descriptor, (uintptr_t)allocation, 0, 0), hipMemExportToShareableHandle, void *descriptor, hipMemGenericAllocationHandle_t allocation, hipMemAllocationHandleType type, unsigned long long flags)
GIVES(ordinal, hipDeviceGet, hipDevice_t *out, int ordinal)
DOES(cuDeviceGetName(name, size, device), hipDeviceGetName, char *name, int size, hipDevice_t device)
DOES(cuDeviceGetUuid_v2((CUuuid *)uuid, device), hipDeviceGetUuid, hipUUID *uuid, hipDevice_t device)
DOES(cuModuleLoadData((CUmodule *)module, image), hipModuleLoadData, hipModule_t *module,
     const void *image)
DOES(hipModuleLoadData(module, image), hipModuleLoadDataEx, hipModule_t *module, const void *image,
     unsigned count, hipJitOption *options, void **values)
DOES(cuModuleUnload((CUmodule)module), hipModuleUnload, hipModule_t module)
DOES(cuModuleGetFunction((CUfunction *)function, (CUmodule)module, name), hipModuleGetFunction,
     hipFunction_t *function, hipModule_t module, const char *name)
DOES(cuModuleGetGlobal((CUdeviceptr *)address, size, (CUmodule)module, name), hipModuleGetGlobal,
     hipDeviceptr_t *address, size_t *size, hipModule_t module, const char *name)
DOES(cuLaunchKernel((CUfunction)function, x, y, z, size_x, size_y, size_z, shared_bytes, (CUstream)stream, arguments, extra),
     hipModuleLaunchKernel, hipFunction_t function, unsigned x, unsigned y, unsigned z,
     unsigned size_x, unsigned size_y, unsigned size_z, unsigned shared_bytes, hipStream_t stream,
     void **arguments, void **extra)

#undef emulated_result
#define emulated_result hiprtcResult

GIVES((hiprtcProgram)source, hiprtcCreateProgram, hiprtcProgram *out, const char *source,
      const char *name, int count, const char **headers, const char **header_names)
SUCCEEDS(hiprtcAddNameExpression, hiprtcProgram program, const char *expression)
SUCCEEDS(hiprtcCompileProgram, hiprtcProgram program, int count, const char **options)
SUCCEEDS(hiprtcDestroyProgram, hiprtcProgram *program)
DOES(!host_compile((const char *)program, size), hiprtcGetCodeSize, hiprtcProgram program, size_t *size)
DOES(!host_take_binary(binary), hiprtcGetCode, hiprtcProgram program, char *binary)
/* clang-format on */
// NOLINTEND(misc-unused-parameters,readability-inconsistent-declaration-parameter-name,readability-non-const-parameter)
