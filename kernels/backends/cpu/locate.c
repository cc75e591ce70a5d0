/* Finds the place of each row's first extreme, in one pass. Few blocks have anything better than
 * what came before them, so most get only a test that vectorises. */
#include <string.h>

#include "kernels/backends/cpu/steps.h"
#include "kernels/backends/cpu/vectors.h"
#include "kernels/math/math.h"
#include "proto/integers.h"

/* The best so far of each of some rows. */
struct best {
    union room values;
    int64_t places[BLOCK];
};

/* `along` takes `count` elements of one row, from `place`. `across` takes the element at `place` of
 * `count` rows. */
struct comparer {
    void (*along)(struct best *best, const void *values, int count, int64_t place);
    void (*across)(struct best *best, const void *values, int count, int64_t place);
};

#define BEATS_maximum(within, is_nan, x, best) ((int)!within(x, best) & !is_nan(best))
#define BEATS_minimum(within, is_nan, x, best) ((int)!within(best, x) & !is_nan(best))

#define COMPARER(dtype, DTYPE, join)                                                             \
    VECTORISED static void along_##join##dtype(struct best *best, const void *values, int count, \
                                               int64_t place) {                                  \
        const cx_##dtype *x = values;                                                            \
        cx_##dtype top;                                                                          \
        memcpy(&top, &best->values, sizeof top);                                                 \
        int found = 0;                                                                           \
        for (int i = 0; i < count; i++)                                                          \
            found |= BEATS_##join(less_equal_##dtype, isnan_##dtype, x[i], top);                 \
        for (int i = 0; found && i < count; i++)                                                 \
            if (BEATS_##join(less_equal_##dtype, isnan_##dtype, x[i], top)) {                    \
                top = x[i];                                                                      \
                best->places[0] = place + i;                                                     \
            }                                                                                    \
        memcpy(&best->values, &top, sizeof top);                                                 \
    }                                                                                            \
    VECTORISED static void across_##join##dtype(struct best *restrict best, const void *values,  \
                                                int count, int64_t place) {                      \
        const cx_##dtype *x = values;                                                            \
        cx_##dtype *top = (cx_##dtype *)&best->values;                                           \
        for (int i = 0; i < count; i++) {                                                        \
            bool beats = BEATS_##join(less_equal_##dtype, isnan_##dtype, x[i], top[i]);          \
            top[i] = beats ? x[i] : top[i];                                                      \
            best->places[i] = beats ? place : best->places[i];                                   \
        }                                                                                        \
    }
#define ENTRY(dtype, DTYPE, join) [DTYPE_##DTYPE] = {along_##join##dtype, across_##join##dtype},

DOMAIN_ALL(COMPARER, minimum)
DOMAIN_ALL(COMPARER, maximum)
static const struct comparer comparers[2][DTYPE_COUNT] = {{DOMAIN_ALL(ENTRY, minimum)},
                                                          {DOMAIN_ALL(ENTRY, maximum)}};

/* Strips of rows that are too few for the team are cut into chunks. */
struct locating {
    const struct comparer *comparer;
    size_t size;
    bool along_rows;
    int64_t width, strips, chunks;
};

static struct locating divide(const struct step *step, int team_size) {
    enum dtype dtype = program_dtype(step->values);
    struct locating locating = {&comparers[step->join == FUNCTION_MAXIMUM][dtype],
                                dtype_size(dtype), .along_rows = blocks_run_along_rows(step)};
    locating.width = locating.along_rows ? 1 : BLOCK;
    locating.strips = divide_up(step->count, locating.width);
    locating.chunks = team_size == 1 ? 1
                                     : lesser(divide_up(4 * (int64_t)team_size, locating.strips),
                                              step->row_length);
    return locating;
}

size_t locate_workspace(const struct step *step, int team_size) {
    struct locating locating = divide(step, team_size);
    return locating.chunks > 1 ? (size_t)(locating.strips * locating.chunks) * sizeof(struct best)
                               : 0;
}

static struct block strip_at(const struct locating *locating, const struct step *step,
                             int64_t strip) {
    return block_from(strip * locating->width,
                      lesser(locating->width, step->count - strip * locating->width));
}

static void search(struct worker *worker, const struct locating *locating, struct block rows,
                   struct range range, struct best *best) {
    for (int64_t place = range.first; place < range.end;
         place += locating->along_rows ? BLOCK : 1) {
        struct block block = locating->along_rows
                                 ? (struct block){true, (int)lesser(BLOCK, range.end - place),
                                                  rows.varying.start, series_from(place)}
                                 : (struct block){false, rows.count, place, rows.varying};
        const void *values = evaluate_dense(&worker->evaluators[ROLE_VALUES], &block);
        for (int row = 0; place == range.first && row < rows.count; row++)
            best->places[row] = place;
        if (place == range.first)
            memcpy(&best->values, values, (size_t)rows.count * locating->size);
        (locating->along_rows ? locating->comparer->along
                              : locating->comparer->across)(best, values, block.count, place);
    }
}

static void locate_share(struct worker *worker, int64_t share, const void *context) {
    const struct locating *locating = context;
    const struct step *step = worker->step;
    struct block rows = strip_at(locating, step, share / locating->chunks);
    struct best own,
        *best = locating->chunks > 1 ? (struct best *)step->workspace->address + share : &own;
    search(worker, locating, rows,
           range_part(step->row_length, locating->chunks, share % locating->chunks), best);
    if (locating->chunks == 1)
        store_block(worker, &rows, best->places);
}

void run_locate(const struct team *team) {
    const struct step *step = team->step;
    struct locating locating = divide(step, team->size);
    team_run(team, locating.strips * locating.chunks, locate_share, &locating);
    for (int64_t strip = 0; locating.chunks > 1 && strip < locating.strips; strip++) {
        struct best *chunks = (struct best *)step->workspace->address + strip * locating.chunks,
                    winner = {chunks->values, {0}};
        struct block rows = strip_at(&locating, step, strip);
        for (int64_t chunk = 1; chunk < locating.chunks; chunk++)
            locating.comparer->across(&winner, &chunks[chunk].values, rows.count, chunk);
        for (int row = 0; row < rows.count; row++)
            winner.places[row] = chunks[winner.places[row]].places[row];
        store_block(team->workers, &rows, winner.places);
    }
}
