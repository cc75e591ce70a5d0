/* A queue as its three services share it: batches, small jobs and bulk jobs. Each has lanes of its
 * own, so none waits for another. A service's `serve` returns whether it got anywhere. */
#pragma once

#include "daemon/sched/queue.h"
#include "daemon/sched/slot.h"

enum { COMPUTE_LANES = 3, TRANSFER_LANES = 2, BULK_LANES = COMPUTE_LANES + TRANSFER_LANES };

enum lane_number {
    BATCH_LANE,
    SMALL_LANE,
    FIRST_BULK_LANE,
    UNMAPPING_LANE = FIRST_BULK_LANE + BULK_LANES, /* it has no stream */
    LANE_COUNT,
};

struct bulk_turn {
    struct job *job;
    struct buffer *waiting; /* for the slab that is being mapped */
    bool starved;           /* of memory, until another job ends */
};

struct queue {
    struct engine engine;
    struct lane lanes[LANE_COUNT];
    int length;
    struct error loss;

    struct batch batches[BATCH_SLOTS];
    struct chain_ends chain_ends;
    int filling;
    struct step batch_step;
    struct run batch_run;
    batch_function *on_batch;
    void *batch_context;

    struct job *small_waiting, *small_running;
    struct job *bulk_waiting;
    struct bulk_turn bulk[BULK_LANES];

    struct queue_counters counters;
    int busy_lanes;
    uint64_t busy_since;
    span_observer *observer;
    void *observer_context;

    bool closing;
    uv_idle_t idle; /* active while there is something to do on the loop */
    uv_timer_t aging;
    int open_handles;
};

bool serve_batches(struct queue *queue);
bool serve_small_jobs(struct queue *queue);
bool serve_bulk_jobs(struct queue *queue);

bool job_is_small(const struct job *job);
/* Whether its copies outweigh its kernels. */
bool job_is_transfer(const struct job *job);
/* Lets starved jobs try again. */
void relieve_starved(struct queue *queue);

void queue_wake(void *queue);
void queue_start_runs(struct queue *queue, struct lane *lane, struct run *runs, bool quick);
/* Frees a lane that has run, and accounts for its work. */
void queue_end_runs(struct queue *queue, struct lane *lane);

/* These two return false, having ended the job, if it has nothing more to run. */
bool job_begin(struct queue *queue, struct job *job);
bool job_continue(struct queue *queue, struct job *job);
void job_end(struct queue *queue, struct job *job, const struct error *error);
