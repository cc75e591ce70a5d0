/* Chooses the tiles of a matrix product. */
#include "kernels/backends/gpu/expansion.h"
#include "kernels/backends/gpu/writer.h"
#include "proto/integers.h"

enum {
    SECTOR_BYTES = 32,
    ROUND_BYTES = 18 << 10, /* twice this, and gaps, fit in shared memory */
    MAX_DEPTH = 16,
    MAX_THREADS_DOWN = 16,
    /* With fewer results, smaller tiles keep more of the device busy. */
    RESULTS_FOR_LARGE_TILES = 1 << 21,
    RESULTS_FOR_MEDIUM_TILES = 1 << 18,
};

/* A gate waits for memory, so its threads have enough loads in flight, and store whole sectors.
 * Other products wait for arithmetic, so theirs take all that registers hold. */
static void choose_share(struct tiles *tiles, const struct product *product, int64_t results,
                         int size) {
    int rows = (int)power_of_two_at_least(lesser(product->rows, INT16_MAX));
    if (rows <= MAX_IN_PLACE_ROWS && product->columns >= MIN_GATE_COLUMNS) {
        tiles->thread_rows =
            (int)(product->target.run * size >= 2 * SECTOR_BYTES ? lesser(rows, 4)
                                                                 : greater(1, rows / 4));
        tiles->thread_columns = (rows <= 4 ? 8 : 16) / (size > 8 ? 2 : 1) / tiles->thread_rows;
        return;
    }
    int side = rows >= 64 && results >= RESULTS_FOR_LARGE_TILES    ? 8
               : rows >= 32 && results >= RESULTS_FOR_MEDIUM_TILES ? 4
                                                                   : 2;
    tiles->thread_rows = side;
    tiles->thread_columns = side == 8 && size > 8 ? 4 : side;
}

static struct tiles choose_tiles(const struct product *product, int64_t results, int size) {
    struct tiles tiles = {0};
    choose_share(&tiles, product, results, size);
    /* A tile of each of a few matrices fills the sectors, if those lie side by side. */
    int64_t matrices =
        product->right.batch_is_fastest
            ? lesser(power_of_two_at_most(product->batch), lesser(4, SECTOR_BYTES / size))
            : 1;
    int64_t down = lesser(power_of_two_at_least(product->rows) / tiles.thread_rows,
                          MAX_THREADS_DOWN / (matrices > 1 ? 2 : 1));
    int64_t across =
        lesser(divide_up(power_of_two_at_least(product->columns), tiles.thread_columns),
               BLOCK_THREADS / matrices / down);
    tiles.matrices = (int)(BLOCK_THREADS / down / across);
    tiles.rows = (int)down * tiles.thread_rows;
    tiles.columns = (int)across * tiles.thread_columns;
    int64_t fitting =
        power_of_two_at_most(ROUND_BYTES / (tiles.matrices * (tiles.rows + tiles.columns) * size));
    tiles.depth = (int)(product->depth <= lesser(2 * fitting, MAX_DEPTH)
                            ? power_of_two_at_least(product->depth)
                            : lesser(fitting, MAX_DEPTH));
    tiles.buffers = product->depth > tiles.depth ? 2 : 1;
    const struct matrices *layouts[] = {&product->left, &product->right, &product->target};
    for (int i = 0; i < 3; i++) {
        tiles.runs |=
            layouts[i]->run < MAX_RUN ? (int)power_of_two_at_most(layouts[i]->run) << 8 * i : 0;
        tiles.batches_are_fastest |= layouts[i]->batch_is_fastest << i;
    }
    return tiles;
}

bool expand_product(struct expansion *expansion) {
    const struct step *step = expansion->step;
    const struct product *product = &step->product;
    struct tiles tiles =
        choose_tiles(product, step->count, (int)dtype_size(program_dtype(step->values)));
    struct launch launch = {
        .variant = {.wide_indices =
                        greater(product->batch * greater(product->rows, product->columns),
                                product->depth) > MAX_NARROW_COUNT,
                    .tiles = tiles},
        .keys = step->keys,
        .values = step->values,
        .target = step->target,
        .arguments = {.count = product->batch,
                      .update_count = product->rows,
                      .key_count = product->columns,
                      .row_length = product->depth},
        .may_reverse = true,
    };
    return emit(expansion, launch, KERNEL_PRODUCT,
                divide_up(product->batch, tiles.matrices) * divide_up(product->rows, tiles.rows) *
                    divide_up(product->columns, tiles.columns));
}

void write_tiles(FILE *out, const struct tiles *tiles) {
    fprintf(out,
            "constexpr unsigned MATRICES = %d, ROWS = %d, COLUMNS = %d, DEPTH = %d, BUFFERS = %d;\n"
            "constexpr unsigned THREAD_ROWS = %d, THREAD_COLUMNS = %d, RUNS = %d, "
            "BATCHES_ARE_FASTEST = %d;\n",
            tiles->matrices, tiles->rows, tiles->columns, tiles->depth, tiles->buffers,
            tiles->thread_rows, tiles->thread_columns, tiles->runs, tiles->batches_are_fastest);
}
