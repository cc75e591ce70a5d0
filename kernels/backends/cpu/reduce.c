/* Reduces rows pairwise. A strip of rows is taken together, as a sequence of terms: vectors with an
 * element for each row. Terms are joined as a binary counter carries, so a sequence can be cut at
 * any power of two, for as many threads as there are, and give the same bits. */
#include <string.h>

#include "kernels/backends/cpu/loops.h"
#include "kernels/backends/cpu/steps.h"
#include "proto/integers.h"

enum { ROWS_OF_BLOCKS = 16, SHARES_PER_WORKER = 8 };

struct division {
    bool along_rows; /* a term stands for a block of each row, or else for one element */
    int64_t width, strips;
    int64_t terms, chunk, chunks;
    int levels;
    size_t size, vector_bytes;
};

bool blocks_run_along_rows(const struct step *step) {
    int64_t rows = step->count, length = step->row_length;
    return step->row_is_fastest ? length >= lesser(rows, LONG_RUN)
                                : rows < lesser(length, ROWS_OF_BLOCKS);
}

static struct division divide(const struct step *step, int team_size) {
    struct division division = {.along_rows = blocks_run_along_rows(step)};
    division.width = lesser(step->count, division.along_rows ? ROWS_OF_BLOCKS : BLOCK);
    division.strips = divide_up(step->count, division.width);
    division.terms = divide_up(step->row_length, division.along_rows ? BLOCK : 1);
    int64_t chunks = team_size == 1 ? 1 : divide_up(team_size * SHARES_PER_WORKER, division.strips);
    division.chunk = INT64_C(1) << bit_length(divide_up(division.terms, chunks) - 1);
    division.chunks = divide_up(division.terms, division.chunk);
    division.levels = bit_length(division.terms);
    division.size = dtype_size(program_dtype(step->values));
    division.vector_bytes = (size_t)round_up(division.width * (int64_t)division.size, 64);
    return division;
}

/* The workspace has each worker's vectors, and then the result of each chunk. */
static size_t vectors_before(const struct division *division, int worker) {
    return (size_t)worker * (size_t)(division->levels + 2);
}

size_t reduce_workspace(const struct step *step, int team_size) {
    if (step->locates)
        return locate_workspace(step, team_size);
    struct division division = divide(step, team_size);
    int64_t partials = division.chunks > 1 ? division.strips * division.chunks : 0;
    return (vectors_before(&division, team_size) + (size_t)partials) * division.vector_bytes;
}

struct reducing {
    const struct team *team;
    struct division division;
    loop_function *join;
};

static char *vector_at(const struct reducing *reducing, size_t index) {
    return reducing->team->step->workspace->address + index * reducing->division.vector_bytes;
}

static char *partial_at(const struct reducing *reducing, int64_t strip, int64_t chunk) {
    return vector_at(reducing, vectors_before(&reducing->division, reducing->team->size) +
                                   (size_t)(chunk * reducing->division.strips + strip));
}

/* Level k holds 2^k terms, joined, while bit k of `terms` is set. */
struct counter {
    const struct reducing *reducing;
    struct block rows;
    char *vectors;
    int64_t terms;
};

static struct counter counter_for(const struct reducing *reducing, const struct worker *worker,
                                  int64_t strip) {
    const struct division *division = &reducing->division;
    int64_t first = strip * division->width;
    return (struct counter){
        reducing, block_from(first, lesser(division->width, worker->step->count - first)),
        vector_at(reducing, vectors_before(division, (int)(worker - reducing->team->workers))), 0};
}

static char *counter_level(const struct counter *counter, int level) {
    return counter->vectors + (size_t)level * counter->reducing->division.vector_bytes;
}

/* The two vectors after the levels take turns at holding what is under way. */
static char *counter_spare(const struct counter *counter, const void *in_use) {
    int first = counter->reducing->division.levels;
    return counter_level(counter, first + (in_use == counter_level(counter, first)));
}

static const void *counter_join(const struct counter *counter, int level, const void *later,
                                void *result) {
    counter->reducing->join(result, (const void *[3]){counter_level(counter, level), later},
                            counter->rows.count);
    return result;
}

static void counter_add(struct counter *counter, const void *term) {
    int top = __builtin_ctzll((uint64_t)++counter->terms);
    if (top == 0)
        memcpy(counter->vectors, term,
               (size_t)counter->rows.count * counter->reducing->division.size);
    for (int level = 0; level < top; level++)
        term = counter_join(counter, level, term,
                            level + 1 == top ? counter_level(counter, top)
                                             : counter_spare(counter, term));
}

static const void *counter_total(const struct counter *counter) {
    int level = __builtin_ctzll((uint64_t)counter->terms);
    const void *total = counter_level(counter, level);
    while (counter->terms >> ++level) {
        if (counter->terms >> level & 1)
            total = counter_join(counter, level, total, counter_spare(counter, total));
    }
    return total;
}

/* Joins one half with the other until one element is left. */
static void fold_block(const struct reducing *reducing, const char *values, int count,
                       char *result) {
    size_t size = reducing->division.size;
    cx_complex128 halves[2][BLOCK / 2];
    for (int side = 0; count > 1; count -= count / 2, side ^= 1) {
        char *folded = (char *)halves[side];
        size_t half = (size_t)(count / 2) * size;
        reducing->join(folded, (const void *[3]){values, values + half}, count / 2);
        if (count % 2)
            memcpy(folded + half, values + 2 * half, size);
        values = folded;
    }
    memcpy(result, values, size);
}

static void add_term(struct worker *worker, struct counter *counter, int64_t term) {
    const struct reducing *reducing = counter->reducing;
    const struct evaluator *values = &worker->evaluators[ROLE_VALUES];
    struct block block = counter->rows;
    if (!reducing->division.along_rows) {
        block.fixed = term;
        counter_add(counter, evaluate_dense(values, &block));
        return;
    }
    cx_complex128 folded[ROWS_OF_BLOCKS];
    block = block_from(term * BLOCK, lesser(BLOCK, worker->step->row_length - term * BLOCK));
    block.along_inner = true;
    for (int row = 0; row < counter->rows.count; row++) {
        block.fixed = counter->rows.varying.start + row;
        fold_block(reducing, evaluate_dense(values, &block), block.count,
                   (char *)folded + (size_t)row * reducing->division.size);
    }
    counter_add(counter, folded);
}

static void reduce_chunk(struct worker *worker, int64_t share, const void *context) {
    const struct reducing *reducing = context;
    const struct division *division = &reducing->division;
    int64_t strip = share % division->strips, chunk = share / division->strips;
    struct counter counter = counter_for(reducing, worker, strip);
    int64_t end = lesser((chunk + 1) * division->chunk, division->terms);
    for (int64_t term = chunk * division->chunk; term < end; term++)
        add_term(worker, &counter, term);
    if (division->chunks == 1)
        store_block(worker, &counter.rows, counter_total(&counter));
    else
        memcpy(partial_at(reducing, strip, chunk), counter_total(&counter),
               (size_t)counter.rows.count * division->size);
}

void run_reduce(const struct team *team) {
    const struct step *step = team->step;
    if (step->locates) {
        run_locate(team);
        return;
    }
    struct reducing reducing = {team, divide(step, team->size),
                                function_loops[step->join][program_dtype(step->values)]};
    const struct division *division = &reducing.division;
    team_run(team, division->strips * division->chunks, reduce_chunk, &reducing);
    for (int64_t strip = 0; division->chunks > 1 && strip < division->strips; strip++) {
        struct counter counter = counter_for(&reducing, team->workers, strip);
        for (int64_t chunk = 0; chunk < division->chunks; chunk++)
            counter_add(&counter, partial_at(&reducing, strip, chunk));
        store_block(team->workers, &counter.rows, counter_total(&counter));
    }
}
