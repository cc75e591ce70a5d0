/* The lines of a text file. */
#pragma once

#include "client/formats/input.h"

struct lines {
    FILE *file;
    int64_t number; /* of this line, from 1 */
    bool ended;     /* no line is left, not even this one */
    char *text;     /* with no line end, and one space for each run of them */
    int64_t spaces; /* as they were in the file */
    size_t capacity, bytes_read;
    char *decoded; /* if not NULL, `file` reads this */
};

/* Goes to the next line; from {.file = file}, to the first. `expected` names the kind of file. */
bool lines_next(struct lines *lines, const char *expected, struct error *error);
void lines_release(struct lines *lines);
