/* Gives a new process the arrays that the last one left in the fd store. */
#pragma once

#include "daemon/persist/fd_store.h"
#include "daemon/store/entry.h"

/* Blocks. Takes a store with no users, whose arrays from then on outlive the process. */
bool recover_arrays(struct store *store, struct fd_store *fd_store, struct error *error);

/* These give a record that has passed `record_read` its owner, name and grants again. They ask the
 * name service, and so block: they are for the time before clients are served. */
/* As `names_enter`. */
struct entry *entry_from_record(struct store *store, const struct record *record,
                                struct error *error);
/* For an entry that has no grants. They are recorded with its next change. */
bool entry_load_grants(struct entry *entry, const struct record *record, struct error *error);
