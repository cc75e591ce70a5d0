/* What a GPU's stream holds. A run is first prepared as a list of commands, which are then sent,
 * one by one or as a graph. */
#pragma once

#include "kernels/backends/gpu/generate.h"
#include "kernels/backends/gpu/gpu.h"
#include "kernels/math/sampling.h"

/* Small copies pass through pinned staging, so that they do not make the caller wait. */
enum {
    STAGED_COPY_BYTES = 128 << 10,
    STAGING_BYTES_A_RUN = STAGED_COPY_BYTES + sizeof(int64_t[SAMPLE_PAIRS][2]),
    KEPT_GRAPHS = 16
};

/* The device sees it at the same address. */
struct pinned {
    struct device_report reports[MAX_RUNS];
    _Atomic unsigned long long
        completed; /* the serial of a launch that has set this flag at its end */
    _Alignas(64) char staging[];
};

/* A launch, which its arguments follow; or a step that the driver or a library carries out. */
struct command {
    const struct step *step;
    size_t bytes; /* up to the next */
    const char *name;
    char *staging;
    void *indirect_words;
    bool may_refuse, may_flag_completion;
    /* From here on, all that the device sees of a launch. */
    gpu_function function; /* NULL for a step */
    int64_t blocks, threads;
    struct fixed_arguments fixed;
    union word words[];
};

struct commands {
    char *start, *end;
    size_t capacity;
    const struct run *run; /* whose they are, until they are sent */
    int launches;
    bool may_refuse, has_steps, has_product; /* the last by the library */
};

// NOLINTBEGIN(bugprone-macro-parentheses): it declares its variable
#define FOR_COMMANDS(command, commands)                       \
    for (struct command *command = (void *)(commands)->start; \
         (char *)(command) != (commands)->end;                \
         command = (void *)((char *)(command) + (command)->bytes))
// NOLINTEND(bugprone-macro-parentheses)

struct run_in_progress {
    struct run *run;
    struct lease lease;
    unsigned long long
        flagged_serial; /* of its last launch, if that sets the completion flag; or 0 */
    gpu_event event;
    bool has_event;
};

struct gpu_stream {
    struct stream stream;
    gpu_stream handle;
    gpu_event sleeper;
    gpu_event marks[MAX_TIMINGS + 1]; /* around the timings */
    struct pinned *pinned;
    gpu_address tallies;
    gpu_address records; /* room for a batch, on a STREAM_BATCHES */
    unsigned long long serial;
    struct library_plans plans;
    struct commands commands;
    struct kept_graph {
        XXH128_hash_t key;
        gpu_graph graph;
        int sightings;
        uint64_t last_use;
    } graphs[KEPT_GRAPHS];
    uint64_t graph_clock;

    /* A ring of `count` from `oldest`, of which the first `done` are known to be. */
    struct run_in_progress ring[MAX_RUNS];
    int oldest, count, done;
    gpu_result failure;
    uint64_t started; /* when it last stopped being idle */
    unsigned polls, runs_since_event;
};

static inline struct gpu *stream_gpu(const struct gpu_stream *stream) {
    return gpu_of(stream->stream.device);
}

/* The place in the ring of the run that is `age` younger than the oldest. */
static inline int ring_place(const struct gpu_stream *stream, int age) {
    return (stream->oldest + age) % MAX_RUNS;
}

static inline gpu_result gpu_sleep_until_done(const struct gpu_stream *stream) {
    gpu_result result = gpu_context_enter(stream_gpu(stream)->context);
    if (result == GPU_SUCCESS)
        result = gpu_event_record(stream->sleeper, stream->handle);
    return result == GPU_SUCCESS ? gpu_event_wait(stream->sleeper) : result;
}
