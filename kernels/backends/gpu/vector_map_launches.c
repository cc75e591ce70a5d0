/* Shapes the launch of a large map, so that it runs at the speed of memory: each access as wide as
 * alignment allows, and enough of them in flight. */
#include "kernels/backends/gpu/expansion.h"
#include "kernels/backends/gpu/generate.h"
#include "kernels/backends/gpu/writer.h"
#include "kernels/compiler/ir/transposition.h"
#include "proto/integers.h"

enum {
    /* A wider store would fill its sectors by halves. Loads meet again in the nearest cache. */
    MAX_STORE_BYTES = 16,
    MAX_LOAD_BYTES = 32,
    /* A thread's least share, which covers the latency of 5 TB/s. More is slower. */
    BYTES_IN_FLIGHT = 24,
    MIN_STREAMED_BYTES = 128 << 20, /* that a vector map loads: more than any cache holds */
    STREAMED_BYTES_IN_FLIGHT = 48,
    TILE_BYTES_IN_FLIGHT = 48, /* a tile's threads also wait for each other */
    MAX_HELD_BYTES = 128,      /* of operands, or of results, in a thread's registers */
    MAX_THREAD_ELEMENTS = 16,
    MAX_THREAD_INSTRUCTIONS = 256, /* of the program, once for each element: it bounds compiling */
    MAX_TILE_BYTES = 48 << 10,
    /* This many tiles, one below the other, run together, and so read longer runs. */
    STACKED_TILES = 8,
    ALIGNED_ELEMENTS = 32,  /* rows this far apart start on a sector, in any dtype */
    ELEMENTS_FOR_A_PAD = 8, /* or more threads would idle than alignment repays */
};

/* The most neighbours, a power of two, that always lie in aligned pieces of up to `max_bytes`. */
static int64_t widest_bundle(const struct program *program, const int64_t *affine,
                             const struct access *access, int64_t max_bytes) {
    bool in_pairs = spacing_of(access) == SPACING_PAIRS;
    if (affine[program->rank] != 1 || (in_pairs && access->part != PART_WHOLE))
        return 1;
    int64_t piece = in_pairs ? access_bytes(access) : (int64_t)dtype_part_size(access->dtype);
    int64_t multiples = max_bytes / piece | program->extent[program->rank - 1];
    if (dtype_kind(access->dtype) == KIND_COMPLEX && !in_pairs)
        multiples |= access->gap;
    for (int word = 0; word < program->rank; word++)
        multiples |= affine[word];
    return multiples & -multiples;
}

/* What the loads of a program ask of a thread, for each element. */
struct demand {
    int64_t direct_bytes, transposed_bytes;
    int64_t widest_transposed, transposed_count;
    int64_t bundle;
    bool has_late_loads; /* their positions are computed */
};

static bool fits_tile(struct demand *demand, int64_t bytes) {
    int64_t widest = greater(demand->widest_transposed, bytes);
    if (widest * (demand->transposed_count + 1) * BLOCK_THREADS > MAX_TILE_BYTES)
        return false;
    demand->widest_transposed = widest;
    demand->transposed_count++;
    return true;
}

/* Marks the early loads that are repeated, or cross on `axis`. False if the program has too many.
 */
static bool survey_loads(const struct program *program, int axis, struct vector_map *vector_map,
                         struct demand *demand) {
    unsigned bit = 1;
    for (int i = 0; i < program->instruction_count; i++) {
        const struct instruction *load = &program->instructions[i];
        const int64_t *affine = load_affine(program, load);
        if (affine && !bit)
            return false;
        demand->has_late_loads |= load->opcode == OP_LOAD && !affine;
        if (!affine)
            continue;
        const struct access *access = &program->accesses[load->detail];
        int64_t bytes = access_bytes(access);
        if (axis != NO_TRANSPOSITION && transposed_axis(program, load) == axis &&
            fits_tile(demand, bytes)) {
            vector_map->transposed |= bit;
            demand->transposed_bytes += bytes;
        } else if (affine[program->rank] == 0) {
            vector_map->repeated |= bit;
        } else {
            demand->direct_bytes += bytes;
            demand->bundle =
                lesser(demand->bundle, widest_bundle(program, affine, access, MAX_LOAD_BYTES));
        }
        bit <<= 1;
    }
    return true;
}

static int64_t max_thread_elements(const struct program *program, const struct demand *demand) {
    int64_t held = greater(demand->direct_bytes + demand->transposed_bytes,
                           (int64_t)dtype_size(program_dtype(program)));
    int64_t compiled = greater(THREAD_ITEMS, MAX_THREAD_INSTRUCTIONS / program->instruction_count);
    return power_of_two_at_most(
        greater(1, lesser(lesser(MAX_THREAD_ELEMENTS, compiled), MAX_HELD_BYTES / held)));
}

static int64_t wanted_thread_elements(const struct demand *demand, int64_t in_flight) {
    int64_t bytes = demand->direct_bytes + demand->transposed_bytes;
    int64_t wanted = bytes ? power_of_two_at_least(divide_up(in_flight, bytes)) : 0;
    return bytes && !demand->has_late_loads ? wanted : greater(wanted, THREAD_ITEMS);
}

/* Where a little padding leaves the target's rows unaligned, the launch covers that too. */
static void cover_padding(struct launch *launch) {
    const struct program *positions = &launch->target->position;
    struct fixed_arguments *arguments = &launch->arguments;
    int last = positions->rank - 1;
    const int64_t *stride = positions->words + 1;
    if (last < 1 || program_has(launch->values, OP_STORE) || stride[last] != 1 ||
        arguments->first != 0 || positions->words[0] % ALIGNED_ELEMENTS != 0)
        return;
    int64_t width = positions->extent[last], pitch = stride[last - 1];
    if (pitch <= width || pitch > width + width / ELEMENTS_FOR_A_PAD ||
        pitch % ALIGNED_ELEMENTS == 0 || arguments->count % width != 0)
        return;
    launch->variant.vector_map.covers_padding = true;
    arguments->count = arguments->count / width * pitch;
    arguments->row_length = width;
    arguments->chunk = pitch;
    arguments->key_count = reciprocal_of(pitch);
    launch->variant.wide_indices |= arguments->count > MAX_NARROW_COUNT;
}

static int64_t aligned_draw_step(const struct program *program, int64_t bundle) {
    int64_t step = 0;
    for (int i = 0; i < program->instruction_count; i++) {
        if (!is_place_of_draw(program, i))
            continue;
        const int64_t *affine = program->words + program->instructions[i].word;
        step = step ? step : affine[program->rank] == 2 ? 2 : 1;
        for (int word = 0; word <= program->rank; word++) {
            if (word < program->rank ? affine[word] % (step * bundle) != 0 : affine[word] != step)
                return 0;
        }
    }
    return step;
}

static int64_t shape_bundles(struct launch *launch, const struct demand *demand) {
    const struct program *values = launch->values, *positions = &launch->target->position;
    int64_t most = max_thread_elements(values, demand);
    int64_t multiples =
        demand->bundle | most | values->extent[values->rank - 1] | launch->arguments.first |
        widest_bundle(positions, positions->words, &launch->target->access, MAX_STORE_BYTES) |
        launch->arguments.count;
    bool streaming = demand->direct_bytes * launch->arguments.count >= MIN_STREAMED_BYTES;
    int64_t bundle = demand->has_late_loads ? 1 : multiples & -multiples;
    int64_t elements =
        greater(bundle, lesser(wanted_thread_elements(demand, streaming ? STREAMED_BYTES_IN_FLIGHT
                                                                        : BYTES_IN_FLIGHT),
                               most));
    launch->variant.vector_map.bundle = (int)bundle;
    launch->variant.vector_map.draw_step = (int)aligned_draw_step(values, bundle);
    launch->variant.vector_map.tile_columns = 1;
    launch->variant.vector_map.streaming = streaming;
    launch->may_reverse = true;
    launch->variant.vector_map.items = (int)(elements / bundle);
    cover_padding(launch);
    return divide_up(launch->arguments.count, BLOCK_THREADS * elements);
}

/* Tiles are as square as the matrices allow. */
static int64_t shape_tiles(struct launch *launch, const struct demand *demand,
                           struct transposition transposition) {
    int64_t items = lesser(wanted_thread_elements(demand, TILE_BYTES_IN_FLIGHT),
                           max_thread_elements(launch->values, demand));
    int64_t room = MAX_TILE_BYTES / (demand->widest_transposed * demand->transposed_count);
    int64_t area = lesser(greater(items, THREAD_ITEMS) * BLOCK_THREADS, power_of_two_at_most(room));
    int64_t height = INT64_C(1) << (bit_length(area - 1) / 2);
    height = lesser(height, power_of_two_at_least(transposition.height));
    int64_t width = lesser(area / height, power_of_two_at_least(transposition.width));
    int64_t down = divide_up(transposition.height, area / width);
    int64_t stack = lesser(STACKED_TILES, power_of_two_at_most(down));

    struct fixed_arguments *arguments = &launch->arguments;
    launch->variant.vector_map.bundle = 1;
    launch->variant.vector_map.items = (int)(area / BLOCK_THREADS);
    launch->variant.vector_map.tile_columns = (int)width;
    arguments->key_count = transposition.height;
    arguments->row_length = transposition.width;
    arguments->shift = bit_length(stack - 1);
    arguments->chunk = divide_up(down, stack);
    int64_t matrices = arguments->count / (transposition.height * transposition.width);
    return matrices * round_up(down, stack) * divide_up(transposition.width, width);
}

static bool has_wide_positions(const struct access *access) {
    return access->buffer->bytes / dtype_size(access->dtype) > UINT32_MAX;
}

int64_t shape_as_vector_map(struct launch *launch) {
    const struct program *values = launch->values;
    struct transposition transposition;
    bool crosses = transposition_find(values, launch->arguments.count, &transposition);
    struct demand demand = {.bundle = MAX_THREAD_ELEMENTS};
    launch->variant.kernel = crosses ? KERNEL_VECTOR_MAP_TILES : KERNEL_VECTOR_MAP;
    if (launch_has_indirect_words(launch) ||
        !survey_loads(values, crosses ? transposition.axis : NO_TRANSPOSITION,
                      &launch->variant.vector_map, &demand))
        return 0;
    launch->variant.wide_indices |= has_wide_positions(&launch->target->access);
    for (int i = 0; i < values->access_count; i++)
        launch->variant.wide_indices |= has_wide_positions(&values->accesses[i]);
    return crosses ? shape_tiles(launch, &demand, transposition) : shape_bundles(launch, &demand);
}
