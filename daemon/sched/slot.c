/* Decides which of a stream's calls the loop makes, and which a worker. */
#include "daemon/sched/slot.h"

/* Waking a sleeping thread costs tens of microseconds, which only long work hides. */
enum { POLLING_NANOSECONDS = 2 * 1000 * 1000 };

static bool start_runs(struct lane *lane) {
    return lane->device->backend->start(lane->stream, lane->runs,
                                        lane->timed ? &lane->timeline : NULL, &lane->error);
}

static void finish_runs(uv_work_t *work) {
    struct lane *lane = work->data;
    lane->succeeded = lane->device->backend->finish(lane->stream, &lane->error);
}

static void start_and_finish_runs(uv_work_t *work) {
    if (start_runs(work->data))
        finish_runs(work);
}

static void map_slab(uv_work_t *work) {
    struct lane *lane = work->data;
    slabs_unmap(lane->device, lane->retired);
    lane->mapped = lane->slab_bytes ? slab_map(lane->device, lane->slab_bytes, &lane->error) : NULL;
    if (lane->mapped && lane->fd_holder &&
        !slab_keep(lane->mapped, lane->device, lane->fd_holder, &lane->error))
        lane->mapped = NULL;
}

static void take_back(uv_work_t *work, int status) {
    (void)status; /* never cancelled */
    struct lane *lane = work->data;
    lane->state = lane->runs ? LANE_RAN : LANE_MAPPED;
    lane->on_return(lane->context);
}

static void send_away(struct lane *lane, uv_work_cb errand) {
    lane->state = LANE_AWAY;
    lane->sent_away = uv_now(lane->loop);
    lane->work.data = lane;
    uv_queue_work(lane->loop, &lane->work, errand, take_back);
}

void lane_start(struct lane *lane, struct run *runs, bool quick, bool timed) {
    lane->runs = runs;
    lane->timed = timed;
    lane->timeline.count = 0;
    lane->succeeded = false;
    lane->started = uv_hrtime();
    if (quick)
        lane->state = start_runs(lane) ? LANE_POLLING : LANE_RAN;
    else
        send_away(lane, start_and_finish_runs);
}

bool lane_poll(struct lane *lane) {
    if (lane->state != LANE_POLLING)
        return lane->state == LANE_RAN;
    if (lane->device->backend->is_done(lane->stream)) {
        finish_runs(&(uv_work_t){.data = lane});
        lane->state = LANE_RAN;
    } else if (uv_hrtime() - lane->started > POLLING_NANOSECONDS) {
        send_away(lane, finish_runs);
    }
    return lane->state == LANE_RAN;
}

void lane_map(struct lane *lane, struct memory *memory, size_t slab_bytes,
              struct fd_holder *fd_holder) {
    lane->fd_holder = fd_holder;
    lane->runs = NULL;
    lane->retired = memory->retired;
    lane->slab_bytes = slab_bytes;
    memory->retired = NULL;
    send_away(lane, map_slab);
}
