/* Drives a request through its continuations, and releases what it held. */
#include "daemon/exec/request.h"

#include <utlist.h>

#include "daemon/exec/cancellation.h"
#include "daemon/exec/session.h"
#include "daemon/exec/trace.h"
#include "kernels/runtime/phases.h"

static const struct fields no_fields;

struct request *request_begin(struct session *session) {
    struct request *request = session->request;
    *request = (struct request){session, session->envelope, &no_fields,
                                .start = trace_now(session->shared)};
    request->arena = request->empty_arena = arena_pool_take(&session->shared->arenas);
    return request;
}

void request_release_task(struct request *request) {
    if (!request->has_task)
        return;
    task_release(&request->job.task);
    arena_pool_return(&request->session->shared->arenas, &request->task_arena,
                      request->empty_task_arena);
    request->on_shortage = NULL;
    queue_tidy(session_queue(request->session, request->device));
    request->has_task = false;
}

bool request_succeed(struct request *request, struct error *error) {
    (void)request, (void)error;
    return true;
}

static bool repeat_failure(struct request *request, struct error *error) {
    *error = request->job.run.error;
    return false;
}

void request_start_over(struct request *request) {
    for (struct buffer *local; (local = request->locals);) {
        DL_DELETE(request->locals, local);
        buffer_free(local);
    }
    request_release_task(request);
    locks_release(&request->lock_set, &request->session->shared->store);
}

bool request_park(struct request *request, continuation *next) {
    request->is_parked = true;
    DL_APPEND2(request->session->shared->parked, request, earlier, later);
    return request_await_resumption(request, next);
}

static void unpark(struct request *request) {
    request->is_parked = false;
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is in the list
    DL_DELETE2(request->session->shared->parked, request, earlier, later);
    request_resume(request);
}

/* Those that park again go behind the rest. */
void requests_resume_parked(struct shared_state *shared) {
    struct request *request;
    int count;
    DL_COUNT2(shared->parked, request, count, later);
    for (; count > 0 && shared->parked; count--)
        unpark(shared->parked);
}

bool request_drain(struct request *request, struct error *error) {
    bool waits =
        request->session->batched > 0 || (request->session->streamed && !request->may_stream);
    for (const struct lock *lock = request->lock_set.locks; lock; lock = lock->next_of_owner)
        waits |= lock->granted && lock->entry->batched > 0;
    return waits ? request_park(request, request_drain) : request->when_drained(request, error);
}

bool request_await_drained(struct request *request, continuation *next, struct error *error) {
    request->when_drained = next;
    return request_drain(request, error);
}

static void release(struct request *request) {
    struct session *session = request->session;
    request_start_over(request);
    if (request->source)
        cache_let_go(session_cache(session), request->source, NULL);
    free(request->host_memory);
    user_hold(session->user, &request->host_bytes, 0);
    arena_pool_return(&session->shared->arenas, &request->arena, request->empty_arena);
}

static void end_streamed(struct request *request) {
    struct session *session = request->session;
    DL_DELETE2(session->streamed, request, earlier, later);
    release(request);
    free(session->spare);
    session->spare = request;
    if (session->busy && session->request->is_parked)
        unpark(session->request);
    session->on_idle(session);
}

/* The answer may read the locked entries, and those who wait for them go before this session's next
 * request. */
void request_end(struct request *request, const struct error *error) {
    struct session *session = request->session;
    bool is_streamed = request->lock_set.is_streamed;
    if (error && !is_streamed &&
        (session->batched || session->streamed)) { /* earlier replies go first */
        request->job.run.error = *error;
        request->may_stream = false;
        request->when_drained = repeat_failure;
        request_park(request, request_drain);
        return;
    }
    if (error && error->kind == ERROR_ABORTED)
        request_end_cancelled(request);
    /* Nobody knows how far a device had got when it failed. */
    for (const struct lock *lock = request->lock_set.locks;
         lock && request->has_begun_writes && !(error && error->kind == ERROR_DEVICE);
         lock = lock->next_of_owner) {
        if (lock_is_for_writing(lock))
            entry_finish_write(lock->entry);
    }
    if (request->on_end)
        request->on_end(request, error);
    if (!request->is_batched) {
        session_answer(session, request->envelope, request->answer, request, error);
        if (request->start && request->method)
            trace_request(session, request->method->name, request->start, request->lock_set.locks,
                          error);
    }
    if (is_streamed) {
        end_streamed(request);
        return;
    }
    release(request);
    session_continue(session);
}

/* Without memory for another request, the session simply waits for this one. */
static void stream(struct request *request) {
    struct session *session = request->session;
    struct request *successor = session->spare ? session->spare : malloc(sizeof *successor);
    if (!successor)
        return;
    request->lock_set.is_streamed = true;
    request->on_shortage = NULL;
    request->fields = &no_fields;
    DL_APPEND2(session->streamed, request, earlier, later);
    session->request = successor;
    session->spare = NULL;
    session_continue(session);
}

void request_run(struct request *request, continuation *next) {
    struct error error;
    request->next = NULL;
    if (!next(request, &error))
        request_end(request, &error);
    else if (!request->next)
        request_end(request, NULL);
    else if (request->is_queued && request->may_stream && request->job.slot &&
             !request->job.task.adds_to_plans)
        stream(request);
}

void request_resume(struct request *request) {
    const struct error *loss = &request->session->shared->loss;
    if (loss->kind != ERROR_NONE)
        request_end(request, loss);
    else
        request_run(request, request->next);
}

void *request_new_state(struct request *request, size_t bytes, struct error *error) {
    request->state = arena_take(&request->arena, 1, bytes, error);
    return request->state;
}

void *request_host_memory(struct request *request, size_t bytes, struct error *error) {
    size_t copies = bytes <= MAX_MESSAGE_BYTES ? 2 : 1; /* the reply holds another */
    if (!user_try_to_hold(request->session->user, &request->host_bytes, copies * bytes, error))
        return NULL;
    request->host_memory = or_no_memory(malloc(bytes ? bytes : 1), error);
    return request->host_memory;
}

bool request_await_resumption(struct request *request, continuation *next) {
    request->next = next;
    return true;
}

static void run_work_item(struct work_item *work_item) {
    struct request *request = REQUEST_OF(work_item, work_item);
    request->blocking_failed = !request->blocking(request, &request->job.run.error);
}

static void on_work_item_done(struct work_item *work_item) {
    struct request *request = REQUEST_OF(work_item, work_item);
    if (request->blocking_failed)
        request->next = repeat_failure;
    request_resume(request);
}

bool request_await_work_item(struct request *request, struct work_queue *work_queue,
                             continuation *blocking, continuation *next) {
    request->blocking = blocking;
    request->work_item = (struct work_item){.run = run_work_item, .then = on_work_item_done};
    work_queue_submit(work_queue, &request->work_item);
    return request_await_resumption(request, next);
}
