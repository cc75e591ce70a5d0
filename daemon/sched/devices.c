/* Loads back ends, and opens the devices that are wanted. */
#include "daemon/sched/devices.h"

#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#include "daemon/core/log.h"

/* NAME.so serves the devices NAME:0, NAME:1 and so on, and NAME-compiler.so explains their kernels.
 */
static const struct module {
    const char *name, *compiler, *chip_prefix;
    const char *driver_file; /* that a machine with such a GPU has */
} modules[] = {{"cuda", "cuda-compiler", "sm_", "/dev/nvidiactl"},
               {"hip", "hip-compiler", "gfx", "/dev/kfd"}};
enum { MODULE_COUNT = sizeof modules / sizeof *modules };

struct module_path {
    char string[PATH_MAX + 32];
};

static struct module_path module_path(const char *folder, const char *name) {
    struct module_path path;
    snprintf(path.string, sizeof path.string, "%s/%s.so", folder, name);
    return path;
}

static bool is_installed(const char *folder, const char *name) {
    return access(module_path(folder, name).string, F_OK) == 0;
}

/* The symbol's structure starts with its release. A module stays loaded, since a driver's threads
 * may outlive its devices. */
static const void *load_symbol(const char *folder, const char *name, const char *symbol,
                               struct error *error) {
    struct module_path path = module_path(folder, name);
    void *module = dlopen(path.string, RTLD_NOW | RTLD_LOCAL);
    const char *const *version = module ? dlsym(module, symbol) : NULL;
    if (!version) {
        error_set(error, ERROR_UNSUPPORTED, "%s", dlerror());
        return NULL;
    }
    if (strcmp(*version, CXD_VERSION) != 0) {
        error_set(error, ERROR_UNSUPPORTED, "%s is of release %s, not " CXD_VERSION, path.string,
                  *version);
        return NULL;
    }
    return version;
}

static const struct backend *load_module(const char *folder, const char *name, int *count,
                                         struct error *error) {
    const struct backend *backend = load_symbol(folder, name, BACKEND_SYMBOL, error);
    return backend && backend->count(count, error) ? backend : NULL;
}

const struct inspector *devices_inspector(const struct devices *devices, struct text architecture,
                                          struct error *error) {
    for (const struct module *module = modules; module < modules + MODULE_COUNT; module++) {
        size_t length = strlen(module->chip_prefix);
        if (architecture.length < length ||
            memcmp(architecture.start, module->chip_prefix, length) != 0)
            continue;
        const struct inspector *inspector =
            load_symbol(devices->options->module_dir, module->compiler, INSPECTOR_SYMBOL, error);
        if (!inspector)
            error_set(error, error->kind, "%s needs cxd's %s module: %s",
                      quote(architecture).string, module->name, error->message);
        return inspector;
    }
    error_set(error, ERROR_INVALID, "unknown arch %s: expected a name such as sm_90 or gfx90a",
              quote(architecture).string);
    return NULL;
}

static bool open_device(struct devices *devices, const struct backend *backend, int ordinal,
                        struct error *error) {
    const struct device_options *options = devices->options;
    if (devices->count == MAX_DEVICES)
        return FAIL(error, ERROR_LIMIT, "past the limit of %d devices", MAX_DEVICES);
    struct backend_options for_backend = options->backend;
    for_backend.cache_dir = options->cache_dir[0] ? options->cache_dir : NULL;
    struct device *device = backend->open(ordinal, &for_backend, error);
    if (!device)
        return false;
    struct queue *queue = queue_open(devices->compiling.loop, device, &devices->cache,
                                     options->backend.memory_cap, options->forced_strategy, error);
    if (!queue)
        return false;
    devices->queues[devices->count++] = queue;
    if (*device->architecture) /* so that the loop finds it loaded; `explain` reports a failure */
        devices_inspector(devices, text_of(device->architecture), error);
    log_event(LOG_INFO, "device", "device %s: %s, %zu MiB", device->name, device->model,
              queue->engine.memory.cap >> 20);
    if (device->lacks_descriptors)
        log_event(LOG_NOTICE, "no-export",
                  "%s cannot export memory, so clients cannot map its arrays, and only durable "
                  "ones outlive the daemon: %s",
                  device->name, device->lacks_descriptors);
    return true;
}

static bool open_all(struct devices *devices, struct error *error) {
    for (int i = 0; i < MODULE_COUNT; i++) {
        const char *name = modules[i].name;
        int count = 0;
        if (devices->count > 0 && !is_installed(devices->options->module_dir, name))
            continue; /* the GPUs that were found are no doubt the ones meant */
        const struct backend *backend =
            load_module(devices->options->module_dir, name, &count, error);
        if (!backend && access(modules[i].driver_file, F_OK) == 0)
            log_event(LOG_NOTICE, "no-devices", "no %s devices: %s", name, error->message);
        for (int ordinal = 0; backend && ordinal < count; ordinal++) {
            if (!open_device(devices, backend, ordinal, error))
                log_event(LOG_WARNING, "no-device", "cannot use %s:%d: %s", name, ordinal,
                          error->message);
        }
    }
    if (devices->count == 0)
        log_event(LOG_INFO, "no-gpu", "found no GPU to use, so arrays are on the CPU");
    return open_device(devices, &cpu_backend, 0, error);
}

/* The N of `name`, or -1 unless that is `module:N`. */
static int ordinal_in(struct text name, const char *module) {
    for (int ordinal = 0; ordinal < MAX_DEVICES; ordinal++) {
        char candidate[32];
        snprintf(candidate, sizeof candidate, "%s:%d", module, ordinal);
        if (text_is(name, candidate))
            return ordinal;
    }
    return -1;
}

static bool open_named(struct devices *devices, struct text name, struct error *error) {
    int index;
    if (devices_find(devices, name, &index, error))
        return FAIL(error, ERROR_INVALID, "it is listed twice");
    if (text_is(name, "cpu"))
        return open_device(devices, &cpu_backend, 0, error);
    for (int i = 0; i < MODULE_COUNT; i++) {
        int ordinal = ordinal_in(name, modules[i].name);
        if (ordinal < 0)
            continue;
        int count;
        const struct backend *backend =
            load_module(devices->options->module_dir, modules[i].name, &count, error);
        if (backend && ordinal >= count)
            return FAIL(error, ERROR_NOT_FOUND, "the last is %s:%d", modules[i].name, count - 1);
        return backend && open_device(devices, backend, ordinal, error);
    }
    error_set(error, ERROR_NOT_FOUND, "expected cpu");
    for (int i = 0; i < MODULE_COUNT; i++)
        error_set(error, ERROR_NOT_FOUND, "%s or %s:N", error->message, modules[i].name);
    return false;
}

bool devices_open(struct devices *devices, struct error *error) {
    const struct device_options *options = devices->options;
    devices->cache.byte_limit = options->text_cache_bytes;
    if (!options->wanted[0])
        return open_all(devices, error);
    for (const char *rest = options->wanted;; rest++) {
        struct text name = {rest, strcspn(rest, ",")};
        if (!open_named(devices, name, error))
            return FAIL(error, error->kind, "cannot use device %s: %s", quote(name).string,
                        error->message);
        rest += name.length;
        if (!*rest)
            return true;
    }
}

void devices_close(struct devices *devices) {
    cache_clear(&devices->cache);
    while (devices->count > 0)
        queue_close(devices->queues[--devices->count]);
}

struct engine *devices_engine(const struct devices *devices, int index) {
    return &devices->queues[index]->engine;
}

const char *devices_name(const struct devices *devices, int index) {
    return devices_engine(devices, index)->device->name;
}

bool devices_find(const struct devices *devices, struct text name, int *index,
                  struct error *error) {
    const char *names[MAX_DEVICES];
    for (int i = 0; i < devices->count; i++)
        names[i] = devices_name(devices, i);
    if (choice_parse(name, "device", names, devices->count, index, error))
        return true;
    error->kind = ERROR_NOT_FOUND;
    return false;
}

bool devices_drop_plans(const struct devices *devices, const struct account *account) {
    bool dropped = false;
    for (int i = 0; i < devices->count; i++) {
        dropped |= plans_clear(&devices_engine(devices, i)->plans, account);
        queue_tidy(devices->queues[i]);
    }
    return dropped;
}
