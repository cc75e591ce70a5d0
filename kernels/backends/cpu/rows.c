/* Cuts a transfer into blocks, along its rows or across them. */
#include "kernels/backends/cpu/rows.h"

#include "proto/integers.h"

static struct series table_positions(const struct scatter *scatter, const struct block *block) {
    if (block->along_inner)
        return series_scaled(block->varying, block->fixed * scatter->row_length, 1);
    return series_scaled(block->varying, block->fixed, scatter->row_length);
}

static void transfer_block(struct worker *worker, const struct transfer *transfer,
                           const struct block *from, const struct block *to) {
    const struct scatter *scatter = worker->step->scatter;
    struct access table = {
        .buffer = worker->step->workspace, .gap = 1, .dtype = program_dtype(&scatter->values)};
    union room room;
    const void *values =
        transfer->flow == TABLE_TO_TARGET
            ? cells_load(&table, table_positions(scatter, from), from->count, &room)
            : evaluate_dense(&worker->evaluators[ROLE_VALUES], from);
    if (transfer->flow == VALUES_TO_TABLE)
        cells_update(&table, table_positions(scatter, to), to->count, transfer->function, values);
    else
        cells_update(&scatter->target.access,
                     evaluate_series(&worker->evaluators[ROLE_POSITIONS], to), to->count,
                     transfer->function, values);
}

static void transfer_along_rows(struct worker *worker, const struct transfer *transfer) {
    struct range columns = transfer->columns;
    for (int i = 0; i < transfer->count; i++)
        for (int64_t column = columns.first; column < columns.end; column += BLOCK) {
            int count = (int)lesser(BLOCK, columns.end - column);
            struct block from = {true, count, series_at(transfer->from, i), series_from(column)};
            struct block to = {true, count, series_at(transfer->to, i), series_from(column)};
            transfer_block(worker, transfer, &from, &to);
        }
}

static void transfer_across_rows(struct worker *worker, const struct transfer *transfer) {
    for (int64_t column = transfer->columns.first; column < transfer->columns.end; column++) {
        struct block from = {false, transfer->count, column, transfer->from};
        struct block to = {false, transfer->count, column, transfer->to};
        transfer_block(worker, transfer, &from, &to);
    }
}

void rows_transfer(struct worker *worker, const struct transfer *transfer) {
    int64_t width = transfer->columns.end - transfer->columns.first;
    bool along = worker->step->scatter->row_is_fastest
                     ? width >= LONG_RUN || width > transfer->count
                     : transfer->count < LONG_RUN && width > transfer->count;
    if (along)
        transfer_along_rows(worker, transfer);
    else
        transfer_across_rows(worker, transfer);
}

void batch_init(struct batch *batch, enum flow flow, enum function function, struct range columns) {
    batch->transfer = (struct transfer){
        flow, function, columns, series_of(batch->from), series_of(batch->to), 0,
    };
}

void batch_flush(struct worker *worker, struct batch *batch) {
    rows_transfer(worker, &batch->transfer);
    batch->transfer.count = 0;
}

int64_t rows_slices(const struct scatter *scatter, int64_t most) {
    /* Neighbours in memory must not be shared among threads in small pieces. */
    int64_t least = scatter->row_is_fastest ? LONG_RUN : 1;
    return greater(1, lesser(scatter->row_length / least, most));
}
