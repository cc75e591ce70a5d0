/* The method `scatter`. A small one rides in a batch, and any other is a task of its own. */
#include "daemon/exec/batching.h"
#include "daemon/exec/scope.h"
#include "daemon/methods/methods.h"
#include "kernels/compiler/passes/lower.h"

struct scatter_state {
    struct scope scope;
    enum scatter_op op;
    struct parsed target, values;
};

static void answer_scatter(const struct request *request, msgpack_packer *packer) {
    pack_scatter_result(packer, request->job.task.strategy, request->job.task.used_plan);
}

static bool end_scatter(struct request *request, struct error *error) {
    struct scatter_state *state = request->state;
    request->answer = answer_scatter;
    return scope_check_outcome(&state->scope, error);
}

static bool submit_scatter(struct request *request, struct error *error) {
    (void)error;
    return request_await_task(request, end_scatter);
}

static struct entry *written_entry(const struct request *request) {
    const struct lock *lock = request->lock_set.locks;
    while (lock->access == ACCESS_READ)
        lock = lock->next_of_owner;
    return lock->entry;
}

static bool run_scatter(struct request *request, struct error *error) {
    struct scatter_state *state = request->state;
    struct typing *typing = &state->scope.typing;
    struct scatter_options options = {
        .reproducible = field_flag(&request->fields, FIELD_REPRODUCIBLE, false),
        .stands_alone = true,
    };
    struct scatter_nodes nodes;
    struct task *task = scope_new_task(&state->scope, error);
    if (!task ||
        !type_scatter(typing, state->op, state->target.items[0], state->values.items[0], &nodes,
                      error) ||
        !lower_scatter(task, typing, &nodes, options, error))
        return false;
    return small_scatter_fits(task) && !request->dry_run
               ? batching_admit(request, written_entry(request), end_scatter, error)
               : batching_await_drained(request, submit_scatter, error);
}

bool handle_scatter(struct request *request, struct error *error) {
    int op;
    struct scatter_state *state = request_new_state(request, sizeof *state, error);
    if (!state || !choice_parse(field_text(&request->fields, FIELD_OP), "op", scatter_op_names,
                                SCATTER_OP_COUNT, &op, error))
        return false;
    state->op = (enum scatter_op)op;
    return scope_init(&state->scope, request, error) &&
           scope_parse(&state->scope, FIELD_TARGET, GRAMMAR_TARGET, &state->target, error) &&
           scope_parse(&state->scope, FIELD_VALUES, GRAMMAR_EXPRESSION, &state->values, error) &&
           request_await_locks_alone(request, run_scatter, error);
}
