/* Draws progress on standard error. */
#include "client/cxctl/progress.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/cxctl/clock.h"
#include "client/cxctl/plain.h"

static const double quiet_seconds = 0.5, redraw_seconds = 0.1;

/* The line is short enough not to wrap, and a job in the background draws none. */
static void draw(size_t done, size_t total, void *context) {
    enum { NAME_WIDTH = 40 };
    struct progress *progress = context;
    double now = now_seconds();
    if (now < progress->next_seconds)
        return;
    progress->next_seconds = now + redraw_seconds;
    if (tcgetpgrp(STDERR_FILENO) != getpgrp())
        return;
    int cause = errno;
    size_t length = strlen(progress->name);
    fputc('\r', stderr);
    write_plain(stderr, progress->name + (length > NAME_WIDTH ? length - NAME_WIDTH : 0));
    fprintf(stderr, "  %s", size_format((double)done).string);
    if (total > 0)
        fprintf(stderr, " of %s  %.0f%%", size_format((double)total).string,
                100 * (double)done / (double)total);
    fputs("\x1b[K", stderr);
    fflush(stderr);
    progress->drawn = true;
    errno = cause;
}

/* What is piped may be on its way to a pager. */
static bool may_use_terminal(FILE *file) {
    return isatty(fileno(file)) || (file == stdout && ftello(file) < 0);
}

static bool has_terminal(void) {
    const char *terminal = getenv("TERM");
    return isatty(STDERR_FILENO) && terminal && strcmp(terminal, "dumb") != 0;
}

struct observer progress_begin(struct progress *progress, const char *name, FILE *file) {
    *progress = (struct progress){name, now_seconds() + quiet_seconds, false};
    return (struct observer){has_terminal() && !may_use_terminal(file) ? draw : NULL, progress};
}

bool progress_suits_requests(void) {
    return has_terminal() && tcgetpgrp(STDERR_FILENO) == getpgrp() &&
           (isatty(STDOUT_FILENO) || !may_use_terminal(stdout));
}

void progress_end(const struct progress *progress) {
    int cause = errno;
    if (progress->drawn) {
        fputs("\r\x1b[K", stderr);
        fflush(stderr);
    }
    errno = cause;
}
