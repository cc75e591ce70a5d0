/* Ends requests before their time. */
#pragma once

#include "daemon/exec/request.h"

/* Returns false, and leaves the request alone, if it has begun to write in place and is not forced.
 * Otherwise it soon ends, which may be within this call: with ERROR_ABORTED, unless it was all but
 * done. Forcing a write leaves its targets interrupted. */
bool request_cancel(struct request *request, enum cancellation why, bool force);

/* Fails with ERROR_ABORTED if the request has been cancelled. */
bool request_check_cancelled(const struct request *request, struct error *error);
/* The same, for a request whose method has just been found: it may have been cancelled before. */
bool request_check_wanted(struct request *request, struct error *error);
/* For a request that ends with ERROR_ABORTED, or that its device gave up halfway. */ void
request_end_cancelled(const struct request *request);

/* Whether all that it does is to compute its reply. */
bool request_is_read(const struct request *request);
bool request_is_writing(const struct request *request);

/* A request of another user whose read keeps this one from changing its own user's array. */
struct request *request_blocking_reader(const struct request *request);
