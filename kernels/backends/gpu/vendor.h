/* The one place that names a vendor's driver and run-time compiler: CUDA's, or with GPU_HIP, HIP's.
 * HIP is for AMD's cards. Built for its NVIDIA platform, it serves only to test that code. */
#pragma once

#include <stdio.h>
#include <string.h>

#include "kernels/runtime/backend.h"

#ifndef GPU_HIP

#include <cuda.h>
#include <nvrtc.h>

#define GPU_PREFIX "cuda"
#define GPU_SUCCESS CUDA_SUCCESS
#define GPU_NOT_READY CUDA_ERROR_NOT_READY
#define GPU_OUT_OF_MEMORY CUDA_ERROR_OUT_OF_MEMORY
#define GPU_MAX_BLOCKS(threads) INT32_MAX
/* Once the host has seen a kernel's last store, copies and other streams see its earlier ones. */
#define GPU_HAS_COMPLETION_FLAG true
#define GPU_HAS_VIRTUAL_MEMORY 1
#define GPU_TRUSTS_VIRTUAL_MEMORY true
#define GPU_DENSE_TRANSFORMS false
#define GPU_HAS_BLAS true

typedef CUresult gpu_result;
typedef CUdevice gpu_handle;
typedef CUuuid gpu_uuid;
typedef CUcontext gpu_context;
typedef CUdeviceptr gpu_address;
typedef CUstream gpu_stream;
typedef CUevent gpu_event;
typedef CUgraph gpu_capture;
typedef CUgraphExec gpu_graph;
typedef CUmodule gpu_module;
typedef CUfunction gpu_function;
typedef CUmemGenericAllocationHandle gpu_allocation;
typedef CUmemAllocationProp gpu_allocation_properties;
typedef CUmemAccessDesc gpu_access;

#define gpu_init cuInit
#define gpu_describe_result cuGetErrorString
#define gpu_device_count cuDeviceGetCount
#define gpu_device_get cuDeviceGet
#define gpu_device_name cuDeviceGetName
#define gpu_device_uuid cuDeviceGetUuid_v2 /* which tells a card's MIG instances apart */
#define gpu_device_attribute cuDeviceGetAttribute
#define GPU_MULTIPROCESSORS CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT
#define GPU_LANES CU_DEVICE_ATTRIBUTE_WARP_SIZE
#define GPU_CACHE_BYTES CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE
#define gpu_context_retain cuDevicePrimaryCtxRetain
#define gpu_context_release cuDevicePrimaryCtxRelease
#define gpu_context_enter cuCtxSetCurrent

#define gpu_memory_info cuMemGetInfo
#define gpu_allocate cuMemAlloc
#define gpu_free cuMemFree
#define gpu_allocate_pinned(pointer, bytes) \
    cuMemHostAlloc(pointer, bytes, CU_MEMHOSTALLOC_DEVICEMAP)
#define gpu_free_pinned cuMemFreeHost
#define gpu_pin(host, bytes) \
    cuMemHostRegister(host, bytes, CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP)
#define gpu_unpin cuMemHostUnregister
#define gpu_address_of_pinned(address, host) cuMemHostGetDevicePointer(address, host, 0)
#define gpu_can_reach cuDeviceCanAccessPeer
#define gpu_mapping_range cuMemGetAddressRange
#define gpu_grain(bytes, properties) \
    cuMemGetAllocationGranularity(bytes, properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM)
#define gpu_allocation_create cuMemCreate
#define gpu_allocation_release cuMemRelease
#define gpu_allocation_export(descriptor, allocation)                                              \
    cuMemExportToShareableHandle(descriptor, allocation, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, \
                                 0)
#define gpu_allocation_import(allocation, descriptor)                      \
    cuMemImportFromShareableHandle(allocation, gpu_pointer_to(descriptor), \
                                   CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR)
#define gpu_address_reserve cuMemAddressReserve
#define gpu_address_free cuMemAddressFree
#define gpu_map cuMemMap
#define gpu_unmap cuMemUnmap
#define gpu_set_access cuMemSetAccess
#define GPU_READ_WRITE CU_MEM_ACCESS_FLAGS_PROT_READWRITE

#define gpu_priority_range cuCtxGetStreamPriorityRange
#define gpu_stream_create(stream, priority) \
    cuStreamCreateWithPriority(stream, CU_STREAM_NON_BLOCKING, priority)
#define gpu_stream_destroy cuStreamDestroy
#define gpu_stream_query cuStreamQuery
#define gpu_sleeping_event_create(event) \
    cuEventCreate(event, CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING)
#define gpu_timing_event_create(event) cuEventCreate(event, CU_EVENT_DEFAULT)
#define gpu_polled_event_create(event) cuEventCreate(event, CU_EVENT_DISABLE_TIMING)
#define gpu_event_query cuEventQuery
#define gpu_capture_begin(stream) cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED)
#define gpu_capture_end cuStreamEndCapture
#define gpu_capture_destroy cuGraphDestroy
#define gpu_graph_create(graph, capture) cuGraphInstantiateWithFlags(graph, capture, 0)
#define gpu_graph_launch cuGraphLaunch
#define gpu_graph_destroy cuGraphExecDestroy
#define gpu_event_milliseconds cuEventElapsedTime
#define gpu_event_destroy cuEventDestroy
#define gpu_event_record cuEventRecord
#define gpu_event_wait cuEventSynchronize
#define gpu_fill cuMemsetD8Async
#define gpu_upload cuMemcpyHtoDAsync
#define gpu_download cuMemcpyDtoHAsync
#define gpu_copy_from_peer cuMemcpyPeerAsync

#define gpu_module_load cuModuleLoadData
#define gpu_module_unload cuModuleUnload
#define gpu_module_function cuModuleGetFunction

#define RTC_SUCCESS NVRTC_SUCCESS
typedef nvrtcProgram rtc_program;
#define rtc_version nvrtcVersion
#define rtc_create nvrtcCreateProgram
#define rtc_destroy nvrtcDestroyProgram
#define rtc_compile nvrtcCompileProgram
#define rtc_log_size nvrtcGetProgramLogSize
#define rtc_log nvrtcGetProgramLog
#define rtc_binary_size nvrtcGetCUBINSize
#define rtc_binary nvrtcGetCUBIN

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

#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>

#define GPU_PREFIX "hip"
#define GPU_SUCCESS hipSuccess
#define GPU_NOT_READY hipErrorNotReady
#define GPU_OUT_OF_MEMORY hipErrorOutOfMemory
#define GPU_MAX_BLOCKS(threads) (UINT32_MAX / (threads))
/* AMD's copy engines may pass by the cache, which only a kernel's end writes back. */
#define GPU_HAS_COMPLETION_FLAG false
#define GPU_DENSE_TRANSFORMS true
#define GPU_HAS_BLAS false

typedef hipError_t gpu_result;
typedef hipDevice_t gpu_handle;
typedef hipUUID gpu_uuid;
typedef int gpu_context; /* HIP has only a thread's current device. This is 1 + its number. */
typedef void *gpu_address;
typedef hipStream_t gpu_stream;
typedef hipEvent_t gpu_event;
typedef hipGraph_t gpu_capture;
typedef hipGraphExec_t gpu_graph;
typedef hipModule_t gpu_module;
typedef hipFunction_t gpu_function;

#define gpu_init(flags) hipSuccess /* the first call does it */
#define gpu_describe_result(result, reason) (*(reason) = hipGetErrorString(result))
#define gpu_device_get hipDeviceGet
#define gpu_device_name hipDeviceGetName
#define gpu_device_uuid hipDeviceGetUuid
#define gpu_device_attribute(value, attribute, handle) \
    hipDeviceGetAttribute(value, (hipDeviceAttribute_t)(attribute), handle)
#define GPU_MULTIPROCESSORS hipDeviceAttributeMultiprocessorCount
#define GPU_LANES hipDeviceAttributeWarpSize
#define GPU_CACHE_BYTES hipDeviceAttributeL2CacheSize
#define gpu_context_retain(context, handle) (*(context) = (handle) + 1, hipSuccess)
#define gpu_context_release(handle) (void)(handle)
#define gpu_context_enter(context) hipSetDevice((context)-1)

#define gpu_memory_info hipMemGetInfo
#define gpu_allocate hipMalloc
#define gpu_free hipFree
#define gpu_allocate_pinned(pointer, bytes) \
    hipHostMalloc(pointer, bytes, hipHostMallocMapped | hipHostMallocCoherent)
#define gpu_free_pinned hipHostFree
#define gpu_pin(host, bytes) \
    hipHostRegister(host, bytes, hipHostRegisterPortable | hipHostRegisterMapped)
#define gpu_unpin hipHostUnregister
#define gpu_address_of_pinned(address, host) hipHostGetDevicePointer(address, host, 0)
#define gpu_can_reach hipDeviceCanAccessPeer

#define gpu_priority_range hipDeviceGetStreamPriorityRange
#define gpu_stream_create(stream, priority) \
    hipStreamCreateWithPriority(stream, hipStreamNonBlocking, priority)
#define gpu_stream_destroy hipStreamDestroy
#define gpu_stream_query hipStreamQuery
#define gpu_sleeping_event_create(event) \
    hipEventCreateWithFlags(event, hipEventBlockingSync | hipEventDisableTiming)
#define gpu_timing_event_create(event) hipEventCreateWithFlags(event, hipEventDefault)
#define gpu_polled_event_create(event) hipEventCreateWithFlags(event, hipEventDisableTiming)
#define gpu_event_query hipEventQuery
#define gpu_capture_begin(stream) hipStreamBeginCapture(stream, hipStreamCaptureModeRelaxed)
#define gpu_capture_end hipStreamEndCapture
#define gpu_capture_destroy hipGraphDestroy
#define gpu_graph_create(graph, capture) hipGraphInstantiateWithFlags(graph, capture, 0)
#define gpu_graph_launch hipGraphLaunch
#define gpu_graph_destroy hipGraphExecDestroy
#define gpu_event_milliseconds hipEventElapsedTime
#define gpu_event_destroy hipEventDestroy
#define gpu_event_record hipEventRecord
#define gpu_event_wait hipEventSynchronize
#define gpu_fill hipMemsetAsync
#define gpu_upload(address, host, bytes, stream) \
    hipMemcpyAsync(address, host, bytes, hipMemcpyHostToDevice, stream)
#define gpu_download(host, address, bytes, stream) \
    hipMemcpyAsync(host, address, bytes, hipMemcpyDeviceToHost, stream)
#define gpu_copy_from_peer(target, context, source, source_context, bytes, stream) \
    hipMemcpyPeerAsync(target, (context)-1, source, (source_context)-1, bytes, stream)

#define gpu_module_load hipModuleLoadData
#define gpu_module_unload hipModuleUnload
#define gpu_module_function hipModuleGetFunction
#define gpu_launch(function, blocks, threads, stream, arguments, is_dependent) \
    hipModuleLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, stream, arguments, NULL)
#define gpu_has_dependent_launch(architecture) false

#define RTC_SUCCESS HIPRTC_SUCCESS
typedef hiprtcProgram rtc_program;
#define rtc_create hiprtcCreateProgram
#define rtc_destroy hiprtcDestroyProgram
#define rtc_compile hiprtcCompileProgram
#define rtc_log_size hiprtcGetProgramLogSize
#define rtc_log hiprtcGetProgramLog
#define rtc_binary_size hiprtcGetCodeSize
#define rtc_binary hiprtcGetCode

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

#define gpu_mapping_range hipMemGetAddressRange
#define gpu_grain(bytes, properties) \
    hipMemGetAllocationGranularity(bytes, properties, hipMemAllocationGranularityRecommended)
#define gpu_allocation_create hipMemCreate
#define gpu_allocation_release hipMemRelease
#define gpu_allocation_export(descriptor, allocation) \
    hipMemExportToShareableHandle(descriptor, allocation, hipMemHandleTypePosixFileDescriptor, 0)
/* Before ROCm 7.1 it takes the descriptor's address. */
#define gpu_allocation_import(allocation, descriptor)                                          \
    hipMemImportFromShareableHandle(                                                           \
        allocation, gpu_release() < 701 ? (void *)&(descriptor) : (char *)NULL + (descriptor), \
        hipMemHandleTypePosixFileDescriptor)
#define gpu_address_reserve hipMemAddressReserve
#define gpu_address_free hipMemAddressFree
#define gpu_map hipMemMap
#define gpu_unmap hipMemUnmap
#define gpu_set_access hipMemSetAccess
#define GPU_READ_WRITE hipMemAccessFlagsProtReadWrite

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
