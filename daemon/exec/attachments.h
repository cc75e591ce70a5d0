/* The shared memory that a connection has attached: for large data, and for quick replies. */
#pragma once

#include "daemon/core/work_queue.h"
#include "daemon/sched/devices.h"
#include "proto/mailbox.h"
#include "proto/wire.h"

/* What the attachments of all connections share. The devices must stay open until the work queue
 * has drained. */
struct pinning {
    struct work_queue work_queue;
    const struct devices *devices;
    atomic_size_t bytes;
    size_t byte_limit;
};

void pinning_init(struct pinning *pinning, uv_loop_t *loop, const struct devices *devices);

/* Set the first two members, and zero the rest. */
struct attachments {
    struct pinning *pinning;
    struct account *account;
    struct attachment *by_id[MAX_ATTACHED_BUFFERS];
    struct mailboxes *mailboxes;
};

/* Maps a memfd, in place of any buffer with that id. The caller keeps the descriptor. */
bool attachments_add(struct attachments *attachments, int64_t id, int descriptor,
                     struct error *error);
bool attachments_add_mailboxes(struct attachments *attachments, int descriptor,
                               struct error *error);
/* Returns a buffer that was just added, if it is now to be pinned. That blocks. */
struct attachment *attachments_plan_pinning(struct attachments *attachments, int64_t id);
void attachment_pin(struct attachment *attachment);
bool attachments_remove(struct attachments *attachments, int64_t id, struct error *error);
void attachments_release(struct attachments *attachments);

/* Finds `bytes` at `offset` of a buffer. Fails with `if_too_small` where they do not fit. */
bool attachments_span(const struct attachments *attachments, int64_t id, int64_t offset,
                      size_t bytes, enum error_kind if_too_small, void **address,
                      struct error *error);
/* Finds the counter at `offset` of the buffer that will hold `result`. */
bool attachments_progress(const struct attachments *attachments, const struct data *result,
                          int64_t offset, uint64_t **counter, struct error *error);
/* Finds the bytes of DATA, wherever they lie, and checks that there are `bytes` of them. */
bool attachments_locate(const struct attachments *attachments, const struct data *data,
                        size_t bytes, const void **address, struct error *error);
