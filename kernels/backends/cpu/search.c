/* Finds the places of a block of values in a sorted list. */
#include "kernels/backends/cpu/steps.h"
#include "kernels/math/sorted.h"
#include "proto/integers.h"

typedef void search_loop(const struct step *step, const void *sought, int count, int64_t *places);

#define SEARCH_LOOP(dtype, DTYPE, unused)                                                       \
    static void search_##dtype(const struct step *step, const void *sought, int count,          \
                               int64_t *places) {                                               \
        const void *first = place_address(step->operands[0]);                                   \
        for (int i = 0; i < count; i++)                                                         \
            places[i] = place_##dtype(first, step->row_length, ((const cx_##dtype *)sought)[i], \
                                      step->after_equals);                                      \
    }
#define ENTRY(dtype, DTYPE, unused) [DTYPE_##DTYPE] = search_##dtype,

DOMAIN_ALL(SEARCH_LOOP, _)

static search_loop *const search_loops[DTYPE_COUNT] = {DOMAIN_ALL(ENTRY, _)};

static void search_share(struct worker *worker, int64_t share, const void *parts) {
    const struct step *step = worker->step;
    struct range range = range_part(step->count, *(const int64_t *)parts, share);
    for (int64_t first = range.first; first < range.end; first += BLOCK) {
        struct block block = block_from(first, lesser(BLOCK, range.end - first));
        int64_t places[BLOCK];
        search_loops[program_dtype(step->values)](
            step, evaluate_dense(&worker->evaluators[ROLE_VALUES], &block), block.count, places);
        store_block(worker, &block, places);
    }
}

void run_search(const struct team *team) {
    int64_t parts = team_parts(team, team->step->count, BLOCK);
    team_run(team, parts, search_share, &parts);
}
