/* Sums or multiplies each row from its start, one element after another as NumPy does. Threads take
 * rows. */
#include <string.h>

#include "kernels/backends/cpu/loops.h"
#include "kernels/backends/cpu/steps.h"
#include "kernels/math/math.h"
#include "proto/integers.h"

/* `before` is NULL at the start of a row. */
typedef void running_loop(void *sums, const void *values, int count, const void *before);

#define RUNNING_LOOP(dtype, DTYPE, join)                                                           \
    static void join##_on_##dtype(void *sums, const void *values, int count, const void *before) { \
        const cx_##dtype *value = values;                                                          \
        cx_##dtype sum = before ? join##_##dtype(*(const cx_##dtype *)before, *value) : *value;    \
        ((cx_##dtype *)sums)[0] = sum;                                                             \
        for (int i = 1; i < count; i++)                                                            \
            ((cx_##dtype *)sums)[i] = sum = join##_##dtype(sum, value[i]);                         \
    }
#define ENTRY(dtype, DTYPE, join) [DTYPE_##DTYPE] = join##_on_##dtype,

DOMAIN_ALL(RUNNING_LOOP, add)
DOMAIN_ALL(RUNNING_LOOP, multiply)
static running_loop *const running_loops[][DTYPE_COUNT] = {{DOMAIN_ALL(ENTRY, add)},
                                                           {DOMAIN_ALL(ENTRY, multiply)}};

static void scan_row(struct worker *worker, int64_t row) {
    const struct step *step = worker->step;
    enum dtype dtype = program_dtype(step->values);
    union room sums;
    const char *last = (const char *)&sums + (BLOCK - 1) * dtype_size(dtype);
    for (int64_t first = 0; first < step->row_length; first += BLOCK) {
        struct block block = block_from(first, lesser(BLOCK, step->row_length - first));
        block.along_inner = true;
        block.fixed = row;
        running_loops[step->join == FUNCTION_MULTIPLY][dtype](
            &sums, evaluate_dense(&worker->evaluators[ROLE_VALUES], &block), block.count,
            first ? last : NULL);
        store_block(worker, &block, &sums);
    }
}

static void scan_strip(struct worker *worker, struct block rows) {
    const struct step *step = worker->step;
    enum dtype dtype = program_dtype(step->values);
    union room sums[2];
    for (; rows.fixed < step->row_length; rows.fixed++) {
        const void *values = evaluate_dense(&worker->evaluators[ROLE_VALUES], &rows);
        union room *sum = &sums[rows.fixed % 2], *before = &sums[1 - rows.fixed % 2];
        if (rows.fixed == 0)
            memcpy(sum, values, (size_t)rows.count * dtype_size(dtype));
        else
            function_loops[step->join][dtype](sum, (const void *[3]){before, values}, rows.count);
        store_block(worker, &rows, sum);
    }
}

static void scan_share(struct worker *worker, int64_t share, const void *parts) {
    struct range range = range_part(worker->step->count, *(const int64_t *)parts, share);
    bool along_rows = blocks_run_along_rows(worker->step);
    for (int64_t row = range.first; row < range.end; row += along_rows ? 1 : BLOCK) {
        if (along_rows)
            scan_row(worker, row);
        else
            scan_strip(worker, block_from(row, lesser(BLOCK, range.end - row)));
    }
}

void run_scan(const struct team *team) {
    int64_t parts =
        team_parts(team, team->step->count, blocks_run_along_rows(team->step) ? 1 : BLOCK / 4);
    team_run(team, parts, scan_share, &parts);
}
