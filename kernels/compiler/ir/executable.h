/* What a text compiles to: steps over numbered slots. It never changes, and holds no address and no
 * scalar's value but those that are pinned.
 *
 * The slots are the text's names, then its new arrays, then its temporaries. */
#pragma once

#include "kernels/compiler/ir/step.h"
#include "kernels/compiler/ir/variables.h"

/* What becomes of a name if its statement succeeds: new storage, a number, or with neither its end.
 */
struct rebinding {
    int name, statement;
    struct array array;
    bool is_number; /* for the rest of the text alone, as is all that a local name gets */
    bool sets_eps;  /* of the array that it has, to that in `array`, and nothing else */
    struct scalar number;
    struct rebinding *prev, *next;
};

/* What a check may refuse. */
struct site {
    int number, statement, axis;
    int64_t extent;
    struct shape shape;                      /* through which its positions count */
    const struct precondition *precondition; /* in place of an index */
    struct site *next;
};

/* Something that elements must be. Its message goes around the position of one that is not. */
struct precondition {
    enum error_kind kind;
    const char *before, *after;
};

struct executable_slot {
    size_t bytes;
    bool is_used, is_written;
};

struct executable {
    struct arena arena; /* holds all of it */
    struct step *steps;
    struct executable_slot *slots;
    int slot_count, first_temporary;
    struct variables variables;
    struct rebinding *rebindings; /* in the order of the statements */
    struct site *sites;
    struct description result; /* of an expression */
    int64_t visited;
    bool has_optional_scratch; /* which a frugal executable does without */

    /* A shape may depend on data. The steps then end by fetching a count, and the text goes on, at
     * statement `end`, in another executable. */
    bool needs_count;
    int end;

    /* For the cache. */
    int users;
    const int64_t *key;
    size_t key_bytes;
    struct executable *prev, *next;
};

/* Sets the error, with the index, its position, the axis and its extent. Returns the statement. */
int executable_explain_bounds_error(const struct executable *executable,
                                    const struct bounds_error *bounds_error, struct error *error);
