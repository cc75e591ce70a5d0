/* Applies a scatter's updates, a block at a time, to rows of its target or of a table. A table is
 * the start of the step's workspace, as dense rows of the target's dtype. */
#pragma once

#include "kernels/backends/cpu/cells.h"
#include "kernels/backends/cpu/team.h"

enum flow { VALUES_TO_TARGET, VALUES_TO_TABLE, TABLE_TO_TARGET };

/* Row to[i] = function(row to[i], row from[i]), in order. Both series have a step of 1. */
struct transfer {
    enum flow flow;
    enum function function;
    struct range columns; /* the part of each row */
    struct series from, to;
    int count;
};

void rows_transfer(struct worker *worker, const struct transfer *transfer);

/* Pairs of rows that wait until they are enough for a transfer. */
struct batch {
    struct transfer transfer;
    int64_t from[BLOCK], to[BLOCK];
};

void batch_init(struct batch *batch, enum flow flow, enum function function, struct range columns);
/* Transfers what waits. */
void batch_flush(struct worker *worker, struct batch *batch);

static inline void batch_add(struct worker *worker, struct batch *batch, int64_t from, int64_t to) {
    batch->from[batch->transfer.count] = from;
    batch->to[batch->transfer.count] = to;
    if (++batch->transfer.count == BLOCK)
        batch_flush(worker, batch);
}

/* The function by which the scatter's updates meet the target. */
static inline enum function rows_applier(const struct scatter *scatter) {
    return scatter->op == SCATTER_SET ? REPLACE : scatter_applier(scatter->op);
}

static inline size_t row_bytes(const struct scatter *scatter) {
    return (size_t)scatter->row_length * dtype_size(program_dtype(&scatter->values));
}

/* Into how many slices, up to `most`, rows can be cut for threads to work on apart. */
int64_t rows_slices(const struct scatter *scatter, int64_t most);
