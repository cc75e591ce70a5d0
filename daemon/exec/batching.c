/* Batches small scatters, and answers them when their batch has run. */
#include "daemon/exec/batching.h"

#include <utlist.h>

#include "daemon/exec/session.h"
#include "daemon/exec/trace.h"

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

void batching_release(struct batching *batching) {
    free(batching->workspace);
    for (int i = 0; i < MAX_DEVICES; i++)
        free(batching->devices[i]);
}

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
            trace_batched_request(session, request->start, request->target, error);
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

bool batching_open(struct shared_state *shared, int device, struct error *error) {
    struct batching *batching = &shared->batching;
    if (!batching->workspace)
        batching->workspace = small_workspace_new();
    if (batching->workspace && !batching->devices[device])
        batching->devices[device] = calloc(1, sizeof(struct device_batches));
    struct device_batches *batches = or_no_memory(batching->devices[device], error);
    if (!batches)
        return false;
    batches->shared = shared;
    batches->device = device;
    queue_on_batch(shared->store.devices->queues[device], on_batch, batches);
    return true;
}

bool batching_is_crowded(const struct session *session) {
    int buffer;
    struct queue *const *queues = session->shared->store.devices->queues;
    return session->batched > 0 &&
           !batch_has_room(queue_filling_batch(queues[session->batch_device], &buffer),
                           SMALL_ELEMENTS);
}

enum batching_result batching_add(struct session *session, struct entry *target,
                                  const struct small_scatter *small, uint64_t start,
                                  struct bounds_error *bounds_error) {
    struct shared_state *shared = session->shared;
    struct queue *queue = shared->store.devices->queues[target->device];
    int buffer;
    struct batch *batch = queue_filling_batch(queue, &buffer);
    /* Only the batches of one device end in order, as a session's replies must. */
    if (!batch_has_room(batch, small->elements) ||
        (session->batched && session->batch_device != target->device))
        return BATCH_FULL;
    if (!small_scatter_add(small, batch, bounds_error))
        return BATCH_REFUSED;
    entry_begin_write(target);
    queue_launch_batch(queue);
    plans_forget(&queue_engine(queue)->plans, target->array.buffer);
    struct device_batches *batches = shared->batching.devices[target->device];
    batches->requests[buffer][batches->counts[buffer]++] =
        (struct batched_request){session, target, session->envelope, start};
    target->batched++;
    session->batched++;
    session->batch_device = target->device;
    return BATCHED;
}
