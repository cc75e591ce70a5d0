/* Gives a new process the arrays that the last one left in the fd store. */
#pragma once

#include "daemon/persist/fd_store.h"
#include "daemon/store/store.h"

/* Blocks. Takes a store with no users, whose arrays from then on outlive the process. */
bool recover_arrays(struct store *store, struct fd_store *fd_store, struct error *error);
