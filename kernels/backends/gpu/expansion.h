/* A step while it is broken into launches. */
#pragma once

#include "kernels/backends/gpu/launches.h"

/* Leaves room for a last block to count past the end. */
enum { MAX_NARROW_COUNT = INT32_MAX };

/* Without a visitor it only measures the workspace. */
struct expansion {
    const struct gpu *gpu;
    const struct step *step;
    launch_visitor *visit;
    void *context;
    size_t carved;
};

/* The next part of the step's workspace. */
void *carve(struct expansion *expansion, int64_t count, size_t size);
bool emit(struct expansion *expansion, struct launch launch, enum kernel_id kernel, int64_t blocks);

/* For a kernel whose threads each take `items` of the launch's count. */
bool emit_tiles(struct expansion *expansion, struct launch launch, enum kernel_id kernel,
                int64_t items);
/* Zeroes whole words. */
bool emit_clear(struct expansion *expansion, void *address, int64_t bytes);
struct launch scatter_launch(const struct step *step, bool with_rows);

/* Makes a map's launch a vector map, and returns its blocks. 0 if it has too many operands, and the
 * launch is then spoilt. */
int64_t shape_as_vector_map(struct launch *launch);
struct launch rows_launch(const struct step *step);

/* For a reduction or a scan. */
bool expand_rows(struct expansion *expansion);
/* For accumulating and claiming, which share their kernels. */
bool expand_route(struct expansion *expansion);
bool expand_pull(struct expansion *expansion);
bool expand_fourier(struct expansion *expansion);
bool expand_product(struct expansion *expansion);

/* Visits the step's launches in order, until one visit fails. Copies and transforms have none. */
bool launches_visit(const struct device *device, const struct step *step, launch_visitor *visit,
                    void *context);

size_t launches_workspace_bytes(const struct device *device, const struct step *step);
bool expand_spread(struct expansion *expansion);
bool expand_interpolation(struct expansion *expansion);
