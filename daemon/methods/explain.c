/* The method `explain`. It goes through the other method's request in rounds, each with its own
 * locks, and compiles only once it has given those up. */
#include "daemon/methods/explain.h"

#include "daemon/exec/session.h"
#include "kernels/backends/cpu/batch/small_scatter.h"

/* The first may have to compile and to map memory. */
enum { TIMED_ROUNDS = 3 };

static struct devices *devices_of(const struct request *request) {
    return request->session->shared->store.devices;
}

static bool conclude(struct request *request, struct error *error) {
    (void)error;
    struct explaining *explaining = explaining_of(request);
    const struct device *chip = explaining->explanation.chip;
    if (chip)
        memcpy(explaining->architecture, chip->architecture, sizeof chip->architecture);
    explanation_add_notes(&explaining->explanation);
    request->answer = answer_explanation;
    return true;
}

static bool compile(struct request *request, struct error *error) {
    return explanation_inspect(&explaining_of(request)->explanation,
                               field_flag(&request->fields, FIELD_ASSEMBLY, false), error);
}

static bool await_compiler(struct request *request, struct error *error) {
    request_start_over(request);
    if (!explaining_of(request)->explanation.kernels)
        return conclude(request, error);
    return request_await_work_item(request, &devices_of(request)->compiling, compile, conclude);
}

static bool end_round(struct request *request, struct error *error) {
    struct explaining *explaining = explaining_of(request);
    struct explanation *explanation = &explaining->explanation;
    if (explaining->round == 1 || explaining->latest.nanoseconds < explanation->best.nanoseconds)
        explanation->best = explaining->latest;
    explaining->latest = (struct measurement){0};
    request->job.observer = NULL;
    dry_run_end(request);
    request_start_over(request);
    free(request->host_memory);
    request->host_memory = NULL;
    if (!explanation->is_timed)
        return await_compiler(request, error);
    if (explaining->round++ == TIMED_ROUNDS)
        return copy_speed_await(request, await_compiler, error);
    return explaining->method->handler(request, error);
}

static bool check_bounds(const struct request *request, struct error *error) {
    const struct task *task = &request->job.task;
    if (task->refused)
        bounds_error_to_error(request->dry_run->typing, &task->bounds_error, error);
    return !task->refused;
}

static bool end_timed_round(struct request *request, struct error *error) {
    return check_bounds(request, error) && end_round(request, error);
}

static bool ends_in_sample(const struct step *step) {
    while (step && step->next)
        step = step->next;
    return step && step->kind == STEP_SAMPLE;
}

/* The planner is not told of the last phase's end, so it keeps no plan. */
static bool plan(struct request *request, bool has_run, struct error *error) {
    planner_function *planner = explaining_of(request)->planner;
    struct task *task = &request->job.task;
    uint64_t hits = task->engine->plans.hits;
    bool planned = !planner || planner(task, has_run, error);
    task->engine->plans.hits = hits;
    return planned;
}

static continuation after_sample;

/* Until its sample, a scatter writes only scratch. So that phase runs even without `time`. */
static bool take_phase(struct request *request, bool has_run, struct error *error) {
    struct explaining *explaining = explaining_of(request);
    const struct task *task = &request->job.task;
    if (!plan(request, has_run, error) ||
        (request->dry_run->engine && ends_in_sample(task->steps) && !plan(request, false, error)) ||
        (explaining->round == 0 &&
         !explanation_add_steps(&explaining->explanation, task->steps, error)))
        return false;
    if (ends_in_sample(task->steps))
        return dry_run_await_task(request, after_sample, error);
    return explaining->round == 0 ? end_round(request, error)
                                  : dry_run_await_task(request, end_timed_round, error);
}

static bool after_sample(struct request *request, struct error *error) {
    request->job.task.uploaded_bytes = 0; /* the queue has counted them */
    return check_bounds(request, error) && take_phase(request, true, error);
}

static bool look_at_device(struct request *request, struct error *error) {
    struct explaining *explaining = explaining_of(request);
    struct explanation *explanation = &explaining->explanation;
    const struct task *task = &request->job.task;
    const struct device *device = task->engine->device;
    explanation->is_partial =
        task->downloaded_bytes > 0 && explaining->method->handler != handle_fetch;
    if (explanation->chip)
        return true;
    explaining->device = device->name;
    if (!*device->architecture)
        return true;
    explanation->inspector =
        devices_inspector(devices_of(request), text_of(device->architecture), error);
    explanation->chip =
        explanation->inspector ? explanation->inspector->imitate(device, error) : NULL;
    return explanation->chip != NULL;
}

static void note_span(void *measurement, const struct span *span) {
    measurement_add(measurement, span->name, (int64_t)(span->end - span->start));
}

static bool lower(struct request *request, struct error *error) {
    struct explaining *explaining = explaining_of(request);
    struct task *task = &request->job.task;
    if (!dry_run_lower(request, error))
        return false;
    explaining->planner = task->planner;
    task->planner = NULL;
    if (explaining->round > 0) {
        request->job.observer = note_span;
        request->job.observer_context = &explaining->latest;
        return take_phase(request, false, error);
    }
    if (!look_at_device(request, error))
        return false;
    if (explaining->method->handler != handle_scatter || !small_scatter_fits(task))
        return take_phase(request, false, error);
    return explanation_add_batch(&explaining->explanation, task->scatter, error) &&
           end_round(request, error);
}

static bool on_drained(struct request *request, struct error *error) {
    return explaining_of(request)->round == 0 ? lower(request, error)
                                              : dry_run_await_copies(request, lower, error);
}

static bool on_granted(struct request *request, struct error *error) {
    return batching_await_drained(request, on_drained, error);
}

static bool load_inspector(struct request *request, struct error *error) {
    struct explanation *explanation = &explaining_of(request)->explanation;
    struct text architecture = field_text(&request->fields, FIELD_ARCH);
    explanation->inspector = devices_inspector(devices_of(request), architecture, error);
    explanation->chip =
        explanation->inspector ? explanation->inspector->imagine(architecture, error) : NULL;
    return explanation->chip != NULL;
}

static bool begin_imagined(struct request *request, struct error *error) {
    struct explaining *explaining = explaining_of(request);
    engine_init(&explaining->imagined, explaining->explanation.chip, 0,
                queue_engine(devices_of(request)->queues[0])->forced_strategy);
    explaining->dry_run.engine = &explaining->imagined;
    return explaining->method->handler(request, error);
}

static void end_explaining(struct request *request, const struct error *error) {
    (void)error;
    dry_run_end(request);
    free(explaining_of(request)->explanation.chip);
}

static const struct method *explained_method(const struct fields *fields, struct error *error) {
    static const char *const names[] = {"scatter", "eval", "fetch", "convert", "put"};
    int chosen;
    if (!choice_parse(field_text(fields, FIELD_METHOD), "method to explain", names,
                      sizeof names / sizeof *names, &chosen, error))
        return NULL;
    const struct method *method = method_find(text_of(names[chosen]), error);
    field_set allowed = method->required | method->optional | WITH(METHOD) | EXPLAIN_FIELDS;
    for (int field = 0; field < FIELD_COUNT; field++) {
        if (!((fields->of[field] ? ~allowed : method->required) >> field & 1))
            continue;
        error_set(error, ERROR_INVALID, "the field '%s' is %s %s", field_names[field],
                  fields->of[field] ? "unknown to" : "missing for", method->name);
        return NULL;
    }
    return method;
}

bool handle_explain(struct request *request, struct error *error) {
    const struct fields *fields = &request->fields;
    const struct method *method = explained_method(fields, error);
    struct explaining *explaining =
        method ? ARENA_NEW(&request->arena, struct explaining, error) : NULL;
    if (!explaining)
        return false;
    explaining->method = method;
    explaining->dry_run.on_granted = on_granted;
    explaining->explanation.arena = &request->arena;
    explaining->explanation.is_timed = field_flag(fields, FIELD_TIME, false);
    request->dry_run = &explaining->dry_run;
    request->on_end = end_explaining;
    if (!fields->of[FIELD_ARCH])
        return method->handler(request, error);
    if (explaining->explanation.is_timed)
        return FAIL(error, ERROR_INVALID, "time needs a real device, so it cannot go with arch");
    return request_await_work_item(request, &devices_of(request)->compiling, load_inspector,
                                   begin_imagined);
}
