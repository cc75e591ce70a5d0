/* Batches small scatters, and answers them when their batch has run. */
#include "daemon/exec/batching.h"

#include <utlist.h>

#include "daemon/exec/calls.h"
#include "daemon/exec/durability.h"
#include "daemon/exec/scope.h"
#include "daemon/exec/session.h"
#include "daemon/exec/trace.h"
#include "daemon/sched/quick.h"
#include "kernels/backends/cpu/batch/small_scatter.h"

enum { MAX_REPEATED_NAMES = 32, MAX_REPEATED_VARIABLES = 64 };

struct batched_request {
    struct session *session;
    struct entry *target;
    struct envelope envelope;
    uint64_t start;
};

struct device_batches {
    struct shared_state *shared;
    int device;
    int counts[BATCH_BUFFERS];
    struct batched_request requests[BATCH_BUFFERS][BATCH_REQUESTS];
};

void pack_scatter_result(msgpack_packer *packer, enum strategy strategy, bool planned) {
    msgpack_pack_map(packer, 2);
    pack_string_field(packer, "strategy",
                      strategy == STRATEGY_AUTO ? "none" : strategy_names[strategy]);
    pack_bool_field(packer, "planned", planned);
}

static void answer_batched(const struct request *request, msgpack_packer *packer) {
    (void)request;
    pack_scatter_result(packer, STRATEGY_BATCH, false);
}

/* Returns the sessions that were answered. No session may go on yet: it would add to this batch. */
static struct session *answer_requests(struct device_batches *batches, int buffer,
                                       const struct error *error) {
    struct session *answered = NULL;
    const struct batched_request *requests = batches->requests[buffer];
    for (const struct batched_request *request = requests;
         request < requests + batches->counts[buffer]; request++) {
        struct session *session = request->session;
        if (!error || error->kind != ERROR_DEVICE)
            entry_finish_write(request->target);
        session_answer(session, request->envelope, answer_batched, NULL, error);
        if (request->start)
            trace_request(session, "scatter", request->start,
                          &(struct lock){.entry = request->target}, error);
        request->target->batched--;
        session->batched--;
        if (!session->was_answered)
            LL_PREPEND2(answered, session, next_answered);
        session->was_answered = true;
    }
    batches->counts[buffer] = 0;
    return answered;
}

static void on_batch(void *context, int buffer, const struct error *error) {
    struct device_batches *batches = context;
    struct session *answered = answer_requests(batches, buffer, error);
    if (error)
        shared_note_error(batches->shared, batches->device, error);
    requests_resume_parked(batches->shared);
    for (; answered; answered = answered->next_answered) {
        answered->was_answered = false;
        answered->on_idle(answered);
    }
}

static bool open_batches(struct shared_state *shared, int device, struct error *error) {
    struct queue *queue = shared->store.devices->queues[device];
    if (queue->batch_context)
        return true;
    queue->workspace = queue->workspace ? queue->workspace : small_workspace_new();
    struct device_batches *batches =
        or_no_memory(queue->workspace ? calloc(1, sizeof *batches) : NULL, error);
    if (!batches)
        return false;
    batches->shared = shared;
    batches->device = device;
    queue->on_batch = on_batch;
    queue->batch_context = batches;
    return true;
}

bool batching_is_crowded(const struct session *session) {
    const struct queue *queue = session_queue(session, session->batch_device);
    return session->batched > 0 && !batch_has_room(&queue->batches[queue->filling], SMALL_ELEMENTS);
}

/* Only the batches of one device end in order, as a session's replies must. */
static bool has_room(const struct session *session, int device, const struct step *scatter) {
    struct queue *queue = session_queue(session, device);
    return batch_has_room(&queue->batches[queue->filling], scatter->count * scatter->row_length) &&
           !session->streamed && (!session->batched || session->batch_device == device);
}

static int target_name(const struct executable *executable) {
    return executable->steps->target->access.buffer->slot;
}

static bool add(struct session *session, struct entry *target, uint64_t start,
                const struct bindings *bindings, const struct source *source,
                const struct operand *operands, struct bounds_error *bounds_error) {
    struct queue *queue = session_queue(session, target->device);
    struct device_batches *batches = queue->batch_context;
    int buffer = queue->filling;
    if (!small_scatter_add(queue->workspace, bindings, source, operands, &queue->batches[buffer],
                           bounds_error))
        return false;
    entry_begin_write(target);
    queue_launch_batch(queue);
    plans_forget(&queue->engine.plans, target->array.buffer);
    batches->requests[buffer][batches->counts[buffer]++] =
        (struct batched_request){session, target, session->envelope, start};
    target->batched++;
    session->batched++;
    session->batch_device = target->device;
    return true;
}

/* Only the target is looked at again, so no other array may have had a say in a shape. */
static void keep_executable(const struct request *request, const struct entry *target) {
    const struct executable *executable = request->scope->bindings.executable;
    if (!request->call || request->lock_set.locks->next_of_owner ||
        request->scope->options.count_count > 0 ||
        request->source->name_count > MAX_REPEATED_NAMES ||
        executable->variables.count > MAX_REPEATED_VARIABLES)
        return;
    request->call->cached.executable = executable;
    request->call->target = target->array.description;
    request->call->device = target->device;
}

bool batching_add(struct request *request, struct error *error) {
    struct session *session = request->session;
    const struct scope *scope = request->scope;
    if (!open_batches(session->shared, request->device, error))
        return false;
    if (!has_room(session, request->device, scope->bindings.executable->steps))
        return request_park(request, batching_add);
    struct entry *target = scope->names[target_name(scope->bindings.executable)].entry;
    keep_executable(request, target);
    request->is_batched = add(session, target, request->start, &scope->bindings, scope->source,
                              scope->operands.of, &request->job.task.bounds_error);
    request->job.task.refused = !request->is_batched;
    return scope_check_outcome(request, error);
}

static bool is_ready(const struct entry *target, const struct session *session,
                     const struct call *call) {
    return entry_array(target) && !target->locks && target->device == call->device &&
           description_equal(&target->array.description, &call->target) &&
           target->array.description.eps == call->target.eps &&
           entry_allows(target, &session->credentials, ACCESS_WRITE) &&
           durability_is_marked(target);
}

/* Whatever goes wrong here, a request meets it again and explains it. */
bool batching_repeat(struct session *session, const struct call *call) {
    const struct executable *executable = call->cached.executable;
    const struct source *source = call->cached.source;
    if (!executable || session->activity.cancels_message ||
        session->shared->loss.kind != ERROR_NONE ||
        !has_room(session, call->device, executable->steps))
        return false;
    struct operand operands[MAX_REPEATED_NAMES];
    struct buffer *slots[MAX_REPEATED_NAMES];
    struct scalar values[1 + MAX_REPEATED_VARIABLES];
    struct error ignored;
    int name = target_name(executable);
    const struct argument *alias = NULL;
    memset(operands, 0, (size_t)source->name_count * sizeof *operands);
    for (const struct argument *argument = call->arguments;
         argument < call->arguments + call->argument_count; argument++) {
        alias = argument->number == name ? argument : alias;
        if (!argument_bind(argument, session, operands, &ignored))
            return false;
    }
    struct reference reference = argument_reference(alias, session, source->names[name].text);
    struct entry *target = names_find(reference.names, reference.name);
    if (!target || !is_ready(target, session, call) ||
        !cache_reuse(session_cache(session), &call->cached, operands, values))
        return false;
    operands[name].buffer = target->array.buffer;
    return add(session, target, trace_now(session->shared),
               &(struct bindings){executable, values, slots}, source, operands,
               &(struct bounds_error){0});
}
