/* The locks of a request. */
#pragma once

#include "daemon/exec/naming.h"

/* The entry lasts as long as the request. Its array may be looked at once the locks are granted.
 */
struct entry *request_lock(struct request *request, const struct reference *reference,
                           enum access_level access, struct error *error);

/* Locks the name that a field holds. */
struct entry *request_lock_field(struct request *request, enum field field,
                                 enum access_level access, struct error *error);

/* `next` may use the arrays' memory, */
bool request_await_locks(struct request *request, continuation *next, struct error *error);
/* or only their descriptions, since a batch may still be writing them. */
bool request_await_locks_alone(struct request *request, continuation *next, struct error *error);
/* Locks a field's name last, as the request's `entry`, and awaits all. */
bool request_await_entry(struct request *request, enum field field, enum access_level access,
                         continuation *next, struct error *error);
