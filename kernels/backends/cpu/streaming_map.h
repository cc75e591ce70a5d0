/* Runs a large map of plain arithmetic in strips far shorter than a block, so that reading,
 * computing and writing overlap. What the interpreter decides for each block is decided once. */
#pragma once

#include "kernels/backends/cpu/team.h"

/* Whether the program is short, has no gather or generator, and fills long runs of the target. */
bool streaming_map_suits(const struct worker *worker);
/* If it `streams`, streaming_finish must follow. */
void streaming_map(struct worker *worker, struct range range, bool streams);
