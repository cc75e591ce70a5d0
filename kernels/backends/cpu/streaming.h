/* Writes runs of an array that is too large to stay in the cache. Its stores are non-temporal, so
 * that the old contents need not be read. */
#pragma once

#include "kernels/backends/cpu/runs.h"

/* Only where this is true may the others be called. */
bool streaming_is_possible(void);
/* `values` must not lie in the target. Other threads see them after streaming_finish. */
void streaming_write(const struct runs *runs, int64_t first, int count, const void *values);
void streaming_finish(void);
