/* Finds the plan of a scatter's indices, and keeps what its steps found out as a plan. */
#include "kernels/runtime/planner.h"
#include "kernels/runtime/planner_state.h"

#include <utlist.h>

enum { PLANS_IN_THE_CAP = 4 /* plans take at most this fraction of a device */ };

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
    planner->order = step->updates.order;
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
        /* Or the estimate of its work would make a long task of it. */
        if (step->kind == STEP_SCATTER && strategy_only_pulls(&planner->facts))
            step->count = lesser(step->count, scatter->key_count);
    }
    return true;
}

bool planner_has_plan(const struct planner *planner) {
    return planner->plan != NULL;
}

const struct scatter *planner_scatter(const struct planner *planner) {
    return &planner->scatter;
}

void planners_lend_order(const struct task *task, struct gridding *gridding) {
    const struct planner *planner = task->planners;
    while (planner->order != gridding->order)
        planner = planner->next;
    gridding->sorted_keys = planner->products.whole.keys;
    gridding->sorted_points = planner->products.whole.updates;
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
    if (!findings.listed)
        findings.listed = task_keep(task, products->listed);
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
