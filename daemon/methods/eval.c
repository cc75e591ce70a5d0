/* The method `eval`. */
#include "daemon/exec/scope.h"
#include "daemon/methods/methods.h"

static bool run_eval(struct request *request, struct error *error) {
    if (!scope_compile(request, error))
        return false;
    request->may_stream &= !request->scope->bindings.executable->rebindings;
    if (!request->may_stream && request->session->streamed)
        return request_await_drained(request, run_eval, error);
    return scope_bind(request, NULL, error) && scope_await(request, run_eval, NULL, error);
}

bool handle_eval(struct request *request, struct error *error) {
    return scope_open(request,
                      (struct source_text){SOURCE_STATEMENTS,
                                           .text = field_text(&request->fields, FIELD_TEXT)},
                      error) &&
           request_await_locks(request, run_eval, error);
}
