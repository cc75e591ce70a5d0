/* Has one thread of a long run pause between its slices. */
#pragma once

#include <setjmp.h>

#include "kernels/runtime/backend.h"

enum { BLOCKS_IN_A_SLICE = 64 };

struct pacer {
    struct run *run; /* NULL unless it is long */
    const struct step *step;
    double work; /* since the last pause */
    int blocks_left;
    bool may_escape;
    jmp_buf escape; /* out of the share, if the run must end */
};

/* Returns whether the run goes on. */
static inline bool pacer_pause(struct pacer *pacer) {
    double work = pacer->work;
    pacer->work = 0;
    pacer->blocks_left = BLOCKS_IN_A_SLICE;
    return pacer->run->pause(pacer->run, pacer->step, work);
}

static inline void pacer_count_block(struct pacer *pacer, double work) {
    pacer->work += work;
    if (pacer->may_escape && --pacer->blocks_left <= 0 && !pacer_pause(pacer))
        longjmp(pacer->escape, 1);
}
