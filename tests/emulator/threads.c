/* Each warp runs alone until the block's next barrier, and the order of warps and of blocks
 * changes from launch to launch, so that a missing barrier gives a wrong result. */
#include "tests/emulator/threads.h"

#include <stdbool.h>
#include <string.h>
#include <ucontext.h>

enum { MAX_THREADS = 1024, STACK_BYTES = 256 << 10 };
enum pause { AT_EXCHANGE, AT_BARRIER, AT_END, DIVERGED };

/* swapcontext makes a system call, so it only starts a coroutine. */
typedef void *jump_point[5];

static struct coroutine {
    jump_point point;
    bool started;
    enum pause pause;
    unsigned offer;
} coroutines[MAX_THREADS];
static char stacks[MAX_THREADS][STACK_BYTES];

static jump_point scheduler;
static struct emulated_thread current;
static emulated_kernel *running_kernel;
static void **running_arguments;
static unsigned running; /* the thread's number in its block */

static __attribute__((noinline)) void jump(jump_point to) {
    __builtin_longjmp(to, 1);
}

static __attribute__((noinline)) void switch_to(jump_point to, jump_point from) {
    if (!__builtin_setjmp(from))
        jump(to);
}

static void pause_at(enum pause pause) {
    coroutines[running].pause = pause;
    switch_to(scheduler, coroutines[running].point);
}

static void exchange(unsigned value) {
    coroutines[running].offer = value;
    pause_at(AT_EXCHANGE);
}

static void barrier(void) {
    pause_at(AT_BARRIER);
}

static void run_kernels(void) {
    for (;;) {
        running_kernel(&current, running_arguments);
        pause_at(AT_END);
    }
}

static __attribute__((noinline)) void begin(unsigned thread) {
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = stacks[thread], .ss_size = STACK_BYTES};
    makecontext(&context, run_kernels, 0);
    coroutines[thread].started = true;
    setcontext(&context);
}

static unsigned count_of(struct emulated_index size) {
    return size.x * size.y * size.z;
}

static struct emulated_index index_in(struct emulated_index size, unsigned number) {
    return (struct emulated_index){number % size.x, number / size.x % size.y,
                                   number / size.x / size.y};
}

static __attribute__((noinline)) void resume(unsigned thread) {
    running = thread;
    current.thread = index_in(current.size, thread);
    if (__builtin_setjmp(scheduler))
        return;
    if (coroutines[running].started)
        jump(coroutines[running].point);
    begin(running);
}

static enum pause run_warp(unsigned warp) {
    const struct coroutine *lanes = &coroutines[(size_t)warp * EMULATED_LANES];
    unsigned left = count_of(current.size) - warp * EMULATED_LANES;
    unsigned count = left < EMULATED_LANES ? left : EMULATED_LANES;
    for (;;) {
        for (unsigned lane = 0; lane < count; lane++)
            resume(warp * EMULATED_LANES + lane);
        current.votes = 0;
        for (unsigned lane = 0; lane < count; lane++) {
            if (lanes[lane].pause != lanes[0].pause)
                return DIVERGED;
            current.offered[lane] = lanes[lane].offer;
            current.votes |= (lanes[lane].offer & 1ULL) << lane;
        }
        if (lanes[0].pause != AT_EXCHANGE)
            return lanes[0].pause;
    }
}

static bool run_block(unsigned warps, bool backwards) {
    for (;;) {
        enum pause first = run_warp(backwards ? warps - 1 : 0);
        for (unsigned warp = 1; warp < warps; warp++) {
            if (run_warp(backwards ? warps - 1 - warp : warp) != first)
                return false;
        }
        if (first != AT_BARRIER)
            return first == AT_END;
    }
}

int emulate_grid(emulated_kernel *kernel, void **arguments, struct emulated_index grid,
                 struct emulated_index size) {
    static unsigned launches;
    launches++;
    running_kernel = kernel;
    running_arguments = arguments;
    current = (struct emulated_thread){
        .size = size, .grid = grid, .exchange = exchange, .barrier = barrier};
    unsigned blocks = count_of(grid),
             warps = (count_of(size) + EMULATED_LANES - 1) / EMULATED_LANES;
    for (unsigned block = 0; block < blocks; block++) {
        current.block = index_in(grid, launches % 2 ? blocks - 1 - block : block);
        if (!run_block(warps, (launches / 2 + block) % 2))
            return -1;
    }
    return 0;
}
