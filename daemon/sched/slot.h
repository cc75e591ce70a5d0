/* One stream, and the worker that waits on its behalf. A lane does one thing at a time. */
#pragma once

#include <uv.h>

#include "kernels/runtime/pool.h"

enum lane_state {
    LANE_FREE,
    LANE_POLLING, /* the loop has started the runs */
    LANE_AWAY,    /* a worker has the lane */
    LANE_RAN,
    LANE_MAPPED,
};

struct lane {
    const char *name;
    struct device *device;
    struct stream *stream;
    enum lane_state state;
    void (*on_return)(void *context); /* of a worker */
    void *context;

    bool succeeded; /* when LANE_RAN, false means that the device is lost */
    struct error error;
    uint64_t started;
    uint64_t sent_away; /* as uv_now */
    struct run *runs;
    struct timeline timeline; /* empty unless the runs were timed */
    struct slab *mapped;

    bool timed;
    struct slab *retired;
    size_t slab_bytes;
    struct fd_holder *fd_holder;
    uv_loop_t *loop;
    uv_work_t work;
};

/* The loop itself starts quick runs. */
void lane_start(struct lane *lane, struct run *runs, bool quick, bool timed);
/* Whether the lane has reached LANE_RAN. */
bool lane_poll(struct lane *lane);
/* Unmaps the retired slabs, and then maps one of `slab_bytes`, unless that is 0, for any fd holder.
 */
void lane_map(struct lane *lane, struct memory *memory, size_t slab_bytes,
              struct fd_holder *fd_holder);
