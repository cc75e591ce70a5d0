/* Drains the daemon's record of events into a file, until a signal, a time or a command's end. */
#include "client/cxctl/trace.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/cxctl/clock.h"
#include "client/cxctl/save.h"
#include "client/cxctl/signals.h"
#include "client/cxctl/timeline.h"
#include "client/cxctl/values.h"
#include "proto/address.h"

/* The daemon's buffer is bounded, so there is no pause after a large lot. */
enum { PAUSE_MILLISECONDS = 10, LARGE_LOT = 256, SIGNAL_STATUS = 128 };

struct recording {
    struct session *session;
    double seconds;
    char **command; /* or NULL */
    int command_words;
    pid_t child; /* 0 unless it is running */
    int child_status;
    struct timeline timeline;
    enum outcome outcome;
};

static volatile sig_atomic_t stop_signal;
static void ask_to_stop(int number);
static struct caught_signal signals[] = {
    {.number = SIGHUP, .handler = ask_to_stop},
    {.number = SIGINT, .handler = ask_to_stop},
    {.number = SIGTERM, .handler = ask_to_stop},
    {0},
};

/* A second signal is fatal, in case the daemon does not answer. */
static void ask_to_stop(int number) {
    stop_signal = number;
    signals_restore(signals);
}

static enum outcome start_child(struct recording *recording) {
    const struct session *session = recording->session;
    size_t count = (size_t)recording->command_words;
    char **words = calloc(count + 1, sizeof *words);
    int cause = ENOMEM;
    if (words && (!session->socket || setenv(SOCKET_VARIABLE, session->socket, true) == 0)) {
        memcpy(words, recording->command, count * sizeof *words);
        cause = posix_spawnp(&recording->child, recording->command[0], NULL, NULL, words, environ);
    }
    free(words);
    if (cause == 0)
        return DONE;
    return complain(session, REFUSED, "cannot run %s: %s", recording->command[0], strerror(cause));
}

static void reap_child(struct recording *recording, int flags) {
    int status = 0;
    if (recording->child == 0 || waitpid(recording->child, &status, flags) == 0)
        return;
    recording->child = 0;
    recording->child_status =
        WIFSIGNALED(status) ? SIGNAL_STATUS + WTERMSIG(status) : WEXITSTATUS(status);
}

static bool goes_on(struct recording *recording, double deadline) {
    reap_child(recording, WNOHANG);
    return !stop_signal && now_seconds() < deadline && (!recording->command || recording->child) &&
           fflush(recording->timeline.file) == 0 && !ferror(recording->timeline.file);
}

static enum outcome drain(struct recording *recording, bool enable) {
    const struct session *session = recording->session;
    json_t *reply;
    enum outcome outcome = reply_json(session, cx_trace(session->connection, enable), &reply);
    timeline_add(&recording->timeline, reply);
    if (enable && json_array_size(json_object_get(reply, "events")) < LARGE_LOT)
        poll(NULL, 0, PAUSE_MILLISECONDS);
    json_decref(reply);
    return outcome;
}

static enum outcome follow(struct recording *recording) {
    double deadline = now_seconds() + recording->seconds;
    enum outcome outcome = DONE;
    while (outcome == DONE && goes_on(recording, deadline))
        outcome = drain(recording, true);
    return outcome == DONE ? drain(recording, false) : outcome;
}

/* What came before the daemon was lost is still a whole file, and worth having. */
static bool record(FILE *file, void *context) {
    struct recording *recording = context;
    if (recording->command && start_child(recording) != DONE)
        return false;
    stop_signal = 0;
    signals_catch(signals);
    if (!recording->command && isinf(recording->seconds) && isatty(STDERR_FILENO))
        complain(recording->session, DONE, "recording until Ctrl-C");
    timeline_begin(&recording->timeline, file);
    recording->outcome = follow(recording);
    timeline_end(&recording->timeline);
    signals_restore(signals);
    return true;
}

/* The terminal sends Ctrl-C to the command too. */
static void await_child(struct recording *recording) {
    if (recording->child && stop_signal && stop_signal != SIGINT)
        kill(recording->child, stop_signal);
    reap_child(recording, 0);
}

static enum outcome read_operands(struct recording *recording, const struct invocation *invocation,
                                  const char **path) {
    int own = invocation->operand_count - invocation->operands_after_dashes;
    *path = own > 0 ? invocation->operands[0] : "-";
    recording->command_words = invocation->operands_after_dashes;
    recording->command = recording->command_words > 0 ? invocation->operands + own : NULL;
    if (own > 1)
        return complain(recording->session, WRONG_USAGE,
                        "trace takes one FILE; put -- before a program");
    if (recording->command && is_standard(*path))
        return complain(recording->session, WRONG_USAGE,
                        "the program has standard output, so the trace needs a FILE");
    return parse_seconds(recording->session, "seconds", invocation->options[OPTION_SECONDS],
                         &recording->seconds);
}

enum outcome run_trace(struct session *session, const struct invocation *invocation) {
    struct recording recording = {session, .seconds = INFINITY};
    const struct timeline *timeline = &recording.timeline;
    const char *path;
    enum outcome outcome = read_operands(&recording, invocation, &path);
    if (outcome == DONE)
        outcome = session_connect(session);
    if (outcome == DONE)
        outcome = session_check(session, cx_trace(session->connection, true));
    if (outcome == DONE)
        outcome = save_file(session, path, record, &recording);
    await_child(&recording);
    if (timeline->lost > 0)
        complain(session, DONE, "%" PRId64 " events were lost, since they came too fast",
                 timeline->lost);
    if (outcome != DONE || recording.outcome != DONE)
        return outcome != DONE ? outcome : recording.outcome;
    if (invocation->options[OPTION_JSON] && !is_standard(path))
        printf("{\"events\": %" PRId64 ", \"lost\": %" PRId64 "}\n", timeline->events,
               timeline->lost);
    return (enum outcome)recording.child_status;
}
