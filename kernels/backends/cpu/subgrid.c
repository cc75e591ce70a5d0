/* The vector loops over a subgrid, and the polynomials that they evaluate. */
#include "kernels/backends/cpu/subgrid.h"

#include <pthread.h>
#include <string.h>

#include "kernels/backends/cpu/vectors.h"

#define INLINED static inline __attribute__((always_inline))

enum { VECTOR_BYTES = 32 };

#define T float
#define REPEATED(re, im) re, im, re, im, re, im, re, im
#define OF(name) name##_float
#include "kernels/backends/cpu/subgrid_loops.h"

#define T double
#define REPEATED(re, im) re, im, re, im
#define OF(name) name##_double
#include "kernels/backends/cpu/subgrid_loops.h"

static void fit_windows(void) {
    for (int width = 3; width < MAX_WINDOW_WIDTH; width++) {
        struct polynomials polynomials;
        window_polynomials(width, &polynomials);
        keep_terms_float(width, &polynomials);
        keep_terms_double(width, &polynomials);
    }
}

VECTORISED static void place_all(int *restrict cells, double *restrict offsets,
                                 const double *radians, int count, int extent, int width) {
    for (int i = 0; i < count; i++) {
        struct window_place place = window_place_of(radians[i], extent, width);
        cells[i] = place.first;
        offsets[i] = place.offset;
    }
}

void windows_place(struct windows *windows, const struct gridding *gridding, int axis, int first,
                   int count, const double *radians) {
    static pthread_once_t fitted = PTHREAD_ONCE_INIT;
    int own = MAX_GRID_AXES - gridding->rank + axis;
    pthread_once(&fitted, fit_windows);
    place_all(windows->first[own] + first, windows->offset[own] + first, radians, count,
              gridding->extent[axis], gridding->width);
}

void subgrid_spread(const struct points *points) {
    (points->subgrid->is_double ? run_double : run_float)(points, true);
}

void subgrid_interpolate(const struct points *points) {
    (points->subgrid->is_double ? run_double : run_float)(points, false);
}
