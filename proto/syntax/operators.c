/* The table of operators. */
#include "proto/syntax/operators.h"

static const struct operation operations[] = {
    {"+", PRECEDENCE_SUM, "add", false},
    {"-", PRECEDENCE_SUM, "subtract", false},
    {"*", PRECEDENCE_PRODUCT, "multiply", false},
    {"@", PRECEDENCE_PRODUCT, "matmul", false},
    {"/", PRECEDENCE_PRODUCT, "divide", false},
    {"//", PRECEDENCE_PRODUCT, "floor_divide", false},
    {"%", PRECEDENCE_PRODUCT, "remainder", false},
    {"**", PRECEDENCE_POWER, "power", false},
    {"-", PRECEDENCE_UNARY, "negative", false},
    {"~", PRECEDENCE_UNARY, "invert", false},
    {"&", PRECEDENCE_AND, "bitwise_and", false},
    {"|", PRECEDENCE_OR, "bitwise_or", false},
    {"^", PRECEDENCE_XOR, "bitwise_xor", false},
    {"<<", PRECEDENCE_SHIFT, "left_shift", false},
    {">>", PRECEDENCE_SHIFT, "right_shift", false},
    {"==", PRECEDENCE_COMPARISON, "equal", false},
    {"!=", PRECEDENCE_COMPARISON, "not_equal", false},
    {"<", PRECEDENCE_COMPARISON, "less", false},
    {"<=", PRECEDENCE_COMPARISON, "less_equal", false},
    {">", PRECEDENCE_COMPARISON, "less", true},
    {">=", PRECEDENCE_COMPARISON, "less_equal", true},
};

enum { OPERATION_COUNT = sizeof operations / sizeof *operations };

const struct operation *operator_find(struct text symbol, int arity) {
    for (int i = 0; i < OPERATION_COUNT && symbol.length > 0; i++) {
        const struct operation *operation = &operations[i];
        if (operation->symbol[0] == symbol.start[0] && text_is(symbol, operation->symbol) &&
            (operation->precedence == PRECEDENCE_UNARY) == (arity == 1))
            return operation;
    }
    return NULL;
}

const char *operator_spelling(const char *function) {
    for (int i = 0; i < OPERATION_COUNT; i++) {
        if (strcmp(operations[i].function, function) == 0)
            return operations[i].symbol;
    }
    return NULL;
}
