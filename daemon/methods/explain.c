/* The method `explain`. It goes through the other method's request in rounds, each with its own
 * locks, and compiles only once it has given those up. */
#include "daemon/methods/explain.h"
#include "daemon/exec/scope.h"
#include "kernels/runtime/phases.h"
#include "kernels/runtime/planner.h"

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

static bool compile_kernels(struct request *request, struct error *error) {
    return explanation_inspect(&explaining_of(request)->explanation,
                               field_flag(request->fields, FIELD_ASSEMBLY, false), error);
}

static bool await_compiler(struct request *request, struct error *error) {
    request_start_over(request);
    if (!explaining_of(request)->explanation.kernels)
        return conclude(request, error);
    return request_await_work_item(request, &devices_of(request)->compiling, compile_kernels,
                                   conclude);
}

static bool end_round(struct request *request, struct error *error) {
    struct explaining *explaining = explaining_of(request);
    struct explanation *explanation = &explaining->explanation;
    if (explaining->round == 1 || explaining->latest.nanoseconds < explanation->best.nanoseconds)
        explanation->best = explaining->latest;
    explaining->latest = (struct measurement){0};
    request->job.observer.note = NULL;
    explaining->trial.kind = TRIAL_TIMED;
    request_start_over(request);
    free(request->host_memory);
    request->host_memory = NULL;
    if (!explanation->is_timed)
        return await_compiler(request, error);
    if (explaining->round++ == TIMED_ROUNDS)
        return copy_speed_await(request, await_compiler, error);
    return explaining->method->handler(request, error);
}

static bool end_timed_round(struct request *request, struct error *error) {
    return scope_check_outcome(request, error) && end_round(request, error);
}

/* Before its last phase, a task writes only scratch. So those run even without `time`. */
static bool describe_phase(struct request *request, struct error *error) {
    struct task *task = &request->job.task;
    if (!scope_check_outcome(request, error) || !task_plan(task, error) ||
        !explanation_add_steps(&explaining_of(request)->explanation, task->steps, error))
        return false;
    task->uploaded_bytes =
        task->first == task->bound ? task->uploaded_bytes : 0; /* the queue has counted them */
    return task->later ? request_submit_task(request, describe_phase, error)
                       : end_round(request, error);
}

static bool look_at_device(struct request *request, struct error *error) {
    struct explaining *explaining = explaining_of(request);
    struct explanation *explanation = &explaining->explanation;
    const struct task *task = &request->job.task;
    const struct device *device = task->engine->device;
    explanation->is_partial = task->downloaded_bytes > 0 &&
                              (explaining->method->handler != handle_fetch || !request->answer);
    if (explanation->chip)
        return true;
    explaining->device = device->name;
    if (!*device->architecture)
        return true;
    explanation->inspector =
        devices_inspector(devices_of(request), text_of(device->architecture), error);
    explanation->chip =
        explanation->inspector ? explanation->inspector->model_device(device, error) : NULL;
    return explanation->chip != NULL;
}

static void note_span(void *measurement, const struct span *span) {
    measurement_add(measurement, span->name, (int64_t)(span->end - span->start));
}

static bool try_task(struct request *request, struct error *error) {
    struct explaining *explaining = explaining_of(request);
    request->on_shortage = NULL;
    if (explaining->round > 0) {
        request->job.observer = (struct observer){note_span, &explaining->latest};
        return request_submit_task(request, end_timed_round, error);
    }
    if (!look_at_device(request, error))
        return false;
    if (!scope_is_small_scatter(request))
        return describe_phase(request, error);
    return explanation_add_batch(&explaining->explanation,
                                 planner_scatter(request->job.task.planners), error) &&
           end_round(request, error);
}

static bool load_inspector(struct request *request, struct error *error) {
    struct explanation *explanation = &explaining_of(request)->explanation;
    struct text architecture = field_text(request->fields, FIELD_ARCH);
    explanation->inspector = devices_inspector(devices_of(request), architecture, error);
    explanation->chip = explanation->inspector
                            ? explanation->inspector->model_architecture(architecture, error)
                            : NULL;
    return explanation->chip != NULL;
}

static bool begin_for_arch(struct request *request, struct error *error) {
    struct explaining *explaining = explaining_of(request);
    engine_init(&explaining->arch_engine, explaining->explanation.chip, &devices_of(request)->cache,
                0, devices_engine(devices_of(request), 0)->forced_strategy);
    explaining->trial.engine = &explaining->arch_engine;
    return explaining->method->handler(request, error);
}

static void end_explaining(struct request *request, const struct error *error) {
    (void)error;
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
    const struct fields *fields = request->fields;
    const struct method *method = explained_method(fields, error);
    struct explaining *explaining =
        method ? ARENA_NEW(&request->arena, struct explaining, error) : NULL;
    if (!explaining)
        return false;
    explaining->method = method;
    explaining->trial = (struct trial_run){TRIAL_DESCRIBED, .on_task = try_task};
    explaining->explanation.arena = &request->arena;
    explaining->explanation.is_timed = field_flag(fields, FIELD_TIME, false);
    request->trial = &explaining->trial;
    request->on_end = end_explaining;
    if (!fields->of[FIELD_ARCH])
        return method->handler(request, error);
    if (explaining->explanation.is_timed)
        return FAIL(error, ERROR_INVALID, "time needs a real device, so it cannot go with arch");
    return request_await_work_item(request, &devices_of(request)->compiling, load_inspector,
                                   begin_for_arch);
}
