/* Puts a stream's commands on the device, one by one. */
#pragma once

#include "kernels/backends/gpu/gpu_stream.h"

/* For the run at that place in the ring. A long one goes in slices, and is waited for. */
bool commands_send(struct gpu_stream *stream, int place, struct error *error);
