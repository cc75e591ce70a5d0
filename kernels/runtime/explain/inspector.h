/* What a vendor's compiler can tell of kernels. It is a loadable module of its own, which needs no
 * driver, so that it works on a machine that has no such GPU. */
#pragma once

#include "kernels/runtime/backend.h"

struct kernel_usage {
    int registers;   /* a thread's */
    int spill_bytes; /* that a thread stores because its registers ran out */
    int stack_bytes, shared_bytes;
    int occupancy_percent; /* of the threads that a multiprocessor can hold */
};

/* `name` is static, and `source` lasts until the call returns. */
struct listed_launch {
    const char *name, *source;
    int threads;
    int64_t blocks;
};

typedef bool kernel_visitor(const struct listed_launch *listed, void *context, struct error *error);

struct inspector {
    const char *version; /* as in struct backend, and likewise first */

    /* A device with no back end, for which tasks can be lowered but not run. End it with `free`.
     * The first takes the name of a chip that it knows, and the second copies a GPU. */
    struct device *(*model_architecture)(struct text architecture, struct error *error);
    struct device *(*model_device)(const struct device *gpu, struct error *error);

    /* Visits a step's launches in order. Its buffers need no addresses. */
    bool (*list)(const struct device *chip, const struct step *step, kernel_visitor *visit,
                 void *context, struct error *error);
    /* Blocks. Unless `assembly` is NULL it is given the PTX or ISA, for the caller to free. */
    bool (*inspect)(const struct device *chip, const char *source, int threads,
                    struct kernel_usage *usage, char **assembly, struct error *error);
};

/* The name of the `const struct inspector` that such a module exports. */
#define INSPECTOR_SYMBOL "cxd_inspector"
