/* Turns a run's steps into its stream's commands. */
#pragma once

#include "kernels/backends/gpu/gpu_stream.h"

/* Does all that can fail without the device being at fault, for the ring's next place. Sets the
 * run's `wanted_workspace`, or on failure its error. Unless it may block, it fails where it would.
 */
bool commands_prepare(struct gpu_stream *stream, struct run *run, bool may_block);

/* Takes what the run at that place, which is done, has left for the host. */
void commands_collect(const struct gpu_stream *stream, int place);
