/* Asks a vendor's compiler what a kernel needs. */
#pragma once

#include "kernels/backends/gpu/compiler.h"
#include "kernels/runtime/explain/inspector.h"

/* Blocks. Fills in all of a zeroed `usage` but the occupancy. Unless `assembly` is NULL it is given
 * text, which the caller frees whatever the outcome. */
bool usage_measure(const struct compiler *compiler, const char *source, struct kernel_usage *usage,
                   char **assembly, struct error *error);
