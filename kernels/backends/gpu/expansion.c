/* Sizes the launches of each step, and lays out its workspace. */
#include "kernels/backends/gpu/expansion.h"

#include "kernels/backends/gpu/generate.h"
#include "kernels/backends/gpu/gpu.h"
#include "kernels/compiler/ir/transposition.h"
#include "proto/integers.h"

const struct kernel_facts kernel_facts[KERNEL_COUNT] = {
#define X(ID, function, file, threads) {#function, #file, threads},
    KERNELS(X)
#undef X
};

enum {
    LISTING_BLOCKS_A_MULTIPROCESSOR = 8,
    MAX_LISTING_CHUNK = 1 << 14, /* a section has whole chunks */
    FOLD_ROUNDS = 2,
    MIN_FOLD_CHUNK = 32,
};

void *carve(struct expansion *expansion, int64_t count, size_t size) {
    size_t offset = expansion->carved;
    expansion->carved += (size_t)round_up(count * (int64_t)size, BUFFER_ALIGNMENT);
    return expansion->visit ? expansion->step->workspace->address + offset : NULL;
}

bool emit(struct expansion *expansion, struct launch launch, enum kernel_id kernel,
          int64_t blocks) {
    launch.variant.kernel = kernel;
    launch.blocks = blocks;
    launch.arguments.blocks = (unsigned)blocks;
    if (launch_has_indirect_words(&launch))
        launch.indirect_words = carve(expansion, launch_word_count(&launch), sizeof(union word));
    return !expansion->visit || expansion->visit(&launch, expansion->context);
}

bool emit_tiles(struct expansion *expansion, struct launch launch, enum kernel_id kernel,
                int64_t items) {
    return emit(expansion, launch, kernel,
                divide_up(launch.arguments.count, BLOCK_THREADS * items));
}

/* Between kernels, one more costs less than the driver's fill. */
bool emit_clear(struct expansion *expansion, void *address, int64_t bytes) {
    int64_t words = divide_up(bytes, sizeof(uint32_t));
    struct launch launch = {.variant.wide_indices = words > MAX_NARROW_COUNT,
                            .arguments = {.count = words, .counts = address}};
    return emit_tiles(expansion, launch, KERNEL_CLEAR, KEY_ITEMS);
}

static struct launch flat_launch(const struct step *step) {
    return (struct launch){.variant.wide_indices = step->first + step->count > MAX_NARROW_COUNT,
                           .arguments = {.first = step->first, .count = step->count}};
}

static bool expand_map(struct expansion *expansion) {
    struct launch launch = flat_launch(expansion->step);
    launch.values = expansion->step->values;
    launch.target = expansion->step->target;
    struct launch vector_map = launch;
    int64_t blocks = step_suits_vector_map(expansion->step) ? shape_as_vector_map(&vector_map) : 0;
    if (blocks)
        return emit(expansion, vector_map, vector_map.variant.kernel, blocks);
    return emit_tiles(expansion, launch, KERNEL_MAP,
                      program_has(launch.values, OP_STORE) ? 1 : THREAD_ITEMS);
}

static bool expand_search(struct expansion *expansion) {
    struct launch launch = flat_launch(expansion->step);
    launch.values = expansion->step->values;
    launch.target = expansion->step->target;
    launch.arguments.items = expansion->visit ? place_address(expansion->step->operands[0]) : NULL;
    launch.arguments.row_length = expansion->step->row_length;
    launch.arguments.shift = expansion->step->after_equals;
    return emit_tiles(expansion, launch, KERNEL_SEARCH, 1);
}

static bool expand_compact(struct expansion *expansion) {
    const struct step *step = expansion->step;
    struct launch launch = flat_launch(step);
    int64_t tiles = divide_up(step->count, BLOCK_THREADS * KEY_ITEMS),
            bytes = (MAX_LANES + tiles) * (int64_t)sizeof(uint64_t);
    launch.keys = step->keys;
    launch.values = step->values;
    launch.target = step->target;
    launch.arguments.key_count = step->kept_count;
    launch.arguments.counts = carve(expansion, bytes, 1);
    return (tiles == 1 || emit_clear(expansion, launch.arguments.counts, bytes)) &&
           emit(expansion, launch, KERNEL_COMPACT, tiles);
}

/* The stream says where the records are. */
static bool expand_batch(struct expansion *expansion) {
    return emit_tiles(expansion, flat_launch(expansion->step), KERNEL_APPLY_BATCH, 1);
}

static bool expand_check(struct expansion *expansion) {
    struct launch launch = flat_launch(expansion->step);
    launch.keys = expansion->step->keys;
    launch.may_refuse = true;
    return emit_tiles(expansion, launch, KERNEL_CHECK, KEY_ITEMS);
}

struct launch scatter_launch(const struct step *step, bool with_rows) {
    const struct scatter *scatter = step->scatter;
    int64_t row_length = with_rows ? scatter->row_length : 1;
    int64_t most = greater(scatter->update_count, scatter->key_count) * row_length;
    enum row_order rows = scatter->row_is_fastest ? ROWS_FASTEST : ROWS_SLOWEST;
    return (struct launch){
        .variant = {.rows = row_length > 1 ? rows : ROWS_NONE,
                    .wide_indices = most > MAX_NARROW_COUNT},
        .arguments = {.count = scatter->update_count * row_length,
                      .update_count = scatter->update_count,
                      .key_count = scatter->key_count,
                      .row_length = row_length,
                      .winners = step->winners ? (unsigned *)step->winners->address : NULL},
    };
}

/* The stream says where the keys go. */
static bool expand_sample(struct expansion *expansion) {
    struct launch launch = scatter_launch(expansion->step, false);
    launch.keys = &expansion->step->scatter->keys;
    return emit(expansion, launch, KERNEL_SAMPLE, 2 * SAMPLE_PAIRS / BLOCK_THREADS);
}

static struct launch slice_launch(const struct step *step, bool with_rows) {
    struct launch launch = scatter_launch(step, with_rows);
    launch.variant.wide_keys = scatter_key_size(step->scatter) > sizeof(uint32_t);
    launch.arguments.first = step->first;
    launch.arguments.count = step->count;
    launch.arguments.section_bits =
        step->scatter->section_bits ? step->scatter->section_bits : ONE_SECTION_BITS;
    return launch;
}

static int64_t section_count(const struct launch *slice) {
    return ((slice->arguments.count - 1) >> slice->arguments.section_bits) + 1;
}

static bool expand_sort(struct expansion *expansion) {
    const struct step *step = expansion->step;
    const struct scatter *scatter = step->scatter;
    size_t key_size = scatter_key_size(scatter);
    int bits = scatter_key_bits(scatter);
    int passes = (int)greater(1, divide_up(bits, RADIX_BITS));
    int64_t tiles = divide_up(step->count, SORT_TILE);
    bool of_values = !step->sorted_updates;
    /* The passes alternate between two sides, and the last one ends on side 0. */
    void *keys[] = {of_values && expansion->visit ? place_address(step->target)
                                                  : step->sorted_keys->address,
                    carve(expansion, step->count, key_size)};
    void *updates[] = {
        of_values ? NULL : step->sorted_updates->address,
        carve(expansion, passes > 1 && !of_values ? step->count : 0, sizeof(uint32_t))};

    struct launch launch = slice_launch(step, false);
    struct fixed_arguments *arguments = &launch.arguments;
    launch.variant.sorts_values = of_values;
    launch.target = of_values ? step->target : NULL;
    arguments->keys_out = keys[passes % 2];
    arguments->width = (int)divide_up(bits, passes);
    if (tiles > 1) {
        int64_t rows = greater(LOOK_BACK_TILES, 1 + section_count(&launch) * (int64_t)key_size);
        arguments->counts = carve(expansion, rows * RADIX, sizeof(uint32_t));
        arguments->subtotals = carve(expansion, 2 * tiles * RADIX, sizeof(uint32_t));
        if (!emit_clear(expansion, arguments->counts,
                        (rows + tiles) * RADIX * (int64_t)sizeof(uint32_t)))
            return false;
    }

    struct launch listing = launch;
    int64_t blocks =
        (int64_t)expansion->gpu->device.multiprocessors * LISTING_BLOCKS_A_MULTIPROCESSOR;
    listing.keys = &scatter->keys;
    listing.may_refuse = !of_values;
    listing.arguments.shift = passes;
    listing.arguments.chunk = power_of_two_at_most(
        lesser(MAX_LISTING_CHUNK, greater(step->count / blocks, BLOCK_THREADS * KEY_ITEMS)));
    if (!emit(expansion, listing, KERNEL_LIST_KEYS,
              divide_up(step->count, listing.arguments.chunk)))
        return false;

    launch.variant.wide_indices = false;
    for (int left = passes - 1; left >= 0; left--, arguments->shift += arguments->width) {
        arguments->keys = arguments->keys_out;
        arguments->items = arguments->items_out;
        arguments->keys_out = keys[left % 2];
        arguments->items_out = updates[left % 2];
        arguments->chunk = passes - 1 - left;
        if (!emit(expansion, launch, KERNEL_MOVE_BY_DIGIT, tiles))
            return false;
    }
    return true;
}

static bool emit_fold_levels(struct expansion *expansion, struct launch launch) {
    const struct step *step = expansion->step;
    const struct scatter *scatter = step->scatter;
    int64_t lanes = expansion->gpu->device.lanes, row_length = scatter->row_length;
    int64_t width = scatter->row_is_fastest ? lesser(lanes, power_of_two_at_least(row_length)) : 1;

    struct fixed_arguments *arguments = &launch.arguments;
    arguments->width = (int)width;
    /* In one round, the warps of a section read its values at nearly the same time. */
    int64_t rounds = launch.variant.in_sections ? 1 : FOLD_ROUNDS;
    arguments->chunk = greater(MIN_FOLD_CHUNK, lanes / width * THREAD_ITEMS * rounds);
    arguments->keys = step->sorted_keys->address;
    arguments->items = step->sorted_updates->address;
    for (;; arguments->shift++) {
        int64_t chunks = divide_up(arguments->count, arguments->chunk);
        bool last = chunks == 1 || scatter->op == SCATTER_SET;
        size_t value_size = dtype_size(program_dtype(launch.values));
        arguments->keys_out = last ? NULL : carve(expansion, chunks, scatter_key_size(scatter));
        int64_t rows_left = scatter_rounds_once(scatter) ? 2 * chunks : chunks;
        arguments->items_out = last ? NULL : carve(expansion, rows_left * row_length, value_size);
        int64_t warps = chunks * divide_up(row_length, width);
        if (!emit(expansion, launch, KERNEL_FOLD, divide_up(warps, BLOCK_THREADS / lanes)))
            return false;
        if (last)
            return true;
        arguments->keys = arguments->keys_out;
        arguments->items = arguments->items_out;
        arguments->count = chunks;
    }
}

static bool expand_fold(struct expansion *expansion) {
    const struct scatter *scatter = expansion->step->scatter;
    struct launch launch = slice_launch(expansion->step, true);
    launch.variant.op = scatter->op;
    launch.values = &scatter->values;
    launch.target = &scatter->target;
    int64_t sections = section_count(&launch), subtotals = sections * (scatter->key_count + 1);
    if (sections == 1)
        return emit_fold_levels(expansion, launch);

    launch.arguments.counts = carve(expansion, subtotals, sizeof(bool));
    launch.arguments.subtotals =
        carve(expansion, subtotals, dtype_size(program_dtype(launch.values)));
    struct launch applying = launch;
    launch.variant.in_sections = true;
    applying.values = NULL;
    applying.arguments.count = scatter->key_count;
    applying.arguments.width = (int)sections;
    return emit_clear(expansion, launch.arguments.counts, subtotals) &&
           emit_fold_levels(expansion, launch) &&
           emit_tiles(expansion, applying, KERNEL_APPLY_SUBTOTALS, 1);
}

static bool expand(struct expansion *expansion) {
    switch (expansion->step->kind) {
    case STEP_MAP:
        return expand_map(expansion);
    case STEP_REDUCE:
    case STEP_SCAN:
        return expand_rows(expansion);
    case STEP_FOURIER:
        return expand_fourier(expansion);
    case STEP_PRODUCT:
        return expand_product(expansion);
    case STEP_SEARCH:
        return expand_search(expansion);
    case STEP_COMPACT:
        return expand_compact(expansion);
    case STEP_SPREAD:
        return expand_spread(expansion);
    case STEP_INTERPOLATE:
        return expand_interpolation(expansion);
    case STEP_BATCH:
        return expand_batch(expansion);
    case STEP_CHECK:
        return expand_check(expansion);
    case STEP_SAMPLE:
        return expand_sample(expansion);
    case STEP_ACCUMULATE:
    case STEP_CLAIM:
        return expand_route(expansion);
    case STEP_PULL:
        return expand_pull(expansion);
    case STEP_SORT:
        return expand_sort(expansion);
    case STEP_FOLD:
        return expand_fold(expansion);
    default:
        return true;
    }
}

bool launches_visit(const struct device *device, const struct step *step, launch_visitor *visit,
                    void *context) {
    return expand(&(struct expansion){gpu_of(device), step, visit, context, 0});
}

size_t launches_workspace_bytes(const struct device *device, const struct step *step) {
    if (step_is_library_call(step))
        return work_areas_guess(&gpu_of(device)->work_areas, step);
    struct expansion measuring = {.gpu = gpu_of(device), .step = step};
    expand(&measuring);
    return measuring.carved;
}
