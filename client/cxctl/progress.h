/* A line on the terminal that shows how far a long read or write has come. */
#pragma once

#include "client/formats/format.h"

struct progress {
    const char *name;
    double next_seconds; /* when to draw */
    bool drawn;
};

/* The observer draws nothing unless standard error is a terminal, and has that to itself. */
struct observer progress_begin(struct progress *progress, const char *name, FILE *file);
/* Whether the wait for a request may be drawn now. */
bool progress_suits_requests(void);
/* Leaves the line empty, and errno as it is. */
void progress_end(const struct progress *progress);
