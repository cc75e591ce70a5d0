/* Runs a kernel's threads on the host, as coroutines. Shared with the emulated kernels. */
#pragma once

#ifndef EMULATED_LANES
#define EMULATED_LANES 32
#endif
#define EMULATED_SHARED_BYTES 49152

struct emulated_index {
    unsigned x, y, z;
};

struct emulated_thread {
    struct emulated_index thread, block, size, grid;
    unsigned offered[EMULATED_LANES]; /* what the warp's lanes gave to the last exchange */
    unsigned long long votes;         /* their lowest bits */
    void (*exchange)(unsigned value);
    void (*barrier)(void);
};

/* With no thread, it only sets the size_t at arguments[0] to the bytes of its argument, or to 0 if
 * it has several. */
typedef void emulated_kernel(const struct emulated_thread *current, void **arguments);

/* Fails if a warp's lanes, or a block's warps, do not all reach the same kind of meeting. */
int emulate_grid(emulated_kernel *kernel, void **arguments, struct emulated_index grid,
                 struct emulated_index size);
