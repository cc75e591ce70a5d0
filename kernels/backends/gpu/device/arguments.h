/* What the host and the kernels agree on. Compiled as C by one and as C++ by the other. */
#pragma once

#include "kernels/math/sampling.h"

enum {
    BLOCK_THREADS = 256,
    MAX_LANES = 64,
    THREAD_ITEMS = 4, /* loads that a thread has in flight */
    KEY_ITEMS = 8,    /* the same, where it loads only keys, as a claim does */

    STAGE_REFUSED = 1 << 30, /* among the `finished` blocks, after a bounds error */

    TABLE_THREADS = 512,
    TABLE_SLOTS = 2048,
    TABLE_ROUND = TABLE_THREADS * THREAD_ITEMS,

    MAX_RANGES = BLOCK_THREADS,
    SPARSEST_PREFETCH = 4,     /* cells for each update */
    GROUP_BYTES_OF_CELLS = 32, /* a thread's share of a tile, which must fit in shared memory */

    RADIX_BITS = 8,
    RADIX = 1 << RADIX_BITS,
    SORT_ITEMS = 16, /* likewise */
    SORT_TILE = BLOCK_THREADS * SORT_ITEMS,
    LOOK_BACK_TILES = 8, /* whose status words are loaded together */
    ONE_SECTION_BITS = 31,
    SPREAD_THREADS = 64, /* few, as its warps work alone and end at different times */
};

/* The updates that a thread takes on ROUTE_ATOMIC. */
#define DEPOSIT_ITEMS(is_short, claiming) ((is_short) ? 1 : (claiming) ? KEY_ITEMS : THREAD_ITEMS)

enum row_order { ROWS_NONE, ROWS_FASTEST, ROWS_SLOWEST };
enum join_kind { JOINING_LAST, JOINING_ADD, JOINING_MINIMUM, JOINING_MAXIMUM, JOINING_MULTIPLY };
enum spacing { SPACING_PAIRS, SPACING_DENSE, SPACING_TILES };
/* Unread parts have 16 bits, and are only moved. */
enum precision { PRECISION_FULL, PRECISION_FLOAT16, PRECISION_BFLOAT16, PRECISION_UNREAD };

/* In host memory that the device can write. */
struct device_report {
    cx_int64 refused, site, index, position;
};

/* In the device's memory, for a stream's launches to share. */
struct tallies {
    /* Launches are numbered, and this is the last that refused an index. A launch does nothing if
     * that is its `guard` or later, but before itself. So no one has to clear a flag. */
    unsigned long long refuser;
    unsigned ended, tickets, finished; /* blocks; each launch leaves these at 0 */
};

/* A size, a stride, a scalar or an array, for the generated code. */
union word {
    cx_int64 integer;
    void *pointer;
};

/* The windows of a Fourier transform's lines, and its scaling: see STEP_FOURIER. */
struct line_arguments {
    int given_start, given, kept_start, kept, scaling;
};

/* The words of the kernel's programs follow it, or if they are many, a pointer to them. */
struct fixed_arguments {
    struct tallies *tallies;
    unsigned long long guard, serial;
    struct device_report *report;
    /* If not NULL, the host's word for `serial` once all blocks are done. */
    unsigned long long *completion_flag;
    unsigned long long serial_at_start; /* of the runs that the host awaits */

    unsigned first_block, blocks; /* a long launch is made in slices, each of some of its blocks */
    unsigned stage_starts[2];     /* the first blocks of its later stages, if it has them */
    cx_int64 first, count;
    cx_int64 update_count, key_count, row_length;
    cx_int64 chunk; /* the share of a block or a warp */
    int shift;      /* of a cell to its range, or of a key to its digit; or log2(width) */
    int width;      /* table replicas, ranges, digit bits, columns to a warp, or threads to a row */
    int backwards;  /* the blocks take their work from its end, where the kernel allows */
    int section_bits; /* 2^section_bits updates are sorted together */

    struct line_arguments line;
    int extent[3]; /* of a grid */
    void *keys, *items;
    void *keys_out, *items_out;
    void *counts, *subtotals;
    unsigned *winners;
};
