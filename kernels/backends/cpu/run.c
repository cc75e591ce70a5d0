/* Estimates steps, takes the memory that their teams need, and dispatches them. */
#include "kernels/backends/cpu/run.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <uv.h>

#include "kernels/backends/cpu/steps.h"
#include "kernels/compiler/ir/cost.h"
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

static bool calls_library(const struct step *step) {
    return step->kind == STEP_FOURIER || step_is_library_call(step);
}

/* A library call is never quick, since it may wait for a plan or for its library to load. */
static double step_cost(const struct step *step) {
    return step_work(step) + (calls_library(step) ? QUICK_COST : 0);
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

/* Fails if a library, which would abort the process, might not get its memory. */
static bool probe_memory(const struct step *step, int team_size, struct error *error) {
    size_t bytes = (step->kind == STEP_PRODUCT ? product_library_bytes
                                               : transform_library_bytes)(step, team_size);
    void *room = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return FAIL(error, ERROR_NO_MEMORY, "the daemon cannot get the %zu bytes that this %s take",
                    bytes, step->kind == STEP_PRODUCT ? "product's tiles" : "transform's tables");
    munmap(room, bytes);
    return true;
}

/* Returns the bytes that the step's team needs, or 0 on an error. */
static size_t prepare(pthreadpool_t pool, const struct step *step, struct prepared *prepared,
                      struct arena *arena, struct error *error) {
    prepared->team_size = team_size(pool, step);
    if (calls_library(step) && !probe_memory(step, prepared->team_size, error))
        return 0;
    size_t bytes = sizeof(struct worker);
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        const struct program *program = step_program(step, role);
        if (!program)
            continue;
        if (!routine_prepare(&prepared->routines[role], program, arena, error))
            return 0;
        bytes += routine_bytes(&prepared->routines[role]);
    }
    return bytes * (size_t)prepared->team_size;
}

/* The evaluators' memory follows the workers. */
static void equip(const struct team *team, const struct prepared *prepared, struct run *run) {
    const struct step *step = team->step;
    char *memory = (char *)(team->workers + team->size);
    double elements = (double)step->count * (double)greater(1, step->values ? step->row_length : 1);
    for (struct worker *worker = team->workers; worker < team->workers + team->size; worker++) {
        worker->step = step;
        worker->verdict = (struct verdict){0};
        worker->pacer.run = run->pause ? run : NULL;
        worker->pacer.step = step;
        worker->pacer.work = worker->pacer.blocks_left = 0;
        worker->pacer.may_escape = false;
        for (enum role role = 0; role < ROLE_COUNT; role++) {
            const struct routine *routine = &prepared->routines[role];
            bool measures = run->pause && role == (step->values ? ROLE_VALUES : ROLE_KEYS);
            worker->evaluators[role] = (struct evaluator){
                routine, memory, &worker->verdict, run->pause ? &worker->pacer : NULL,
                measures ? step_work(step) / elements : 0};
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
    size_t (*workspace_bytes)(const struct step *step, int team_size); /* NULL for none */
} runners[] = {
    [STEP_ZERO] = {"zero", run_copy, NULL},
    [STEP_UPLOAD] = {"upload", run_copy, NULL},
    [STEP_DOWNLOAD] = {"download", run_copy, NULL},
    [STEP_SIGNAL] = {"signal", run_signal, NULL},
    [STEP_BATCH] = {"apply_batch", run_batch, NULL},
    [STEP_PEER_COPY] = {"copy", run_peer_copy, NULL},
    [STEP_MAP] = {"map", run_map, NULL},
    [STEP_CHECK] = {"check", run_check, NULL},
    [STEP_ACCUMULATE] = {"accumulate", run_accumulate, table_workspace},
    [STEP_CLAIM] = {"claim", run_claim, NULL},
    [STEP_PULL] = {"pull", run_pull, NULL},
    [STEP_SORT] = {"sort", run_sort, sort_workspace},
    [STEP_FOLD] = {"fold", run_fold, fold_workspace},
    [STEP_REDUCE] = {"reduce", run_reduce, reduce_workspace},
    [STEP_SCAN] = {"scan", run_scan, NULL},
    [STEP_SPREAD] = {"spread", run_spread, gridding_workspace},
    [STEP_INTERPOLATE] = {"interpolate", run_interpolate, gridding_workspace},
    [STEP_SEARCH] = {"search", run_search, NULL},
    [STEP_COMPACT] = {"compact", run_compact, compact_workspace},
    [STEP_PRODUCT] = {"matmul", run_product, product_workspace},
    [STEP_FOURIER] = {"fft", run_transform, transform_workspace},
};

size_t run_workspace_bytes(pthreadpool_t pool, const struct step *step) {
    return runners[step->kind].workspace_bytes
               ? runners[step->kind].workspace_bytes(step, team_size(pool, step))
               : 0;
}

static void run_step(const struct team *team, const struct prepared *prepared, struct run *run) {
    if ((run->refused && !is_copy(team->step)) || (run->pause && !run->pause(run, team->step, 0)))
        return;
    struct timeline *timeline = run->timeline;
    uint64_t start = timeline ? uv_hrtime() : 0;
    equip(team, prepared, run);
    runners[team->step->kind].run(team);
    if (timeline)
        timeline_add(timeline, (struct timing){runners[team->step->kind].name, start, uv_hrtime()});

    struct verdict verdict = {run->refused, run->bounds_error};
    for (int i = 0; i < team->size; i++)
        if (team->workers[i].verdict.refused)
            verdict_note(&verdict, team->workers[i].verdict.bounds_error);
    run->refused = verdict.refused;
    run->bounds_error = verdict.bounds_error;
}

static bool prepare_and_run(struct threads *threads, struct run *run, struct arena *arena) {
    size_t count = 0;
    for (const struct step *step = run->steps; step; step = step->next)
        count++;
    struct prepared *prepared = arena_take(arena, count, sizeof *prepared, &run->error);
    if (!prepared)
        return false;

    size_t max_bytes = 0, index = 0;
    for (const struct step *step = run->steps; step; step = step->next) {
        size_t bytes = prepare(threads->pool, step, &prepared[index++], arena, &run->error);
        if (!bytes)
            return false;
        max_bytes = (size_t)greater((int64_t)max_bytes, (int64_t)bytes);
    }
    struct worker *workers =
        or_no_memory(aligned_alloc(_Alignof(struct worker), max_bytes), &run->error);
    if (!workers)
        return false;

    for (const struct step *step = run->steps; step; step = step->next, prepared++)
        run_step(&(struct team){step, threads, workers, prepared->team_size}, prepared, run);
    free(workers);
    return true;
}

void run_steps(struct threads *threads, struct run *run) {
    struct arena arena = {0};
    run->refused = false;
    /* A long run sleeps through others' turns, and must not keep the device's threads meanwhile. */
    struct threads own = {0};
    if (run->pause)
        own.pool = or_no_memory(pthreadpool_create(pthreadpool_get_threads_count(threads->pool)),
                                &run->error);
    run->failed = (run->pause && !own.pool) ||
                  (run->steps && !prepare_and_run(own.pool ? &own : threads, run, &arena));
    if (own.pool)
        pthreadpool_destroy(own.pool);
    arena_release(&arena);
}
