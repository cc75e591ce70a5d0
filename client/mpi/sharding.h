/* A sharded array as a subscript sees it. A cell is one place on the indexed axes, which holds a
 * row of the other axes, and its key counts the logical array's cells in C order. */
#pragma once

#include "client/mpi/local.h"

enum { DROPPED = -1 }; /* in place of a key or a slot */

struct sharding {
    const char *name;
    struct type block;
    int axes;                 /* how many are indexed */
    int64_t extent[MAX_RANK]; /* theirs, in the logical array */
    int64_t *first_keys;      /* of each rank's block, and then the total */
    const char *rows_at_keys; /* the text that selects rows of the block `a` by `keys` */
    int64_t width;            /* of a row, in elements */
};

/* Collective, and agrees, but may then fail on one rank. */
bool sharding_find(cx_mpi *group, const char *name, int axes, struct sharding *sharding);
size_t sharding_row_bytes(const struct sharding *sharding);
uint64_t sharding_digest(const cx_mpi *group, const struct sharding *sharding);
