/* Feeds work items to libuv's workers, the oldest first. */
#include "daemon/core/work_queue.h"

#include <utlist.h>

static void advance(struct work_queue *work_queue);

static void run_work_item(uv_work_t *work) {
    struct work_item *work_item = work->data;
    work_item->run(work_item);
}

static void end_work_item(uv_work_t *work, int status) {
    (void)status; /* never cancelled */
    struct work_item *work_item = work->data;
    struct work_queue *work_queue = work_item->work_queue;
    work_item->then(work_item);
    work_queue->running--;
    advance(work_queue);
}

static void advance(struct work_queue *work_queue) {
    while (work_queue->waiting && work_queue->running < WORK_QUEUE_AT_ONCE) {
        struct work_item *work_item = work_queue->waiting;
        DL_DELETE(work_queue->waiting, work_item);
        work_queue->running++;
        uv_queue_work(work_queue->loop, &work_item->work, run_work_item, end_work_item);
    }
    if (work_queue->running == 0 && work_queue->on_drained)
        work_queue->on_drained();
}

void work_queue_submit(struct work_queue *work_queue, struct work_item *work_item) {
    work_item->work_queue = work_queue;
    work_item->work.data = work_item;
    DL_APPEND(work_queue->waiting, work_item);
    advance(work_queue);
}

void work_queue_drain(struct work_queue *work_queue, void (*on_drained)(void)) {
    work_queue->on_drained = on_drained;
    advance(work_queue);
}
