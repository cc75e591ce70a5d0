/* Sizes the launches of spreading and interpolation, and writes their window into their source. */
#include "kernels/backends/gpu/expansion.h"
#include "kernels/backends/gpu/gpu.h"
#include "kernels/backends/gpu/writer.h"

enum {
    SUM_BYTES = 256,     /* that a lane keeps in registers */
    LEAST_RUN = 4,       /* cells along axis 0 that a lane has of each grid */
    WANTED_WARPS = 8192, /* among which crowded tiles are shared: a few for each that runs */
    MIN_PART = 256,
    MAX_PART = 16384, /* candidates */
    WANTED_BLOCKS = 2048,
    MAX_INTERPOLATED = 32,
    /* members of the batch, by one block */
};

static struct launch grid_launch(const struct step *step) {
    const struct gridding *gridding = &step->gridding;
    struct launch launch = {
        .variant = {.wide_indices = greater(gridding->frames * gridding_cells(gridding),
                                            step->row_length) > MAX_NARROW_COUNT,
                    .grid = {gridding->rank, gridding->width, .depth = 1, .group = 1}},
        .keys = step->keys,
        .values = step->values,
        .target = step->target,
        .arguments = {.count = step->count,
                      .update_count = gridding->points,
                      .row_length = step->row_length,
                      .items = gridding->sorted_points->address},
    };
    for (int axis = 0; axis < gridding->rank; axis++) {
        launch.arguments.extent[axis] = gridding->extent[axis];
        launch.variant.grid.bin_bits[axis] = gridding->bin_bits[axis];
    }
    return launch;
}

bool expand_interpolation(struct expansion *expansion) {
    const struct step *step = expansion->step;
    struct launch launch = grid_launch(step);
    int64_t runs = divide_up(step->count, BLOCK_THREADS);
    launch.arguments.chunk =
        greater(1, lesser(runs * step->row_length / WANTED_BLOCKS, MAX_INTERPOLATED));
    return emit(expansion, launch, KERNEL_INTERPOLATE,
                runs * divide_up(step->row_length, launch.arguments.chunk));
}

/* The more grids a warp takes, the fewer cells of each. In three dimensions a deep tile repays its
 * registers, as it meets each point less often. */
static void shape_tile(const struct step *step, int lanes, struct grid_variant *grid) {
    int64_t sums = SUM_BYTES / (int64_t)dtype_size(program_dtype(step->values)),
            layers = lanes >> (grid->bin_bits[1] + grid->bin_bits[2]);
    grid->group = (int)divide_up(step->row_length, divide_up(step->row_length, sums / LEAST_RUN));
    int64_t cells = grid->rank == 3 ? lesser(power_of_two_at_most(sums / grid->group), 16 / layers)
                    : grid->rank == 2 ? (grid->group > 2 ? 2 : 4)
                                      : 1;
    grid->depth = (int)(cells * layers);
}

static int64_t tile_length(const struct grid_variant *grid, int axis) {
    return axis == 0 ? grid->depth : 1 << grid->bin_bits[axis];
}

bool expand_spread(struct expansion *expansion) {
    const struct step *step = expansion->step;
    const struct gridding *gridding = &step->gridding;
    struct launch launch = grid_launch(step);
    struct fixed_arguments *arguments = &launch.arguments;
    struct grid_variant *grid = &launch.variant.grid;
    shape_tile(step, expansion->gpu->device.lanes, grid);
    /* At most: a bin's windows reach one more tile each time that they pass a short last one. */
    int64_t candidates = step->count, tiles = gridding->frames, cells = 1,
            groups = divide_up(step->row_length, grid->group);
    for (int axis = 0; axis < grid->rank; axis++) {
        int64_t length = tile_length(grid, axis), extent = gridding->extent[axis];
        candidates *= 1 + divide_up(grid->width - 1, length) +
                      (extent % length ? divide_up(grid->width - 1, extent) : 0);
        tiles *= divide_up(extent, length);
        cells *= length;
    }
    arguments->chunk =
        greater(MIN_PART, lesser(candidates / divide_up(WANTED_WARPS, groups), MAX_PART));
    int64_t slots = arguments->key_count = candidates / arguments->chunk;
    arguments->first = tiles;
    arguments->shift = gridding->adds;
    arguments->keys = gridding->sorted_keys->address;
    arguments->counts = carve(expansion, gridding_keys(gridding) + 1, sizeof(uint32_t));
    arguments->keys_out = carve(expansion, tiles, 2 * sizeof(uint32_t));
    arguments->winners = carve(expansion, 1 + slots, sizeof(uint32_t));
    arguments->subtotals = carve(expansion, slots * groups * grid->group * cells,
                                 dtype_size(program_dtype(step->values)));
    struct launch joining = launch;
    joining.keys = joining.values = NULL;
    struct launch cutting = joining;
    cutting.target = NULL;
    struct launch finding = cutting;
    finding.arguments.first = gridding_keys(gridding);
    return emit(expansion, finding, KERNEL_FIND_BINS,
                finding.arguments.first / BLOCK_THREADS + 1) &&
           emit(expansion, cutting, KERNEL_CUT_TILES, divide_up(tiles, BLOCK_THREADS)) &&
           emit(expansion, launch, KERNEL_SPREAD,
                divide_up((slots + tiles) * groups,
                          SPREAD_THREADS / expansion->gpu->device.lanes)) &&
           (slots == 0 || emit(expansion, joining, KERNEL_JOIN_PARTS, slots * groups));
}

void write_grid_settings(FILE *out, const struct grid_variant *grid) {
    struct polynomials polynomials;
    int terms = window_terms(grid->width);
    window_polynomials(grid->width, &polynomials);
    fprintf(out,
            "constexpr int AXES = %d, WIDTH = %d, TERMS = %d, DEPTH = %d, GROUP = %d;\n"
            "#define BIN_BITS(axis) ((axis) == 0 ? %d : (axis) == 1 ? %d : %d)\n"
            "static __device__ const parts_of<value_t>::type POLYNOMIALS[WIDTH][TERMS] = {",
            grid->rank, grid->width, terms, grid->depth, grid->group, grid->bin_bits[0],
            grid->bin_bits[1], grid->bin_bits[2]);
    for (int i = 0; i < grid->width * terms; i++)
        fprintf(out, "(parts_of<value_t>::type)%a, ", polynomials.terms[i / terms][i % terms]);
    fputs("};\n", out);
}
