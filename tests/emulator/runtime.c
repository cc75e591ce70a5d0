/* The run-time calls that the HIP module makes, on the emulated driver. They are HIP's own for AMD,
 * and for its NVIDIA platform CUDA's, which differ from them only in name. */
#include <cuda.h>
#include <string.h>

#include "kernels/backends/gpu/vendor.h"
#include "tests/emulator/calls.h"
#include "tests/emulator/threads.h"

// NOLINTBEGIN(misc-unused-parameters,readability-inconsistent-declaration-parameter-name,performance-no-int-to-ptr)

#ifdef __HIP_PLATFORM_AMD__
typedef hipError_t emulated_result;
typedef hipDeviceAttribute_t attribute_kind;
typedef hipMemcpyKind copy_kind;
#define CALL(name) hip##name
#define EITHER(hip, cuda) hip
#else
typedef cudaError_t emulated_result;
typedef enum cudaDeviceAttr attribute_kind;
typedef enum cudaMemcpyKind copy_kind;
#define CALL(name) cuda##name
#define EITHER(hip, cuda) cuda
#endif

static int attribute_of(attribute_kind attribute) {
    int value = 0;
    switch (attribute) {
    case EITHER(GPU_MULTIPROCESSORS, cudaDevAttrMultiProcessorCount):
        cuDeviceGetAttribute(&value, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 0);
        return value;
    case EITHER(GPU_CACHE_BYTES, cudaDevAttrL2CacheSize):
        cuDeviceGetAttribute(&value, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 0);
        return value;
    case EITHER(GPU_LANES, cudaDevAttrWarpSize):
        return EMULATED_LANES;
    case EITHER(hipDeviceAttributeMaxSharedMemoryPerBlock, cudaDevAttrMaxSharedMemoryPerBlock):
        return EMULATED_SHARED_BYTES;
    default: /* VkFFT asks for the limits on blocks and grids */
        return 1024;
    }
}

const char *CALL(GetErrorString)(emulated_result result) {
    return "the emulator failed";
}

/* clang-format off */
SUCCEEDS(CALL(SetDevice), int device)
SUCCEEDS(CALL(DeviceSynchronize), void)
DOES(cuMemHostRegister(host, size, 0), CALL(HostRegister), void *host, size_t size, unsigned flags)
DOES(cuMemHostUnregister(host), CALL(HostUnregister), void *host)
DOES(cuStreamDestroy((CUstream)stream), CALL(StreamDestroy), gpu_stream stream)
DOES(cuStreamQuery((CUstream)stream), CALL(StreamQuery), gpu_stream stream)
DOES(cuStreamSynchronize((CUstream)stream), CALL(StreamSynchronize), gpu_stream stream)
DOES(cuEventSynchronize((CUevent)event), CALL(EventSynchronize), gpu_event event)
DOES(cuEventQuery((CUevent)event), CALL(EventQuery), gpu_event event)
DOES(cuStreamBeginCapture((CUstream)stream, 0), CALL(StreamBeginCapture), gpu_stream stream, EITHER(hipStreamCaptureMode, enum cudaStreamCaptureMode) mode)
DOES(cuStreamEndCapture((CUstream)stream, (CUgraph *)graph), CALL(StreamEndCapture), gpu_stream stream, gpu_capture *graph)
DOES(cuGraphInstantiateWithFlags((CUgraphExec *)made, (CUgraph)graph, 0), CALL(GraphInstantiateWithFlags), gpu_graph *made, gpu_capture graph, unsigned long long flags)
DOES(cuGraphLaunch((CUgraphExec)graph, (CUstream)stream), CALL(GraphLaunch), gpu_graph graph, gpu_stream stream)
DOES(cuGraphDestroy((CUgraph)graph), CALL(GraphDestroy), gpu_capture graph)
DOES(cuGraphExecDestroy((CUgraphExec)graph), CALL(GraphExecDestroy), gpu_graph graph)
DOES(ordered("launch-error", 0), CALL(GetLastError), void)
GIVES(0, CALL(GetDevice), int *out)
GIVES(1, CALL(DeviceCanAccessPeer), int *out, int device, int peer)
GIVES(host, CALL(HostGetDevicePointer), void **out, void *host, unsigned flags)
GIVES(attribute_of(attribute), CALL(DeviceGetAttribute), int *out, attribute_kind attribute, int device)
DOES(cuDeviceGetCount(count), CALL(GetDeviceCount), int *count)
DOES(cuMemGetInfo(available, total), CALL(MemGetInfo), size_t *available, size_t *total)
DOES(cuMemAlloc((CUdeviceptr *)address, size), CALL(Malloc), void **address, size_t size)
DOES(cuMemFree((CUdeviceptr)address), CALL(Free), void *address)
DOES(cuMemHostAlloc(host, size, 0), EITHER(hipHostMalloc, cudaHostAlloc), void **host, size_t size,
     unsigned flags)
DOES(cuMemFreeHost(host), EITHER(hipHostFree, cudaFreeHost), void *host)
DOES(cuCtxGetStreamPriorityRange(lowest, highest), CALL(DeviceGetStreamPriorityRange), int *lowest,
     int *highest)
DOES(cuStreamCreateWithPriority((CUstream *)stream, 0, 0), CALL(StreamCreateWithPriority),
     gpu_stream *stream, unsigned flags, int priority)
DOES(cuEventCreate((CUevent *)event, 0), CALL(EventCreate), gpu_event *event)
DOES(cuEventCreate((CUevent *)event, 0), CALL(EventCreateWithFlags), gpu_event *event, unsigned flags)
DOES(cuEventDestroy((CUevent)event), CALL(EventDestroy), gpu_event event)
DOES(cuEventRecord((CUevent)event, (CUstream)stream), CALL(EventRecord), gpu_event event, gpu_stream stream)
DOES(cuEventElapsedTime(time, (CUevent)first, (CUevent)last), CALL(EventElapsedTime), float *time,
     gpu_event first, gpu_event last)
DOES(cuMemsetD8Async((CUdeviceptr)to, (unsigned char)value, size, (CUstream)stream), CALL(MemsetAsync), void *to, int value, size_t size, gpu_stream stream)
DOES(!memcpy(to, from, size), CALL(Memcpy), void *to, const void *from, size_t size, copy_kind kind)
DOES(kind == CALL(MemcpyDeviceToHost) ? cuMemcpyDtoHAsync(to, (CUdeviceptr)from, size, (CUstream)stream) : cuMemcpyHtoDAsync((CUdeviceptr)to, from, size, (CUstream)stream), CALL(MemcpyAsync), void *to, const void *from, size_t size,
     copy_kind kind, gpu_stream stream)
DOES(cuMemcpyPeerAsync((CUdeviceptr)to, NULL, (CUdeviceptr)from, NULL, size, (CUstream)stream), CALL(MemcpyPeerAsync), void *to, int device, const void *from, int peer,
     size_t size, gpu_stream stream)
/* clang-format on */
// NOLINTEND(misc-unused-parameters,readability-inconsistent-declaration-parameter-name,performance-no-int-to-ptr)
