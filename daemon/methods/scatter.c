/* The method `scatter`. A small one rides in a batch, and any other is a task of its own. */
#include "daemon/exec/batching.h"
#include "daemon/exec/scope.h"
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

static bool run_scatter(struct request *request, struct error *error) {
    if (!scope_compile(request, error) || !scope_bind(request, NULL, error))
        return false;
    request->answer = answer_scatter;
    return small_scatter_of(&request->job.task) && !request->trial
               ? batching_admit(request, written_entry(request), scope_check_outcome, error)
               : batching_await_drained(request, submit_scatter, error);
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
