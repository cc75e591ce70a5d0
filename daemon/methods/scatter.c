/* The method `scatter`. A small one goes into a batch, and any other is a task of its own. */
#include "daemon/exec/batching.h"
#include "daemon/exec/durability.h"
#include "daemon/exec/scope.h"
#include "daemon/exec/shortcuts.h"
#include "daemon/methods/methods.h"

static void answer_scatter(const struct request *request, msgpack_packer *packer) {
    pack_scatter_result(packer, request->job.task.strategy, request->job.task.used_plan);
}

static continuation run_scatter;

static bool submit_scatter(struct request *request, struct error *error) {
    return scope_await(request, run_scatter, NULL, error);
}

static struct entry *written_entry(const struct request *request) {
    const struct lock *lock = request->lock_set.locks;
    while (lock->access == ACCESS_READ)
        lock = lock->next_of_owner;
    return lock->entry;
}

static bool add_to_batch(struct request *request, struct error *error) {
    struct task *task = &request->job.task;
    struct session *session = request->session;
    struct entry *target = written_entry(request);
    if (session->streamed)
        return request_park(request, add_to_batch);
    struct small_scatter *small =
        small_scatter_new(task, session->shared->batching.workspace, error);
    if (!small)
        return false;
    enum batching_result result =
        batching_add(session, target, small, request->start, &task->bounds_error);
    request->is_batched = result == BATCHED;
    task->refused = result == BATCH_REFUSED;
    /* A shortcut watches its target alone, but a shape may come from another array, or from data.
     */
    if (request->is_batched && !request->lock_set.locks->next_of_owner &&
        !request->scope->bindings.executable->depends_on_data)
        shortcuts_add(&session->shortcuts, session->frame, target, small);
    else
        small_scatter_free(small);
    return result == BATCH_FULL ? request_park(request, add_to_batch)
                                : scope_check_outcome(request, error);
}

static bool run_scatter(struct request *request, struct error *error) {
    if (!scope_compile(request, error) || !scope_bind(request, NULL, error))
        return false;
    request->answer = answer_scatter;
    if (!small_scatter_of(&request->job.task) || request->trial ||
        request->scope->bindings.executable->rebindings)
        return request_await_drained(request, submit_scatter, error);
    return batching_open(request->session->shared, request->device, error) &&
           durability_await_marks(request, STALE_ELEMENTS, add_to_batch, error);
}

bool handle_scatter(struct request *request, struct error *error) {
    const struct fields *fields = &request->fields;
    int op;
    return choice_parse(field_text(fields, FIELD_OP), "op", scatter_op_names, SCATTER_OP_COUNT, &op,
                        error) &&
           scope_open(request,
                      (struct source_text){SOURCE_SCATTER, (enum scatter_op)op,
                                           field_text(fields, FIELD_TARGET),
                                           field_text(fields, FIELD_VALUES)},
                      error) &&
           request_await_locks_alone(request, run_scatter, error);
}
