/* Each thread finds one value's place in the sorted list `items`, of `row_length` elements. */
#pragma once

#include "kernels/math/sorted.h"

#define OVERLOAD_PLACE(dtype)                                                             \
    DEVICE cx_int64 place_of(const arguments &a, cx_##dtype sought) {                     \
        return place_##dtype((const cx_##dtype *)a.items, a.row_length, sought, a.shift); \
    }

OVERLOAD_PLACE(bool)
OVERLOAD_PLACE(int32)
OVERLOAD_PLACE(int64)
OVERLOAD_PLACE(float32)
OVERLOAD_PLACE(float64)
OVERLOAD_PLACE(complex64)
OVERLOAD_PLACE(complex128)

/* `shift` says whether to pass over equal elements. The target holds int64, not value_t. */
DEVICE void search(const arguments &a) {
    index_t i = first_item(a, 1);
    if (i >= (index_t)a.count)
        return;
    fault ignored;
    ((cx_int64 *)target_of(a).base)[position_of(a, i, 0, ignored)] =
        place_of(a, value_of(a, i, 0, ignored));
}
