/* How much memory a step must touch, and in what pattern. */
#pragma once

#include "kernels/compiler/ir/step.h"

/* A broadcast element counts once, and a back end's passes over its workspace not at all. */
struct traffic {
    int64_t elements;
    int64_t read_bytes, written_bytes;
    int64_t uploaded_bytes, downloaded_bytes;

    int64_t stride;     /* the greatest between neighbouring threads' elements, if more than 1 */
    bool gathers;       /* from places that are computed */
    bool splits_pairs;  /* it uses one part of interleaved numbers, and not the other */
    const char *costly; /* a function that takes longer than its operands' bytes do, or NULL */
};

struct traffic traffic_of(const struct step *step);
