/* What a person sees and can do while a request takes its time: a line of progress, and Ctrl-C. */
#pragma once

#include <cxclient.h>

/* Around one call of the library. Ending twice does nothing. */
void waiting_begin(cx_connection *connection);
/* Does not return after Ctrl-C: it says what became of the request, and dies of the signal. */
void waiting_end(cx_status status);
