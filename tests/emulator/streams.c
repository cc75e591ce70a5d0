/* The driver's streams, events, graphs and pinned memory. Work is done by the time that each call
 * returns, unless CXD_EMULATOR_DELAY holds a seed. Then it is put off until it is waited for, and
 * the streams advance at random, as far as their order allows. */
#include "tests/emulator/streams.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <utlist.h>

#include "kernels/backends/gpu/vendor.h"
#include "tests/emulator/calls.h"
#include "tests/emulator/orders.h"
#include "tests/emulator/threads.h"

// NOLINTBEGIN(misc-unused-parameters,readability-inconsistent-declaration-parameter-name)

typedef CUresult emulated_result;

/* A launch, a library's call, a copy, a fill or an event. */
struct work {
    emulated_kernel *kernel;
    struct emulated_index grid, block;
    void (*call)(const void *bytes);
    void *target;
    const void *source;
    size_t size;
    int value;
    CUevent event;
    struct work *prev, *next;
    size_t held;
    _Alignas(16) char bytes[];
};

struct CUstream_st {
    struct work *queue;
    CUgraph capture;
    CUstream next;
};
struct CUevent_st {
    double seconds;
    CUstream stream;
    int pending;
};
struct CUgraph_st {
    struct work *works;
};

static struct pinned_range {
    char *start;
    size_t size;
    struct pinned_range *next;
} * pinned;
static CUstream streams;
static CUresult sticky; /* a kernel's fault, which every later wait reports */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static void unlock(const int *unused) {
    pthread_mutex_unlock(&lock);
}
#define LOCKED __attribute__((cleanup(unlock))) const int held_lock = pthread_mutex_lock(&lock)

static const char *delay(void) {
    return getenv("CXD_EMULATOR_DELAY");
}

static void launch(const struct work *work, void **arguments) {
    if (work->grid.x == 0 || emulate_grid(work->kernel, arguments, work->grid, work->block) != 0)
        sticky = CUDA_ERROR_LAUNCH_FAILED;
}

static void advance(CUstream stream) {
    struct work *work = stream->queue;
    struct timespec now;
    DL_DELETE(stream->queue, work);
    if (work->kernel) {
        launch(work, (void *[]){work->bytes});
    } else if (work->call) {
        work->call(work->bytes);
    } else if (work->event) {
        clock_gettime(CLOCK_MONOTONIC, &now);
        work->event->seconds = (double)now.tv_sec + (double)now.tv_nsec / 1e9;
        work->event->pending--;
    } else if (work->source || work->held) {
        memcpy(work->target, work->source ? work->source : work->bytes, work->size);
    } else {
        memset(work->target, work->value, work->size);
    }
    free(work);
}

CUresult cuStreamSynchronize(CUstream stream) {
    LOCKED;
    while (stream && stream->queue)
        advance(stream);
    return sticky;
}

static void advance_some(void) {
    static unsigned state;
    if (state == 0 && delay())
        state = (unsigned)strtoul(delay(), NULL, 10) + 1;
    for (CUstream stream = streams; stream; stream = stream->next) {
        while (stream->queue && rand_r(&state) % 3 == 0)
            advance(stream);
    }
}

/* `bytes` has the work's `held`. The default stream's is done at once. */
static CUresult put(CUstream stream, const struct work *wanted, const void *bytes) {
    LOCKED;
    struct CUstream_st own = {0};
    struct work *work = malloc(sizeof *work + wanted->held);
    if (!work)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *work = *wanted;
    memcpy(work->bytes, bytes ? bytes : "", work->held);
    stream = stream ? stream : &own;
    if (stream->capture)
        DL_APPEND(stream->capture->works, work);
    else
        DL_APPEND(stream->queue, work);
    return delay() && stream != &own ? sticky : cuStreamSynchronize(stream);
}

CUresult emulate_call(CUstream stream, void (*call)(const void *), const void *bytes, size_t size) {
    return put(stream, &(struct work){.call = call, .held = size}, bytes);
}

CUresult cuStreamCreateWithPriority(CUstream *stream, unsigned flags, int priority) {
    LOCKED;
    *stream = calloc(1, sizeof **stream);
    if (*stream)
        LL_PREPEND(streams, *stream);
    return *stream ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuStreamDestroy(CUstream stream) {
    LOCKED;
    cuStreamSynchronize(stream);
    LL_DELETE(streams, stream);
    free(stream);
    return CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream stream) {
    LOCKED;
    advance_some();
    return stream->queue ? CUDA_ERROR_NOT_READY : sticky;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
    LOCKED;
    event->stream = stream;
    event->pending++;
    return put(stream, &(struct work){.event = event}, NULL);
}

CUresult cuEventQuery(CUevent event) {
    LOCKED;
    advance_some();
    return event->pending ? CUDA_ERROR_NOT_READY : sticky;
}

CUresult cuEventSynchronize(CUevent event) {
    LOCKED;
    while (event->pending)
        advance(event->stream);
    return sticky;
}

CUresult cuMemHostRegister(void *host, size_t size, unsigned flags) {
    LOCKED;
    struct pinned_range *range = malloc(sizeof *range);
    if (!range)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *range = (struct pinned_range){host, size, pinned};
    pinned = range;
    return CUDA_SUCCESS;
}

static struct pinned_range *find_pinned(const char *host) {
    struct pinned_range *range = pinned;
    while (range && (host < range->start || host >= range->start + range->size))
        range = range->next;
    return range;
}

CUresult cuMemHostUnregister(void *host) {
    LOCKED;
    struct pinned_range *range = find_pinned(host);
    if (!range)
        return CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
    LL_DELETE(pinned, range);
    free(range);
    return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void **host, size_t size, unsigned flags) {
    *host = calloc(1, size);
    return *host ? cuMemHostRegister(*host, size, 0) : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemFreeHost(void *host) {
    cuMemHostUnregister(host);
    free(host);
    return CUDA_SUCCESS;
}

/* Pageable memory is read before the call returns, and written too. */
CUresult cuMemcpyHtoDAsync(CUdeviceptr address, const void *host, size_t size, CUstream stream) {
    LOCKED;
    bool is_late = !delay() || find_pinned(host);
    return put(stream,
               &(struct work){.target = gpu_pointer_to(address),
                              .source = is_late ? host : NULL,
                              .size = size,
                              .held = is_late ? 0 : size},
               host);
}

CUresult cuMemcpyDtoHAsync(void *host, CUdeviceptr address, size_t size, CUstream stream) {
    LOCKED;
    CUresult result =
        put(stream, &(struct work){.target = host, .source = gpu_pointer_to(address), .size = size},
            NULL);
    return find_pinned(host) ? result : cuStreamSynchronize(stream);
}

static CUresult ordered_launch_error(void) {
    static int launches;
    CUresult result = (CUresult)ordered("launch-error", 0);
    launches = result == CUDA_SUCCESS ? 0 : launches + 1;
    if (launches <= ordered("good-launches", 0))
        return CUDA_SUCCESS;
    if (result == CUDA_ERROR_ILLEGAL_ADDRESS)
        sticky = result;
    return result;
}

/* Only kernels of one argument, as ours are, can be put off. */
CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned grid_y, unsigned grid_z,
                        unsigned threads, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **arguments, void **extra) {
    LOCKED;
    struct work work = {(emulated_kernel *)function,
                        {blocks, grid_y, grid_z},
                        {threads, block_y, block_z},
                        .held = 0};
    CUresult failure = ordered_launch_error();
    if (failure != CUDA_SUCCESS)
        return failure;
    work.kernel(NULL, (void *[]){&work.held});
    if (work.held > 0)
        return put(stream, &work, arguments[0]);
    cuStreamSynchronize(stream);
    launch(&work, arguments);
    return sticky;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **arguments,
                          void **extra) {
    return cuLaunchKernel(function, config->gridDimX, config->gridDimY, config->gridDimZ,
                          config->blockDimX, config->blockDimY, config->blockDimZ,
                          config->sharedMemBytes, config->hStream, arguments, extra);
}

CUresult cuGraphDestroy(CUgraph graph) {
    for (struct work *work; (work = graph->works); free(work))
        DL_DELETE(graph->works, work);
    free(graph);
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *made, CUgraph graph, unsigned long long flags) {
    CUgraph taker = malloc(sizeof *taker);
    if (!taker)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *taker = *graph;
    graph->works = NULL;
    *made = (CUgraphExec)taker;
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream) {
    CUresult result = CUDA_SUCCESS;
    for (const struct work *work = ((CUgraph)graph)->works; work && result == CUDA_SUCCESS;
         work = work->next)
        result = put(stream, work, work->bytes);
    return result;
}

/* clang-format off */
GIVES(calloc(1, sizeof **out), cuEventCreate, CUevent *out, unsigned flags)
DOES((cuEventSynchronize(event), free(event), 0), cuEventDestroy, CUevent event)
GIVES((float)(last->seconds - first->seconds) * 1000, cuEventElapsedTime, float *out, CUevent first, CUevent last)
DOES((put(stream, &(struct work){.target = gpu_pointer_to(address), .size = size, .value = value}, NULL)), cuMemsetD8Async, CUdeviceptr address, unsigned char value, size_t size, CUstream stream)
DOES((put(stream, &(struct work){.target = gpu_pointer_to(address), .source = gpu_pointer_to(source), .size = size}, NULL)), cuMemcpyPeerAsync, CUdeviceptr address, CUcontext context, CUdeviceptr source, CUcontext source_context, size_t size, CUstream stream)
DOES(!(stream->capture = calloc(1, sizeof *stream->capture)), cuStreamBeginCapture, CUstream stream, CUstreamCaptureMode mode)
DOES((*graph = stream->capture, stream->capture = NULL, 0), cuStreamEndCapture, CUstream stream, CUgraph *graph)
DOES(cuGraphDestroy((CUgraph)graph), cuGraphExecDestroy, CUgraphExec graph)
/* clang-format on */

// NOLINTEND(misc-unused-parameters,readability-inconsistent-declaration-parameter-name)
