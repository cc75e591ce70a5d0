/* Chooses a Fourier transform's radices and its blocks, from its shapes alone, and writes them into
 * its kernel's source. */
#include <math.h>

#include "kernels/backends/gpu/expansion.h"
#include "kernels/backends/gpu/writer.h"
#include "proto/integers.h"

enum {
    /* Radices. With small ones more blocks run at once. With large ones a block has more rows,
     * which matters where they lie side by side. */
    SMALL_RADIX = 10,
    LARGE_RADIX = 16,
    BLOCK_ELEMENTS = 4096,
    MAX_THREADS = 384,
    MIN_THREADS = 128,
    ENOUGH_BLOCKS = 256,
    FEW_ELEMENTS = 1 << 18, /* too few to fill a device */
    SECTOR_BYTES = 32,
};

/* As few rounds as can be, with radices that are nearly equal. */
static void choose_radices(struct fourier_variant *fourier, int largest) {
    for (bool fits = false; !fits;) {
        int rounds = ++fourier->rounds, rest = fourier->length;
        for (int round = 0; round < rounds; round++)
            fourier->radices[round] = 1;
        fits = true;
        for (int prime = 7; fits && prime >= 2; prime -= prime == 3 ? 1 : 2) {
            for (; fits && rest % prime == 0; rest /= prime) {
                unsigned char *least = fourier->radices;
                for (int round = 1; round < rounds; round++)
                    least = fourier->radices[round] < *least ? &fourier->radices[round] : least;
                *least = (unsigned char)(*least * prime);
                fits = *least <= greater(largest, prime);
            }
        }
    }
}

/* The number of one round's butterflies that leaves the fewest threads idle in the others. */
static int choose_row_threads(const struct fourier_variant *fourier) {
    int64_t best = 1, least = INT64_MAX;
    for (int chosen = 0; chosen < fourier->rounds; chosen++) {
        int64_t threads = fourier->length / fourier->radices[chosen], work = 0;
        threads = divide_up(threads, divide_up(threads, MAX_THREADS));
        for (int round = 0; round < fourier->rounds; round++) {
            int64_t radix = fourier->radices[round],
                    points = divide_up(fourier->length / radix, threads) * radix;
            work += threads * points * (points > LARGE_RADIX ? 2 : 1);
        }
        if (work < least || (work == least && threads < best)) {
            least = work;
            best = threads;
        }
    }
    return (int)best;
}

static int choose_block_rows(const struct step *step, const struct fourier_variant *fourier) {
    int64_t threads = fourier->row_threads, size = (int64_t)dtype_size(step->fourier.dtype);
    int64_t rows = power_of_two_at_most(
        greater(1, lesser(BLOCK_ELEMENTS / fourier->length,
                          (step->row_is_fastest ? MIN_THREADS : MAX_THREADS) / threads)));
    int64_t least = step->row_is_fastest ? 1 : SECTOR_BYTES / size;
    while (rows > least && rows / 2 * threads >= MIN_THREADS && step->count / rows < ENOUGH_BLOCKS)
        rows /= 2;
    return (int)rows;
}

/* A bit for each element of the first butterflies that is not always a padded zero. */
static unsigned given_points(const struct step *step, int radix) {
    struct window given = step->fourier.given;
    int64_t length = step->row_length, apart = length / radix;
    unsigned points = 0;
    bool is_hermitian = dtype_kind(step->fourier.dtype) != KIND_COMPLEX;
    for (int k = 0; k < radix; k++) {
        int64_t ahead = (k * apart - given.start + length) % length;
        points |= (unsigned)(is_hermitian || ahead < given.count || length - ahead < apart) << k;
    }
    return points;
}

bool expand_fourier(struct expansion *expansion) {
    const struct step *step = expansion->step;
    struct launch launch = rows_launch(step);
    struct fourier_variant *fourier = &launch.variant.fourier;
    struct window given = step->fourier.given, kept = step->fourier.kept;
    launch.keys = step->keys;
    fourier->length = (int)step->row_length;
    fourier->dtype = step->fourier.dtype;
    bool takes_small = step->count * step->row_length <= FEW_ELEMENTS ||
                       (step->row_is_fastest && fourier->length <= BLOCK_ELEMENTS / 2);
    choose_radices(fourier, takes_small ? SMALL_RADIX : LARGE_RADIX);
    fourier->row_threads = choose_row_threads(fourier);
    fourier->block_rows = choose_block_rows(step, fourier);
    fourier->is_windowed = given.start || kept.start || given.count < step->row_length ||
                           kept.count < step->row_length;
    fourier->given_points = given_points(step, fourier->radices[0]);
    launch.variant.threads = (unsigned)(fourier->row_threads * fourier->block_rows);
    launch.arguments.shift = step->inverse;
    launch.arguments.line =
        (struct line_arguments){(int)given.start, (int)given.count, (int)kept.start,
                                (int)kept.count, (int)step->fourier.scaling};
    return emit(expansion, launch, KERNEL_FOURIER, divide_up(step->count, fourier->block_rows));
}

/* A function of a radix and n, for 2 pi n / radix. With constant arguments it folds to a number. */
static void write_roots(FILE *out, const struct fourier_variant *fourier, const char *name,
                        long double function(long double)) {
    fprintf(out, "DEVICE double %s(int radix, int n) {\n    switch (n * (%d / radix)) {\n", name,
            fourier->length);
    for (int n = 1; n < fourier->length; n++) {
        bool is_used = false;
        for (int round = 0; round < fourier->rounds; round++)
            is_used |= n * fourier->radices[round] % fourier->length == 0;
        if (is_used)
            fprintf(out, "    case %d: return %a;\n", n,
                    (double)function(2 * M_PIl * n / fourier->length));
    }
    fputs("    }\n    return 0;\n}\n", out);
}

void write_fourier(FILE *out, const struct launch *launch) {
    const struct fourier_variant *fourier = &launch->variant.fourier;
    unsigned long long radices = 0;
    for (int round = 0; round < fourier->rounds; round++)
        radices |= (unsigned long long)fourier->radices[round] << 8 * round;
    fprintf(out,
            "constexpr int LENGTH = %d, ROUNDS = %d, ROW_THREADS = %d, BLOCK_ROWS = %d;\n"
            "constexpr unsigned long long RADICES = %#llx, GIVEN_POINTS = %#x;\n"
            "constexpr double ROOT_OF_LENGTH = %a;\nconstexpr bool is_windowed = %d, has_epilogue "
            "= %d;\n",
            fourier->length, fourier->rounds, fourier->row_threads, fourier->block_rows, radices,
            fourier->given_points, sqrt(fourier->length), fourier->is_windowed,
            launch->keys != NULL);
    write_roots(out, fourier, "cosine", cosl);
    write_roots(out, fourier, "sine", sinl);
}
