/* Cancels a request at Ctrl-C, and shows how far it has come. */
#include "client/cxctl/waiting.h"

#include <stdio.h>

#include "client/cxctl/clock.h"
#include "client/cxctl/plain.h"
#include "client/cxctl/progress.h"
#include "client/cxctl/signals.h"

static const double quiet_seconds = 1, redraw_seconds = 0.25;

static struct {
    cx_connection *connection; /* NULL unless it waits */
    double start;
    struct progress progress;
    bool was_told; /* that the request runs on */
} wait;
static volatile sig_atomic_t was_interrupted;

static void on_interrupt(int number);
static struct caught_signal caught[] = {{.number = SIGINT, .handler = on_interrupt}, {0}};

/* A second Ctrl-C ends cxctl at once. */
static void on_interrupt(int number) {
    (void)number;
    was_interrupted = true;
    signals_restore(caught);
}

static bool cancel(void) {
    bool ended;
    if (cx_cancel_own(wait.connection, 0, &ended) != CX_OK)
        return false;
    if (!ended && !wait.was_told) {
        progress_end(&wait.progress);
        fputs("cxctl: the request is writing in place, so it runs to its end. Ctrl-C again stops "
              "waiting,\nand 'cxctl cancel --force ID' ends it.\n",
              stderr);
    }
    wait.was_told |= !ended;
    return true;
}

static void draw(void) {
    double now = now_seconds();
    if (now < wait.progress.next_seconds || !progress_suits_requests())
        return;
    wait.progress.next_seconds = now + redraw_seconds;
    double done = cx_progress(wait.connection);
    fprintf(stderr, "\r%.0f s  %.1f%%\x1b[K", now - wait.start, done > 0 ? 100 * done : 0);
    fflush(stderr);
    wait.progress.drawn = true;
}

static bool keep_waiting(void *context) {
    (void)context;
    if (was_interrupted && !cancel())
        return false;
    draw();
    return true;
}

void waiting_begin(cx_connection *connection) {
    wait.connection = connection;
    wait.start = now_seconds();
    wait.progress = (struct progress){.next_seconds = wait.start + quiet_seconds};
    cx_on_wait(connection, keep_waiting, NULL);
    signals_catch(caught);
}

void waiting_end(cx_status status) {
    if (!wait.connection)
        return;
    signals_restore(caught);
    cx_on_wait(wait.connection, NULL, NULL);
    progress_end(&wait.progress);
    if (was_interrupted) {
        fputs("cxctl: ", stderr);
        if (status != CX_OK)
            fprintf(stderr, "%s: ", cx_status_name(status));
        write_plain(stderr, status == CX_OK ? "the request was done before it could be cancelled"
                                            : cx_error(wait.connection));
        fputc('\n', stderr);
        raise(SIGINT);
    }
    wait.connection = NULL;
}
