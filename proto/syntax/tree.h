/* The syntax tree, which the parser makes and typing reads. */
#pragma once

#include "proto/options.h"
#include "proto/syntax/lexer.h"
#include "proto/syntax/operators.h"

/* The comments list the children. */
enum syntax_kind {
    SYNTAX_NUMBER,
    SYNTAX_NAME,
    SYNTAX_STRING,
    SYNTAX_NONE,
    SYNTAX_ELLIPSIS,
    SYNTAX_TUPLE,      /* the items */
    SYNTAX_LIST,       /* the same */
    SYNTAX_SLICE,      /* start, stop and step; None where left out */
    SYNTAX_OPERATOR,   /* the operands */
    SYNTAX_SUBSCRIPT,  /* the object and the index */
    SYNTAX_ATTRIBUTE,  /* the object */
    SYNTAX_CALL,       /* the arguments */
    SYNTAX_METHOD,     /* the object, then the arguments */
    SYNTAX_ASSIGNMENT, /* the target and the value */
    SYNTAX_SCATTER,    /* the target, which is a subscript, and the values */
    SYNTAX_PROCEDURE,  /* the arguments, of which it writes the first */
    SYNTAX_DELETE,     /* the names */
    /* In definitions alone. */
    SYNTAX_CONDITIONAL,   /* `x if condition else y`: those three */
    SYNTAX_COMPREHENSION, /* `(item for name in tuple if condition)`: the three besides the name */
};

struct syntax {
    enum syntax_kind kind;
    struct location location;
    struct text text;    /* a name, a string, or the name of what is called or looked up */
    struct text keyword; /* of an argument that has one */
    struct text span;    /* of an item between brackets: all of its text */
    struct scalar number;
    const struct operation *operation; /* NULL for a unary + and a plain = */
    struct mention *mention;           /* of a name */
    enum scatter_op op;                /* of a scatter */
    int child_count;
    struct syntax *children, *last_child, *next;
};
