/* Turns positions into addresses, and loops over them. */
#include "kernels/backends/cpu/cells.h"

#include <string.h>

#include "kernels/backends/cpu/loops.h"
#include "kernels/backends/cpu/runs.h"
#include "kernels/backends/cpu/vectors.h"
#include "kernels/compiler/ir/buffer.h"
#include "kernels/math/math.h"

enum { NEAR_BYTES = 512 << 10, LINE_OF_LIST = CACHE_LINE / sizeof(int64_t) };

/* Cell i is at base + step * list[i], or with no list at base + step * i. */
struct cells {
    char *base;
    ptrdiff_t step;
    const int64_t *list;
    ptrdiff_t gap; /* from a real part to its imaginary part */
    bool is_far;   /* the array is too large to lie in a core's own cache */
};

static struct cells locate(const struct access *access, struct series positions, int count,
                           int64_t spare[BLOCK]) {
    ptrdiff_t scalar = (ptrdiff_t)dtype_part_size(access->dtype);
    ptrdiff_t gap = access->gap * scalar;
    char *base = access->buffer->address + (access->part == PART_IMAGINARY ? gap : 0);
    bool is_far = access->buffer->bytes > NEAR_BYTES;
    if (access->layout == LAYOUT_TILED) {
        for (int i = 0; i < count; i++) {
            int64_t position = series_at(positions, i);
            spare[i] = position + (position & -access->gap);
        }
        return (struct cells){base, scalar, spare, gap, is_far};
    }
    ptrdiff_t unit =
        access->layout == LAYOUT_PLANAR ? scalar : (ptrdiff_t)dtype_size(access->dtype);
    return (struct cells){base + positions.start * unit, positions.step * unit, positions.list, gap,
                          is_far};
}

static bool is_dense(struct cells cells, enum dtype dtype) {
    ptrdiff_t size = (ptrdiff_t)dtype_size(dtype);
    return !cells.list && cells.step == size &&
           (dtype_kind(dtype) != KIND_COMPLEX || 2 * cells.gap == size);
}

#define SCALAR_CELL(dtype, DTYPE, stored)                                           \
    static inline cx_##dtype read_##dtype(const char *cell, ptrdiff_t gap) {        \
        (void)gap;                                                                  \
        return *(const cx_##dtype *)cell stored;                                    \
    }                                                                               \
    static inline void write_##dtype(char *cell, ptrdiff_t gap, cx_##dtype value) { \
        (void)gap;                                                                  \
        *(cx_##dtype *)cell = value;                                                \
    }

#define COMPLEX_CELL(dtype, Part)                                                   \
    static inline cx_##dtype read_##dtype(const char *cell, ptrdiff_t gap) {        \
        return make_##dtype(*(const Part *)cell, *(const Part *)(cell + gap));      \
    }                                                                               \
    static inline void write_##dtype(char *cell, ptrdiff_t gap, cx_##dtype value) { \
        *(Part *)cell = value.re;                                                   \
        *(Part *)(cell + gap) = value.im;                                           \
    }

DOMAIN_BOOL(SCALAR_CELL, != 0)
DOMAIN_REAL_NUMBER(SCALAR_CELL, )
COMPLEX_CELL(complex64, cx_float32)
COMPLEX_CELL(complex128, cx_float64)

static inline char *listed_cell(struct cells cells, int i) {
    return cells.base + cells.step * cells.list[i];
}

/* For the line of the list that starts at `i`. The compiler would drop a call, as having no effect.
 */
__attribute__((always_inline)) static inline void look_ahead(struct cells cells, int i, int count,
                                                             const void *values, size_t size) {
    prefetch_next_block(&cells.list[i], sizeof *cells.list);
    for (size_t offset = 0; offset < size * LINE_OF_LIST; offset += CACHE_LINE)
        prefetch_next_block((const char *)values + size * i + offset, size);
    if (cells.is_far && i + LOOKAHEAD + LINE_OF_LIST <= count)
        for (int k = 0; k < LINE_OF_LIST; k++)
            prefetch(listed_cell(cells, i + LOOKAHEAD + k));
}

/* Runs `statement` for each `i` from where it stands up to `end`, with its `cell` and `gap`. */
#define CELLS_UP_TO(end, address, known_gap, statement)       \
    for (const ptrdiff_t gap = (known_gap); i < (end); i++) { \
        char *cell = (address);                               \
        statement;                                            \
    }

#define LISTED_CELLS(T, known_gap, statement)                                         \
    for (int early = 0; cells.is_far && early < count && early < LOOKAHEAD; early++)  \
        prefetch(listed_cell(cells, early));                                          \
    for (int line = 0; line + LINE_OF_LIST <= count; line = i) {                      \
        look_ahead(cells, line, count, values, sizeof(T));                            \
        CELLS_UP_TO(line + LINE_OF_LIST, listed_cell(cells, i), known_gap, statement) \
    }                                                                                 \
    CELLS_UP_TO(count, listed_cell(cells, i), known_gap, statement)

/* With a constant gap, the compiler moves both parts of an interleaved number at once. */
#define EACH_CELL(T, statement)                                               \
    int i = 0;                                                                \
    if (!cells.list) {                                                        \
        CELLS_UP_TO(count, cells.base + cells.step * i, cells.gap, statement) \
    } else if (cells.gap == sizeof(T) / 2) {                                  \
        LISTED_CELLS(T, sizeof(T) / 2, statement)                             \
    } else {                                                                  \
        LISTED_CELLS(T, cells.gap, statement)                                 \
    }

#define MOVING_LOOPS(dtype, DTYPE, unused)                                                \
    static void loop_load_##dtype(struct cells cells, int count, void *restrict values) { \
        EACH_CELL(cx_##dtype, ((cx_##dtype *)values)[i] = read_##dtype(cell, gap))        \
    }                                                                                     \
    static void loop_replace_##dtype(struct cells cells, int count, const void *values) { \
        EACH_CELL(cx_##dtype, write_##dtype(cell, gap, ((const cx_##dtype *)values)[i]))  \
    }

#define UPDATE_LOOP(dtype, DTYPE, prefix)                                                     \
    static void loop_##prefix##dtype(struct cells cells, int count, const void *values) {     \
        const cx_##dtype *value = values;                                                     \
        EACH_CELL(cx_##dtype,                                                                 \
                  write_##dtype(cell, gap, prefix##dtype(read_##dtype(cell, gap), value[i]))) \
    }

DOMAIN_ALL(MOVING_LOOPS, _)
DOMAIN_ALL(UPDATE_LOOP, add_)
DOMAIN_ALL(UPDATE_LOOP, multiply_)
DOMAIN_INEXACT(UPDATE_LOOP, divide_)
DOMAIN_ALL(UPDATE_LOOP, minimum_)
DOMAIN_ALL(UPDATE_LOOP, maximum_)

#define ENTRY(dtype, DTYPE, prefix) [DTYPE_##DTYPE] = loop_##prefix##dtype,

static void (*const load_loops[DTYPE_COUNT])(struct cells, int,
                                             void *) = {DOMAIN_ALL(ENTRY, load_)};

static void (*const update_loops[REPLACE + 1][DTYPE_COUNT])(struct cells, int, const void *) = {
    [FUNCTION_ADD] = {DOMAIN_ALL(ENTRY, add_)},
    [FUNCTION_MULTIPLY] = {DOMAIN_ALL(ENTRY, multiply_)},
    [FUNCTION_DIVIDE] = {DOMAIN_INEXACT(ENTRY, divide_)},
    [FUNCTION_MINIMUM] = {DOMAIN_ALL(ENTRY, minimum_)},
    [FUNCTION_MAXIMUM] = {DOMAIN_ALL(ENTRY, maximum_)},
    [REPLACE] = {DOMAIN_ALL(ENTRY, replace_)},
};

/* Half precision is moved as it is, and converted in dense form. */
typedef uint16_t cx_half;
typedef struct {
    cx_half re, im;
} cx_halves;

static inline cx_halves make_halves(cx_half re, cx_half im) {
    return (cx_halves){re, im};
}

SCALAR_CELL(half, , )
COMPLEX_CELL(halves, cx_half)
MOVING_LOOPS(half, , _)
MOVING_LOOPS(halves, , _)

VECTORISED static void widen_halves(const cx_half *halves, int count, bool is_bfloat,
                                    cx_float32 *restrict numbers) {
    for (int i = 0; i < count; i++)
        numbers[i] = widen_half(halves[i], is_bfloat);
}

VECTORISED static void narrow_to_halves(const cx_float32 *numbers, int count, bool is_bfloat,
                                        cx_half *restrict halves) {
    for (int i = 0; i < count; i++)
        halves[i] = narrow_to_half(numbers[i], is_bfloat);
}

static bool has_dense_halves(const struct access *access, struct cells cells) {
    return access->part == PART_WHOLE && is_dense(cells, access->dtype);
}

static void load_halves(const struct access *access, struct cells cells, int count,
                        union room *room) {
    bool is_whole = access->part == PART_WHOLE, in_place = has_dense_halves(access, cells);
    cx_half halves[2 * BLOCK];
    if (!in_place)
        (is_whole ? loop_load_halves : loop_load_half)(cells, count, halves);
    widen_halves(in_place ? (const cx_half *)cells.base : halves, is_whole ? 2 * count : count,
                 access->dtype == DTYPE_BCOMPLEX32, (cx_float32 *)room);
}

static void update_halves(const struct access *access, struct cells cells, int count,
                          enum function function, const void *values) {
    union room before, after;
    if (function != REPLACE) {
        load_halves(access, cells, count, &before);
        function_loops[function][access_dtype(access)](&after, (const void *[3]){&before, values},
                                                       count);
        values = &after;
    }
    bool is_whole = access->part == PART_WHOLE, in_place = has_dense_halves(access, cells);
    cx_half halves[2 * BLOCK];
    narrow_to_halves(values, is_whole ? 2 * count : count, access->dtype == DTYPE_BCOMPLEX32,
                     in_place ? (cx_half *)cells.base : halves);
    if (!in_place)
        (is_whole ? loop_replace_halves : loop_replace_half)(cells, count, halves);
}

const void *cells_load(const struct access *access, struct series positions, int count,
                       union room *room) {
    if (is_run(access, positions)) {
        struct runs runs = runs_of(access);
        return run_read(&runs, positions.start, count, room);
    }
    int64_t spare[BLOCK];
    struct cells cells = locate(access, positions, count, spare);
    enum dtype dtype = access_dtype(access);
    if (dtype_is_half(access->dtype)) {
        load_halves(access, cells, count, room);
        return room;
    }
    /* A stored bool may be any byte. */
    if (is_dense(cells, dtype) && dtype != DTYPE_BOOL)
        return cells.base;
    load_loops[dtype](cells, count, room);
    return room;
}

void cells_update(const struct access *access, struct series positions, int count,
                  enum function function, const void *values) {
    if (function == REPLACE && is_run(access, positions)) {
        struct runs runs = runs_of(access);
        run_write(&runs, positions.start, count, values);
        return;
    }
    int64_t spare[BLOCK];
    struct cells cells = locate(access, positions, count, spare);
    enum dtype dtype = access_dtype(access);
    if (dtype_is_half(access->dtype))
        update_halves(access, cells, count, function, values);
    else if (function == REPLACE && is_dense(cells, dtype))
        memmove(cells.base, values, (size_t)count * dtype_size(dtype));
    else
        update_loops[function][dtype](cells, count, values);
}
