/* Finds plans by their layout, and drops those used longest ago. */
#include "kernels/backends/gpu/transforms.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>
#include <xxhash.h>

struct kept_plan {
    struct transform_layout layout;
    struct fft_plan *plan;
    size_t work_bytes, table_bytes;
    struct kept_plan *prev, *next;
};

/* A guess may be wrong, so neither a race nor a collision does harm. */
size_t work_areas_guess(struct work_areas *areas, const struct transform_layout *layout) {
    uint64_t hash = XXH3_64bits(layout, sizeof *layout);
    size_t slot = hash % KNOWN_WORK_AREAS;
    size_t bytes = areas->known[slot].layout_hash == hash ? areas->known[slot].bytes : 0;
    return bytes ? bytes : BUFFER_ALIGNMENT;
}

static void note_work_area(struct work_areas *areas, const struct kept_plan *kept) {
    uint64_t hash = XXH3_64bits(&kept->layout, sizeof kept->layout);
    areas->known[hash % KNOWN_WORK_AREAS].bytes = kept->work_bytes;
    areas->known[hash % KNOWN_WORK_AREAS].layout_hash = hash;
}

static size_t table_bytes(const struct transform_layout *layout) {
    size_t bytes = 0;
    for (int axis = 0; axis < layout->rank; axis++)
        bytes += transform_table_bytes(layout->length[axis], layout->dtype);
    return bytes;
}

static struct kept_plan *find(const struct transform_plans *plans,
                              const struct transform_layout *layout) {
    struct kept_plan *kept = plans->list;
    while (kept && memcmp(&kept->layout, layout, sizeof *layout) != 0)
        kept = kept->next;
    return kept;
}

static struct kept_plan *make(const struct transform_layout *layout, gpu_stream stream,
                              struct error *error) {
    struct kept_plan *kept = calloc(1, sizeof *kept);
    if (!kept) {
        error_set_no_host_memory(error);
        return NULL;
    }
    kept->layout = *layout;
    kept->plan = fft_plan_new(layout, stream, &kept->work_bytes, error);
    if (!kept->plan) {
        free(kept);
        return NULL;
    }
    kept->table_bytes = table_bytes(layout);
    return kept;
}

bool transform_plans_are_ready(const struct transform_plans *plans, const struct step *step) {
    const struct kept_plan *kept = find(plans, &step->transform);
    return kept && kept->work_bytes <= step->workspace->bytes;
}

bool transform_plans_prepare(struct transform_plans *plans, struct work_areas *areas,
                             const struct transform_layout *layout, gpu_stream stream,
                             size_t *work_bytes, struct error *error) {
    struct kept_plan *kept = find(plans, layout);
    if (kept)
        DL_DELETE(plans->list, kept);
    else
        kept = make(layout, stream, error);
    if (!kept)
        return false;
    DL_PREPEND(plans->list, kept);
    note_work_area(areas, kept);
    *work_bytes = kept->work_bytes;
    return true;
}

bool transform_plans_send(struct transform_plans *plans, const struct step *step,
                          struct error *error) {
    return fft_plan_send(find(plans, &step->transform)->plan, place_address(step->operands[0]),
                         place_address(step->target), step->workspace->address, step->inverse,
                         error);
}

/* Keeps the most recently used, as far as they are within the bounds. */
static void keep_at_most(struct transform_plans *plans, int count, size_t bytes) {
    struct kept_plan *all = plans->list, *kept, *next;
    plans->list = NULL;
    DL_FOREACH_SAFE (all, kept, next) {
        if (count > 0 && kept->table_bytes <= bytes) {
            count--;
            bytes -= kept->table_bytes;
            DL_APPEND(plans->list, kept);
        } else {
            fft_plan_free(kept->plan);
            free(kept);
        }
    }
}

void transform_plans_trim(struct transform_plans *plans) {
    keep_at_most(plans, MAX_KEPT_PLANS, MAX_KEPT_TABLE_BYTES);
}

void transform_plans_clear(struct transform_plans *plans) {
    keep_at_most(plans, 0, 0);
}
