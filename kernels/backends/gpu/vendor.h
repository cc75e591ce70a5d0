/* The one place that names a vendor's driver and run-time compiler: CUDA's, or with GPU_HIP, HIP's.
 * HIP is for AMD's cards. Built for its NVIDIA platform, it serves only to test that code. */
#pragma once

#include <stdio.h>
#include <string.h>

#include "kernels/runtime/backend.h"

#ifdef GPU_HIP
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>
#define PER_VENDOR(cuda, hip) hip
#else
#include <cuda.h>
#include <nvrtc.h>
#define PER_VENDOR(cuda, hip) cuda
#endif

/* What differs only in its spelling. */

#define GPU_PREFIX PER_VENDOR("cuda", "hip")
#define GPU_SUCCESS PER_VENDOR(CUDA_SUCCESS, hipSuccess)
#define GPU_NOT_READY PER_VENDOR(CUDA_ERROR_NOT_READY, hipErrorNotReady)
#define GPU_OUT_OF_MEMORY PER_VENDOR(CUDA_ERROR_OUT_OF_MEMORY, hipErrorOutOfMemory)
#define GPU_MAX_BLOCKS(threads) PER_VENDOR(INT32_MAX, (UINT32_MAX / (threads)))
#define GPU_DENSE_TRANSFORMS PER_VENDOR(false, true)
#define GPU_HAS_BLAS PER_VENDOR(true, false)

typedef PER_VENDOR(CUresult, hipError_t) gpu_result;
typedef PER_VENDOR(CUdevice, hipDevice_t) gpu_handle;
typedef PER_VENDOR(CUuuid, hipUUID) gpu_uuid;
typedef PER_VENDOR(CUdeviceptr, void *) gpu_address;
typedef PER_VENDOR(CUstream, hipStream_t) gpu_stream;
typedef PER_VENDOR(CUevent, hipEvent_t) gpu_event;
typedef PER_VENDOR(CUgraph, hipGraph_t) gpu_capture;
typedef PER_VENDOR(CUgraphExec, hipGraphExec_t) gpu_graph;
typedef PER_VENDOR(CUmodule, hipModule_t) gpu_module;
typedef PER_VENDOR(CUfunction, hipFunction_t) gpu_function;

#define gpu_device_get PER_VENDOR(cuDeviceGet, hipDeviceGet)
#define gpu_device_name PER_VENDOR(cuDeviceGetName, hipDeviceGetName)
#define GPU_MULTIPROCESSORS \
    PER_VENDOR(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, hipDeviceAttributeMultiprocessorCount)
#define GPU_LANES PER_VENDOR(CU_DEVICE_ATTRIBUTE_WARP_SIZE, hipDeviceAttributeWarpSize)
#define GPU_CACHE_BYTES PER_VENDOR(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, hipDeviceAttributeL2CacheSize)

#define gpu_memory_info PER_VENDOR(cuMemGetInfo, hipMemGetInfo)
#define gpu_allocate PER_VENDOR(cuMemAlloc, hipMalloc)
#define gpu_free PER_VENDOR(cuMemFree, hipFree)
#define gpu_allocate_pinned(pointer, bytes)                               \
    PER_VENDOR(cuMemHostAlloc(pointer, bytes, CU_MEMHOSTALLOC_DEVICEMAP), \
               hipHostMalloc(pointer, bytes, hipHostMallocMapped | hipHostMallocCoherent))
#define gpu_free_pinned PER_VENDOR(cuMemFreeHost, hipHostFree)
#define gpu_pin(host, bytes)                                                                  \
    PER_VENDOR(cuMemHostRegister(host, bytes,                                                 \
                                 CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP), \
               hipHostRegister(host, bytes, hipHostRegisterPortable | hipHostRegisterMapped))
#define gpu_unpin PER_VENDOR(cuMemHostUnregister, hipHostUnregister)
#define gpu_address_of_pinned(address, host)                \
    PER_VENDOR(cuMemHostGetDevicePointer(address, host, 0), \
               hipHostGetDevicePointer(address, host, 0))
#define gpu_can_reach PER_VENDOR(cuDeviceCanAccessPeer, hipDeviceCanAccessPeer)
#define gpu_mapping_range PER_VENDOR(cuMemGetAddressRange, hipMemGetAddressRange)
#define gpu_grain(bytes, properties)                                                        \
    PER_VENDOR(                                                                             \
        cuMemGetAllocationGranularity(bytes, properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM), \
        hipMemGetAllocationGranularity(bytes, properties, hipMemAllocationGranularityRecommended))
#define gpu_allocation_create PER_VENDOR(cuMemCreate, hipMemCreate)
#define gpu_allocation_release PER_VENDOR(cuMemRelease, hipMemRelease)
#define gpu_allocation_export(descriptor, allocation)                                     \
    PER_VENDOR(cuMemExportToShareableHandle(descriptor, allocation,                       \
                                            CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0), \
               hipMemExportToShareableHandle(descriptor, allocation,                      \
                                             hipMemHandleTypePosixFileDescriptor, 0))
#define gpu_address_reserve PER_VENDOR(cuMemAddressReserve, hipMemAddressReserve)
#define gpu_address_free PER_VENDOR(cuMemAddressFree, hipMemAddressFree)
#define gpu_map PER_VENDOR(cuMemMap, hipMemMap)
#define gpu_unmap PER_VENDOR(cuMemUnmap, hipMemUnmap)
#define gpu_set_access PER_VENDOR(cuMemSetAccess, hipMemSetAccess)
#define GPU_READ_WRITE \
    PER_VENDOR(CU_MEM_ACCESS_FLAGS_PROT_READWRITE, hipMemAccessFlagsProtReadWrite)

#define gpu_priority_range PER_VENDOR(cuCtxGetStreamPriorityRange, hipDeviceGetStreamPriorityRange)
#define gpu_stream_create(stream, priority)                                          \
    PER_VENDOR(cuStreamCreateWithPriority(stream, CU_STREAM_NON_BLOCKING, priority), \
               hipStreamCreateWithPriority(stream, hipStreamNonBlocking, priority))
#define gpu_stream_destroy PER_VENDOR(cuStreamDestroy, hipStreamDestroy)
#define gpu_stream_query PER_VENDOR(cuStreamQuery, hipStreamQuery)
#define gpu_sleeping_event_create(event)                                               \
    PER_VENDOR(cuEventCreate(event, CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING), \
               hipEventCreateWithFlags(event, hipEventBlockingSync | hipEventDisableTiming))
#define gpu_timing_event_create(event)                 \
    PER_VENDOR(cuEventCreate(event, CU_EVENT_DEFAULT), \
               hipEventCreateWithFlags(event, hipEventDefault))
#define gpu_polled_event_create(event)                        \
    PER_VENDOR(cuEventCreate(event, CU_EVENT_DISABLE_TIMING), \
               hipEventCreateWithFlags(event, hipEventDisableTiming))
#define gpu_event_query PER_VENDOR(cuEventQuery, hipEventQuery)
#define gpu_capture_begin(stream)                                            \
    PER_VENDOR(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED), \
               hipStreamBeginCapture(stream, hipStreamCaptureModeRelaxed))
#define gpu_capture_end PER_VENDOR(cuStreamEndCapture, hipStreamEndCapture)
#define gpu_capture_destroy PER_VENDOR(cuGraphDestroy, hipGraphDestroy)
#define gpu_graph_create(graph, capture)                       \
    PER_VENDOR(cuGraphInstantiateWithFlags(graph, capture, 0), \
               hipGraphInstantiateWithFlags(graph, capture, 0))
#define gpu_graph_launch PER_VENDOR(cuGraphLaunch, hipGraphLaunch)
#define gpu_graph_destroy PER_VENDOR(cuGraphExecDestroy, hipGraphExecDestroy)
#define gpu_event_milliseconds PER_VENDOR(cuEventElapsedTime, hipEventElapsedTime)
#define gpu_event_destroy PER_VENDOR(cuEventDestroy, hipEventDestroy)
#define gpu_event_record PER_VENDOR(cuEventRecord, hipEventRecord)
#define gpu_event_wait PER_VENDOR(cuEventSynchronize, hipEventSynchronize)
#define gpu_fill PER_VENDOR(cuMemsetD8Async, hipMemsetAsync)

#define gpu_module_load PER_VENDOR(cuModuleLoadData, hipModuleLoadData)
#define gpu_module_unload PER_VENDOR(cuModuleUnload, hipModuleUnload)
#define gpu_module_function PER_VENDOR(cuModuleGetFunction, hipModuleGetFunction)

#define RTC_SUCCESS PER_VENDOR(NVRTC_SUCCESS, HIPRTC_SUCCESS)
typedef PER_VENDOR(nvrtcProgram, hiprtcProgram) rtc_program;
#define rtc_create PER_VENDOR(nvrtcCreateProgram, hiprtcCreateProgram)
#define rtc_destroy PER_VENDOR(nvrtcDestroyProgram, hiprtcDestroyProgram)
#define rtc_compile PER_VENDOR(nvrtcCompileProgram, hiprtcCompileProgram)
#define rtc_log_size PER_VENDOR(nvrtcGetProgramLogSize, hiprtcGetProgramLogSize)
#define rtc_log PER_VENDOR(nvrtcGetProgramLog, hiprtcGetProgramLog)
#define rtc_binary_size PER_VENDOR(nvrtcGetCUBINSize, hiprtcGetCodeSize)
#define rtc_binary PER_VENDOR(nvrtcGetCUBIN, hiprtcGetCode)

#ifndef GPU_HIP

/* Once the host has seen a kernel's last store, copies and other streams see its earlier ones. */
#define GPU_HAS_COMPLETION_FLAG true
#define GPU_HAS_VIRTUAL_MEMORY 1
#define GPU_TRUSTS_VIRTUAL_MEMORY true

typedef CUcontext gpu_context;
typedef CUmemGenericAllocationHandle gpu_allocation;
typedef CUmemAllocationProp gpu_allocation_properties;
typedef CUmemAccessDesc gpu_access;

#define gpu_init cuInit
#define gpu_describe_result cuGetErrorString
#define gpu_device_count cuDeviceGetCount
#define gpu_device_uuid cuDeviceGetUuid_v2 /* which tells a card's MIG instances apart */
#define gpu_device_attribute cuDeviceGetAttribute
#define gpu_context_retain cuDevicePrimaryCtxRetain
#define gpu_context_release cuDevicePrimaryCtxRelease
#define gpu_context_enter cuCtxSetCurrent

#define gpu_allocation_import(allocation, descriptor)                      \
    cuMemImportFromShareableHandle(allocation, gpu_pointer_to(descriptor), \
                                   CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR)

#define gpu_upload cuMemcpyHtoDAsync
#define gpu_download cuMemcpyDtoHAsync
#define gpu_copy_from_peer cuMemcpyPeerAsync

#define rtc_version nvrtcVersion

/* With programmatic dependent launch, a kernel may start while the one before it ends, and waits in
 * await_earlier_kernel. */
static inline gpu_result gpu_launch(gpu_function function, unsigned blocks, unsigned threads,
                                    gpu_stream stream, void **arguments, bool is_dependent) {
    CUlaunchAttribute attribute = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                   .value.programmaticStreamSerializationAllowed = 1};
    CUlaunchConfig config = {blocks, 1, 1, threads, 1, 1, 0, stream, &attribute, is_dependent};
    return cuLaunchKernelEx(&config, function, arguments, NULL);
}

static inline bool gpu_has_dependent_launch(const char *architecture) {
    return strverscmp(architecture, "sm_90") >= 0;
}

/* Some vGPUs lack the first, and WSL2 the second. */
static inline bool gpu_offers_export(gpu_handle handle) {
    int maps = 0, exports = 0;
    cuDeviceGetAttribute(&maps, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, handle);
    cuDeviceGetAttribute(&exports, CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED,
                         handle);
    return maps && exports;
}

static inline gpu_allocation_properties gpu_exportable_memory(gpu_handle handle) {
    return (gpu_allocation_properties){
        .type = CU_MEM_ALLOCATION_TYPE_PINNED,
        .requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
        .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = handle},
    };
}

static inline gpu_result gpu_architecture(gpu_handle handle, char *name, size_t size) {
    int major = 0, minor = 0;
    gpu_result result =
        cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, handle);
    if (result == GPU_SUCCESS)
        result = cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, handle);
    snprintf(name, size, "sm_%d%d", major, minor);
    return result;
}

#else /* GPU_HIP */

/* AMD's copy engines may pass by the cache, which only a kernel's end writes back. */
#define GPU_HAS_COMPLETION_FLAG false

typedef int gpu_context; /* HIP has only a thread's current device. This is 1 + its number. */

#define gpu_init(flags) hipSuccess /* the first call does it */
#define gpu_describe_result(result, reason) (*(reason) = hipGetErrorString(result))
#define gpu_device_uuid hipDeviceGetUuid
#define gpu_device_attribute(value, attribute, handle) \
    hipDeviceGetAttribute(value, (hipDeviceAttribute_t)(attribute), handle)
#define gpu_context_retain(context, handle) (*(context) = (handle) + 1, hipSuccess)
#define gpu_context_release(handle) (void)(handle)
#define gpu_context_enter(context) hipSetDevice((context)-1)

#define gpu_upload(address, host, bytes, stream) \
    hipMemcpyAsync(address, host, bytes, hipMemcpyHostToDevice, stream)
#define gpu_download(host, address, bytes, stream) \
    hipMemcpyAsync(host, address, bytes, hipMemcpyDeviceToHost, stream)
#define gpu_copy_from_peer(target, context, source, source_context, bytes, stream) \
    hipMemcpyPeerAsync(target, (context)-1, source, (source_context)-1, bytes, stream)

#define gpu_launch(function, blocks, threads, stream, arguments, is_dependent) \
    hipModuleLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, stream, arguments, NULL)
#define gpu_has_dependent_launch(architecture) false

static inline gpu_result gpu_device_count(int *count) {
    *count = 0;
    gpu_result result = hipGetDeviceCount(count);
    return result == hipErrorNoDevice ? GPU_SUCCESS : result;
}

#ifdef __HIP_PLATFORM_NVIDIA__

#define GPU_HAS_VIRTUAL_MEMORY 0
#define rtc_version hiprtcVersion
/* ROCm 5.2 has these for AMD alone. */
#define hipStreamCaptureModeRelaxed cudaStreamCaptureModeRelaxed
#define hipStreamBeginCapture(...) hipCUDAErrorTohipError(cudaStreamBeginCapture(__VA_ARGS__))
#define hipStreamEndCapture(...) hipCUDAErrorTohipError(cudaStreamEndCapture(__VA_ARGS__))
#define hipGraphDestroy cudaGraphDestroy
#define hipGraphInstantiateWithFlags(...) \
    hipCUDAErrorTohipError(cudaGraphInstantiateWithFlags(__VA_ARGS__))
#define hipGraphLaunch(...) hipCUDAErrorTohipError(cudaGraphLaunch(__VA_ARGS__))
#define hipGraphExecDestroy cudaGraphExecDestroy

static inline gpu_result gpu_architecture(gpu_handle handle, char *name, size_t size) {
    int major = 0, minor = 0;
    gpu_result result = hipDeviceComputeCapability(&major, &minor, handle);
    snprintf(name, size, "sm_%d%d", major, minor);
    return result;
}

#else /* AMD */

#include <amd_comgr.h>

#define GPU_CHIP_PREFIX "gfx"
/* HIP reports no GPU alike where it is missing and where the user may not open it. */
#define GPU_DRIVER_FILE "/dev/kfd"
#define GPU_HAS_VIRTUAL_MEMORY 1
/* ROCm/hip#3781 and ROCm/rocm-systems#11693 report faults in it. */
#define GPU_TRUSTS_VIRTUAL_MEMORY false
#define RTC_NAME "hipRTC on comgr"
#define RTC_PROBE "hiprtc-probe"
#define RTC_ADVICE(architecture) "a later ROCm"
/* A fused multiply-add would round differently from NumPy. The atomics are unsafe only on memory
 * that the host shares. */
#define RTC_OPTIONS "-std=c++17", "-O3", "-ffp-contract=off", "-munsafe-fp-atomics", "-w"

typedef hipMemGenericAllocationHandle_t gpu_allocation;
typedef hipMemAllocationProp gpu_allocation_properties;
typedef hipMemAccessDesc gpu_access;

/* Before ROCm 7.1 it takes the descriptor's address. */
#define gpu_allocation_import(allocation, descriptor)                                          \
    hipMemImportFromShareableHandle(                                                           \
        allocation, gpu_release() < 701 ? (void *)&(descriptor) : (char *)NULL + (descriptor), \
        hipMemHandleTypePosixFileDescriptor)

static inline gpu_allocation_properties gpu_exportable_memory(gpu_handle handle) {
    return (gpu_allocation_properties){
        .type = hipMemAllocationTypePinned,
        .requestedHandleType = hipMemHandleTypePosixFileDescriptor,
        .location = {.type = hipMemLocationTypeDevice, .id = handle},
    };
}

/* Of the libraries that are loaded, which need not be those of the headers: 603 for 6.3. */
static inline int gpu_release(void) {
    int version = 0;
    hipRuntimeGetVersion(&version);
    return version / 100000;
}

/* Earlier releases declare the calls, but do not carry them out. */
#define gpu_offers_export(handle) (gpu_release() >= 600)

static inline void gpu_name_driver(char *name, size_t size) {
    snprintf(name, size, "HIP %d.%d", gpu_release() / 100, gpu_release() % 100);
}

/* Code for "gfx90a" runs whatever follows that in "gfx90a:sramecc+:xnack-". */
static inline gpu_result gpu_architecture(gpu_handle handle, char *name, size_t size) {
    hipDeviceProp_t properties = {0};
    gpu_result result = hipGetDeviceProperties(&properties, handle);
    snprintf(name, size, "%.*s", (int)strcspn(properties.gcnArchName, ":"), properties.gcnArchName);
    return result;
}

/* hipRTC gives one version for all releases. The library under it does not. */
static inline void rtc_version(int *major, int *minor) {
    size_t version[2];
    amd_comgr_get_version(&version[0], &version[1]);
    *major = (int)version[0];
    *minor = (int)version[1];
}

#endif
#endif /* GPU_HIP */

#ifndef __HIP_PLATFORM_AMD__

#define GPU_CHIP_PREFIX "sm_"
/* A fused multiply-add would round differently from NumPy. */
#define RTC_OPTIONS "--std=c++17", "--fmad=false", "--disable-warnings"

#define RTC_NAME "NVRTC"
#define RTC_PROBE "nvrtc-probe"
#define RTC_ADVICE(architecture) \
    (strverscmp(architecture, "sm_75") < 0 ? "CUDA 12" : "a later CUDA")

static inline void gpu_name_driver(char *name, size_t size) {
    int version = 0;
    cuDriverGetVersion(&version);
    snprintf(name, size, "CUDA %d.%d", version / 1000, version % 1000 / 10);
}

#endif

static inline gpu_address gpu_address_of(const void *pointer) {
    return (gpu_address)pointer;
}

static inline char *gpu_pointer_to(gpu_address address) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a driver's addresses may be integers
    return (char *)address;
}
