/* Sets and restores signal handlers. */
#include "client/cxctl/signals.h"

#include <stddef.h>

void signals_catch(struct caught_signal *signals) {
    for (struct caught_signal *caught = signals; caught->number; caught++) {
        struct sigaction action = {.sa_handler = caught->handler, .sa_flags = SA_RESTART};
        if (sigaction(caught->number, NULL, &caught->before) == 0 &&
            caught->before.sa_handler != SIG_IGN)
            sigaction(caught->number, &action, NULL);
    }
}

void signals_restore(const struct caught_signal *signals) {
    for (const struct caught_signal *caught = signals; caught->number; caught++)
        sigaction(caught->number, &caught->before, NULL);
}
