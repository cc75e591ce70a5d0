/* What a back end provides: devices, their memory, and streams that run steps. Calls marked
 * "blocks" are made on worker threads; the others must return within microseconds. A stream is
 * used by one thread at a time, and a device by several. */
#pragma once

#include "kernels/compiler/ir/buffer.h"
#include "kernels/compiler/ir/step.h"
#include "kernels/compiler/ir/traits.h"
#include "kernels/math/sampling.h"
#include "proto/uuid.h"

enum { MAX_ARCHITECTURE_BYTES = 16 };

/* The first member of a back end's own structure. */
struct device {
    const struct backend *backend;
    char name[16]; /* "cuda:0" */
    char model[128];
    struct uuid_text uuid;         /* by which a client finds a GPU; empty for none */
    size_t memory_bytes;           /* the cap unless a setting gives one */
    size_t grain;                  /* mappings are multiples of this */
    const char *lacks_descriptors; /* why it cannot export memory, or NULL */
    struct device_traits traits;
    /* Of a GPU. */
    char architecture[MAX_ARCHITECTURE_BYTES]; /* "sm_90", "gfx90a" */
    int multiprocessors, lanes;
    char driver[32], compiler[32], features[128]; /* for people */
};

/* Whether its mappings have descriptors, which clients can map and a crash spares. */
static inline bool device_exports(const struct device *device) {
    return device->grain > 1 && !device->lacks_descriptors;
}

/* The first member of a back end's own structure. */
struct stream {
    struct device *device;
};

/* Memory behind a file descriptor. */
struct mapping {
    char *address; /* in the device's address space */
    size_t bytes;
    int descriptor;
    bool zeroed;
};

enum stream_kind {
    STREAM_BATCHES, /* these two go ahead of the others' waiting blocks */
    STREAM_SMALL,
    STREAM_BULK,
    STREAM_SINGLE, /* like the first, it has one run at a time */
};

enum { MAX_RUNS = 16 }; /* in progress on a stream */

/* The steps of one phase of a task. */
struct run {
    const struct step *steps;
    struct timeline *timeline; /* to be filled, or NULL; such a run has its stream to itself */
    /* For a long run, and else NULL. The back end calls it, from any thread, before each slice of a
     * step, with the work done since. It returns when the run has its turn, or false if the run
     * must end at once, as if it were done. */
    bool (*pause)(struct run *run, const struct step *step, double work);
    struct run *next; /* for the caller */

    /* The outcome. After an error, none of the steps has run, unless the driver refused a later
     * one. */
    bool failed;
    bool has_written; /* before it failed, to an array that has a name */
    bool refused;
    struct bounds_error bounds_error; /* one of the bounds errors of the first step that had any */
    struct error error;
    /* Unless 0, nothing has run or failed: the steps need a workspace of this size first. */
    size_t wanted_workspace;
};

enum { MAX_TIMINGS = 64 };

/* When each kernel or step ran, in nanoseconds of CLOCK_MONOTONIC. The last may stand for several.
 */
struct timeline {
    int count;
    struct timing {
        const char *name;
        uint64_t start, end;
    } timings[MAX_TIMINGS];
};

/* Returns the timing's index. */
static inline int timeline_add(struct timeline *timeline, struct timing timing) {
    if (timeline->count < MAX_TIMINGS)
        timeline->timings[timeline->count++] = timing;
    else
        timeline->timings[MAX_TIMINGS - 1].end = timing.end;
    return timeline->count - 1;
}

/* Whether a GPU's memory comes from the driver's calls for virtual memory, which export needs. */
enum virtual_memory { VIRTUAL_MEMORY_AUTO, VIRTUAL_MEMORY_OFF, VIRTUAL_MEMORY_ON };

struct backend_options {
    const char *cache_dir; /* for compiled kernels; NULL for none */
    /* Allocate each buffer alone and to the byte, with no descriptor, so that a memory checker
     * knows its bounds. The device's grain is then 1. */
    bool exact_memory;
    enum virtual_memory virtual_memory;
    size_t memory_cap; /* 0 for none; it bounds what is cached outside slabs */
    int cpu_threads;   /* 0 for one a core */
};

struct backend {
    const char *version; /* CXD_VERSION: a module must come from the daemon's own release */

    /* These block. `count` fails, with the reason, where there is no device. */
    bool (*count)(int *count, struct error *error);
    struct device *(*open)(int ordinal, const struct backend_options *options, struct error *error);
    void (*close)(struct device *device);
    struct stream *(*open_stream)(struct device *device, enum stream_kind kind,
                                  struct error *error);
    void (*close_stream)(struct stream *stream);
    bool (*map)(struct device *device, size_t bytes, struct mapping *mapping, struct error *error);
    /* Maps what an earlier process mapped: `mapping` has its bytes and descriptor. If this fails,
     * the descriptor stays the caller's. Only for a device that exports. */
    bool (*adopt)(struct device *device, struct mapping *mapping, struct error *error);
    void (*unmap)(struct device *device, const struct mapping *mapping);

    /* Makes copies to and from host memory fast, on all of the back end's devices. Copies work
     * without it, but a batch's records need it. NULL where it would gain nothing. */
    bool (*pin)(struct device *device, void *host, size_t bytes, struct error *error);
    void (*unpin)(struct device *device, void *host);

    /* Whether it can copy from another device of this back end directly. NULL for never. */
    bool (*reaches)(const struct device *device, const struct device *other);
    /* Where it cannot know without blocking, it may ask for too little: see `wanted_workspace`. */
    size_t (*workspace_bytes)(const struct device *device, const struct step *step);
    /* Whether `start` would return at once: nothing to compile, and little for the host to do. If
     * so, that is the stream's next call. */
    bool (*is_quick)(struct stream *stream, struct run *run);

    /* `start` and `finish` fail only if the device is lost to this process. Runs follow one another
     * on the device, with no wait on the host. Each must last until its `finish`, but a quick one's
     * uploads are read at its start. */
    bool (*start)(struct stream *stream, struct run *run, struct error *error);
    /* These two concern the oldest run. */
    bool (*is_done)(struct stream *stream);
    /* Blocks unless done. Follows each successful `start`. */
    bool (*finish)(struct stream *stream, struct error *error);
};

extern const struct backend cpu_backend;

/* The name of the `const struct backend` that a loadable module exports. */
#define BACKEND_SYMBOL "cxd_backend"
