/* The FFT plans that a stream keeps, and the work areas that a device knows them to need. */
#pragma once

#include <stdatomic.h>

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
size_t work_areas_guess(struct work_areas *areas, const struct transform_layout *layout);

/* Zero holds none. */
struct transform_plans {
    struct kept_plan *list; /* the most recently used first */
};

/* Whether there is a plan for the step already, and its workspace will do. */
bool transform_plans_are_ready(const struct transform_plans *plans, const struct step *step);

/* These block. */

bool transform_plans_prepare(struct transform_plans *plans, struct work_areas *areas,
                             const struct transform_layout *layout, gpu_stream stream,
                             size_t *work_bytes, struct error *error);
/* For a step that has been prepared since the last trim. */
bool transform_plans_send(struct transform_plans *plans, const struct step *step,
                          struct error *error);
/* For an idle stream. They leave as many as may be kept, and none. */
void transform_plans_trim(struct transform_plans *plans);
void transform_plans_clear(struct transform_plans *plans);
