/* Says whether a request has been cancelled, and what that leaves behind. */
#pragma once

#include "daemon/exec/state.h"

/* Fails with ERROR_ABORTED if it has, unless it is a read and a lost device is why cxd stops. */
bool request_check_cancelled(struct request *request, struct error *error);
/* The same, for a request whose method has just been found: it may have been cancelled before. */
bool request_check_wanted(struct request *request, struct error *error);
/* For a request that ends with ERROR_ABORTED, or that its device gave up halfway. */
void request_end_cancelled(const struct request *request);

bool request_is_read(const struct request *request);
bool request_is_writing(const struct request *request);
