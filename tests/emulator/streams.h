/* What the emulated libraries need of a stream. */
#pragma once

#include <cuda.h>

/* Puts a call on the stream, or in the graph that it is capturing, with a copy of `bytes`. */
CUresult emulate_call(CUstream stream, void (*call)(const void *), const void *bytes, size_t size);
