/* The vendor's FFT library, as little of it as the module needs. A plan belongs to one stream, and
 * is used by one thread at a time, which has entered the device's context. These calls block. */
#pragma once

#include "kernels/backends/gpu/vendor.h"

struct fft_plan;

/* A plan for both directions, which has no work area of its own. NULL on an error, which is never
 * ERROR_DEVICE. */
struct fft_plan *fft_plan_new(const struct transform_layout *layout, gpu_stream stream,
                              size_t *work_bytes, struct error *error);
/* The stream must have finished with it. */
void fft_plan_free(struct fft_plan *plan);
/* Puts the transform on the plan's stream. */
bool fft_plan_send(struct fft_plan *plan, void *source, void *target, void *work, bool inverse,
                   struct error *error);
