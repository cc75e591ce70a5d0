/* The daemon's log: the journal where standard error leads there, and else standard error. */
#pragma once

#include <syslog.h>

void log_open(void);
/* `event` is a constant word that the journal keeps as CXD_EVENT. Any thread may call it. */
void log_event(int priority, const char *event, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
