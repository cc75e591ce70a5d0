/* Runs a list of steps, each on as many threads as its size is worth. */
#pragma once

#include "kernels/backends/cpu/team.h"

size_t run_workspace_bytes(pthreadpool_t pool, const struct step *step);
/* Whether the steps take some tens of microseconds at most. They then use no other thread. */
bool run_is_quick(const struct step *steps);
void run_steps(struct threads *threads, struct run *run);
