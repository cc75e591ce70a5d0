/* Looks at a scatter's indices if that pays, and turns the chosen strategy into steps. */
#include "kernels/math/sampling.h"
#include "kernels/runtime/planner.h"
#include "kernels/runtime/planner_state.h"
#include "kernels/runtime/scratch_programs.h"
#include "proto/integers.h"

enum {
    SLICE_UPDATES = 1 << 28, /* sorted at a time; part of the reproducible order */
    MIN_SLICE_UPDATES = 1 << 10,
    MAX_SLICES = 1 << 12,
};

static bool schedule_as_is(struct task *task, struct step step, struct error *error) {
    struct step *kept = ARENA_COPY(task->arena, &step, 1, error);
    if (kept)
        task_schedule(task, kept);
    return kept != NULL;
}

/* Only keys within bounds have a plan. */
static bool keys_are_trusted(const struct planner *planner) {
    return !planner->may_refuse || planner->facts.repeated;
}

/* With the programs that its kind evaluates. */
static bool schedule(struct task *task, const struct planner *planner, struct step step,
                     struct error *error) {
    const struct scatter *scatter = step.scatter;
    bool is_ordered = step.kind == STEP_FOLD || (step.kind == STEP_PULL && !step.checks_keys);
    step.keys = is_ordered ? NULL : &scatter->keys;
    step.is_trusted = keys_are_trusted(planner);
    if (step.kind == STEP_ACCUMULATE || step.kind == STEP_PULL || step.kind == STEP_FOLD) {
        step.values = &scatter->values;
        step.target = &scatter->target;
        step.row_length = scatter->row_length;
        step.writes_in_place = scatter->target.access.buffer->resident;
    }
    return schedule_as_is(task, step, error);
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
    return keys_are_trusted(planner) ||
           schedule(task, planner, step_of(planner, STEP_CHECK), error);
}

static bool add_map(struct task *task, const struct program *values, const struct place *target,
                    struct error *error) {
    return values && target &&
           schedule_as_is(task,
                          (struct step){STEP_MAP, .count = target->position.extent[0],
                                        .values = values, .target = target},
                          error);
}

/* A copy of the scatter that `step` then has for its own, or NULL. */
static struct scatter *vary(struct task *task, struct step *step, struct error *error) {
    struct scatter *scatter = ARENA_COPY(task->arena, step->scatter, 1, error);
    step->scatter = scatter;
    return scatter;
}

static bool use_listed_keys(struct task *task, struct planner *planner, struct step *step,
                            struct error *error) {
    struct buffer **listed = &planner->products.listed;
    bool is_new = !*listed;
    if (is_new)
        *listed = task_scratch(task, (size_t)step->count * sizeof(int32_t), error);
    const struct place *list =
        *listed ? place_of_buffer(task->arena, *listed, DTYPE_INT32, error) : NULL;
    const struct program *keys = program_loading(task->arena, list, error);
    struct scatter *scatter = list && keys ? vary(task, step, error) : NULL;
    if (!scatter)
        return false;
    scatter->keys = *keys;
    if (!is_new)
        return true;
    task->adds_to_plans = (*listed)->is_for_plan = true;
    return add_map(task, program_casting(task->arena, &planner->scatter.keys, DTYPE_INT32, error),
                   list, error);
}

/* Only the last step writes the target, and it is skipped after a bounds error. */
static bool add_through_subtotals(struct task *task, struct planner *planner, struct step step,
                                  struct error *error) {
    struct arena *arena = task->arena;
    int64_t count = step.scatter->key_count;
    enum dtype dtype = access_dtype(&step.scatter->target.access);
    struct buffer *buffer = task_scratch(task, (size_t)count * dtype_size(dtype), error);
    const struct place *subtotals = buffer ? place_of_buffer(arena, buffer, dtype, error) : NULL;
    const struct program *values = program_loading(arena, subtotals, error);
    struct step adding = {STEP_ACCUMULATE, .count = count, .scatter = step.scatter};
    struct scatter *into = subtotals && values ? vary(task, &step, error) : NULL;
    struct scatter *from = into ? vary(task, &adding, error) : NULL;
    if (!from)
        return false;
    into->target = *subtotals;
    from->keys = subtotals->position;
    from->values = *values;
    from->update_count = count;
    step.checks_keys = true;
    return add_map(task, program_of_zeros(arena, count, dtype, error), subtotals, error) &&
           schedule(task, planner, step, error) && schedule(task, planner, adding, error);
}

static bool add_accumulation(struct task *task, struct planner *planner, enum route route,
                             struct error *error) {
    const struct scatter_facts *facts = &planner->facts;
    struct step step = step_of(planner, STEP_ACCUMULATE);
    step.route = route;
    if (listing_keys_pays(facts) && (planner->products.listed || !task->fallback) &&
        !use_listed_keys(task, planner, &step, error))
        return false;
    if (keys_are_trusted(planner))
        return schedule(task, planner, step, error);
    step.checks_keys = facts->traits->owns_ranges
                           ? route == ROUTE_TABLE
                           : route == ROUTE_GROUPED || scatter_is_short(step.scatter);
    if (!step.checks_keys && !task->fallback && subtotals_beat_check(facts))
        return add_through_subtotals(task, planner, step, error);
    return (step.checks_keys || add_check(task, planner, error)) &&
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
        step.checks_keys =
            (route == ROUTE_ATOMIC || route == ROUTE_TABLE) && scatter_is_short(step.scatter);
        if (!step.winners || (!step.checks_keys && !schedule(task, planner, step, error)))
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
    bool is_fixed = (task->fallback && strategy_only_pulls(facts)) ||
                    scatter_rounds_once(scatter) ||
                    (facts->reproducible && scatter->op != SCATTER_SET);
    int fallback = is_fixed ? 0 : task->fallback;
    bool is_thinner =
        fallback > 1 &&
        slice >> (fallback - 1) >= greater(MIN_SLICE_UPDATES, scatter->update_count / MAX_SLICES);
    task->is_leaner |= fallback == 1 || is_thinner;
    task->strategy = is_thinner ? STRATEGY_SORTED
                     : fallback ? strategy_pick_lean(facts)
                                : strategy_pick(facts).strategy;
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
