/* Picks a scatter's strategy: a pure function of op, dtype, sizes, device and what is known of the
 * indices. docs/scatter.md gives the reasons in prose. */
#include "kernels/runtime/strategy.h"

#include "proto/integers.h"

const char *const strategy_names[STRATEGY_COUNT] = {
    "auto",  "atomic",      "table",         "grouped", "owned",
    "claim", "claim-table", "claim-grouped", "sorted",  "batch",
};

enum {
    /* So few updates of single elements are quick even if all meet in one. */
    FEW_UPDATES = 8192,
    FEW_SINGLE_SUMMANDS = 16384, /* these meet in the warp, and a table costs them more */
    /* On the CPU, so few do not repay a copy of the target for each thread. */
    FEW_FOR_COPIES = 4096,
    /* Below this many elements, a round trip to the device costs more than one poor choice. */
    SAMPLED_ELEMENTS = 1 << 23,
    /* From so many, a pass over the keys takes longer than a launch or two. */
    MANY_UPDATES = 1 << 21,
    /* Atomics on one address run about this many times slower than spread ones. */
    SAME_ADDRESS_PENALTY = 200,
    /* A warp makes one claim for a run of one key, and so few claims need no table. */
    LONG_RUN_UPDATES = 256,
    /* Updates crowded on fewer elements than this many tables hold still gain from a table. */
    TABLES_OF_CROWDING = 2,
    /* A pass over the whole target is repaid up to this many elements for each update. */
    SPARSEST_PASS = 8,
    /* With a plan, a pass over so many takes no longer than the shortest fold. */
    PASS_OF_A_FOLD = 1 << 18,
    /* The launches of the shortest sort take as long as a pass over this many pairs of elements. */
    PASS_OF_A_SORT = 3 << 20,
    /* Rows this long are fetched efficiently wherever they lie. */
    EFFICIENT_ROW_BYTES = 64,
    /* One key stands for so many bytes that sorting costs less than atomics, in a large scatter. */
    SORTED_ROW_BYTES = 128,
    SORTED_ROWS_BYTES = 128 << 20,
    /* Sooner where a plan keeps the order, and later where a table can join runs of one key. */
    SORTED_PLANNED_BYTES = 64 << 20,
    SORTED_RUNS_BYTES = 512 << 20,
    SECTION_BITS = 20, /* so many values stay in the cache */
    /* From here to a section, blocks have too few updates to repay the emptying of their tables. */
    TOO_FEW_TO_FOLD = 1 << 18,
    UPDATES_OF_A_SUBTOTAL = 4, /* or more, on average, to repay it */
};

/* The array that concurrent updates meet in: the target, or a set's winners. */
struct meeting_place {
    int64_t row_length, elements, element_bytes;
};

static struct meeting_place meeting_place_of(const struct scatter *scatter) {
    if (scatter->op == SCATTER_SET)
        return (struct meeting_place){1, scatter->key_count, sizeof(uint32_t)};
    return (struct meeting_place){
        scatter->row_length, scatter->key_count * scatter->row_length,
        (int64_t)dtype_size(dtype_computed(scatter->target.access.dtype))};
}

bool strategy_exists(enum strategy strategy, const struct device_traits *traits) {
    switch (strategy) {
    case STRATEGY_TABLE:
    case STRATEGY_CLAIM:
    case STRATEGY_SORTED:
    case STRATEGY_BATCH:
        return true;
    case STRATEGY_OWNED:
        return traits->owns_ranges;
    default:
        return strategy != STRATEGY_AUTO && !traits->owns_ranges;
    }
}

static bool has_atomics(const struct scatter_facts *facts) {
    const struct scatter *scatter = facts->scatter;
    return facts->traits->atomic_dtypes[scatter->op] >> access_dtype(&scatter->target.access) & 1;
}

static bool is_valid(enum strategy strategy, const struct scatter_facts *facts) {
    const struct scatter *scatter = facts->scatter;
    const struct device_traits *traits = facts->traits;
    if (!strategy_exists(strategy, traits))
        return false;
    switch (strategy) {
    case STRATEGY_ATOMIC:
    case STRATEGY_TABLE:
    case STRATEGY_GROUPED:
        if (facts->reproducible || scatter->op == SCATTER_SET)
            return false;
        return traits->owns_ranges ? meeting_place_of(scatter).elements <= traits->table_elements
                                   : has_atomics(facts);
    case STRATEGY_CLAIM:
    case STRATEGY_CLAIM_TABLE:
    case STRATEGY_CLAIM_GROUPED:
        return scatter->op == SCATTER_SET && scatter->update_count < UINT32_MAX;
    default:
        return strategy != STRATEGY_BATCH;
    }
}

/* Claiming visits every key, whether or not an update has it. A plan makes sorting free. */
static bool claiming_pays(const struct scatter_facts *facts) {
    const struct scatter *scatter = facts->scatter;
    int64_t free_keys = facts->repeated ? PASS_OF_A_FOLD / scatter->row_length
                                        : PASS_OF_A_SORT / divide_up(scatter->row_length, 2);
    return is_valid(STRATEGY_CLAIM, facts) &&
           scatter->key_count <= SPARSEST_PASS * scatter->update_count + free_keys;
}

static bool comes_in_runs(const struct scatter_facts *facts) {
    return facts->findings.statistics.run_share > 0.5;
}

static bool has_busy_key(const struct key_statistics *statistics, struct meeting_place place) {
    return statistics->busiest_share * SAME_ADDRESS_PENALTY > (double)place.row_length;
}

static bool sorting_rows_pays(const struct scatter_facts *facts) {
    const struct scatter *scatter = facts->scatter;
    struct meeting_place place = meeting_place_of(scatter);
    int64_t row_bytes = place.row_length * place.element_bytes;
    int64_t least_bytes = facts->repeated        ? SORTED_PLANNED_BYTES
                          : comes_in_runs(facts) ? SORTED_RUNS_BYTES
                                                 : SORTED_ROWS_BYTES;
    if (!facts->repeated && !comes_in_runs(facts) &&
        has_busy_key(&facts->findings.statistics, place))
        return false; /* a table joins most of the updates */
    return scatter->row_is_fastest && row_bytes >= SORTED_ROW_BYTES &&
           scatter->update_count * row_bytes >= least_bytes &&
           place.elements > facts->traits->table_elements;
}

/* A row's elements meet side by side, so a long row costs little more than a short one. */
static bool has_few_updates(const struct scatter *scatter) {
    if (scatter->op != SCATTER_SET && scatter->row_length == 1)
        return scatter->update_count <= FEW_SINGLE_SUMMANDS;
    return scatter->update_count * bit_length(meeting_place_of(scatter).row_length) <= FEW_UPDATES;
}

static bool is_crowded(const struct key_statistics *statistics, struct meeting_place place,
                       const struct device_traits *traits) {
    int64_t crowding = TABLES_OF_CROWDING * traits->table_elements / place.row_length;
    return has_busy_key(statistics, place) ||
           (statistics->crowded_keys > 0 && statistics->crowded_keys <= crowding);
}

static bool misses_cache(const struct scatter_facts *facts, struct meeting_place place) {
    const struct scatter *scatter = facts->scatter;
    int64_t run_bytes = place.element_bytes * (scatter->row_is_fastest ? place.row_length : 1);
    /* Where the row is the slow axis, one of its planes is updated at a time. */
    int64_t live_bytes = scatter->key_count * run_bytes;
    return facts->findings.statistics.local_share < 0.5 && run_bytes < EFFICIENT_ROW_BYTES &&
           live_bytes > (int64_t)facts->traits->cache_bytes &&
           scatter->key_count <= SPARSEST_PASS * scatter->update_count;
}

/* Among the strategies that use atomics, as an update other than a `set` names them. */
static struct choice pick_route(const struct scatter_facts *facts) {
    struct meeting_place place = meeting_place_of(facts->scatter);
    const struct key_statistics *statistics = &facts->findings.statistics;
    if (has_few_updates(facts->scatter))
        return (struct choice){STRATEGY_ATOMIC,
                               "so few updates are quick even if all meet in one element"};
    if (facts->scatter->op == SCATTER_SET && statistics->run_share > 1 - 1.0 / LONG_RUN_UPDATES)
        return (struct choice){STRATEGY_ATOMIC,
                               "the sampled indices come in long runs, which each warp joins"};
    if (!statistics->known)
        return (struct choice){
            STRATEGY_TABLE,
            "the indices were not sampled, and a table costs little where it does not help"};
    if (is_crowded(statistics, place, facts->traits))
        return (struct choice){
            STRATEGY_TABLE,
            "the sampled indices crowd together, so each block joins its updates first"};
    if (place.row_length > 1 && facts->scatter->row_is_fastest && comes_in_runs(facts))
        return (struct choice){
            STRATEGY_TABLE, "the sampled indices come in runs of rows, which a warp cannot join"};
    if (misses_cache(facts, place))
        return (struct choice){STRATEGY_GROUPED,
                               "the sampled indices are spread over more than the cache holds, so "
                               "updates are grouped by range first"};
    return (struct choice){
        STRATEGY_ATOMIC, "the sampled indices seldom meet, and are in order or stay in the cache"};
}

static bool planned_fold_beats_table(const struct scatter_facts *facts) {
    int64_t elements = facts->scatter->update_count * facts->scatter->row_length;
    bool is_known = facts->findings.statistics.known ||
                    meeting_place_of(facts->scatter).elements <= facts->traits->table_elements;
    return facts->repeated && is_known && elements > TOO_FEW_TO_FOLD &&
           elements <= 1 << SECTION_BITS && pick_route(facts).strategy == STRATEGY_TABLE;
}

/* NULL if atomics serve better. */
static const char *reason_to_sort(const struct scatter_facts *facts) {
    if (facts->scatter->op == SCATTER_SET)
        return claiming_pays(facts) ? NULL
                                    : "the updates reach only a small part of the target, all of "
                                      "which claiming would visit";
    if (facts->reproducible)
        return "reproducible needs a fixed order";
    if (!has_atomics(facts))
        return "the chip has no native atomic for this op and dtype";
    if (planned_fold_beats_table(facts))
        return "the indices crowd together and have come before, so their order is worth keeping";
    if (sorting_rows_pays(facts))
        return "the rows are long and many, so sorting their few keys costs less than atomics";
    return NULL;
}

static struct choice pick_for_atomics(const struct scatter_facts *facts) {
    static const enum strategy claiming[] = {[STRATEGY_ATOMIC] = STRATEGY_CLAIM,
                                             [STRATEGY_TABLE] = STRATEGY_CLAIM_TABLE,
                                             [STRATEGY_GROUPED] = STRATEGY_CLAIM_GROUPED};
    const char *reason = reason_to_sort(facts);
    if (reason)
        return (struct choice){STRATEGY_SORTED, reason};
    struct choice choice = pick_route(facts);
    if (facts->scatter->op == SCATTER_SET)
        choice.strategy = claiming[choice.strategy];
    return choice;
}

static struct choice pick_for_owned_ranges(const struct scatter_facts *facts) {
    const struct scatter *scatter = facts->scatter;
    bool many_duplicates = scatter->key_count <= scatter->update_count / SPARSEST_PASS;
    bool may_claim = is_valid(STRATEGY_CLAIM, facts);
    if (may_claim && facts->repeated && scatter->key_count <= scatter->update_count)
        return (struct choice){
            STRATEGY_CLAIM,
            "the indices have come before, so each element's last update is worth keeping"};
    if (may_claim && many_duplicates)
        return (struct choice){STRATEGY_CLAIM,
                               "each element takes many updates, and only its last matters"};
    if (is_valid(STRATEGY_TABLE, facts) && many_duplicates &&
        scatter->update_count > FEW_FOR_COPIES)
        return (struct choice){
            STRATEGY_TABLE,
            "each element takes many updates, so each thread joins them in its own copy first"};
    return (struct choice){STRATEGY_OWNED,
                           "each thread can update its own part of the target, with no atomics"};
}

struct choice strategy_pick(const struct scatter_facts *facts) {
    if (scatter_rounds_once(facts->scatter))
        return (struct choice){STRATEGY_SORTED,
                               "half precision is rounded once, and sorting so few updates costs "
                               "less than a copy of the target in single precision"};
    if (is_valid(facts->forced, facts))
        return (struct choice){facts->forced, "the setting `strategy` forces it"};
    return facts->traits->owns_ranges ? pick_for_owned_ranges(facts) : pick_for_atomics(facts);
}

bool strategy_only_pulls(const struct scatter_facts *facts) {
    if (!facts->findings.winners)
        return false;
    enum strategy strategy = strategy_pick(facts).strategy;
    return strategy >= STRATEGY_CLAIM && strategy <= STRATEGY_CLAIM_GROUPED;
}

enum strategy strategy_pick_lean(const struct scatter_facts *facts) {
    if (facts->traits->owns_ranges)
        return STRATEGY_OWNED;
    return is_valid(STRATEGY_TABLE, facts) ? STRATEGY_TABLE : STRATEGY_SORTED;
}

bool strategy_wants_sample(const struct scatter_facts *facts) {
    const struct scatter *scatter = facts->scatter;
    struct meeting_place place = meeting_place_of(scatter);
    if (facts->traits->owns_ranges || facts->findings.statistics.known ||
        is_valid(facts->forced, facts) || scatter_rounds_once(scatter) ||
        has_few_updates(scatter) || place.elements <= facts->traits->table_elements)
        return false;
    bool is_large = scatter->update_count * place.row_length >= SAMPLED_ELEMENTS ||
                    (scatter->update_count >= MANY_UPDATES && misses_cache(facts, place));
    if (claiming_pays(facts))
        return is_large && !facts->findings.winners;
    if (!is_valid(STRATEGY_ATOMIC, facts))
        return false;
    /* The plan keeps the sample, so indices that come again repay it at any size. */
    return facts->repeated ? !sorting_rows_pays(facts) : is_large;
}

static bool is_long_list(const struct scatter_facts *facts) {
    return !facts->traits->owns_ranges && facts->scatter->row_length == 1 &&
           facts->scatter->update_count >= MANY_UPDATES;
}

bool subtotals_beat_check(const struct scatter_facts *facts) {
    const struct scatter *scatter = facts->scatter;
    return is_long_list(facts) && scatter->op == SCATTER_ADD &&
           scatter->key_count <= scatter->update_count / SPARSEST_PASS;
}

bool listing_keys_pays(const struct scatter_facts *facts) {
    const struct scatter *scatter = facts->scatter;
    int64_t read_bytes = 0;
    for (int i = 0; i < scatter->keys.access_count; i++) {
        const struct access *access = &scatter->keys.accesses[i];
        read_bytes +=
            lesser((int64_t)access->buffer->bytes, scatter->update_count * access_bytes(access));
    }
    return facts->repeated && is_long_list(facts) && scatter->key_count <= INT32_MAX &&
           read_bytes >= 2 * scatter->update_count * (int64_t)sizeof(int32_t);
}

/* A fold reads single values in no order, and so wastes most of each line that it fetches, unless
 * the cache holds all those of their section. But each section needs a copy of the target. */
int section_bits_for(const struct scatter_facts *facts) {
    const struct scatter *scatter = facts->scatter;
    bool gains = scatter->op != SCATTER_SET && scatter->row_length == 1 &&
                 scatter->update_count > 2 << SECTION_BITS &&
                 scatter->key_count <= (1 << SECTION_BITS) / UPDATES_OF_A_SUBTOTAL;
    return gains && !facts->traits->owns_ranges && !scatter_rounds_once(scatter) ? SECTION_BITS : 0;
}
