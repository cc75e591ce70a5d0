/* Makes stand-ins, and shows them to a method while it lowers. Others may be reading the same
 * entries, so stand-ins and drafts are gone again within that turn of the loop. */
#include "daemon/exec/dry_run.h"

#include <utlist.h>

#include "daemon/exec/session.h"
#include "kernels/runtime/explain/traffic.h"

bool dry_run_note_write(struct request *request, struct entry *entry, struct error *error) {
    struct stand_in *stand_in;
    LL_SEARCH_SCALAR(request->dry_run->stand_ins, stand_in, entry, entry);
    if (stand_in)
        return true;
    stand_in = ARENA_NEW(&request->arena, struct stand_in, error);
    if (!stand_in)
        return false;
    stand_in->entry = entry;
    LL_PREPEND(request->dry_run->stand_ins, stand_in);
    return true;
}

static struct stand_in *first_unmade(const struct dry_run *dry_run) {
    struct stand_in *stand_in = dry_run->stand_ins;
    while (stand_in && (stand_in->array.buffer || !entry_array(stand_in->entry)))
        stand_in = stand_in->next;
    return stand_in;
}

static continuation copy_next;

static bool keep_copy(struct request *request, struct error *error) {
    struct stand_in *stand_in = request->dry_run->copying;
    task_keep(&request->job.task, stand_in->array.buffer);
    stand_in->is_copy = true;
    return copy_next(request, error);
}

static bool copy_next(struct request *request, struct error *error) {
    struct stand_in *stand_in = request->dry_run->copying = first_unmade(request->dry_run);
    if (!stand_in)
        return request->dry_run->after_copying(request, error);
    const struct array *original = &stand_in->entry->array;
    stand_in->device = stand_in->entry->device;
    struct task *task = request_new_task(request, stand_in->device);
    return task_new_array(task, &task->engine->scratch, &original->description, false,
                          &stand_in->array, error) &&
           request_lower_copy(request, &stand_in->array, original, error) &&
           request_await_task(request, keep_copy);
}

bool dry_run_await_copies(struct request *request, continuation *next, struct error *error) {
    request->dry_run->after_copying = next;
    return copy_next(request, error);
}

/* Lowering drops the plans that rest on what it writes, and none rests on these. */
static bool make_aliases(struct request *request, struct error *error) {
    for (struct stand_in *stand_in; (stand_in = first_unmade(request->dry_run));) {
        const struct array *original = &stand_in->entry->array;
        struct buffer *alias = ARENA_NEW(&request->arena, struct buffer, error);
        if (!alias)
            return false;
        *alias = (struct buffer){.address = original->buffer->address,
                                 .bytes = original->buffer->bytes,
                                 .resident = true};
        stand_in->array = (struct array){original->description, alias};
    }
    return true;
}

bool dry_run_lower(struct request *request, struct error *error) {
    struct dry_run *dry_run = request->dry_run;
    const struct lock *lock = request->lock_set.locks;
    if (!make_aliases(request, error))
        return false;
    struct stand_in *stand_in;
    LL_FOREACH (dry_run->stand_ins, stand_in)
        stand_in->entry->stand_in = stand_in->array.buffer ? &stand_in->array : NULL;
    request_new_task(request, lock && lock->entry->array.buffer ? lock->entry->device : 0);
    dry_run->is_lowering = true;
    bool lowered = dry_run->lowering(request, error);
    dry_run->is_lowering = false;
    LL_FOREACH (dry_run->stand_ins, stand_in) {
        stand_in->entry->stand_in = NULL;
        entry_settle(stand_in->entry);
    }
    return lowered;
}

bool dry_run_await_task(struct request *request, continuation *next, struct error *error) {
    struct task *task = &request->job.task;
    for (struct step **link = &task->steps; *link;) {
        const struct buffer *written = step_written_buffer(*link);
        if (written && written->resident)
            return FAIL(error, ERROR_UNSUPPORTED, "this request cannot be tried on copies");
        if ((*link)->kind == STEP_DOWNLOAD)
            *link = (*link)->next;
        else
            link = &(*link)->next;
    }
    task->downloaded_bytes = 0;
    return request_await_task(request, next);
}

void dry_run_end(struct request *request) {
    struct stand_in *stand_in;
    LL_FOREACH (request->dry_run->stand_ins, stand_in) {
        if (stand_in->is_copy)
            store_free_buffer(&request->session->shared->store, stand_in->device,
                              stand_in->array.buffer);
    }
    request->dry_run->stand_ins = NULL;
}
