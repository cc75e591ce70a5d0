/* A task as a device's queue has it. */
#pragma once

#include <stdatomic.h>

#include "kernels/runtime/task.h"

struct job;

/* A stretch of work on a stream. Its strings are static. */
struct span {
    const struct device *device;
    const char *stream;
    const char *name;      /* a kernel, a step or a copy */
    const struct job *job; /* NULL for a batch */
    int batched_requests;  /* of all users */
    uint64_t start, end;   /* as uv_hrtime */
};

struct observer {
    void (*note)(void *context, const struct span *span); /* on the loop, before the job's `done` */
    void *context;
};

struct job {
    struct task task;
    /* Called on the loop, never from within a call that submits it. With no error the task has run,
     * but may have been refused. After ERROR_DEVICE the device is lost, and so is every later job.
     */
    void (*done)(struct job *job, const struct error *error);
    struct observer observer; /* of this job alone */
    atomic_bool is_writing;   /* in place */

    /* The rest is the queue's. */
    struct run run;
    struct slot *slot; /* NULL while it waits for one */
    struct job **list; /* in which it waits */
    bool has_begun;
    atomic_bool is_cancelled;
    _Atomic int64_t work_done;
    struct job *prev, *next;
};

/* Comes before each submission. */
static inline void job_reset(struct job *job) {
    job->run.pause = NULL;
    job->slot = NULL;
    job->has_begun = job->run.failed = job->run.has_written = false;
    atomic_init(&job->is_writing, false);
    atomic_init(&job->is_cancelled, false);
    atomic_init(&job->work_done, 0);
}

#define JOB_OF(pointer) ((struct job *)((char *)(pointer)-offsetof(struct job, run)))

enum { SMALL_JOB_ELEMENTS = 1 << 19, TRANSFER_BYTES = 1 << 20 };

enum job_class {
    JOB_SMALL,
    JOB_HEAVY,
    JOB_TRANSFER, /* its copies outweigh its kernels */
    JOB_LONG
};

static inline enum job_class job_class(const struct job *job) {
    const struct task *task = &job->task;
    if (task->work > task->engine->device->traits.slice_work)
        return JOB_LONG;
    if (task->uploaded_bytes + task->downloaded_bytes >= TRANSFER_BYTES && !task->has_scatter)
        return JOB_TRANSFER;
    return task->visited <= SMALL_JOB_ELEMENTS ? JOB_SMALL : JOB_HEAVY;
}

/* The share of it that is done, from 0 to 1. */
static inline double job_progress(const struct job *job) {
    double share = job->task.work > 0 ? (double)job->work_done / job->task.work : 0;
    return share < 1 ? share : 1;
}
