/* A GPU's stream. stream.c keeps it, and send.c puts steps on it. */
#pragma once

#include "kernels/backends/gpu/gpu.h"

/* Small copies pass through pinned staging, so that they do not make the caller wait. */
enum {
    STAGED_COPY_BYTES = 128 << 10,
    STAGING_BYTES_A_RUN = STAGED_COPY_BYTES + sizeof(int64_t[SAMPLE_PAIRS][2])
};

/* The device sees it at the same address. */
struct pinned {
    struct device_report reports[MAX_RUNS];
    _Atomic unsigned long long announced; /* the serial of a launch that has told of its own end */
    _Alignas(64) char staging[];
};

/* In the device's memory, for the stream's launches to share. See `struct fixed_arguments`. */
struct tallies {
    unsigned long long refuser;
    unsigned ended;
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
    union word *indirect_words;
    int indirect_capacity;
    struct transform_plans plans;

    /* Of the runs in progress. */
    struct run *runs;
    struct timeline *timeline;
    uint64_t started;
    unsigned long long serial_at_start;
    struct lease lease;
    gpu_result state;
    int last_launches; /* of the last step, that are not yet sent */
    bool announces;    /* the last of them does so */
    unsigned polls;
};

/* A run as it is sent, or as its results are collected. */
struct sending {
    struct gpu_stream *stream;
    struct run *run;
    struct device_report *report;
    char *staging;
    size_t staged;
    const struct step *step;
    unsigned long long guard; /* its first launch that may refuse, or 0 */
    struct error *error;
};

/* For the stream's run number `index`. */
struct sending sending_for(struct gpu_stream *stream, struct run *run, int index,
                           struct error *error);
/* Does all that can fail without the device being at fault. Blocks unless the run is quick.
 * Sets the run's `wanted_workspace`. */
bool sending_prepare(struct sending *sending);
bool sending_send(struct sending *sending);
/* Once the stream is done. */
void sending_collect(struct sending *sending);

gpu_result gpu_sleep_until_done(const struct gpu_stream *stream);

/* The back end's entries. */
struct stream *gpu_open_stream(struct device *device, enum stream_kind kind, struct error *error);
void gpu_close_stream(struct stream *base);
bool gpu_is_quick(struct device *device, const struct step *steps);
bool gpu_start(struct stream *stream, struct run *runs, struct timeline *timeline,
               struct error *error);
bool gpu_is_done(struct stream *stream);
bool gpu_finish(struct stream *stream, struct error *error);
