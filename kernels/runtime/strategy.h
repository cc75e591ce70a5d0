/* The ways to run a scatter, and the choice among them. */
#pragma once

#include "kernels/runtime/backend.h"
#include "kernels/runtime/plan.h"

enum strategy {
    STRATEGY_AUTO,
    STRATEGY_ATOMIC,
    STRATEGY_TABLE,
    STRATEGY_GROUPED,
    STRATEGY_OWNED,
    STRATEGY_CLAIM,
    STRATEGY_CLAIM_TABLE,
    STRATEGY_CLAIM_GROUPED,
    STRATEGY_SORTED,
    STRATEGY_BATCH, /* not picked here: see kernels/backends/cpu/batch */
    STRATEGY_COUNT,
};

extern const char *const strategy_names[STRATEGY_COUNT];

/* Whether the device runs the strategy for any scatter at all. */
bool strategy_exists(enum strategy strategy, const struct device_traits *traits);

/* All that the choice depends on. */
struct scatter_facts {
    const struct scatter *scatter;
    const struct device_traits *traits;
    struct findings findings;
    enum strategy forced;
    bool reproducible;
    bool repeated; /* these indices were used before */
};

struct choice {
    enum strategy strategy;
    const char *reason; /* a static clause, for `explain` */
};

/* Whether a sample of the keys could change the choice, and is worth its round trip. */
bool strategy_wants_sample(const struct scatter_facts *facts);
struct choice strategy_pick(const struct scatter_facts *facts);
/* Whether all that is left of the scatter is to pull the winners that its plan has. */
bool strategy_only_pulls(const struct scatter_facts *facts);
/* The one that needs least scratch, given that STRATEGY_SORTED can work in slices. */
enum strategy strategy_pick_lean(const struct scatter_facts *facts);

/* Whether a sum into zeroed scratch, which can check the keys as it goes, costs less than a pass
 * to check them. */
bool subtotals_beat_check(const struct scatter_facts *facts);
/* Whether keys that have come before are worth keeping as int32. */
bool listing_keys_pays(const struct scatter_facts *facts);

/* For the scatter's `section_bits`, whatever the strategy. It depends on op and shapes alone. */
int section_bits_for(const struct scatter_facts *facts);
