/* ROUTE_TABLE: each thread joins a stretch of the updates in a private copy of a small target,
 * and the copies are then applied in turn.
 *
 * Except in a sum, a row's first update is stored, not joined with a neutral element: a complex
 * product has none that leaves infinities alone. The workspace has the copies, then for each of
 * their rows a flag that says whether it has been stored. Filling the copies checks the keys. */
#include <string.h>

#include "kernels/backends/cpu/loops.h"
#include "kernels/backends/cpu/rows.h"
#include "kernels/backends/cpu/steps.h"
#include "proto/integers.h"

struct tables {
    int64_t count;
    int64_t rows; /* from one copy to the next: far enough that they share no cache line */
    size_t flags_offset, bytes;
    int64_t merge_parts;
};

static struct tables lay_out(const struct scatter *scatter, int team_size) {
    int64_t rows = scatter->key_count + divide_up(128, scatter->row_length);
    /* A copy must take enough updates to pay for merging it. */
    int64_t count = greater(1, lesser(team_size, scatter->update_count / (2 * rows)));
    size_t flags_offset = (size_t)(count * rows) * row_bytes(scatter);
    return (struct tables){count, rows, flags_offset, flags_offset + (size_t)(count * rows), 1};
}

size_t table_workspace(const struct step *step, int team_size) {
    return step->route == ROUTE_TABLE ? lay_out(step->scatter, team_size).bytes : 0;
}

static bool *stored_flags(const struct step *step, const struct tables *tables) {
    return (bool *)step->workspace->address + tables->flags_offset;
}

/* Whether each update has a row, and one that is stored. */
static bool all_stored(const bool *stored, const int64_t *keys, int count) {
    for (int i = 0; i < count; i++)
        if (keys[i] < 0 || !stored[keys[i]])
            return false;
    return true;
}

/* For a block in which some updates are dropped, or are the first of their row. */
static void store_and_join(struct worker *worker, const struct transfer *joining, bool *stored) {
    struct batch firsts, others;
    batch_init(&firsts, VALUES_TO_TABLE, REPLACE, joining->columns);
    batch_init(&others, VALUES_TO_TABLE, joining->function, joining->columns);
    for (int i = 0; i < joining->count; i++) {
        if (joining->to.list[i] < 0)
            continue;
        int64_t row = series_at(joining->to, i);
        batch_add(worker, stored[row] ? &others : &firsts, series_at(joining->from, i), row);
        stored[row] = true;
    }
    batch_flush(worker, &firsts);
    batch_flush(worker, &others);
}

/* Fills a copy with what changes no sum: -0, since adding +0 would turn a -0 into +0. */
static void store_zeros(const struct step *step, int64_t first_row) {
    const struct scatter *scatter = step->scatter;
    enum dtype dtype = program_dtype(&scatter->values);
    cx_complex128 zero = {0, 0}, neutral = zero;
    if (dtype_kind(dtype) >= KIND_REAL)
        function_loops[FUNCTION_NEGATIVE][dtype](&neutral, (const void *[3]){&zero}, 1);
    fill_loops[dtype](step->workspace->address + (size_t)first_row * row_bytes(scatter),
                      (const void *[3]){&neutral}, (int)(scatter->key_count * scatter->row_length));
}

static void fill_share(struct worker *worker, int64_t share, const void *context) {
    const struct tables *tables = context;
    const struct scatter *scatter = worker->step->scatter;
    int64_t first_row = share * tables->rows;
    bool *stored = stored_flags(worker->step, tables);
    bool sums = scatter->op == SCATTER_ADD;
    memset(stored + first_row, sums, (size_t)scatter->key_count);
    if (sums)
        store_zeros(worker->step, first_row);

    struct range updates = range_part(scatter->update_count, tables->count, share);
    for (int64_t update = updates.first; update < updates.end; update += BLOCK) {
        struct block block = block_from(update, lesser(BLOCK, updates.end - update));
        const int64_t *keys = evaluate_dense(&worker->evaluators[ROLE_KEYS], &block);
        if (worker->verdict.refused)
            return;
        struct transfer joining = {
            .flow = VALUES_TO_TABLE,
            .function = scatter_combiner(scatter->op),
            .columns = {0, scatter->row_length},
            .from = block.varying,
            .to = series_scaled(series_of(keys), first_row, 1),
            .count = block.count,
        };
        if ((sums && !scatter->may_drop) || all_stored(stored + first_row, keys, block.count))
            rows_transfer(worker, &joining);
        else
            store_and_join(worker, &joining, stored);
    }
}

/* Adding such a row would change no number, but would quieten a signalling NaN. */
static bool is_minus_zeros(const uint32_t *row, size_t words, size_t part_words) {
    uint32_t others = 0;
    for (size_t i = 0; i < words; i += part_words)
        others |= (row[i + part_words - 1] ^ UINT32_C(1) << 31) | (part_words > 1 ? row[i] : 0);
    return !others;
}

/* For a sum, which has stored every row. Which rows count is hard to predict, so it has no branch
 * for that. */
static void merge_sums(struct worker *worker, struct transfer merging, int64_t first_row,
                       struct range keys) {
    const struct scatter *scatter = worker->step->scatter;
    enum dtype dtype = program_dtype(&scatter->values);
    size_t words = row_bytes(scatter) / sizeof(uint32_t);
    size_t part_words = dtype_part_size(dtype) / sizeof(uint32_t);
    const uint32_t *rows =
        (const uint32_t *)worker->step->workspace->address + (size_t)first_row * words;
    bool is_whole = dtype_kind(dtype) < KIND_REAL;
    for (int64_t first = keys.first; first < keys.end; first += BLOCK) {
        int64_t kept[BLOCK], end = lesser(first + BLOCK, keys.end);
        merging.count = 0;
        for (int64_t key = first; key < end; key++) {
            kept[merging.count] = key;
            merging.count +=
                is_whole || !is_minus_zeros(rows + (size_t)key * words, words, part_words);
        }
        merging.to = merging.count == end - first ? series_from(first) : series_of(kept);
        merging.from = series_scaled(merging.to, first_row, 1);
        if (merging.count)
            rows_transfer(worker, &merging);
    }
}

static void merge_share(struct worker *worker, int64_t share, const void *context) {
    const struct tables *tables = context;
    const struct scatter *scatter = worker->step->scatter;
    const bool *stored = stored_flags(worker->step, tables);
    struct range keys = range_part(scatter->key_count, tables->merge_parts, share);
    struct batch batch;
    batch_init(&batch, TABLE_TO_TARGET, rows_applier(scatter),
               (struct range){0, scatter->row_length});
    for (int64_t first_row = 0; first_row < tables->count * tables->rows; first_row += tables->rows)
        if (scatter->op == SCATTER_ADD)
            merge_sums(worker, batch.transfer, first_row, keys);
        else
            for (int64_t key = keys.first; key < keys.end; key++)
                if (stored[first_row + key])
                    batch_add(worker, &batch, first_row + key, key);
    batch_flush(worker, &batch);
}

void run_table(const struct team *team) {
    struct tables tables = lay_out(team->step->scatter, team->size);
    tables.merge_parts = team_parts(team, team->step->scatter->key_count, BLOCK);
    team_run(team, tables.count, fill_share, &tables);
    for (int i = 0; i < team->size; i++)
        if (team->workers[i].verdict.refused)
            return;
    team_run(team, tables.merge_parts, merge_share, &tables);
}
