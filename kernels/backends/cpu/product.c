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
    LEAST_LIBRARY_SIDE = 128,
    MAX_LIBRARY_SIDE = 512,
    ENOUGH_TILES = 16,
    LIBRARY_DEPTH = 768,
    /* What BLIS reserves for a thread, of which it touches one tile's operands. */
    RESERVED_BYTES = 32 << 20,
    BLOCK_NANOSECONDS = 2000,
};

struct tiling {
    bool by_library;
    int64_t rows, columns; /* of a tile */
    int64_t down, across, count, parts;
};

static struct tiling cut(const struct product *product, int64_t rows, int64_t columns) {
    int64_t down = divide_up(product->rows, rows), across = divide_up(product->columns, columns);
    return (struct tiling){false,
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
    struct tiling tiling = cut(product, side, side);
    tiling.by_library = true;
    return tiling;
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

struct tile {
    int64_t matrix, row, column;
    int rows, columns;
};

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
        (tiling->by_library ? call_library : multiply_tile)(worker, tile);
    }
}

void run_product(const struct team *team) {
    const struct product *product = &team->step->product;
    int64_t rows = lesser(product->rows, MAX_IN_PLACE_ROWS);
    struct tiling tiling =
        step_is_library_call(team->step) && blis_load()
            ? library_tiling(product)
            : cut(product, rows, lesser(BLOCK, power_of_two_at_most(TILE_ELEMENTS / rows)));
    tiling.parts = team_parts(team, tiling.count, 1);
    team_run(team, tiling.parts, multiply_share, &tiling);
}
