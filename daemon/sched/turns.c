/* The loop hands the turn round by a timer, and the jobs' threads look at it between slices. */
#include "daemon/sched/turns.h"

enum { TURN_MILLISECONDS = 20 };

bool turns_pause(struct run *run, const struct step *step, double work) {
    struct job *job = JOB_OF(run);
    struct slot *slot = job->slot;
    job->work_done += (int64_t)work;
    slot->has_paused = true;
    if (slot->has_turn && !job->is_cancelled && (job->is_writing || !step->writes_in_place))
        return true;
    uv_mutex_lock(&slot->mutex);
    slot->sleepers++;
    while (!slot->has_turn && !job->is_cancelled)
        uv_cond_wait(&slot->changed, &slot->mutex);
    slot->sleepers--;
    bool goes_on = !job->is_cancelled;
    job->is_writing |= goes_on && step->writes_in_place;
    uv_mutex_unlock(&slot->mutex);
    return goes_on;
}

bool turns_cancel(struct job *job, bool force) {
    uv_mutex_lock(&job->slot->mutex);
    job->is_cancelled |= force || !job->is_writing;
    uv_cond_broadcast(&job->slot->changed);
    uv_mutex_unlock(&job->slot->mutex);
    return job->is_cancelled;
}

static bool is_running(const struct slot *slot) {
    return slot->runs && slot->runs->pause;
}

static bool has_waited_longer(const struct slot *slot, const struct slot *other) {
    const struct account *account = slot->job->task.account, *others = other->job->task.account;
    return account == others ? slot->last_turn < other->last_turn
                             : account->last_long_turn < others->last_long_turn;
}

static void give_turn(struct slot *slot) {
    slot->last_turn = slot->job->task.account->last_long_turn = uv_hrtime();
    uv_mutex_lock(&slot->mutex);
    slot->has_turn = true;
    uv_cond_broadcast(&slot->changed);
    uv_mutex_unlock(&slot->mutex);
}

static void rotate(uv_timer_t *rotation) {
    struct queue *queue = rotation->data;
    struct slot *next = NULL;
    uint64_t now = uv_hrtime();
    FOR_BULK_SLOTS (slot, queue) {
        if (!is_running(slot))
            continue;
        if (atomic_exchange(&slot->has_paused, false) || slot->sleepers > 0)
            slot->sent_away = uv_now(rotation->loop); /* it does not hang */
        next = !next || has_waited_longer(slot, next) ? slot : next;
    }
    if (queue->turn) {
        queue->turn->job->task.account->device_nanoseconds += now - queue->turn_start;
        queue->turn->has_turn = queue->turn == next;
    }
    queue->turn = next;
    queue->turn_start = now;
    if (!next) {
        uv_timer_stop(rotation);
        return;
    }
    give_turn(next);
    uv_timer_start(rotation, rotate, TURN_MILLISECONDS, 0);
}

void turns_review(struct queue *queue) {
    if (!queue->turn || !is_running(queue->turn))
        rotate(&queue->rotation);
}
