/* The picker's choices for a large GPU, from samples of made-up indices. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "kernels/runtime/strategy.h"

enum { UPDATES = 1 << 24 };

typedef int64_t key_function(int64_t update, int64_t key_count);

static int64_t uniform(int64_t update, int64_t key_count) {
    uint64_t bits = (uint64_t)(update + 1) * UINT64_C(0x9E3779B97F4A7C15);
    return (int64_t)(((bits ^ bits >> 31) * UINT64_C(0xBF58476D1CE4E5B9) >> 16) %
                     (uint64_t)key_count);
}

static int64_t ascending(int64_t update, int64_t key_count) {
    return update * key_count / UPDATES;
}

/* Its period divides the sample's spacing. */
static int64_t every_16th_on_one_key(int64_t update, int64_t key_count) {
    return update % 16 == 5 ? 7 : uniform(update, key_count);
}

static int64_t in_runs(int64_t update, int64_t key_count) {
    return uniform(update / 16, key_count);
}

static int64_t all_on_one_key(int64_t update, int64_t key_count) {
    (void)update;
    return key_count / 2;
}

static int64_t few_far_apart(int64_t update, int64_t key_count) {
    return uniform(update, 1024) * (key_count / 1024);
}

static struct scatter scatter_of(enum scatter_op op, int64_t key_count, int64_t row_length) {
    return (struct scatter){.op = op,
                            .target.access.dtype = DTYPE_COMPLEX128,
                            .update_count = UPDATES / row_length,
                            .key_count = key_count,
                            .row_length = row_length,
                            .row_is_fastest = row_length > 1};
}

static const struct device_traits card = {.atomic_dtypes[SCATTER_ADD] = 1U << DTYPE_COMPLEX128,
                                          .table_elements = 2048,
                                          .cache_bytes = 50 << 20};

static const char *pick_in_use(struct scatter scatter, key_function *key_of, bool repeated) {
    struct scatter_facts facts = {.scatter = &scatter, .traits = &card, .repeated = repeated};
    if (strategy_wants_sample(&facts)) {
        int64_t sample[SAMPLE_PAIRS][2];
        for (int pair = 0; pair < SAMPLE_PAIRS; pair++) {
            int64_t update = sample_position(pair, scatter.update_count);
            assert_in_range(update, 0, scatter.update_count - 2);
            sample[pair][0] = key_of(update, scatter.key_count);
            sample[pair][1] = key_of(update + 1, scatter.key_count);
        }
        facts.findings.statistics = statistics_of(sample);
    }
    return strategy_names[strategy_pick(&facts).strategy];
}

static const char *pick(struct scatter scatter, key_function *key_of) {
    return pick_in_use(scatter, key_of, false);
}

static void follows_contention_and_locality(void **state) {
    (void)state;
    const struct {
        int64_t key_count;
        key_function *key_of;
        const char *add, *set;
    } cases[] = {
        {1 << 24, uniform, "grouped", "claim-grouped"},
        {1 << 16, uniform, "atomic", "claim"},
        {256, uniform, "table", "claim-table"},
        {1 << 24, ascending, "atomic", "claim"},
        {1 << 24, every_16th_on_one_key, "table", "claim-table"},
        {1 << 24, few_far_apart, "table", "claim-table"},
        {1 << 24, all_on_one_key, "table", "claim"},
        {1 << 30, uniform, "atomic", "sorted"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_string_equal(pick(scatter_of(SCATTER_ADD, cases[i].key_count, 1), cases[i].key_of),
                            cases[i].add);
        assert_string_equal(pick(scatter_of(SCATTER_SET, cases[i].key_count, 1), cases[i].key_of),
                            cases[i].set);
    }
}

static void sorts_long_rows_of_a_large_target(void **state) {
    (void)state;
    assert_string_equal(pick(scatter_of(SCATTER_ADD, 1 << 16, 256), uniform), "sorted");
    assert_string_equal(pick(scatter_of(SCATTER_ADD, 8, 256), uniform), "table");
    assert_string_equal(pick(scatter_of(SCATTER_ADD, 1 << 16, 8), uniform), "sorted");
    assert_string_equal(pick(scatter_of(SCATTER_ADD, 1 << 16, 8), every_16th_on_one_key), "table");
    assert_string_equal(pick(scatter_of(SCATTER_ADD, 1 << 16, 256), in_runs), "table");
    assert_string_equal(pick_in_use(scatter_of(SCATTER_ADD, 1 << 16, 256), in_runs, true),
                        "sorted");
}

static void spends_more_on_indices_that_come_again(void **state) {
    (void)state;
    struct scatter add = scatter_of(SCATTER_ADD, 1 << 16, 1);
    struct scatter set = scatter_of(SCATTER_SET, 1 << 21, 1);
    add.update_count = set.update_count = 1 << 16;
    assert_string_equal(pick(add, uniform), "table");
    assert_string_equal(pick_in_use(add, uniform, true), "atomic");
    assert_string_equal(pick(set, uniform), "claim-table");
    assert_string_equal(pick_in_use(set, uniform, true), "sorted");
}

static void sorts_where_there_is_no_atomic_or_order_matters(void **state) {
    (void)state;
    assert_string_equal(pick(scatter_of(SCATTER_MUL, 256, 1), uniform), "sorted");
    struct scatter add = scatter_of(SCATTER_ADD, 256, 1);
    struct scatter_facts reproducible = {
        .scatter = &add, .traits = &card, .forced = STRATEGY_TABLE, .reproducible = true};
    assert_int_equal(strategy_pick(&reproducible).strategy, STRATEGY_SORTED);
    struct scatter_facts without_atomics = {
        .scatter = &add, .traits = &(struct device_traits){.cache_bytes = card.cache_bytes}};
    assert_int_equal(strategy_pick(&without_atomics).strategy, STRATEGY_SORTED);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(follows_contention_and_locality),
        cmocka_unit_test(sorts_long_rows_of_a_large_target),
        cmocka_unit_test(spends_more_on_indices_that_come_again),
        cmocka_unit_test(sorts_where_there_is_no_atomic_or_order_matters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
