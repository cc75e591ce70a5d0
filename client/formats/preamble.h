/* Reads what comes before a table's first row: comments, titles and the names of columns. */
#pragma once

#include "client/formats/cells.h"
#include "client/formats/lines.h"

/* A line under one separator. Its cells from `begin` up to `end` are those that are not empty. */
struct census {
    char separator;
    int64_t line, cells, begin, end, kinds[CELL_WORD + 1];
    struct cell flaw; /* the first that is no number; or else the last */
    bool is_indented, starts_with_number, counts; /* 0, 1, 2, as pandas names columns */
};

struct preamble {
    struct census row, header;      /* the first row, and the last line of words above it, if any */
    int64_t empty_line, empty_rows; /* between the two */
    char separator[2];              /* from Excel's sep= line */
    struct quotation variable;      /* in one of Octave's files */
    bool has_type, has_unnamed;     /* a line of words starts with an empty cell */
    bool is_nan; /* the empty rows are "", as pandas writes NaN in a single column */
};

/* Goes to the next line that is blank or has cells. Fails at a comment that changes their meaning.
 */
bool next_line(struct lines *lines, struct preamble *preamble, struct error *error);
/* Leaves `lines` at the first row, or ended. Fails rather than pass what may be a spoilt row. */
bool preamble_read(struct lines *lines, struct input *input, struct preamble *preamble,
                   struct error *error);
