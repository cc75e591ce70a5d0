/* Parses text. This needs no arrays, so the daemon can learn which names a request uses, and wait
 * for them, before anything is typed. */
#pragma once

#include <stdint.h>

#include "proto/arena.h"
#include "proto/dtype.h"

struct syntax;

/* A Python number: it has a kind, and takes its precision from what it meets. */
struct scalar {
    enum dtype_kind kind;
    int variable;    /* for the compiler: which of its numbers this is, or 0 for a constant */
    int64_t integer; /* bool and integer */
    double real, imaginary;
};

/* One use of a name as an operand or a target; function and keyword names are not among them.
 * Words that are dtype names are, since an array may hide one. */
struct mention {
    struct text name;
    bool written; /* the array at the root of a statement's or a scatter's target, or one deleted */
    struct mention *next;
    /* For the compiler: which of the text's names it is. Where that is assigned whole, how often
     * the value is read, and in which statement last. */
    int number, reads, last_read;
};

struct parsed {
    const struct syntax **items; /* statements, or one expression */
    int count;
    struct mention *mentions;
};

enum grammar {
    GRAMMAR_EXPRESSION,
    GRAMMAR_TARGET,
    GRAMMAR_STATEMENTS,
    /* For the table of operations. Expressions between commas or semicolons, each with or without
     * `keyword =` before it. Python's `/` and `*` are strings, and `*name` one with a keyword. */
    GRAMMAR_DEFINITION,
};

/* The result points into `text`. Errors give the column, and the line where there are several. */
bool parse(struct arena *arena, struct text text, enum grammar grammar, struct parsed *parsed,
           struct error *error);
