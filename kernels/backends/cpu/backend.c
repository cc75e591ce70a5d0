/* The CPU as a device: its facts, its threads, and streams that run steps as they are started. */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <uv.h>

#include "kernels/backends/cpu/fftw.h"
#include "kernels/backends/cpu/memory.h"
#include "kernels/backends/cpu/run.h"
#include "proto/integers.h"

enum { TABLE_ELEMENTS = 1 << 20, SLICE_NANOSECONDS = 20 * 1000 * 1000 };

struct cpu_device {
    struct device device;
    struct threads threads;
};

static struct threads *threads_of(const struct device *device) {
    return &((struct cpu_device *)device)->threads;
}

static bool cpu_count(int *count, struct error *error) {
    (void)error;
    *count = 1;
    return true;
}

/* 0 leaves the choice to the pool. */
static size_t usable_cores(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 0;
}

static size_t usable_memory(void) {
    uint64_t total = uv_get_total_memory(), allowed = uv_get_constrained_memory();
    return allowed && allowed < total ? allowed : total;
}

static void name_model(struct device *device) {
    uv_cpu_info_t *cores;
    int count;
    if (uv_cpu_info(&cores, &count) != 0)
        return;
    if (count > 0)
        snprintf(device->model, sizeof device->model, "%s", cores->model);
    uv_free_cpu_info(cores, count);
}

static struct device *cpu_open(int ordinal, const struct backend_options *options,
                               struct error *error) {
    (void)ordinal;
    lines_plans_fit(options->memory_cap);
    struct cpu_device *cpu = malloc(sizeof *cpu);
    size_t threads = options->cpu_threads ? (size_t)options->cpu_threads : usable_cores();
    pthreadpool_t pool = cpu ? pthreadpool_create(threads) : NULL;
    if (!pool) {
        free(cpu);
        error_set_no_host_memory(error);
        return NULL;
    }
    cpu->threads = (struct threads){.pool = pool};
    cpu->device = (struct device){
        .backend = &cpu_backend,
        .name = "cpu",
        .model = "unknown",
        .memory_bytes = usable_memory() / 4 * 3,
        .grain = options->exact_memory ? 1 : (size_t)sysconf(_SC_PAGESIZE),
        .traits = {.owns_ranges = true,
                   .table_elements = TABLE_ELEMENTS,
                   .least_library_side = 4,
                   .speed = (double)pthreadpool_get_threads_count(pool),
                   .slice_work = SLICE_NANOSECONDS * (double)pthreadpool_get_threads_count(pool),
                   .cache_bytes = (size_t)greater(0, sysconf(_SC_LEVEL3_CACHE_SIZE))},
    };
    name_model(&cpu->device);
    return &cpu->device;
}

static void cpu_close(struct device *device) {
    lines_plans_clear();
    pthreadpool_destroy(threads_of(device)->pool);
    free(device);
}

static struct stream *cpu_open_stream(struct device *device, enum stream_kind kind,
                                      struct error *error) {
    (void)kind;
    struct stream *stream = or_no_memory(malloc(sizeof *stream), error);
    if (stream)
        stream->device = device;
    return stream;
}

static void cpu_close_stream(struct stream *stream) {
    free(stream);
}

static size_t cpu_workspace_bytes(const struct device *device, const struct step *step) {
    return run_workspace_bytes(threads_of(device)->pool, step);
}

static bool cpu_is_quick(struct stream *stream, struct run *run) {
    (void)stream;
    return run_is_quick(run->steps);
}

static bool cpu_start(struct stream *stream, struct run *run, struct error *error) {
    (void)error;
    run_steps(threads_of(stream->device), run);
    return true;
}

static bool cpu_is_done(struct stream *stream) {
    (void)stream;
    return true;
}

static bool cpu_finish(struct stream *stream, struct error *error) {
    (void)stream;
    (void)error;
    return true;
}

const struct backend cpu_backend = {
    .version = CXD_VERSION,
    .count = cpu_count,
    .open = cpu_open,
    .close = cpu_close,
    .open_stream = cpu_open_stream,
    .close_stream = cpu_close_stream,
    .map = cpu_map,
    .adopt = cpu_adopt,
    .unmap = cpu_unmap,
    .workspace_bytes = cpu_workspace_bytes,
    .is_quick = cpu_is_quick,
    .start = cpu_start,
    .is_done = cpu_is_done,
    .finish = cpu_finish,
};
