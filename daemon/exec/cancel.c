/* A request that waits for locks or for its device is taken out of that wait. Any other wait is
 * short, and the request ends before its next lock or task. */
#include "daemon/exec/cancel.h"

#include <string.h>

#include "daemon/core/log.h"
#include "daemon/exec/session.h"
#include "daemon/store/entry.h"

static const char *const reasons[] = {
    [CANCELLED_BY_USER] = "",
    [CANCELLED_UNWANTED] = ", because its client has gone or cxd is stopping",
    [CANCELLED_BY_OWNER] = ", because an array's owner had waited too long to write it",
    [CANCELLED_BY_STOP] = ", because cxd is stopping",
};

static bool has_method(const struct request *request, const char *method) {
    return request->method && strcmp(request->method, method) == 0;
}

bool request_is_read(const struct request *request) {
    return has_method(request, "fetch") || has_method(request, "explain");
}

bool request_is_writing(const struct request *request) {
    return request->has_begun_writes && !request_is_read(request) &&
           (request->has_written || request->job.is_writing);
}

bool request_check_cancelled(const struct request *request, struct error *error) {
    return !request->cancellation ||
           FAIL(error, ERROR_ABORTED, "the request was cancelled%s%s",
                reasons[request->cancellation],
                request_is_writing(request) ? "; its targets are interrupted" : "");
}

bool request_check_wanted(struct request *request, struct error *error) {
    const struct activity *activity = &request->session->activity;
    if (activity->is_unwanted && request_is_read(request))
        request->cancellation = CANCELLED_UNWANTED;
    else if (activity->cancels_message &&
             !has_method(request, "detach")) /* or a buffer would stay charged */
        request->cancellation = activity->cancels_message;
    return request_check_cancelled(request, error);
}

static bool end_cancelled(struct request *request, struct error *error) {
    return request_check_cancelled(request, error);
}

bool request_cancel(struct request *request, enum cancellation why, bool force) {
    if (request->cancellation)
        return true;
    if (request_is_writing(request) && !force)
        return false;
    request->cancellation = why;
    if (request->is_queued) {
        struct queue *queue = request->session->shared->store.devices->queues[request->device];
        if (queue_cancel(queue, &request->job, force))
            return true;
        request->cancellation = NOT_CANCELLED;
        return false;
    }
    if (request->lock_set.waiting > 0) {
        request_start_over(request);
        request->next = end_cancelled;
        request_resume(request);
    }
    return true;
}

/* The stop itself saves all that a checkpoint would. */
static bool changes_arrays(const struct request *request) {
    static const char *const methods[] = {"scatter", "eval", "put",   "alloc",
                                          "convert", "free", "share", "accept"};
    bool changes = false;
    for (size_t i = 0; i < sizeof methods / sizeof *methods; i++)
        changes |= has_method(request, methods[i]);
    return changes;
}

void request_end_cancelled(const struct request *request) {
    const struct session *session = request->session;
    for (const struct lock *lock = request->lock_set.locks; lock && request_is_writing(request);
         lock = lock->next_of_owner) {
        if (lock_is_for_writing(lock) && lock->entry->array.buffer)
            entry_set_interrupted(lock->entry, true);
    }
    if (request->cancellation != CANCELLED_BY_STOP || !changes_arrays(request))
        return;
    session->shared->cancelled_writes++;
    log_event(LOG_ERR, "write-cancelled",
              "the stop cancelled a write by uid %u: %s, message %llu of connection %lld",
              session->user->principal.id, request->method,
              (unsigned long long)session->envelope.number, (long long)session->number);
}

/* A checkpoint that has all of its locks takes only as long as the disk does. */
static bool is_spared(const struct request *reader) {
    return reader->is_vetted &&
           (reader->lock_set.waiting == 0 || reader->session->credentials.is_administrator);
}

struct request *request_blocking_reader(const struct request *request) {
    const struct user *user = request->session->user;
    for (const struct lock *lock = request->lock_set.locks; lock; lock = lock->next_of_owner) {
        if (lock->granted || lock->access == ACCESS_READ || lock->entry->names->owner != user)
            continue;
        for (const struct lock *held = lock->entry->locks; held->granted; held = held->next) {
            struct request *reader = REQUEST_OF(held->owner, lock_set);
            if (held->access == ACCESS_READ && reader->session->user != user &&
                !reader->cancellation && !is_spared(reader))
                return reader;
        }
    }
    return NULL;
}
