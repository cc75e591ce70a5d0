/* fft.h on cuFFT. */
#include <cufftXt.h>
#include <stdlib.h>

#include "kernels/backends/gpu/fft.h"

struct fft_plan {
    cufftHandle handle;
    cufftType type;
};

/* It loads kernels as it goes, and reports a lack of room for them in any of these ways. */
static enum error_kind kind_of(cufftResult result) {
    return result == CUFFT_ALLOC_FAILED || result == CUFFT_INTERNAL_ERROR ||
                   result == CUFFT_EXEC_FAILED
               ? ERROR_NO_MEMORY
               : ERROR_UNSUPPORTED;
}

/* cuFFT takes the fastest axis's stride, and the extents of an array that the others lie in. */
static void embed(const struct transform_layout *layout, const struct transform_strides *strides,
                  long long extents[MAX_TRANSFORMED_AXES]) {
    extents[0] = layout->length[0];
    for (int axis = 1; axis < layout->rank; axis++)
        extents[axis] = strides->axis[axis - 1] / strides->axis[axis];
}

/* Without extents, cuFFT takes both sides as packed. */
static cufftResult make(const struct fft_plan *plan, const struct transform_layout *layout,
                        gpu_stream stream, size_t *work_bytes) {
    long long lengths[MAX_TRANSFORMED_AXES], source[MAX_TRANSFORMED_AXES],
        target[MAX_TRANSFORMED_AXES];
    for (int axis = 0; axis < layout->rank; axis++)
        lengths[axis] = layout->length[axis];
    embed(layout, &layout->source, source);
    embed(layout, &layout->target, target);
    int fastest = layout->rank - 1;
    bool are_packed = layout->kind != TRANSFORM_COMPLEX;
    cufftResult result = cufftSetAutoAllocation(plan->handle, 0);
    if (result == CUFFT_SUCCESS)
        result =
            cufftMakePlanMany64(plan->handle, layout->rank, lengths, are_packed ? NULL : source,
                                layout->source.axis[fastest], layout->source.batch,
                                are_packed ? NULL : target, layout->target.axis[fastest],
                                layout->target.batch, plan->type, layout->batch, work_bytes);
    return result == CUFFT_SUCCESS ? cufftSetStream(plan->handle, stream) : result;
}

struct fft_plan *fft_plan_new(const struct transform_layout *layout, gpu_stream stream,
                              size_t *work_bytes, struct error *error) {
    struct fft_plan *plan = or_no_memory(malloc(sizeof *plan), error);
    if (!plan)
        return NULL;
    static const cufftType types[][2] = {[TRANSFORM_COMPLEX] = {CUFFT_C2C, CUFFT_Z2Z},
                                         [TRANSFORM_FROM_REAL] = {CUFFT_R2C, CUFFT_D2Z},
                                         [TRANSFORM_TO_REAL] = {CUFFT_C2R, CUFFT_Z2D}};
    plan->type = types[layout->kind][layout->dtype == DTYPE_COMPLEX128];
    cufftResult result = cufftCreate(&plan->handle);
    if (result == CUFFT_SUCCESS) {
        result = make(plan, layout, stream, work_bytes);
        if (result == CUFFT_SUCCESS)
            return plan;
        cufftDestroy(plan->handle);
    }
    free(plan);
    error_set(error, kind_of(result), "cuFFT could not plan this transform (error %d)",
              (int)result);
    return NULL;
}

void fft_plan_free(struct fft_plan *plan) {
    cufftDestroy(plan->handle);
    free(plan);
}

bool fft_plan_send(struct fft_plan *plan, void *source, void *target, void *work, bool inverse,
                   struct error *error) {
    int direction = inverse ? CUFFT_INVERSE : CUFFT_FORWARD;
    cufftResult result = cufftSetWorkArea(plan->handle, work);
    if (result == CUFFT_SUCCESS)
        result = cufftXtExec(plan->handle, source, target, direction);
    return result == CUFFT_SUCCESS ||
           FAIL(error, kind_of(result), "cuFFT could not start a transform (error %d)",
                (int)result);
}
