/* Speaks systemd's notify protocol, and feeds its watchdog from the loop. */
#include "daemon/service/manager.h"

#include <inttypes.h>
#include <systemd/sd-daemon.h>

#include "daemon/core/log.h"

enum { LONGEST_TICK_MILLISECONDS = 5000, TICKS_IN_A_WATCH = 3 };

/* The CPU cannot hang, and its requests may rightly take hours. */
static bool has_hung_device(const struct manager *manager) {
    const struct devices *devices = manager->store->devices;
    for (int i = 0; i < devices->count && manager->hang_seconds > 0; i++) {
        struct queue *queue = devices->queues[i];
        if (queue->engine.device->backend == &cpu_backend ||
            queue_longest_wait(queue) < (uint64_t)manager->hang_seconds * 1000)
            continue;
        if (!manager->is_hung)
            log_event(LOG_CRIT, "device-hung", "%s has not answered for %d seconds",
                      devices_name(devices, i), manager->hang_seconds);
        return true;
    }
    return false;
}

static bool has_made_progress(struct manager *manager) {
    const struct devices *devices = manager->store->devices;
    uint64_t before = manager->jobs;
    manager->jobs = 0;
    for (int i = 0; i < devices->count; i++)
        manager->jobs += queue_counters(devices->queues[i]).jobs;
    return manager->jobs != before;
}

/* Loading and saving may take as long as they need, while they get anywhere. */
static void tick(uv_timer_t *timer) {
    struct manager *manager = timer->data;
    manager->is_hung = has_hung_device(manager);
    if (manager->has_watchdog && !manager->is_hung)
        sd_notify(false, "WATCHDOG=1");
    if (has_made_progress(manager) && manager->phase != PHASE_SERVING)
        sd_notify(false, "EXTEND_TIMEOUT_USEC=60000000");
}

void manager_open(struct manager *manager, uv_loop_t *loop, const struct store *store,
                  int hang_seconds) {
    if (!getenv("NOTIFY_SOCKET"))
        return;
    uint64_t microseconds = 0;
    *manager = (struct manager){.is_present = true, .store = store, .hang_seconds = hang_seconds};
    manager->has_watchdog = sd_watchdog_enabled(false, &microseconds) > 0;
    uint64_t period = 1 + microseconds / 1000 / TICKS_IN_A_WATCH;
    if (!manager->has_watchdog || period > LONGEST_TICK_MILLISECONDS)
        period = LONGEST_TICK_MILLISECONDS;
    uv_timer_init(loop, &manager->timer);
    manager->timer.data = manager;
    uv_timer_start(&manager->timer, tick, period, period);
}

void manager_close(struct manager *manager) {
    if (manager->is_present)
        uv_close((uv_handle_t *)&manager->timer, NULL);
    manager->is_present = false;
}

void manager_ready(struct manager *manager) {
    if (!manager->is_present)
        return;
    const struct store *store = manager->store;
    manager->phase = PHASE_SERVING;
    sd_notifyf(false,
               "READY=1\nSTATUS=Started on %s with %" PRId64 " arrays; %" PRId64
               " interrupted, %" PRId64 " lost, %" PRId64 " damaged files",
               devices_name(store->devices, 0), store->array_count, store->interrupted_arrays,
               store->lost_arrays, store->folder.damaged_files);
}

void manager_reloading(struct manager *manager) {
    if (manager->is_present && manager->phase == PHASE_SERVING)
        sd_notifyf(false, "RELOADING=1\nMONOTONIC_USEC=%" PRIu64, uv_hrtime() / 1000);
}

void manager_reloaded(struct manager *manager) {
    if (manager->is_present && manager->phase == PHASE_SERVING)
        sd_notify(false, "READY=1");
}

void manager_stopping(struct manager *manager) {
    if (manager->is_present && manager->phase != PHASE_STOPPING)
        sd_notify(false, "STOPPING=1\nSTATUS=Finishing requests, and saving durable arrays");
    manager->phase = PHASE_STOPPING;
}
