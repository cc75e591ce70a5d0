/* The operators: how they are spelt, how tightly they bind, and which function each one is. */
#pragma once

#include "proto/names.h"

/* Python's, from the loosest. */
enum precedence {
    PRECEDENCE_COMPARISON,
    PRECEDENCE_OR,
    PRECEDENCE_XOR,
    PRECEDENCE_AND,
    PRECEDENCE_SHIFT,
    PRECEDENCE_SUM,
    PRECEDENCE_PRODUCT,
    PRECEDENCE_UNARY,
    PRECEDENCE_POWER,
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): its table reads best in this order
struct operation {
    const char *symbol;
    enum precedence precedence;
    const char *function; /* NumPy's name for it */
    bool swaps;           /* a > b is less(b, a) */
};

/* NULL if the symbol is no such operator. A unary + is none, since it computes nothing. */
const struct operation *operator_find(struct text symbol, int arity);
/* How a function is written as an operator, or NULL for one that is called by name. */
const char *operator_spelling(const char *function);
