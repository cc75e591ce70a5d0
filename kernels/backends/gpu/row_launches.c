/* Sizes the launches of reductions and scans. Nothing here depends on the
 * device, so nor does the order in which elements are joined. */
#include "kernels/backends/gpu/expansion.h"
#include "proto/integers.h"

enum {
    /* What one thread joins in turn: few enough to be as accurate as pairs are, and to keep blocks
     * short-lived, and enough that little is left for the next launch. */
    THREAD_SHARE = 8 * THREAD_ITEMS,
    /* Threads whose loads are neighbours. Along a row, each doubling costs a shuffle. */
    COALESCED_ALONG = 8,
    COALESCED_ACROSS = 32,
    /* With fewer, a launch is as long as one thread's loads in a row, and so shares are cut. */
    ENOUGH_BLOCKS = 512,
    /* The values that a launch leaves for the next. A broadcast may visit far more than fits in
     * memory, so beyond this many, shares grow; and beyond a long one, rows get more threads. */
    MAX_PARTIAL_RESULTS = 1 << 22,
    LONG_SHARE = 8 * THREAD_SHARE,
};

/* As few threads as give each a full share, unless coalescing, or filling a block, needs more. */
static int64_t threads_to_a_row(const struct launch *launch, int share) {
    int64_t length = power_of_two_at_least(launch->arguments.row_length);
    int64_t threads = greater(1, length / share);
    if (launch->variant.rows == ROWS_FASTEST)
        threads = greater(threads, lesser(length / THREAD_ITEMS, COALESCED_ALONG));
    else
        threads = lesser(threads, BLOCK_THREADS / COALESCED_ACROSS);
    threads = greater(threads, BLOCK_THREADS / power_of_two_at_least(launch->arguments.count));
    return lesser(threads, BLOCK_THREADS);
}

/* Reduces or scans the launch's rows, with the help of the rows that their chunks make. Those
 * are few, so they are spread over more threads. */
static bool expand_level(struct expansion *expansion, struct launch launch, enum kernel_id kernel,
                         int share) {
    struct fixed_arguments *arguments = &launch.arguments;
    int64_t max_chunks = greater(1, MAX_PARTIAL_RESULTS / arguments->count);
    arguments->width = (int)threads_to_a_row(&launch, share);
    arguments->chunk = greater((int64_t)arguments->width * THREAD_SHARE,
                               power_of_two_at_least(divide_up(arguments->row_length, max_chunks)));
    while (arguments->width < BLOCK_THREADS && arguments->chunk / LONG_SHARE > arguments->width)
        arguments->width *= 2;
    arguments->shift = bit_length(arguments->width - 1);
    int64_t strips = divide_up(arguments->count, BLOCK_THREADS / arguments->width);
    int64_t chunks = divide_up(arguments->row_length, arguments->chunk);
    while (chunks > 1 && chunks * strips < ENOUGH_BLOCKS && share == THREAD_SHARE &&
           arguments->chunk > (int64_t)arguments->width * THREAD_ITEMS)
        chunks = divide_up(arguments->row_length, arguments->chunk /= 2);
    int64_t blocks = chunks * strips;
    if (chunks == 1)
        return emit(expansion, launch, kernel, blocks);

    size_t size = dtype_size(program_dtype(launch.values));
    size = launch.variant.locates ? 2 * (size_t)greater((int64_t)size, sizeof(int64_t)) : size;
    struct launch totalling = launch, above = launch;
    totalling.arguments.items_out = above.arguments.items =
        carve(expansion, arguments->count * chunks, size);
    above.arguments.row_length = chunks;
    if (kernel == KERNEL_SCAN)
        arguments->counts = above.arguments.items_out =
            carve(expansion, arguments->count * chunks, size);
    return emit(expansion, totalling, KERNEL_REDUCE, blocks) &&
           expand_level(expansion, above, kernel, THREAD_ITEMS) &&
           (kernel == KERNEL_REDUCE || emit(expansion, launch, KERNEL_SCAN, blocks));
}

struct launch rows_launch(const struct step *step) {
    return (struct launch){
        .variant = {.join = step->kind == STEP_FOURIER ? FUNCTION_ADD : step->join,
                    .locates = step->locates,
                    .rows = step->row_is_fastest ? ROWS_FASTEST : ROWS_SLOWEST,
                    .wide_indices = greater(step->count, step->row_length) > MAX_NARROW_COUNT},
        .values = step->values,
        .target = step->target,
        .arguments = {.count = step->count, .row_length = step->row_length},
        .may_reverse = true,
    };
}

bool expand_rows(struct expansion *expansion) {
    return expand_level(expansion, rows_launch(expansion->step),
                        expansion->step->kind == STEP_SCAN ? KERNEL_SCAN : KERNEL_REDUCE,
                        THREAD_SHARE);
}
