/* Tells, from a choice of strategy, which of the rules made it. */
#include "kernels/runtime/explain/reasons.h"

static const char *reason_to_sort(const struct scatter_facts *facts) {
    const struct scatter *scatter = facts->scatter;
    if (scatter->op == SCATTER_SET)
        return "the updates reach only a small part of the target, all of which claiming would "
               "visit";
    if (facts->reproducible)
        return "reproducible needs a fixed order";
    if (!(facts->traits->atomic_dtypes[scatter->op] >> access_dtype(&scatter->target.access) & 1))
        return "the chip has no native atomic for this op and dtype";
    if (planned_fold_beats_table(facts))
        return "the indices crowd together and have come before, so their order is worth keeping";
    return "the rows are long and many, so sorting their few keys costs less than atomics";
}

static const char *reason_on_cpu(enum strategy strategy, const struct scatter_facts *facts) {
    if (strategy == STRATEGY_TABLE)
        return "each element takes many updates, so each thread joins them in its own copy first";
    if (strategy != STRATEGY_CLAIM)
        return "each thread can update its own part of the target, with no atomics";
    return facts->repeated ? "the indices have come before, so each element's last update is "
                             "worth keeping"
                           : "each element takes many updates, and only its last matters";
}

const char *strategy_reason(const struct scatter_facts *facts) {
    enum strategy strategy = strategy_pick(facts);
    bool sampled = facts->findings.statistics.known;
    if (strategy == facts->forced)
        return "the setting `strategy` forces it";
    if (scatter_rounds_once(facts->scatter))
        return "half precision is rounded once, and sorting so few updates costs less than a copy "
               "of the target in single precision";
    if (facts->traits->owns_ranges)
        return reason_on_cpu(strategy, facts);
    switch (strategy) {
    case STRATEGY_ATOMIC:
    case STRATEGY_CLAIM:
        if (claims_come_in_long_runs(facts))
            return "the sampled indices come in long runs, which each warp joins";
        return sampled ? "the sampled indices seldom meet, and are in order or stay in the cache"
                       : "so few updates are quick even if all meet in one element";
    case STRATEGY_TABLE:
    case STRATEGY_CLAIM_TABLE:
        return sampled ? "the sampled indices crowd together, so each block joins its "
                         "updates first"
                       : "the indices were not sampled, and a table costs little where it does "
                         "not help";
    case STRATEGY_GROUPED:
    case STRATEGY_CLAIM_GROUPED:
        return "the sampled indices are spread over more than the cache holds, so updates are "
               "grouped by range first";
    default:
        return reason_to_sort(facts);
    }
}
