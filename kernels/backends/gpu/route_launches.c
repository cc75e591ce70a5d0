/* Sizes the launches that take a scatter's updates by a route, and those that pull its winners. */
#include "kernels/backends/gpu/expansion.h"
#include "kernels/backends/gpu/gpu.h"

enum {
    TABLE_BLOCKS_A_MULTIPROCESSOR = 6, /* two full waves */
    MAX_TABLE_CHUNK = 1 << 16,         /* keeps blocks short-lived */
    MAX_REPLICAS = 8,
    SLOTS_FOR_A_BUSY_CELL = 4, /* leaves room for the less busy ones */
    EARLY_CLAIMS_A_KEY = 4,    /* which leave few keys unclaimed */
    MIN_CLAIMS_A_KEY = 16 * EARLY_CLAIMS_A_KEY,
    MIN_LATE_CLAIMS = 1 << 21,
    RANGES_IN_THE_CACHE = 12,
    GROUPED_UPDATES_A_BLOCK = 448, /* with more, the running blocks would span too many ranges */
};

/* Puts the other stages, if the launch has them, around the route's blocks. */
static bool emit_route(struct expansion *expansion, struct launch launch, enum kernel_id kernel,
                       int64_t blocks) {
    struct fixed_arguments *arguments = &launch.arguments;
    int64_t threads = kernel_facts[kernel].threads;
    if (!launch.variant.in_stages)
        return emit(expansion, launch, kernel, blocks);
    bool claiming = launch.variant.claiming;
    int64_t before =
        divide_up(claiming ? arguments->key_count : arguments->update_count, threads * KEY_ITEMS);
    int64_t after = claiming ? divide_up(arguments->key_count * arguments->row_length, threads) : 0;
    arguments->stage_starts[0] = (unsigned)before;
    arguments->stage_starts[1] = (unsigned)(before + blocks);
    arguments->counts = arguments->winners;
    return emit(expansion, launch, kernel, before + blocks + after);
}

static bool expand_table(struct expansion *expansion, struct launch launch) {
    struct fixed_arguments *arguments = &launch.arguments;
    int64_t busy = expansion->step->busy_keys * SLOTS_FOR_A_BUSY_CELL;
    int64_t keys = busy ? lesser(busy, arguments->key_count) : arguments->key_count;
    /* Claims have a native atomic in shared memory, so lanes that meet cost them little. */
    int64_t row_length = launch.variant.claiming ? 1 : arguments->row_length;
    int64_t replicas = launch.variant.claiming ? 1 : TABLE_SLOTS / keys / row_length;
    arguments->width = (int)power_of_two_at_most(greater(1, lesser(replicas, MAX_REPLICAS)));

    /* Each block empties its table into the same cells, so blocks are few until they are full. */
    bool all_fit = arguments->key_count * row_length <= TABLE_SLOTS;
    int64_t share = divide_up(arguments->count, expansion->gpu->device.multiprocessors);
    int64_t chunk = greater(lesser(share, all_fit ? 2 * TABLE_ROUND : TABLE_ROUND),
                            divide_up(share, TABLE_BLOCKS_A_MULTIPROCESSOR));
    arguments->chunk = round_up(lesser(chunk, MAX_TABLE_CHUNK), TABLE_THREADS);
    arguments->shift = !busy && arguments->chunk <= TABLE_ROUND && !all_fit;
    return emit_route(expansion, launch, KERNEL_TABULATE_UPDATES,
                      divide_up(arguments->count, arguments->chunk));
}

static bool expand_grouped(struct expansion *expansion, struct launch launch) {
    struct fixed_arguments *arguments = &launch.arguments;
    size_t index_size = launch.variant.wide_indices ? sizeof(uint64_t) : sizeof(uint32_t);
    size_t item_size = launch.target ? dtype_size(program_dtype(launch.values)) : sizeof(uint32_t);
    int64_t last_cell = arguments->key_count * arguments->row_length - 1;
    size_t range_cells =
        expansion->gpu->device.traits.cache_bytes / RANGES_IN_THE_CACHE / item_size;
    arguments->shift =
        (int)greater(bit_length((int64_t)range_cells / 2), bit_length(last_cell / MAX_RANGES));
    int64_t ranges = arguments->width = (int)(last_cell >> arguments->shift) + 1;
    int64_t tile = BLOCK_THREADS * (int64_t)(GROUP_BYTES_OF_CELLS / index_size);
    int64_t tiles = divide_up(arguments->count, tile);
    arguments->chunk = greater(1, ranges * GROUPED_UPDATES_A_BLOCK / tile);
    arguments->first = (INT64_C(1) << arguments->shift) / 2;
    arguments->counts = carve(expansion, (ranges + 1) * tiles, sizeof(uint16_t));
    arguments->keys = arguments->keys_out = carve(expansion, arguments->count, index_size);
    arguments->items = arguments->items_out = carve(expansion, arguments->count, item_size);

    struct launch grouping = launch, depositing = launch;
    grouping.target = NULL;
    depositing.keys = depositing.values = NULL;
    depositing.may_refuse = false;
    return emit(expansion, grouping, KERNEL_GROUP_UPDATES, tiles) &&
           emit(expansion, depositing, KERNEL_DEPOSIT_GROUPS,
                ranges * divide_up(tiles, arguments->chunk));
}

bool expand_route(struct expansion *expansion) {
    const struct step *step = expansion->step;
    bool claiming = step->kind != STEP_ACCUMULATE;
    struct launch launch = scatter_launch(step, step->kind != STEP_CLAIM);
    struct variant *variant = &launch.variant;
    variant->op = step->scatter->op;
    variant->claiming = claiming;
    launch.may_refuse = claiming || step->checks_keys;
    launch.keys = step->keys;
    launch.values = step->values;
    launch.target = step->target;
    if (step->kind == STEP_CLAIM &&
        !emit_clear(expansion, launch.arguments.winners, (int64_t)step->winners->bytes))
        return false;
    if (step->route == ROUTE_GROUPED)
        return expand_grouped(expansion, launch);

    variant->is_short = scatter_is_short(step->scatter);
    variant->in_stages = variant->is_short && step->checks_keys;
    variant->checking = claiming || (step->checks_keys && !variant->in_stages);
    launch.arguments.count = claiming ? step->scatter->update_count : launch.arguments.count;
    if (step->route == ROUTE_TABLE)
        return expand_table(expansion, launch);
    int64_t items = DEPOSIT_ITEMS(variant->is_short, claiming);
    int64_t tile = BLOCK_THREADS * items, count = launch.arguments.count;
    /* A claim reads before its atomic, which spares nothing while all blocks find no holder. So
     * where keys are few, the first blocks go ahead. To claim again does no harm. */
    int64_t keys = launch.arguments.key_count;
    if (claiming && count >= greater(MIN_LATE_CLAIMS, keys * MIN_CLAIMS_A_KEY) &&
        !emit(expansion, launch, KERNEL_DEPOSIT_UPDATES,
              divide_up(keys * EARLY_CLAIMS_A_KEY, tile)))
        return false;
    return emit_route(expansion, launch, KERNEL_DEPOSIT_UPDATES, divide_up(count, tile));
}

bool expand_pull(struct expansion *expansion) {
    const struct step *step = expansion->step;
    if (step->checks_keys)
        return expand_route(expansion);
    struct launch launch = scatter_launch(step, true);
    launch.values = step->values;
    launch.target = step->target;
    launch.arguments.count = step->scatter->key_count * step->row_length;
    return emit_tiles(expansion, launch, KERNEL_PULL, THREAD_ITEMS);
}
