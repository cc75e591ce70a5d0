/* Finds plans by their layout, and drops those used longest ago. */
#include "kernels/backends/gpu/library_calls.h"

#include <stdlib.h>
#include <utlist.h>
#include <xxhash.h>

/* A product's holds nothing. It tells that the library has loaded its kernels, which takes long. */
struct kept_plan {
    XXH128_hash_t key;
    struct fft_plan *fft;
    size_t work_bytes, table_bytes;
    struct kept_plan *prev, *next;
};

static bool is_product(const struct step *step) {
    return GPU_HAS_BLAS && step->kind == STEP_PRODUCT;
}

static XXH128_hash_t key_of(const struct step *step) {
    return is_product(step) ? XXH3_128bits_withSeed(&step->product, sizeof step->product,
                                                    program_dtype(step->values))
                            : XXH3_128bits(&step->transform, sizeof step->transform);
}

/* A guess may be wrong, so neither a race nor a collision does harm. */
size_t work_areas_guess(struct work_areas *areas, const struct step *step) {
    uint64_t hash = key_of(step).low64;
    size_t slot = hash % KNOWN_WORK_AREAS;
    size_t bytes = areas->known[slot].layout_hash == hash ? areas->known[slot].bytes : 0;
    return bytes ? bytes : is_product(step) ? BLAS_WORK_BYTES : BUFFER_ALIGNMENT;
}

static void note_work_area(struct work_areas *areas, const struct kept_plan *kept) {
    uint64_t hash = kept->key.low64;
    areas->known[hash % KNOWN_WORK_AREAS].bytes = kept->work_bytes;
    areas->known[hash % KNOWN_WORK_AREAS].layout_hash = hash;
}

static size_t table_bytes(const struct transform_layout *layout) {
    size_t bytes = 0;
    for (int axis = 0; axis < layout->rank; axis++)
        bytes += transform_table_bytes(layout->length[axis], layout->dtype);
    return bytes;
}

static struct kept_plan *find(const struct library_plans *plans, const struct step *step) {
    XXH128_hash_t key = key_of(step);
    struct kept_plan *kept = plans->list;
    while (kept && !XXH128_isEqual(kept->key, key))
        kept = kept->next;
    return kept;
}

static struct kept_plan *make(struct library_plans *plans, const struct step *step,
                              gpu_stream stream, struct error *error) {
    if (is_product(step) && !plans->blas && !(plans->blas = blas_new(stream, error)))
        return NULL;
    struct kept_plan *kept = or_no_memory(malloc(sizeof *kept), error);
    if (!kept)
        return NULL;
    *kept = (struct kept_plan){key_of(step), .work_bytes = BLAS_WORK_BYTES};
    if (is_product(step))
        return kept;
    kept->table_bytes = table_bytes(&step->transform);
    kept->fft = fft_plan_new(&step->transform, stream, &kept->work_bytes, error);
    if (kept->fft)
        return kept;
    free(kept);
    return NULL;
}

bool library_plans_are_ready(const struct library_plans *plans, const struct step *step) {
    const struct kept_plan *kept = find(plans, step);
    return kept && kept->work_bytes <= step->workspace->bytes;
}

bool library_plans_prepare(struct library_plans *plans, struct work_areas *areas,
                           const struct step *step, gpu_stream stream, size_t *work_bytes,
                           struct error *error) {
    struct kept_plan *kept = find(plans, step);
    if (kept)
        DL_DELETE(plans->list, kept);
    else
        kept = make(plans, step, stream, error);
    if (!kept)
        return false;
    DL_PREPEND(plans->list, kept);
    note_work_area(areas, kept);
    *work_bytes = kept->work_bytes;
    return true;
}

bool library_plans_send(struct library_plans *plans, const struct step *step, struct error *error) {
    if (is_product(step))
        return blas_send(plans->blas, step, error);
    return fft_plan_send(find(plans, step)->fft, place_address(step->operands[0]),
                         place_address(step->target), step->workspace->address, step->inverse,
                         error);
}

/* Keeps the most recently used, as far as they are within the bounds. */
static void keep_at_most(struct library_plans *plans, int count, size_t bytes) {
    struct kept_plan *all = plans->list, *kept, *next;
    plans->list = NULL;
    DL_FOREACH_SAFE (all, kept, next) {
        if (count > 0 && kept->table_bytes <= bytes) {
            count--;
            bytes -= kept->table_bytes;
            DL_APPEND(plans->list, kept);
        } else {
            if (kept->fft)
                fft_plan_free(kept->fft);
            free(kept);
        }
    }
}

void library_plans_trim(struct library_plans *plans) {
    keep_at_most(plans, MAX_KEPT_PLANS, MAX_KEPT_TABLE_BYTES);
}

void library_plans_clear(struct library_plans *plans) {
    keep_at_most(plans, 0, 0);
    if (GPU_HAS_BLAS && plans->blas)
        blas_free(plans->blas);
}
