/* Opens a GPU's streams, and starts and awaits their runs. */
#include "kernels/backends/gpu/stream.h"

#include <stdlib.h>
#include <time.h>

#include "kernels/math/records.h"

/* A launch that fails, or follows a bounds error, is silent, so the driver is still asked now and
 * then.
 */
enum { POLLS_FOR_A_QUERY = 64 };
/* Waking from a wait for the device takes up to a tenth of this. */
enum { WATCHED_NANOSECONDS = 2 * 1000 * 1000 };

static struct gpu_stream *stream_of(struct stream *stream) {
    return (struct gpu_stream *)stream;
}

void gpu_close_stream(struct stream *base) {
    struct gpu_stream *stream = stream_of(base);
    gpu_context_enter(gpu_of(base->device)->context);
    transform_plans_clear(&stream->plans);
    if (stream->handle)
        gpu_stream_destroy(stream->handle);
    if (stream->sleeper)
        gpu_event_destroy(stream->sleeper);
    for (int i = 0; i <= MAX_TIMINGS && stream->marks[i]; i++)
        gpu_event_destroy(stream->marks[i]);
    if (stream->pinned)
        gpu_free_pinned(stream->pinned);
    if (stream->tallies)
        gpu_free(stream->tallies);
    if (stream->records)
        gpu_free(stream->records);
    free(stream->indirect_words);
    free(stream);
}

static gpu_result equip(struct gpu_stream *stream, enum stream_kind kind) {
    size_t staging = (size_t)STAGING_BYTES_A_RUN * (kind == STREAM_SMALL ? MAX_RUNS : 1);
    int lowest, highest;
    gpu_result result = gpu_priority_range(&lowest, &highest);
    if (result == GPU_SUCCESS)
        result = gpu_stream_create(&stream->handle, kind == STREAM_BULK ? lowest : highest);
    if (result == GPU_SUCCESS)
        result = gpu_sleeping_event_create(&stream->sleeper);
    for (int i = 0; i <= MAX_TIMINGS && result == GPU_SUCCESS; i++)
        result = gpu_timing_event_create(&stream->marks[i]);
    if (result == GPU_SUCCESS)
        result = gpu_allocate_pinned((void **)&stream->pinned, sizeof *stream->pinned + staging);
    if (result == GPU_SUCCESS)
        stream->pinned->announced = 0;
    if (result == GPU_SUCCESS && kind == STREAM_BATCHES)
        result = gpu_allocate(&stream->records, MAX_RECORDS * sizeof(struct record));
    if (result == GPU_SUCCESS)
        result = gpu_allocate(&stream->tallies, sizeof(struct tallies));
    if (result == GPU_SUCCESS)
        result = gpu_fill(stream->tallies, 0, sizeof(struct tallies), stream->handle);
    return result;
}

struct stream *gpu_open_stream(struct device *device, enum stream_kind kind, struct error *error) {
    struct gpu_stream *stream = calloc(1, sizeof *stream);
    if (!stream) {
        error_set_no_host_memory(error);
        return NULL;
    }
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

static void end_timeline(const struct gpu_stream *stream) {
    uint64_t last = stream->started;
    for (int i = 0; i < stream->timeline->count; i++) {
        float milliseconds = 0;
        gpu_event_milliseconds(&milliseconds, stream->marks[0], stream->marks[i + 1]);
        stream->timeline->timings[i].start = last;
        stream->timeline->timings[i].end = last = stream->started + (uint64_t)(milliseconds * 1e6);
    }
}

static bool goes_ahead(const struct run *run) {
    return !run->failed && !run->wanted_workspace;
}

/* A launch or a library may only be short of memory. A GPU that is lost fails every wait too. */
static bool fail_alone(struct gpu_stream *stream, struct run *run, struct error *error) {
    stream->announces = false;
    if (!gpu_check(gpu_sleep_until_done(stream), "finish its work", error))
        return false;
    run->failed = true;
    run->error = *error;
    run->error.kind = error->kind == ERROR_NO_MEMORY ? ERROR_NO_MEMORY : ERROR_UNSUPPORTED;
    return true;
}

static bool send_runs(struct gpu_stream *stream, struct error *error) {
    int index = 0;
    for (struct run *run = stream->runs; run; run = run->next) {
        struct sending sending = sending_for(stream, run, index++, &run->error);
        run->failed = !sending_prepare(&sending);
    }
    stream->started = nanoseconds(); /* it is idle, so the device meets the first mark about now */
    if (stream->timeline &&
        !gpu_check(gpu_event_record(stream->marks[0], stream->handle), "note the time", error))
        return false;
    index = 0;
    for (struct run *run = stream->runs; run; run = run->next) {
        struct sending sending = sending_for(stream, run, index++, error);
        if (goes_ahead(run) && !sending_send(&sending) && !fail_alone(stream, run, error))
            return false;
    }
    return true;
}

bool gpu_start(struct stream *base, struct run *runs, struct timeline *timeline,
               struct error *error) {
    struct gpu_stream *stream = stream_of(base);
    struct gpu *gpu = gpu_of(base->device);
    stream->runs = runs;
    stream->timeline = timeline;
    stream->state = GPU_NOT_READY;
    stream->serial_at_start = stream->serial;
    stream->announces = false;
    stream->polls = 0;
    kernel_cache_begin_lease(&gpu->kernels, &stream->lease);
    if (gpu_enter(gpu, error) && send_runs(stream, error))
        return true;
    kernel_cache_end_lease(&gpu->kernels, &stream->lease);
    error->kind = ERROR_DEVICE; /* whatever the cause, earlier steps may have written */
    return false;
}

bool gpu_is_done(struct stream *base) {
    struct gpu_stream *stream = stream_of(base);
    if (stream->announces && stream->pinned->announced == stream->serial) {
        stream->state = GPU_SUCCESS;
        return true;
    }
    if (stream->announces && ++stream->polls % POLLS_FOR_A_QUERY != 0)
        return false;
    stream->state = gpu_context_enter(gpu_of(base->device)->context);
    if (stream->state == GPU_SUCCESS)
        stream->state = gpu_stream_query(stream->handle);
    return stream->state != GPU_NOT_READY;
}

gpu_result gpu_sleep_until_done(const struct gpu_stream *stream) {
    gpu_result result = gpu_context_enter(gpu_of(stream->stream.device)->context);
    if (result == GPU_SUCCESS)
        result = gpu_event_record(stream->sleeper, stream->handle);
    return result == GPU_SUCCESS ? gpu_event_wait(stream->sleeper) : result;
}

bool gpu_finish(struct stream *base, struct error *error) {
    struct gpu_stream *stream = stream_of(base);
    while (stream->state == GPU_NOT_READY && nanoseconds() - stream->started < WATCHED_NANOSECONDS)
        gpu_is_done(base);
    gpu_result result =
        stream->state == GPU_NOT_READY ? gpu_sleep_until_done(stream) : stream->state;
    kernel_cache_end_lease(&gpu_of(base->device)->kernels, &stream->lease);
    if (!gpu_check(result, "finish its work", error)) {
        error->kind = ERROR_DEVICE;
        return false;
    }
    if (stream->timeline)
        end_timeline(stream);
    int index = 0;
    for (struct run *run = stream->runs; run; run = run->next) {
        struct sending sending = sending_for(stream, run, index++, error);
        if (goes_ahead(run))
            sending_collect(&sending);
    }
    transform_plans_trim(&stream->plans);
    return true;
}
