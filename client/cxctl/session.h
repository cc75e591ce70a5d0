/* What the commands of one run of cxctl share: the connection, and the way to report a failure. */
#pragma once

#include "client/include/cxclient.h"

/* The exit statuses. `trace` also passes on its program's. */
enum outcome { DONE = 0, REFUSED = 1, WRONG_USAGE = 2, NO_DAEMON = 3 };

struct session {
    const char *socket;        /* NULL for the default */
    cx_connection *connection; /* NULL until a command needs it */
    bool connected;
    const char *script; /* the name of the one that is running, or NULL */
    long line;
    bool script_is_input; /* so standard input holds no array */
    bool json;            /* for every line of the script */
};

/* Prints to standard error, and returns `outcome`. */
enum outcome complain(const struct session *session, enum outcome outcome, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
bool session_try_to_connect(struct session *session);
/* Complains if that fails. */
enum outcome session_connect(struct session *session);
/* The same, for a request that may be long. `session_check` must follow it. */
enum outcome session_begin_request(struct session *session);
/* Complains if the library's call failed. */
enum outcome session_check(const struct session *session, cx_status status);
/* Complains if what was printed could not be written. */
enum outcome session_flush(const struct session *session);
