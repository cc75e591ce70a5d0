/* What cxd knows of each GPU architecture, from its makers' manuals. */
#pragma once

#include "kernels/runtime/explain/inspector.h"

struct chip {
    const char *name; /* as compilers spell it */
    int lanes;
    bool adds_float32, adds_float64; /* with one atomic instruction, in device memory */

    /* A multiprocessor has four quarters, each with its own registers and warps. */
    int registers, register_grain; /* for each lane of a quarter */
    int warps;                     /* that a quarter can hold */
    int shared_kibibytes;

    int multiprocessors, cache_mebibytes; /* of one common card */
};

/* Ends with a chip that has no name. */
extern const struct chip chips[];

/* One that is not in the table gets what every chip of its vendor can do. */
const struct chip *chip_named(const char *name);
struct device_traits chip_traits(const struct chip *chip, size_t cache_bytes, int multiprocessors);
int chip_occupancy_percent(const struct chip *chip, int threads, const struct kernel_usage *usage);
