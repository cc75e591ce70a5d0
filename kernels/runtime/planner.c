/* Looks at a scatter's indices if that pays, turns the chosen strategy into steps, and keeps what
 * they found out as a plan. */
#include "kernels/runtime/planner.h"

#include <utlist.h>

#include "kernels/math/sampling.h"
#include "proto/integers.h"

enum {
    SLICE_UPDATES = 1 << 28, /* sorted at a time; part of the reproducible order */
    MIN_SLICE_UPDATES = 1 << 10,
    MAX_SLICES = 1 << 12,
    PLANS_IN_THE_CAP = 4, /* plans take at most this fraction of a device */
};

struct planner {
    struct scatter scatter;
    struct scatter_facts facts;
    struct step bound;
    struct findings products; /* the facts' findings, and what the steps add to them */
    int64_t (*sample)[2];     /* that the present phase takes */
    struct plan *plan;
    bool may_refuse, may_keep;
    uint64_t version; /* of its keys, when it was bound */
    struct planner *next;
};

static uint64_t keys_version(const struct program *keys) {
    uint64_t sum = 0;
    for (int i = 0; i < keys->access_count; i++)
        sum += keys->accesses[i].buffer->version;
    return sum;
}

bool planner_open(struct task *task, struct step *step, bool keys_last, struct error *error) {
    struct planner *planner = step->planner = ARENA_NEW(task->arena, struct planner, error);
    if (!planner)
        return false;
    LL_PREPEND(task->planners, planner);
    struct scatter *scatter = &planner->scatter;
    planner->bound = *step;
    scatter->keys = *step->keys;
    scatter->update_count = step->count;
    scatter->key_count = step->updates.key_count;
    if (step->kind == STEP_SCATTER) {
        *scatter = (struct scatter){step->updates.op,
                                    *step->keys,
                                    *step->values,
                                    *step->target,
                                    step->count,
                                    step->updates.key_count,
                                    step->row_length,
                                    .may_drop = step->updates.may_drop,
                                    .row_is_fastest = step->row_is_fastest};
        planner->may_refuse = step->updates.may_refuse;
        planner->facts = (struct scatter_facts){.scatter = scatter,
                                                .traits = &task->engine->device->traits,
                                                .forced = task->engine->forced_strategy,
                                                .reproducible = step->updates.reproducible};
        scatter->section_bits = section_bits_for(&planner->facts);
        task->has_scatter = true;
    }
    planner->may_keep = keys_last && plan_may_rest_on(step->keys);
    planner->version = keys_version(step->keys);
    planner->plan =
        planner->may_keep ? plans_find(&task->engine->plans, task->account, scatter) : NULL;
    task->adds_to_plans |= planner->may_keep && !planner->plan;
    if (planner->plan) {
        planner->plan->users++;
        task->engine->plans.hits += task->trial == TRIAL_NONE;
        planner->facts.findings = planner->plan->findings;
        planner->facts.repeated = true;
    }
    return true;
}

bool planner_has_plan(const struct planner *planner) {
    return planner->plan != NULL;
}

const struct scatter *planner_scatter(const struct planner *planner) {
    return &planner->scatter;
}

/* With the programs that its kind evaluates. */
static bool schedule(struct task *task, const struct planner *planner, struct step step,
                     struct error *error) {
    bool applies = step.kind == STEP_ACCUMULATE || step.kind == STEP_PULL || step.kind == STEP_FOLD;
    step.keys = step.kind == STEP_PULL || step.kind == STEP_FOLD ? NULL : planner->bound.keys;
    step.is_trusted = !planner->may_refuse || planner->facts.repeated;
    if (applies) {
        step.values = planner->bound.values;
        step.target = planner->bound.target;
        step.row_length = planner->bound.row_length;
        step.writes_in_place = planner->bound.writes_in_place;
    }
    struct step *kept = ARENA_COPY(task->arena, &step, 1, error);
    if (kept)
        task_schedule(task, kept);
    return kept != NULL;
}

static struct step step_of(const struct planner *planner, enum step_kind kind) {
    const struct key_statistics *statistics = &planner->facts.findings.statistics;
    return (struct step){.kind = kind,
                         .count = planner->scatter.update_count,
                         .scatter = &planner->scatter,
                         .facts = &planner->facts,
                         .busy_keys = greater(statistics->crowded_keys, statistics->distinct_keys)};
}

static bool add_check(struct task *task, const struct planner *planner, struct error *error) {
    struct step check = {.kind = STEP_CHECK, .count = planner->scatter.update_count};
    return !planner->may_refuse || planner->facts.repeated || schedule(task, planner, check, error);
}

static bool add_accumulation(struct task *task, struct planner *planner, enum route route,
                             struct error *error) {
    struct step step = step_of(planner, STEP_ACCUMULATE);
    step.route = route;
    bool checks_itself =
        route == ROUTE_GROUPED || (route == ROUTE_TABLE && planner->facts.traits->owns_ranges);
    return (checks_itself || add_check(task, planner, error)) &&
           schedule(task, planner, step, error);
}

/* The claim, which writes only scratch, also checks the keys. */
static bool add_claim_and_pull(struct task *task, struct planner *planner, enum route route,
                               struct error *error) {
    struct step step = step_of(planner, STEP_CLAIM);
    step.route = route;
    step.winners = planner->products.winners;
    if (!step.winners) {
        step.winners =
            task_scratch(task, (size_t)step.scatter->key_count * sizeof(uint32_t), error);
        if (!step.winners || !schedule(task, planner, step, error))
            return false;
        planner->products.winners = step.winners;
        task->adds_to_plans |= step.winners->is_for_plan = planner->may_keep;
    }
    step.kind = STEP_PULL;
    return schedule(task, planner, step, error);
}

/* The sort also checks the keys, unless there are several. */
static bool add_sort_and_fold(struct task *task, struct planner *planner, int64_t slice,
                              struct error *error) {
    int64_t updates = planner->scatter.update_count;
    struct sorting *sorting =
        planner->scatter.section_bits ? &planner->products.in_sections : &planner->products.whole;
    struct step step = step_of(planner, STEP_FOLD);
    if (sorting->keys) {
        step.sorted_keys = sorting->keys;
        step.sorted_updates = sorting->updates;
        return schedule(task, planner, step, error);
    }
    step.sorted_keys = task_scratch(task, (size_t)slice * scatter_key_size(step.scatter), error);
    step.sorted_updates = task_scratch(task, (size_t)slice * sizeof(uint32_t), error);
    if (!step.sorted_keys || !step.sorted_updates)
        return false;
    task->adds_to_plans |= step.sorted_keys->is_for_plan = step.sorted_updates->is_for_plan =
        planner->may_keep;
    if (slice == updates)
        *sorting = (struct sorting){step.sorted_keys, step.sorted_updates};
    else if (!add_check(task, planner, error))
        return false;
    for (; step.first < updates; step.first += slice) {
        step.count = lesser(slice, updates - step.first);
        struct step sort = step;
        sort.kind = STEP_SORT;
        if (!schedule(task, planner, sort, error) || !schedule(task, planner, step, error))
            return false;
    }
    return true;
}

static bool add_updates(struct task *task, struct planner *planner, enum strategy strategy,
                        int64_t slice, struct error *error) {
    switch (strategy) {
    case STRATEGY_ATOMIC:
        return add_accumulation(task, planner, ROUTE_ATOMIC, error);
    case STRATEGY_TABLE:
        return add_accumulation(task, planner, ROUTE_TABLE, error);
    case STRATEGY_GROUPED:
        return add_accumulation(task, planner, ROUTE_GROUPED, error);
    case STRATEGY_OWNED:
        return add_accumulation(task, planner, ROUTE_OWNED, error);
    case STRATEGY_CLAIM:
        return add_claim_and_pull(
            task, planner, planner->facts.traits->owns_ranges ? ROUTE_OWNED : ROUTE_ATOMIC, error);
    case STRATEGY_CLAIM_TABLE:
        return add_claim_and_pull(task, planner, ROUTE_TABLE, error);
    case STRATEGY_CLAIM_GROUPED:
        return add_claim_and_pull(task, planner, ROUTE_GROUPED, error);
    default:
        return add_sort_and_fold(task, planner, slice, error);
    }
}

/* Short of memory, it takes the leanest strategy, and then sorts in ever smaller slices. */
static bool add_strategy(struct task *task, struct planner *planner, struct error *error) {
    const struct scatter_facts *facts = &planner->facts;
    const struct scatter *scatter = &planner->scatter;
    int64_t slice = scatter_rounds_once(scatter) ? scatter->update_count
                                                 : lesser(scatter->update_count, SLICE_UPDATES);
    bool is_fixed =
        scatter_rounds_once(scatter) || (facts->reproducible && scatter->op != SCATTER_SET);
    int fallback = is_fixed ? 0 : task->fallback;
    bool is_thinner =
        fallback > 1 &&
        slice >> (fallback - 1) >= greater(MIN_SLICE_UPDATES, scatter->update_count / MAX_SLICES);
    task->is_leaner |= fallback == 1 || is_thinner;
    task->strategy = is_thinner ? STRATEGY_SORTED
                     : fallback ? strategy_pick_lean(facts)
                                : strategy_pick(facts);
    task->used_plan = facts->repeated;
    return add_updates(task, planner, task->strategy, is_thinner ? slice >> (fallback - 1) : slice,
                       error);
}

static bool add_order(struct task *task, struct planner *planner, struct error *error) {
    struct sorting *sorting = &planner->products.whole;
    struct step sort = step_of(planner, STEP_SORT);
    if (sorting->keys)
        return true;
    sorting->keys = sort.sorted_keys =
        task_scratch(task, (size_t)sort.count * sizeof(uint32_t), error);
    sorting->updates = sort.sorted_updates =
        task_scratch(task, (size_t)sort.count * sizeof(uint32_t), error);
    return sorting->keys && sorting->updates && schedule(task, planner, sort, error);
}

void planners_lend_order(const struct task *task, struct gridding *gridding) {
    const struct planner *planner = task->planners;
    while (planner->bound.updates.order != gridding->order)
        planner = planner->next;
    gridding->sorted_keys = planner->products.whole.keys;
    gridding->sorted_points = planner->products.whole.updates;
}

/* A sample that comes too late to end the phase still serves the next request, through the plan. */
bool planner_schedule(struct task *task, struct step *step, struct error *error) {
    struct planner *planner = step->planner;
    struct step sample = step_of(planner, STEP_SAMPLE);
    planner->products = planner->facts.findings;
    if (step->kind == STEP_BIN)
        return add_order(task, planner, error);
    planner->sample = NULL;
    if (!task->takes_sample && strategy_wants_sample(&planner->facts) &&
        (!task->writes_in_place || planner->may_keep)) {
        planner->sample = sample.sample =
            arena_take(task->arena, SAMPLE_PAIRS, sizeof *sample.sample, error);
        if (!sample.sample || !schedule(task, planner, sample, error))
            return false;
        task->takes_sample = task->engine->device->backend != NULL; /* else it is only explained */
        task->adds_to_plans |= planner->may_keep;
        task->later = task->writes_in_place || !task->takes_sample ? NULL : step;
    }
    return task->later || add_strategy(task, planner, error);
}

static void keep_sorting(struct task *task, struct sorting *kept, struct sorting made) {
    if (!kept->keys)
        *kept = (struct sorting){task_keep(task, made.keys), task_keep(task, made.updates)};
}

/* Another task may have made the plan, or added to it, while this one ran. */
static void keep_plan(struct task *task, const struct planner *planner) {
    struct plans *plans = &task->engine->plans;
    struct plan *plan =
        planner->plan ? planner->plan : plans_find(plans, task->account, &planner->scatter);
    plan = plan ? plan : plans_add(plans, task->account, &planner->scatter);
    if (!plan)
        return;
    struct findings findings = plan->findings;
    const struct findings *products = &planner->products;
    if (products->statistics.known)
        findings.statistics = products->statistics;
    if (!findings.winners)
        findings.winners = task_keep(task, products->winners);
    keep_sorting(task, &findings.whole, products->whole);
    keep_sorting(task, &findings.in_sections, products->in_sections);
    plans_record(plans, plan, &findings, task->engine->memory.cap / PLANS_IN_THE_CAP);
}

void planners_conclude(struct task *task) {
    for (struct planner *planner = task->planners; planner; planner = planner->next) {
        if (planner->sample)
            planner->products.statistics = planner->facts.findings.statistics =
                statistics_of(planner->sample);
        planner->sample = NULL;
        if (!task->later && task->trial == TRIAL_NONE && planner->may_keep &&
            planner->version == keys_version(&planner->scatter.keys))
            keep_plan(task, planner);
    }
}

void planners_release(struct task *task) {
    for (; task->planners; task->planners = task->planners->next) {
        if (task->planners->plan)
            plan_let_go(task->planners->plan);
    }
}
