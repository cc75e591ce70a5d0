/* Binds the names of parsed text. */
#include "daemon/exec/scope.h"

#include "daemon/exec/dry_run.h"
#include "daemon/exec/session.h"
#include "kernels/compiler/passes/lower.h"

/* Returns false for an argument with a value of its own. */
static bool follow_argument(const struct scope *scope, const struct argument *argument,
                            struct text name, struct reference *reference) {
    if (argument && argument->kind != ARGUMENT_RESIDENT)
        return false;
    *reference = argument ? argument->resident : reference_to_own(scope->request->session, name);
    return true;
}

static struct entry *find_entry(const struct scope *scope, const struct reference *reference) {
    struct entry *entry = reference->names ? names_find(reference->names, reference->name) : NULL;
    return entry && entry_allows(entry, &scope->request->session->credentials, ACCESS_READ) ? entry
                                                                                            : NULL;
}

struct entry *scope_entry(const struct scope *scope, struct text name) {
    struct reference reference;
    if (!follow_argument(scope, arguments_find(&scope->arguments, name), name, &reference))
        return NULL;
    return find_entry(scope, &reference);
}

/* Data goes to the device when it is first used, so an unused argument costs nothing. */
static bool bind_sent(struct scope *scope, struct sent_array *sent, struct binding *binding,
                      struct error *error) {
    *binding = (struct binding){.array = &sent->array};
    if (sent->array.buffer)
        return true;
    struct description description = sent->array.description;
    return lower_argument(&scope->request->job.task, &description, sent->bytes, &sent->array,
                          error);
}

/* Steps read indices again after their check, and plans remember them. Neither is safe where a
 * client can write, so they get a copy. */
static bool bind_copy(struct scope *scope, struct binding *binding, struct error *error) {
    struct request *request = scope->request;
    const struct description *stored = &binding->array->description;
    struct description plain = {.dtype = stored->dtype, .shape = stored->shape};
    struct array *copy = ARENA_NEW(&request->arena, struct array, error);
    if (!copy || !task_temporary(&request->job.task, &plain, copy, error) ||
        !request_lower_copy(request, copy, binding->array, error))
        return false;
    binding->array = copy;
    return true;
}

static bool look_up(void *context, struct text name, struct binding *binding, struct error *error) {
    struct scope *scope = context;
    const struct argument *argument = arguments_find(&scope->arguments, name);
    struct reference reference;
    if (!follow_argument(scope, argument, name, &reference)) {
        if (argument->kind == ARGUMENT_DATA)
            return bind_sent(scope, argument->sent, binding, error);
        *binding = (struct binding){.scalar = argument->scalar};
        return true;
    }
    const struct entry *entry = find_entry(scope, &reference);
    if (!entry || !entry_array(entry))
        return fail_to_read(entry, reference.spelling, error);
    bool writable = scope->request->dry_run ||
                    entry_allows(entry, &scope->request->session->credentials, ACCESS_WRITE);
    *binding = (struct binding){.array = entry_array(entry), .writable = writable};
    return scope->typing.index_depth == 0 || !binding->array->buffer->exposed ||
           bind_copy(scope, binding, error);
}

bool scope_init(struct scope *scope, struct request *request, struct error *error) {
    int bounds = BOUNDS_RAISE;
    if (request->fields.of[FIELD_BOUNDS] &&
        !choice_parse(field_text(&request->fields, FIELD_BOUNDS), "bounds", bounds_names,
                      BOUNDS_COUNT, &bounds, error))
        return false;
    scope->request = request;
    scope->typing = (struct typing){
        .arena = &request->arena, .lookup = look_up, .scope = scope, .bounds = (enum bounds)bounds};
    if (request->dry_run)
        request->dry_run->typing = &scope->typing;
    return arguments_read(request, &scope->arguments, error);
}

bool scope_parse(struct scope *scope, enum field field, enum grammar grammar, struct parsed *parsed,
                 struct error *error) {
    struct request *request = scope->request;
    if (!parse(&request->arena, field_text(&request->fields, field), grammar, parsed, error)) {
        if (field == FIELD_TARGET || field == FIELD_VALUES) /* a scatter has two texts */
            error_set(error, error->kind, "%s: %s", field_names[field], error->message);
        return false;
    }
    return scope_lock(scope, parsed->mentions, error);
}

bool scope_lock(struct scope *scope, const struct mention *mentions, struct error *error) {
    struct request *request = scope->request;
    for (const struct mention *mention = mentions; mention; mention = mention->next) {
        struct text name = mention->name;
        struct reference reference;
        if (follow_argument(scope, arguments_find(&scope->arguments, name), name, &reference) &&
            !request_lock(request, &reference, mention->written ? ACCESS_WRITE : ACCESS_READ,
                          error))
            return false;
    }
    return true;
}

struct task *scope_new_task(struct scope *scope, struct error *error) {
    struct request *request = scope->request;
    const struct entry *first = NULL;
    for (struct lock *lock = request->lock_set.locks; lock; lock = lock->next_of_owner) {
        const struct entry *entry = lock->entry;
        if (!entry->array.buffer)
            continue;
        if (!first)
            first = entry;
        if (entry->device == first->device)
            continue;
        const struct devices *devices = request->session->shared->store.devices;
        const char *here = devices_name(devices, first->device);
        struct spelling staying = entry_spelling(first, request->session->user);
        struct spelling moving = entry_spelling(entry, request->session->user);
        error_set(error, ERROR_INVALID,
                  "'%s' is on %s and '%s' on %s: move one, as in `cxctl convert %s --device %s`",
                  staying.string, here, moving.string, devices_name(devices, entry->device),
                  moving.string, here);
        return NULL;
    }
    scope->typing.checks = NULL;
    for (size_t i = 0; i < scope->arguments.count; i++) {
        if (scope->arguments.items[i].kind == ARGUMENT_DATA)
            scope->arguments.items[i].sent->array.buffer = NULL;
    }
    return request_new_task(request, first ? first->device : 0);
}

bool scope_lower_write(struct scope *scope, const struct assignment *assignment, bool stands_alone,
                       struct error *error) {
    struct task *task = &scope->request->job.task;
    if (assignment->kind == ASSIGN_SCATTER)
        return lower_scatter(task, &scope->typing, &assignment->scatter,
                             (struct scatter_options){.stands_alone = stands_alone}, error);
    return lower_assign(task, &scope->typing, assignment->target, assignment->value, error);
}

bool scope_check_outcome(const struct scope *scope, struct error *error) {
    const struct task *task = &scope->request->job.task;
    if (task->refused)
        bounds_error_to_error(&scope->typing, &task->bounds_error, error);
    return !task->refused;
}
