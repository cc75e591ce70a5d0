/* The methods about the connection itself: sync, attach, detach and mailboxes. */
#include <unistd.h>

#include "daemon/methods/methods.h"

/* A session starts a request only when the one before it is done. */
bool handle_sync(struct request *request, struct error *error) {
    return request_succeed(request, error);
}

static bool pin(struct request *request, struct error *error) {
    (void)error;
    attachment_pin(request->state);
    return true;
}

bool handle_attach(struct request *request, struct error *error) {
    int descriptor = *request->descriptor;
    if (descriptor < 0)
        return FAIL(error, ERROR_INVALID,
                    "attach needs exactly one descriptor, in SCM_RIGHTS on its first byte; if one "
                    "was sent, the daemon has too many files open");
    *request->descriptor = -1;
    struct attachments *attachments = &request->session->attachments;
    int64_t id = field_integer(request->fields, FIELD_BUFFER, 0);
    bool attached = attachments_add(attachments, id, descriptor, error);
    if (!attached && error->kind == ERROR_LIMIT &&
        devices_drop_plans(request->session->shared->store.devices, attachments->account))
        attached = attachments_add(attachments, id, descriptor, error);
    close(descriptor);
    request->state = attached ? attachments_plan_pinning(attachments, id) : NULL;
    return request->state ? request_await_work_item(request, &attachments->pinning->work_queue, pin,
                                                    request_succeed)
                          : attached;
}

bool handle_detach(struct request *request, struct error *error) {
    return attachments_remove(&request->session->attachments,
                              field_integer(request->fields, FIELD_BUFFER, 0), error);
}

bool handle_mailboxes(struct request *request, struct error *error) {
    return attachments_add_mailboxes(&request->session->attachments, *request->descriptor, error);
}
