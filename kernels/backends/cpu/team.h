/* The threads that run one step, and what each has to itself. */
#pragma once

#include <pthreadpool.h>
#include <stdatomic.h>

#include "kernels/backends/cpu/evaluate.h"
#include "kernels/runtime/backend.h"

/* A device's threads, which serve one step at a time. */
struct threads {
    pthreadpool_t pool;
    atomic_bool taken;
};

struct worker {
    _Alignas(64) const struct step *step;
    struct evaluator evaluators[ROLE_COUNT];
    struct verdict verdict;
    struct pacer pacer;
};

struct team {
    const struct step *step;
    struct threads *threads;
    struct worker *workers;
    int size;
};

typedef void share_function(struct worker *worker, int64_t share, const void *context);

/* Does shares 0 to `count` - 1 in any order, and returns when all are done. A team of one uses no
 * thread but the caller's, and nor does any other while another step has the threads. A long run
 * that is cancelled leaves shares undone, and jumps out of those that evaluate, so they must hold
 * no lock or allocation. */
void team_run(const struct team *team, int64_t count, share_function *function,
              const void *context);

/* False once a long run must end. */
static inline bool team_goes_on(const struct team *team) {
    return !team->workers->pacer.run || pacer_pause(&team->workers->pacer);
}

struct range {
    int64_t first, end;
};

/* One of `parts` nearly equal parts of 0…count-1. */
struct range range_part(int64_t count, int64_t parts, int64_t part);
/* How many parts of `count` items, each of `least` or more, let the team finish together even if
 * one thread is held up. */
int64_t team_parts(const struct team *team, int64_t count, int64_t least);
