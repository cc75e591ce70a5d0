/* Boards small scatters, and answers them when their batch has run. */
#include "daemon/exec/batching.h"

#include <utlist.h>

#include "daemon/exec/durability.h"
#include "daemon/exec/session.h"

struct rider {
    struct session *session;
    struct entry *target;
    struct envelope envelope;
    uint64_t start;
};

/* The riders of one device. */
struct platform {
    struct shared_state *shared;
    int device;
    int counts[BATCH_SLOTS];
    struct rider riders[BATCH_SLOTS][BATCH_REQUESTS];
};

void batching_release(struct batching *batching) {
    free(batching->workspace);
    for (int i = 0; i < MAX_DEVICES; i++)
        free(batching->platforms[i]);
}

static bool park(struct request *request, continuation *next) {
    DL_APPEND2(request->session->shared->batching.parked, request, prev_parked, next_parked);
    return request_await_resumption(request, next);
}

static void resume_parked(struct batching *batching) {
    struct request *parked = batching->parked;
    batching->parked = NULL;
    while (parked) {
        struct request *request = parked;
        DL_DELETE2(parked, request, prev_parked, next_parked);
        request_resume(request);
    }
}

static bool check_drained(struct request *request, struct error *error) {
    bool waits = request->session->batched > 0;
    for (const struct lock *lock = request->lock_set.locks; lock; lock = lock->next_of_owner)
        waits |= lock->granted && lock->entry->batched > 0;
    return waits ? park(request, check_drained) : request->when_drained(request, error);
}

bool batching_await_drained(struct request *request, continuation *next, struct error *error) {
    request->when_drained = next;
    return check_drained(request, error);
}

void pack_scatter_result(msgpack_packer *packer, enum strategy strategy, bool planned) {
    msgpack_pack_map(packer, 2);
    pack_string_field(packer, "strategy",
                      strategy == STRATEGY_AUTO ? "none" : strategy_names[strategy]);
    pack_string(packer, "planned");
    pack_bool(packer, planned);
}

static void answer_batched(const struct request *request, msgpack_packer *packer) {
    (void)request;
    pack_scatter_result(packer, STRATEGY_BATCH, false);
}

/* Returns the sessions that were answered. No session may go on yet: it would board this slot. */
static struct session *answer_riders(struct platform *platform, int slot,
                                     const struct error *error) {
    struct session *answered = NULL;
    const struct rider *riders = platform->riders[slot];
    for (const struct rider *rider = riders; rider < riders + platform->counts[slot]; rider++) {
        struct session *session = rider->session;
        if (!error || error->kind != ERROR_DEVICE)
            entry_finish_write(rider->target);
        session_answer(session, rider->envelope, answer_batched, error);
        if (rider->start)
            trace_batched_request(session, rider->start, rider->target, error);
        rider->target->batched--;
        session->batched--;
        if (!session->was_answered)
            LL_PREPEND2(answered, session, next_answered);
        session->was_answered = true;
    }
    platform->counts[slot] = 0;
    return answered;
}

static void on_batch(void *context, int slot, const struct error *error) {
    struct platform *platform = context;
    struct session *answered = answer_riders(platform, slot, error);
    if (error)
        shared_note_error(platform->shared, platform->device, error);
    resume_parked(&platform->shared->batching);
    for (; answered; answered = answered->next_answered) {
        answered->was_answered = false;
        answered->on_idle(answered);
    }
}

static bool open_platform(struct shared_state *shared, int device, struct error *error) {
    struct batching *batching = &shared->batching;
    if (!batching->workspace)
        batching->workspace = small_workspace_new();
    if (batching->workspace && !batching->platforms[device])
        batching->platforms[device] = calloc(1, sizeof(struct platform));
    struct platform *platform = batching->platforms[device];
    if (!platform) {
        error_set_no_host_memory(error);
        return false;
    }
    platform->shared = shared;
    platform->device = device;
    queue_on_batch(shared->store.devices->queues[device], on_batch, platform);
    return true;
}

bool batching_is_crowded(const struct session *session) {
    int slot;
    struct queue *const *queues = session->shared->store.devices->queues;
    return session->batched > 0 &&
           !batch_has_room(queue_filling_batch(queues[session->batch_device], &slot),
                           SMALL_ELEMENTS);
}

enum boarding batching_board(struct session *session, struct entry *target,
                             const struct small_scatter *small, uint64_t start,
                             struct bounds_error *bounds_error) {
    struct shared_state *shared = session->shared;
    struct queue *queue = shared->store.devices->queues[target->device];
    int slot;
    struct batch *batch = queue_filling_batch(queue, &slot);
    /* Only the batches of one device end in order, as a session's replies must. */
    if (!batch_has_room(batch, small->elements) ||
        (session->batched && session->batch_device != target->device))
        return BOARDING_FULL;
    if (!small_scatter_add(small, batch, bounds_error))
        return BOARDING_REFUSED;
    entry_begin_write(target);
    queue_launch_batch(queue);
    plans_forget(&queue_engine(queue)->plans, target->array.buffer);
    struct platform *platform = shared->batching.platforms[target->device];
    platform->riders[slot][platform->counts[slot]++] =
        (struct rider){session, target, session->envelope, start};
    target->batched++;
    session->batched++;
    session->batch_device = target->device;
    return BOARDED;
}

static bool try_boarding(struct request *request, struct error *error) {
    struct task *task = &request->job.task;
    struct session *session = request->session;
    struct entry *target = request->batch_target;
    struct small_scatter *small =
        small_scatter_new(task, session->shared->batching.workspace, error);
    if (!small)
        return false;
    enum boarding boarding =
        batching_board(session, target, small, request->start, &task->bounds_error);
    request->has_boarded = boarding == BOARDED;
    task->refused = boarding == BOARDING_REFUSED;
    /* A shortcut watches its target alone, but the text may use another array's shape. */
    if (request->has_boarded && !request->lock_set.locks->next_of_owner)
        shortcuts_add(&session->shortcuts, session->frame, target, small);
    else
        small_scatter_free(small);
    if (request->has_boarded)
        return true;
    return task->refused ? request->when_refused(request, error) : park(request, try_boarding);
}

bool batching_admit(struct request *request, struct entry *target, continuation *on_bounds_error,
                    struct error *error) {
    request->batch_target = target;
    request->when_refused = on_bounds_error;
    return open_platform(request->session->shared, target->device, error) &&
           durability_await_marks(request, STALE_ELEMENTS, try_boarding, error);
}
