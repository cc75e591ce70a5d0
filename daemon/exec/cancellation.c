/* Tells requests apart by their methods and by how far they have got. */
#include "daemon/exec/cancellation.h"

#include <string.h>

#include "daemon/core/log.h"

static const char *const reasons[] = {
    [CANCELLED_BY_USER] = "",
    [CANCELLED_UNWANTED] = ", because its client has gone or cxd is stopping",
    [CANCELLED_BY_OWNER] = ", because an array's owner had waited too long to write it",
    [CANCELLED_BY_STOP] = ", because cxd is stopping",
};

bool request_is_read(const struct request *request) {
    return request->method && request->method->kind == METHOD_READS;
}

bool request_is_writing(const struct request *request) {
    return request->has_begun_writes && !request_is_read(request) &&
           (request->has_written || request->job.is_writing);
}

bool request_check_cancelled(struct request *request, struct error *error) {
    const struct error *loss = &request->session->shared->loss;
    if (request->cancellation && request_is_read(request) && loss->kind != ERROR_NONE) {
        *error = *loss;
        return false;
    }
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
             strcmp(request->method->name, "detach") != 0) /* or a buffer would stay charged */
        request->cancellation = activity->cancels_message;
    return request_check_cancelled(request, error);
}

void request_end_cancelled(const struct request *request) {
    const struct session *session = request->session;
    for (const struct lock *lock = request->lock_set.locks; lock && request_is_writing(request);
         lock = lock->next_of_owner) {
        if (lock_is_for_writing(lock) && lock->entry->array.buffer)
            entry_set_interrupted(lock->entry, true);
    }
    /* A checkpoint is not counted, since the stop itself saves all that it would. */
    if (request->cancellation != CANCELLED_BY_STOP || !request->method ||
        request->method->kind > METHOD_CHANGES)
        return;
    session->shared->cancelled_writes++;
    log_event(LOG_ERR, "write-cancelled",
              "the stop cancelled a write by uid %u: %s, message %llu of connection %lld",
              session->user->principal.id, request->method->name,
              (unsigned long long)request->envelope.number, (long long)session->number);
}
