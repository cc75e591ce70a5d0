/* Index plans: what the daemon has learnt about resident indices. That a plan exists says that its
 * indices are within bounds. It lasts until an array that they come from is written or freed, or
 * its memory is wanted. */
#pragma once

#include "kernels/compiler/ir/step.h"
#include "kernels/runtime/account.h"
#include "kernels/runtime/statistics.h"

/* Of STEP_SORT over all updates, or NULL. */
struct sorting {
    struct buffer *keys, *updates;
};

struct findings {
    struct key_statistics statistics;
    struct buffer *winners; /* of STEP_CLAIM, or NULL */
    struct buffer *listed;  /* the keys as int32, or NULL */
    struct sorting whole, in_sections;
};

struct plan {
    struct findings findings;
    const struct account *account; /* that pays for it, and alone uses it */
    int users;                     /* tasks, for whose sake it must stay */
    struct plan *prev, *next;
    bool is_dropped;
    struct arena arena; /* holds all of it */
    struct program keys;
    int64_t update_count, key_count; /* which is 0 for a gather's */
};

struct plans {
    struct plan *list; /* the most recently used first */
    int count;
    size_t bytes;
    uint64_t hits;
};

struct plan *plans_find(struct plans *plans, const struct account *account,
                        const struct scatter *scatter);
bool plan_may_rest_on(const struct program *keys);
void plan_let_go(struct plan *plan);

/* An empty plan, or NULL if the host has no memory. */
struct plan *plans_add(struct plans *plans, const struct account *account,
                       const struct scatter *scatter);
/* The plan takes the buffers of `findings`, which include those that it had. Then other plans go,
 * the longest unused first, until all fit in `max_bytes`. */
void plans_record(struct plans *plans, struct plan *plan, const struct findings *findings,
                  size_t max_bytes);

/* Drops the plans whose indices come from `source`, and those that tasks are making. */
void plans_forget(struct plans *plans, struct buffer *source);
/* Drops the unused plans of an account, or with NULL of all. Returns whether there were any. */
bool plans_clear(struct plans *plans, const struct account *account);
