/* A queue as its services share it: batches, small jobs and bulk jobs. Each has stream slots of its
 * own, so none waits for another. */
#pragma once

#include "daemon/sched/slot.h"
#include "kernels/backends/cpu/batch/batch.h"

/* One batch fills while the other runs, and they end in that order. */
enum { BATCH_BUFFERS = 2 };

/* Since the start. */
struct queue_counters {
    uint64_t jobs, completions; /* jobs that are found done together share one */
    uint64_t batches, batched_requests;
    uint64_t busy_nanoseconds; /* with any stream at work */
    uint64_t uploaded_bytes, downloaded_bytes;
};

enum { COMPUTE_SLOTS = 3, TRANSFER_SLOTS = 2, LONG_SLOTS = 32 };

enum slot_number {
    BATCH_SLOT,
    SMALL_SLOT,
    UNMAPPING_SLOT, /* it has no stream */
    FIRST_BULK_SLOT,
    FIRST_TRANSFER_SLOT = FIRST_BULK_SLOT + COMPUTE_SLOTS,
    FIRST_LONG_SLOT = FIRST_TRANSFER_SLOT + TRANSFER_SLOTS,
    SLOT_COUNT = FIRST_LONG_SLOT + LONG_SLOTS,
};

struct queue {
    struct engine engine;
    struct slot slots[SLOT_COUNT];
    struct slot *slots_end; /* of those that are in use, and one more for a long job */
    int length;
    struct error loss;

    struct batch batches[BATCH_BUFFERS];
    struct chain_ends chain_ends;
    int filling;
    struct step batch_step;
    struct run batch_run;
    /* After an error, none of the batch has run, unless that is ERROR_DEVICE. */
    void (*on_batch)(void *context, int buffer, const struct error *error);
    void *batch_context;               /* from malloc; the queue frees it */
    struct small_workspace *workspace; /* likewise */

    struct job *small_waiting, *bulk_waiting;

    struct slot *turn; /* of the long job that may run */
    uint64_t turn_start;
    uv_timer_t rotation;

    struct queue_counters counters;
    int busy_slots;
    uint64_t busy_since;
    struct observer observer; /* work is timed only while there is one, since that slows it */

    bool closing;
    uv_idle_t idle;    /* active while there is something to do on the loop */
    uv_async_t wakeup; /* starts that, from any thread */
    uv_timer_t aging;
    int open_handles;
};

static inline void queue_wake(struct queue *queue) {
    queue->wakeup.async_cb(&queue->wakeup);
}

// NOLINTBEGIN(bugprone-macro-parentheses): it declares its variable
#define FOR_BULK_SLOTS(each, queue)                                           \
    for (struct slot *each = (struct slot *)(queue)->slots + FIRST_BULK_SLOT; \
         (each) < (queue)->slots_end; (each)++)
// NOLINTEND(bugprone-macro-parentheses)
