/* The method `eval`: runs statements, and gives names the new storage that they need. */
#include <utlist.h>

#include "daemon/exec/replays.h"
#include "daemon/exec/scope.h"
#include "daemon/methods/methods.h"
#include "kernels/compiler/passes/lower.h"

/* New storage that a name gets if its statement succeeds. */
struct rebinding {
    struct entry *entry;
    struct array array;
    int statement;
    struct rebinding *prev, *next;
};

/* The shapes that nonzero gives depend on data. So a text runs as one task up to such a statement,
 * and that task ends by counting. The next one starts with the statement itself. */
struct eval_state {
    struct scope scope;
    struct parsed text;
    struct rebinding *rebindings; /* in the order of the statements */
    int next;                     /* the first statement that is not lowered */
    bool is_counted;              /* it has its count */
    int64_t visited;              /* by the tasks that have run */
};

static bool fail_in_statement(const struct eval_state *state, int statement, struct error *error) {
    if (state->text.count > 1)
        error_set(error, error->kind, "statement %d: %s", statement + 1, error->message);
    return false;
}

/* Leaves the entry with storage, its own or a draft, of the value's dtype and shape. */
static bool make_room(struct eval_state *state, struct entry *entry, const struct node *value,
                      struct error *error) {
    struct request *request = state->scope.request;
    const struct array *present = entry_array(entry);
    struct description wanted =
        entry_storage_for(entry, node_stored_dtype(value), node_shape(value));
    if (present && description_equal(&present->description, &wanted))
        return true;
    struct rebinding *rebinding = ARENA_NEW(&request->arena, struct rebinding, error);
    if (!rebinding || !description_check(&wanted, error) ||
        !request_new_array(request, entry, &wanted, false, &rebinding->array, error))
        return false;
    rebinding->entry = entry;
    rebinding->statement = state->scope.typing.statement;
    DL_APPEND(state->rebindings, rebinding);
    entry->draft = &rebinding->array;
    return true;
}

/* Turns `a = e` into a write to all of a's storage. */
static bool find_storage(struct eval_state *state, struct assignment *assignment,
                         struct error *error) {
    if (!name_check(assignment->name, error))
        return false;
    struct entry *entry = scope_entry(&state->scope, assignment->name);
    if (!entry)
        return FAIL(error, ERROR_INVALID, "cannot assign to %s: it is an argument of the request",
                    quote(assignment->name).string);
    if (!make_room(state, entry, assignment->value, error))
        return false;
    assignment->target = node_array(state->scope.typing.arena, entry_array(entry), error);
    return assignment->target != NULL;
}

static bool lower_statement(struct eval_state *state, int statement, struct error *error) {
    struct scope *scope = &state->scope;
    struct assignment first;
    if (!type_statement(&scope->typing, state->text.items[statement], &first, error))
        return false;
    for (struct assignment *assignment = &first; assignment; assignment = assignment->next) {
        if ((assignment->kind == ASSIGN_NAME && !find_storage(state, assignment, error)) ||
            !scope_lower_write(scope, assignment, state->text.count == 1, error))
            return false;
    }
    task_end_statement(&scope->request->job.task);
    return true;
}

static bool lower_count(struct eval_state *state, struct error *error) {
    struct typing *typing = &state->scope.typing;
    int64_t most;
    const struct node *count = type_count(typing, state->text.items[state->next], &most, error);
    return count &&
           lower_fetch(&state->scope.request->job.task, typing, count, &typing->count, error);
}

static struct text text_of_request(const struct request *request) {
    return field_text(&request->fields, FIELD_TEXT);
}

static continuation end_eval;

static bool run_statements(struct request *request, struct error *error) {
    struct eval_state *state = request->state;
    struct task *task = scope_new_task(&state->scope, error);
    if (!task || !task_visit(task, state->visited, 1, error))
        return false;
    state->rebindings = NULL;
    bool is_first_task = !state->is_counted;
    for (; state->next < state->text.count; state->next++, state->is_counted = false) {
        bool counts = !state->is_counted && statement_needs_count(state->text.items[state->next]);
        state->scope.typing.statement = state->next;
        if (counts ? !lower_count(state, error) : !lower_statement(state, state->next, error))
            return fail_in_statement(state, state->next, error);
        if (counts)
            break;
    }
    if (is_first_task && state->next == state->text.count)
        replays_keep(&state->scope, text_of_request(request), state->text.mentions);
    return request_await_task(request, end_eval);
}

static bool end_eval(struct request *request, struct error *error) {
    struct eval_state *state = request->state;
    const struct task *task = &request->job.task;
    int succeeded = task->refused
                        ? bounds_error_to_error(&state->scope.typing, &task->bounds_error, error)
                        : state->next;
    for (struct rebinding *rebinding = state->rebindings;
         rebinding && rebinding->statement < succeeded; rebinding = rebinding->next)
        request_commit(request, rebinding->entry, &rebinding->array);
    if (task->refused)
        return fail_in_statement(state, succeeded, error);
    state->is_counted = true;
    state->visited = task->visited;
    return state->next == state->text.count || run_statements(request, error);
}

/* Lowers the whole text as if each count were the most that it can be, or else 1, and runs none. */
static bool rehearse(struct eval_state *state, bool with_most, struct error *error) {
    struct typing *typing = &state->scope.typing;
    bool lowered = scope_new_task(&state->scope, error) != NULL;
    for (int i = 0; lowered && i < state->text.count; i++) {
        typing->statement = i;
        if (statement_needs_count(state->text.items[i])) {
            lowered = type_count(typing, state->text.items[i], &typing->count, error) != NULL;
            typing->count = with_most ? typing->count : typing->count > 0;
        }
        if (!lowered || !lower_statement(state, i, error))
            lowered = fail_in_statement(state, i, error);
    }
    for (struct rebinding *rebinding = state->rebindings; rebinding; rebinding = rebinding->next)
        entry_settle(rebinding->entry);
    state->rebindings = NULL;
    return lowered;
}

/* Where statements run before a count is known, an error that is the same for a small count and a
 * large one is taken to be there for any, and refuses the text before they do. */
static bool run_eval(struct request *request, struct error *error) {
    struct eval_state *state = request->state;
    bool counts_late = false;
    for (int i = 1; i < state->text.count; i++)
        counts_late |= statement_needs_count(state->text.items[i]);
    struct error other;
    if (counts_late && !rehearse(state, false, error) && !rehearse(state, true, &other) &&
        strcmp(error->message, other.message) == 0)
        return false;
    return run_statements(request, error);
}

static bool run_replay(struct request *request, struct error *error) {
    struct eval_state *state = request->state;
    struct text text = text_of_request(request);
    if (!scope_new_task(&state->scope, error))
        return false;
    if (replays_lower(&state->scope, text))
        return request_await_task(request, end_eval);
    return parse(&request->arena, text, GRAMMAR_STATEMENTS, &state->text, error) &&
           run_eval(request, error);
}

bool handle_eval(struct request *request, struct error *error) {
    struct eval_state *state = request_new_state(request, sizeof *state, error);
    if (!state || !scope_init(&state->scope, request, error))
        return false;
    const struct mention *known = replays_mentions(&state->scope, text_of_request(request));
    if (known)
        return scope_lock(&state->scope, known, error) &&
               request_await_locks(request, run_replay, error);
    return scope_parse(&state->scope, FIELD_TEXT, GRAMMAR_STATEMENTS, &state->text, error) &&
           request_await_locks(request, run_eval, error);
}
