/* One small kernel that shows whether a compiler knows a chip, and a driver runs its code. */
#pragma once

#include "kernels/backends/gpu/compiler.h"

/* One warp of it stores the number of its lanes in the int that it is given. */
#define PROBE_ENTRY "cxd_probe"
/* All that probe_main.c prints after a success. */
#define PROBE_PASSED "compiled"

struct probe_source {
    char string[512];
};

struct probe_source probe_source(int lanes);
/* Blocks. Compiles it in another process, since hipRTC crashes on chips that came after it. */
bool probe_compiler(const char *architecture, int lanes, struct error *error);
