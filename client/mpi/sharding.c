/* Learns every rank's block of an array, in cells. */
#include "client/mpi/sharding.h"

#include <inttypes.h>

#include <xxhash.h>

#include "client/mpi/blocks.h"

bool sharding_find(cx_mpi *group, const char *name, int axes, struct sharding *sharding) {
    *sharding = (struct sharding){.name = name, .axes = axes};
    const struct shape *block = &sharding->block.shape;
    if (block_describe(group, name, &sharding->block) && axes > block->rank)
        record_failure(group, CX_INVALID, "%d indices are too many for an array of %d axes", axes,
                       block->rank);
    digest_integer(group, axes);
    sharding->first_keys = block_starts(group, &sharding->block);
    if (!sharding->first_keys)
        return false;
    memcpy(sharding->extent, block->extent, (size_t)axes * sizeof *block->extent);
    sharding->extent[0] = sharding->first_keys[group->size];
    sharding->width = shape_span(block, axes, block->rank);
    for (int rank = 0; rank <= group->size; rank++)
        sharding->first_keys[rank] *= shape_span(block, 1, axes);
    sharding->rows_at_keys = call_format(group, "a.reshape(%" PRId64 ", %" PRId64 ")[keys]",
                                         shape_span(block, 0, axes), sharding->width);
    return true;
}

size_t sharding_row_bytes(const struct sharding *sharding) {
    return (size_t)sharding->width * dtype_size(sharding->block.dtype);
}

uint64_t sharding_digest(const cx_mpi *group, const struct sharding *sharding) {
    uint64_t extents = XXH3_64bits(sharding->extent, (size_t)sharding->axes * sizeof(int64_t));
    return XXH3_64bits_withSeed(sharding->first_keys, (size_t)group->size * sizeof(int64_t),
                                extents);
}
