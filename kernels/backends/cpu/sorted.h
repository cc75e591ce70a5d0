/* Updates beside their keys, as the sort writes them and the fold reads them. */
#pragma once

#include "kernels/compiler/ir/buffer.h"
#include "kernels/compiler/ir/step.h"

struct pairs {
    void *keys;
    uint32_t *updates;
    bool wide; /* keys have 64 bits, not 32 */
};

static inline struct pairs sorted_pairs(const struct step *step) {
    return (struct pairs){step->sorted_keys->address, (uint32_t *)step->sorted_updates->address,
                          scatter_key_size(step->scatter) == sizeof(uint64_t)};
}

static inline int64_t pairs_key(struct pairs pairs, int64_t i) {
    return pairs.wide ? ((const int64_t *)pairs.keys)[i] : ((const uint32_t *)pairs.keys)[i];
}

static inline void pairs_set(struct pairs pairs, int64_t i, int64_t key, uint32_t update) {
    if (pairs.wide)
        ((int64_t *)pairs.keys)[i] = key;
    else
        ((uint32_t *)pairs.keys)[i] = (uint32_t)key;
    pairs.updates[i] = update;
}
