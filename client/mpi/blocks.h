/* A sharded array's block on this rank. The daemons alone know the blocks, so a sharded array
 * outlasts the job that made it. */
#pragma once

#include "client/mpi/local.h"

/* Refuses a name that cannot be a sharded array's, and has the ranks agree on it. */
bool block_name_check(cx_mpi *group, const char *name);
/* Also has the ranks agree on its dtype and later axes. */
bool block_describe(cx_mpi *group, const char *name, struct type *type);
/* Collective, and agrees. Where each rank's block starts, and then the total; or NULL. */
int64_t *block_starts(cx_mpi *group, const struct type *block);
/* Collective, and agrees; ends a write that all ranks had agreed to begin. After any rank's
 * failure, frees the array unless it `existed` before, and else interrupts it if any rank's block
 * `is_changed`. */
void block_end_write(cx_mpi *group, const char *name, bool existed, bool is_changed);
