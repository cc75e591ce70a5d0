/* A subscript of a sharded array, read as keys. */
#pragma once

#include "client/mpi/sharding.h"
#include "client/mpi/source.h"

struct indices {
    struct context context;
    struct source *sources;  /* one for each axis */
    bool is_plain[MAX_RANK]; /* the index is a number, which is always checked */
    int whole_axes;          /* how many at the start have `:` */
    struct shape shape;      /* to which they broadcast */
};

/* The shape of the indices followed by a row's. */
bool selection_shape(cx_mpi *group, const struct sharding *sharding, const struct shape *indices,
                     struct shape *shape);

/* Collective, and agrees, but may then fail on one rank. `into` is what a gather writes; without
 * it, the subscripted array is taken to be written. */
bool indices_open(cx_mpi *group, struct indices *indices, struct sharding *sharding,
                  const char *subscript, const cx_field *arguments, unsigned flags,
                  const char *into);
/* `staging`, in the group's buffer, has room for `count` keys. */
bool indices_read(cx_mpi *group, const struct indices *indices, const struct sharding *sharding,
                  int64_t first, int count, void *staging, int64_t *keys);
/* Whether any index could refuse the call. */
bool indices_may_fail(const struct indices *indices, const struct sharding *sharding);
