/* A module for tests of the daemon: the CPU back end under the name cuda:0, steered by files in the
 * folder CXD_MOCK_CONTROL. Work waits while `hold` exists, and a step of N elements while `hold-N`
 * does. Started work does not end while `linger` does, and no memory can be mapped while `full`
 * does. The device is lost once `lose` exists, and changes a bit of each download while `garble`
 * does. */
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "kernels/runtime/backend.h"

__attribute__((visibility("default"))) struct backend cxd_backend;

static bool is_asked_to(const char *order) {
    char path[PATH_MAX];
    const char *folder = getenv("CXD_MOCK_CONTROL");
    return folder && snprintf(path, sizeof path, "%s/%s", folder, order) > 0 &&
           access(path, F_OK) == 0;
}

static struct device *open_device(int ordinal, const struct backend_options *options,
                                  struct error *error) {
    struct device *device = cpu_backend.open(ordinal, options, error);
    if (device) {
        device->backend = &cxd_backend;
        snprintf(device->name, sizeof device->name, "cuda:0");
    }
    return device;
}

static bool map(struct device *device, size_t bytes, struct mapping *mapping, struct error *error) {
    if (is_asked_to("full"))
        return FAIL(error, ERROR_NO_MEMORY, "the mock was told to be full");
    return cpu_backend.map(device, bytes, mapping, error);
}

static bool is_held(const struct step *steps) {
    for (const struct step *step = steps; step; step = step->next) {
        char order[32];
        snprintf(order, sizeof order, "hold-%" PRId64, step->count);
        if (is_asked_to(order))
            return true;
    }
    return is_asked_to("hold");
}

static bool is_quick(struct stream *stream, struct run *run) {
    return !is_held(run->steps) && cpu_backend.is_quick(stream, run);
}

static bool start(struct stream *stream, struct run *run, struct error *error) {
    while (is_held(run->steps))
        usleep(1000);
    if (is_asked_to("lose"))
        return FAIL(error, ERROR_DEVICE, "the mock was told to fail");
    bool started = cpu_backend.start(stream, run, error);
    for (const struct step *step = run->steps; step && is_asked_to("garble"); step = step->next) {
        if (step->kind == STEP_DOWNLOAD && step->copy.bytes >= sizeof(double))
            ((char *)step->copy.host)[sizeof(double) - 1] ^= 0x40;
    }
    return started;
}

static bool is_done(struct stream *stream) {
    return !is_asked_to("linger") && cpu_backend.is_done(stream);
}

static bool finish(struct stream *stream, struct error *error) {
    while (is_asked_to("linger"))
        usleep(1000);
    return cpu_backend.finish(stream, error);
}

__attribute__((constructor)) static void fill_backend(void) {
    cxd_backend = cpu_backend;
    cxd_backend.open = open_device;
    cxd_backend.map = map;
    cxd_backend.is_quick = is_quick;
    cxd_backend.start = start;
    cxd_backend.is_done = is_done;
    cxd_backend.finish = finish;
}
