/* Keeps the elements that a mask picks. The workspace has where each part's first one goes. */
#include "kernels/backends/cpu/steps.h"
#include "proto/integers.h"

size_t compact_workspace(const struct step *step, int team_size) {
    (void)step;
    return ((size_t)team_size + 1) * sizeof(int64_t);
}

static void count_share(struct worker *worker, int64_t share, const void *parts) {
    struct range range = range_part(worker->step->count, *(const int *)parts, share);
    int64_t kept = 0;
    for (int64_t first = range.first; first < range.end; first += BLOCK) {
        struct block block = block_from(first, lesser(BLOCK, range.end - first));
        const cx_bool *mask = evaluate_dense(&worker->evaluators[ROLE_KEYS], &block);
        for (int i = 0; i < block.count; i++)
            kept += mask[i];
    }
    ((int64_t *)worker->step->workspace->address)[share + 1] = kept;
}

static void keep_share(struct worker *worker, int64_t share, const void *parts) {
    static const union room zeros;
    const struct step *step = worker->step;
    const int64_t *starts = (const int64_t *)step->workspace->address;
    struct range range = range_part(step->count, *(const int *)parts, share);
    int64_t next = starts[share], end = lesser(starts[share + 1], step->kept_count), list[BLOCK];
    for (int64_t first = range.first; first < range.end && next < end; first += BLOCK) {
        struct block block = block_from(first, lesser(BLOCK, range.end - first));
        const cx_bool *mask = evaluate_dense(&worker->evaluators[ROLE_KEYS], &block);
        int kept = 0;
        for (int i = 0; i < block.count; kept += mask[i++])
            list[kept] = first + i;
        if (kept == 0)
            continue;
        struct block written = block_from(next, lesser(kept, end - next));
        block = (struct block){.count = written.count, .varying = series_of(list)};
        store_block(worker, &written, evaluate_dense(&worker->evaluators[ROLE_VALUES], &block));
        next += written.count;
    }
    for (; next < end; next += BLOCK) {
        struct block rest = block_from(next, lesser(BLOCK, end - next));
        store_block(worker, &rest, &zeros);
    }
}

/* The last part takes what the others leave, and so is not counted. */
void run_compact(const struct team *team) {
    int64_t *starts = (int64_t *)team->step->workspace->address;
    team_run(team, team->size - 1, count_share, &team->size);
    starts[0] = 0;
    for (int part = 1; part < team->size; part++)
        starts[part] += starts[part - 1];
    starts[team->size] = team->step->kept_count;
    if (team_goes_on(team))
        team_run(team, team->size, keep_share, &team->size);
}
