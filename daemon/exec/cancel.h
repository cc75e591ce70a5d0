/* Ends requests before their time. */
#pragma once

#include "daemon/exec/cancellation.h"

/* Returns false, and leaves the request alone, if it has begun to write in place and is not forced.
 * Otherwise it soon ends, which may be within this call: with ERROR_ABORTED, unless it was all but
 * done. Forcing a write leaves its targets interrupted. */
bool request_cancel(struct request *request, enum cancellation why, bool force);

/* A request of another user whose read keeps this one from changing its own user's array. */
struct request *request_blocking_reader(const struct request *request);
