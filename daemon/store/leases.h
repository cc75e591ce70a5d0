/* A lease keeps exported memory alive until the consumer closes its end of a pair of sockets,
 * whatever becomes of the connection that asked for it. The fd store passes the daemon's end on to
 * the next process. If the name goes first the lease is an orphan, and the last orphan releases the
 * memory. */
#pragma once

#include "daemon/store/store.h"

/* Takes the socket, even on failure. A lease that has not begun is ended by `lease_end`. */
struct lease *lease_new(struct user *holder, int socket, struct error *error);
/* Blocks. Puts a lease on a buffer that outlives the daemon into the fd store, before it begins. */
bool lease_keep(struct lease *lease, const struct buffer *buffer, struct error *error);
/* With no entry, the lease takes the buffer. */
void lease_begin(struct lease *lease, struct entry *entry, struct buffer *buffer, int device);
/* Takes its socket, and goes on with it. */
bool lease_recover(struct inherited *inherited, struct entry *entry, struct error *error);
void lease_end(struct lease *lease);

/* Returns whether the entry has leases. It first ends those that have closed, so a client's request
 * is never refused for a tensor that it has released. */
bool leases_review(struct entry *entry);
/* Whether a lease's holder may still write the array, now that `revoked` may not. A holder's groups
 * are not known, so any group may be theirs. */
bool leases_have_writer(struct entry *entry, const struct principal *revoked);
/* Leaves the entry's buffer to its leases. Returns false if there are none. */
bool leases_orphan(struct entry *entry);
