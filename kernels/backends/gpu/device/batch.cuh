/* Applies a batch of small scatters: a thread for each record. */
#pragma once

#include "kernels/math/records.h"

/* Both halves at once, since each may have to cross the bus. */
DEVICE record load_record(const record *address) {
    cx_complex128 halves[] = {load_once((const cx_complex128 *)address),
                              load_once((const cx_complex128 *)address + 1)};
    record loaded;
    static_assert(sizeof halves == sizeof loaded, "the host packs a record as the device does");
    memcpy(&loaded, halves, sizeof loaded);
    return loaded;
}

DEVICE void apply_batch(const arguments &a) {
    if (first_item(a, 1) < (index_t)a.count)
        record_apply((const record *)a.items,
                     load_record((const record *)a.items + first_item(a, 1)));
}
