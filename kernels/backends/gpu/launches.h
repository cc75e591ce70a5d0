/* Breaks each computing step into kernel launches. */
#pragma once

#include "kernels/backends/gpu/device/arguments.h"
#include "kernels/runtime/backend.h"

/* Each kernel's function, the file of kernels/backends/gpu/device that has it, and its block's
 * threads. */
#define KERNELS(X)                                                   \
    X(MAP, map, elementwise, BLOCK_THREADS)                          \
    X(VECTOR_MAP, vector_map, vector_map, BLOCK_THREADS)             \
    X(VECTOR_MAP_TILES, vector_map_tiles, vector_map, BLOCK_THREADS) \
    X(REDUCE, reduce, rows, BLOCK_THREADS)                           \
    X(SCAN, scan, rows, BLOCK_THREADS)                               \
    X(FOURIER, fourier, fourier, BLOCK_THREADS)                      \
    X(SEARCH, search, search, BLOCK_THREADS)                         \
    X(COMPACT, compact, compact, BLOCK_THREADS)                      \
    X(PRODUCT, product, product, BLOCK_THREADS)                      \
    X(FIND_BINS, find_bins, tiles, BLOCK_THREADS)                    \
    X(CUT_TILES, cut_tiles, tiles, BLOCK_THREADS)                    \
    X(SPREAD, spread, spread, SPREAD_THREADS)                        \
    X(JOIN_PARTS, join_parts, tiles, BLOCK_THREADS)                  \
    X(INTERPOLATE, interpolate, interpolate, BLOCK_THREADS)          \
    X(APPLY_BATCH, apply_batch, batch, BLOCK_THREADS)                \
    X(CLEAR, clear, elementwise, BLOCK_THREADS)                      \
    X(CHECK, check, elementwise, BLOCK_THREADS)                      \
    X(SAMPLE, sample, elementwise, BLOCK_THREADS)                    \
    X(PULL, pull, elementwise, BLOCK_THREADS)                        \
    X(DEPOSIT_UPDATES, deposit_updates, atomic, BLOCK_THREADS)       \
    X(TABULATE_UPDATES, tabulate_updates, table, TABLE_THREADS)      \
    X(GROUP_UPDATES, group_updates, grouped, BLOCK_THREADS)          \
    X(DEPOSIT_GROUPS, deposit_groups, grouped, BLOCK_THREADS)        \
    X(LIST_KEYS, list_keys, sort, BLOCK_THREADS)                     \
    X(MOVE_BY_DIGIT, move_by_digit, sort, BLOCK_THREADS)             \
    X(FOLD, fold, fold, BLOCK_THREADS)                               \
    X(APPLY_SUBTOTALS, apply_subtotals, fold, BLOCK_THREADS)

enum kernel_id {
#define X(ID, ...) KERNEL_##ID,
    KERNELS(X)
#undef X
        KERNEL_COUNT,
};

struct kernel_facts {
    const char *function, *file;
    unsigned threads;
};

extern const struct kernel_facts kernel_facts[KERNEL_COUNT];

/* A vector map is a large map. Its early loads are those with affine positions, and a thread starts
 * them all before it computes. The masks have a bit for each, in order. */
struct vector_map {
    int bundle, items; /* a thread takes `items` runs of `bundle` neighbours */
    int tile_columns, covers_padding, streaming;
    int draw_step;     /* if not 0, the places of a bundle's random numbers are aligned, and so far
                          apart */
    unsigned repeated; /* one element serves a bundle */
    unsigned transposed; /* they go through a tile */
};

/* Of a matrix product: a block's share, a round's, and a thread's. The last two have a byte and a
 * bit for the left operand, the right and the target. A run of 0 is a long one. */
struct tiles {
    int matrices, rows, columns, depth, buffers, thread_rows, thread_columns;
    int runs, batches_are_fastest;
};

/* A block has `row_threads` for each of `block_rows`. */
struct fourier_variant {
    int length, rounds, row_threads, block_rows, is_windowed;
    enum dtype dtype; /* of its results, before any epilogue */
    unsigned given_points;
    unsigned char radices[8];
};

/* Of spreading and interpolation. A warp spreads `depth` cells along axis 0 of `group` grids. */
struct grid_variant {
    int rank, width, bin_bits[MAX_GRID_AXES], depth, group;
};

/* What is compiled into a kernel besides its programs. No padding, so that it can be hashed. */
struct variant {
    enum kernel_id kernel;
    enum scatter_op op;
    enum function join; /* of a reduction or a scan, whose op is SCATTER_SET */
    enum row_order rows;
    int claiming, locates, in_sections, wide_indices, wide_keys, sorts_values;
    int checking;  /* a route's kernel reports bounds errors */
    int is_short;  /* a thread takes one update, and the launch can flag its completion */
    int in_stages; /* see stages.cuh */
    struct grid_variant grid;
    struct vector_map vector_map;
    struct tiles tiles;
    struct fourier_variant fourier;
    unsigned threads; /* of a block, or 0 for the kernel's usual */
};

/* The programs that a kernel does not use are NULL, so that more launches share it. */
struct launch {
    struct variant variant;
    const struct program *keys, *values;
    const struct place *target;

    int64_t blocks;
    struct fixed_arguments arguments; /* the stream fills in its own part */
    bool may_refuse;
    bool may_reverse;     /* see `backwards` */
    void *indirect_words; /* room for words that do not fit among the arguments */
};

static inline unsigned launch_threads(const struct launch *launch) {
    return launch->variant.threads ? launch->variant.threads
                                   : kernel_facts[launch->variant.kernel].threads;
}

typedef bool launch_visitor(const struct launch *launch, void *context);
