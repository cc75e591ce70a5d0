/* Turns a driver's results into errors. */
#pragma once

#include "kernels/backends/gpu/vendor.h"

/* Turns a driver's result into ERROR_NO_MEMORY or ERROR_DEVICE. `doing` ends "could not …". */
bool gpu_check(gpu_result result, const char *doing, struct error *error);
