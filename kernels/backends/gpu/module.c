/* The loadable module's entry: finds and opens GPUs. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "kernels/backends/gpu/chips.h"
#include "kernels/backends/gpu/expansion.h"
#include "kernels/backends/gpu/gpu.h"
#include "kernels/backends/gpu/launches.h"
#include "kernels/backends/gpu/probe.h"
#include "kernels/backends/gpu/stream.h"

/* Left for the driver, which takes memory for kernels and their stacks as they come. */
enum { HEADROOM_DIVISOR = 32 };

static bool count_devices(int *count, struct error *error) {
    if (!gpu_check(gpu_init(0), "start its driver", error) ||
        !gpu_check(gpu_device_count(count), "be counted", error))
        return false;
#ifdef GPU_DRIVER_FILE
    if (*count == 0 && access(GPU_DRIVER_FILE, R_OK | W_OK) != 0)
        return FAIL(error, ERROR_NOT_FOUND, "cannot open the driver's " GPU_DRIVER_FILE ": %s",
                    strerror(errno));
#endif
    return *count > 0 || FAIL(error, ERROR_NOT_FOUND, "the driver finds no GPU");
}

static bool read_attribute(const struct gpu *gpu, int attribute, int *value, struct error *error) {
    return gpu_check(gpu_device_attribute(value, attribute, gpu->handle), "describe itself", error);
}

static void name_software(struct gpu *gpu) {
    struct device *device = &gpu->device;
    const struct chip *chip = chip_named(device->architecture);
    gpu_name_driver(device->driver, sizeof device->driver);
    snprintf(device->compiler, sizeof device->compiler, "%s", compiler_name().string);
    snprintf(device->features, sizeof device->features, "%d lanes%s%s%s", device->lanes,
             chip->adds_float32 ? ", atomic float32 add" : "",
             chip->adds_float64 ? ", atomic float64 add" : "",
             gpu->has_dependent_launch ? ", dependent launch" : "");
}

static bool describe(struct gpu *gpu, const struct backend_options *options, struct error *error) {
    struct device *device = &gpu->device;
    size_t available, total;
    int cache_bytes;
    gpu_uuid uuid;
    if (!gpu_check(gpu_device_name(device->model, sizeof device->model, gpu->handle),
                   "give its name", error) ||
        !gpu_check(gpu_device_uuid(&uuid, gpu->handle), "give its UUID", error) ||
        !gpu_check(gpu_memory_info(&available, &total), "measure its memory", error) ||
        !gpu_check(gpu_architecture(gpu->handle, device->architecture, sizeof device->architecture),
                   "name its architecture", error) ||
        !read_attribute(gpu, GPU_MULTIPROCESSORS, &device->multiprocessors, error) ||
        !read_attribute(gpu, GPU_LANES, &device->lanes, error) ||
        !read_attribute(gpu, GPU_CACHE_BYTES, &cache_bytes, error))
        return false;
    gpu_choose_memory(gpu, options->virtual_memory);
    device->uuid = uuid_format(uuid.bytes);
    device->memory_bytes = available - available / HEADROOM_DIVISOR;
    device->grain = options->exact_memory ? 1 : device->grain;
    device->traits =
        chip_traits(chip_named(device->architecture), (size_t)cache_bytes, device->multiprocessors);
    gpu->has_dependent_launch = gpu_has_dependent_launch(device->architecture);
    compiler_set_target(&gpu->compiler, device->architecture);
    name_software(gpu);
    return true;
}

static bool launch_probe(struct gpu *gpu, gpu_module module, struct error *error) {
    struct stream *base = gpu_open_stream(&gpu->device, STREAM_BULK, error);
    if (!base)
        return false;
    struct gpu_stream *stream = (struct gpu_stream *)base;
    int *lanes =
        (int *)stream->pinned->staging; /* the stream's kernels report through such memory too */
    *lanes = 0;
    gpu_function function;
    bool passed =
        gpu_check(gpu_module_function(&function, module, PROBE_ENTRY), "find a kernel", error) &&
        gpu_check(gpu_launch(function, 1, (unsigned)gpu->device.lanes, stream->handle,
                             (void *[]){&lanes}, false),
                  "start a kernel", error) &&
        gpu_check(gpu_sleep_until_done(stream), "finish a kernel", error) &&
        (*lanes == gpu->device.lanes || FAIL(error, ERROR_DEVICE, "a kernel gave a wrong result"));
    gpu_close_stream(base);
    return passed;
}

/* A binary on disk shows that this compiler has survived this chip before. */
static bool prove(struct gpu *gpu, struct error *error) {
    const struct device *device = &gpu->device;
    struct probe_source source = probe_source(device->lanes);
    char *binary = compiler_find(&gpu->compiler, source.string);
    if (!binary && probe_compiler(device->architecture, device->lanes, error))
        binary = compiler_compile(&gpu->compiler, source.string, error);
    if (!binary)
        return false;
    gpu_module module;
    bool loaded = gpu_check(gpu_module_load(&module, binary), "load a kernel", error);
    bool passed = loaded && launch_probe(gpu, module, error);
    if (loaded)
        gpu_module_unload(module);
    free(binary);
    if (passed || error->kind == ERROR_NO_MEMORY)
        return passed;
    return FAIL(error, ERROR_UNSUPPORTED,
                "its driver, for %s, does not run code from %s: install a later driver (%s)",
                device->driver, device->compiler, error->message);
}

static void close_device(struct device *device) {
    struct gpu *gpu = gpu_of(device);
    if (gpu->context) {
        gpu_context_enter(gpu->context);
        kernel_cache_clear(&gpu->kernels);
        gpu_context_release(gpu->handle);
    }
    compiler_close(&gpu->compiler);
    free(gpu);
}

extern const struct backend cxd_backend;

static struct device *open_device(int ordinal, const struct backend_options *options,
                                  struct error *error) {
    struct gpu *gpu = or_no_memory(calloc(1, sizeof *gpu), error);
    if (!gpu)
        return NULL;
    gpu->device.backend = &cxd_backend;
    snprintf(gpu->device.name, sizeof gpu->device.name, GPU_PREFIX ":%d", ordinal);
    kernel_cache_init(&gpu->kernels);
    if (gpu_check(gpu_device_get(&gpu->handle, ordinal), "be found", error) &&
        gpu_check(gpu_context_retain(&gpu->context, gpu->handle), "make a context", error) &&
        gpu_enter(gpu, error) && describe(gpu, options, error) &&
        compiler_open(&gpu->compiler, options->cache_dir, &gpu->device, error) && prove(gpu, error))
        return &gpu->device;
    close_device(&gpu->device);
    return NULL;
}

__attribute__((visibility("default"))) const struct backend cxd_backend = {
    .version = CXD_VERSION,
    .count = count_devices,
    .open = open_device,
    .close = close_device,
    .open_stream = gpu_open_stream,
    .close_stream = gpu_close_stream,
    .map = gpu_map_memory,
    .adopt = GPU_HAS_VIRTUAL_MEMORY ? gpu_adopt_memory : NULL,
    .unmap = gpu_unmap_memory,
    .pin = gpu_pin_memory,
    .unpin = gpu_unpin_memory,
    .reaches = gpu_reaches,
    .workspace_bytes = launches_workspace_bytes,
    .is_quick = gpu_is_quick,
    .start = gpu_start,
    .is_done = gpu_is_done,
    .finish = gpu_finish,
};
