/* A stable radix sort of updates by key, least significant digit first. Passes alternate between
 * the step's output and the workspace, which has each part's counts, then keys, then updates. */
#include <string.h>

#include "kernels/backends/cpu/sorted.h"
#include "kernels/backends/cpu/steps.h"
#include "kernels/math/bits.h"
#include "proto/integers.h"

/* With more, the places that a pass writes to no longer fit the first-level cache. */
enum { MAX_DIGIT_BITS = 9, MAX_DIGITS = 1 << MAX_DIGIT_BITS };

typedef uint32_t digit_counts[MAX_DIGITS];

struct pass {
    struct pairs from, to;
    int shift;
    int64_t mask;
    int parts;
    digit_counts *counts; /* for each part; then where its next pair of each digit goes */
};

size_t sort_workspace(const struct step *step, int team_size) {
    return (size_t)team_size * sizeof(digit_counts) +
           (size_t)step->count *
               (scatter_key_size(step->scatter) + (step->sorted_updates ? sizeof(uint32_t) : 0));
}

static void key_share(struct worker *worker, int64_t share, const void *context) {
    const struct pass pass = *(const struct pass *)context;
    const struct step *step = worker->step;
    int64_t dropped = step->scatter->key_count;
    struct range range = range_part(step->count, pass.parts, share);
    for (int64_t first = range.first; first < range.end; first += BLOCK) {
        struct block block = block_from(step->first + first, lesser(BLOCK, range.end - first));
        const int64_t *keys = evaluate_dense(&worker->evaluators[ROLE_KEYS], &block);
        for (int i = 0; i < block.count; i++)
            pairs_set(pass.from, first + i, keys[i] < 0 && dropped ? dropped : keys[i],
                      (uint32_t)(first + i));
    }
}

static void value_share(struct worker *worker, int64_t share, const void *context) {
    const struct pass *pass = context;
    size_t size = scatter_key_size(worker->step->scatter);
    struct range range = range_part(worker->step->count, pass->parts, share);
    for (int64_t first = range.first; first < range.end; first += BLOCK) {
        struct block block = block_from(first, lesser(BLOCK, range.end - first));
        memmove((char *)pass->from.keys + (size_t)first * size,
                evaluate_dense(&worker->evaluators[ROLE_KEYS], &block), (size_t)block.count * size);
    }
}

static void count_share(struct worker *worker, int64_t share, const void *context) {
    const struct pass pass = *(const struct pass *)context;
    uint32_t *counts = memset(pass.counts[share], 0, sizeof(digit_counts));
    struct range range = range_part(worker->step->count, pass.parts, share);
    for (int64_t i = range.first; i < range.end; i++)
        counts[pairs_key(pass.from, i) >> pass.shift & pass.mask]++;
}

static void counts_to_places(const struct pass *pass) {
    uint32_t place = 0;
    for (int64_t digit = 0; digit <= pass->mask; digit++)
        for (int part = 0; part < pass->parts; part++) {
            uint32_t count = pass->counts[part][digit];
            pass->counts[part][digit] = place;
            place += count;
        }
}

static void move_share(struct worker *worker, int64_t share, const void *context) {
    const struct pass pass = *(const struct pass *)context;
    uint32_t *places = pass.counts[share];
    struct range range = range_part(worker->step->count, pass.parts, share);
    for (int64_t i = range.first; i < range.end; i++) {
        int64_t key = pairs_key(pass.from, i);
        pairs_set(pass.to, places[key >> pass.shift & pass.mask]++, key, pass.from.updates[i]);
    }
}

/* The same two shares for values, which stand in the place of keys and have no updates. */
#define VALUE_SHARES(dtype, DTYPE, unused)                                                    \
    static void count_##dtype(struct worker *worker, int64_t share, const void *context) {    \
        const struct pass pass = *(const struct pass *)context;                               \
        uint32_t *counts = memset(pass.counts[share], 0, sizeof(digit_counts));               \
        struct range range = range_part(worker->step->count, pass.parts, share);              \
        for (int64_t i = range.first; i < range.end; i++)                                     \
            counts[sort_key_##dtype(((cx_##dtype *)pass.from.keys)[i]) >> pass.shift &        \
                   pass.mask]++;                                                              \
    }                                                                                         \
    static void move_##dtype(struct worker *worker, int64_t share, const void *context) {     \
        const struct pass pass = *(const struct pass *)context;                               \
        uint32_t *places = pass.counts[share];                                                \
        struct range range = range_part(worker->step->count, pass.parts, share);              \
        for (int64_t i = range.first; i < range.end; i++) {                                   \
            cx_##dtype value = ((cx_##dtype *)pass.from.keys)[i];                             \
            ((cx_##dtype *)                                                                   \
                 pass.to.keys)[places[sort_key_##dtype(value) >> pass.shift & pass.mask]++] = \
                value;                                                                        \
        }                                                                                     \
    }
#define ENTRY(dtype, DTYPE, unused) [DTYPE_##DTYPE] = {count_##dtype, move_##dtype},

DOMAIN_REAL_NUMBER(VALUE_SHARES, _)

static const struct shares {
    share_function *count, *move;
} of_pairs = {count_share, move_share}, of_values[DTYPE_COUNT] = {DOMAIN_REAL_NUMBER(ENTRY, _)};

void run_sort(const struct team *team) {
    const struct step *step = team->step;
    const struct scatter *scatter = step->scatter;
    int key_bits = scatter_key_bits(scatter);
    int pass_count = (int)divide_up(key_bits, MAX_DIGIT_BITS);
    int digit_bits = pass_count ? (int)divide_up(key_bits, pass_count) : 0;

    digit_counts *counts = (digit_counts *)step->workspace->address;
    char *keys = (char *)(counts + team->size);
    struct pairs output = step->sorted_updates
                              ? sorted_pairs(step)
                              : (struct pairs){.keys = place_address(step->target)};
    struct shares shares = step->sorted_updates ? of_pairs : of_values[step->target->access.dtype];
    struct pairs spare = {
        keys, (uint32_t *)(keys + (size_t)step->count * scatter_key_size(scatter)), output.wide};
    struct pass pass = {
        .from = pass_count % 2 ? spare : output,
        .to = pass_count % 2 ? output : spare,
        .mask = (1 << digit_bits) - 1,
        .parts = team->size,
        .counts = counts,
    };

    team_run(team, pass.parts, step->sorted_updates ? key_share : value_share, &pass);
    for (; pass.shift < key_bits; pass.shift += digit_bits) {
        team_run(team, pass.parts, shares.count, &pass);
        counts_to_places(&pass);
        team_run(team, pass.parts, shares.move, &pass);
        struct pairs filled = pass.to;
        pass.to = pass.from;
        pass.from = filled;
    }
}
