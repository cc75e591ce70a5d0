/* Applies sorted updates, in chunks whose length depends on the shapes alone.
 *
 * A key belongs to the chunk in which its updates start. Those that spill into a later chunk are
 * joined in that chunk's row of the table, its carry, and the carries are applied last, in order.
 * So even the updates of a single key occupy every thread.
 *
 * Where a target must be rounded once, a chunk instead joins all updates of its keys, each key's in
 * the row of the table that has the number of its first. */
#include "kernels/backends/cpu/rows.h"
#include "kernels/backends/cpu/sorted.h"
#include "kernels/backends/cpu/steps.h"
#include "proto/integers.h"

enum {
    CHUNK_ELEMENTS = 1 << 15,
    MIN_CHUNK = 256, /* so that the carries are few beside the updates */
    MAX_CHUNKS = 1024,
    CARRY_BYTES = 128, /* at least, so that carries share no cache line */
};

struct fold {
    int64_t chunk_length, chunks;
    int64_t carry_rows; /* from one carry to the next */
    int64_t slices;
};

static struct fold lay_out(const struct step *step) {
    int64_t length = greater(MIN_CHUNK, CHUNK_ELEMENTS / step->scatter->row_length);
    length = greater(length, divide_up(step->count, MAX_CHUNKS));
    return (struct fold){length, divide_up(step->count, length),
                         divide_up(CARRY_BYTES, (int64_t)row_bytes(step->scatter)), 1};
}

/* The first chunk has no carry. */
static int64_t carry_row(const struct fold *fold, int64_t chunk) {
    return (chunk - 1) * fold->carry_rows;
}

size_t fold_workspace(const struct step *step, int team_size) {
    (void)team_size;
    if (step->scatter->op == SCATTER_SET)
        return 0;
    if (scatter_rounds_once(step->scatter))
        return (size_t)step->count * row_bytes(step->scatter);
    struct fold fold = lay_out(step);
    return (size_t)carry_row(&fold, fold.chunks) * row_bytes(step->scatter);
}

/* The key that spills into the chunk that starts at `first`, or -1. */
static int64_t carried_key(const struct step *step, int64_t first) {
    struct pairs pairs = sorted_pairs(step);
    int64_t key = pairs_key(pairs, first);
    bool spills = first > 0 && key == pairs_key(pairs, first - 1);
    return spills && key < step->scatter->key_count && step->scatter->op != SCATTER_SET ? key : -1;
}

/* Returns where the chunk's own keys start. */
static int64_t join_carry(struct worker *worker, struct range chunk, struct range columns,
                          int64_t row) {
    const struct step *step = worker->step;
    struct pairs pairs = sorted_pairs(step);
    int64_t key = carried_key(step, chunk.first), i = chunk.first;
    if (key < 0)
        return i;
    struct batch batch;
    batch_init(&batch, VALUES_TO_TABLE, REPLACE, columns);
    batch_add(worker, &batch, step->first + pairs.updates[i], row);
    batch_flush(worker, &batch);
    batch.transfer.function = scatter_combiner(step->scatter->op);
    for (i++; i < chunk.end && pairs_key(pairs, i) == key; i++)
        batch_add(worker, &batch, step->first + pairs.updates[i], row);
    batch_flush(worker, &batch);
    return i;
}

static void chunk_share(struct worker *worker, int64_t share, const void *context) {
    const struct fold *fold = context;
    const struct step *step = worker->step;
    const struct scatter *scatter = step->scatter;
    int64_t chunk = share / fold->slices, first = chunk * fold->chunk_length;
    struct range range = {first, lesser(first + fold->chunk_length, step->count)};
    struct range columns = range_part(scatter->row_length, fold->slices, share % fold->slices);
    struct pairs pairs = sorted_pairs(step);
    bool last_wins = scatter->op == SCATTER_SET;

    struct batch batch;
    batch_init(&batch, VALUES_TO_TARGET, rows_applier(scatter), columns);
    for (int64_t i = join_carry(worker, range, columns, carry_row(fold, chunk)); i < range.end;
         i++) {
        int64_t key = pairs_key(pairs, i);
        bool loses = last_wins && i + 1 < step->count && pairs_key(pairs, i + 1) == key;
        if (key < scatter->key_count && !loses)
            batch_add(worker, &batch, step->first + pairs.updates[i], key);
    }
    batch_flush(worker, &batch);
}

/* Of the keys that start in the chunk, takes each one's first update, or else its others. */
static void join_keys(struct worker *worker, struct range chunk, struct batch *batch, bool firsts) {
    const struct step *step = worker->step;
    struct pairs pairs = sorted_pairs(step);
    for (int64_t i = chunk.first; i < chunk.end; i++) {
        int64_t key = pairs_key(pairs, i), row = i;
        if (key >= step->scatter->key_count || (i > 0 && key == pairs_key(pairs, i - 1)))
            continue;
        if (batch->transfer.flow == TABLE_TO_TARGET)
            batch_add(worker, batch, row, key);
        else if (firsts)
            batch_add(worker, batch, pairs.updates[i], row);
        while (!firsts && i + 1 < step->count && pairs_key(pairs, i + 1) == key)
            batch_add(worker, batch, pairs.updates[++i], row);
    }
    batch_flush(worker, batch);
}

static void whole_keys_share(struct worker *worker, int64_t share, const void *context) {
    const struct fold *fold = context;
    const struct scatter *scatter = worker->step->scatter;
    int64_t first = share / fold->slices * fold->chunk_length;
    struct range chunk = {first, lesser(first + fold->chunk_length, worker->step->count)};
    struct range columns = range_part(scatter->row_length, fold->slices, share % fold->slices);
    struct batch batch;
    batch_init(&batch, VALUES_TO_TABLE, REPLACE, columns);
    join_keys(worker, chunk, &batch, true);
    batch_init(&batch, VALUES_TO_TABLE, scatter_combiner(scatter->op), columns);
    join_keys(worker, chunk, &batch, false);
    batch_init(&batch, TABLE_TO_TARGET, rows_applier(scatter), columns);
    join_keys(worker, chunk, &batch, true);
}

static void carry_share(struct worker *worker, int64_t slice, const void *context) {
    const struct fold *fold = context;
    const struct scatter *scatter = worker->step->scatter;
    struct batch batch;
    batch_init(&batch, TABLE_TO_TARGET, rows_applier(scatter),
               range_part(scatter->row_length, fold->slices, slice));
    for (int64_t chunk = 1; chunk < fold->chunks; chunk++) {
        int64_t key = carried_key(worker->step, chunk * fold->chunk_length);
        if (key >= 0)
            batch_add(worker, &batch, carry_row(fold, chunk), key);
    }
    batch_flush(worker, &batch);
}

void run_fold(const struct team *team) {
    struct fold fold = lay_out(team->step);
    fold.slices = rows_slices(team->step->scatter, divide_up(team->size, fold.chunks));
    if (scatter_rounds_once(team->step->scatter)) {
        team_run(team, fold.chunks * fold.slices, whole_keys_share, &fold);
        return;
    }
    team_run(team, fold.chunks * fold.slices, chunk_share, &fold);
    team_run(team, fold.slices, carry_share, &fold);
}
