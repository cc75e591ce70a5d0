/* The entry of the module that has a vendor's compiler alone. Its GPUs have no handle or context.
 */
#include <stdlib.h>

#include "kernels/backends/gpu/chips.h"
#include "kernels/backends/gpu/expansion.h"
#include "kernels/backends/gpu/generate.h"
#include "kernels/backends/gpu/gpu.h"
#include "kernels/backends/gpu/probe.h"
#include "kernels/backends/gpu/usage.h"

enum { MAX_CHIPS = 32 };

static struct device *model_device(const struct device *model, struct error *error) {
    struct gpu *gpu = or_no_memory(calloc(1, sizeof *gpu), error);
    if (!gpu)
        return NULL;
    gpu->device = *model;
    gpu->device.backend = NULL;
    compiler_set_target(&gpu->compiler, model->architecture);
    return &gpu->device;
}

static struct device *model_architecture(struct text architecture, struct error *error) {
    const char *names[MAX_CHIPS];
    int count = 0, chosen;
    for (const struct chip *chip = chips; chip->name; chip++) {
        if (strncmp(chip->name, GPU_CHIP_PREFIX, strlen(GPU_CHIP_PREFIX)) == 0)
            names[count++] = chip->name;
    }
    if (!choice_parse(architecture, "arch", names, count, &chosen, error))
        return NULL;
    const struct chip *chip = chip_named(names[chosen]);
    static _Atomic bool is_known[MAX_CHIPS];
    if (!is_known[chosen] && !probe_compiler(chip->name, chip->lanes, error))
        return NULL;
    is_known[chosen] = true;
    struct device model = {
        .memory_bytes = SIZE_MAX / 4,
        .grain = 1,
        .multiprocessors = chip->multiprocessors,
        .lanes = chip->lanes,
        .traits = chip_traits(chip, (size_t)chip->cache_mebibytes << 20, chip->multiprocessors)};
    snprintf(model.name, sizeof model.name, "%s", chip->name);
    snprintf(model.architecture, sizeof model.architecture, "%s", chip->name);
    return model_device(&model, error);
}

struct listing {
    const struct device *chip;
    kernel_visitor *visit;
    void *context;
    struct error *error;
};

static bool show_launch(const struct launch *launch, void *context) {
    const struct listing *listing = context;
    const struct kernel_facts *facts = &kernel_facts[launch->variant.kernel];
    char *source = or_no_memory(launch_source(launch, listing->chip->lanes), listing->error);
    struct listed_launch listed = {facts->function, source, (int)launch_threads(launch),
                                   launch->blocks};
    bool visited = source && listing->visit(&listed, listing->context, listing->error);
    free(source);
    return visited;
}

/* Launches work out addresses in the workspace, and nothing here follows them. */
static bool list(const struct device *chip, const struct step *step, kernel_visitor *visit,
                 void *context, struct error *error) {
    static char nowhere;
    struct step equipped = *step;
    equipped.workspace = &(struct buffer){.address = &nowhere};
    return step_is_library_call(step) ||
           launches_visit(chip, &equipped, show_launch,
                          &(struct listing){chip, visit, context, error});
}

static bool inspect(const struct device *chip, const char *source, int threads,
                    struct kernel_usage *usage, char **assembly, struct error *error) {
    if (!usage_measure(&gpu_of(chip)->compiler, source, usage, assembly, error)) {
        free(assembly ? *assembly : NULL);
        return false;
    }
    usage->occupancy_percent =
        chip_occupancy_percent(chip_named(chip->architecture), threads, usage);
    return true;
}

__attribute__((visibility("default"))) const struct inspector cxd_inspector = {
    .version = CXD_VERSION,
    .model_architecture = model_architecture,
    .model_device = model_device,
    .list = list,
    .inspect = inspect,
};
