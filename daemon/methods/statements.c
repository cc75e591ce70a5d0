/* The methods `eval` and `scatter`. A small scatter goes into a batch, and all else is a task. */
#include "daemon/exec/batching.h"
#include "daemon/exec/durability.h"
#include "daemon/exec/scope.h"
#include "daemon/methods/methods.h"

static void answer_scatter(const struct request *request, msgpack_packer *packer) {
    pack_scatter_result(packer, request->job.task.strategy, request->job.task.used_plan);
}

static continuation run_statements;

static bool bind_statements(struct request *request, struct error *error) {
    return scope_await(request, NULL, run_statements, error);
}

static bool run_statements(struct request *request, struct error *error) {
    if (!scope_compile(request, error))
        return false;
    if (!request->trial && scope_is_small_scatter(request))
        return durability_await_marks(request, STALE_ELEMENTS, batching_add, error);
    request->may_stream &= !request->scope->bindings.executable->rebindings;
    return request_await_drained(request, bind_statements, error);
}

bool handle_eval(struct request *request, struct error *error) {
    struct source_text text = {SOURCE_STATEMENTS, .text = field_text(request->fields, FIELD_TEXT)};
    return scope_open(request, text, error) &&
           request_await_locks_alone(request, run_statements, error);
}

bool handle_scatter(struct request *request, struct error *error) {
    const struct fields *fields = request->fields;
    int op;
    request->answer = answer_scatter;
    return choice_parse(field_text(fields, FIELD_OP), "op", scatter_op_names, SCATTER_OP_COUNT, &op,
                        error) &&
           scope_open(request,
                      (struct source_text){SOURCE_SCATTER, (enum scatter_op)op,
                                           field_text(fields, FIELD_TARGET),
                                           field_text(fields, FIELD_VALUES)},
                      error) &&
           request_await_locks_alone(request, run_statements, error);
}
