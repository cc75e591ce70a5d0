/* Sends a request's tasks to their device, without waiting for those before them where it can. */
#include "daemon/exec/tasks.h"

#include <utlist.h>

#include "daemon/exec/cancellation.h"
#include "daemon/exec/durability.h"
#include "daemon/exec/naming.h"
#include "daemon/exec/session.h"
#include "daemon/store/leases.h"

struct task *request_new_task(struct request *request, int device) {
    request_release_task(request);
    request->device = device;
    request->has_task = true;
    request->task_arena = request->empty_task_arena =
        arena_pool_take(&request->session->shared->arenas);
    struct engine *trial_engine = request->trial ? request->trial->engine : NULL;
    task_init(&request->job.task,
              trial_engine ? trial_engine : &session_queue(request->session, device)->engine,
              &request->session->user->account, &request->task_arena);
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

void request_keep(struct request *request, struct buffer *buffer) {
    task_keep(&request->job.task, buffer);
    DL_APPEND(request->locals, buffer);
}

struct buffer *request_give(struct request *request, struct buffer *buffer) {
    DL_DELETE(request->locals, buffer);
    return buffer;
}

void request_commit(struct request *request, struct entry *entry, const struct array *array) {
    task_keep(&request->job.task, array->buffer);
    entry_set(entry, array, request->device);
    request->has_written = true;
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

/* The error of a quota says what is in use, which is not for a grantee to know. */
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
    request->has_written |= job->is_writing;
    bool is_short =
        error && (error->kind == ERROR_NO_MEMORY || error->kind == ERROR_LIMIT) && !job->is_writing;
    if (!error || (is_short && request->on_shortage)) {
        request_run(request, error ? request->on_shortage : request->next);
        return;
    }
    shared_note_error(request->session->shared, request->device, error);
    struct error told = *error;
    if (told.kind == ERROR_ABORTED)
        request_check_cancelled(request, &told);
    if (told.kind == ERROR_LIMIT)
        hide_owners_usage(request, &told);
    if (job->run.failed && job->run.has_written) {
        request_end_cancelled(request);
        error_set(&told, told.kind, "%s; its targets are interrupted", told.message);
    }
    request_end(request, &told);
}

/* One that cannot follow its session's streamed requests on the device waits for them here. */
static bool submit_task(struct request *request, struct error *error) {
    struct queue *queue = session_queue(request->session, request->device);
    struct request *streamed = request->session->streamed;
    if (!request_check_cancelled(request, error))
        return false;
    if (request->effect == EFFECT_WRITES && !request->has_begun_writes) {
        for (const struct lock *lock = request->lock_set.locks; lock; lock = lock->next_of_owner) {
            if (lock_is_for_writing(lock))
                entry_begin_write(lock->entry);
        }
        request->has_begun_writes = true;
    }
    enum launch_result result =
        request->may_stream || !streamed
            ? queue_launch(queue, &request->job, streamed ? &streamed->earlier->job : NULL)
            : NOT_LAUNCHED;
    if (result != LAUNCHED && streamed) {
        request->may_stream = result == LAUNCH_LATER;
        return request_park(request, submit_task);
    }
    if (result != LAUNCHED)
        queue_submit(queue, &request->job);
    request->is_queued = true;
    return request_await_resumption(request, request->when_run);
}

bool request_submit_task(struct request *request, continuation *next, struct error *error) {
    job_reset(&request->job);
    request->job.done = on_job_done;
    request->when_run = next ? next : request_succeed;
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
