/* Moves runs of neighbouring elements between dense form and arrays, with vector instructions. */
#pragma once

#include "kernels/backends/cpu/block.h"
#include "kernels/compiler/ir/program.h"
#include "proto/integers.h"

/* Whether these positions are a run of whole elements. */
bool is_run(const struct access *access, struct series positions);

/* What is needed to find any run of an array. */
struct runs {
    char *array;
    size_t size;   /* of an element */
    bool is_split; /* an element's imaginary part lies apart from its real part */
    int64_t gap;   /* between the two, in parts */
    int64_t mask;  /* rounds a position down to its tile; 0 without tiles */
};

struct runs runs_of(const struct access *access);

/* Of the element's first part, in bytes. */
static inline size_t run_offset(const struct runs *runs, int64_t position) {
    return runs->is_split ? (size_t)(position + (position & runs->mask)) * (runs->size / 2)
                          : (size_t)position * runs->size;
}

/* The result lies in `room`, or in the array itself where that has it in dense form. */
const void *run_read(const struct runs *runs, int64_t first, int count, union room *room);
void run_write(const struct runs *runs, int64_t first, int count, const void *values);
/* Only a hint, so the run may lie past the array's end. */
void run_prefetch(const struct runs *runs, int64_t first, int count);

/* Of a split run, either some whole tiles or a stretch with no tile's edge in it. Counted in parts
 * from the first, real part i is at i + (i & mask), and its imaginary part `gap` further on. */
struct piece {
    int count;
    int64_t mask, gap;
};

static inline struct piece first_piece(const struct runs *runs, int64_t first, int count) {
    if (!runs->mask)
        return (struct piece){count, 0, runs->gap};
    int64_t tile = runs->gap, within = first & (tile - 1);
    if (within == 0 && count >= tile)
        return (struct piece){(int)(count & -tile), -tile, tile};
    return (struct piece){(int)lesser(count, tile - within), 0, tile};
}
