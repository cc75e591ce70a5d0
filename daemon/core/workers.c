/* libuv takes the size of its pool from the environment, when it is first given work. */
#include "daemon/core/workers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SIZE_VARIABLE "UV_THREADPOOL_SIZE"

enum { COMMON_WORKERS = 14, WORKERS_PER_DEVICE = 6 };

static void do_nothing(uv_work_t *work) {
    (void)work;
}

static bool start_pool(uv_loop_t *loop, int count) {
    static uv_work_t first_work;
    char size[16];
    snprintf(size, sizeof size, "%d", count);
    return setenv(SIZE_VARIABLE, size, 1) == 0 &&
           uv_queue_work(loop, &first_work, do_nothing, NULL) == 0;
}

/* The variable is put back as it was, for the command. */
bool workers_start(uv_loop_t *loop, int device_count, struct error *error) {
    const char *inherited = getenv(SIZE_VARIABLE);
    char *saved = inherited ? strdup(inherited) : NULL;
    bool started = (saved || !inherited) &&
                   start_pool(loop, COMMON_WORKERS + WORKERS_PER_DEVICE * device_count) &&
                   (saved ? setenv(SIZE_VARIABLE, saved, 1) : unsetenv(SIZE_VARIABLE)) == 0;
    free(saved);
    if (!started)
        error_set_no_host_memory(error);
    return started;
}
