/* Spreads and interpolates through subgrids. How the points are cut into those depends on the
 * points alone, and each cell of the grid meets its subgrids in order, so the number of threads
 * changes no bit. The workspace has each worker's windows, and then the subgrids' cells. */
#include <string.h>

#include "kernels/backends/cpu/cells.h"
#include "kernels/backends/cpu/steps.h"
#include "kernels/backends/cpu/subgrid.h"
#include "kernels/backends/cpu/vectors.h"
#include "kernels/math/sorted.h"

enum {
    MAX_WAVE = 256,             /* subgrids that are spread before all are added to the grid */
    WAVE_SUBGRIDS_A_WORKER = 3, /* of the largest size */
    ROWS_AHEAD = 3, /* that are asked for, since each is too short for the processor to notice */
    /* Where more windows than this start in one cell, single precision would lose digits. */
    CROWD = 32,
    CROWD_COUNTERS = 1024,
};

/* How far a subgrid's points reach along axis 0, by the grid's rank. */
static const int depths[] = {0, 256, 64, 16};

struct wave {
    const struct team *team;
    int count, owners;
    struct subgrid subgrids[MAX_WAVE];
};

static size_t subgrid_bytes(const struct step *step, int64_t depth) {
    const struct gridding *gridding = &step->gridding;
    int64_t cells = lesser(depth, gridding->extent[0]) + gridding->width;
    for (int axis = 1; axis < gridding->rank; axis++)
        cells *= lesser(1 << gridding->bin_bits[axis], gridding->extent[axis]) + gridding->width;
    return (size_t)round_up(cells * (step->row_length > 2 ? GROUP : 1) *
                                    (int64_t)sizeof(cx_complex128) +
                                SUBGRID_SLACK_BYTES,
                            CACHE_LINE);
}

static size_t largest_bytes(const struct step *step) {
    return subgrid_bytes(step, depths[step->gridding.rank]);
}

size_t gridding_workspace(const struct step *step, int team_size) {
    size_t cells = largest_bytes(step);
    if (step->kind == STEP_SPREAD)
        cells = (size_t)greater(WAVE_SUBGRIDS_A_WORKER * (int64_t)cells,
                                lesser(step->count * step->row_length * 64, 4 << 20));
    return (size_t)team_size * (sizeof(struct windows) + cells);
}

static struct windows *windows_of(const struct team *team, const struct worker *worker) {
    return (struct windows *)team->step->workspace->address + (worker - team->workers);
}

static char *cells_of(const struct team *team) {
    return (char *)windows_of(team, team->workers + team->size);
}

/* The subgrid after this one, which starts empty. It has no points if none is left before `end`. */
static void advance(const struct step *step, struct subgrid *subgrid, int64_t end) {
    const struct gridding *gridding = &step->gridding;
    const cx_int32 *keys = (const cx_int32 *)gridding->sorted_keys->address;
    subgrid->member += subgrid->members;
    if (subgrid->count == 0 || subgrid->member == step->row_length) {
        int64_t first = subgrid->first + subgrid->count, column = gridding_bins(gridding, 0);
        *subgrid = (struct subgrid){.first = first};
        if (first == end)
            return;
        int64_t beyond =
            lesser((int64_t)keys[first] + (depths[gridding->rank] >> gridding->bin_bits[0]),
                   (keys[first] / column + 1) * column);
        subgrid->count = (int)place_int32(keys + first, lesser(end - first, MAX_SUBGRID_POINTS),
                                          (cx_int32)beyond, false);
    }
    int64_t left = step->row_length - subgrid->member;
    subgrid->stride = left > 2 ? GROUP : 1;
    subgrid->members = (int)lesser(left, subgrid->stride);
}

/* The subgrid's points from `first`, by their own numbers. */
static struct block block_of(const struct step *step, const struct subgrid *subgrid, int first,
                             int64_t list[BLOCK]) {
    const uint32_t *points =
        (const uint32_t *)step->gridding.sorted_points->address + subgrid->first + first;
    struct block block = {.count = (int)lesser(BLOCK, subgrid->count - first),
                          .varying = series_of(list)};
    for (int i = 0; i < block.count; i++)
        list[i] = points[i];
    return block;
}

/* Finds the windows, and the box around them. */
static void locate(struct worker *worker, struct subgrid *subgrid, struct windows *windows) {
    const struct gridding *gridding = &worker->step->gridding;
    int64_t list[BLOCK];
    for (int first = 0; first < subgrid->count; first += BLOCK) {
        struct block block = block_of(worker->step, subgrid, first, list);
        for (; block.fixed < gridding->rank; block.fixed++)
            windows_place(windows, gridding, (int)block.fixed, first, block.count,
                          evaluate_dense(&worker->evaluators[ROLE_KEYS], &block));
    }
    for (int axis = 0; axis < MAX_GRID_AXES; axis++) {
        bool is_used = axis >= MAX_GRID_AXES - gridding->rank;
        int low = is_used ? INT32_MAX : 0, high = 0;
        for (int i = 0; is_used && i < subgrid->count; i++) {
            int cell = windows->first[axis][i];
            low = cell < low ? cell : low;
            high = cell > high ? cell : high;
        }
        subgrid->low[axis] = low;
        subgrid->size[axis] = is_used ? high - low + gridding->width : 1;
    }
    subgrid->is_double = program_dtype(worker->step->values) == DTYPE_COMPLEX128;
}

static bool is_crowded(const struct gridding *gridding, const struct subgrid *subgrid,
                       const struct windows *windows) {
    uint8_t counts[CROWD_COUNTERS] = {0};
    for (int i = 0; i < subgrid->count; i++) {
        unsigned hash = 0;
        for (int axis = MAX_GRID_AXES - gridding->rank; axis < MAX_GRID_AXES; axis++)
            hash = hash * 97 + (unsigned)windows->first[axis][i];
        if (++counts[hash % CROWD_COUNTERS] > CROWD)
            return true;
    }
    return false;
}

/* Complex numbers at even distances. */
struct run_of {
    void *start;
    bool is_double;
    int stride;
};

static struct run_of in_subgrid(const struct subgrid *subgrid, void *elements, int64_t cell,
                                int member) {
    size_t size = subgrid->is_double ? sizeof(cx_complex128) : sizeof(cx_complex64);
    return (struct run_of){(char *)elements + (size_t)(cell * subgrid->stride + member) * size,
                           subgrid->is_double, subgrid->stride};
}

static struct run_of dense(const struct step *step, const void *values) {
    return (struct run_of){(void *)values, program_dtype(step->values) == DTYPE_COMPLEX128, 1};
}

#define COPY(To, From)                                              \
    for (int64_t i = 0; i < count; i++) {                           \
        From value = ((const From *)from.start)[i * from.stride];   \
        ((To *)to.start)[i * to.stride] = (To){value.re, value.im}; \
    }

static void copy(struct run_of to, struct run_of from, int count) {
    if (to.is_double && from.is_double) {
        COPY(cx_complex128, cx_complex128)
    } else if (to.is_double) {
        COPY(cx_complex128, cx_complex64)
    } else if (from.is_double) {
        COPY(cx_complex64, cx_complex128)
    } else {
        COPY(cx_complex64, cx_complex64)
    }
}

static void clear(const struct subgrid *subgrid) {
    int64_t cells = (int64_t)subgrid->size[0] * subgrid->size[1] * subgrid->size[2];
    memset(subgrid->cells, 0,
           (size_t)((char *)in_subgrid(subgrid, subgrid->cells, cells, 0).start -
                    (char *)subgrid->cells) +
               SUBGRID_SLACK_BYTES);
}

/* The grids, if their rows are plain elements, as those of a transform's own are. Evaluating a
 * program for each short row would take longer than moving it. */
struct plain_grids {
    char *start; /* or NULL */
    int64_t bytes;
    struct axes cells;
    int64_t members[GROUP];
};

static struct plain_grids plain_grids_of(const struct step *step, const struct subgrid *subgrid) {
    bool spreads = step->kind == STEP_SPREAD;
    const struct program *program = spreads ? &step->target->position : step->values;
    const struct access *access = spreads ? &step->target->access : program->accesses;
    const int64_t *strides = program->words + 1;
    int rank = program->outer_rank;
    if (program->instructions[0].opcode != OP_AFFINE || program->instruction_count != 2 - spreads ||
        (!spreads && program->instructions[1].opcode != OP_LOAD) ||
        access->layout != LAYOUT_INTERLEAVED ||
        access->dtype != (subgrid->is_double ? DTYPE_COMPLEX128 : DTYPE_COMPLEX64) ||
        access->dtype != program_dtype(step->values) || strides[rank - 1] != 1 ||
        program->extent[rank - 1] % step->gridding.extent[step->gridding.rank - 1] != 0)
        return (struct plain_grids){0};
    struct plain_grids grids = {access->buffer->address,
                                (int64_t)access->buffer->bytes,
                                {rank, program->extent, strides},
                                {0}};
    for (int i = 0; i < subgrid->members; i++)
        grids.members[i] =
            axes_offset((struct axes){program->rank - rank, program->extent + rank, strides + rank},
                        program->words[0], subgrid->member + i);
    return grids;
}

#define MOVE(T, stride)                                                              \
    for (int64_t i = 0; i < count; i++) {                                            \
        __typeof__(T) *own = (T *)cells.start + i * (stride), *other = (T *)row + i; \
        if (spreads)                                                                 \
            *other = (T){other->re + own->re, other->im + own->im};                  \
        else                                                                         \
            *own = *other;                                                           \
    }

VECTORISED static void move_plain(struct run_of cells, void *restrict row, int count,
                                  bool spreads) {
    if (cells.is_double && cells.stride == 1) {
        MOVE(cx_complex128, 1)
    } else if (cells.is_double) {
        MOVE(cx_complex128, GROUP)
    } else if (cells.stride == 1) {
        MOVE(cx_complex64, 1)
    } else {
        MOVE(cx_complex64, GROUP)
    }
}

/* Adds neighbouring cells to the grid, or else loads them from it. */
static void move_cells(struct worker *worker, struct run_of cells, const struct block *block) {
    const struct step *step = worker->step;
    union room room;
    if (step->kind == STEP_INTERPOLATE) {
        copy(cells, dense(step, evaluate_dense(&worker->evaluators[ROLE_VALUES], block)),
             block->count);
        return;
    }
    struct run_of values = dense(step, &room);
    if (cells.stride == 1 && cells.is_double == values.is_double)
        values = cells;
    else
        copy(values, cells, block->count);
    cells_update(&step->target->access, evaluate_series(&worker->evaluators[ROLE_POSITIONS], block),
                 block->count, FUNCTION_ADD, values.start);
}

/* `count` cells from `own` of the subgrid, and from `other` of the grids. */
static void move_row(struct worker *worker, const struct subgrid *subgrid,
                     const struct plain_grids *grids, int64_t own, int64_t other, int count) {
    int64_t size = subgrid->is_double ? sizeof(cx_complex128) : sizeof(cx_complex64),
            position = axes_offset(grids->cells, 0, other);
    int64_t ahead =
        ROWS_AHEAD * size * worker->step->gridding.extent[worker->step->gridding.rank - 1];
    for (int member = 0; member < subgrid->members; member++) {
        struct run_of cells = in_subgrid(subgrid, subgrid->cells, own, member);
        if (!grids->start) {
            move_cells(worker, cells,
                       &(struct block){false, count, subgrid->member + member, series_from(other)});
            continue;
        }
        int64_t offset = (position + grids->members[member]) * size;
        for (int64_t byte = 0; offset + ahead + count * size <= grids->bytes && byte < count * size;
             byte += CACHE_LINE)
            prefetch(grids->start + offset + ahead + byte);
        move_plain(cells, grids->start + offset, count, worker->step->kind == STEP_SPREAD);
    }
}

/* Moves the rows that are `owner`'s: they are dealt by their place along the grid's axis 0, or
 * where that is the row itself by the member of the batch. */
static void move_rows(struct worker *worker, const struct subgrid *subgrid, int owner, int owners) {
    const struct gridding *gridding = &worker->step->gridding;
    struct plain_grids grids = plain_grids_of(worker->step, subgrid);
    int64_t frame = subgrid->first / gridding->points;
    int extent[MAX_GRID_AXES] = {1, 1, 1};
    memcpy(extent + MAX_GRID_AXES - gridding->rank, gridding->extent,
           (size_t)gridding->rank * sizeof *extent);
    for (int plane = 0; plane < subgrid->size[0]; plane++) {
        int z = (subgrid->low[0] + plane) % extent[0];
        for (int row = 0; row < subgrid->size[1]; row++) {
            int y = (subgrid->low[1] + row) % extent[1];
            if ((gridding->rank == 3   ? z
                 : gridding->rank == 2 ? y
                                       : subgrid->member / GROUP) %
                    owners !=
                owner)
                continue;
            int64_t start = ((frame * extent[0] + z) * extent[1] + y) * extent[2];
            for (int done = 0, x = subgrid->low[2], count; done < subgrid->size[2];
                 done += count, x = 0) {
                count = (int)lesser(subgrid->size[2] - done, extent[2] - x);
                move_row(worker, subgrid, &grids,
                         ((int64_t)plane * subgrid->size[1] + row) * subgrid->size[2] + done,
                         start + x, count);
            }
        }
    }
}

static void spread_share(struct worker *worker, int64_t share, const void *context) {
    struct wave *wave = (struct wave *)context;
    const struct step *step = worker->step;
    struct subgrid *subgrid = &wave->subgrids[share];
    struct windows *windows = windows_of(wave->team, worker);
    cx_complex128 values[BLOCK * GROUP];
    int64_t list[BLOCK];
    locate(worker, subgrid, windows);
    subgrid->is_double = subgrid->is_double || (step->gridding.width > 5 &&
                                                is_crowded(&step->gridding, subgrid, windows));
    clear(subgrid);
    if (subgrid->members < subgrid->stride)
        memset(values, 0, sizeof values);
    for (int first = 0; first < subgrid->count; first += BLOCK) {
        struct block block = block_of(step, subgrid, first, list);
        for (int member = 0; member < subgrid->members; member++) {
            block.fixed = subgrid->member + member;
            copy(in_subgrid(subgrid, values, 0, member),
                 dense(step, evaluate_dense(&worker->evaluators[ROLE_VALUES], &block)),
                 block.count);
        }
        subgrid_spread(
            &(struct points){&step->gridding, subgrid, windows, first, block.count, values});
    }
}

static void add_share(struct worker *worker, int64_t share, const void *context) {
    const struct wave *wave = context;
    for (int i = 0; i < wave->count; i++)
        move_rows(worker, &wave->subgrids[i], (int)share, wave->owners);
}

void run_spread(const struct team *team) {
    const struct step *step = team->step;
    const cx_int32 *keys = (const cx_int32 *)step->gridding.sorted_keys->address;
    const char *end = step->workspace->address + gridding_workspace(step, team->size);
    struct wave wave = {.team = team, .owners = team->size};
    struct subgrid next = {0};
    for (advance(step, &next, step->count); next.count > 0 && team_goes_on(team);) {
        next.cells = cells_of(team);
        for (wave.count = 0; next.count > 0 && wave.count < MAX_WAVE;) {
            int64_t bins = keys[next.first + next.count - 1] - keys[next.first] + 1;
            char *after =
                (char *)next.cells + subgrid_bytes(step, bins << step->gridding.bin_bits[0]);
            if (after > end)
                break;
            wave.subgrids[wave.count++] = next;
            advance(step, &next, step->count);
            next.cells = after;
        }
        team_run(team, wave.count, spread_share, &wave);
        team_run(team, wave.owners, add_share, &wave);
    }
}

static void interpolate_subgrid(struct worker *worker, const struct subgrid *subgrid,
                                const struct windows *windows) {
    const struct step *step = worker->step;
    cx_complex128 values[BLOCK * GROUP];
    int64_t list[BLOCK];
    union room room;
    clear(subgrid);
    move_rows(worker, subgrid, 0, 1);
    for (int first = 0; first < subgrid->count; first += BLOCK) {
        struct block block = block_of(step, subgrid, first, list);
        subgrid_interpolate(
            &(struct points){&step->gridding, subgrid, windows, first, block.count, values});
        for (int member = 0; member < subgrid->members; member++) {
            block.fixed = subgrid->member + member;
            copy(dense(step, &room), in_subgrid(subgrid, values, 0, member), block.count);
            store_block(worker, &block, &room);
        }
    }
}

static void interpolate_share(struct worker *worker, int64_t share, const void *context) {
    const struct team *team = context;
    const struct step *step = team->step;
    struct range range = range_part(step->count, team_parts(team, step->count, BLOCK), share);
    struct windows *windows = windows_of(team, worker);
    struct subgrid subgrid = {.first = range.first};
    for (advance(step, &subgrid, range.end); subgrid.count > 0;
         advance(step, &subgrid, range.end)) {
        subgrid.cells = cells_of(team) + (size_t)(worker - team->workers) * largest_bytes(step);
        if (subgrid.member == 0)
            locate(worker, &subgrid, windows);
        interpolate_subgrid(worker, &subgrid, windows);
    }
}

void run_interpolate(const struct team *team) {
    team_run(team, team_parts(team, team->step->count, BLOCK), interpolate_share, team);
}
