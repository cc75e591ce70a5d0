/* Drives a request through its continuations, and releases what it held. */
#include "daemon/exec/request.h"

#include <utlist.h>

#include "daemon/exec/cancel.h"
#include "daemon/exec/durability.h"
#include "daemon/exec/naming.h"
#include "daemon/exec/session.h"
#include "daemon/store/leases.h"
#include "kernels/runtime/phases.h"

static struct queue *task_queue(const struct request *request) {
    return request->session->shared->store.devices->queues[request->device];
}

static void release_task(struct request *request) {
    if (!request->has_task)
        return;
    task_release(&request->job.task);
    request->on_shortage = NULL;
    queue_tidy(task_queue(request));
    request->has_task = false;
}

static bool repeat_failure(struct request *request, struct error *error) {
    *error = request->job.run.error;
    return false;
}

static void for_each_target(const struct request *request, void (*apply)(struct entry *entry)) {
    for (const struct lock *lock = request->lock_set.locks; lock; lock = lock->next_of_owner) {
        if (lock_is_for_writing(lock))
            apply(lock->entry);
    }
}

void request_start_over(struct request *request) {
    for (struct buffer *local; (local = request->locals);) {
        DL_DELETE(request->locals, local);
        buffer_free(local);
    }
    release_task(request);
    locks_release(&request->lock_set, &request->session->shared->store);
}

/* The answer may read the locked entries, and those who wait for them go before this session's
 * next request. */
static void finish(struct request *request, const struct error *error) {
    struct session *session = request->session;
    if (error && session->batched) { /* the riders' replies go first */
        request->job.run.error = *error;
        batching_await_drained(request, repeat_failure, NULL);
        return;
    }
    if (error && error->kind == ERROR_ABORTED)
        request_end_cancelled(request);
    /* Nobody knows how far a device had got when it failed. */
    if (request->has_begun_writes && !(error && error->kind == ERROR_DEVICE))
        for_each_target(request, entry_finish_write);
    if (request->on_end)
        request->on_end(request, error);
    if (!request->has_boarded) {
        session_answer(session, session->envelope, request->answer, error);
        trace_request(request, error);
    }
    request_start_over(request);
    if (request->source)
        cache_let_go(&session->shared->store.devices->cache, request->source, NULL);
    free(request->host_memory);
    user_hold(session->user, &request->host_bytes, 0);
    arena_release(&request->arena);
    session_continue(session);
}

static void run_continuation(struct request *request, continuation *next) {
    struct error error;
    request->next = NULL;
    if (!next(request, &error))
        finish(request, &error);
    else if (!request->next)
        finish(request, NULL);
}

void request_resume(struct request *request) {
    const struct error *loss = &request->session->shared->loss;
    if (loss->kind != ERROR_NONE)
        finish(request, loss);
    else
        run_continuation(request, request->next);
}

static void on_granted(struct lock_set *lock_set) {
    struct request *request = REQUEST_OF(lock_set, lock_set);
    struct error error;
    if (request->is_vetted || naming_check_locks(request, &error))
        request_resume(request);
    else
        finish(request, &error);
}

static bool overdraws(const struct task *task, const struct account *account) {
    size_t room = account->bytes < account->byte_limit ? account->byte_limit - account->bytes : 0;
    for (const struct buffer *buffer = task->buffers; buffer; buffer = buffer->next) {
        if (buffer->account != account || buffer->charged)
            continue;
        if (buffer->bytes > room)
            return account->byte_limit != 0;
        room -= buffer->bytes;
    }
    return false;
}

/* An account's own bounds error says what is in use, which is not for a grantee to know. */
static void hide_owners_usage(const struct request *request, struct error *error) {
    const struct user *user = request->session->user;
    for (const struct lock *lock = request->lock_set.locks; lock; lock = lock->next_of_owner) {
        const struct user *owner = lock->entry->names->owner;
        if (owner != user && lock_is_for_writing(lock) &&
            overdraws(&request->job.task, &owner->account))
            fail_for_owners_quota(lock->entry, user, error);
    }
}

static void on_job_done(struct job *job, const struct error *error) {
    struct request *request = REQUEST_OF(job, job);
    request->is_queued = false;
    bool is_torn = error && job->run.failed && job->run.has_written;
    job->is_writing |= is_torn;
    request->has_written |= job->is_writing;
    bool is_short =
        error && (error->kind == ERROR_NO_MEMORY || error->kind == ERROR_LIMIT) && !job->is_writing;
    if (!error || (is_short && request->on_shortage)) {
        run_continuation(request, error ? request->on_shortage : request->next);
        return;
    }
    shared_note_error(request->session->shared, request->device, error);
    struct error told = *error;
    if (told.kind == ERROR_ABORTED)
        request_check_cancelled(request, &told);
    if (told.kind == ERROR_LIMIT)
        hide_owners_usage(request, &told);
    if (is_torn) {
        request_end_cancelled(request);
        error_set(&told, told.kind, "%s; its targets are interrupted", told.message);
    }
    finish(request, &told);
}

void request_start(struct request *request, continuation *first) {
    request->start = trace_now(&request->session->shared->tracers);
    request->lock_set.on_granted = on_granted;
    request->job.done = on_job_done;
    run_continuation(request, first);
}

void *request_new_state(struct request *request, size_t bytes, struct error *error) {
    request->state = arena_take(&request->arena, 1, bytes, error);
    return request->state;
}

void *request_host_memory(struct request *request, size_t bytes, struct error *error) {
    size_t copies = bytes <= MAX_MESSAGE_BYTES ? 2 : 1; /* the reply holds another */
    if (!user_try_to_hold(request->session->user, &request->host_bytes, copies * bytes, error))
        return NULL;
    request->host_memory = malloc(bytes ? bytes : 1);
    if (!request->host_memory)
        error_set_no_host_memory(error);
    return request->host_memory;
}

struct entry *request_lock(struct request *request, const struct reference *reference,
                           enum access_level access, struct error *error) {
    access = request->trial ? ACCESS_READ : access;
    return reference_check(request->session, reference, access, error)
               ? locks_add(&request->lock_set, &request->arena, reference->names, reference->name,
                           access, error)
               : NULL;
}

struct entry *request_lock_field(struct request *request, enum field field,
                                 enum access_level access, struct error *error) {
    struct reference reference;
    if (!reference_read(request, field_text(&request->fields, field), &reference, error))
        return NULL;
    return request_lock(request, &reference, access, error);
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

bool request_await_locks_alone(struct request *request, continuation *next, struct error *error) {
    if (!request_check_cancelled(request, error))
        return false;
    return locks_submit(&request->lock_set) ? next(request, error)
                                            : request_await_resumption(request, next);
}

static bool await_batches(struct request *request, struct error *error) {
    return batching_await_drained(request, request->when_granted, error);
}

bool request_await_locks(struct request *request, continuation *next, struct error *error) {
    request->when_granted = next;
    return request_await_locks_alone(request, await_batches, error);
}

struct task *request_new_task(struct request *request, int device) {
    release_task(request);
    request->device = device;
    request->has_task = true;
    struct engine *imagined = request->trial ? request->trial->engine : NULL;
    task_init(&request->job.task, imagined ? imagined : queue_engine(task_queue(request)),
              &request->session->user->account, &request->arena);
    request->job.task.trial = request->trial ? request->trial->kind : TRIAL_NONE;
    return &request->job.task;
}

bool request_new_array(struct request *request, struct entry *entry,
                       const struct description *description, bool zeroed, struct array *array,
                       struct error *error) {
    if (leases_review(entry))
        return FAIL(error, ERROR_INVALID,
                    "'%s' is exported, so its storage cannot be replaced: write into it, or first "
                    "release every tensor that maps it",
                    entry_spelling(entry, request->session->user).string);
    struct task *task = &request->job.task;
    if (request->trial)
        return task_new_array(task, &task->engine->scratch, description, zeroed, array, error);
    struct pool *pool = &entry->names->owner->pools[request->device];
    return entry_reserve(entry, description_bytes(description), error) &&
           task_new_array(task, pool, description, zeroed, array, error);
}

static bool succeed(struct request *request, struct error *error) {
    (void)request, (void)error;
    return true;
}

static bool submit_task(struct request *request, struct error *error) {
    if (!request_check_cancelled(request, error))
        return false;
    if (request->effect == EFFECT_WRITES && !request->has_begun_writes) {
        for_each_target(request, entry_begin_write);
        request->has_begun_writes = true;
    }
    request->is_queued = true;
    queue_submit(task_queue(request), &request->job);
    return request_await_resumption(request, request->when_run);
}

bool request_submit_task(struct request *request, continuation *next, struct error *error) {
    request->when_run = next ? next : succeed;
    return durability_await_marks(
        request, request->effect == EFFECT_RESTORES ? STALE_NOTHING : STALE_ELEMENTS, submit_task,
        error);
}

bool request_await_task(struct request *request, continuation *next, struct error *error) {
    return request->trial ? request->trial->on_task(request, error)
                          : request_submit_task(request, next, error);
}

bool request_await_copy(struct request *request, int device, struct step copy, continuation *next,
                        struct error *error) {
    return task_add(request_new_task(request, device), copy, error) &&
           request_await_task(request, next, error);
}

void request_commit(struct request *request, struct entry *entry, const struct array *array) {
    task_keep(&request->job.task, array->buffer);
    entry_set(entry, array, request->device);
    request->has_written = true;
}
