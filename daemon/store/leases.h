/* Consumers' holds on exported memory. Each lasts until its socket, a socket, is closed at the
 * other end, whatever becomes of the connection that asked for it. On a name it is an unfinished
 * write. If the name goes first it becomes an orphan, and the last orphan releases the memory. */
#pragma once

#include "daemon/store/store.h"

/* Takes the socket, even on failure. A hold that has not begun is ended by `lease_end`. */
struct lease *lease_new(uv_loop_t *loop, struct user *holder, int socket, struct error *error);
/* With no entry, the hold takes the buffer. */
void lease_begin(struct lease *lease, struct entry *entry, struct buffer *buffer, int device);
void lease_end(struct lease *lease);

/* Returns whether the entry is held. It first ends the holds whose leases have closed, so a
 * client's request is never refused for a tensor that it has released. */
bool leases_review(struct entry *entry);
/* Leaves the entry's buffer to its holds. Returns false if there are none. */
bool leases_orphan(struct entry *entry);
void leases_end_orphans(struct store *store);
