/* Says in plain words what would keep a request from the speed of a copy. Each topic is told once,
 * of the first step or kernel that shows it. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "kernels/runtime/explain/explanation.h"
#include "proto/integers.h"

enum {
    /* Moving fewer bytes takes about as long as starting to. */
    SMALL_GPU_BYTES = 8 << 20,
    SMALL_CPU_BYTES = 256 << 10,
    /* A step with less of the request's bytes than one in this many is not worth a note. */
    NEGLIGIBLE_SHARE = 16,
    /* A GPU's own memory is at least this many times as fast as its bus. */
    BUS_PENALTY = 16,
    LOW_OCCUPANCY_PERCENT = 33,
    GOOD_PERCENT_OF_COPY = 80,
    CACHED_PERCENT_OF_COPY = 115,
};

#define CROWDED_SHARE 0.01
#define ORDERED_SHARE 0.5

__attribute__((format(printf, 3, 4))) static void note(struct explanation *explanation,
                                                       const char *topic, const char *format, ...) {
    for (int i = 0; i < explanation->note_count; i++) {
        if (strcmp(explanation->notes[i].topic, topic) == 0)
            return;
    }
    if (explanation->note_count == MAX_NOTES)
        return;
    struct note *added = &explanation->notes[explanation->note_count++];
    added->topic = topic;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(added->text, sizeof added->text, format, arguments);
    va_end(arguments);
}

static int64_t moved(const struct traffic *traffic) {
    return traffic->read_bytes + traffic->written_bytes;
}

static void note_access(struct explanation *explanation, int number,
                        const struct traffic *traffic) {
    if (traffic->stride)
        note(explanation, "strided",
             "Step %d visits elements that lie %" PRId64 " apart, so its accesses are not "
             "coalesced and most of each cache line is wasted. Store the array in the order in "
             "which it is used.",
             number, traffic->stride);
    if (traffic->gathers)
        note(explanation, "gather",
             "Step %d reads from computed places. Unless neighbouring indices are close, each "
             "element costs a whole cache line.",
             number);
    if (traffic->splits_pairs)
        note(explanation, "layout",
             "Step %d uses one part of interleaved complex numbers, and memory brings the other "
             "too. The planar layout would not.",
             number);
    if (traffic->costly)
        note(explanation, "arithmetic",
             "Step %d computes %s, so arithmetic may set its pace rather than memory. Single "
             "precision is quicker.",
             number, traffic->costly);
}

static void note_scatter(struct explanation *explanation, int number,
                         const struct explained_step *step) {
    const struct key_statistics *statistics = &step->statistics;
    if (statistics->busiest_share >= CROWDED_SHARE)
        note(explanation, "contention",
             "About %.0f%% of step %d's updates go to one element, and updates that meet must "
             "take turns.",
             100 * statistics->busiest_share, number);
    else if (statistics->known && statistics->local_share < ORDERED_SHARE)
        note(explanation, "scattered",
             "Step %d's indices are in no order, so each update touches another cache line. "
             "Indices that are sorted, or nearly, are quicker.",
             number);
    if (step->strategy == STRATEGY_SORTED && !step->is_planned)
        note(explanation, "sorting",
             "The updates of step %d are sorted first, in several passes. A lone scatter whose "
             "indices are resident sorts them only the first time.",
             number);
}

static void note_size(struct explanation *explanation) {
    const struct traffic *total = &explanation->total;
    const struct device *chip = explanation->chip;
    int64_t transferred = total->uploaded_bytes + total->downloaded_bytes, blocks = 0;
    for (int i = 0; i < explanation->step_count; i++) {
        for (const struct explained_launch *launch = explanation->steps[i].launches; launch;
             launch = launch->next)
            blocks = greater(blocks, launch->blocks);
    }
    if (chip && blocks > 0 && blocks < chip->multiprocessors)
        note(explanation, "small",
             "It is too small to fill the device: its widest launch has work for %" PRId64
             " of %d multiprocessors. Do more in one request.",
             blocks, chip->multiprocessors);
    if (explanation->step_count > 0 &&
        moved(total) + transferred < (chip ? SMALL_GPU_BYTES : SMALL_CPU_BYTES))
        note(explanation, "small",
             "It is too small to fill the device: starting it takes as long as moving its bytes. "
             "Do more in one request, or send several without waiting.");
    if (transferred >= SMALL_CPU_BYTES && transferred * (chip ? BUS_PENALTY : 2) > moved(total))
        note(explanation, "transfer",
             "Copying between the client and the device is much of its time. Keep operands "
             "resident, and fetch only the answer.");
}

static void note_kernel(struct explanation *explanation, const struct explained_kernel *kernel) {
    if (kernel->usage.spill_bytes > 0)
        note(explanation, "spills",
             "The kernel %s runs out of registers, and each thread keeps %d bytes in memory "
             "instead. Split the expression into statements.",
             kernel->name, kernel->usage.spill_bytes);
    if (kernel->usage.occupancy_percent < LOW_OCCUPANCY_PERCENT)
        note(explanation, "occupancy",
             "The kernel %s leaves room for %d%% of the device's threads, which may be too few to "
             "hide the wait for memory.",
             kernel->name, kernel->usage.occupancy_percent);
}

static void note_time(struct explanation *explanation) {
    int64_t percent = explanation_percent_of_copy(explanation);
    if (percent > CACHED_PERCENT_OF_COPY)
        note(explanation, "cache",
             "It outruns a large copy, as work does that stays in the cache or mostly reads.");
    else if (percent >= GOOD_PERCENT_OF_COPY)
        note(explanation, "bandwidth",
             "It runs at about the speed of memory. Only fewer bytes would be quicker: a narrower "
             "dtype, or statements joined into one expression.");
    if (explanation->step_count > 0 && explanation->steps[0].strategy == STRATEGY_BATCH)
        note(explanation, "unbatched",
             "It was timed alone. In a batch it shares that cost with other requests.");
}

void explanation_add_notes(struct explanation *explanation) {
    if (explanation->is_partial)
        note(explanation, "partial",
             "The request goes on after these steps, with what they bring to the host: the count "
             "of a nonzero, or an array that is bound for another device.");
    if (explanation->is_timed)
        note_time(explanation);
    note_size(explanation);
    for (int i = 0; i < explanation->step_count; i++) {
        const struct explained_step *step = &explanation->steps[i];
        if (moved(&step->traffic) >= moved(&explanation->total) / NEGLIGIBLE_SHARE)
            note_access(explanation, i + 1, &step->traffic);
        if (step->reason)
            note_scatter(explanation, i + 1, step);
    }
    for (const struct explained_kernel *kernel = explanation->kernels; kernel;
         kernel = kernel->next)
        note_kernel(explanation, kernel);
}
