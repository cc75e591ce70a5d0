/* Numbers as text that reads back to the same bits. */
#pragma once

#include "proto/dtype.h"

struct number_text {
    char string[32];
};

/* Element `index` of an array of a dtype that is not complex. Booleans are 0 and 1; a finite float
 * always has a point or an exponent; the others are inf, -inf, nan and -nan. */
struct number_text number_format(enum dtype dtype, const void *elements, size_t index);
