/* Allocates and maps memfds. */
#include "kernels/backends/cpu/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Linux has it from 6.1, and glibc names it from 2.37. */
#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

enum { HUGE_PAGE_BYTES = 2 << 20, STAGGER_BYTES = 16 * HUGE_PAGE_BYTES };

static bool allocate(int descriptor, size_t offset, size_t bytes) {
    return TEMP_FAILURE_RETRY(fallocate(descriptor, 0, (off_t)offset, (off_t)bytes)) == 0;
}

/* Maps at a multiple of the huge page, as a mapping must be to have any. Each takes another
 * multiple: AMD's first cache cannot hold two lines 256 MiB apart, which halves a pass's speed. */
static char *map_aligned(int descriptor, size_t bytes) {
    static _Atomic uintptr_t turn;
    char *span = mmap(NULL, bytes + STAGGER_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (span == MAP_FAILED)
        return NULL;
    size_t before = (turn++ * HUGE_PAGE_BYTES - (uintptr_t)span) % STAGGER_BYTES;
    char *address = span + before;
    if (mmap(address, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, descriptor, 0) ==
        MAP_FAILED) {
        munmap(span, bytes + STAGGER_BYTES);
        return NULL;
    }
    if (before)
        munmap(span, before);
    munmap(address + bytes, STAGGER_BYTES - before);
    return address;
}

/* On small pages, a large scatter spends most of its time translating addresses. Most systems give
 * a memfd huge pages only by collapsing, which needs one page of each to exist and copies those
 * that do. Where this fails, the pages are simply small. */
static void ask_for_huge_pages(const struct mapping *mapping) {
    for (size_t offset = 0; offset + HUGE_PAGE_BYTES <= mapping->bytes; offset += HUGE_PAGE_BYTES)
        if (!allocate(mapping->descriptor, offset, 1) ||
            madvise(mapping->address + offset, HUGE_PAGE_BYTES, MADV_COLLAPSE) != 0)
            return;
}

/* Leaves in `mapping` what it got, even on failure. An export gives a client the descriptor, and
 * the seals keep that client from cutting the memory from under us. */
static bool map_memfd(struct mapping *mapping) {
    mapping->descriptor = memfd_create("cxd", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (mapping->descriptor < 0 || ftruncate(mapping->descriptor, (off_t)mapping->bytes) != 0)
        return false;
    mapping->address = map_aligned(mapping->descriptor, mapping->bytes);
    if (!mapping->address)
        return false;
    ask_for_huge_pages(mapping);
    /* Every page is allocated now, so that a shortage is an error here and not a SIGBUS later. */
    return allocate(mapping->descriptor, 0, mapping->bytes) &&
           fcntl(mapping->descriptor, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0;
}

static bool map_heap(struct mapping *mapping) {
    void *address = NULL;
    errno = posix_memalign(&address, BUFFER_ALIGNMENT, mapping->bytes);
    mapping->address = address;
    return errno == 0;
}

bool cpu_map(struct device *device, size_t bytes, struct mapping *mapping, struct error *error) {
    bool exact = device->grain == 1;
    *mapping = (struct mapping){.bytes = bytes, .descriptor = -1, .zeroed = !exact};
    if (exact ? map_heap(mapping) : map_memfd(mapping))
        return true;
    error_set(error, ERROR_NO_MEMORY, "cannot allocate %zu bytes on cpu: %s", bytes,
              strerror(errno));
    cpu_unmap(device, mapping);
    return false;
}

bool cpu_adopt(struct device *device, struct mapping *mapping, struct error *error) {
    struct stat status;
    if (fstat(mapping->descriptor, &status) != 0 || (size_t)status.st_size != mapping->bytes)
        return FAIL(error, ERROR_INVALID, "the memory does not have the size on record");
    mapping->address = map_aligned(mapping->descriptor, mapping->bytes);
    return mapping->address || FAIL(error, ERROR_NO_MEMORY, "cannot map %zu bytes on %s: %s",
                                    mapping->bytes, device->name, strerror(errno));
}

void cpu_unmap(struct device *device, const struct mapping *mapping) {
    if (device->grain == 1)
        free(mapping->address);
    else if (mapping->address)
        munmap(mapping->address, mapping->bytes);
    if (mapping->descriptor >= 0)
        close(mapping->descriptor);
}
