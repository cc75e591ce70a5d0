/* Deals shares of a step to the pool's threads. */
#include "kernels/backends/cpu/team.h"

#include "proto/integers.h"

enum { PARTS_PER_WORKER = 16 };

struct deal {
    const struct team *team;
    share_function *function;
    const void *context;
    int64_t count;
    _Atomic int64_t next;
    /* The pool orders its fork and join, but ThreadSanitizer cannot see into it. */
    _Atomic int handovers;
};

static int64_t draw_share(struct deal *deal) {
    return atomic_fetch_add_explicit(&deal->next, 1, memory_order_relaxed);
}

static void hand_over(struct deal *deal) {
    atomic_fetch_add_explicit(&deal->handovers, 1, memory_order_release);
}

static void take_over(struct deal *deal) {
    (void)atomic_load_explicit(&deal->handovers, memory_order_acquire);
}

static void do_share(struct worker *worker, int64_t share, const struct deal *deal) {
    struct pacer *pacer = &worker->pacer;
    if (!pacer->run) {
        deal->function(worker, share, deal->context);
        return;
    }
    pacer->may_escape = pacer_pause(pacer);
    if (pacer->may_escape) {
        if (setjmp(pacer->escape) == 0)
            deal->function(worker, share, deal->context);
    }
    pacer->may_escape = false;
}

/* The pool does not say which thread calls, so its items are our workers, which draw shares. */
static void take_shares(void *argument, size_t worker) {
    struct deal *deal = argument;
    take_over(deal);
    for (int64_t share = draw_share(deal); share < deal->count; share = draw_share(deal))
        do_share(&deal->team->workers[worker], share, deal);
    hand_over(deal);
}

static bool deal_to_threads(struct deal *deal, int64_t workers) {
    struct threads *threads = deal->team->threads;
    if (workers <= 1 || atomic_exchange(&threads->taken, true))
        return false;
    hand_over(deal);
    pthreadpool_parallelize_1d(threads->pool, take_shares, deal, (size_t)workers,
                               PTHREADPOOL_FLAG_YIELD_WORKERS);
    take_over(deal);
    atomic_store(&threads->taken, false);
    return true;
}

/* It does not wait for the step that has the threads, which may be another user's. */
void team_run(const struct team *team, int64_t count, share_function *function,
              const void *context) {
    for (int64_t share = 0; share < count; share++) {
        struct deal deal = {team, function, context, count, share, 0};
        if (deal_to_threads(&deal, lesser(team->size, count - share)))
            return;
        do_share(team->workers, share, &deal);
    }
}

struct range range_part(int64_t count, int64_t parts, int64_t part) {
    int64_t length = count / parts, longer = count % parts;
    int64_t first = part * length + lesser(part, longer);
    return (struct range){first, first + length + (part < longer)};
}

int64_t team_parts(const struct team *team, int64_t count, int64_t least) {
    if (team->size == 1 && !team->workers->pacer.run)
        return 1;
    return greater(1, lesser(count / least, (int64_t)team->size * PARTS_PER_WORKER));
}
