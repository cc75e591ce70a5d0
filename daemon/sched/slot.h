/* One stream, its runs in progress, and the thread that waits on its behalf. */
#pragma once

#include <uv.h>

#include "daemon/sched/job.h"

enum slot_state {
    SLOT_FREE,
    SLOT_POLLING, /* the loop has started its runs */
    SLOT_AWAY,    /* another thread has the slot */
    SLOT_RAN,     /* its oldest run */
    SLOT_MAPPED,
};

struct slot {
    const char *name;
    struct device *device;
    struct stream *stream; /* a long job's thread opens it, when first needed */
    enum slot_state state;
    uv_async_t *wakeup; /* of the queue */
    uv_work_t work;

    struct run *runs, *newest_run; /* the oldest first */
    int run_count;
    double work_in_runs; /* see cost.h */
    bool is_lost;        /* the device is, and `error` says why */
    struct error error;
    struct timeline timeline;
    uint64_t started;   /* its oldest run, as uv_hrtime */
    uint64_t sent_away; /* as uv_now */

    struct slab *mapped, *retired;
    size_t slab_bytes;
    struct fd_holder *fd_holder;

    /* Of a bulk slot. */
    struct job *job;
    struct buffer *waiting; /* for the slab that is being mapped */
    bool starved;           /* of memory, until another job ends */

    /* Of a long job, whose threads sleep between slices unless it has the turn. */
    uv_thread_t thread;
    uv_mutex_t mutex;
    uv_cond_t changed;
    atomic_bool has_turn, has_returned, has_paused;
    _Atomic int sleepers;
    uint64_t last_turn;
};

/* Whether the loop may start one more run on it now. */
bool slot_has_room(const struct slot *slot, bool is_timed);

/* The loop itself starts a run that the back end has found quick. */
void slot_start(struct slot *slot, struct run *run, bool is_quick);

/* Whether its oldest run is done. */
bool slot_poll(struct slot *slot);
struct run *slot_take_run(struct slot *slot);

/* Unmaps the retired slabs, and then maps one of `slab_bytes`, unless that is 0, for any fd holder.
 */
void slot_map(struct slot *slot, struct memory *memory, size_t slab_bytes,
              struct fd_holder *fd_holder);
