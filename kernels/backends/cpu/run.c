/* Estimates steps, takes the memory that their teams need, and dispatches them. */
#include "kernels/backends/cpu/run.h"

#include <stdlib.h>
#include <uv.h>

#include "kernels/backends/cpu/steps.h"
#include "proto/integers.h"

/* Costs are rough nanoseconds on one core. A thread must have more to do than it takes to wake. */
#define QUICK_COST 40e3
#define COST_PER_THREAD 100e3

/* A step that is ready to run. */
struct prepared {
    struct routine routines[ROLE_COUNT]; /* those of roles that the step lacks have no program */
    int team_size;
};

static bool is_copy(const struct step *step) {
    return step->kind == STEP_ZERO || step_is_transfer(step);
}

/* A program, and at how many elements a step evaluates it. */
struct use {
    const struct program *program;
    double elements;
};

static int64_t updates_met(const struct step *step) {
    switch (step->kind) {
    case STEP_SORT:
    case STEP_FOLD:
        return step->count;
    case STEP_PULL:
        return lesser(step->scatter->update_count, step->scatter->key_count);
    default:
        return step->scatter->update_count;
    }
}

static bool has_map(const struct step *step) {
    return step->kind == STEP_MAP || step->kind == STEP_REDUCE || step->kind == STEP_SCAN ||
           step->kind == STEP_SEARCH;
}

static struct use map_use(const struct step *step, enum role role) {
    double rows = (double)step->count, all = rows * (double)greater(1, step->map.row_length);
    if (role == ROLE_VALUES)
        return (struct use){step->map.value, all};
    return (struct use){&step->map.target->position, step->kind == STEP_REDUCE ? rows : all};
}

static struct use step_use(const struct step *step, enum role role) {
    struct use none = {NULL, 0};
    double count = (double)step->count;
    if (is_copy(step) || step->kind == STEP_SIGNAL || step->kind == STEP_BATCH ||
        step->kind == STEP_TRANSFORM)
        return none;
    if (step->kind == STEP_CHECK)
        return role == ROLE_KEYS ? (struct use){step->checked, count} : none;
    if (has_map(step))
        return role == ROLE_KEYS ? none : map_use(step, role);

    const struct scatter *scatter = step->scatter;
    count = (double)updates_met(step);
    bool reads_keys = step->kind != STEP_PULL && step->kind != STEP_FOLD;
    if (role == ROLE_KEYS)
        return reads_keys ? (struct use){&scatter->keys, count} : none;
    if (reads_keys && step->kind != STEP_ACCUMULATE)
        return none;
    return (struct use){role == ROLE_VALUES ? &scatter->values : &scatter->target.position,
                        count * (double)scatter->row_length};
}

static double instruction_cost(const struct instruction *instruction) {
    if (instruction->opcode != OP_FUNCTION)
        return 0.5;
    bool is_simple = instruction->detail == FUNCTION_ADD ||
                     instruction->detail == FUNCTION_SUBTRACT ||
                     instruction->detail == FUNCTION_MULTIPLY;
    return is_simple ? 0.5 : 8;
}

static double use_cost(struct use use) {
    double cost = 0;
    for (int i = 0; use.program && i < use.program->instruction_count; i++)
        cost += instruction_cost(&use.program->instructions[i]);
    /* Starting an instruction is like a few dozen more elements. */
    return cost * (use.elements + 32);
}

static double cost_beyond_programs(const struct step *step) {
    if (is_copy(step))
        return (double)step->copy.bytes / 8;
    if (step->kind == STEP_BATCH)
        return (double)step->count * 15;
    if (step->kind == STEP_REDUCE || step->kind == STEP_SCAN)
        return (double)step->count * (double)step->map.row_length;
    if (step->kind == STEP_SEARCH)
        return (double)step->count * bit_length(step->map.list->length) * 4;
    if (step->kind == STEP_TRANSFORM) /* never quick, since it may wait for the planner */
        return QUICK_COST + (double)step->count * bit_length(step->count) / 2;
    if (step->kind == STEP_SORT)
        return (double)step->count * bit_length(step->scatter->key_count) / 2;
    if (step->kind == STEP_CLAIM || step->kind == STEP_PULL ||
        (step->kind == STEP_ACCUMULATE && step->route == ROUTE_TABLE))
        return (double)step->scatter->key_count / 2;
    return 0;
}

static double step_cost(const struct step *step) {
    double cost = cost_beyond_programs(step);
    for (enum role role = 0; role < ROLE_COUNT; role++)
        cost += use_cost(step_use(step, role));
    return cost;
}

bool run_is_quick(const struct step *steps) {
    double cost = 0;
    for (const struct step *step = steps; step && cost <= QUICK_COST; step = step->next)
        cost += step_cost(step);
    return cost <= QUICK_COST;
}

static int team_size(pthreadpool_t pool, const struct step *step) {
    double worth = step_cost(step) / COST_PER_THREAD;
    return (int)fmax(1, fmin(worth, (double)pthreadpool_get_threads_count(pool)));
}

size_t run_workspace_bytes(pthreadpool_t pool, const struct step *step) {
    if (step->kind == STEP_ACCUMULATE && step->route == ROUTE_TABLE)
        return table_workspace(step, team_size(pool, step));
    if (step->kind == STEP_SORT)
        return sort_workspace(step, team_size(pool, step));
    if (step->kind == STEP_REDUCE)
        return reduce_workspace(step, team_size(pool, step));
    if (step->kind == STEP_TRANSFORM)
        return transform_workspace(step, team_size(pool, step));
    return step->kind == STEP_FOLD ? fold_workspace(step) : 0;
}

/* Returns the bytes that the step's team needs, or 0 on an error. */
static size_t prepare(pthreadpool_t pool, const struct step *step, struct prepared *prepared,
                      struct arena *arena, struct error *error) {
    prepared->team_size = team_size(pool, step);
    if (step->kind == STEP_TRANSFORM && !transform_probe(step, prepared->team_size, error))
        return 0;
    size_t bytes = sizeof(struct worker);
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        const struct program *program = step_use(step, role).program;
        if (!program)
            continue;
        if (!routine_prepare(&prepared->routines[role], program, arena, error))
            return 0;
        bytes += routine_bytes(&prepared->routines[role]);
    }
    return bytes * (size_t)prepared->team_size;
}

/* The evaluators' memory follows the workers. */
static void equip(const struct team *team, const struct prepared *prepared) {
    char *memory = (char *)(team->workers + team->size);
    for (struct worker *worker = team->workers; worker < team->workers + team->size; worker++) {
        *worker = (struct worker){.step = team->step};
        for (enum role role = 0; role < ROLE_COUNT; role++) {
            const struct routine *routine = &prepared->routines[role];
            worker->evaluators[role] = (struct evaluator){routine, memory, &worker->verdict};
            memory += routine->program ? routine_bytes(routine) : 0;
        }
    }
}

static void run_accumulate(const struct team *team) {
    (team->step->route == ROUTE_TABLE ? run_table : run_owned)(team);
}

static const struct {
    const char *name;
    void (*run)(const struct team *team);
} runners[] = {
    [STEP_ZERO] = {"zero", run_copy},          [STEP_UPLOAD] = {"upload", run_copy},
    [STEP_DOWNLOAD] = {"download", run_copy},  [STEP_SIGNAL] = {"signal", run_signal},
    [STEP_BATCH] = {"apply_batch", run_batch}, [STEP_MAP] = {"map", run_map},
    [STEP_CHECK] = {"check", run_check},       [STEP_ACCUMULATE] = {"accumulate", run_accumulate},
    [STEP_CLAIM] = {"claim", run_claim},       [STEP_PULL] = {"pull", run_pull},
    [STEP_SORT] = {"sort", run_sort},          [STEP_FOLD] = {"fold", run_fold},
    [STEP_REDUCE] = {"reduce", run_reduce},    [STEP_SCAN] = {"scan", run_scan},
    [STEP_SEARCH] = {"search", run_search},    [STEP_TRANSFORM] = {"fft", run_transform},
};

static void run_step(const struct team *team, const struct prepared *prepared, struct run *run,
                     struct timeline *timeline) {
    if (run->refused && !is_copy(team->step))
        return;
    uint64_t start = timeline ? uv_hrtime() : 0;
    equip(team, prepared);
    runners[team->step->kind].run(team);
    if (timeline)
        timeline_add(timeline,
                     (struct timing){run, runners[team->step->kind].name, start, uv_hrtime()});

    struct verdict verdict = {run->refused, run->bounds_error};
    for (int i = 0; i < team->size; i++)
        if (team->workers[i].verdict.refused)
            verdict_note(&verdict, team->workers[i].verdict.bounds_error);
    run->refused = verdict.refused;
    run->bounds_error = verdict.bounds_error;
}

static bool prepare_and_run(struct threads *threads, struct run *run, struct timeline *timeline,
                            struct arena *arena) {
    size_t count = 0;
    for (const struct step *step = run->steps; step; step = step->next)
        count++;
    struct prepared *prepared = arena_take(arena, count, sizeof *prepared, &run->error);
    if (!prepared)
        return false;

    size_t most_bytes = 0, index = 0;
    for (const struct step *step = run->steps; step; step = step->next) {
        size_t bytes = prepare(threads->pool, step, &prepared[index++], arena, &run->error);
        if (!bytes)
            return false;
        most_bytes = (size_t)greater((int64_t)most_bytes, (int64_t)bytes);
    }
    struct worker *workers = aligned_alloc(_Alignof(struct worker), most_bytes);
    if (!workers) {
        error_set_no_host_memory(&run->error);
        return false;
    }

    for (const struct step *step = run->steps; step; step = step->next, prepared++)
        run_step(&(struct team){step, threads, workers, prepared->team_size}, prepared, run,
                 timeline);
    free(workers);
    return true;
}

void run_steps(struct threads *threads, struct run *run, struct timeline *timeline) {
    struct arena arena = {0};
    run->refused = false;
    run->failed = run->steps && !prepare_and_run(threads, run, timeline, &arena);
    arena_release(&arena);
}
