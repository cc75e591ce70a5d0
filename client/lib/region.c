/* Makes and maps sealed memfds. */
#include "client/lib/region.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* Not populated: pages cost as much here as at first touch, where several threads share the work,
 * and a region that the daemon refuses should cost nothing. */
static void *map_sealed(int descriptor, size_t capacity) {
    if (descriptor < 0 || ftruncate(descriptor, (off_t)capacity) != 0 ||
        fcntl(descriptor, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
        return MAP_FAILED;
    return mmap(NULL, capacity, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
}

bool region_create(struct region *region, size_t capacity, struct error *error) {
    /* Linux would grant any size, and kill a process once the pages are touched. */
    size_t memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    if (capacity > memory)
        return FAIL(error, ERROR_NO_MEMORY,
                    "%zu bytes of shared memory do not fit this machine's %zu", capacity, memory);
    struct rlimit file_size; /* passing it would raise SIGXFSZ */
    if (getrlimit(RLIMIT_FSIZE, &file_size) == 0 && capacity > file_size.rlim_cur)
        return FAIL(error, ERROR_NO_MEMORY, "%zu bytes of shared memory are past `ulimit -f`",
                    capacity);
    int descriptor = memfd_create("cxclient", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    void *bytes = map_sealed(descriptor, capacity);
    if (bytes != MAP_FAILED) {
        *region = (struct region){.bytes = bytes, .capacity = capacity, .descriptor = descriptor};
        return true;
    }
    error_set(error, ERROR_NO_MEMORY, "cannot make %zu bytes of shared memory: %s", capacity,
              strerror(errno));
    if (descriptor >= 0)
        close(descriptor);
    return false;
}

void region_release(struct region *region) {
    if (region->bytes) {
        munmap(region->bytes, region->capacity);
        close(region->descriptor);
    }
    *region = (struct region){0};
}

bool region_holds(const struct region *region, const void *start, size_t length) {
    uintptr_t offset = (uintptr_t)start - (uintptr_t)region->bytes;
    return offset < region->capacity && length <= region->capacity - offset;
}
