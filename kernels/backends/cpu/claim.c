/* `set` in two steps: finds each key's last update, then copies those updates alone. */
#include <stdatomic.h>
#include <string.h>

#include "kernels/backends/cpu/rows.h"
#include "kernels/backends/cpu/steps.h"
#include "proto/integers.h"

enum { CLEARED_KEYS = 1 << 16 }; /* or more, to be worth a thread */

static void raise_to(_Atomic uint32_t *winner, uint32_t claim) {
    uint32_t seen = atomic_load_explicit(winner, memory_order_relaxed);
    while (seen < claim && !atomic_compare_exchange_weak(winner, &seen, claim))
        continue;
}

/* Shares and their updates are taken from the end, so that a duplicate nearly always finds a later
 * claim and only reads. A failed exchange means that another thread has raised the claim. */
static void claim_share(struct worker *worker, int64_t share, const void *context) {
    const struct step *step = worker->step;
    _Atomic uint32_t *winners = (_Atomic uint32_t *)step->winners->address;
    int64_t parts = *(const int64_t *)context;
    struct range range = range_part(step->scatter->update_count, parts, parts - 1 - share);
    while (range.first < range.end) {
        int count = (int)lesser(BLOCK, range.end - range.first);
        range.end -= count;
        struct block block = block_from(range.end, count);
        const int64_t *keys = evaluate_dense(&worker->evaluators[ROLE_KEYS], &block);
        for (int i = count - 1; i >= 0; i--) {
            if (i >= LOOKAHEAD && keys[i - LOOKAHEAD] >= 0)
                prefetch((const void *)&winners[keys[i - LOOKAHEAD]]);
            if (keys[i] >= 0)
                raise_to(&winners[keys[i]], (uint32_t)(range.end + i + 1));
        }
    }
}

static void clear_share(struct worker *worker, int64_t share, const void *parts) {
    struct range keys =
        range_part(worker->step->scatter->key_count, *(const int64_t *)parts, share);
    memset((uint32_t *)worker->step->winners->address + keys.first, 0,
           (size_t)(keys.end - keys.first) * sizeof(uint32_t));
}

void run_claim(const struct team *team) {
    int64_t parts = team_parts(team, team->step->scatter->key_count, CLEARED_KEYS);
    team_run(team, parts, clear_share, &parts);
    /* Many short shares keep the threads near each other, and so near the last claims. */
    parts = divide_up(team->step->scatter->update_count, 32 * BLOCK);
    team_run(team, parts, claim_share, &parts);
}

struct pull {
    int64_t parts, slices;
};

static void pull_share(struct worker *worker, int64_t share, const void *context) {
    const struct pull *pull = context;
    const struct scatter *scatter = worker->step->scatter;
    const uint32_t *winners = (const uint32_t *)worker->step->winners->address;
    struct range keys = range_part(scatter->key_count, pull->parts, share / pull->slices);
    struct batch batch;
    batch_init(&batch, VALUES_TO_TARGET, REPLACE,
               range_part(scatter->row_length, pull->slices, share % pull->slices));
    for (int64_t key = keys.first; key < keys.end; key++)
        if (winners[key])
            batch_add(worker, &batch, winners[key] - 1, key);
    batch_flush(worker, &batch);
}

void run_pull(const struct team *team) {
    const struct scatter *scatter = team->step->scatter;
    struct pull pull = {team_parts(team, scatter->key_count, LONG_RUN),
                        rows_slices(scatter, team->size)};
    team_run(team, pull.parts * pull.slices, pull_share, &pull);
}
