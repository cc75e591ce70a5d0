/* Opens a GPU's streams, and starts and awaits their runs. */
#include "kernels/backends/gpu/stream.h"

#include <stdlib.h>
#include <time.h>

#include "kernels/backends/gpu/commands.h"
#include "kernels/backends/gpu/graphs.h"
#include "kernels/backends/gpu/send.h"
#include "kernels/math/records.h"

enum { /* A launch that fails, or follows a bounds error, sets no flag, so the driver is still asked
          now and then. */
       POLLS_FOR_A_QUERY = 64,
       /* So that the ring is refilled before it has drained. An event costs the host half a launch.
        */
       RUNS_FOR_AN_EVENT = MAX_RUNS / 3,
       /* Waking from a wait for the device takes up to a tenth of this. */
       WATCHED_NANOSECONDS = 2 * 1000 * 1000,
       KEPT_COMMAND_BYTES = 1 << 20,
};

static struct gpu_stream *stream_of(struct stream *stream) {
    return (struct gpu_stream *)stream;
}

static void drop_oldest(struct gpu_stream *stream) {
    kernel_cache_end_lease(&stream_gpu(stream)->kernels, &stream->ring[stream->oldest].lease);
    stream->done -= stream->done > 0;
    stream->oldest = --stream->count ? ring_place(stream, 1) : 0;
}

void gpu_close_stream(struct stream *base) {
    struct gpu_stream *stream = stream_of(base);
    gpu_context_enter(gpu_of(base->device)->context);
    while (stream->count > 0)
        drop_oldest(stream); /* the device was lost */
    graphs_clear(stream);
    library_plans_clear(&stream->plans);
    if (stream->handle)
        gpu_stream_destroy(stream->handle);
    if (stream->sleeper)
        gpu_event_destroy(stream->sleeper);
    for (int i = 0; i <= MAX_TIMINGS && stream->marks[i]; i++)
        gpu_event_destroy(stream->marks[i]);
    for (int i = 0; i < MAX_RUNS && stream->ring[i].event; i++)
        gpu_event_destroy(stream->ring[i].event);
    if (stream->pinned)
        gpu_free_pinned(stream->pinned);
    if (stream->tallies)
        gpu_free(stream->tallies);
    if (stream->records)
        gpu_free(stream->records);
    free(stream->commands.start);
    free(stream);
}

static gpu_result equip(struct gpu_stream *stream, enum stream_kind kind) {
    int runs = kind == STREAM_SMALL || kind == STREAM_BULK ? MAX_RUNS : 1, lowest, highest;
    gpu_result result = gpu_priority_range(&lowest, &highest);
    if (result == GPU_SUCCESS)
        result = gpu_stream_create(&stream->handle, kind >= STREAM_BULK ? lowest : highest);
    if (result == GPU_SUCCESS)
        result = gpu_sleeping_event_create(&stream->sleeper);
    for (int i = 0; i <= MAX_TIMINGS && result == GPU_SUCCESS; i++)
        result = gpu_timing_event_create(&stream->marks[i]);
    for (int i = 0; i < runs && result == GPU_SUCCESS; i++)
        result = gpu_polled_event_create(&stream->ring[i].event);
    if (result == GPU_SUCCESS)
        result = gpu_allocate_pinned((void **)&stream->pinned,
                                     sizeof *stream->pinned + (size_t)runs * STAGING_BYTES_A_RUN);
    if (result == GPU_SUCCESS)
        stream->pinned->completed = 0;
    if (result == GPU_SUCCESS && kind == STREAM_BATCHES)
        result = gpu_allocate(&stream->records, MAX_RECORDS * sizeof(struct record));
    if (result == GPU_SUCCESS)
        result = gpu_allocate(&stream->tallies, sizeof(struct tallies));
    if (result == GPU_SUCCESS)
        result = gpu_fill(stream->tallies, 0, sizeof(struct tallies), stream->handle);
    return result;
}

struct stream *gpu_open_stream(struct device *device, enum stream_kind kind, struct error *error) {
    struct gpu_stream *stream = or_no_memory(calloc(1, sizeof *stream), error);
    if (!stream)
        return NULL;
    stream->stream.device = device;
    if (gpu_enter(gpu_of(device), error) && gpu_check(equip(stream, kind), "make a stream", error))
        return &stream->stream;
    gpu_close_stream(&stream->stream);
    return NULL;
}

static uint64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void end_timeline(const struct gpu_stream *stream, struct timeline *timeline) {
    uint64_t last = stream->started;
    for (int i = 0; i < timeline->count; i++) {
        float milliseconds = 0;
        gpu_event_milliseconds(&milliseconds, stream->marks[0], stream->marks[i + 1]);
        timeline->timings[i].start = last;
        timeline->timings[i].end = last = stream->started + (uint64_t)(milliseconds * 1e6);
    }
}

/* The lease keeps the kernels that are found from being unloaded. */
bool gpu_is_quick(struct stream *base, struct run *run) {
    struct gpu_stream *stream = stream_of(base);
    struct kernel_cache *kernels = &stream_gpu(stream)->kernels;
    struct lease *lease = &stream->ring[ring_place(stream, stream->count)].lease;
    kernel_cache_begin_lease(kernels, lease);
    if (commands_prepare(stream, run, false))
        return true;
    kernel_cache_end_lease(kernels, lease);
    return false;
}

static bool send_run(struct gpu_stream *stream, int place, struct error *error) {
    struct run_in_progress *sent = &stream->ring[place];
    if (sent->run->timeline &&
        !gpu_check(gpu_event_record(stream->marks[0], stream->handle), "note the time", error))
        return false;
    gpu_graph graph = graphs_find(stream, place);
    if (graph ? !gpu_check(gpu_graph_launch(graph, stream->handle), "start its work", error)
              : !commands_send(stream, place, error))
        return false;
    stream->runs_since_event = place == stream->oldest ? 1 : stream->runs_since_event + 1;
    sent->has_event = stream->runs_since_event % RUNS_FOR_AN_EVENT == 0 &&
                      gpu_event_record(sent->event, stream->handle) == GPU_SUCCESS;
    return true;
}

/* A launch or a library may only be short of memory. A GPU that is lost fails every wait too. */
static bool fail_alone(struct gpu_stream *stream, struct run *run, struct error *error) {
    run->failed = true;
    run->error = *error;
    run->error.kind = error->kind == ERROR_NO_MEMORY ? ERROR_NO_MEMORY : ERROR_UNSUPPORTED;
    stream->done = stream->count;
    return gpu_check(gpu_sleep_until_done(stream), "finish its work", error);
}

bool gpu_start(struct stream *base, struct run *run, struct error *error) {
    struct gpu_stream *stream = stream_of(base);
    int place = ring_place(stream, stream->count);
    struct run_in_progress *started = &stream->ring[place];
    bool is_prepared = stream->commands.run == run,
         has_entered = gpu_enter(stream_gpu(stream), error);
    if (!is_prepared)
        kernel_cache_begin_lease(&stream_gpu(stream)->kernels, &started->lease);
    run->failed = has_entered && !is_prepared && !commands_prepare(stream, run, true);
    run->has_written = false;
    started->run = run;
    started->flagged_serial = 0;
    started->has_event = false;
    stream->pinned->reports[place].refused = 0;
    stream->commands.run = NULL;
    if (stream->count++ == 0)
        stream->started = nanoseconds();
    if (has_entered && (run->failed || run->wanted_workspace || send_run(stream, place, error) ||
                        fail_alone(stream, run, error)))
        return true;
    error->kind = ERROR_DEVICE; /* whatever the cause, earlier steps may have written */
    return false;
}

bool gpu_is_done(struct stream *base) {
    struct gpu_stream *stream = stream_of(base);
    unsigned long long flagged = stream->ring[stream->oldest].flagged_serial;
    if (stream->done == 0 && flagged && stream->pinned->completed == flagged)
        stream->done = 1;
    if (stream->done > 0 || (flagged && ++stream->polls % POLLS_FOR_A_QUERY != 0))
        return stream->done > 0;
    int age = 0;
    while (age < stream->count && !stream->ring[ring_place(stream, age)].has_event)
        age++;
    gpu_result result = gpu_context_enter(stream_gpu(stream)->context);
    if (result == GPU_SUCCESS)
        result = age < stream->count ? gpu_event_query(stream->ring[ring_place(stream, age)].event)
                                     : gpu_stream_query(stream->handle);
    if (result == GPU_NOT_READY)
        return false;
    stream->failure = result;
    stream->done = age < stream->count ? age + 1 : age;
    return true;
}

bool gpu_finish(struct stream *base, struct error *error) {
    struct gpu_stream *stream = stream_of(base);
    struct run *run = stream->ring[stream->oldest].run;
    uint64_t since = run->pause ? nanoseconds() : stream->started;
    while (stream->done == 0 && nanoseconds() - since < WATCHED_NANOSECONDS)
        gpu_is_done(base);
    if (stream->done == 0) {
        stream->failure = gpu_sleep_until_done(stream);
        stream->done = stream->count;
    }
    if (!gpu_check(stream->failure, "finish its work", error)) {
        error->kind = ERROR_DEVICE;
        return false;
    }
    if (run->timeline)
        end_timeline(stream, run->timeline);
    if (!run->failed && !run->wanted_workspace)
        commands_collect(stream, stream->oldest);
    drop_oldest(stream);
    if (stream->count > 0)
        return true;
    library_plans_trim(&stream->plans);
    if (stream->commands.capacity > KEPT_COMMAND_BYTES) {
        free(stream->commands.start);
        stream->commands = (struct commands){0};
    }
    return true;
}
