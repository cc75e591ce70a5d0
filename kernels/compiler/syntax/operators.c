/* The table of operators. */
#include "kernels/compiler/syntax/operators.h"

static const struct operation operations[] = {
    {"+", PRECEDENCE_SUM, FUNCTION_ADD, false},
    {"-", PRECEDENCE_SUM, FUNCTION_SUBTRACT, false},
    {"*", PRECEDENCE_PRODUCT, FUNCTION_MULTIPLY, false},
    {"/", PRECEDENCE_PRODUCT, FUNCTION_DIVIDE, false},
    {"//", PRECEDENCE_PRODUCT, FUNCTION_FLOOR_DIVIDE, false},
    {"%", PRECEDENCE_PRODUCT, FUNCTION_REMAINDER, false},
    {"**", PRECEDENCE_POWER, FUNCTION_POWER, false},
    {"-", PRECEDENCE_UNARY, FUNCTION_NEGATIVE, false},
    {"~", PRECEDENCE_UNARY, FUNCTION_INVERT, false},
    {"&", PRECEDENCE_AND, FUNCTION_BITWISE_AND, false},
    {"|", PRECEDENCE_OR, FUNCTION_BITWISE_OR, false},
    {"^", PRECEDENCE_XOR, FUNCTION_BITWISE_XOR, false},
    {"<<", PRECEDENCE_SHIFT, FUNCTION_LEFT_SHIFT, false},
    {">>", PRECEDENCE_SHIFT, FUNCTION_RIGHT_SHIFT, false},
    {"==", PRECEDENCE_COMPARISON, FUNCTION_EQUAL, false},
    {"!=", PRECEDENCE_COMPARISON, FUNCTION_NOT_EQUAL, false},
    {"<", PRECEDENCE_COMPARISON, FUNCTION_LESS, false},
    {"<=", PRECEDENCE_COMPARISON, FUNCTION_LESS_EQUAL, false},
    {">", PRECEDENCE_COMPARISON, FUNCTION_LESS, true},
    {">=", PRECEDENCE_COMPARISON, FUNCTION_LESS_EQUAL, true},
};

enum { OPERATION_COUNT = sizeof operations / sizeof *operations };

const struct operation *operator_find(struct text symbol, int arity) {
    for (int i = 0; i < OPERATION_COUNT && symbol.length > 0; i++) {
        const struct operation *operation = &operations[i];
        if (operation->symbol[0] == symbol.start[0] && text_is(symbol, operation->symbol) &&
            function_facts[operation->function].arity == arity)
            return operation;
    }
    return NULL;
}

const char *operator_symbol(enum function function) {
    for (int i = 0; i < OPERATION_COUNT; i++) {
        if (operations[i].function == function)
            return operations[i].symbol;
    }
    return NULL;
}
