/* The vendor's BLAS, which is loaded when first needed. Only where GPU_HAS_BLAS holds do these
 * exist. A handle belongs to one stream, as an FFT's plan does. */
#pragma once

#include "kernels/backends/gpu/vendor.h"
#include "kernels/compiler/ir/step.h"
#include "proto/error.h"

/* The library chooses its kernels by this, so it is fixed. */
enum { BLAS_WORK_BYTES = 4 << 20 };

struct blas;

/* Unless it may block, it knows only what an earlier call has found. */
bool blas_is_missing(bool may_block);

/* These block, and need the library. NULL on an error, which is never ERROR_DEVICE. */
struct blas *blas_new(gpu_stream stream, struct error *error);
void blas_free(struct blas *blas);

/* Puts a STEP_PRODUCT on the handle's stream. */
bool blas_send(struct blas *blas, const struct step *step, struct error *error);
