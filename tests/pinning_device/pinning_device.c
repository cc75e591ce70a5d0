/* A module for tests of pinning: two CPU devices named cuda:N, which log what workers pin and
 * unpin. They refuse to pin an odd number of bytes. */
#include <err.h>
#include <stdio.h>
#include <unistd.h>

#include "kernels/runtime/backend.h"

__attribute__((visibility("default"))) struct backend cxd_backend;

static bool is_worker(void) {
    return gettid() != getpid();
}

static bool count_two(int *count, struct error *error) {
    (void)error;
    *count = 2;
    return true;
}

static struct device *open_named(int ordinal, const struct backend_options *options,
                                 struct error *error) {
    struct device *device = cpu_backend.open(0, options, error);
    if (!device)
        return NULL;
    snprintf(device->name, sizeof device->name, "cuda:%d", ordinal);
    device->backend = &cxd_backend;
    return device;
}

static void close_device(struct device *device) {
    warnx("mock: closed");
    cpu_backend.close(device);
}

static bool pin(struct device *device, void *host, size_t bytes, struct error *error) {
    (void)host;
    if (bytes % 2)
        return FAIL(error, ERROR_NO_MEMORY, "%s will not pin that", device->name);
    if (is_worker())
        warnx("mock: pinned %zu bytes", bytes);
    return true;
}

/* It is slow, so that a daemon which did not wait would close the devices first. */
static void unpin(struct device *device, void *host) {
    (void)device;
    if (!is_worker())
        return;
    usleep(50 * 1000);
    warnx("mock: unpinned '%c'", *(const char *)host);
}

__attribute__((constructor)) static void fill_backend(void) {
    cxd_backend = cpu_backend;
    cxd_backend.count = count_two;
    cxd_backend.open = open_named;
    cxd_backend.close = close_device;
    cxd_backend.pin = pin;
    cxd_backend.unpin = unpin;
}
