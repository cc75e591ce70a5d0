/* Gathers: in each round the owners' daemons look up the keys that arrive, and the asking rank's
 * daemon puts the answers in their places. */
#include "client/mpi/blocks.h"
#include "client/mpi/exchange.h"
#include "client/mpi/text.h"

static void answer(void *context, const struct delivery *delivery) {
    const struct traffic *traffic = context;
    cx_array keys = list_of(traffic->router.key_dtype, delivery->keys, &delivery->count);
    local_fetch(traffic->group, traffic->sharding.rows_at_keys,
                CX_FIELDS(cx_text("a", traffic->sharding.name), cx_data("keys", keys)), CX_DROP,
                traffic->inbox_rows, (size_t)delivery->count * traffic->row_bytes);
}

static void place_answers(const struct traffic *traffic, const struct route *route,
                          const char *into) {
    int64_t count = route->count, extents[] = {route->slot_count, traffic->sharding.width};
    cx_array rows = rows_of(traffic->sharding.block.dtype, traffic->outbox_rows, extents);
    if (rows.bytes > 0)
        local_eval(traffic->group,
                   "into.reshape(-1, rows.shape[1])[first : first + slot.size] = rows[slot]",
                   CX_FIELDS(cx_text("into", into), cx_integer("first", route->first),
                             cx_data("slot", list_of(DTYPE_INT32, route->slot_of, &count)),
                             cx_data("rows", rows)),
                   CX_DROP);
}

/* Zeros, read from outside the array so that they have its dtype and device. */
static void make_result(const struct traffic *traffic, const struct shape *selection,
                        const char *into) {
    cx_mpi *group = traffic->group;
    local_eval(group,
               call_format(group, "into = a.reshape(-1)[-ones(%s, int32)]",
                           shape_format(selection).string),
               CX_FIELDS(cx_text("into", into), cx_text("a", traffic->sharding.name)), CX_DROP);
}

static void run_rounds(struct traffic *traffic, const char *into) {
    struct exchange exchange = {CARGO_QUERIES, ALL_RANKS, answer, traffic};
    for (int64_t round = 0; round < traffic->rounds; round++) {
        const struct route *route = traffic_route(traffic, round);
        exchange_counts(traffic);
        exchange_slots(traffic, route, &exchange);
        if (!agree(traffic->group))
            return;
        place_answers(traffic, route, into);
    }
}

static void run(struct traffic *traffic, const char *into) {
    const struct sharding *sharding = &traffic->sharding;
    cx_mpi *group = traffic->group;
    struct shape selection;
    selection_shape(group, sharding, &traffic->shape, &selection);
    bool existed = local_exists(group, into);
    /* Other ranks read the old array until the last round. */
    const char *draft = names_may_alias(into, sharding->name) ? call_temporary(group) : into;
    if (!traffic_begin(traffic))
        return;
    make_result(traffic, &selection, draft);
    bool is_changed = going(group) && draft == into;
    run_rounds(traffic, draft);
    if (agree(group) && draft != into)
        is_changed = local_eval(group, "into = draft",
                                CX_FIELDS(cx_text("into", into), cx_text("draft", draft)), 0);
    block_end_write(group, into, existed, is_changed);
}

cx_status cx_mpi_gather(cx_mpi *group, const char *into, const char *source,
                        const cx_field *arguments, unsigned flags) {
    if (!call_begin(group, __func__, flags, BOUNDS_MODES))
        return call_end(group);
    struct traffic traffic;
    block_name_check(group, into);
    if (traffic_of_subscript(&traffic, group, source, arguments, flags, into))
        run(&traffic, into);
    return call_end(group);
}

cx_status cx_mpi_plan_gather(cx_mpi *group, const cx_mpi_plan *plan, const char *into,
                             const char *name, unsigned flags) {
    if (!call_begin(group, __func__, flags, 0))
        return call_end(group);
    struct traffic traffic;
    block_name_check(group, into);
    if (traffic_of_plan(&traffic, group, plan, name))
        run(&traffic, into);
    return call_end(group);
}
