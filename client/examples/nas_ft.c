/* FT of the NAS Parallel Benchmarks: heat spreads through a periodic 3-D grid, solved by FFTs.
 * The daemon does all the arithmetic, and only one checksum for each iteration comes back.
 *
 *   cxd -- cxd-nas-ft CLASS [PAD]
 *
 * CLASS is S, W, A, B or C. PAD unused elements follow each row of the grids. */
#include <complex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <cxclient.h>

/* Rows that lie a power of two apart compete for the same places in a CPU's caches. A pad of 128
 * bytes ends that, and leaves the rows aligned for a GPU. */
enum { USUAL_PAD = 8, EXIT_USAGE = 2 };

static const struct problem {
    const char *name;
    int64_t nx, ny, nz, iterations;
} problems[] = {
    {"S", 64, 64, 64, 6},     {"W", 128, 128, 32, 6},   {"A", 256, 256, 128, 6},
    {"B", 512, 256, 256, 20}, {"C", 512, 512, 512, 20},
};

/* The n-th random number is seed * a**n modulo 2**46, which survives int64's wrapping. So no number
 * waits for the one before it: each is its row's state times its column's power of a. */
static const char start[] =
    "_rows = seed * a ** (2 * nx * arange(nz * ny)).reshape(nz, ny, 1)\n"
    "_re = a ** (2 * arange(nx) + 1); _im = a * _re\n"
    "_spectrum = fftn(((_rows * _re & 2**46 - 1) + 1j * (_rows * _im & 2**46 - 1)) * 2.0**-46)\n"
    /* A wave's decay is a product of one factor for each axis, so it needs no grid of its own. */
    "_rate = -4 * alpha * pi**2 * arange(1, iterations + 1)[:, None]\n"
    "_x = exp(_rate * fftfreq(nx, 1 / nx)**2)\n"
    "_y = exp(_rate * fftfreq(ny, 1 / ny)**2)\n"
    "_z = exp(_rate * fftfreq(nz, 1 / nz)**2)\n"
    "_j = arange(1, 1025)\n"
    "_checksums = zeros(iterations, complex128)\n";

/* The decay is part of the transform's first pass, and the norm leaves the inverse unscaled. The
 * checksum's indices wrap. */
static const char iteration[] =
    "_u = ifftn(_spectrum * (_z[t, :, None, None] * _y[t, :, None] * _x[t]), norm='forward')\n"
    "_checksums[t] = sum(_u[5 * _j, 3 * _j, _j]) / _u.size\n";

static cx_connection *cx;

static void must(cx_status status) {
    if (status == CX_OK)
        return;
    fprintf(stderr, "cxd-nas-ft: %s\n", cx_error(cx));
    cx_close(cx);
    exit(EXIT_FAILURE);
}

static void prepare(const struct problem *problem, long pad) {
    const int64_t shape[] = {problem->nz, problem->ny, problem->nx};
    must(cx_alloc(cx, "_spectrum", 3, shape, CX_FIELDS(cx_integer("pad", pad)), 0));
    must(cx_alloc(cx, "_u", 3, shape, CX_FIELDS(cx_integer("pad", pad)), 0));
    must(cx_eval(cx, start,
                 CX_FIELDS(cx_integer("nx", problem->nx), cx_integer("ny", problem->ny),
                           cx_integer("nz", problem->nz),
                           cx_integer("iterations", problem->iterations),
                           cx_integer("seed", 314159265), cx_integer("a", 1220703125),
                           cx_real("alpha", 1e-6)),
                 0));
}

/* Only the fetch waits, and it returns any failure of the requests before it. */
static const double complex *iterate(int64_t count) {
    for (int64_t t = 0; t < count; t++)
        must(cx_eval(cx, iteration, CX_FIELDS(cx_integer("t", t)), CX_WRAP | CX_NO_WAIT));
    cx_array checksums;
    must(cx_fetch(cx, "_checksums", NULL, 0, &checksums));
    return checksums.data;
}

static void solve(const struct problem *problem) {
    iterate(2); /* these compile the kernels and plan the transform */
    struct timespec begin, end;
    clock_gettime(CLOCK_MONOTONIC, &begin);
    const double complex *checksums = iterate(problem->iterations);
    clock_gettime(CLOCK_MONOTONIC, &end);

    for (int t = 0; t < problem->iterations; t++)
        printf("checksum %2d  %.12f  %.12f\n", t + 1, creal(checksums[t]), cimag(checksums[t]));
    double milliseconds =
        (double)(end.tv_sec - begin.tv_sec) * 1e3 + (double)(end.tv_nsec - begin.tv_nsec) / 1e6;
    printf("%.4f ms an iteration\n", milliseconds / (double)problem->iterations);
}

static const struct problem *find_problem(const char *name) {
    for (size_t i = 0; i < sizeof problems / sizeof *problems; i++) {
        if (strcmp(problems[i].name, name) == 0)
            return &problems[i];
    }
    return NULL;
}

/* Negative if the text is no pad. */
static long read_pad(const char *text) {
    char *end;
    long pad = strtol(text, &end, 10);
    return end == text || *end ? -1 : pad;
}

int main(int count, char **words) {
    const struct problem *problem = count == 2 || count == 3 ? find_problem(words[1]) : NULL;
    long pad = count == 3 ? read_pad(words[2]) : USUAL_PAD;
    if (!problem || pad < 0) {
        fputs("usage: cxd-nas-ft S|W|A|B|C [PAD]\n", stderr);
        return EXIT_USAGE;
    }
    must(cx_connect(NULL, &cx));
    prepare(problem, pad);
    printf("NAS FT class %s: %d x %d x %d, rows padded by %ld\n", problem->name, (int)problem->nx,
           (int)problem->ny, (int)problem->nz, pad);
    solve(problem);
    return cx_close(cx) == CX_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
