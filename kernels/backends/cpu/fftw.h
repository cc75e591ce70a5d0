/* FFTW, for a few neighbouring lines of one length. Any thread may use it. */
#pragma once

#include "kernels/compiler/ir/transform.h"

struct lines {
    enum dtype dtype;
    bool inverse, is_real;        /* a real line's spectrum has length / 2 + 1 elements */
    int64_t length, count, pitch; /* in complex elements */
};

struct lines_plan {
    struct lines lines;
    void *fftw;
};

/* The most that FFTW allocates for a plan, and for that many threads that run it at once. */
size_t lines_plan_bytes(struct lines lines, int64_t threads);

/* Blocks. The plan is the caller's until it is returned, and serves any two separate arrays that
 * are aligned as these are. Their contents are left alone. */
struct lines_plan lines_plan_borrow(struct lines lines, void *source, void *target);
void lines_plan_return(struct lines_plan plan);
/* Several threads may run one plan at once. The source is spoilt. */
void lines_plan_run(const struct lines_plan *plan, void *source, void *target);
/* Kept plans are nobody's charge, so they take only a small part of a cap, unless that is 0. */
void lines_plans_fit(size_t memory_cap);
void lines_plans_clear(void);
