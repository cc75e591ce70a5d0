/* Sends a list of launches that keeps coming, with the same arguments, as one graph. */
#pragma once

#include "kernels/backends/gpu/gpu_stream.h"

/* The graph of the stream's commands, or NULL if they are to be sent one by one. */
gpu_graph graphs_find(struct gpu_stream *stream, int place);
void graphs_clear(struct gpu_stream *stream);
