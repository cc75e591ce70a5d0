/* Keeps the routes of all rounds, with the keys that arrive in them. */
#include <stdlib.h>

#include <utlist.h>

#include "client/mpi/exchange.h"

struct recording {
    char *next_key;
    size_t key_bytes;
};

static void record(void *context, const struct delivery *delivery) {
    struct recording *recording = context;
    recording->next_key = mempcpy(recording->next_key, delivery->keys,
                                  (size_t)delivery->count * recording->key_bytes);
}

static void *append(char **next, const void *items, int count, size_t size) {
    void *start = *next;
    *next = mempcpy(start, items, (size_t)count * size);
    return start;
}

/* Returns where the arrivals go. */
static char *keep_route(cx_mpi *group, struct route *kept, const struct route *route,
                        size_t key_bytes) {
    size_t bytes = 2 * (size_t)group->size * sizeof(int) +
                   ((size_t)route->count + (size_t)route->slot_count) * sizeof(int32_t);
    for (int rank = 0; rank < group->size; rank++)
        bytes += (size_t)route->slots_from[rank] * key_bytes;
    char *next = malloc(bytes);
    if (!next) {
        record_failure(group, CX_NO_MEMORY, "no memory on the host for the plan");
        return NULL;
    }
    *kept = *route;
    kept->slots_to = append(&next, route->slots_to, group->size, sizeof(int));
    kept->slots_from = append(&next, route->slots_from, group->size, sizeof(int));
    kept->slot_of = append(&next, route->slot_of, route->count, sizeof(int32_t));
    kept->last_in = append(&next, route->last_in, route->slot_count, sizeof(int32_t));
    kept->arrivals = next;
    return next;
}

static cx_mpi_plan *plan_new(const struct traffic *traffic) {
    cx_mpi *group = traffic->group;
    int64_t serial = group->plans_made++;
    cx_mpi_plan *plan = malloc(sizeof *plan);
    struct route *routes = calloc((size_t)traffic->rounds + 1, sizeof *routes);
    if (!plan || !routes) {
        free(plan);
        free(routes);
        record_failure(group, CX_NO_MEMORY, "no memory on the host for the plan");
        return NULL;
    }
    *plan = (cx_mpi_plan){.group = group,
                          .serial = serial,
                          .sharding_digest = sharding_digest(group, &traffic->sharding),
                          .axes = traffic->sharding.axes,
                          .row_bytes = traffic->row_bytes,
                          .shape = traffic->shape,
                          .round_size = traffic->round_size,
                          .rounds = traffic->rounds,
                          .routes = routes};
    DL_APPEND(group->plans, plan);
    return plan;
}

static void record_rounds(struct traffic *traffic, cx_mpi_plan *plan) {
    struct recording recording = {.key_bytes = dtype_size(traffic->router.key_dtype)};
    struct exchange exchange = {CARGO_KEYS, ALL_RANKS, record, &recording};
    for (int64_t round = 0; round < traffic->rounds; round++) {
        const struct route *route = traffic_route(traffic, round);
        exchange_counts(traffic);
        if (plan)
            recording.next_key =
                keep_route(traffic->group, &plan->routes[round], route, recording.key_bytes);
        if (!agree(traffic->group))
            return;
        exchange_slots(traffic, route, &exchange);
    }
}

cx_status cx_mpi_plan_create(cx_mpi *group, const char *subscript, const cx_field *arguments,
                             unsigned flags, cx_mpi_plan **plan) {
    struct traffic traffic;
    *plan = NULL;
    /* It writes nothing, and no array has an empty name. */
    if (call_begin(group, __func__, flags, BOUNDS_MODES) &&
        traffic_of_subscript(&traffic, group, subscript, arguments, flags, "") &&
        traffic_begin(&traffic)) {
        *plan = plan_new(&traffic);
        record_rounds(&traffic, *plan);
    }
    cx_status status = call_end(group);
    if (status != CX_OK) {
        cx_mpi_plan_free(*plan);
        *plan = NULL;
    }
    return status;
}

void cx_mpi_plan_free(cx_mpi_plan *plan) {
    if (!plan)
        return;
    DL_DELETE(plan->group->plans, plan);
    for (int64_t round = 0; round < plan->rounds; round++)
        free(plan->routes[round].slots_to);
    free(plan->routes);
    free(plan);
}
