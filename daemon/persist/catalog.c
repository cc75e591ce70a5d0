/* Maps, grows and changes the catalog. */
#include "daemon/persist/catalog.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FIRST_CELLS = 16, MAX_CELLS_AT_ONCE = 1024 };

static const struct header {
    char magic[12];
    uint32_t version;
} header = {"cxd catalog", CATALOG_VERSION};

static bool fail_with_errno(struct error *error) {
    return FAIL(error, ERROR_NO_MEMORY, "there is no room for the catalog of arrays: %s",
                strerror(errno));
}

/* Its pages are allocated now, so that a shortage is an error here and not a SIGBUS later. */
static bool allocate_cells(int descriptor, size_t first, size_t count) {
    return TEMP_FAILURE_RETRY(fallocate(descriptor, 0, (off_t)(first * sizeof(struct cell)),
                                        (off_t)(count * sizeof(struct cell)))) == 0;
}

static void scan_new_cells(struct catalog *catalog, size_t count) {
    for (size_t index = count - 1; index >= catalog->count; index--) {
        uint64_t sequence = catalog->cells[index].sequence;
        if (sequence == 0)
            catalog_remove(catalog, index);
        else if (sequence > catalog->sequence)
            catalog->sequence = sequence;
    }
    catalog->count = count;
}

static bool map_cells(struct catalog *catalog, struct error *error) {
    struct stat status;
    struct header found;
    if (fstat(catalog->descriptor, &status) != 0 ||
        (size_t)status.st_size % sizeof(struct cell) != 0 ||
        pread(catalog->descriptor, &found, sizeof found, 0) != sizeof found ||
        memcmp(found.magic, header.magic, sizeof header.magic) != 0)
        return FAIL(error, ERROR_INVALID, "the catalog of arrays is damaged");
    if (found.version != CATALOG_VERSION)
        return FAIL(error, ERROR_UNSUPPORTED,
                    "the catalog of arrays has format %u, and this release reads format %d",
                    found.version, CATALOG_VERSION);
    size_t count = (size_t)status.st_size / sizeof(struct cell);
    void *cells = mmap(NULL, count * sizeof(struct cell), PROT_READ | PROT_WRITE, MAP_SHARED,
                       catalog->descriptor, 0);
    if (cells == MAP_FAILED)
        return fail_with_errno(error);
    catalog->cells = cells;
    scan_new_cells(catalog, count);
    return true;
}

bool catalog_open(struct catalog *catalog, int descriptor, struct error *error) {
    *catalog = (struct catalog){.descriptor = descriptor, .count = 1};
    if (!map_cells(catalog, error)) {
        close(descriptor);
        return false;
    }
    if (catalog_reserve(catalog, &catalog->spare, error))
        return true;
    catalog_close(catalog);
    return false;
}

bool catalog_create(struct catalog *catalog, struct error *error) {
    int descriptor = memfd_create("cxd catalog", MFD_CLOEXEC);
    if (descriptor < 0)
        return fail_with_errno(error);
    if (allocate_cells(descriptor, 0, FIRST_CELLS) &&
        pwrite(descriptor, &header, sizeof header, 0) == sizeof header)
        return catalog_open(catalog, descriptor, error);
    fail_with_errno(error);
    close(descriptor);
    return false;
}

void catalog_close(struct catalog *catalog) {
    if (!catalog->cells)
        return;
    munmap(catalog->cells, catalog->count * sizeof(struct cell));
    close(catalog->descriptor);
    catalog->cells = NULL;
}

static bool grow(struct catalog *catalog, struct error *error) {
    size_t count = catalog->count;
    size_t more = count < MAX_CELLS_AT_ONCE ? count : MAX_CELLS_AT_ONCE;
    if (!allocate_cells(catalog->descriptor, count, more))
        return fail_with_errno(error);
    void *cells = mremap(catalog->cells, count * sizeof(struct cell),
                         (count + more) * sizeof(struct cell), MREMAP_MAYMOVE);
    if (cells == MAP_FAILED)
        return fail_with_errno(error);
    catalog->cells = cells;
    scan_new_cells(catalog, count + more);
    return true;
}

bool catalog_reserve(struct catalog *catalog, size_t *index, struct error *error) {
    if (catalog->vacant == NO_CELL && !grow(catalog, error))
        return false;
    *index = catalog->vacant;
    catalog->vacant = catalog->cells[*index].next_vacant;
    return true;
}

void catalog_publish(struct catalog *catalog, size_t *index, const struct record *record,
                     const char *gpu, struct placement placement, uint64_t unfinished_writes) {
    size_t fresh = catalog->spare;
    struct cell *cell = &catalog->cells[fresh];
    cell->unfinished_writes = unfinished_writes;
    cell->saved_as = 0;
    cell->placement = placement;
    cell->record = *record;
    snprintf(cell->gpu.string, sizeof cell->gpu.string, "%s", gpu);
    cell->sequence = ++catalog->sequence;
    catalog->cells[*index].sequence = 0;
    catalog->spare = *index;
    *index = fresh;
}

void catalog_remove(struct catalog *catalog, size_t index) {
    catalog->cells[index].sequence = 0;
    catalog->cells[index].next_vacant = catalog->vacant;
    catalog->vacant = index;
}
