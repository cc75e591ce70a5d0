/* Splits a line of a text file into cells, and reads the numbers in them. */
#pragma once

#include "client/formats/input.h"

struct cell {
    /* A unit is a bare i or j. A spoilt cell may stand for a number, as 1.5x and n/a do. */
    enum cell_kind { CELL_EMPTY, CELL_NUMBER, CELL_UNIT, CELL_SPOILT, CELL_WORD } kind;
    struct text text;
    enum dtype_kind spelling;
    int64_t integer;                                     /* of a boolean or an integer */
    double parts[2];                                     /* of every number */
    bool is_last, past_int64, past_float64, has_mark[2]; /* by enum decimal_mark */
    bool like_thousands; /* as 1,234 is, and 0,234 and 1,23 are not */
    bool like_two;       /* as 1 -2i is, and 1 - 2i and 1-2i are not */
};

/* Returns where the next cell starts. `comma` allows a decimal comma. A comment ends the line. */
const char *cell_parse(const char *at, char separator, bool comma, struct cell *cell);
bool is_comment(const char *at);
/* Always false: sets the error for a cell that is no number. */
bool cell_failed(const struct cell *cell, int64_t line, struct error *error);
