/* The steps in which no two elements meet: copies, maps, checks and batches. */
#include <stdatomic.h>
#include <string.h>

#include "kernels/backends/cpu/cells.h"
#include "kernels/backends/cpu/runs.h"
#include "kernels/backends/cpu/steps.h"
#include "kernels/backends/cpu/streaming.h"
#include "kernels/backends/cpu/streaming_map.h"
#include "kernels/compiler/ir/transposition.h"
#include "kernels/math/records.h"
#include "kernels/runtime/batch_records.h"
#include "proto/integers.h"

enum {
    MIN_COPY_BYTES = 64 << 10,
    TILE_HEIGHT = 64,
    TILE_WIDTH = 128,
    MIN_LARGE_BYTES = 16 << 20, /* a smaller result may still be in the cache when it is read */
};

static void copy_share(struct worker *worker, int64_t share, const void *parts) {
    const struct step *step = worker->step;
    struct range range = range_part((int64_t)step->copy.bytes, *(const int64_t *)parts, share);
    size_t bytes = (size_t)(range.end - range.first);
    char *stored = step->copy.buffer->address + step->copy.offset + range.first;
    if (step->kind == STEP_ZERO)
        memset(stored, 0, bytes);
    else if (step->kind == STEP_UPLOAD)
        memcpy(stored, (const char *)step->copy.host + range.first, bytes);
    else
        memcpy((char *)step->copy.host + range.first, stored, bytes);
}

void run_peer_copy(const struct team *team) {
    memcpy(team->step->peer.target->address, team->step->peer.source->address,
           team->step->peer.source->bytes);
}

void run_copy(const struct team *team) {
    int64_t parts = team_parts(team, (int64_t)team->step->copy.bytes, MIN_COPY_BYTES);
    team_run(team, parts, copy_share, &parts);
}

void store_block(struct worker *worker, const struct block *block, const void *values) {
    struct series positions = evaluate_series(&worker->evaluators[ROLE_POSITIONS], block);
    cells_update(&worker->step->target->access, positions, block->count, REPLACE, values);
}

static bool is_large(const struct step *step) {
    return (size_t)step->count * dtype_size(step->target->access.dtype) >= MIN_LARGE_BYTES;
}

/* A target that is also read is in the cache by the time that it is written. */
static bool should_stream(const struct step *step) {
    const struct access *target = &step->target->access;
    for (int i = 0; i < step->values->access_count; i++)
        if (step->values->accesses[i].buffer == target->buffer)
            return false;
    return is_large(step) && streaming_is_possible();
}

/* `count` is that of the block before, or 0. Returns that of the last. */
static int map_range(struct worker *worker, struct range range, bool streams, int count) {
    const struct step *step = worker->step;
    const struct place *target = step->target;
    for (; range.first < range.end; range.first += count) {
        int last_count = count;
        /* Blocks end on round positions, and so with whole tiles and cache lines. */
        int64_t most = lesser(range.end - range.first, BLOCK - range.first % BLOCK);
        count = block_length(&target->position, range.first, most);
        count = block_length(step->values, step->first + range.first, count);
        struct block read = block_from(step->first + range.first, count);
        struct block written = block_from(range.first, count);
        const void *values = evaluate_next(&worker->evaluators[ROLE_VALUES], &read, last_count);
        struct series positions = evaluate_series(&worker->evaluators[ROLE_POSITIONS], &written);
        if (streams && is_run(&target->access, positions)) {
            struct runs runs = runs_of(&target->access);
            streaming_write(&runs, positions.start, count, values);
        } else {
            cells_update(&target->access, positions, count, REPLACE, values);
        }
    }
    return count;
}

static void map_share(struct worker *worker, int64_t share, const void *parts) {
    bool streams = should_stream(worker->step);
    struct range range = range_part(worker->step->count, *(const int64_t *)parts, share);
    if (is_large(worker->step) && streaming_map_suits(worker))
        streaming_map(worker, range, streams);
    else
        map_range(worker, range, streams, 0);
    if (streams)
        streaming_finish();
}

struct tiling {
    struct transposition transposition;
    int64_t across, down; /* the tiles of a matrix */
    int64_t tiles, parts;
};

/* A tile's rows use the same cache lines of a transposed operand, one after another. */
static void tiles_share(struct worker *worker, int64_t share, const void *context) {
    const struct tiling *tiling = context;
    int64_t height = tiling->transposition.height, width = tiling->transposition.width;
    struct range tiles = range_part(tiling->tiles, tiling->parts, share);
    bool streams = should_stream(worker->step);
    int count = 0;
    for (int64_t tile = tiles.first; tile < tiles.end; tile++) {
        int64_t top = tile % tiling->down * TILE_HEIGHT, strip = tile / tiling->down;
        int64_t left = strip % tiling->across * TILE_WIDTH, matrix = strip / tiling->across;
        for (int64_t row = top; row < lesser(top + TILE_HEIGHT, height); row++) {
            int64_t first = (matrix * height + row) * width + left;
            struct range range = {first, first + lesser(TILE_WIDTH, width - left)};
            count = map_range(worker, range, streams, count);
        }
    }
    if (streams)
        streaming_finish();
}

void run_map(const struct team *team) {
    int64_t parts = team_parts(team, team->step->count, BLOCK);
    struct tiling tiling;
    struct transposition *transposition = &tiling.transposition;
    if (!transposition_find(team->step->values, team->step->count, transposition) ||
        transposition->width <= TILE_WIDTH) {
        team_run(team, parts, map_share, &parts);
        return;
    }
    tiling.across = divide_up(transposition->width, TILE_WIDTH);
    tiling.down = divide_up(transposition->height, TILE_HEIGHT);
    tiling.tiles = team->step->count / (transposition->height * transposition->width) *
                   tiling.across * tiling.down;
    tiling.parts = lesser(parts, tiling.tiles);
    team_run(team, tiling.parts, tiles_share, &tiling);
}

/* Shares are drawn in order, so a worker that has found a bounds error would find no earlier one.
 */
static void check_share(struct worker *worker, int64_t share, const void *parts) {
    struct range range = range_part(worker->step->count, *(const int64_t *)parts, share);
    while (range.first < range.end && !worker->verdict.refused) {
        int count = block_length(worker->step->keys, range.first, range.end - range.first);
        struct block block = block_from(range.first, count);
        evaluate_dense(&worker->evaluators[ROLE_KEYS], &block);
        range.first += count;
    }
}

void run_check(const struct team *team) {
    int64_t parts = team_parts(team, team->step->count, BLOCK);
    team_run(team, parts, check_share, &parts);
}

void run_signal(const struct team *team) {
    atomic_store_explicit((_Atomic uint64_t *)team->step->copy.host, team->step->copy.bytes,
                          memory_order_release);
}

static void batch_share(struct worker *worker, int64_t share, const void *parts) {
    struct range range = range_part(worker->step->count, *(const int64_t *)parts, share);
    const struct record *records = worker->step->batch->records;
    for (int64_t i = range.first; i < range.end; i++) {
        prefetch(records[lesser(i + LOOKAHEAD, range.end - 1)].element);
        record_apply(records, records[i]);
    }
}

void run_batch(const struct team *team) {
    int64_t parts = team_parts(team, team->step->count, BLOCK);
    team_run(team, parts, batch_share, &parts);
}
