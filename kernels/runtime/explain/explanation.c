/* Gathers steps, their kernels and their times. */
#include "kernels/runtime/explain/explanation.h"

#include <stdlib.h>
#include <utlist.h>

#include "proto/integers.h"

enum { MAX_ASSEMBLY_BYTES = 16 << 20 };

static const char *const step_names[] = {
    [STEP_ZERO] = "zero",
    [STEP_UPLOAD] = "upload",
    [STEP_DOWNLOAD] = "download",
    [STEP_SIGNAL] = "signal",
    [STEP_PEER_COPY] = "peer_copy",
    [STEP_BATCH] = "batch",
    [STEP_MAP] = "map",
    [STEP_REDUCE] = "reduce",
    [STEP_SCAN] = "scan",
    [STEP_SEARCH] = "search",
    [STEP_COMPACT] = "compact",
    [STEP_FOURIER] = "fft",
    [STEP_TRANSFORM] = "fft",
    [STEP_CHECK] = "check",
    [STEP_SAMPLE] = "sample",
    [STEP_ACCUMULATE] = "accumulate",
    [STEP_CLAIM] = "claim",
    [STEP_PULL] = "pull",
    [STEP_SORT] = "sort",
    [STEP_FOLD] = "fold",
    [STEP_PRODUCT] = "matmul",
    [STEP_SPREAD] = "spread",
    [STEP_INTERPOLATE] = "interpolate",
};

static const char *keep_text(struct arena *arena, const char *text, struct error *error) {
    return arena_copy(arena, text, strlen(text) + 1, error);
}

/* For the last step. Launches with one source share their kernel. */
static bool add_launch(const struct listed_launch *listed, void *context, struct error *error) {
    struct explanation *explanation = context;
    struct arena *arena = explanation->arena;
    struct explained_launch *launch = ARENA_NEW(arena, struct explained_launch, error);
    if (!launch)
        return false;
    launch->blocks = listed->blocks;
    LL_APPEND(explanation->steps[explanation->step_count - 1].launches, launch);
    struct explained_kernel **link = &explanation->kernels;
    for (; *link; link = &(*link)->next, launch->kernel++) {
        if (strcmp((*link)->source, listed->source) == 0)
            return true;
    }
    const char *source = keep_text(arena, listed->source, error);
    *link = source ? ARENA_NEW(arena, struct explained_kernel, error) : NULL;
    if (*link)
        **link = (struct explained_kernel){listed->name, source, .threads = listed->threads};
    return *link != NULL;
}

static void add_strategy(struct explained_step *explained, const struct scatter_facts *facts) {
    struct choice choice = strategy_pick(facts);
    explained->strategy = choice.strategy;
    explained->reason = choice.reason;
    explained->is_planned = facts->repeated;
    explained->statistics = facts->findings.statistics;
}

static bool add_step(struct explanation *explanation, const struct step *step,
                     struct error *error) {
    struct traffic traffic = traffic_of(step), *total = &explanation->total;
    total->read_bytes += traffic.read_bytes;
    total->written_bytes += traffic.written_bytes;
    total->uploaded_bytes += traffic.uploaded_bytes;
    total->downloaded_bytes += traffic.downloaded_bytes;
    if (explanation->step_count == MAX_EXPLAINED_STEPS) {
        explanation->omitted_steps++;
        return true;
    }
    struct explained_step *explained = &explanation->steps[explanation->step_count++];
    *explained = (struct explained_step){.name = step_names[step->kind], .traffic = traffic};
    if ((step->kind == STEP_ACCUMULATE || step->kind == STEP_PULL || step->kind == STEP_FOLD) &&
        step->facts)
        add_strategy(explained, step->facts);
    return !explanation->chip ||
           explanation->inspector->list(explanation->chip, step, add_launch, explanation, error);
}

bool explanation_add_steps(struct explanation *explanation, const struct step *steps,
                           struct error *error) {
    for (const struct step *step = steps; step; step = step->next) {
        if (!add_step(explanation, step, error))
            return false;
    }
    return true;
}

bool explanation_add_batch(struct explanation *explanation, const struct scatter *scatter,
                           struct error *error) {
    struct step batch = {.kind = STEP_BATCH, .count = scatter->update_count * scatter->row_length};
    if (!add_step(explanation, &batch, error))
        return false;
    struct explained_step *explained = &explanation->steps[explanation->step_count - 1];
    explained->strategy = STRATEGY_BATCH;
    explained->reason = "it is small and its operands come with it, so the host computes it and "
                        "it shares a launch with others";
    explained->traffic.written_bytes = explanation->total.written_bytes =
        lesser(scatter->update_count, scatter->key_count) * scatter->row_length *
        access_bytes(&scatter->target.access);
    return true;
}

bool explanation_inspect(struct explanation *explanation, bool with_assembly, struct error *error) {
    size_t bytes = 0;
    for (struct explained_kernel *kernel = explanation->kernels; kernel; kernel = kernel->next) {
        char *assembly = NULL;
        if (!explanation->inspector->inspect(explanation->chip, kernel->source, kernel->threads,
                                             &kernel->usage, with_assembly ? &assembly : NULL,
                                             error))
            return false;
        if (!assembly)
            continue;
        bytes += strlen(assembly);
        if (bytes <= MAX_ASSEMBLY_BYTES)
            kernel->assembly = keep_text(explanation->arena, assembly, error);
        else
            error_set(error, ERROR_LIMIT, "the assembly is past the limit of %d MiB",
                      MAX_ASSEMBLY_BYTES >> 20);
        free(assembly);
        if (!kernel->assembly)
            return false;
    }
    return true;
}

void measurement_add(struct measurement *measurement, const char *name, int64_t nanoseconds) {
    if (strcmp(name, "copy") == 0)
        return; /* of a target, for the trial */
    int i = 0;
    while (i < measurement->count && strcmp(measurement->spans[i].name, name) != 0)
        i++;
    if (i < MAX_SPAN_NAMES) {
        measurement->count += i == measurement->count;
        measurement->spans[i].name = name;
        measurement->spans[i].nanoseconds += nanoseconds;
    }
    if (strcmp(name, step_names[STEP_UPLOAD]) != 0)
        measurement->nanoseconds += nanoseconds;
}

int64_t bytes_per_second(int64_t bytes, int64_t nanoseconds) {
    return nanoseconds > 0 ? (int64_t)((double)bytes * 1e9 / (double)nanoseconds) : 0;
}

int64_t explanation_bytes_per_second(const struct explanation *explanation) {
    return bytes_per_second(explanation->total.read_bytes + explanation->total.written_bytes,
                            explanation->best.nanoseconds);
}

int64_t explanation_percent_of_copy(const struct explanation *explanation) {
    int64_t copy = explanation->copy_bytes_per_second;
    return copy ? (100 * explanation_bytes_per_second(explanation) + copy / 2) / copy : 0;
}
