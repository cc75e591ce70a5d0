/* ROUTE_OWNED: gives each element of the target to one thread. That thread meets the element's
 * updates in order, so the result is NumPy's to the bit, whatever the number of threads. */
#include "kernels/backends/cpu/rows.h"
#include "kernels/backends/cpu/steps.h"
#include "proto/integers.h"

/* The target is cut into slices of its rows, and what threads remain share out the keys. Those
 * all read every key, but each evaluates the values of its own keys alone. */
struct division {
    int64_t slices, owners;
    int stripe_bits; /* keys that differ only in these go together, to share no cache line */
};

enum { STRIPE_BYTES = 256 };

static struct division divide(const struct team *team) {
    const struct scatter *scatter = team->step->scatter;
    int64_t slices = rows_slices(scatter, team->size);
    size_t key_bytes =
        scatter->row_is_fastest ? row_bytes(scatter) : dtype_size(program_dtype(&scatter->values));
    int stripe_bits = bit_length((int64_t)((STRIPE_BYTES - 1) / key_bytes));
    int64_t stripes = divide_up(scatter->key_count, INT64_C(1) << stripe_bits);
    return (struct division){slices, greater(1, lesser(team->size / slices, stripes)), stripe_bits};
}

/* Appends the owner's updates to the batch, with no branch to mispredict. Stripes are dealt by a
 * hash, so that indices which crowd in one region still occupy every thread. */
static void pick_own(const struct division *division, int64_t owner, const int64_t *restrict keys,
                     const struct block *block, struct batch *restrict batch) {
    uint64_t width = UINT64_MAX / (uint64_t)division->owners, least = width * (uint64_t)owner;
    uint64_t span = owner == division->owners - 1 ? UINT64_MAX - least : width - 1;
    int stripe_bits = division->stripe_bits, count = block->count;
    int64_t first = block->varying.start, kept = batch->transfer.count;
    for (int i = 0; i < count; i++) {
        int64_t key = keys[i];
        prefetch_next_block(&keys[i], sizeof key);
        uint64_t hash = ((uint64_t)key >> stripe_bits) * 0x9E3779B97F4A7C15U;
        batch->from[kept] = first + i;
        batch->to[kept] = key;
        kept += (hash - least <= span) & (key >= 0);
    }
    batch->transfer.count = (int)kept;
}

static void owned_share(struct worker *worker, int64_t share, const void *context) {
    const struct division *division = context;
    const struct scatter *scatter = worker->step->scatter;
    struct batch batch;
    batch_init(&batch, VALUES_TO_TARGET, rows_applier(scatter),
               range_part(scatter->row_length, division->slices, share % division->slices));

    for (int64_t update = 0; update < scatter->update_count;) {
        int64_t room = lesser(BLOCK - batch.transfer.count, scatter->update_count - update);
        struct block block = block_from(update, room);
        const int64_t *keys = evaluate_dense(&worker->evaluators[ROLE_KEYS], &block);
        pick_own(division, share / division->slices, keys, &block, &batch);
        update += room;
        if (batch.transfer.count >= BLOCK * 3 / 4)
            batch_flush(worker, &batch);
    }
    batch_flush(worker, &batch);
}

void run_owned(const struct team *team) {
    struct division division = divide(team);
    team_run(team, division.slices * division.owners, owned_share, &division);
}
