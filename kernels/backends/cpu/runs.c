/* Joins and splits the parts of complex numbers. */
#include "kernels/backends/cpu/runs.h"

#include <string.h>

#include "kernels/backends/cpu/vectors.h"
#include "kernels/compiler/ir/buffer.h"
#include "kernels/math/functions.h"

enum { VECTOR_BYTES = 32 };

/* A stored bool may be any byte, and half precision is converted, so neither can simply be moved.
 */
bool is_run(const struct access *access, struct series positions) {
    return !positions.list && positions.step == 1 && access->part == PART_WHOLE &&
           access->dtype != DTYPE_BOOL && !dtype_is_half(access->dtype);
}

struct runs runs_of(const struct access *access) {
    bool is_split = dtype_kind(access->dtype) == KIND_COMPLEX && access->gap > 1;
    return (struct runs){access->buffer->address, dtype_size(access->dtype), is_split, access->gap,
                         is_split && access->layout == LAYOUT_TILED ? -access->gap : 0};
}

/* Runs `statement` for each element `i`, whose parts are at `at`. Groups of a constant width that
 * no tile's edge divides become vector instructions, unless they are unrolled first. */
#define IN_GROUPS(width, statement)                                     \
    for (; group + (width) <= count; group += (width)) {                \
        int64_t start = group + (group & mask);                         \
        _Pragma("GCC unroll 1") for (int64_t k = 0; k < (width); k++) { \
            int64_t i = group + k, at = start + k;                      \
            statement;                                                  \
        }                                                               \
    }

#define EACH_ELEMENT(statement)                    \
    enum { WIDTH = VECTOR_BYTES / sizeof *dense }; \
    int64_t group = 0;                             \
    if (!mask || -mask >= WIDTH)                   \
        IN_GROUPS(WIDTH, statement)                \
    IN_GROUPS(2, statement)                        \
    IN_GROUPS(1, statement)

#define PART_LOOPS(real, REAL, unused)                                                    \
    VECTORISED static void join_##real(int count, int64_t mask, const cx_##real *re,      \
                                       const cx_##real *im, cx_##real *restrict dense) {  \
        EACH_ELEMENT(dense[2 * i] = re[at]; dense[2 * i + 1] = im[at])                    \
    }                                                                                     \
    VECTORISED static void split_##real(int count, int64_t mask, cx_##real *restrict re,  \
                                        cx_##real *restrict im, const cx_##real *dense) { \
        EACH_ELEMENT(re[at] = dense[2 * i]; im[at] = dense[2 * i + 1])                    \
    }

DOMAIN_REAL(PART_LOOPS, _)

static inline void piece_read(struct piece piece, size_t part_bytes, const void *parts,
                              void *values) {
    if (part_bytes == sizeof(cx_float32))
        join_float32(piece.count, piece.mask, parts, (const cx_float32 *)parts + piece.gap, values);
    else
        join_float64(piece.count, piece.mask, parts, (const cx_float64 *)parts + piece.gap, values);
}

static inline void piece_write(struct piece piece, size_t part_bytes, void *parts,
                               const void *values) {
    if (part_bytes == sizeof(cx_float32))
        split_float32(piece.count, piece.mask, parts, (cx_float32 *)parts + piece.gap, values);
    else
        split_float64(piece.count, piece.mask, parts, (cx_float64 *)parts + piece.gap, values);
}

const void *run_read(const struct runs *runs, int64_t first, int count, union room *room) {
    if (!runs->is_split)
        return runs->array + run_offset(runs, first);
    for (int done = 0; done < count;) {
        struct piece piece = first_piece(runs, first + done, count - done);
        piece_read(piece, runs->size / 2, runs->array + run_offset(runs, first + done),
                   (char *)room + runs->size * done);
        done += piece.count;
    }
    return room;
}

void run_write(const struct runs *runs, int64_t first, int count, const void *values) {
    if (!runs->is_split) {
        memmove(runs->array + run_offset(runs, first), values, count * runs->size);
        return;
    }
    for (int done = 0; done < count;) {
        struct piece piece = first_piece(runs, first + done, count - done);
        piece_write(piece, runs->size / 2, runs->array + run_offset(runs, first + done),
                    (const char *)values + runs->size * done);
        done += piece.count;
    }
}

/* As two halves side by side: of the run, unless it has two planes or lies within a tile. */
void run_prefetch(const struct runs *runs, int64_t first, int count) {
    size_t half = count * runs->size / 2;
    bool has_planes = runs->is_split && (!runs->mask || runs->gap >= count);
    size_t apart = has_planes ? runs->gap * runs->size / 2 : half;
    uintptr_t start = (uintptr_t)runs->array + run_offset(runs, first);
    // NOLINTBEGIN(performance-no-int-to-ptr)
    for (uintptr_t line = start; line < start + half; line += CACHE_LINE) {
        prefetch((const void *)line);
        prefetch((const void *)(line + apart));
    }
    // NOLINTEND(performance-no-int-to-ptr)
}
