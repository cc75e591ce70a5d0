/* Tells lack of memory from the rest. */
#include "kernels/backends/gpu/results.h"

bool gpu_check(gpu_result result, const char *doing, struct error *error) {
    if (result == GPU_SUCCESS)
        return true;
    const char *reason = NULL;
    gpu_describe_result(result, &reason);
    return FAIL(error, result == GPU_OUT_OF_MEMORY ? ERROR_NO_MEMORY : ERROR_DEVICE,
                "the GPU could not %s: %s (error %d)", doing, reason ? reason : "unknown error",
                (int)result);
}
