/* What the writers of a kernel's source share. */
#pragma once

#include <stdio.h>

#include "kernels/backends/gpu/launches.h"

enum { ACCESS_WORDS = 2 };

static inline int program_word_count(const struct program *program) {
    return program ? program->rank + program->word_count + ACCESS_WORDS * program->access_count : 0;
}

/* One program being written; its words start at `base`. */
struct writer {
    FILE *out;
    const struct launch *launch;
    const struct program *program;
    int base;
    int reciprocals; /* where those of its extents start, or 0 */
};

void write_stored_type(const struct writer *writer, const struct access *access);
/* The array that a load reads. */
void write_stored(const struct writer *writer, const struct instruction *load);
/* Its value, from the coordinates c0, c1, … and the earlier values r0, r1, … */
void write_instruction(const struct writer *writer, const struct instruction *instruction);

/* What kernels/backends/gpu/device/vector_map.cuh needs. */
/* Whether that instruction is affine, and gives the place of a random number. */
bool is_place_of_draw(const struct program *program, int number);
void write_vector_map(FILE *out, const struct launch *launch);

/* What kernels/backends/gpu/device/product.cuh needs. */
void write_tiles(FILE *out, const struct tiles *tiles);

/* What kernels/backends/gpu/device/fourier.cuh needs. */
void write_fourier(FILE *out, const struct launch *launch);
void write_grid_settings(FILE *out, const struct grid_variant *grid);
