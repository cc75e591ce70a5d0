/* Transforms along one axis. Each thread evaluates a tile of neighbouring lines into its own
 * cache, has FFTW transform them there, and copies them out. So FFTW never meets a long stride,
 * which its estimated plans handle badly, and the bits do not depend on the threads. */
#include <malloc.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>

#include "kernels/backends/cpu/fftw.h"
#include "kernels/backends/cpu/steps.h"
#include "kernels/backends/cpu/vectors.h"
#include "proto/integers.h"

enum {
    PLANNER_BYTES = 8 << 20, /* for FFTW's own state and small buffers, and for malloc's */
    MIN_LENT_BYTES = 32 << 20,
    HUGE_PAGE_BYTES = 2 << 20,
    MIN_TILE_ELEMENTS = 1 << 10,
    MAX_TILE_ELEMENTS = 1 << 15,
    USUAL_TILE_LINES = 16,
    MAX_TILE_LINES = MIN_TILE_ELEMENTS / 2,
    LONG_LINE = 64,
    ROWS_AHEAD = 16,
    SKEW = 4, /* keeps long lines out of each other's cache sets */
};

static struct lines tile_for(const struct step *step) {
    enum dtype given = program_dtype(step->values), kept = access_dtype(&step->target->access);
    int64_t length = step->row_length, points = given == kept ? length : length / 2 + 1;
    int64_t count =
        greater(MIN_TILE_ELEMENTS / length, step->row_is_fastest ? 1 : USUAL_TILE_LINES);
    count = lesser(lesser(count, greater(1, MAX_TILE_ELEMENTS / length)), step->count);
    return (struct lines){dtype_kind(given) == KIND_COMPLEX ? given : kept,
                          step->inverse,
                          given != kept,
                          length,
                          count,
                          length < LONG_LINE ? points : round_up(points, SKEW) + SKEW};
}

static size_t tile_bytes(struct lines tile) {
    return (size_t)round_up(tile.count * tile.pitch * (int64_t)dtype_size(tile.dtype), 64);
}

static int64_t tile_count(const struct step *step, struct lines tile) {
    return divide_up(step->count, tile.count);
}

/* Each worker has two tiles. */
struct needs {
    size_t tiles, library;
};

static struct needs needs_of(const struct step *step, int team_size) {
    struct lines tile = tile_for(step);
    int64_t workers = lesser(team_size, tile_count(step, tile));
    return (struct needs){2 * tile_bytes(tile) * (size_t)workers, lines_plan_bytes(tile, workers)};
}

/* What follows the tiles is not used: it charges the user for what FFTW allocates. */
size_t transform_workspace(const struct step *step, int team_size) {
    struct needs needs = needs_of(step, team_size);
    return needs.tiles + needs.library;
}

size_t transform_library_bytes(const struct step *step, int team_size) {
    return needs_of(step, team_size).library + PLANNER_BYTES;
}

/* The pages of the charge go back to the system while FFTW has its own, or both would be held. */
static void advise_charge(const struct team *team, int advice) {
    struct needs needs = needs_of(team->step, team->size);
    char *charge = team->step->workspace->address + needs.tiles;
    size_t skipped = -(uintptr_t)charge % HUGE_PAGE_BYTES;
    if (needs.library < MIN_LENT_BYTES)
        return;
    malloc_trim(0);
    madvise(charge + skipped, (needs.library - skipped) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES,
            advice);
}

/* The values or the target. */
struct side {
    bool is_given;
    struct window window;
    int64_t size;
    char *first; /* if it is interleaved elements at even distances, which need no interpreter */
    struct axes lines;
    int64_t stride;
};

static struct side side_of(const struct step *step, bool is_given) {
    const struct program *program = is_given ? step->values : &step->target->position;
    const struct access *access = is_given ? program->accesses : &step->target->access;
    struct side side = {
        is_given, is_given ? step->fourier.given : step->fourier.kept,
        .size = (int64_t)dtype_size(is_given ? program_dtype(program) : access_dtype(access))};
    if (program->instruction_count != 1 + is_given ||
        program->instructions[0].opcode != OP_AFFINE ||
        (is_given && program->instructions[1].opcode != OP_LOAD) ||
        access->layout != LAYOUT_INTERLEAVED || access->part != PART_WHOLE ||
        dtype_is_half(access->dtype))
        return side;
    side.first = access->buffer->address + program->words[0] * side.size;
    side.lines = (struct axes){program->outer_rank, program->extent, program->words + 1};
    side.stride =
        program->rank > program->outer_rank ? program->words[program->rank] * side.size : 0;
    return side;
}

/* The elements `points` of some lines, of which the first is at `tile`. */
struct piece {
    struct range lines, points;
    char *tile;
    int64_t pitch;
};

/* Inlined, so that `size` and `inwards` are constants. */
static inline __attribute__((always_inline)) void
copy_piece(const struct side *side, struct piece piece, int64_t size, bool inwards) {
    int64_t count = piece.lines.end - piece.lines.first,
            length = piece.points.end - piece.points.first, stride = side->stride;
    char *lines[MAX_TILE_LINES];
    for (int64_t line = 0; line < count; line++)
        lines[line] = side->first + axes_offset(side->lines, 0, piece.lines.first + line) * size +
                      piece.points.first * stride;
    for (int64_t line = 0; stride == size && line < count; line++) {
        char *inside = piece.tile + line * piece.pitch;
        memcpy(inwards ? inside : lines[line], inwards ? lines[line] : inside,
               (size_t)(length * size));
    }
    for (int64_t i = 0; stride != size && i < length; i++) {
        for (int64_t line = 0; inwards && i + ROWS_AHEAD < length && line < count;
             line += CACHE_LINE / size)
            prefetch(lines[line] + (i + ROWS_AHEAD) * stride);
        for (int64_t line = 0; line < count; line++) {
            char *inside = piece.tile + line * piece.pitch + i * size,
                 *outside = lines[line] + i * stride;
            memcpy(inwards ? inside : outside, inwards ? outside : inside, (size_t)size);
        }
    }
}

static void evaluate_along(struct worker *worker, const struct side *side, struct piece piece) {
    for (int64_t line = piece.lines.first; line < piece.lines.end;
         line++, piece.tile += piece.pitch) {
        for (int64_t point = piece.points.first; point < piece.points.end; point += BLOCK) {
            struct block block = {true, (int)lesser(BLOCK, piece.points.end - point), line,
                                  series_from(point)};
            char *inside = piece.tile + (point - piece.points.first) * side->size;
            if (side->is_given)
                memcpy(inside, evaluate_dense(&worker->evaluators[ROLE_VALUES], &block),
                       (size_t)(block.count * side->size));
            else
                store_block(worker, &block, inside);
        }
    }
}

static inline __attribute__((always_inline)) void
evaluate_across(struct worker *worker, struct piece piece, int64_t size, bool inwards) {
    struct block block = block_from(piece.lines.first, piece.lines.end - piece.lines.first);
    for (block.fixed = piece.points.first; block.fixed < piece.points.end;
         block.fixed++, piece.tile += size) {
        union room room;
        const char *values =
            inwards ? evaluate_dense(&worker->evaluators[ROLE_VALUES], &block) : NULL;
        for (int line = 0; line < block.count; line++) {
            char *inside = piece.tile + line * piece.pitch;
            memcpy(inwards ? inside : (char *)&room + line * size,
                   inwards ? values + line * size : inside, (size_t)size);
        }
        if (!inwards)
            store_block(worker, &block, &room);
    }
}

static inline __attribute__((always_inline)) void
move_sized(struct worker *worker, const struct side *side, struct piece piece, int64_t size) {
    int64_t count = piece.lines.end - piece.lines.first,
            length = piece.points.end - piece.points.first;
    if (side->first)
        side->is_given ? copy_piece(side, piece, size, true) : copy_piece(side, piece, size, false);
    else if (worker->step->row_is_fastest ? length >= count : count < USUAL_TILE_LINES / 2)
        evaluate_along(worker, side, piece);
    else
        evaluate_across(worker, piece, size, side->is_given);
}

/* The window is one piece, or two if it goes round the line's end. */
static void move_window(struct worker *worker, const struct side *side, struct range lines,
                        char *tile, int64_t pitch) {
    int64_t wrap = lesser(side->window.count, worker->step->row_length - side->window.start);
    struct piece pieces[] = {{lines, {0, wrap}, tile + side->window.start * side->size, pitch},
                             {lines, {wrap, side->window.count}, tile, pitch}};
    for (int i = 0; i < 1 + (wrap < side->window.count); i++) {
        if (side->size == sizeof(cx_float32))
            move_sized(worker, side, pieces[i], sizeof(cx_float32));
        else if (side->size == sizeof(cx_complex64))
            move_sized(worker, side, pieces[i], sizeof(cx_complex64));
        else
            move_sized(worker, side, pieces[i], sizeof(cx_complex128));
    }
}

VECTORISED static void scale_tile(struct lines lines, void *tile, enum scaling scaling) {
    double factor =
        1 / (scaling == SCALING_ROOT ? sqrt((double)lines.length) : (double)lines.length);
    int64_t parts = !lines.is_real  ? 2 * lines.length
                    : lines.inverse ? lines.length
                                    : lines.length / 2 * 2 + 2;
    for (int64_t first = 0; first < 2 * lines.count * lines.pitch; first += 2 * lines.pitch) {
        for (int64_t i = 0; lines.dtype == DTYPE_COMPLEX64 && i < parts; i++)
            ((float *)tile)[first + i] *= (float)factor;
        for (int64_t i = 0; lines.dtype == DTYPE_COMPLEX128 && i < parts; i++)
            ((double *)tile)[first + i] *= factor;
    }
}

/* In a real line's spectrum, these two elements are real, whatever is given. */
static void clear_imaginary_ends(struct lines lines, char *tile) {
    size_t part = dtype_part_size(lines.dtype);
    for (int64_t line = 0; line < lines.count; line++) {
        for (int64_t end = 0; end < 2 - lines.length % 2; end++)
            memset(tile + (size_t)(2 * line * lines.pitch + end * lines.length + 1) * part, 0,
                   part);
    }
}

struct pass {
    const struct team *team;
    struct side given, kept;
    struct lines_plan plan;
    int64_t parts;
};

static void transform_share(struct worker *worker, int64_t share, const void *context) {
    const struct pass *pass = context;
    const struct step *step = worker->step;
    struct lines lines = pass->plan.lines;
    char *tile = step->workspace->address +
                 (size_t)(worker - pass->team->workers) * 2 * tile_bytes(lines),
         *transformed = tile + tile_bytes(lines);
    int64_t pitch = lines.pitch * (int64_t)dtype_size(lines.dtype);
    bool is_hermitian = lines.is_real && lines.inverse;
    bool is_padded =
        pass->given.window.count < (is_hermitian ? lines.length / 2 + 1 : lines.length);
    struct range tiles = range_part(tile_count(step, lines), pass->parts, share);
    for (int64_t i = tiles.first; i < tiles.end; i++) {
        struct range range = {i * lines.count, lesser((i + 1) * lines.count, step->count)};
        if (is_padded || range.end - range.first < lines.count)
            memset(tile, 0, tile_bytes(lines));
        move_window(worker, &pass->given, range, tile, pitch);
        if (is_hermitian)
            clear_imaginary_ends(lines, tile);
        lines_plan_run(&pass->plan, tile, transformed);
        if (step->fourier.scaling != SCALING_NONE)
            scale_tile(lines, transformed, step->fourier.scaling);
        move_window(worker, &pass->kept, range, transformed, pitch);
    }
}

void run_transform(const struct team *team) {
    const struct step *step = team->step;
    struct lines lines = tile_for(step);
    char *tile = step->workspace->address;
    advise_charge(team, MADV_REMOVE);
    struct pass pass = {team, side_of(step, true), side_of(step, false),
                        lines_plan_borrow(lines, tile, tile + tile_bytes(lines)),
                        team_parts(team, tile_count(step, lines), 1)};
    team_run(team, pass.parts, transform_share, &pass);
    lines_plan_return(pass.plan);
    advise_charge(team, MADV_POPULATE_WRITE);
}
