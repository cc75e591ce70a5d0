/* Signal handlers that a command sets, and may take back. */
#pragma once

#include <signal.h>

struct caught_signal {
    int number; /* 0 ends a list */
    void (*handler)(int);
    struct sigaction before;
};

/* A signal that the caller of cxctl has chosen to ignore stays ignored. */
void signals_catch(struct caught_signal *signals);
/* Safe in a handler. */
void signals_restore(const struct caught_signal *signals);
