/* Scatters: in each round a rank's daemon lines its values up by owner, and the owners' daemons
 * apply what arrives. */
#include "client/mpi/blocks.h"
#include "client/mpi/exchange.h"

struct scatter {
    struct traffic traffic;
    const char *op;
    unsigned reproducible;
    struct context context;
    struct source values;
    const char *line_up, *store_slots;      /* texts that read a range of the values */
    const char *round_values, *slot_values; /* arrays in the daemon */
    uint16_t *writers;                      /* for `set`: each cell's highest rank so far */
    bool has_written;
};

static bool op_is(const struct scatter *scatter, const char *op) {
    return strcmp(scatter->op, op) == 0;
}

/* The daemon judges the op and the cast on a scatter of no updates, before any rank has written.
 * Whether a number fits depends on its value, so a single value is tried itself. */
static bool try_op(const struct scatter *scatter) {
    const struct source *values = &scatter->values;
    cx_mpi *group = scatter->traffic.group;
    bool is_single = values->type.shape.rank == 0;
    const char *text = is_single
                           ? values->text
                           : call_format(group, "zeros(0, %s)", dtype_names[values->type.dtype]);
    cx_field *fields = values->fields + (is_single ? 0 : values->field_count);
    values->fields[values->field_count] = cx_text("_mpi_target", scatter->traffic.sharding.name);
    bool accepted = local_scatter(group, scatter->op, "_mpi_target.reshape(-1)[arange(0)]", text,
                                  fields, values->bounds | scatter->reproducible);
    values->fields[values->field_count] = cx_end();
    return accepted;
}

static bool prepare(struct scatter *scatter, const char *values, const cx_field *arguments,
                    unsigned flags) {
    cx_mpi *group = scatter->traffic.group;
    const struct sharding *sharding = &scatter->traffic.sharding;
    struct shape selection;
    scatter->reproducible = flags & CX_REPRODUCIBLE;
    scatter->context =
        (struct context){arguments, flags & ~CX_REPRODUCIBLE, sharding->name, sharding->name};
    if (!selection_shape(group, sharding, &scatter->traffic.shape, &selection) ||
        !source_open(group, &scatter->values, values, &scatter->context) || !try_op(scatter) ||
        !source_spread(group, &scatter->values, &selection, scatter->traffic.shape.rank,
                       sharding->block.dtype))
        return false;
    scatter->round_values = call_temporary(group);
    scatter->slot_values = call_temporary(group);
    scatter->line_up = call_format(group, "%s[_mpi_last]", scatter->values.range);
    scatter->store_slots =
        call_format(group, "%s = %s; %s = %s[_mpi_last]", scatter->round_values,
                    scatter->values.range, scatter->slot_values, scatter->round_values);
    return going(group);
}

static inline void pick_rows(char *to, const char *from, const struct route *route, size_t size) {
    for (int slot = 0; slot < route->slot_count; slot++)
        memcpy(to + (size_t)slot * size, from + (size_t)route->last_in[slot] * size, size);
}

static void line_up_on_host(struct scatter *scatter, const struct route *route) {
    const struct traffic *traffic = &scatter->traffic;
    const char *rows =
        source_read(traffic->group, &scatter->values, route->first, route->count, NULL);
    /* A constant size makes each copy one instruction. */
    if (traffic->row_bytes == 16)
        pick_rows(traffic->outbox_rows, rows, route, 16);
    else if (traffic->row_bytes == 8)
        pick_rows(traffic->outbox_rows, rows, route, 8);
    else
        pick_rows(traffic->outbox_rows, rows, route, traffic->row_bytes);
}

/* Each slot starts as its last value, and takes in the others. So no op needs an identity. */
static void combine(struct scatter *scatter, const struct route *route, const cx_field *range,
                    cx_array last_in) {
    cx_mpi *group = scatter->traffic.group;
    const char *op = op_is(scatter, "sub") ? "add" : op_is(scatter, "div") ? "mul" : scatter->op;
    int64_t count = route->count;
    local_eval(group, scatter->store_slots, range, scatter->values.bounds);
    local_scatter(group, op, "slots[where(last[slot] == arange(slot.size), -1, slot)]", "values",
                  CX_FIELDS(cx_text("slots", scatter->slot_values),
                            cx_text("values", scatter->round_values), cx_data("last", last_in),
                            cx_data("slot", list_of(DTYPE_INT32, route->slot_of, &count))),
                  CX_DROP | scatter->reproducible);
}

static void fill_outbox(struct scatter *scatter, const struct route *route) {
    const struct traffic *traffic = &scatter->traffic;
    struct source *values = &scatter->values;
    int64_t slots = route->slot_count;
    size_t bytes = (size_t)slots * traffic->row_bytes;
    if (bytes == 0 || !going(traffic->group))
        return;
    bool combines = route->is_combined && !op_is(scatter, "set");
    if (!combines && values->host && values->type.dtype == traffic->sharding.block.dtype) {
        line_up_on_host(scatter, route);
        return;
    }
    cx_array last_in = list_of(DTYPE_INT32, route->last_in, &slots);
    const cx_field *range =
        source_range(values, route->first, route->count, CX_FIELDS(cx_data("_mpi_last", last_in)));
    if (combines)
        combine(scatter, route, range, last_in);
    local_fetch(traffic->group, combines ? scatter->slot_values : scatter->line_up,
                combines ? NULL : range, values->bounds, traffic->outbox_rows, bytes);
}

/* A later round of a lower rank must not undo a higher rank's `set`. */
static void drop_outranked(const struct scatter *scatter, const struct delivery *delivery) {
    enum dtype dtype = scatter->traffic.router.key_dtype;
    int64_t slot = 0;
    for (int rank = delivery->first_rank; rank < delivery->end_rank; rank++) {
        for (int64_t end = slot + delivery->slots_from[rank]; slot < end; slot++) {
            uint16_t *writer = &scatter->writers[key_at(dtype, delivery->keys, slot)];
            if (*writer > rank)
                key_store(dtype, delivery->keys, slot, DROPPED);
            else
                *writer = (uint16_t)rank;
        }
    }
}

static void apply(void *context, const struct delivery *delivery) {
    struct scatter *scatter = context;
    const struct traffic *traffic = &scatter->traffic;
    const struct sharding *sharding = &traffic->sharding;
    int64_t extents[] = {delivery->count, sharding->width};
    if (scatter->writers)
        drop_outranked(scatter, delivery);
    scatter->has_written |= local_scatter(
        traffic->group, scatter->op, sharding->rows_at_keys, "rows",
        CX_FIELDS(cx_text("a", sharding->name),
                  cx_data("keys", list_of(traffic->router.key_dtype, delivery->keys, extents)),
                  cx_data("rows", rows_of(sharding->block.dtype, traffic->inbox_rows, extents))),
        CX_DROP | scatter->reproducible);
}

/* `sender` is the only rank whose updates go, or ALL_RANKS. */
static void run_rounds(struct scatter *scatter, int sender, int64_t rounds) {
    struct traffic *traffic = &scatter->traffic;
    struct exchange exchange = {CARGO_UPDATES, sender, apply, scatter};
    bool sends = sender == ALL_RANKS || sender == traffic->group->rank;
    for (int64_t round = 0; round < rounds; round++) {
        const struct route *route =
            traffic_route(traffic, sends || traffic->plan ? round : traffic->rounds);
        if (sends)
            fill_outbox(scatter, route);
        if (!agree(traffic->group))
            return;
        exchange_counts(traffic);
        exchange_slots(traffic, route, &exchange);
    }
}

static void run_in_turns(struct scatter *scatter) {
    struct traffic *traffic = &scatter->traffic;
    cx_mpi *group = traffic->group;
    for (int sender = 0; sender < group->size && agree(group); sender++) {
        int64_t rounds =
            (shape_size(&traffic->shape) + traffic->round_size - 1) / traffic->round_size;
        MPI_Bcast(&rounds, 1, MPI_INT64_T, sender, group->communicator);
        run_rounds(scatter, sender, rounds);
    }
}

/* One round arrives in rank order. Over several, `set` keeps that order by remembering each cell's
 * writer, if that fits in what is left of buffer_bytes, and else by letting the ranks take turns.
 */
static void run(struct scatter *scatter) {
    struct traffic *traffic = &scatter->traffic;
    cx_mpi *group = traffic->group;
    size_t cells = (size_t)traffic->largest_block;
    bool needs_order = op_is(scatter, "set") && traffic->rounds > 1 && group->size > 1;
    size_t spare_bytes = group->buffer_bytes - call_buffer_bytes(group) * 3 / 2;
    if (needs_order &&
        (cells > spare_bytes / sizeof *scatter->writers || group->size > UINT16_MAX)) {
        run_in_turns(scatter);
        return;
    }
    if (needs_order)
        scatter->writers = call_memory(group, cells, sizeof *scatter->writers);
    run_rounds(scatter, ALL_RANKS, traffic->rounds);
}

static bool begin(cx_mpi *group, const char *function, const char *op, unsigned flags) {
    if (!call_begin(group, function, flags, BOUNDS_MODES | CX_REPRODUCIBLE))
        return false;
    given(group, op, "the op");
    digest_text(group, op);
    return true;
}

static void prepare_and_run(struct scatter *scatter, const char *values, const cx_field *arguments,
                            unsigned flags) {
    prepare(scatter, values, arguments, flags);
    if (!traffic_begin(&scatter->traffic))
        return;
    run(scatter);
    block_end_write(scatter->traffic.group, scatter->traffic.sharding.name, true,
                    scatter->has_written);
}

cx_status cx_mpi_scatter(cx_mpi *group, const char *op, const char *target, const char *values,
                         const cx_field *arguments, unsigned flags) {
    struct scatter scatter = {.op = op};
    if (begin(group, __func__, op, flags) &&
        traffic_of_subscript(&scatter.traffic, group, target, arguments, flags, NULL))
        prepare_and_run(&scatter, values, arguments, flags);
    return call_end(group);
}

cx_status cx_mpi_plan_scatter(cx_mpi *group, const cx_mpi_plan *plan, const char *op,
                              const char *name, const char *values, const cx_field *arguments,
                              unsigned flags) {
    struct scatter scatter = {.op = op};
    if (begin(group, __func__, op, flags) && traffic_of_plan(&scatter.traffic, group, plan, name))
        prepare_and_run(&scatter, values, arguments, flags);
    return call_end(group);
}
