/* Decides which of a stream's calls the loop makes, and which another thread. */
#include "daemon/sched/slot.h"

/* Waking a sleeping thread costs tens of microseconds, which only long work hides. */
enum { POLLING_NANOSECONDS = 2 * 1000 * 1000 };

static void start_run(struct slot *slot, struct run *run) {
    slot->is_lost = slot->is_lost || !slot->device->backend->start(slot->stream, run, &slot->error);
}

static void finish_run(uv_work_t *work) {
    struct slot *slot = work->data;
    slot->is_lost = slot->is_lost || !slot->device->backend->finish(slot->stream, &slot->error);
}

static void start_and_finish_run(uv_work_t *work) {
    struct slot *slot = work->data;
    start_run(slot, slot->runs);
    finish_run(work);
}

static void map_slab(uv_work_t *work) {
    struct slot *slot = work->data;
    slabs_unmap(slot->device, slot->retired);
    slot->mapped = slot->slab_bytes ? slab_map(slot->device, slot->slab_bytes, &slot->error) : NULL;
    if (slot->mapped && slot->fd_holder &&
        !slab_keep(slot->mapped, slot->device, slot->fd_holder, &slot->error))
        slot->mapped = NULL;
}

static void take_back(uv_work_t *work, int status) {
    (void)status; /* never cancelled */
    struct slot *slot = work->data;
    slot->state = slot->runs ? SLOT_RAN : SLOT_MAPPED;
    slot->wakeup->async_cb(slot->wakeup);
}

static void send_away(struct slot *slot, uv_work_cb function) {
    slot->state = SLOT_AWAY;
    slot->sent_away = uv_now(slot->wakeup->loop);
    uv_queue_work(slot->wakeup->loop, &slot->work, function, take_back);
}

static void run_long(void *argument) {
    struct slot *slot = argument;
    if (!slot->stream)
        slot->stream =
            slot->device->backend->open_stream(slot->device, STREAM_SINGLE, &slot->runs->error);
    if (slot->stream)
        start_and_finish_run(&slot->work);
    else
        slot->runs->failed = true;
    slot->has_returned = true;
    uv_async_send(slot->wakeup);
}

/* It may last hours, so it takes none of libuv's workers. */
static void start_long(struct slot *slot) {
    slot->has_returned = false;
    slot->sent_away = uv_now(slot->wakeup->loop);
    slot->runs->failed = false;
    slot->runs->wanted_workspace = 0;
    slot->state = uv_thread_create(&slot->thread, run_long, slot) == 0 ? SLOT_AWAY : SLOT_RAN;
    if (slot->state == SLOT_AWAY)
        return;
    slot->runs->failed = true;
    error_set_no_host_memory(&slot->runs->error);
}

bool slot_has_room(const struct slot *slot, bool is_timed) {
    return slot->state == SLOT_FREE || (slot->state == SLOT_POLLING && slot->run_count < MAX_RUNS &&
                                        !is_timed && !slot->runs->timeline);
}

void slot_start(struct slot *slot, struct run *run, bool is_quick) {
    run->next = NULL;
    *(slot->runs ? &slot->newest_run->next : &slot->runs) = run;
    slot->newest_run = run;
    if (slot->run_count++ == 0)
        slot->started = uv_hrtime();
    if (is_quick) {
        start_run(slot, run);
        slot->state = SLOT_POLLING;
    } else if (run->pause) {
        start_long(slot);
    } else {
        send_away(slot, start_and_finish_run);
    }
}

bool slot_poll(struct slot *slot) {
    if (slot->state == SLOT_AWAY && slot->has_returned) {
        uv_thread_join(&slot->thread);
        slot->has_returned = false;
        slot->state = SLOT_RAN;
    }
    if (slot->state != SLOT_POLLING)
        return slot->state == SLOT_RAN;
    if (slot->is_lost || slot->device->backend->is_done(slot->stream)) {
        finish_run(&slot->work);
        slot->state = SLOT_RAN;
    } else if (uv_hrtime() - slot->started > POLLING_NANOSECONDS) {
        send_away(slot, finish_run);
    }
    return slot->state == SLOT_RAN;
}

struct run *slot_take_run(struct slot *slot) {
    struct run *run = slot->runs;
    slot->runs = run->next;
    slot->state = --slot->run_count ? SLOT_POLLING : SLOT_FREE;
    return run;
}

void slot_map(struct slot *slot, struct memory *memory, size_t slab_bytes,
              struct fd_holder *fd_holder) {
    slot->fd_holder = fd_holder;
    slot->retired = memory->retired;
    slot->slab_bytes = slab_bytes;
    memory->retired = NULL;
    send_away(slot, map_slab);
}
