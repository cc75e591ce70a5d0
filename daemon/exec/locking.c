/* Locks the names that a request uses, and waits for them. */
#include "daemon/exec/locking.h"

#include "daemon/exec/cancellation.h"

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
    if (!reference_read(request, field_text(request->fields, field), &reference, error))
        return NULL;
    return request_lock(request, &reference, access, error);
}

static void on_granted(struct lock_set *lock_set) {
    struct request *request = REQUEST_OF(lock_set, lock_set);
    struct error error;
    if (request->is_vetted || naming_check_locks(request, &error))
        request_resume(request);
    else
        request_end(request, &error);
}

bool request_await_locks_alone(struct request *request, continuation *next, struct error *error) {
    if (!request_check_cancelled(request, error))
        return false;
    request->lock_set.on_granted = on_granted;
    request->lock_set.session = request->session;
    return locks_submit(&request->lock_set) ? next(request, error)
                                            : request_await_resumption(request, next);
}

bool request_await_locks(struct request *request, continuation *next, struct error *error) {
    request->when_drained = next;
    return request_await_locks_alone(request, request_drain, error);
}

bool request_await_entry(struct request *request, enum field field, enum access_level access,
                         continuation *next, struct error *error) {
    request->entry = request_lock_field(request, field, access, error);
    return request->entry && request_await_locks(request, next, error);
}
