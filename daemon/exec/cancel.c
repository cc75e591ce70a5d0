/* A request that waits for locks or for its device is taken out of that wait. Any other wait is
 * short, and the request ends before its next lock or task. */
#include "daemon/exec/cancel.h"

#include "daemon/exec/request.h"

bool request_cancel(struct request *request, enum cancellation why, bool force) {
    if (request->cancellation)
        return true;
    if (request_is_writing(request) && !force)
        return false;
    request->cancellation = why;
    if (request->is_queued) {
        struct queue *queue = session_queue(request->session, request->device);
        if (queue_cancel(queue, &request->job, force))
            return true;
        request->cancellation = NOT_CANCELLED;
        return false;
    }
    if (request->lock_set.waiting > 0) {
        request_start_over(request);
        request->next = request_check_cancelled;
        request_resume(request);
    }
    return true;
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
