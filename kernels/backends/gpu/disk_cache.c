/* Stores each binary, followed by its checksum, in a file named after its key. */
#include "kernels/backends/gpu/disk_cache.h"

#include <fcntl.h>
#include <fts.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define SUFFIX ".kernel"

enum { MAX_BYTES = 256 << 20, WRITES_BETWEEN_PRUNINGS = 256 };

static void make_folders(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    mkdir(path, S_IRWXU);
}

bool disk_cache_open(struct disk_cache *cache, const char *folder, struct error *error) {
    if (!folder || !*folder)
        return true;
    cache->folder = or_no_memory(strdup(folder), error);
    if (!cache->folder)
        return false;
    make_folders(cache->folder);
    return true;
}

void disk_cache_close(struct disk_cache *cache) {
    free(cache->folder);
}

static bool path_of(const struct disk_cache *cache, XXH128_hash_t key, const char *ending,
                    char path[PATH_MAX]) {
    return cache->folder && snprintf(path, PATH_MAX, "%s/%016" PRIx64 "%016" PRIx64 SUFFIX "%s",
                                     cache->folder, key.high64, key.low64, ending) < PATH_MAX;
}

static char *read_checked(int file, XXH128_hash_t key) {
    struct stat status;
    uint64_t checksum;
    if (fstat(file, &status) != 0 || status.st_size <= (off_t)sizeof checksum)
        return NULL;
    size_t size = (size_t)status.st_size - sizeof checksum;
    char *binary = malloc(size);
    struct iovec parts[] = {{binary, size}, {&checksum, sizeof checksum}};
    if (binary && readv(file, parts, 2) == status.st_size &&
        checksum == XXH3_64bits_withSeed(binary, size, key.low64))
        return binary;
    free(binary);
    return NULL;
}

char *disk_cache_read(const struct disk_cache *cache, XXH128_hash_t key) {
    char path[PATH_MAX];
    int file = path_of(cache, key, "", path) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return NULL;
    char *binary = read_checked(file, key);
    futimens(file, NULL); /* pruning spares what was used lately */
    close(file);
    return binary;
}

static int newest_first(const FTSENT **a, const FTSENT **b) {
    time_t first = (*a)->fts_statp->st_mtime, second = (*b)->fts_statp->st_mtime;
    return (first < second) - (first > second);
}

static void prune(const struct disk_cache *cache) {
    FTS *walk = fts_open((char *[]){cache->folder, NULL},
                         FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, newest_first);
    if (!walk)
        return;
    off_t kept = 0;
    for (FTSENT *file; (file = fts_read(walk));) {
        if (file->fts_info == FTS_D && file->fts_level > 0)
            fts_set(walk, file, FTS_SKIP);
        if (file->fts_info != FTS_F || !strstr(file->fts_name, SUFFIX))
            continue;
        kept += file->fts_statp->st_size;
        if (kept > MAX_BYTES)
            unlink(file->fts_path);
    }
    fts_close(walk);
}

void disk_cache_write(struct disk_cache *cache, XXH128_hash_t key, const char *binary,
                      size_t size) {
    char path[PATH_MAX], draft[PATH_MAX];
    if (!path_of(cache, key, "", path) || !path_of(cache, key, ".XXXXXX", draft))
        return;
    if (cache->writes++ % WRITES_BETWEEN_PRUNINGS == 0)
        prune(cache);
    int file = mkostemp(draft, O_CLOEXEC);
    if (file < 0)
        return;
    uint64_t checksum = XXH3_64bits_withSeed(binary, size, key.low64);
    struct iovec parts[] = {{(char *)binary, size}, {&checksum, sizeof checksum}};
    bool written = writev(file, parts, 2) == (ssize_t)(size + sizeof checksum);
    if (close(file) != 0 || !written || rename(draft, path) != 0)
        unlink(draft);
}
