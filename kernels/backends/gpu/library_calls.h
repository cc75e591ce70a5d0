/* Calls of the vendor's FFT and BLAS: the plans that a stream keeps, and the work areas that a
 * device knows them to need. */
#pragma once

#include <stdatomic.h>

#include "kernels/backends/gpu/blas.h"
#include "kernels/backends/gpu/fft.h"

enum { KNOWN_WORK_AREAS = 256 };

/* Only planning tells a work area's size, and the event loop cannot wait for that. So it asks for
 * what an earlier plan needed, and a run that finds too little asks for more. Zero knows none. */
struct work_areas {
    struct {
        _Atomic uint64_t layout_hash;
        _Atomic size_t bytes;
    } known[KNOWN_WORK_AREAS];
};

/* Never 0, so that the library always gets an address. */
size_t work_areas_guess(struct work_areas *areas, const struct step *step);

/* Zero holds none. */
struct library_plans {
    struct kept_plan *list; /* the most recently used first */
    struct blas *blas;      /* which all products share */
};

/* Our own kernel takes a product whose library is missing. */
static inline bool library_takes(const struct step *step, bool may_block) {
    return step_is_library_call(step) &&
           (step->kind != STEP_PRODUCT || (GPU_HAS_BLAS && !blas_is_missing(may_block)));
}

/* Whether there is a plan for the step already, and its workspace will do. */
bool library_plans_are_ready(const struct library_plans *plans, const struct step *step);

/* These block. */

bool library_plans_prepare(struct library_plans *plans, struct work_areas *areas,
                           const struct step *step, gpu_stream stream, size_t *work_bytes,
                           struct error *error);
/* For a step that has been prepared since the last trim. */
bool library_plans_send(struct library_plans *plans, const struct step *step, struct error *error);
/* For an idle stream. They leave as many as may be kept, and none. */
void library_plans_trim(struct library_plans *plans);
void library_plans_clear(struct library_plans *plans);
