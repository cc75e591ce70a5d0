/* Turns a source's names into operands, and an executable's rebindings into changes of the store.
 */
#include "daemon/exec/scope.h"

#include "daemon/exec/calls.h"
#include "daemon/exec/durability.h"
#include "daemon/exec/locking.h"
#include "daemon/exec/tasks.h"
#include "daemon/store/entry.h"
#include "kernels/backends/cpu/batch/small_scatter.h"

static enum access_level access_for(const struct name_use *use) {
    if (use->is_deleted)
        return use->is_written ? ACCESS_OWN : ACCESS_FREE;
    return use->is_written ? ACCESS_WRITE : ACCESS_READ;
}

static struct reference reference_of(const struct scope *scope, int name) {
    return argument_reference(scope->names[name].argument, scope->request->session,
                              scope->source->names[name].text);
}

static bool open_name(struct scope *scope, int name, struct error *error) {
    const struct name_use *use = &scope->source->names[name];
    struct operand *operand = &scope->operands.of[name];
    operand->same_as = name;
    operand->is_writable = use->is_local;
    if (use->is_local || use->text.length == 0 || operand->is_argument)
        return true;
    if (use->is_written && !scope->request->call && !name_check(use->text, error))
        return false;
    struct reference reference = reference_of(scope, name);
    struct entry *entry = request_lock(scope->request, &reference, access_for(use), error);
    if (!entry)
        return false;
    struct lock *lock = entry->locks->prev;
    lock->operand = lock->operand ? lock->operand : operand;
    operand->same_as = (int)(lock->operand - scope->operands.of);
    scope->names[name].entry = entry;
    return true;
}

static void explain_unreadable(const struct operands *operands, int name, struct error *error) {
    const struct scope *scope = (const struct scope *)operands;
    const struct entry *entry = scope->names[name].entry;
    if (entry && entry->array.buffer && !entry->is_interrupted)
        entry = NULL; /* it may be freed, but not read */
    fail_to_read(entry, reference_of(scope, name).spelling, error);
}

bool scope_open(struct request *request, struct source_text text, struct error *error) {
    int bounds = BOUNDS_RAISE;
    if ((request->fields->of[FIELD_BOUNDS] &&
         !choice_parse(field_text(request->fields, FIELD_BOUNDS), "bounds", bounds_names,
                       BOUNDS_COUNT, &bounds, error)) ||
        (!request->source && !arguments_read(request, text, error)))
        return false;
    size_t count = (size_t)request->source->name_count;
    struct scope *scope = request->scope =
        arena_take(&request->arena, 1,
                   sizeof *scope + count * (sizeof *scope->names + sizeof(struct operand)), error);
    if (!scope)
        return false;
    scope->request = request;
    scope->source = request->source;
    scope->operands =
        (struct operands){(struct operand *)(scope->names + count), explain_unreadable};
    scope->options = (struct compile_options){
        .bounds = (enum bounds)bounds,
        .reproducible = field_flag(request->fields, FIELD_REPRODUCIBLE, false),
        .counts = scope->counts};
    for (size_t i = 0; i < request->argument_count; i++) {
        const struct argument *argument = &request->arguments[i];
        if (argument->kind == ARGUMENT_RESIDENT && argument->number >= 0)
            scope->names[argument->number].argument = argument;
        if (!argument_bind(argument, request->session, scope->operands.of, error))
            return false;
    }
    for (int name = 0; name < scope->source->name_count; name++) {
        if (!open_name(scope, name, error))
            return false;
    }
    if (!request->call)
        call_keep(request);
    return true;
}

static bool find_device(const struct request *request, int *device, struct error *error) {
    const struct entry *first = NULL;
    for (int name = request->source->name_count - 1; name >= 0; name--) {
        const struct entry *entry = request->scope->names[name].entry;
        const struct name_use *use = &request->source->names[name];
        if (!entry || !entry->array.buffer || !(use->is_read || use->is_written))
            continue;
        if (!first)
            first = entry;
        if (entry->device == first->device)
            continue;
        const struct devices *devices = request->session->shared->store.devices;
        const char *here = devices_name(devices, first->device);
        struct spelling staying = entry_spelling(first, request->session->user);
        struct spelling moving = entry_spelling(entry, request->session->user);
        return FAIL(error, ERROR_INVALID,
                    "'%s' is on %s and '%s' on %s: move one, as in `cxctl convert %s --device %s`",
                    staying.string, here, moving.string, devices_name(devices, entry->device),
                    moving.string, here);
    }
    *device = first ? first->device : 0;
    return true;
}

static bool check_assumed(const struct argument *argument, const struct description *description,
                          struct error *error) {
    char type[sizeof(struct shape_text) + MAX_NAME_LENGTH];
    stpcpy(stpcpy(stpcpy(type, ":"), dtype_names[description->dtype]),
           shape_format(&description->shape).string);
    return text_is(argument->assumed, type) ||
           FAIL(error, ERROR_INVALID, "%s has been replaced: it is now %s",
                quote(argument->resident.spelling).string, type + 1);
}

bool scope_compile(struct request *request, struct error *error) {
    struct scope *scope = request->scope;
    const struct credentials *caller = &request->session->credentials;
    int device;
    for (int name = 0; name < scope->source->name_count; name++) {
        struct entry *entry = scope->names[name].entry;
        struct operand *operand = &scope->operands.of[name];
        if (!entry)
            continue;
        operand->buffer = entry->array.buffer;
        operand->description = entry_is_taken(entry) ? &entry->array.description : NULL;
        operand->is_readable = entry_array(entry) && entry_allows(entry, caller, ACCESS_READ);
        operand->is_writable = request->trial || entry_allows(entry, caller, ACCESS_WRITE);
        operand->is_exposed = operand->buffer && operand->buffer->exposed;
        const struct argument *argument = scope->names[name].argument;
        if (operand->is_readable && argument && argument->assumed.length &&
            scope->options.first_statement == 0 &&
            !check_assumed(argument, &entry->array.description, error))
            return false;
    }
    return find_device(request, &device, error) &&
           task_compile(request_new_task(request, device), scope->source, &scope->operands,
                        scope->options, &scope->bindings, error);
}

bool scope_is_small_scatter(const struct request *request) {
    const struct scope *scope = request->scope;
    return scope && scope->source->text.form == SOURCE_SCATTER &&
           !request->job.task.engine->device->traits.forces_strategy &&
           is_small_scatter(scope->bindings.executable, scope->source, scope->operands.of);
}

static bool make_arrays(struct request *request, struct error *error) {
    struct scope *scope = request->scope;
    struct task *task = &request->job.task;
    for (const struct rebinding *rebinding = scope->bindings.executable->rebindings; rebinding;
         rebinding = rebinding->next) {
        if (!rebinding->array.buffer)
            continue;
        struct entry *entry = scope->names[rebinding->name].entry;
        struct array array;
        if (entry ? !request_new_array(request, entry, &rebinding->array.description, false, &array,
                                       error)
                  : !task_new_array(task, &task->engine->scratch, &rebinding->array.description,
                                    false, &array, error))
            return fail_in_statement(scope->source, rebinding->statement, error);
        scope->bindings.slots[rebinding->array.buffer->slot] = array.buffer;
        if (!entry)
            scope->names[rebinding->name].next_description =
                ARENA_COPY(&request->arena, &array.description, 1, error);
        if (!entry && !scope->names[rebinding->name].next_description)
            return false;
    }
    return true;
}

static int64_t *next_count(struct scope *scope) {
    return &scope->counts[scope->bindings.executable->end == scope->options.first_statement
                              ? scope->options.count_count
                              : 0];
}

/* Returns the number of the statement. */
static int explain_bounds_error(const struct request *request, struct error *error) {
    const struct scope *scope = request->scope;
    int statement = executable_explain_bounds_error(scope->bindings.executable,
                                                    &request->job.task.bounds_error, error);
    fail_in_statement(scope->source, statement, error);
    return statement;
}

bool scope_check_outcome(struct request *request, struct error *error) {
    if (request->job.task.refused)
        explain_bounds_error(request, error);
    return !request->job.task.refused;
}

/* What a later executable is to find under a name, and is not in the store. */
static void carry(struct scope *scope, const struct rebinding *rebinding) {
    struct request *request = scope->request;
    struct operand *operand = &scope->operands.of[rebinding->name];
    operand->is_number = rebinding->is_number;
    operand->number = rebinding->number.variable
                          ? scope->bindings.values[rebinding->number.variable]
                          : rebinding->number;
    operand->number.variable = 0;
    if (scope->names[rebinding->name].entry)
        return;
    if (operand->buffer)
        engine_release(request->job.task.engine, request_give(request, operand->buffer));
    operand->buffer =
        rebinding->array.buffer ? scope->bindings.slots[rebinding->array.buffer->slot] : NULL;
    operand->description = operand->buffer ? scope->names[rebinding->name].next_description : NULL;
    operand->is_readable = operand->buffer;
    if (operand->buffer)
        request_keep(request, operand->buffer);
}

static continuation rebind;

static bool end_deletion(struct request *request, struct error *error) {
    struct scope *scope = request->scope;
    entry_clear(scope->names[scope->rebinding->name].entry);
    request->has_written = true;
    scope->rebinding = scope->rebinding->next;
    return rebind(request, error);
}

static bool rebind(struct request *request, struct error *error) {
    struct scope *scope = request->scope;
    const struct executable *executable = scope->bindings.executable;
    int refused = request->job.task.refused ? explain_bounds_error(request, error) : INT_MAX;
    for (const struct rebinding *rebinding;
         (rebinding = scope->rebinding) && rebinding->statement < refused;
         scope->rebinding = rebinding->next) {
        struct entry *entry = scope->names[rebinding->name].entry;
        if (rebinding->sets_eps) {
            entry_set_eps(entry, rebinding->array.description.eps);
        } else if (!entry || rebinding->is_number) {
            carry(scope, rebinding);
        } else if (rebinding->array.buffer) {
            if (!entry_reserve(entry, 0, error))
                return false; /* a deletion has ended the reservation */
            request_commit(request, entry,
                           &(struct array){rebinding->array.description,
                                           scope->bindings.slots[rebinding->array.buffer->slot]});
        } else if (entry->is_durable) {
            return durability_await_removal(request, entry, end_deletion);
        } else {
            entry_clear(entry);
            request->has_written = true;
        }
    }
    if (request->job.task.refused)
        return false;
    if (!executable->needs_count)
        return true;
    scope->options.count_count = (int)(next_count(scope) - scope->counts) + 1;
    scope->options.first_statement = executable->end;
    scope->options.visited += executable->visited;
    return scope->again(request, error);
}

static bool end_task(struct request *request, struct error *error) {
    struct scope *scope = request->scope;
    scope->rebinding = scope->bindings.executable->rebindings;
    for (int name = 0; scope->bindings.executable->needs_count && name < scope->source->name_count;
         name++)
        scope->operands.of[name].is_number &= scope->operands.of[name].is_argument;
    return rebind(request, error);
}

static bool retry_frugally(struct request *request, struct error *error) {
    request->scope->options.is_frugal = true;
    return request->scope->again(request, error);
}

bool scope_await(struct request *request, void *destination, continuation *again,
                 struct error *error) {
    struct scope *scope = request->scope;
    const struct executable *executable = scope->bindings.executable;
    scope->again = again;
    request->may_stream &= !executable->needs_count;
    request->on_shortage =
        executable->has_optional_scratch && !scope->options.is_frugal ? retry_frugally : NULL;
    return make_arrays(request, error) &&
           task_bind(&request->job.task, &scope->bindings, scope->source, scope->operands.of,
                     executable->needs_count ? next_count(scope) : destination, error) &&
           request_await_task(request, end_task, error);
}
