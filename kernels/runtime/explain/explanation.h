/* What a request would do, as `explain` tells it. All of it lies in one arena. */
#pragma once

#include "kernels/runtime/explain/inspector.h"
#include "kernels/runtime/explain/traffic.h"
#include "kernels/runtime/strategy.h"

enum { MAX_EXPLAINED_STEPS = 64, MAX_SPAN_NAMES = 32, MAX_NOTES = 16 };

struct explained_kernel {
    const char *name, *source, *assembly;
    int threads;
    struct kernel_usage usage;
    struct explained_kernel *next;
};

struct explained_launch {
    int kernel; /* its place in the list */
    int64_t blocks;
    struct explained_launch *next;
};

struct explained_step {
    const char *name;
    struct traffic traffic;
    struct explained_launch *launches;
    /* Of the step that brings a scatter's updates into its target. Other steps have no reason. */
    const char *reason;
    enum strategy strategy;
    bool is_planned;
    struct key_statistics statistics;
};

/* One run on the device, by the name of kernel or step. Zero is an empty one. */
struct measurement {
    int count;
    struct named_time {
        const char *name;
        int64_t nanoseconds;
    } spans[MAX_SPAN_NAMES];
    int64_t nanoseconds; /* of all but uploads */
};

struct note {
    const char *topic;
    char text[256];
};

/* Set the first three members, or for the CPU the first, and zero the rest. */
struct explanation {
    struct arena *arena;
    const struct inspector *inspector;
    struct device *chip;

    struct explained_step steps[MAX_EXPLAINED_STEPS];
    int step_count;
    int64_t omitted_steps;
    struct traffic total; /* its bytes, with those of omitted steps */
    struct explained_kernel *kernels;
    bool is_partial; /* the request would go on, with what the host learns from these steps */

    bool is_timed;
    struct measurement best;
    int64_t copy_bytes_per_second;

    struct note notes[MAX_NOTES];
    int note_count;
};

bool explanation_add_steps(struct explanation *explanation, const struct step *steps,
                           struct error *error);
/* For a scatter that the host would evaluate. */
bool explanation_add_batch(struct explanation *explanation, const struct scatter *scatter,
                           struct error *error);
/* Blocks. Compiles each kernel. */
bool explanation_inspect(struct explanation *explanation, bool with_assembly, struct error *error);
/* Last of all. */
void explanation_add_notes(struct explanation *explanation);

/* `name` must be static. */
void measurement_add(struct measurement *measurement, const char *name, int64_t nanoseconds);
/* 0 where the device's clock was too coarse to tell. */
int64_t bytes_per_second(int64_t bytes, int64_t nanoseconds);
int64_t explanation_bytes_per_second(const struct explanation *explanation);
int64_t explanation_percent_of_copy(const struct explanation *explanation);
