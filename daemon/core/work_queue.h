/* Blocking calls that clients can cause at will. Each set of them takes only a few of libuv's
 * workers at a time, so that the devices always find theirs. */
#pragma once

#include <uv.h>

enum { WORK_QUEUE_AT_ONCE = 2 };

/* Set the first two members. */
struct work_item {
    void (*run)(struct work_item *work_item);  /* on a worker */
    void (*then)(struct work_item *work_item); /* on the loop; it may free the work item */
    struct work_queue *work_queue;
    uv_work_t work;
    struct work_item *prev, *next;
};

/* Set `loop`, and zero the rest. */
struct work_queue {
    uv_loop_t *loop;
    struct work_item *waiting;
    int running;
    void (*on_drained)(void);
};

void work_queue_submit(struct work_queue *work_queue, struct work_item *work_item);
/* Calls back once none is left, which may be at once. */
void work_queue_drain(struct work_queue *work_queue, void (*on_drained)(void));
