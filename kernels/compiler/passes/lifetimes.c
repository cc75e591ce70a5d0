/* Finds each temporary's first and last step, and then packs them in the order of the steps. */
#include "kernels/compiler/passes/lifetimes.h"

struct packing {
    struct executable *executable;
    int step;
    int *free_from; /* for each slot */
};

static void note_use(struct buffer *buffer, bool is_written, void *context) {
    (void)is_written;
    if (buffer->slot < 0)
        ((struct temporary *)buffer)->last_use = ((struct packing *)context)->step;
}

/* The largest that is not more than twice the size, so that a small result that lasts long does not
 * keep a large slot from those that need it. */
static int find_slot(const struct packing *packing, size_t bytes) {
    struct executable *executable = packing->executable;
    int best = -1;
    for (int i = executable->first_temporary; i < executable->slot_count; i++) {
        size_t held = executable->slots[i].bytes;
        if (packing->free_from[i] <= packing->step && held / 2 <= bytes &&
            (best < 0 || held > executable->slots[best].bytes))
            best = i;
    }
    return best < 0 ? executable->slot_count++ : best;
}

static void place(struct buffer *buffer, bool is_written, void *context) {
    struct packing *packing = context;
    if (buffer->slot < 0) {
        buffer->slot = find_slot(packing, buffer->bytes);
        packing->free_from[buffer->slot] = ((struct temporary *)buffer)->last_use + 1;
    }
    struct executable_slot *slot = &packing->executable->slots[buffer->slot];
    *slot = (struct executable_slot){buffer->bytes > slot->bytes ? buffer->bytes : slot->bytes,
                                     true, slot->is_written || is_written};
}

bool assign_slots(struct context *context) {
    struct executable *executable = context->executable;
    size_t most = (size_t)context->buffer_count + (size_t)context->temporary_count;
    struct packing packing = {executable, 0, context_take(context, most, sizeof(int))};
    executable->slots = context_keep(context, most, sizeof *executable->slots);
    executable->slot_count = executable->first_temporary = context->buffer_count;
    if (!executable->slots || !packing.free_from)
        return false;
    for (int pass = 0; pass < 2; pass++) {
        packing.step = 0;
        for (const struct step *step = executable->steps; step; step = step->next, packing.step++)
            step_visit_buffers(step, pass == 0 ? note_use : place, &packing);
    }
    return true;
}
