/* Brings signals to the loop. libuv's own handlers do not tell who sent one. */
#pragma once

#include <uv.h>

#include "proto/error.h"

/* Catches SIGTERM, SIGINT and SIGHUP, and makes SIGPIPE and SIGXFSZ harmless. `for_command` adds
 * SIGCHLD and the other signals that a command may expect to get. */
bool signals_open(uv_loop_t *loop, bool for_command, void (*handle)(int number),
                  struct error *error);
/* From now on passes over Ctrl-C and Ctrl-\, which the terminal sends to the command too. */
void signals_leave_keys_to_command(void);
void signals_close(void);
