/* What the files of the method `explain` share. */
#pragma once

#include "daemon/methods/methods.h"
#include "kernels/runtime/explain/explanation.h"

/* The request's `state` is the explained method's. */
struct explaining {
    struct trial_run trial; /* first, so that the request leads here */
    const struct method *method;
    struct explanation explanation;
    const char *device;                        /* that would do the work */
    char architecture[MAX_ARCHITECTURE_BYTES]; /* empty for the CPU */
    struct engine arch_engine;                 /* for `arch` */

    int round; /* 0 describes the request, and each later one times it */
    struct measurement latest;
    int64_t copied_bytes; /* by one copy, read and written */
};

static inline struct explaining *explaining_of(const struct request *request) {
    return (struct explaining *)request->trial;
}

/* copy_speed.c: measures that of the request's device, into the explanation. */
bool copy_speed_await(struct request *request, continuation *next, struct error *error);
/* explain_reply.c */
answer_function answer_explanation;
