/* Expands each step once, finds its kernels and plans, and writes down their arguments. */
#include "kernels/backends/gpu/commands.h"
#include "kernels/backends/gpu/expansion.h"

#include <stdlib.h>

#include "proto/integers.h"

enum { MAX_QUICK_LAUNCHES = 64, RESIDENT_BLOCKS = 8 /* of a multiprocessor */ };

struct staging {
    char *start;
    size_t used;
};

struct preparing {
    struct gpu_stream *stream;
    struct run *run;
    const struct step *step;
    struct staging staging;
    bool may_block;
};

static struct staging staging_at(const struct gpu_stream *stream, int place) {
    return (struct staging){stream->pinned->staging + (size_t)place * STAGING_BYTES_A_RUN, 0};
}

static size_t staged_bytes(const struct step *step) {
    return step->kind == STEP_SAMPLE ? SAMPLE_PAIRS * sizeof *step->sample : step->copy.bytes;
}

/* NULL for a step that does not cross the bus, or is too large for what is left. Copies leave room
 * for a sample, which has no other way. */
static char *stage(struct staging *staging, const struct step *step) {
    if (!step_is_transfer(step) && step->kind != STEP_SAMPLE)
        return NULL;
    size_t bytes = (size_t)round_up((int64_t)staged_bytes(step), 16);
    if (staging->used + bytes >
        (step->kind == STEP_SAMPLE ? STAGING_BYTES_A_RUN : STAGED_COPY_BYTES))
        return NULL;
    staging->used += bytes;
    return staging->start + staging->used - bytes;
}

/* Zeroed, so that equal commands have equal bytes. */
static struct command *add_command(struct preparing *preparing, int words) {
    struct commands *commands = &preparing->stream->commands;
    size_t bytes = sizeof(struct command) + (size_t)words * sizeof(union word),
           used = (size_t)(commands->end - commands->start);
    if (used + bytes > commands->capacity) {
        char *grown =
            or_no_memory(realloc(commands->start, 2 * (used + bytes)), &preparing->run->error);
        if (!grown)
            return NULL;
        commands->start = grown;
        commands->capacity = 2 * (used + bytes);
    }
    struct command *command = memset(commands->start + used, 0, bytes);
    commands->end = commands->start + used + bytes;
    command->step = preparing->step;
    command->bytes = bytes;
    command->staging = stage(&preparing->staging, preparing->step);
    return command;
}

static gpu_function find_kernel(const struct preparing *preparing, const struct launch *launch) {
    struct gpu *gpu = stream_gpu(preparing->stream);
    struct error *error = &preparing->run->error;
    if (launch->blocks > INT32_MAX) {
        error_set(error, ERROR_LIMIT, "a kernel would be past the limit of %d blocks", INT32_MAX);
        return NULL;
    }
    bool may_go_on =
        preparing->may_block
            ? kernel_cache_load(&gpu->kernels, &gpu->compiler, launch, gpu->device.lanes, error)
            : preparing->stream->commands.launches < MAX_QUICK_LAUNCHES && !launch->indirect_words;
    return may_go_on ? kernel_cache_find(&gpu->kernels, launch) : NULL;
}

static bool add_launch(const struct launch *launch, void *context) {
    struct preparing *preparing = context;
    struct gpu_stream *stream = preparing->stream;
    struct gpu *gpu = stream_gpu(stream);
    gpu_function function = find_kernel(preparing, launch);
    int pointers = launch->indirect_words != NULL;
    struct command *command =
        function ? add_command(preparing, pointers + launch_word_count(launch)) : NULL;
    if (!command)
        return false;
    bool is_one_wave = launch->blocks <= RESIDENT_BLOCKS * gpu->device.multiprocessors;
    command->name = kernel_facts[launch->variant.kernel].function;
    command->function = function;
    command->blocks = launch->blocks;
    command->threads = launch_threads(launch);
    command->may_refuse = launch->may_refuse && !preparing->step->is_trusted;
    /* Each block must then stay until its stores are done, which would hold up a next wave: by 6%
     * for long arithmetic on an H200. */
    command->may_flag_completion = is_one_wave && launch_can_flag_completion(launch);
    command->fixed = launch->arguments;
    command->fixed.tallies = (struct tallies *)gpu_pointer_to(stream->tallies);
    /* A large launch starts where the last one ended, since the cache holds those elements if the
     * two share an array. */
    command->fixed.backwards = launch->may_reverse && !is_one_wave &&
                               atomic_fetch_add_explicit(&gpu->passes, 1, memory_order_relaxed) % 2;
    if (preparing->step->kind == STEP_SAMPLE)
        command->fixed.keys_out = command->staging;
    command->indirect_words = command->words->pointer = launch->indirect_words;
    launch_write_words(launch, command->words + pointers);
    stream->commands.launches++;
    stream->commands.may_refuse |= command->may_refuse;
    return true;
}

/* A library's kernels cannot look at the flag of a bounds error, so after a check the host waits.
 */
static bool prepare_call(const struct preparing *preparing, const struct step *step) {
    struct gpu_stream *stream = preparing->stream;
    struct run *run = preparing->run;
    size_t bytes;
    if (!preparing->may_block)
        return !stream->commands.may_refuse && library_plans_are_ready(&stream->plans, step);
    if (!library_plans_prepare(&stream->plans, &stream_gpu(stream)->work_areas, step,
                               stream->handle, &bytes, &run->error))
        return false;
    if (bytes > step->workspace->bytes && bytes > run->wanted_workspace)
        run->wanted_workspace = bytes;
    return true;
}

/* The library keeps nothing for it, so a graph may hold the call. Its arguments tell it apart. */
static bool add_product(struct preparing *preparing, const struct step *step) {
    struct command *command = add_command(preparing, sizeof step->product / sizeof(union word));
    if (!command)
        return false;
    command->fixed.keys = place_address(step->operands[0]);
    command->fixed.items = place_address(step->operands[1]);
    command->fixed.items_out = place_address(step->target);
    command->fixed.counts = step->workspace->address;
    command->fixed.width = (int)program_dtype(step->values);
    memcpy(command->words, &step->product, sizeof step->product);
    preparing->stream->commands.has_product = true;
    return prepare_call(preparing, step);
}

static bool add_step(struct preparing *preparing, const struct step *step) {
    struct gpu *gpu = stream_gpu(preparing->stream);
    preparing->step = step;
    bool is_library = library_takes(step, preparing->may_block);
    if (is_library && step->kind == STEP_PRODUCT)
        return add_product(preparing, step);
    preparing->stream->commands.has_steps |=
        is_library || step->kind <= STEP_BATCH || step->kind == STEP_SAMPLE;
    if (!is_library && step->kind >= STEP_BATCH)
        return launches_visit(&gpu->device, step, add_launch, preparing);
    struct command *command = add_command(preparing, 0);
    if (!command)
        return false;
    if (is_library)
        return prepare_call(preparing, step);
    if (!preparing->may_block)
        return step->kind == STEP_ZERO || command->staging;
    return step->kind != STEP_PEER_COPY || step->peer.device == &gpu->device ||
           (gpu_exports(&gpu->device) &&
            gpu_open_peer_memory(gpu, step->peer.source->address, &preparing->run->error));
}

bool commands_prepare(struct gpu_stream *stream, struct run *run, bool may_block) {
    struct commands *commands = &stream->commands;
    struct preparing preparing = {stream, run, NULL,
                                  staging_at(stream, ring_place(stream, stream->count)), may_block};
    *commands = (struct commands){commands->start, commands->start, .capacity = commands->capacity};
    run->wanted_workspace = 0;
    for (const struct step *step = run->steps; step; step = step->next) {
        if (!add_step(&preparing, step)) {
            run->wanted_workspace = 0;
            return false;
        }
    }
    commands->run = run;
    return true;
}

void commands_collect(const struct gpu_stream *stream, int place) {
    const struct device_report *report = &stream->pinned->reports[place];
    struct run *run = stream->ring[place].run;
    struct staging staging = staging_at(stream, place);
    run->refused = report->refused;
    run->bounds_error = (struct bounds_error){report->site, report->index, report->position};
    for (const struct step *step = run->steps; step; step = step->next) {
        const char *staged = stage(&staging, step);
        if (staged && step->kind != STEP_UPLOAD)
            memcpy(step->kind == STEP_SAMPLE ? step->sample : step->copy.host, staged,
                   staged_bytes(step));
    }
}
