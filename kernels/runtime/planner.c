/* Lowers a scatter: looks at its indices if that pays, turns the chosen strategy into steps, and
 * keeps what they found out as a plan. */
#include "kernels/compiler/passes/lower.h"
#include "kernels/compiler/passes/stages.h"
#include "proto/integers.h"

enum {
    SLICE_UPDATES = 1 << 28, /* sorted at a time; part of the reproducible order */
    MIN_SLICE_UPDATES = 1 << 10,
    MAX_SLICES = 1 << 12,
    PLANS_IN_THE_CAP = 4, /* plans take at most this fraction of a device */
};

enum phase { PHASE_NEW, PHASE_SAMPLING, PHASE_RUNNING };

struct planner {
    struct scatter scatter;
    struct scatter_facts facts;
    /* For a scatter that rounds once: its own target, for which `scatter` may have a wide copy. */
    const struct node *half_target;
    struct place half_place;
    int key_rank;
    struct findings products; /* the facts's findings, and what the steps add to them */
    int64_t (*sample)[2];
    enum phase phase;
    bool may_refuse;
};

static struct step step_of(const struct planner *planner, enum step_kind kind) {
    const struct key_statistics *statistics = &planner->facts.findings.statistics;
    return (struct step){.kind = kind,
                         .count = planner->scatter.update_count,
                         .scatter = &planner->scatter,
                         .facts = &planner->facts,
                         .busy_keys = greater(statistics->crowded_keys, statistics->distinct_keys)};
}

static bool add_check(struct task *task, const struct planner *planner, struct error *error) {
    struct step check = {.kind = STEP_CHECK,
                         .count = planner->scatter.update_count,
                         .checked = &planner->scatter.keys};
    return !planner->may_refuse || planner->facts.repeated || task_add(task, check, error);
}

static bool add_accumulation(struct task *task, struct planner *planner, enum route route,
                             struct error *error) {
    struct step step = step_of(planner, STEP_ACCUMULATE);
    step.route = route;
    bool checks_itself =
        route == ROUTE_GROUPED || (route == ROUTE_TABLE && planner->facts.traits->owns_ranges);
    return (checks_itself || add_check(task, planner, error)) && task_add(task, step, error);
}

/* The check rides on the claim, which writes only scratch. */
static bool add_claim_and_pull(struct task *task, struct planner *planner, enum route route,
                               struct error *error) {
    struct step step = step_of(planner, STEP_CLAIM);
    step.route = route;
    step.winners = planner->products.winners;
    if (!step.winners) {
        step.winners =
            task_scratch(task, (size_t)step.scatter->key_count * sizeof(uint32_t), error);
        if (!step.winners || !task_add(task, step, error))
            return false;
        planner->products.winners = step.winners;
    }
    step.kind = STEP_PULL;
    return task_add(task, step, error);
}

/* The check rides on the sort, unless there are several. */
static bool add_sort_and_fold(struct task *task, struct planner *planner, int64_t slice,
                              struct error *error) {
    int64_t updates = planner->scatter.update_count;
    struct sorting *sorting =
        planner->scatter.section_bits ? &planner->products.in_sections : &planner->products.whole;
    struct step step = step_of(planner, STEP_FOLD);
    if (sorting->keys) {
        step.sorted_keys = sorting->keys;
        step.sorted_updates = sorting->updates;
        return task_add(task, step, error);
    }
    step.sorted_keys = task_scratch(task, (size_t)slice * scatter_key_size(step.scatter), error);
    step.sorted_updates = task_scratch(task, (size_t)slice * sizeof(uint32_t), error);
    if (!step.sorted_keys || !step.sorted_updates)
        return false;
    if (slice == updates)
        *sorting = (struct sorting){step.sorted_keys, step.sorted_updates};
    else if (!add_check(task, planner, error))
        return false;
    for (; step.first < updates; step.first += slice) {
        step.count = lesser(slice, updates - step.first);
        struct step sort = step;
        sort.kind = STEP_SORT;
        if (!task_add(task, sort, error) || !task_add(task, step, error))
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

/* Room for the target in single precision, with its axes in the same order in memory. */
static const struct node *wide_room(struct task *task, const struct node *target,
                                    struct error *error) {
    int order[MAX_RANK], back[MAX_RANK];
    node_memory_order(target, order);
    struct array array = {
        .description = description_in_order(node_dtype(target), node_shape(target), order, back)};
    array.buffer = task_scratch(task, description_bytes(&array.description), error);
    return array.buffer
               ? node_transpose(task->arena, node_array(task->arena, &array, error), back, error)
               : NULL;
}

static bool add_strategy(struct task *task, struct planner *planner, enum strategy strategy,
                         int64_t slice, struct error *error) {
    task->strategy = strategy;
    planner->products = planner->facts.findings;
    const struct node *half = planner->half_target;
    if (half)
        planner->scatter.target = planner->half_place;
    if (!half || (strategy == STRATEGY_SORTED && slice == planner->scatter.update_count))
        return add_updates(task, planner, strategy, slice, error);
    const struct node *wide = wide_room(task, half, error);
    return wide &&
           place_build(task->arena, wide, planner->key_rank, &planner->scatter.target, error) &&
           lower_write(task, wide, half, error) &&
           add_updates(task, planner, strategy, slice, error) &&
           lower_write(task, half, wide, error);
}

static int64_t whole_slice(const struct planner *planner) {
    return lesser(planner->scatter.update_count, SLICE_UPDATES);
}

static bool add_best_strategy(struct task *task, struct planner *planner, struct error *error) {
    return add_strategy(task, planner, strategy_pick(&planner->facts), whole_slice(planner), error);
}

/* First the leanest strategy, then sorting in ever smaller slices. Slices would need a wide copy
 * of a target in half precision, so there the last resort is to sort all at once. */
static bool add_leaner_strategy(struct task *task, struct planner *planner, struct error *error) {
    const struct scatter_facts *facts = &planner->facts;
    int64_t slice = whole_slice(planner) >> (task->fallback - 1);
    bool changes_bits = facts->reproducible && planner->scatter.op != SCATTER_SET;
    bool too_thin = slice < greater(MIN_SLICE_UPDATES, planner->scatter.update_count / MAX_SLICES);
    if (planner->half_target) {
        slice = whole_slice(planner);
        too_thin = task->fallback > 2;
    }
    if (changes_bits || (task->fallback > 1 && too_thin))
        return FAIL(error, ERROR_NO_MEMORY, "no strategy needs less scratch");
    return add_strategy(task, planner,
                        task->fallback == 1 ? strategy_pick_lean(facts) : STRATEGY_SORTED, slice,
                        error);
}

static void recall_plan(struct task *task, struct planner *planner) {
    task->plan = plans_find(&task->engine->plans, task->account, &planner->scatter);
    task->used_plan = planner->facts.repeated = task->plan != NULL;
    if (!task->plan)
        return;
    task->plan->users++;
    task->engine->plans.hits++;
    planner->facts.findings = task->plan->findings;
}

static void keep_sorting(struct task *task, struct sorting *kept, struct sorting made) {
    if (!kept->keys)
        *kept = (struct sorting){task_keep(task, made.keys), task_keep(task, made.updates)};
}

/* Another task may have made the plan, or added to it, while this one ran. */
static void keep_plan(struct task *task, const struct planner *planner) {
    struct plans *plans = &task->engine->plans;
    struct plan *plan =
        task->plan ? task->plan : plans_find(plans, task->account, &planner->scatter);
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

static bool add_sample(struct task *task, struct planner *planner, struct error *error) {
    struct step step = step_of(planner, STEP_SAMPLE);
    planner->phase = PHASE_SAMPLING;
    planner->sample = step.sample =
        arena_take(task->arena, SAMPLE_PAIRS, sizeof *step.sample, error);
    return step.sample && task_add(task, step, error);
}

static bool plan_next_phase(struct task *task, bool has_run, struct error *error) {
    struct planner *planner = task->planner_state;
    if (planner->phase == PHASE_NEW) {
        recall_plan(task, planner);
        if (strategy_wants_sample(&planner->facts))
            return add_sample(task, planner, error);
    } else if (planner->phase == PHASE_SAMPLING && has_run) {
        planner->facts.findings.statistics = statistics_of(planner->sample);
    } else if (has_run) {
        keep_plan(task, planner);
        return true;
    }
    planner->phase = PHASE_RUNNING;
    return task->fallback ? add_leaner_strategy(task, planner, error)
                          : add_best_strategy(task, planner, error);
}

/* Updates land in no fixed order, so whatever reads the target is computed first. */
static bool build_programs(struct task *task, const struct scatter_nodes *nodes,
                           struct planner *planner, struct error *error) {
    const struct buffer *written = node_buffer(nodes->target);
    const struct node *keys = nodes->keys, *values = nodes->values;
    planner->may_refuse = nodes->may_refuse;
    if (node_reads(keys, written)) {
        keys = lower_to_temporary(task, keys, error);
        planner->may_refuse = false;
    }
    if (keys && node_reads(values, written))
        values = lower_to_temporary(task, values, error);
    struct scatter *scatter = &planner->scatter;
    int index_rank = node_shape(nodes->keys)->rank;
    return keys && values && program_build(task->arena, keys, index_rank, &scatter->keys, error) &&
           program_build(task->arena, values, index_rank, &scatter->values, error) &&
           place_build(task->arena, nodes->target, nodes->key_rank, &scatter->target, error);
}

bool lower_scatter(struct task *task, struct typing *typing, const struct scatter_nodes *nodes,
                   struct scatter_options options, struct error *error) {
    struct planner *planner = ARENA_NEW(task->arena, struct planner, error);
    if (!planner)
        return false;
    const struct shape *target = node_shape(nodes->target);
    struct scatter *scatter = &planner->scatter;
    scatter->op = nodes->op;
    scatter->update_count = shape_size(node_shape(nodes->keys));
    scatter->key_count = shape_span(target, 0, nodes->key_rank);
    scatter->row_length = shape_span(target, nodes->key_rank, target->rank);
    scatter->may_drop = nodes->may_drop;
    scatter->row_is_fastest = nodes->row_is_fastest;
    planner->facts = (struct scatter_facts){.scatter = scatter,
                                            .traits = &task->engine->device->traits,
                                            .forced = task->engine->forced_strategy,
                                            .reproducible = options.reproducible};

    if (!task_visit(task, scatter->update_count, scatter->row_length, error) ||
        !lower_pending_checks(task, typing, error))
        return false;
    if (scatter->update_count == 0 || shape_size(target) == 0)
        return !nodes->may_refuse || lower_check(task, nodes->keys, error);
    plans_forget(&task->engine->plans, node_buffer(nodes->target));
    if (!lower_stages(task, nodes->keys, error) || !lower_stages(task, nodes->values, error) ||
        !build_programs(task, nodes, planner, error))
        return false;
    scatter->section_bits = section_bits_for(&planner->facts);
    if (scatter_rounds_once(scatter)) {
        planner->half_target = nodes->target;
        planner->half_place = scatter->target;
        planner->key_rank = nodes->key_rank;
    }
    if (!options.stands_alone)
        return add_best_strategy(task, planner, error);
    task->scatter = scatter;
    task->planner = plan_next_phase;
    task->planner_state = planner;
    return true;
}
