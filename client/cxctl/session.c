/* Connects, and turns failures into messages and exit statuses. */
#include "client/cxctl/session.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "client/cxctl/plain.h"
#include "client/cxctl/waiting.h"
#include "proto/limits.h"
#include "proto/suggest.h"

static void begin_complaint(const struct session *session) {
    fputs("cxctl: ", stderr);
    if (session->script)
        fprintf(stderr, "%s, line %ld: ", session->script, session->line);
}

enum outcome complain(const struct session *session, enum outcome outcome, const char *format,
                      ...) {
    begin_complaint(session);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    return outcome;
}

bool session_try_to_connect(struct session *session) {
    if (!session->connection)
        session->connected = cx_connect(session->socket, &session->connection) == CX_OK;
    return session->connected;
}

enum outcome session_connect(struct session *session) {
    if (session_try_to_connect(session))
        return DONE;
    return complain(session, NO_DAEMON,
                    "%s\nStart cxd, or run a command under one of its own: cxd -- COMMAND",
                    cx_error(session->connection));
}

enum outcome session_begin_request(struct session *session) {
    enum outcome outcome = session_connect(session);
    if (outcome == DONE)
        waiting_begin(session->connection);
    return outcome;
}

/* The name is copied, since asking for the list ends the life of the message. */
static void suggest_array(cx_connection *connection) {
    static const char before[] = "there is no array '";
    const char *start = strstr(cx_error(connection), before);
    if (!start)
        return;
    start += strlen(before);
    char name[MAX_NAME_LENGTH + 1];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(start, "'"), start);
    if (cx_list(connection, 0) != CX_OK)
        return;
    const cx_node *arrays = cx_reply(connection);
    struct suggestion suggestion = {.typed = text_of(name)};
    for (size_t i = 0; i < cx_node_count(arrays); i++) {
        const char *other = cx_node_text(cx_node_get(cx_node_at(arrays, i), "name"));
        if (other)
            suggestion_offer(&suggestion, other);
    }
    if (suggestion.best)
        fprintf(stderr, ": did you mean %s?", quote(text_of(suggestion.best)).string);
}

enum outcome session_check(const struct session *session, cx_status status) {
    waiting_end(status);
    if (status == CX_OK)
        return DONE;
    begin_complaint(session);
    if (status != CX_DISCONNECTED)
        fprintf(stderr, "%s: ", cx_status_name(status));
    write_plain(stderr, cx_error(session->connection));
    if (status == CX_NOT_FOUND)
        suggest_array(session->connection);
    fputc('\n', stderr);
    return status == CX_DISCONNECTED ? NO_DAEMON : REFUSED;
}

enum outcome session_flush(const struct session *session) {
    if (fflush(stdout) == 0 && !ferror(stdout))
        return DONE;
    return complain(session, REFUSED, "standard output: %s", strerror(errno));
}
