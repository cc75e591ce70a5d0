/* fft.h on VkFFT, for dense transforms. It always works in place, so a source elsewhere is copied
 * to the target first. */
#include <locale.h>

#include "kernels/backends/gpu/fft.h"
#include "proto/integers.h"

/* VkFFT sets the C locale, which cxd never leaves, and that call is not safe among threads. */
static char *keep_locale(void) {
    return NULL;
}
#define setlocale(category, locale) keep_locale()
/* It would change a kernel's constants on the default stream, while ours still runs the kernel. */
#define hipMemcpyHtoD(address, host, bytes)    \
    gpu_upload((void *)(address), host, bytes, \
               app->configuration.num_streams ? app->configuration.stream[0] : NULL)
#define VKFFT_BACKEND 2 /* HIP */
#include <vkFFT.h>

/* The application keeps pointers to the other members. */
struct fft_plan {
    VkFFTApplication application;
    gpu_handle handle;
    gpu_stream stream;
    void *elements;
    uint64_t bytes; /* of one portion of the batch */
    int64_t portions;
    struct fft_plan *rest; /* for what is left of the batch after them, if any is */
};

/* With several axes, VkFFT 1.2 loses its place in a batch that takes more than one grid's depth. */
static int64_t portion_of(const struct transform_layout *layout, gpu_handle handle) {
    int depth = 1;
    if (layout->rank == 1)
        return layout->batch;
    gpu_device_attribute(&depth, hipDeviceAttributeMaxGridDimZ, handle);
    int64_t layers = layout->rank == 2 ? 1 : greater(layout->length[0], layout->length[1]);
    return lesser(layout->batch, greater(1, depth / layers));
}

static VkFFTResult make(struct fft_plan *plan, const struct transform_layout *layout,
                        int64_t portion) {
    VkFFTConfiguration configuration = {
        .FFTdim = (uint64_t)layout->rank,
        .numberBatches = (uint64_t)portion,
        .doublePrecision = layout->dtype == DTYPE_COMPLEX128,
        .useLUT = 1, /* the fast sines that it would use for complex64 lose digits */
        .device = &plan->handle,
        .stream = &plan->stream,
        .num_streams = 1,
        .buffer = &plan->elements,
        .bufferSize = &plan->bytes,
    };
    plan->bytes = configuration.numberBatches * dtype_size(layout->dtype);
    for (int axis = 0; axis < layout->rank; axis++) {
        configuration.size[axis] = (uint64_t)layout->length[layout->rank - 1 - axis];
        plan->bytes *= configuration.size[axis];
    }
    return initializeVkFFT(&plan->application, configuration);
}

/* NULL if the transform needs no work area. */
static void **work_area_of(const struct fft_plan *plan) {
    const VkFFTConfiguration *configuration = &plan->application.configuration;
    return configuration->allocateTempBuffer ? configuration->tempBuffer : NULL;
}

/* Only by letting it allocate a work area can we learn the size. */
static size_t give_up_work_area(struct fft_plan *plan) {
    void **work = work_area_of(plan);
    if (!work)
        return 0;
    gpu_free(*work);
    *work = NULL;
    return plan->application.configuration.tempBufferSize[0];
}

/* VkFFT does not pass on why a call to HIP failed. */
static enum error_kind kind_of(VkFFTResult result) {
    return hipGetLastError() == GPU_OUT_OF_MEMORY || result == VKFFT_ERROR_FAILED_TO_ALLOCATE ||
                   result == VKFFT_ERROR_MALLOC_FAILED
               ? ERROR_NO_MEMORY
               : ERROR_UNSUPPORTED;
}

static struct fft_plan *plan_portions(const struct transform_layout *layout, int64_t portion,
                                      gpu_handle handle, gpu_stream stream, struct error *error) {
    struct fft_plan *plan = or_no_memory(calloc(1, sizeof *plan), error);
    if (!plan)
        return NULL;
    plan->handle = handle;
    plan->stream = stream;
    plan->portions = 1;
    VkFFTResult result = make(plan, layout, portion);
    if (result == VKFFT_SUCCESS)
        return plan;
    free(plan); /* it has released what it had */
    error_set(error, kind_of(result), "VkFFT could not plan this transform (error %d)",
              (int)result);
    return NULL;
}

struct fft_plan *fft_plan_new(const struct transform_layout *layout, gpu_stream stream,
                              size_t *work_bytes, struct error *error) {
    gpu_handle handle = 0;
    hipGetDevice(&handle);
    int64_t portion = portion_of(layout, handle), left = layout->batch % portion;
    struct fft_plan *plan = plan_portions(layout, portion, handle, stream, error);
    if (!plan)
        return NULL;
    plan->portions = layout->batch / portion;
    *work_bytes = give_up_work_area(plan);
    if (left > 0) {
        plan->rest = plan_portions(layout, left, handle, stream, error);
        if (!plan->rest) {
            fft_plan_free(plan);
            return NULL;
        }
        *work_bytes = (size_t)greater((int64_t)*work_bytes, (int64_t)give_up_work_area(plan->rest));
    }
    hipStreamSynchronize(NULL); /* where its tables were uploaded */
    return plan;
}

void fft_plan_free(struct fft_plan *plan) {
    for (struct fft_plan *rest; plan; plan = rest) {
        rest = plan->rest;
        if (plan->application.configuration.allocateTempBuffer)
            *work_area_of(plan) = NULL; /* it is the stream's */
        deleteVkFFT(&plan->application);
        free(plan);
    }
}

static bool send_portion(struct fft_plan *plan, const char *source, char *target, void *work,
                         bool inverse, struct error *error) {
    if (source != target && hipMemcpyAsync(target, source, plan->bytes, hipMemcpyDeviceToDevice,
                                           plan->stream) != GPU_SUCCESS)
        return FAIL(error, kind_of(VKFFT_ERROR_FAILED_TO_COPY),
                    "the GPU could not copy a transform's source");
    plan->elements = target;
    if (work_area_of(plan))
        *work_area_of(plan) = work;
    VkFFTResult result = VkFFTAppend(&plan->application, inverse ? 1 : -1, &(VkFFTLaunchParams){0});
    return result == VKFFT_SUCCESS ||
           FAIL(error, kind_of(result), "VkFFT could not start a transform (error %d)",
                (int)result);
}

bool fft_plan_send(struct fft_plan *plan, void *source, void *target, void *work, bool inverse,
                   struct error *error) {
    for (size_t done = 0; plan; plan = plan->rest) {
        for (int64_t i = 0; i < plan->portions; i++, done += plan->bytes) {
            if (!send_portion(plan, (char *)source + done, (char *)target + done, work, inverse,
                              error))
                return false;
        }
    }
    return true;
}
