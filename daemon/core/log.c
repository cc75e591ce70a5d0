/* Writes log entries. */
#include "daemon/core/log.h"

#include <err.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

static bool uses_journal;

/* The variable alone is not enough, since a program that redirects its child passes it on. */
void log_open(void) {
    const char *journal = getenv("JOURNAL_STREAM");
    struct stat status;
    char ours[48];
    if (!journal || fstat(STDERR_FILENO, &status) != 0)
        return;
    snprintf(ours, sizeof ours, "%llu:%llu", (unsigned long long)status.st_dev,
             (unsigned long long)status.st_ino);
    uses_journal = strcmp(journal, ours) == 0;
}

void log_event(int priority, const char *event, const char *format, ...) {
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (uses_journal)
        sd_journal_send("MESSAGE=%s", message, "PRIORITY=%d", priority, "CXD_EVENT=%s", event,
                        NULL);
    else
        warnx("%s", message);
}
