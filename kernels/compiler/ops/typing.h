/* Gives parsed text NumPy's meaning, as a tree of nodes with known dtypes and shapes. */
#pragma once

#include "kernels/compiler/ir/node.h"
#include "proto/options.h"
#include "proto/syntax/syntax.h"

struct binding {
    const struct array *array; /* NULL for a scalar */
    struct scalar scalar;
    bool writable;
};

/* Fails with ERROR_NOT_FOUND where nothing has the name. */
typedef bool lookup_function(void *scope, struct text name, struct binding *binding,
                             struct error *error);

/* Index arrays that must be within bounds before anything that gathers through them runs. */
struct index_check {
    const struct node *keys; /* evaluating every element reports any bounds error */
    struct index_check *next;
};

/* One for each request. Set the first four fields and zero the rest. */
struct typing {
    struct arena *arena;
    lookup_function *lookup;
    void *scope;
    enum bounds bounds;

    int statement;                  /* the caller counts them, from 0 */
    int64_t count;                  /* the caller sets it for a statement that needs one */
    int index_depth;                /* subscripts around the name that is being looked up */
    struct index_check *checks;     /* inner gathers first; lowering takes them */
    struct index_check *last_check; /* meaningless while there are no checks */
    struct index_site *sites;
    int site_count;
};

/* A scatter, as updates × row. The index arrays broadcast to the shape of `keys`; a key counts
 * through the indexed axes of the target in C order; all its other axes make the row. */
struct scatter_nodes {
    enum scatter_op op;        /* never SCATTER_SUB, which adds negated values */
    const struct node *keys;   /* int64; -1 for an update that is dropped or refused */
    const struct node *values; /* of the target's dtype; the axes of `keys`, then the row's */
    const struct node *target; /* writable; the `key_rank` indexed axes, then the row's */
    int key_rank;
    bool may_refuse; /* evaluating `keys` can report a bounds error; this is not among `checks` */
    bool may_drop;
    bool row_is_fastest; /* of the axes longer than 1 in NumPy's order, the last is the row's */
};

enum assignment_kind {
    ASSIGN_NAME,    /* a = e: the caller finds storage for `name` */
    ASSIGN_VIEW,    /* a[…] = e and a += e: `value` has the dtype and shape of `target` */
    ASSIGN_SCATTER, /* a[i] = e with index arrays */
};

struct assignment {
    enum assignment_kind kind;
    struct text name;
    const struct node *target, *value;
    struct scatter_nodes scatter;
    struct assignment *next; /* of the same statement, as in `i, j = nonzero(a)` */
};

/* A Python number becomes a node as it would under numpy.asarray. */
const struct node *type_expression(struct typing *typing, const struct syntax *expression,
                                   struct error *error);
/* Whether its right side is a call of nonzero or flatnonzero, whose shape depends on data. */
bool statement_needs_count(const struct syntax *statement);
/* That count, as one int64, and the most that it can be. */
const struct node *type_count(struct typing *typing, const struct syntax *statement, int64_t *most,
                              struct error *error);
bool type_statement(struct typing *typing, const struct syntax *statement,
                    struct assignment *assignment, struct error *error);
/* `target[...] = value`, for a GRAMMAR_TARGET. Never gives ASSIGN_NAME. */
bool type_write(struct typing *typing, const struct syntax *target, const struct node *value,
                struct assignment *assignment, struct error *error);
/* A target without index arrays is one update, whose row is all of the view. */
bool type_scatter(struct typing *typing, enum scatter_op op, const struct syntax *target,
                  const struct syntax *values, struct scatter_nodes *scatter, struct error *error);

/* What a back end knows of an index that was out of bounds. */
struct bounds_error {
    int64_t site, index, position;
};

/* Sets ERROR_BOUNDS, naming the index, its position, the axis and its extent. Returns the
 * statement in which it happened. */
int bounds_error_to_error(const struct typing *typing, const struct bounds_error *bounds_error,
                          struct error *error);
