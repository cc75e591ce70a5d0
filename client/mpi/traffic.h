/* The rounds of one scatter, gather or plan, and the memory that they move through. In a round each
 * rank routes at most `round_size` of its indices, either afresh or as a plan remembers them. */
#pragma once

#include "client/mpi/indices.h"
#include "client/mpi/route.h"

struct cx_mpi_plan {
    cx_mpi *group;
    struct cx_mpi_plan *prev, *next;
    int64_t serial;
    uint64_t sharding_digest;
    int axes;
    size_t row_bytes;
    struct shape shape; /* of this rank's indices */
    int round_size;
    int64_t rounds;
    struct route *routes; /* each owns the memory from its `slots_to` on */
};

struct traffic {
    cx_mpi *group;
    const cx_mpi_plan *plan; /* or NULL, and then there are indices */
    struct indices indices;
    struct sharding sharding;
    struct shape shape; /* of the indices */
    size_t row_bytes;
    int64_t largest_block; /* in cells */
    int round_size;
    int64_t rounds; /* the most that any rank needs */

    /* In the group's buffer. An inbox holds two rounds, so that an average round fits at once. */
    char *outbox_keys, *outbox_rows, *inbox_keys, *inbox_rows;

    struct route route; /* the one made last */
    struct router router;
    int64_t *keys;
    MPI_Request *requests;
};

/* These three are collective, and agree. The first two may then fail on one rank, which still
 * calls traffic_begin. That also checks all indices, so that none refuses the call midway. */
bool traffic_of_subscript(struct traffic *traffic, cx_mpi *group, const char *subscript,
                          const cx_field *arguments, unsigned flags, const char *into);
bool traffic_of_plan(struct traffic *traffic, cx_mpi *group, const cx_mpi_plan *plan,
                     const char *name);
bool traffic_begin(struct traffic *traffic);

/* A rank that is past its own rounds, or has failed, gets a route with no indices. */
const struct route *traffic_route(struct traffic *traffic, int64_t round);
