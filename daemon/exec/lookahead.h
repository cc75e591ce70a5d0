/* Looks at messages that have not been started. */
#pragma once

#include "daemon/exec/session.h"

/* Whether the frame asks for `jobs` or `cancel`. */
bool frame_is_about_jobs(struct message_bytes frame);

/* Whether the request writes its connection's own names, and no others. */
bool request_writes_only_own_names(const struct request *request);
/* Whether what it writes may reach a name that outlasts the connection, through the messages that
 * follow it. In doubt, it may. */
bool request_feeds_later_write(const struct request *request, struct message_bytes later);
