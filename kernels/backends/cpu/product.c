/* Multiplies matrices a tile of the target at a time, by BLIS or else by loops of our own. Shapes
 * alone fix the tiles, so the bits do not depend on the threads. */
#include <string.h>

#include "kernels/backends/cpu/blis.h"
#include "kernels/backends/cpu/steps.h"
#include "kernels/backends/cpu/vectors.h"
#include "kernels/compiler/ir/cost.h"
#include "kernels/math/math.h"
#include "proto/integers.h"

enum {
    TILE_ELEMENTS = 4096, /* of our own loops, so that they stay in the first-level cache */
    SMALL_SIDE = 16,
    LEAST_LIBRARY_SIDE = 128,
    MAX_LIBRARY_SIDE = 512,
    ENOUGH_TILES = 16,
    LIBRARY_DEPTH = 768,
    /* What BLIS reserves for a thread, of which it touches one tile's operands. */
    RESERVED_BYTES = 32 << 20,
    BLOCK_NANOSECONDS = 2000,
};

struct tile {
    int64_t matrix, row, column;
    int rows, columns;
};

struct tiling {
    void (*multiply)(struct worker *worker, struct tile tile);
    int64_t rows, columns; /* of a tile */
    int64_t down, across, count, parts;
};

static struct tiling cut(const struct product *product, int64_t rows, int64_t columns) {
    int64_t down = divide_up(product->rows, rows), across = divide_up(product->columns, columns);
    return (struct tiling){NULL,
                           lesser(rows, product->rows),
                           lesser(columns, product->columns),
                           down,
                           across,
                           product->batch * down * across,
                           0};
}

static struct tiling library_tiling(const struct product *product) {
    int64_t side = MAX_LIBRARY_SIDE;
    while (side > LEAST_LIBRARY_SIDE && cut(product, side, side).count < ENOUGH_TILES)
        side /= 2;
    return cut(product, side, side);
}

/* It is not used: it charges the user for what BLIS allocates. */
size_t product_workspace(const struct step *step, int team_size) {
    struct tiling tiling = library_tiling(&step->product);
    return step_is_library_call(step)
               ? (size_t)(lesser(team_size, tiling.count) * (tiling.rows + tiling.columns) *
                          lesser(step->product.depth, LIBRARY_DEPTH)) *
                     dtype_size(program_dtype(step->values))
               : 0;
}

size_t product_library_bytes(const struct step *step, int team_size) {
    return (size_t)lesser(team_size, library_tiling(&step->product).count) * RESERVED_BYTES;
}

static void count_work(struct worker *worker, struct tile tile, int64_t depth) {
    double work =
        (double)(depth * tile.rows * tile.columns) * term_cost(program_dtype(worker->step->values));
    worker->pacer.blocks_left -= worker->pacer.may_escape ? (int)(work / BLOCK_NANOSECONDS) : 0;
    pacer_count_block(&worker->pacer, work);
}

static char *element(const struct place *place, const struct matrices *layout, int64_t matrix,
                     int64_t outer, int64_t inner) {
    return place_address(place) +
           (matrix * layout->batch + outer * layout->outer + inner * layout->inner) *
               access_bytes(&place->access);
}

/* BLIS takes microseconds to start, which is many times what a small matrix needs. Here a row's
 * sums stay in two registers, a strip of columns at a time: those by the real parts of the left
 * row, and those by the imaginary. */
#define SMALL_LOOP(dtype, part, parts)                                                       \
    VECTORISED static void multiply_small_##dtype(const struct product *p, const void *left, \
                                                  const void *right, void *target) {         \
        typedef cx_##part strip_t __attribute__((vector_size(32)));                          \
        enum { WIDTH = sizeof(strip_t) / sizeof(cx_##dtype) };                               \
        strip_t strips[SMALL_SIDE], signs = {0};                                             \
        cx_##part left_sign = p->left.is_conjugate ? -1 : 1;                                 \
        for (int j = 0; j < WIDTH * (parts); j++)                                            \
            signs[j] = j % (parts) && p->right.is_conjugate ? -1 : 1;                        \
        for (int first = 0; first < p->columns; first += WIDTH) {                            \
            int width = (int)lesser(WIDTH, p->columns - first);                              \
            const cx_##dtype *y = (const cx_##dtype *)right + first * p->right.outer;        \
            for (int k = 0; k < p->depth; k++, y += p->right.inner) {                        \
                for (int j = 0; j < WIDTH; j++)                                              \
                    memcpy((cx_##dtype *)&strips[k] + j,                                     \
                           y + lesser(j, width - 1) * p->right.outer, sizeof *y);            \
            }                                                                                \
            for (int i = 0; i < p->rows; i++) {                                              \
                strip_t by_re = {0}, by_im = {0}, turned;                                    \
                const cx_##part *x = (const cx_##part *)left + i * p->left.outer * (parts);  \
                for (int k = 0; k < p->depth; k++, x += p->left.inner * (parts)) {           \
                    by_re += x[0] * strips[k];                                               \
                    by_im += x[(parts)-1] * strips[k];                                       \
                }                                                                            \
                by_re *= signs;                                                              \
                by_im *= signs * left_sign;                                                  \
                for (int j = 0; j < WIDTH * (parts); j++)                                    \
                    turned[j] = j % 2 ? by_im[j - 1] : -by_im[j + 1];                        \
                by_re = (parts) == 2 ? by_re + turned : by_re;                               \
                cx_##dtype *z = (cx_##dtype *)target + i * p->target.inner + first;          \
                if (width == WIDTH)                                                          \
                    memcpy(z, &by_re, sizeof by_re);                                         \
                else                                                                         \
                    memcpy(z, &(strip_t[]){by_re}, (size_t)width * sizeof *z);               \
            }                                                                                \
        }                                                                                    \
    }

SMALL_LOOP(float32, float32, 1)
SMALL_LOOP(float64, float64, 1)
SMALL_LOOP(complex64, float32, 2)
SMALL_LOOP(complex128, float64, 2)

static bool is_small(const struct product *product) {
    return greater(product->rows, greater(product->columns, product->depth)) <= SMALL_SIDE;
}

static void multiply_small(struct worker *worker, struct tile tile) {
    static void (*const loops[DTYPE_COUNT])(const struct product *, const void *, const void *,
                                            void *) = {[DTYPE_FLOAT32] = multiply_small_float32,
                                                       [DTYPE_FLOAT64] = multiply_small_float64,
                                                       [DTYPE_COMPLEX64] = multiply_small_complex64,
                                                       [DTYPE_COMPLEX128] =
                                                           multiply_small_complex128};
    const struct step *step = worker->step;
    const struct product *product = &step->product;
    loops[program_dtype(step->values)](
        product, element(step->operands[0], &product->left, tile.matrix, 0, 0),
        element(step->operands[1], &product->right, tile.matrix, 0, 0),
        element(step->target, &product->target, tile.matrix, 0, 0));
    count_work(worker, tile, product->depth);
}

static void call_library(struct worker *worker, struct tile tile) {
    const struct step *step = worker->step;
    struct product part = step->product;
    part.rows = tile.rows;
    part.columns = tile.columns;
    for (int64_t k = 0; k < step->product.depth; k += LIBRARY_DEPTH) {
        part.depth = lesser(LIBRARY_DEPTH, step->product.depth - k);
        blis_multiply(program_dtype(step->values), &part,
                      element(step->operands[0], &part.left, tile.matrix, tile.row, k),
                      element(step->operands[1], &part.right, tile.matrix, tile.column, k),
                      element(step->target, &part.target, tile.matrix, tile.column, tile.row),
                      k > 0);
        count_work(worker, tile, part.depth);
    }
}

/* Adds the outer product of a column and a row. */
typedef void term_loop(void *sums, const void *column, const void *row, struct tile tile);

#define TERM_LOOP(dtype, DTYPE, unused)                                                      \
    VECTORISED static void add_term_##dtype(void *sums, const void *column, const void *row, \
                                            struct tile tile) {                              \
        cx_##dtype *restrict sum = sums;                                                     \
        const cx_##dtype *restrict right = row;                                              \
        for (int i = 0; i < tile.rows; i++, sum += tile.columns) {                           \
            cx_##dtype left = ((const cx_##dtype *)column)[i];                               \
            for (int j = 0; j < tile.columns; j++)                                           \
                sum[j] = add_##dtype(sum[j], multiply_##dtype(left, right[j]));              \
        }                                                                                    \
    }
#define ENTRY(dtype, DTYPE, unused) [DTYPE_##DTYPE] = add_term_##dtype,

DOMAIN_ALL(TERM_LOOP, _)
static term_loop *const term_loops[DTYPE_COUNT] = {DOMAIN_ALL(ENTRY, _)};

static void multiply_tile(struct worker *worker, struct tile tile) {
    const struct product *product = &worker->step->product;
    enum dtype dtype = program_dtype(worker->step->values);
    size_t row_bytes = (size_t)tile.columns * dtype_size(dtype);
    struct block left = block_from(tile.matrix * product->rows + tile.row, tile.rows),
                 right = block_from(tile.matrix * product->columns + tile.column, tile.columns);
    _Alignas(CACHE_LINE) cx_complex128 sums[TILE_ELEMENTS];
    memset(sums, 0, (size_t)tile.rows * row_bytes);
    for (; left.fixed < product->depth; right.fixed = ++left.fixed) {
        term_loops[dtype](sums, evaluate_dense(&worker->evaluators[ROLE_KEYS], &left),
                          evaluate_dense(&worker->evaluators[ROLE_VALUES], &right), tile);
        count_work(worker, tile, 1);
    }
    for (int i = 0; i < tile.rows; i++) {
        right.fixed = tile.row + i;
        store_block(worker, &right, (char *)sums + (size_t)i * row_bytes);
    }
}

static void multiply_share(struct worker *worker, int64_t share, const void *context) {
    const struct tiling *tiling = context;
    const struct product *product = &worker->step->product;
    struct range range = range_part(tiling->count, tiling->parts, share);
    worker->evaluators[ROLE_VALUES].element_work = 0; /* `count_work` tells */
    for (int64_t i = range.first; i < range.end; i++) {
        int64_t row = i % tiling->down * tiling->rows,
                column = i / tiling->down % tiling->across * tiling->columns;
        struct tile tile = {i / tiling->down / tiling->across, row, column,
                            (int)lesser(tiling->rows, product->rows - row),
                            (int)lesser(tiling->columns, product->columns - column)};
        tiling->multiply(worker, tile);
    }
}

void run_product(const struct team *team) {
    const struct product *product = &team->step->product;
    int64_t rows = lesser(product->rows, MAX_IN_PLACE_ROWS);
    bool is_strided = step_is_library_call(team->step),
         calls = is_strided && !is_small(product) && blis_load();
    struct tiling tiling =
        calls ? library_tiling(product)
              : cut(product, rows, lesser(BLOCK, power_of_two_at_most(TILE_ELEMENTS / rows)));
    tiling.multiply = calls                             ? call_library
                      : is_strided && is_small(product) ? multiply_small
                                                        : multiply_tile;
    tiling.parts = team_parts(team, tiling.count, 1);
    team_run(team, tiling.parts, multiply_share, &tiling);
}
