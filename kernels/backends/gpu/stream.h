/* The back end's entries for streams. */
#pragma once

#include "kernels/backends/gpu/gpu_stream.h"

struct stream *gpu_open_stream(struct device *device, enum stream_kind kind, struct error *error);
void gpu_close_stream(struct stream *base);
bool gpu_is_quick(struct stream *base, struct run *run);
bool gpu_start(struct stream *base, struct run *run, struct error *error);
bool gpu_is_done(struct stream *base);
bool gpu_finish(struct stream *base, struct error *error);
