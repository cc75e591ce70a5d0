/* Puts one run's copies and launches on a stream, and collects what they leave for the host. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/backends/cpu/batch/batch.h"
#include "kernels/backends/gpu/generate.h"
#include "kernels/backends/gpu/stream.h"
#include "kernels/math/records.h"
#include "proto/integers.h"

enum {
    MAX_QUICK_LAUNCHES = 32,
    RESIDENT_BLOCKS = 8, /* of a multiprocessor */
    /* A kernel reads this many records across the bus sooner than a copy could bring them. */
    MAX_UNCOPIED_RECORDS = 2048,
};

struct sending sending_for(struct gpu_stream *stream, struct run *run, int index,
                           struct error *error) {
    return (struct sending){
        .stream = stream,
        .run = run,
        .report = &stream->pinned->reports[index],
        .staging = stream->pinned->staging + (size_t)index * STAGING_BYTES_A_RUN,
        .error = error,
    };
}

static struct gpu *gpu_for(const struct sending *sending) {
    return gpu_of(sending->stream->stream.device);
}

/* Of a step that crosses the bus. */
static size_t staged_bytes(const struct step *step) {
    return step->kind == STEP_SAMPLE ? SAMPLE_PAIRS * sizeof *step->sample : step->copy.bytes;
}

/* Copies leave room for samples, which have no other way. */
static bool stages(const struct step *step, size_t *staged) {
    size_t bytes = (size_t)round_up((int64_t)staged_bytes(step), 16);
    bool fits =
        *staged + bytes <= (step->kind == STEP_SAMPLE ? STAGING_BYTES_A_RUN : STAGED_COPY_BYTES);
    *staged += fits ? bytes : 0;
    return fits;
}

/* A copy's place in the staging area, or NULL if it is too large for what is left. */
static char *stage(struct sending *sending, const struct step *copy) {
    char *place = sending->staging + sending->staged;
    return stages(copy, &sending->staged) ? place : NULL;
}

struct survey {
    struct gpu *gpu;
    int launches;
};

static bool is_ready(const struct launch *launch, void *context) {
    struct survey *survey = context;
    return ++survey->launches <= MAX_QUICK_LAUNCHES && !launch->indirect_words &&
           kernel_cache_find(&survey->gpu->kernels, launch);
}

bool gpu_is_quick(struct device *device, const struct step *steps) {
    struct survey survey = {.gpu = gpu_of(device)};
    size_t staged = 0;
    for (const struct step *step = steps; step; step = step->next) {
        if (step->kind == STEP_SIGNAL || step->kind == STEP_PEER_COPY ||
            step->kind == STEP_TRANSFORM ||
            ((step_is_transfer(step) || step->kind == STEP_SAMPLE) && !stages(step, &staged)) ||
            !launches_visit(device, step, is_ready, &survey))
            return false;
    }
    return true;
}

static bool prepare_launch(const struct launch *launch, void *context) {
    struct sending *sending = context;
    struct gpu_stream *stream = sending->stream;
    struct gpu *gpu = gpu_for(sending);
    int64_t most_blocks = GPU_MAX_BLOCKS(kernel_facts[launch->variant.kernel].threads);
    if (launch->blocks > most_blocks)
        return FAIL(sending->error, ERROR_LIMIT, "a kernel would be past the limit of %lld blocks",
                    (long long)most_blocks);
    stream->last_launches++;
    int words = launch->indirect_words ? launch_word_count(launch) : 0;
    if (words > 0 && words > stream->indirect_capacity) {
        union word *grown = realloc(stream->indirect_words, (size_t)words * sizeof *grown);
        if (!grown) {
            error_set_no_host_memory(sending->error);
            return false;
        }
        stream->indirect_words = grown;
        stream->indirect_capacity = words;
    }
    return kernel_cache_load(&gpu->kernels, &gpu->compiler, launch, gpu->lanes, sending->error);
}

static bool prepare_transform(struct sending *sending, const struct step *step) {
    struct gpu_stream *stream = sending->stream;
    size_t bytes;
    if (!transform_plans_prepare(&stream->plans, &gpu_for(sending)->work_areas, &step->transform,
                                 stream->handle, &bytes, sending->error))
        return false;
    if (bytes > step->workspace->bytes && bytes > sending->run->wanted_workspace)
        sending->run->wanted_workspace = bytes;
    return true;
}

static bool prepare_step(struct sending *sending, const struct step *step) {
    struct gpu *gpu = gpu_for(sending);
    sending->stream->last_launches = 0;
    if (step->kind == STEP_PEER_COPY)
        return step->peer.device == &gpu->device ||
               (gpu_exports(&gpu->device) &&
                gpu_open_peer_memory(gpu, step->peer.source->address, sending->error));
    if (step->kind == STEP_TRANSFORM)
        return prepare_transform(sending, step);
    return launches_visit(&gpu->device, step, prepare_launch, sending);
}

bool sending_prepare(struct sending *sending) {
    sending->run->wanted_workspace = 0;
    for (const struct step *step = sending->run->steps; step; step = step->next) {
        if (!prepare_step(sending, step)) {
            sending->run->wanted_workspace = 0;
            return false;
        }
    }
    return true;
}

/* Ends the sending of one copy or launch. */
static bool sent(const struct sending *sending, gpu_result result, const char *name) {
    struct gpu_stream *stream = sending->stream;
    sending->run->has_written |= result == GPU_SUCCESS && sending->step->writes_in_place;
    if (result == GPU_SUCCESS && stream->timeline) {
        int index =
            timeline_add(stream->timeline, (struct timing){.run = sending->run, .name = name});
        result = gpu_event_record(stream->marks[index + 1], stream->handle);
    }
    return gpu_check(result, "start its work", sending->error);
}

static gpu_result pass_words(struct gpu_stream *stream, const struct launch *launch,
                             union word *near) {
    if (!launch->indirect_words) {
        launch_write_words(launch, near);
        return GPU_SUCCESS;
    }
    near->pointer = launch->indirect_words;
    launch_write_words(launch, stream->indirect_words);
    /* The driver has read pageable memory by the time that it returns. */
    return gpu_upload(gpu_address_of(launch->indirect_words), stream->indirect_words,
                      (size_t)launch_word_count(launch) * sizeof *near, stream->handle);
}

/* Each link of a chain would cross the bus on its own. */
static gpu_result pass_records(const struct gpu_stream *stream, const struct batch *batch,
                               void **records) {
    gpu_address address = stream->records;
    gpu_result result = batch->is_chained || batch->count > MAX_UNCOPIED_RECORDS
                            ? gpu_upload(address, batch->records,
                                         batch->count * sizeof *batch->records, stream->handle)
                            : gpu_address_of_pinned(&address, batch->records);
    *records = gpu_pointer_to(address);
    return result;
}

static bool is_one_wave(const struct gpu *gpu, const struct launch *launch) {
    return launch->blocks <= RESIDENT_BLOCKS * gpu->multiprocessors;
}

/* A large launch starts where the last one ended, since the cache holds those elements if the two
 * share an array. */
static bool goes_backwards(struct gpu *gpu, const struct launch *launch) {
    return launch->may_reverse && !is_one_wave(gpu, launch) &&
           atomic_fetch_add_explicit(&gpu->passes, 1, memory_order_relaxed) % 2;
}

/* Each block must then stay until its stores are done, which would hold up a next wave: by 6% for
 * long arithmetic on an H200. */
static bool announces(const struct sending *sending, const struct launch *launch) {
    struct gpu_stream *stream = sending->stream;
    bool is_last = !sending->run->next && !sending->step->next && --stream->last_launches == 0;
    return is_last && !stream->timeline && launch_can_announce(launch) &&
           is_one_wave(gpu_for(sending), launch);
}

static gpu_result pass_fixed(struct sending *sending, const struct launch *launch,
                             struct fixed_arguments *fixed) {
    struct gpu_stream *stream = sending->stream;
    *fixed = launch->arguments;
    struct tallies *tallies = (struct tallies *)gpu_pointer_to(stream->tallies);
    fixed->refuser = &tallies->refuser;
    fixed->ended = &tallies->ended;
    fixed->serial_at_start = stream->serial_at_start;
    stream->announces = announces(sending, launch);
    fixed->announced = stream->announces ? (void *)&stream->pinned->announced : NULL;
    fixed->report = sending->report;
    fixed->backwards = goes_backwards(gpu_for(sending), launch);
    fixed->serial = ++stream->serial;
    fixed->guard = sending->guard ? sending->guard : fixed->serial;
    if (launch->may_refuse)
        sending->guard = fixed->guard;
    if (sending->step->kind == STEP_SAMPLE)
        fixed->keys_out = stage(sending, sending->step);
    return sending->step->kind == STEP_BATCH
               ? pass_records(stream, sending->step->batch, &fixed->items)
               : GPU_SUCCESS;
}

static bool send_launch(const struct launch *launch, void *context) {
    struct sending *sending = context;
    const struct kernel_facts *kernel = &kernel_facts[launch->variant.kernel];
    struct gpu *gpu = gpu_for(sending);
    struct {
        struct fixed_arguments fixed;
        union word words[MAX_DIRECT_WORDS];
    } arguments;
    gpu_result result = pass_fixed(sending, launch, &arguments.fixed);
    if (result == GPU_SUCCESS)
        result = pass_words(sending->stream, launch, arguments.words);
    if (result == GPU_SUCCESS)
        result = gpu_launch(kernel_cache_find(&gpu->kernels, launch), (unsigned)launch->blocks,
                            kernel->threads, sending->stream->handle, (void *[]){&arguments},
                            gpu->has_dependent_launch);
    return sent(sending, result, kernel->function);
}

static bool send_copy(struct sending *sending, const struct step *step) {
    gpu_stream handle = sending->stream->handle;
    gpu_address address = gpu_address_of(step->copy.buffer->address + step->copy.offset);
    size_t bytes = step->copy.bytes;
    if (step->kind == STEP_ZERO)
        return sent(sending, gpu_fill(address, 0, bytes, handle), "zero");
    char *staging = stage(sending, step);
    void *host = staging ? staging : step->copy.host;
    if (step->kind == STEP_DOWNLOAD)
        return sent(sending, gpu_download(host, address, bytes, handle), "download");
    if (staging)
        memcpy(staging, step->copy.host, bytes);
    return sent(sending, gpu_upload(address, host, bytes, handle), "upload");
}

static bool send_peer_copy(const struct sending *sending, const struct step *step) {
    return sent(sending,
                gpu_copy_from_peer(
                    gpu_address_of(step->peer.target->address), gpu_for(sending)->context,
                    gpu_address_of(step->peer.source->address), gpu_of(step->peer.device)->context,
                    step->peer.source->bytes, sending->stream->handle),
                step->peer.device == &gpu_for(sending)->device ? "copy" : "peer_copy");
}

/* The pieces before a signal are too large to have been staged. */
static bool send_signal(const struct sending *sending, const struct step *step) {
    if (!gpu_check(gpu_sleep_until_done(sending->stream), "finish a copy", sending->error))
        return false;
    if (!sending->report->refused)
        atomic_store_explicit((_Atomic uint64_t *)step->copy.host, step->copy.bytes,
                              memory_order_release);
    return true;
}

/* The library's kernels cannot look at the flag of a bounds error, so the host does. */
static bool send_transform(const struct sending *sending, const struct step *step) {
    struct gpu_stream *stream = sending->stream;
    if (sending->guard &&
        !gpu_check(gpu_sleep_until_done(stream), "check its indices", sending->error))
        return false;
    /* A library that fails may have launched some of its kernels. */
    sending->run->has_written |= !sending->report->refused && step->writes_in_place;
    return sending->report->refused ||
           (transform_plans_send(&stream->plans, step, sending->error) &&
            sent(sending, GPU_SUCCESS, "fft"));
}

static bool send_step(struct sending *sending, const struct step *step) {
    sending->step = step;
    if (step->kind == STEP_ZERO || step_is_transfer(step))
        return send_copy(sending, step);
    if (step->kind == STEP_PEER_COPY)
        return send_peer_copy(sending, step);
    if (step->kind == STEP_SIGNAL)
        return send_signal(sending, step);
    if (step->kind == STEP_TRANSFORM)
        return send_transform(sending, step);
    return launches_visit(&gpu_for(sending)->device, step, send_launch, sending);
}

bool sending_send(struct sending *sending) {
    sending->report->refused = 0;
    for (const struct step *step = sending->run->steps; step; step = step->next) {
        if (!send_step(sending, step))
            return false;
    }
    return true;
}

void sending_collect(struct sending *sending) {
    const struct device_report *report = sending->report;
    sending->run->refused = report->refused;
    sending->run->bounds_error =
        (struct bounds_error){report->site, report->index, report->position};
    for (const struct step *step = sending->run->steps; step; step = step->next) {
        const char *staging =
            step_is_transfer(step) || step->kind == STEP_SAMPLE ? stage(sending, step) : NULL;
        if (staging && step->kind != STEP_UPLOAD)
            memcpy(step->kind == STEP_SAMPLE ? step->sample : step->copy.host, staging,
                   staged_bytes(step));
    }
}
