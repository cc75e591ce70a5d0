/* Gives a stored record its owner, name and grants again. The records have passed `record_read`.
 * These ask the name service, and so block: they are for the time before clients are served. */
#pragma once

#include "daemon/store/entry.h"

/* As `names_enter`. */
struct entry *entry_from_record(struct store *store, const struct record *record,
                                struct error *error);
/* For an entry that has no grants. They are recorded with its next change. */
bool entry_load_grants(struct entry *entry, const struct record *record, struct error *error);
