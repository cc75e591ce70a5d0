/* What is known of one scatter's indices while its task is under way. */
#pragma once

#include "kernels/runtime/strategy.h"

struct planner {
    struct scatter scatter;
    struct scatter_facts facts;
    int order;                /* the number of a STEP_BIN */
    struct findings products; /* the facts' findings, and what the steps add to them */
    int64_t (*sample)[2];     /* that the present phase takes */
    struct plan *plan;
    bool may_refuse, may_keep;
    uint64_t version; /* of its keys, when it was bound */
    struct planner *next;
};
