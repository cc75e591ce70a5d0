/* Transforms one axis after another. Each thread copies a tile of neighbouring lines into its own
 * cache, has FFTW transform them there, and copies them out. So FFTW never meets a long stride,
 * which its estimated plans handle badly, and the bits do not depend on the threads. */
#include <malloc.h>
#include <string.h>
#include <sys/mman.h>

#include "kernels/backends/cpu/fftw.h"
#include "kernels/backends/cpu/steps.h"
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
    SKEW = 4, /* keeps long lines out of each other's cache sets */
};

static struct lines tile_for(const struct step *step, int axis) {
    int64_t length = step->transform.length[axis];
    int64_t count = greater(MIN_TILE_ELEMENTS / length, USUAL_TILE_LINES);
    count = lesser(lesser(count, greater(1, MAX_TILE_ELEMENTS / length)), step->count / length);
    return (struct lines){step->transform.dtype, step->inverse, length, count,
                          length < LONG_LINE ? length : round_up(length, SKEW) + SKEW};
}

static size_t tile_bytes(struct lines tile) {
    return (size_t)round_up(tile.count * tile.pitch * (int64_t)dtype_size(tile.dtype), 64);
}

static int64_t tile_count(const struct step *step, struct lines tile) {
    return divide_up(step->count / tile.length, tile.count);
}

/* The most that any axis takes. Each worker has two tiles. */
struct needs {
    size_t tiles, library;
};

static struct needs needs_of(const struct step *step, int team_size) {
    struct needs most = {0};
    for (int axis = 0; axis < step->transform.rank; axis++) {
        struct lines tile = tile_for(step, axis);
        int64_t workers = lesser(team_size, tile_count(step, tile));
        most.tiles = (size_t)greater((int64_t)most.tiles, 2 * (int64_t)tile_bytes(tile) * workers);
        most.library =
            (size_t)greater((int64_t)most.library, (int64_t)lines_plan_bytes(tile, workers));
    }
    return most;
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

struct side {
    char *first;
    const struct transform_strides *strides;
};

/* The transform of one axis. */
struct pass {
    const struct team *team;
    const struct transform_layout *layout;
    int axis;
    struct side source, target;
    struct lines_plan plan;
    int64_t parts;
};

/* Lines are numbered so that neighbours lie close in the target. */
static int64_t line_start(const struct pass *pass, struct side side, int64_t line) {
    const struct transform_layout *layout = pass->layout;
    int64_t start = 0;
    if (layout->target.batch < layout->target.axis[layout->rank - 1]) {
        start = line % layout->batch * side.strides->batch;
        line /= layout->batch;
    }
    for (int axis = layout->rank - 1; axis >= 0; axis--) {
        if (axis == pass->axis)
            continue;
        start += line % layout->length[axis] * side.strides->axis[axis];
        line /= layout->length[axis];
    }
    return start + line * side.strides->batch;
}

/* Inlined, so that `size` and `inwards` are constants. */
static inline __attribute__((always_inline)) void move_lines(const struct pass *pass,
                                                             struct side side, struct range range,
                                                             char *tile, int64_t size,
                                                             bool inwards) {
    int64_t length = pass->plan.lines.length, pitch = pass->plan.lines.pitch * size;
    int64_t stride = side.strides->axis[pass->axis] * size, count = range.end - range.first;
    char *lines[MAX_TILE_LINES];
    for (int64_t line = 0; line < count; line++)
        lines[line] = side.first + line_start(pass, side, range.first + line) * size;
    for (int64_t line = 0; stride == size && line < count; line++) {
        char *inside = tile + line * pitch;
        memcpy(inwards ? inside : lines[line], inwards ? lines[line] : inside,
               (size_t)(length * size));
    }
    for (int64_t i = 0; stride != size && i < length; i++) {
        for (int64_t line = 0; line < count; line++) {
            char *inside = tile + line * pitch + i * size, *outside = lines[line] + i * stride;
            memcpy(inwards ? inside : outside, inwards ? outside : inside, (size_t)size);
        }
    }
}

static inline __attribute__((always_inline)) void
transform_tile(const struct pass *pass, struct range range, char *tile, int64_t size) {
    struct lines lines = pass->plan.lines;
    char *transformed = tile + tile_bytes(lines);
    int64_t count = range.end - range.first;
    move_lines(pass, pass->source, range, tile, size, true);
    memset(tile + count * lines.pitch * size, 0,
           (size_t)((lines.count - count) * lines.pitch * size));
    lines_plan_run(&pass->plan, tile, transformed);
    move_lines(pass, pass->target, range, transformed, size, false);
}

static void transform_share(struct worker *worker, int64_t share, const void *context) {
    const struct pass *pass = context;
    const struct step *step = worker->step;
    struct lines lines = pass->plan.lines;
    char *tile =
        step->workspace->address + (size_t)(worker - pass->team->workers) * 2 * tile_bytes(lines);
    struct range tiles = range_part(tile_count(step, lines), pass->parts, share);
    for (int64_t i = tiles.first; i < tiles.end; i++) {
        struct range range = {i * lines.count,
                              lesser((i + 1) * lines.count, step->count / lines.length)};
        if (lines.dtype == DTYPE_COMPLEX64)
            transform_tile(pass, range, tile, sizeof(cx_complex64));
        else
            transform_tile(pass, range, tile, sizeof(cx_complex128));
    }
}

void run_transform(const struct team *team) {
    const struct step *step = team->step;
    const struct transform_layout *layout = &step->transform;
    struct pass pass = {
        .team = team,
        .layout = layout,
        .source = {place_address(step->operands[0]), &layout->source},
        .target = {place_address(step->target), &layout->target},
    };
    advise_charge(team, MADV_REMOVE);
    for (pass.axis = layout->rank - 1; pass.axis >= 0; pass.axis--, pass.source = pass.target) {
        struct lines lines = tile_for(step, pass.axis);
        char *tile = step->workspace->address;
        pass.plan = lines_plan_borrow(lines, tile, tile + tile_bytes(lines));
        pass.parts = team_parts(team, tile_count(step, lines), 1);
        team_run(team, pass.parts, transform_share, &pass);
        lines_plan_return(pass.plan);
    }
    advise_charge(team, MADV_POPULATE_WRITE);
}
