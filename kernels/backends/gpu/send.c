/* Numbers launches so that they stop after a bounds error, and cuts long ones into slices. */
#include "kernels/backends/gpu/send.h"

#include <stdatomic.h>

#include "kernels/math/records.h"
#include "kernels/runtime/batch_records.h"
#include "proto/integers.h"

enum { /* A kernel reads this many records across the bus sooner than a copy could bring them. */
       MAX_UNCOPIED_RECORDS = 2048,
       /* For each multiprocessor: a slice's last wave leaves some of them idle, so it has several
          waves. But blocks that are themselves long get one, or a cancel would wait too long. */
       USUAL_SLICE_BLOCKS = 32,
       MIN_SLICE_BLOCKS = 8,
       MAX_SLICE_OVERRUN = 4,
};

struct sending {
    struct gpu_stream *stream;
    struct run *run;
    struct device_report *report;
    struct error *error;
    unsigned long long guard; /* its first launch that may refuse, or 0 */
    /* Of a long run. */
    double unawaited_work;
    bool has_paused, has_marked_slice, is_writing, is_stopped;
};

/* Leaves the device the slice that was sent last, so that it does not idle. */
static gpu_result await_earlier_slices(struct sending *sending) {
    struct gpu_stream *stream = sending->stream;
    gpu_result result = sending->has_marked_slice ? gpu_event_wait(stream->sleeper) : GPU_SUCCESS;
    sending->has_marked_slice = true;
    return result == GPU_SUCCESS ? gpu_event_record(stream->sleeper, stream->handle) : result;
}

/* Comes before each slice. Whatever is not yet writing in place can be cancelled with no harm, so
 * the first slice that does waits for all of those. */
static bool pace(struct sending *sending, const struct step *step, double work) {
    struct run *run = sending->run;
    if (!run->pause)
        return true;
    bool starts_writing = step->writes_in_place && !sending->is_writing;
    if (!sending->has_paused || starts_writing ||
        sending->unawaited_work + work > sending->stream->stream.device->traits.slice_work) {
        gpu_result result = !sending->has_paused ? GPU_SUCCESS
                            : starts_writing     ? gpu_sleep_until_done(sending->stream)
                                                 : await_earlier_slices(sending);
        if (!gpu_check(result, "finish a slice", sending->error))
            return false;
        sending->is_stopped = !run->pause(run, step, sending->unawaited_work);
        sending->unawaited_work = 0;
    }
    sending->has_paused = true;
    sending->is_writing |= step->writes_in_place;
    sending->unawaited_work += work;
    return true;
}

/* Ends the sending of one copy or launch. */
static bool sent(const struct sending *sending, const struct step *step, gpu_result result,
                 const char *name) {
    struct timeline *timeline = sending->run->timeline;
    sending->run->has_written |= result == GPU_SUCCESS && step->writes_in_place;
    if (result == GPU_SUCCESS && timeline)
        result = gpu_event_record(
            sending->stream->marks[timeline_add(timeline, (struct timing){.name = name}) + 1],
            sending->stream->handle);
    return gpu_check(result, "start its work", sending->error);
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

/* Only a run that finds the stream idle is awaited so keenly as to need the completion flag. Other
 * launches that no check concerns get no number, and so are alike each time. */
static void number_launch(struct sending *sending, struct command *command) {
    struct gpu_stream *stream = sending->stream;
    struct fixed_arguments *fixed = &command->fixed;
    struct run_in_progress *oldest = &stream->ring[stream->oldest];
    bool flags = command->may_flag_completion &&
                 (char *)command + command->bytes == stream->commands.end &&
                 oldest->run == sending->run && !sending->run->timeline && !sending->run->pause;
    if (!flags && !command->may_refuse && !sending->guard)
        return;
    fixed->report = sending->report;
    fixed->serial = ++stream->serial;
    fixed->guard = sending->guard ? sending->guard : fixed->serial;
    sending->guard = command->may_refuse ? fixed->guard : sending->guard;
    if (!flags)
        return;
    fixed->serial_at_start = fixed->guard - 1;
    fixed->completion_flag = (void *)&stream->pinned->completed;
    oldest->flagged_serial = fixed->serial;
}

static int64_t blocks_of_a_slice(const struct device *device, const struct command *command) {
    bool has_stages = command->fixed.stage_starts[0]; /* their tallies must come back to 0 */
    if (command->step->work <= device->traits.slice_work || has_stages)
        return command->blocks;
    int64_t timely =
        (int64_t)(device->traits.slice_work / command->step->work * (double)command->blocks);
    int64_t in_waves =
        lesser(timely * MAX_SLICE_OVERRUN, (int64_t)USUAL_SLICE_BLOCKS * device->multiprocessors);
    return greater(greater(timely, in_waves), (int64_t)MIN_SLICE_BLOCKS * device->multiprocessors);
}

static bool send_launch(struct sending *sending, struct command *command) {
    struct gpu_stream *stream = sending->stream;
    const struct gpu *gpu = stream_gpu(stream);
    gpu_result result = GPU_SUCCESS;
    number_launch(sending, command);
    if (command->step->kind == STEP_BATCH)
        result = pass_records(stream, command->step->batch, &command->fixed.items);
    if (command
            ->indirect_words) /* the driver has read pageable memory by the time that it returns */
        result =
            gpu_upload(gpu_address_of(command->indirect_words), command->words + 1,
                       command->bytes - sizeof *command - sizeof *command->words, stream->handle);
    double block_work = command->step->work / (double)command->blocks;
    int64_t slice =
        lesser(blocks_of_a_slice(&gpu->device, command), GPU_MAX_BLOCKS(command->threads));
    for (int64_t first = 0; first < command->blocks && result == GPU_SUCCESS; first += slice) {
        int64_t blocks = lesser(slice, command->blocks - first);
        if (!pace(sending, command->step, block_work * (double)blocks))
            return false;
        if (sending->is_stopped || (sending->run->pause && sending->report->refused))
            break;
        command->fixed.first_block = (unsigned)first;
        result = gpu_launch(command->function, (unsigned)blocks, (unsigned)command->threads,
                            stream->handle, (void *[]){&command->fixed}, gpu->has_dependent_launch);
    }
    return sent(sending, command->step, result, command->name);
}

static bool send_copy(const struct sending *sending, const struct command *command) {
    const struct step *step = command->step;
    gpu_stream handle = sending->stream->handle;
    gpu_address address = gpu_address_of(step->copy.buffer->address + step->copy.offset);
    size_t bytes = step->copy.bytes;
    if (step->kind == STEP_ZERO)
        return sent(sending, step, gpu_fill(address, 0, bytes, handle), "zero");
    void *host = command->staging ? command->staging : step->copy.host;
    if (step->kind == STEP_DOWNLOAD)
        return sent(sending, step, gpu_download(host, address, bytes, handle), "download");
    if (command->staging)
        memcpy(host, step->copy.host, bytes);
    return sent(sending, step, gpu_upload(address, host, bytes, handle), "upload");
}

static bool send_peer_copy(const struct sending *sending, const struct step *step) {
    const struct gpu *gpu = stream_gpu(sending->stream);
    return sent(sending, step,
                gpu_copy_from_peer(gpu_address_of(step->peer.target->address), gpu->context,
                                   gpu_address_of(step->peer.source->address),
                                   gpu_of(step->peer.device)->context, step->peer.source->bytes,
                                   sending->stream->handle),
                step->peer.device == &gpu->device ? "copy" : "peer_copy");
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

static bool send_call(const struct sending *sending, const struct step *step) {
    struct gpu_stream *stream = sending->stream;
    if (sending->guard &&
        !gpu_check(gpu_sleep_until_done(stream), "check its indices", sending->error))
        return false;
    if (sending->report->refused)
        return true;
    sending->run->has_written |=
        step->writes_in_place; /* a library that fails may have launched some of its kernels */
    return library_plans_send(&stream->plans, step, sending->error) &&
           sent(sending, step, GPU_SUCCESS, step->kind == STEP_PRODUCT ? "matmul" : "fft");
}

static bool send_step(struct sending *sending, const struct command *command) {
    const struct step *step = command->step;
    if (!pace(sending, step, command->step->work))
        return false;
    if (sending->is_stopped)
        return true;
    if (step->kind == STEP_PEER_COPY)
        return send_peer_copy(sending, step);
    if (step->kind == STEP_SIGNAL)
        return send_signal(sending, step);
    return step_is_library_call(step) ? send_call(sending, step) : send_copy(sending, command);
}

bool commands_send(struct gpu_stream *stream, int place, struct error *error) {
    struct sending sending = {stream, stream->ring[place].run, &stream->pinned->reports[place],
                              .error = error};
    FOR_COMMANDS (command, &stream->commands) {
        if (!sending.is_stopped &&
            !(command->function ? send_launch(&sending, command) : send_step(&sending, command)))
            return false;
    }
    return true;
}
