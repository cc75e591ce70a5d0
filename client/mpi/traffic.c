/* Sizes the rounds to the group's buffer, and gives each its route. */
#include "client/mpi/traffic.h"

#include <sys/param.h>

enum {
    BOXES = 3, /* rounds in the outbox and the inbox */
    /* For each index: its key, owner and slot, a slot's last index, and up to three table entries.
     * They take at most half as much as the boxes may. */
    TABLE_BYTES = 8 + 4 + 4 + 4 + 12,
    ALIGNMENT = 256,
};

bool traffic_of_subscript(struct traffic *traffic, cx_mpi *group, const char *subscript,
                          const cx_field *arguments, unsigned flags, const char *into) {
    *traffic = (struct traffic){.group = group};
    if (!indices_open(group, &traffic->indices, &traffic->sharding, subscript, arguments, flags,
                      into))
        return false;
    traffic->shape = traffic->indices.shape;
    traffic->row_bytes = sharding_row_bytes(&traffic->sharding);
    size_t room = call_buffer_bytes(group);
    size_t boxed = (room - 4 * ALIGNMENT) / BOXES / (sizeof(int64_t) + traffic->row_bytes);
    traffic->round_size = (int)MIN(boxed, room / 2 / TABLE_BYTES);
    if (traffic->round_size == 0)
        record_failure(group, CX_LIMIT,
                       "a row of %zu bytes is past a third of the %zu that a round has: index more "
                       "axes, or raise buffer_bytes",
                       traffic->row_bytes, room);
    return true;
}

bool traffic_of_plan(struct traffic *traffic, cx_mpi *group, const cx_mpi_plan *plan,
                     const char *name) {
    *traffic = (struct traffic){.group = group, .plan = plan};
    if (!plan || plan->group != group) {
        record_failure(group, CX_INVALID, "expected a plan of this group");
        agree(group);
        return false;
    }
    digest_integer(group, plan->serial);
    if (!sharding_find(group, name, plan->axes, &traffic->sharding))
        return false;
    traffic->shape = plan->shape;
    traffic->row_bytes = sharding_row_bytes(&traffic->sharding);
    traffic->round_size = plan->round_size;
    if (sharding_digest(group, &traffic->sharding) != plan->sharding_digest)
        record_failure(group, CX_INVALID, "the plan is for other shards or extents than %s has",
                       quote(text_of(name)).string);
    if (traffic->row_bytes > plan->row_bytes)
        record_failure(group, CX_INVALID, "the plan is for rows of up to %zu bytes, not %zu",
                       plan->row_bytes, traffic->row_bytes);
    return true;
}

static char *carve(char **next, size_t count, size_t size) {
    char *start = *next;
    *next += roundup(count * size, ALIGNMENT);
    return start;
}

static void make_boxes(struct traffic *traffic) {
    char *next = call_buffer(traffic->group);
    size_t count = (size_t)traffic->round_size;
    if (!next)
        return;
    traffic->outbox_keys = carve(&next, count, sizeof(int64_t));
    traffic->outbox_rows = carve(&next, count, traffic->row_bytes);
    traffic->inbox_keys = carve(&next, 2 * count, sizeof(int64_t));
    traffic->inbox_rows = carve(&next, 2 * count, traffic->row_bytes);
}

static void make_tables(struct traffic *traffic) {
    cx_mpi *group = traffic->group;
    size_t ranks = (size_t)group->size;
    int most = traffic->plan ? 0 : (int)MIN(traffic->round_size, shape_size(&traffic->shape));
    const int64_t *first_keys = traffic->sharding.first_keys;
    for (size_t rank = 0; rank < ranks; rank++)
        traffic->largest_block =
            MAX(traffic->largest_block, first_keys[rank + 1] - first_keys[rank]);
    traffic->router = (struct router){
        .ranks = group->size,
        .first_keys = first_keys,
        .key_dtype = traffic->largest_block <= INT32_MAX ? DTYPE_INT32 : DTYPE_INT64,
        .table = call_memory(group, route_table_size(most), sizeof(int32_t)),
        .owners = call_memory(group, (size_t)most, sizeof(int32_t)),
        .cursors = call_memory(group, ranks, sizeof(int))};
    traffic->route = (struct route){.slot_of = call_memory(group, (size_t)most, sizeof(int32_t)),
                                    .last_in = call_memory(group, (size_t)most, sizeof(int32_t)),
                                    .slots_to = call_memory(group, ranks, sizeof(int)),
                                    .slots_from = call_memory(group, ranks, sizeof(int))};
    traffic->keys = call_memory(group, (size_t)most, sizeof *traffic->keys);
    traffic->requests = call_memory(group, 4 * ranks, sizeof(MPI_Request));
}

static int read_round(struct traffic *traffic, int64_t round) {
    int64_t first = round * traffic->round_size;
    int count = (int)MAX(0, MIN(traffic->round_size, shape_size(&traffic->shape) - first));
    return indices_read(traffic->group, &traffic->indices, &traffic->sharding, first, count,
                        traffic->inbox_keys, traffic->keys)
               ? count
               : 0;
}

bool traffic_begin(struct traffic *traffic) {
    cx_mpi *group = traffic->group;
    if (going(group)) {
        make_boxes(traffic);
        make_tables(traffic);
        traffic->rounds = howmany(shape_size(&traffic->shape), traffic->round_size);
    }
    if (going(group) && shape_size(&traffic->shape) > MAX_VISITED_ELEMENTS)
        record_failure(group, CX_LIMIT, "past the limit of 2^40 indices on a rank");
    if (!traffic->plan && indices_may_fail(&traffic->indices, &traffic->sharding)) {
        for (int64_t round = 0; round < traffic->rounds && going(group); round++)
            read_round(traffic, round);
    }
    if (!agree(group))
        return false;
    MPI_Allreduce(MPI_IN_PLACE, &traffic->rounds, 1, MPI_INT64_T, MPI_MAX, group->communicator);
    return true;
}

const struct route *traffic_route(struct traffic *traffic, int64_t round) {
    traffic->group->rounds++;
    if (traffic->plan)
        return &traffic->plan->routes[round];
    traffic->route.first = round * traffic->round_size;
    traffic->route.count = read_round(traffic, round);
    route_build(&traffic->route, &traffic->router, traffic->keys, traffic->outbox_keys);
    return &traffic->route;
}
