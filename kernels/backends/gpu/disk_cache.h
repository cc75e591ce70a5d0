/* A folder of compiled kernels, which several daemons may share. It is only a cache: what cannot
 * be written is skipped, and what is damaged is not found. */
#pragma once

#include <xxhash.h>

#include "proto/error.h"

struct disk_cache {
    char *folder; /* NULL for no cache */
    _Atomic unsigned writes;
};

bool disk_cache_open(struct disk_cache *cache, const char *folder, struct error *error);
void disk_cache_close(struct disk_cache *cache);

/* These block. The caller frees what is read. */
char *disk_cache_read(const struct disk_cache *cache, XXH128_hash_t key);
void disk_cache_write(struct disk_cache *cache, XXH128_hash_t key, const char *binary, size_t size);
