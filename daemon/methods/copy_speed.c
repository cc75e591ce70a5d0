/* Times the quickest thing that a device does with its memory: a plain copy of a large array. */
#include "daemon/methods/explain.h"
#include "kernels/runtime/copies.h"
#include "proto/integers.h"

enum {
    COPIES = 4, /* the first two also bring the pages in */
    CACHES_IN_A_COPY = 16,
    MAX_COPIED_BYTES = 256 << 20,
    COPIES_IN_FREE_MEMORY = 4,
};

static int64_t room_for(const struct task *task) {
    const struct memory *memory = &task->engine->memory;
    const struct account *account = task->account;
    int64_t room = (int64_t)memory->cap - (int64_t)memory->used;
    return account->byte_limit
               ? lesser(room, (int64_t)account->byte_limit - (int64_t)account->bytes)
               : room;
}

static int64_t bytes_to_copy(const struct task *task) {
    int64_t cache = (int64_t)task->engine->device->traits.cache_bytes;
    int64_t wanted = cache ? lesser(cache * CACHES_IN_A_COPY, MAX_COPIED_BYTES) : MAX_COPIED_BYTES;
    return lesser(wanted, room_for(task) / COPIES_IN_FREE_MEMORY);
}

static void note_copy(void *context, const struct span *span) {
    struct explaining *explaining = context;
    int64_t *best = &explaining->explanation.copy_bytes_per_second;
    if (strcmp(span->name, "zero") != 0)
        *best = greater(
            *best, bytes_per_second(explaining->copied_bytes, (int64_t)(span->end - span->start)));
}

bool copy_speed_await(struct request *request, continuation *next, struct error *error) {
    struct explaining *explaining = explaining_of(request);
    struct task *task = request_new_task(request, request->device);
    int64_t size = (int64_t)dtype_size(DTYPE_COMPLEX128);
    int64_t count = greater(1, bytes_to_copy(task) / size);
    struct description description = {.dtype = DTYPE_COMPLEX128, .shape = {1, {count}}};
    struct array sides[2];
    for (int i = 0; i < 2; i++) {
        if (!task_new_array(task, &task->engine->scratch, &description, i == 0, &sides[i], error))
            return false;
    }
    for (int i = 0; i < COPIES; i++) {
        if (!task_copy(task, &sides[1 - i % 2], &sides[i % 2], error))
            return false;
    }
    explaining->copied_bytes = 2 * count * size;
    request->job.observer = (struct observer){note_copy, explaining};
    return request_submit_task(request, next, error);
}
